//! A NEFF's subgraphs and device memory, as reports.

use neff::manifest::VariableKind;
use neff::{Model, Subgraph};
use serde::Serialize;

use crate::info::LibraryInfo;

// The parts of memory that loaded models can share.
pub const CONSTANTS: &str = "constants";
pub const IO: &str = "inputs and outputs";
pub const SCRATCHPAD: &str = "scratchpad";

/// The HBM that loading takes, in bytes, worked out from the manifests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Memory {
    /// Programs and their tables as stored. An estimate: the runtime adds to them.
    pub code: u64,
    /// Constants.
    pub constants: u64,
    /// Inputs and outputs, which the host allocates. An aliased pair counts twice.
    pub io: u64,
    /// Working memory of its own.
    pub temporaries: u64,
    /// How much it uses of the scratchpad that loaded models share.
    pub scratchpad: u64,
    /// An estimate of the descriptor rings.
    pub dma_descriptors: u64,
    /// An estimate: the sum of the above.
    pub total: u64,
}

impl Memory {
    /// Returns the memory for both models loaded on one core. They share the scratchpad, and all
    /// else adds up.
    #[must_use]
    pub fn with(self, other: Self) -> Self {
        let sum = Self {
            code: self.code.saturating_add(other.code),
            constants: self.constants.saturating_add(other.constants),
            io: self.io.saturating_add(other.io),
            temporaries: self.temporaries.saturating_add(other.temporaries),
            scratchpad: self.scratchpad.max(other.scratchpad),
            dma_descriptors: self.dma_descriptors.saturating_add(other.dma_descriptors),
            total: 0,
        };
        let total = sum.parts().into_iter().map(|(_, bytes, _)| bytes).fold(0, u64::saturating_add);
        Self { total, ..sum }
    }

    /// Each part's label, its size, and whether that is an estimate.
    pub fn parts(&self) -> [(&'static str, u64, bool); 6] {
        [
            ("code", self.code, true),
            (CONSTANTS, self.constants, false),
            (IO, self.io, false),
            ("temporaries", self.temporaries, false),
            (SCRATCHPAD, self.scratchpad, false),
            ("DMA descriptors", self.dma_descriptors, true),
        ]
    }

    pub(crate) fn of(model: &Model) -> Self {
        let tensors = model.inputs().into_iter().chain(model.outputs());
        let io = tensors.map(|tensor| tensor.bytes).fold(0, u64::saturating_add);
        let mut memory = Self { io, ..Self::default() };
        for subgraph in &model.subgraphs {
            let plan = model.plan(subgraph);
            let programs: u64 = plan.code.iter().map(|(_, bytes)| bytes).sum();
            let rings = plan.rings.iter().map(|ring| ring.bytes).fold(0, u64::saturating_add);
            memory = memory.with(Self {
                code: programs + plan.tables,
                constants: plan.constants,
                temporaries: plan.temporaries,
                scratchpad: plan.scratchpad,
                dma_descriptors: rings,
                ..Self::default()
            });
        }
        memory
    }
}

/// The program of one physical core.
#[derive(Clone, Debug, Serialize)]
pub struct SubgraphInfo {
    /// Such as `sg00`.
    pub name: String,
    /// Each engine that has a program, with that program's length.
    pub programs: Vec<(&'static str, u64)>,
    /// Its DMA queues.
    pub queues: Vec<QueueInfo>,
    /// For each group id, the sets of ranks in its collectives.
    pub replica_groups: Vec<Vec<Vec<u64>>>,
    /// Those of its custom-op libraries that are Xtensa ELF files.
    pub libraries: Vec<LibraryInfo>,
    /// Its variables, by id.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<VariableInfo>,
}

/// One DMA queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct QueueInfo {
    /// Its name.
    pub name: String,
    /// Its type in `def.json`.
    pub kind: Option<String>,
    /// The runtime's ring type, where known.
    pub ring: Option<&'static str>,
    /// The engine that triggers it.
    pub owner: Option<String>,
    /// Its blocks. A `dynamic` queue has none: its transfers are in the instructions.
    pub blocks: u64,
    /// Its descriptors as the JSON lists them.
    pub descriptors: u64,
    /// The bytes that it moves if each block runs once.
    pub moved_bytes: u64,
    /// An estimate of the HBM that its descriptors take.
    pub ring_bytes: u64,
}

/// One variable, and what a load does with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct VariableInfo {
    /// Its `var_id`.
    pub id: Option<i64>,
    /// Its name.
    pub name: String,
    /// Its type in `def.json`.
    pub kind: Option<String>,
    /// The runtime's kind of memory reference.
    pub mem_ref: Option<&'static str>,
    /// `hbm-copied`, `hbm`, `state-buffer`, `scratchpad`, `host-bound` or `reference`.
    pub placement: Option<&'static str>,
    /// Its size.
    pub bytes: Option<u64>,
}

impl SubgraphInfo {
    pub(crate) fn of(model: &Model, subgraph: &Subgraph) -> Self {
        let plan = model.plan(subgraph);
        let definition = &subgraph.definition;
        let queues = definition.dma_queue.values().zip(plan.rings).map(|(queue, ring)| QueueInfo {
            name: ring.queue,
            kind: queue.type_name.clone(),
            ring: queue.ring_type().map(|(name, _)| name),
            owner: queue.owner.clone(),
            blocks: ring.blocks,
            descriptors: ring.descriptors,
            moved_bytes: ring.moved_bytes,
            ring_bytes: ring.bytes,
        });
        let variables = definition.var.iter().map(|(name, variable)| VariableInfo {
            id: variable.var_id,
            name: name.clone(),
            kind: variable.declared_type().map(String::from),
            mem_ref: variable.kind().map(|kind| kind.mem_ref()).map(|(name, _)| name),
            placement: variable
                .kind()
                .map(VariableKind::placement)
                .map(|placement| placement.name()),
            bytes: model.variable_bytes(subgraph, variable),
        });
        let mut variables: Vec<_> = variables.collect();
        variables.sort_by_key(|variable| variable.id);
        let libraries = subgraph.libraries.iter().filter_map(|entry| {
            let member = subgraph.path(entry.library.as_ref()?);
            Some(LibraryInfo::of(model.library(&member)?, Some(member)))
        });
        Self {
            name: subgraph.name.clone(),
            programs: plan.code.iter().map(|(engine, bytes)| (engine.key(), *bytes)).collect(),
            queues: queues.collect(),
            replica_groups: definition.replica_groups.clone().unwrap_or_default(),
            libraries: libraries.collect(),
            variables,
        }
    }
}

/// Puts the subgraph's name before `name`, if the model has several subgraphs.
pub fn qualified_name(model: &Model, subgraph: &Subgraph, name: &str) -> String {
    if model.subgraphs.len() > 1 { format!("{}/{name}", subgraph.name) } else { name.into() }
}
