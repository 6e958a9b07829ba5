//! From a slot to the compiler's name for it and the Python line that made it.
//!
//! Each `.dbg` member is a protobuf list of records, each naming its parents in the next file up:
//! assembly, backend, Penguin, HLO. The first file has one record for each slot.

use std::collections::HashMap;

use prost::Message;
use serde::Deserialize;

pub use crate::survey::Transfer;
use crate::{Engine, Subgraph};

/// The chain has four files; this only stops one that names itself.
const MAX_DEPTH: usize = 8;

#[derive(Message)]
struct File {
    #[prost(string, tag = "2")]
    parent: String,
    #[prost(message, repeated, tag = "3")]
    records: Vec<Record>,
    #[prost(string, repeated, tag = "5")]
    source_files: Vec<String>,
}

#[derive(Message)]
struct Record {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(bytes = "vec", tag = "2")]
    name: Vec<u8>,
    #[prost(uint64, repeated, tag = "3")]
    parents: Vec<u64>,
    #[prost(message, repeated, tag = "7")]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
struct Attribute {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

struct Level {
    records: HashMap<u64, Record>,
    source_files: Vec<String>,
}

/// Where a slot came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin<'a> {
    /// The name of its instruction in the compiler's IR.
    pub name: Option<&'a str>,
    /// File and line.
    pub source: Option<(&'a str, u32)>,
}

/// The debug data of one program. It is optional, so what cannot be read is left out.
#[derive(Default)]
pub struct SourceMap {
    /// Each slot's parent in the first level.
    slots: Vec<Option<u64>>,
    levels: Vec<Level>,
    /// Inf1 has no such files, but names its slots in `wavegraph-bin.json`.
    names: HashMap<usize, String>,
}

#[derive(Deserialize)]
struct Wavegraph {
    waveops: Vec<Waveop>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Waveop {
    waveop_name: String,
    /// Byte offsets, by engine.
    instr_pcs: HashMap<String, Vec<usize>>,
}

impl Subgraph {
    /// The members that have a record for each slot of an engine's program.
    pub fn slot_debug_members(&self, engine: Engine) -> Vec<String> {
        let names = self
            .definition
            .extra
            .get(&format!("{engine}_asm_dbg"))
            .and_then(|names| names.as_array());
        names.into_iter().flatten().filter_map(|name| Some(self.path(name.as_str()?))).collect()
    }

    /// The member in which Inf1 names the slots of all engines.
    pub fn wavegraph_member(&self) -> Option<String> {
        Some(self.path(self.definition.extra.get("debug_info")?["wavegraph"].as_str()?))
    }
}

impl SourceMap {
    /// `members` has the bytes of the archive's members by name.
    pub fn new(subgraph: &Subgraph, engine: Engine, members: &HashMap<String, Vec<u8>>) -> Self {
        let decode = |name: &String| File::decode(&members.get(name)?[..]).ok();
        // Above the backend the files are shared, and most compilers add a module's number.
        let find = |name: &str| {
            let shared = ["", "_sg000000"].map(|suffix| format!("debug_info/{name}{suffix}"));
            [subgraph.path(name)].iter().chain(&shared).find_map(decode)
        };
        let mut map = Self::default();
        let mut parent = String::new();
        for file in subgraph.slot_debug_members(engine).iter().filter_map(decode) {
            map.slots.extend(file.records.iter().map(|record| record.parents.first().copied()));
            parent = file.parent;
        }
        // Old compilers call the backend's file by another name in def.json than in the chain.
        let listed = subgraph
            .definition
            .extra
            .get(&format!("{engine}_dbg"))
            .and_then(|names| names[0].as_str());
        let mut next = listed.and_then(find).or_else(|| find(&parent));
        while let Some(File { parent, records, source_files }) =
            next.filter(|_| map.levels.len() < MAX_DEPTH)
        {
            map.levels.push(Level {
                records: records.into_iter().map(|record| (record.id, record)).collect(),
                source_files,
            });
            next = find(&parent);
        }
        let wavegraph = subgraph.wavegraph_member().and_then(|name| members.get(&name));
        for operation in wavegraph
            .and_then(|text| serde_json::from_slice(text).ok())
            .map_or(Vec::new(), |graph: Wavegraph| graph.waveops)
        {
            let offsets = operation.instr_pcs.get(engine.key()).into_iter().flatten();
            map.names.extend(offsets.map(|offset| (offset / 64, operation.waveop_name.clone())));
        }
        map
    }

    /// How many slots have a record; none on Inf1.
    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// Where a slot came from. What the compiler added by itself has no source line.
    pub fn origin(&self, slot: usize) -> Origin<'_> {
        let mut origin = Origin { name: self.names.get(&slot).map(String::as_str), source: None };
        let mut id = self.slots.get(slot).copied().flatten();
        for level in &self.levels {
            let Some(record) = id.and_then(|id| level.records.get(&id)) else { break };
            origin.name =
                origin.name.or(str::from_utf8(&record.name).ok().filter(|name| !name.is_empty()));
            origin.source = level.source(record);
            if origin.source.is_some() {
                break;
            }
            id = record.parents.first().copied();
        }
        origin
    }
}

impl Level {
    fn source<'a>(&'a self, record: &'a Record) -> Option<(&'a str, u32)> {
        let attribute = |key: &str| {
            record
                .attributes
                .iter()
                .find(|attribute| attribute.key == key)
                .map(|attribute| &*attribute.value)
        };
        [["kernel_file", "kernel_line"], ["source_file", "source_line"]].into_iter().find_map(
            |[file, line]| {
                let (file, line) = (attribute(file)?, attribute(line)?.parse().ok()?);
                // Newer compilers give an index into the list of file names.
                let file = file
                    .parse()
                    .ok()
                    .and_then(|index: usize| self.source_files.get(index))
                    .map_or(file, String::as_str);
                (!file.is_empty() && line > 0).then_some((file, line))
            },
        )
    }
}
