//! Builds a NEFF in the compiler's dialect.

use std::collections::BTreeMap;
use std::io::Cursor;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;

use crate::manifest::{Block, Definition, Descriptor, Queue, Reservation, Variable, VariableKind};
use crate::{
    Code, Engine, Error, Header, Identity, Limits, Neff, Runtime, Target, Writer, dtype_width,
    feature,
};

/// Semaphores below this belong to the runtime and the engines.
const FIRST_QUEUE_SEMAPHORE: u32 = 8;

type Layout = (String, Vec<u64>);

/// What becomes an engine's JSON.
#[derive(Clone, Debug, Serialize)]
struct EngineJson {
    name: String,
    /// The member that is its program.
    instr: String,
    dma: Vec<Block>,
}

/// The variables, queues and programs of one core.
#[derive(Clone, Debug)]
pub struct SubgraphBuilder {
    /// What becomes `def.json`. Set here what the methods do not cover.
    pub definition: Definition,
    engines: [EngineJson; Engine::ALL.len()],
    members: BTreeMap<String, Vec<u8>>,
    inputs: IndexMap<String, Layout>,
    outputs: IndexMap<String, Layout>,
}

impl Default for SubgraphBuilder {
    /// Five idle engines, and the state buffer as variable 0, named `SB`.
    fn default() -> Self {
        let [pe, act, pool, dve, sp] =
            Engine::ALL.map(|engine| Some(format!("{}.json", engine.file_stem())));
        let engines = Engine::ALL.map(|engine| EngineJson {
            name: format!("{}.json", engine.file_stem()),
            instr: format!("{}.bin", engine.file_stem()),
            dma: Vec::new(),
        });
        let name = Some("definition".into());
        let version = Some("0.6".into());
        let mut builder = Self {
            definition: Definition {
                name,
                version,
                pe,
                act,
                pool,
                dve,
                sp,
                ..Definition::default()
            },
            engines,
            members: BTreeMap::new(),
            inputs: IndexMap::new(),
            outputs: IndexMap::new(),
        };
        builder.variable("SB", VariableKind::StateBuffer);
        Engine::ALL.into_iter().for_each(|engine| builder.program(engine, Vec::new()));
        builder
    }
}

impl SubgraphBuilder {
    /// Adds a variable with the next id, and returns it for its other keys to be set.
    pub fn variable(&mut self, name: &str, kind: VariableKind) -> &mut Variable {
        let var_id = Some(self.definition.var.len() as i64);
        let variable = self
            .definition
            .var
            .entry(name.into())
            .or_insert(Variable { var_id, ..Variable::default() });
        variable.type_name = Some(kind.name().into());
        variable
    }

    /// Adds an input. If the dtype's width is not known, set the variable's size.
    pub fn input(&mut self, name: &str, dtype: &str, shape: &[u64]) -> &mut Variable {
        self.inputs.insert(name.into(), (dtype.into(), shape.into()));
        self.sized(name, VariableKind::Input, dtype, shape)
    }

    /// Adds an output, like [`SubgraphBuilder::input`].
    pub fn output(&mut self, name: &str, dtype: &str, shape: &[u64]) -> &mut Variable {
        self.outputs.insert(name.into(), (dtype.into(), shape.into()));
        self.sized(name, VariableKind::Output, dtype, shape)
    }

    /// Adds a constant as a `.npy` member. A dtype that NumPy lacks is stored as opaque.
    pub fn constant(
        &mut self,
        name: &str,
        dtype: &str,
        shape: &[u64],
        data: &[u8],
    ) -> &mut Variable {
        let descr =
            npy::descr(dtype).unwrap_or_else(|| format!("|V{}", dtype_width(dtype).unwrap_or(1)));
        let file_name = format!("value_{}.npy", name.replace('/', "_"));
        self.member(&file_name, [&npy::header_bytes(&descr, shape), data].concat());
        let variable = self.sized(name, VariableKind::File, dtype, shape);
        variable.file_name = Some(file_name);
        variable
    }

