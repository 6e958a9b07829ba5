//! What each member is for.

use std::collections::{HashMap, HashSet};

use crate::manifest::{Node, VariableKind};
use crate::{Engine, Model};

/// What a member is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
        let named = self.named_roles();
        self.members()
            .map(|(name, size)| {
                (name, size, named.get(name).copied().unwrap_or_else(|| by_name(name)))
            })
            .collect()
    }

    fn named_roles(&self) -> HashMap<String, Role> {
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
        named
    }

    /// The manifests that those read so far lead to, whether or not they are there. Reading these
    /// too and asking again finds them all, without reading any other member.
    pub fn named_manifests(&self) -> HashSet<String> {
        let mut names = HashSet::from([Self::ROOT.to_owned()]);
        if self.member_size(Self::ROOT).is_none() {
            names.insert(Self::OLDER_ROOT.into());
        }
        let nodes = self.graph.nodes().iter().filter(|node| node.is_kelf());
        let kelfs = nodes.filter_map(|node| node.attrs.as_ref()?.kelf.as_deref());
        let graphs = self.kelfs.values().flat_map(|kelf| &kelf.graphs);
        let definitions = graphs.map(|graph| graph.definition.as_str());
        names.extend(kelfs.chain(definitions).map(|name| name.trim_start_matches("./").into()));

        for subgraph in &self.subgraphs {
            let definition = &subgraph.definition;
            let engines = Engine::ALL.into_iter().filter_map(|engine| definition.engine(engine));
            names.extend(engines.map(|name| subgraph.path(name)));
            let table_lists = subgraph.engines.iter().flat_map(|entry| &entry.manifest.act_info);
            names.extend(table_lists.chain(&definition.ucode_lib).map(|name| subgraph.path(name)));
        }
        names
    }

    /// Every member that a manifest names, whether or not it is there.
    pub fn named_members(&self) -> HashSet<String> {
        let mut names = self.named_manifests();
        names.extend(self.named_roles().into_keys());
        // A newer compiler may name a member under a key that is not known here.
        for subgraph in &self.subgraphs {
            let of_engines = subgraph.engines.iter().flat_map(|entry| &entry.manifest.extra);
            for (key, value) in subgraph.definition.extra.iter().chain(of_engines) {
                let is_comment = key.starts_with('#');
                let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                if !is_comment {
                    names.extend(
                        values.iter().filter_map(|name| Some(subgraph.path(name.as_str()?))),
                    );
                }
            }
        }
        names
    }

    /// Whether compilers give a member this name without a manifest naming it.
    pub fn is_customary(&self, path: &str) -> bool {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        // These name each other, and the manifests name only the first.
        let is_debug_chain = name.ends_with(".dbg") || name.contains(".dbg_sg");
        let is_in_subgraph = || self.subgraphs.iter().any(|subgraph| subgraph.path("") == folder);
        let is_at_top = match name {
            "info.json" | "metrics.json" | "hlo_stats.json" | "kernel_debug_info.json" => true,
            "cpu.so" | "cpu.params" => self.graph.nodes().iter().any(Node::is_host_operator),
            _ => name.ends_with(".klir.debuginfo.json"),
        };
        (folder.is_empty() && is_at_top)
            || (folder == "debug_info/" && is_debug_chain)
            || ((is_debug_chain || name == "tensor_map.json") && is_in_subgraph())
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
