//! What each member is for.

use std::collections::HashMap;

use crate::manifest::VariableKind;
use crate::{Engine, Model};

/// What a member is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Role {
    /// An engine's program.
    Code(Engine),
    /// An engine's JSON, which is mostly its DMA blocks.
    Dma(Engine),
    /// A constant's data.
    Constant,
    /// An activation table, a DVE table, or the list of the former.
    Table,
    /// A custom-op library.
    Library,
    /// `neff.json`, a kelf file, a `def.json` or the list of libraries.
    Manifest,
    /// What the compiler says of its work. The runtime does not need it.
    Metadata,
    /// Data for debuggers and profilers.
    Debug,
    /// Anything else, such as the host operators of an Inf1 model.
    Other,
}

impl Model {
    /// Every member's name, size and role, in archive order.
    pub fn roles(&self) -> Vec<(&str, u64, Role)> {
        let mut named = HashMap::from([(Self::ROOT.to_owned(), Role::Manifest)]);
        named.extend(self.kelfs.keys().map(|name| (name.clone(), Role::Manifest)));
        for subgraph in &self.subgraphs {
            let definition = &subgraph.definition;
            let mut add = |path: Option<String>, role| named.extend(path.map(|path| (path, role)));
            let lists = definition
                .extra
                .iter()
                .filter(|(key, _)| key.ends_with("_dbg"))
                .filter_map(|(_, list)| list.as_array());

            // Debug data comes first, so that a member that is also needed is not taken for it.
            lists
                .flatten()
                .for_each(|name| add(name.as_str().map(|name| subgraph.path(name)), Role::Debug));
            add(subgraph.wavegraph_member(), Role::Debug);
            add(Some(subgraph.member.clone()), Role::Manifest);
            add(definition.ucode_lib.as_ref().map(|name| subgraph.path(name)), Role::Manifest);
            definition
                .variables(VariableKind::File)
                .for_each(|(_, variable)| add(subgraph.constant_path(variable), Role::Constant));
            subgraph.libraries.iter().for_each(|entry| {
                add(entry.library.as_ref().map(|name| subgraph.path(name)), Role::Library)
            });
            for entry in &subgraph.engines {
                add(Some(entry.member.clone()), Role::Dma(entry.engine));
                add(entry.program.clone(), Role::Code(entry.engine));
                add(entry.manifest.act_info.as_ref().map(|name| subgraph.path(name)), Role::Table);
                self.tables(subgraph, entry)
                    .into_iter()
                    .for_each(|(_, path)| add(Some(path), Role::Table));
            }
        }
        self.members()
            .map(|(name, size)| {
                (name, size, named.get(name).copied().unwrap_or_else(|| by_name(name)))
            })
            .collect()
    }
}

/// For a member that no manifest names.
pub fn by_name(path: &str) -> Role {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_debug = path.starts_with("debug_info/")
        || name.contains(".dbg")
        || ["debuginfo.json", "debug_info.json", "wavegraph-bin.json", ".asm"]
            .iter()
            .any(|suffix| name.ends_with(suffix));
    match name {
        _ if is_debug => Role::Debug,
        "info.json" | "metrics.json" | "hlo_stats.json" | "tensor_map.json" => Role::Metadata,
        _ => Role::Other,
    }
}