    fn sized(
        &mut self,
        name: &str,
        kind: VariableKind,
        dtype: &str,
        shape: &[u64],
    ) -> &mut Variable {
        let variable = self.variable(name, kind);
        variable.size =
            dtype_width(dtype).map(|width| shape.iter().copied().fold(width, u64::saturating_mul));
        variable
    }

    /// Adds a queue of a type such as `in` or `data`, with a semaphore of its own.
    pub fn queue(&mut self, name: &str, type_name: &str, owner: Engine) -> &mut Queue {
        let queue = Queue {
            type_name: Some(type_name.into()),
            owner: Some(owner.key().into()),
            num_queues: Some(1),
            semaphore_set: Some(vec![
                FIRST_QUEUE_SEMAPHORE + self.definition.dma_queue.len() as u32,
            ]),
            ..Queue::default()
        };
        self.definition.dma_queue.entry(name.into()).insert_entry(queue).into_mut()
    }

    /// Adds a DMA block that `engine` can trigger, and returns its id.
    pub fn block(&mut self, engine: Engine, queue: &str, desc: Vec<Descriptor>) -> u32 {
        let blocks = &mut self.engines[engine as usize].dma;
        let id = blocks.iter().rfind(|block| block.queue == queue).map_or(0, |last| last.id + 1);
        let set =
            self.definition.dma_queue.get(queue).and_then(|queue| queue.semaphore_set.as_ref());
        let semaphore = set.and_then(|set| Some(set[(id as usize).checked_rem(set.len())?]));
        blocks.push(Block { id, queue: queue.into(), semaphore, desc });
        id
    }

    /// Sets an engine's program.
    pub fn program(&mut self, engine: Engine, slots: Vec<u8>) {
        self.member(&format!("{}.bin", engine.file_stem()), slots);
    }

    /// Adds any other member to the subgraph's folder.
    pub fn member(&mut self, name: &str, data: Vec<u8>) {
        self.members.insert(name.into(), data);
    }
}

/// Builds a NEFF in memory, and refuses one that [`Neff::check`] would.
///
/// ```
/// use neff::manifest::Descriptor;
/// use neff::{Builder, Engine, SubgraphBuilder, Target};
///
/// let mut core = SubgraphBuilder::default();
/// core.input("x", "float32", &[32]);
/// core.output("y", "float32", &[32]);
/// core.queue("qIO", "in", Engine::Sp);
/// core.block(Engine::Sp, "qIO", vec![Descriptor::copy(("x", 0), ("y", 0), 128)]);
/// let file = Builder::new(Target::Cayman).subgraph(core).build()?;
/// assert_eq!(neff::Neff::read(&file[..], &Default::default())?.model.outputs()[0].bytes, 128);
/// # Ok::<(), neff::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    target: Target,
    name: String,
    feature_bits: u64,
    subgraphs: Vec<SubgraphBuilder>,
}

impl Builder {
    /// Starts a file for one chip.
    pub fn new(target: Target) -> Self {
        Self { target, name: "file.neff".into(), feature_bits: 0, subgraphs: Vec::new() }
    }

