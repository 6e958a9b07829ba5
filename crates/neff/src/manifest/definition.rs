//! A subgraph's `def.json`.

use indexmap::IndexMap;
use serde_json::Value;

use super::manifest;
use crate::Engine;

manifest! {
    /// Variables, queues and engines of one subgraph. File names are relative to its folder.
    Definition {
        name: Option<String>,
        version: Option<String>,
        pe: Option<String>,
        act: Option<String>,
        pool: Option<String>,
        dve: Option<String>,
        sp: Option<String>,
        var: IndexMap<String, Variable>,
        dma_queue: IndexMap<String, Queue>,
        /// The compiler's names for some of the header's feature bits.
        neff_features: Option<Vec<String>>,
        /// For each group id, the sets of ranks that take part in a collective together.
        replica_groups: Option<Vec<Vec<Vec<u64>>>>,
        /// For permutes. The inner shape is undocumented, so it stays as written.
        src_target_pairs: Option<Vec<Value>>,
        #[serde(alias = "cc_stream")]
        cc_streams: Option<Streams>,
        runtime_statebuffer_reservation: Option<Vec<Reservation>>,
        #[serde(alias = "n_config")]
        fp8_conversion_config: Option<Fp8Config>,
        /// The member that lists the custom-op libraries.
        ucode_lib: Option<String>,
    }
}

manifest! {
    /// A named piece of device memory.
    Variable {
        #[serde(rename = "type")]
        type_name: Option<String>,
        /// A comment in compiler output; it stands in for `type` where that is absent.
        #[serde(rename = "#transfer-type")]
        transfer_type: Option<String>,
        var_id: Option<i64>,
        /// Bytes. The state buffer, tables and Inf1 constants have none.
        size: Option<u64>,
        alignment: Option<u64>,
        #[serde(alias = "file")]
        file_name: Option<String>,
        prefix: Option<String>,
        /// The offset in the scratchpad, for `virtual` and `remote`.
        backing_variable_off: Option<u64>,
        referenced_var_id: Option<i64>,
        /// Variable ids, for `list` and `dge-table`.
        list: Option<Vec<i64>>,
        dtype: Option<String>,
        shape: Option<Vec<u64>>,
    }
}

manifest! {
    /// A set of DMA queues.
    Queue {
        #[serde(rename = "type")]
        type_name: Option<String>,
        /// The key of the engine that triggers it.
        owner: Option<String>,
        num_queues: Option<u32>,
        semaphore: Option<u32>,
        semaphore_set: Option<Vec<u32>>,
        indirect_memcpy: Option<bool>,
        /// Inf1: transferred once, at load.
        pinned: Option<bool>,
        queue_instances: Option<Value>,
    }
}

manifest! {
    /// Streams for collectives.
    Streams {
        num_streams: Option<u32>,
    }
}

manifest! {
    /// A part of the state buffer that the program leaves to the runtime.
    Reservation {
        #[serde(rename = "type")]
        type_name: Option<String>,
        offset: Option<u64>,
        size: Option<u64>,
        #[serde(alias = "start_partition")]
        base_partition: Option<u64>,
        #[serde(alias = "num_partitions")]
        partitions: Option<u64>,
    }
}

manifest! {
    /// How casts to 8-bit floats behave.
    Fp8Config {
        fp8_range_extension: Option<bool>,
        emax_fp8_e4m3: Option<i32>,
        emax_fp8_e5m2: Option<i32>,
        ocp_sat: Option<bool>,
        fp8_sis: Option<bool>,
        fp8_sns: Option<bool>,
    }
}

impl Definition {
    /// The name of an engine's manifest. An engine with none gets an empty program.
    pub fn engine(&self, engine: Engine) -> Option<&str> {
        [&self.pe, &self.act, &self.pool, &self.dve, &self.sp][engine as usize].as_deref()
    }

    /// The variables of one kind.
    pub fn variables(&self, kind: VariableKind) -> impl Iterator<Item = (&String, &Variable)> {
        self.var.iter().filter(move |(_, variable)| variable.kind() == Some(kind))
    }
}

/// What a variable's `type` selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VariableKind {
    /// The on-chip SRAM.
    StateBuffer,
    /// A constant whose bytes are a member.
    File,
    /// Working memory of its own in HBM.
    TmpBuf,
    Input,
    Output,
    /// The address of another variable.
    Pointer,
    /// Working memory in the shared scratchpad.
    Virtual,
    List,
    /// The addresses of several variables, for descriptors made on the device.
    DgeTable,
    /// Memory of another core.
    Remote,
}

/// The runtime's name and number for a kind of memory reference.
pub type MemRef = (&'static str, u8);

impl VariableKind {
    const TABLE: [(Self, &str, MemRef); 10] = [
        (Self::StateBuffer, "state-buffer", ("MR_SB", 1)),
        (Self::File, "file", ("MR_BUFFER", 3)),
        (Self::TmpBuf, "tmp-buf", ("MR_TMP_BUF", 4)),
        (Self::Input, "input", ("MR_INPUT", 5)),
        (Self::Output, "output", ("MR_OUTPUT", 6)),
        (Self::Pointer, "pointer", ("MR_PTR", 7)),
        (Self::Virtual, "virtual", ("MR_VIRTUAL_TMP_BUF", 8)),
        (Self::List, "list", ("MR_LIST", 9)),
        (Self::DgeTable, "dge-table", ("MR_PTR_TABLE", 10)),
        (Self::Remote, "remote", ("MR_REMOTE", 11)),
    ];

    /// Its spelling in `def.json`.
    pub fn name(self) -> &'static str {
        let (_, name, _) = Self::TABLE[self as usize];
        name
    }

    /// What the runtime makes of it.
    pub fn mem_ref(self) -> MemRef {
        let (_, _, mem_ref) = Self::TABLE[self as usize];
        mem_ref
    }
}

impl Variable {
    /// The type as the file spells it.
    pub fn declared_type(&self) -> Option<&str> {
        let implied = self.file_name.as_ref().map(|_| "file");
        self.type_name.as_deref().or(implied).or(self.transfer_type.as_deref())
    }

    /// The kind, if the type is a known one.
    pub fn kind(&self) -> Option<VariableKind> {
        let declared = self.declared_type()?;
        let (kind, ..) = VariableKind::TABLE.iter().find(|(_, name, _)| *name == declared)?;
        Some(*kind)
    }
}

/// The runtime's name and number for a kind of DMA ring.
pub type RingType = (&'static str, u8);

impl Queue {
    /// The ring that the runtime makes of it. That of a `dynamic` queue is undocumented.
    pub fn ring_type(&self) -> Option<RingType> {
        Some(match self.type_name.as_deref()? {
            "data" if self.indirect_memcpy == Some(true) => ("INDIRECT_MEMCPY", 9),
            "data" => ("DATA", 6),
            "in" => ("IN", 7),
            "out" => ("OUT", 8),
            "act_load" => ("DYNAMIC_ACT_TBL", 11),
            "embedding_update" => ("EMBEDDING_UPDATE", 15),
            _ => return None,
        })
    }
}