    /// Sets the header's name.
    pub fn name(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sets feature bits, besides those that the subgraphs imply.
    pub fn features(self, feature_bits: u64) -> Self {
        Self { feature_bits, ..self }
    }

    /// Adds the next physical core. Two make one logical core.
    pub fn subgraph(mut self, subgraph: SubgraphBuilder) -> Self {
        self.subgraphs.push(subgraph);
        self
    }

    /// The file's bytes.
    pub fn build(self) -> Result<Vec<u8>, Error> {
        let members = self.members()?;
        let limits = Limits {
            members: u64::MAX,
            manifest_bytes: u64::MAX,
            memory_bytes: u64::MAX,
            ..Limits::default()
        };
        let mut header =
            Header::derive(|name| members.get(name).map(|data| Ok(&data[..])), &limits)?;
        let implied = |name, is_used| if is_used { feature::mask(name).unwrap_or(0) } else { 0 };
        let has_custom_ops =
            self.subgraphs.iter().any(|subgraph| subgraph.definition.ucode_lib.is_some());
        header.feature_bits |= self.feature_bits
            | implied("virtual-core", header.lnc_size > 1)
            | implied("custom-ops", has_custom_ops);
        header.version = (if header.feature_bits == 0 { 1 } else { 2 }, 0);

        let mut writer = Writer::new(Cursor::new(Vec::new()), header.package_version, true)?;
        members.iter().try_for_each(|(name, data)| writer.add_bytes(name, data))?;
        let file = writer.finish(header, Identity::Derive)?.into_inner();
        let findings = Neff::read(&file[..], &limits)?.check(&Runtime::default());
        findings
            .into_iter()
            .find(|finding| finding.is_error())
            .map_or(Ok(file), |finding| Err(finding.into()))
    }

    fn members(&self) -> Result<BTreeMap<String, Vec<u8>>, Error> {
        let mut members = BTreeMap::new();
        let mut graphs = Vec::new();
        for (index, subgraph) in self.subgraphs.iter().enumerate() {
            let folder = format!("sg{index:02}");
            let mut definition = subgraph.definition.clone();
            if self.target == Target::Cayman {
                definition
                    .runtime_statebuffer_reservation
                    .get_or_insert_with(|| vec![Reservation::event_accelerator()]);
            }
            for (engine, manifest) in Engine::ALL.into_iter().zip(&subgraph.engines) {
                let Some(name) = subgraph.definition.engine(engine) else { continue };
                definition.extra.insert(format!("{engine}_instr"), json!(manifest.instr));
                members.insert(format!("{folder}/{name}"), to_json(manifest)?);
            }
            members.extend(
                subgraph
                    .members
                    .iter()
                    .map(|(name, data)| (format!("{folder}/{name}"), data.clone())),
            );
            members.insert(format!("{folder}/def.json"), to_json(&definition)?);
            graphs.push(json!({"name": folder, "definition": format!("{folder}/def.json")}));
        }
        let mut kelf = json!({"graphs": graphs, "version": "0.5"});
        if self.target != Target::Inf1 {
            kelf["target"] = self.target.name().into();
        }
        let tool = concat!("npukit ", env!("CARGO_PKG_VERSION"));
        let info = json!({"tool_version": tool, "name": self.name, "num_tpb": 1, "num_tpb_requested": 1, "num_tpb_per_node": [1]});
        for (name, value) in
            [("kelf-0.json", kelf), ("info.json", info), ("neff.json", self.graph())]
        {
            members.insert(name.into(), to_json(&value)?);
        }
        Ok(members)
    }

    /// One node for each input, then the device's node.
    fn graph(&self) -> serde_json::Value {
        let inputs: IndexMap<_, _> =
            self.subgraphs.iter().flat_map(|subgraph| &subgraph.inputs).collect();
        let outputs: IndexMap<_, _> =
            self.subgraphs.iter().flat_map(|subgraph| &subgraph.outputs).collect();
        let device = inputs.len();
        let entries = inputs.len() + outputs.len();
        let (dtypes, shapes): (Vec<_>, Vec<_>) =
            inputs.values().chain(outputs.values()).map(|&layout| layout.clone()).unzip();

        let input_node = |name| json!({"op": "null", "name": name, "inputs": [], "output_names": [name], "is_param": "0"});
        let device_node = json!({
            "op": "tvm_op",
            "name": "sg_core0",
            "inputs": Vec::from_iter((0..device).map(|node| [node, 0, 0])),
            "output_names": Vec::from_iter(outputs.keys()),
            "attrs": {
                "func_name": "__kelf",
                "kelf": "kelf-0.json",
                "flatten_data": "0",
                "num_inputs": inputs.len().to_string(),
                "num_outputs": outputs.len().to_string(),
            },
        });
        json!({
            "nodes": Vec::from_iter(inputs.keys().map(input_node).chain([device_node])),
            "arg_nodes": Vec::from_iter(0..device),
            "heads": Vec::from_iter((0..outputs.len()).map(|output| [device, output, 0])),
            "node_row_ptr": Vec::from_iter((0..=device).chain([entries])),
            "attrs": {
                "shape": ["list_shape", shapes],
                "dltype": ["list_str", dtypes],
                "storage_id": ["list_int", Vec::from_iter(0..entries)],
            },
        })
    }
}

fn to_json(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(value).map_err(|error| Code::Json.found(error.to_string()).into())
}
