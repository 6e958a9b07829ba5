//! Follows the names from `neff.json` to the kelf files, the subgraphs and their engines.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use crate::isa::Reference;
use crate::manifest::{
    Definition, EngineManifest, Graph, Info, Kelf, Library, LibraryManifest, Variable, VariableKind,
};
use crate::observed::Observed;
use crate::prelink::Outline;
use crate::read::{self, Container};
use crate::survey::Survey;
use crate::{Code, Constant, Engine, Error, Finding, Limits, QueueUse, Target};

/// A NEFF after one pass: its container, and as much of its model as could be read.
#[derive(Debug)]
pub struct Neff {
    /// The header, and what is wrong with the container.
    pub container: Container,
    /// Empty if the archive could not be read to its end.
    pub model: Model,
}

impl Neff {
    /// Reads a file leniently: only an unusable header or a failing source is an `Err`.
    pub fn read(mut source: impl Read, limits: &Limits) -> Result<Self, Error> {
        Self::survey(&mut source, Survey::new(limits), limits, &mut |_, _| ())
    }

    /// Like [`Neff::read`], but also digests each member, for [`Neff::fingerprint`]. `observe` gets
    /// every byte of every member, piece by piece, with its name; an empty piece comes first.
    pub fn read_observed(
        mut source: impl Read,
        limits: &Limits,
        mut observe: impl FnMut(&str, &[u8]),
    ) -> Result<Self, Error> {
        let mut survey = Survey::new(limits);
        survey.digests = true;
        Self::survey(&mut source, survey, limits, &mut observe)
    }

    fn survey(
        source: &mut dyn Read,
        mut survey: Survey,
        limits: &Limits,
        observe: &mut dyn FnMut(&str, &[u8]),
    ) -> Result<Self, Error> {
        let container = read::members(source, limits, |member| {
            let name = member.name.clone();
            let size = member.size;
            observe(&name, &[]);
            let mut data =
                Observed { source: member, observe: |bytes: &[u8]| observe(&name, bytes) };
            survey.add(&name, size, &mut data).map_err(Error::from)
        })?;
        Ok(Self::join(container, survey))
    }

    pub(crate) fn join(container: Container, survey: Survey) -> Self {
        let model =
            if container.archive.is_some() { Model::resolve(survey) } else { Model::empty(survey) };
        Self { container, model }
    }
}

/// The manifests of a NEFF, joined up.
#[derive(Debug)]
pub struct Model {
    /// `info.json`, which is optional.
    pub info: Info,
    /// `neff.json`.
    pub graph: Graph,
    /// Each kelf file, by member name.
    pub kelfs: IndexMap<String, Kelf>,
    /// The subgraphs of all kelf files whose `def.json` could be read.
    pub subgraphs: Vec<Subgraph>,
    /// What was missing or unreadable on the way.
    pub findings: Vec<Finding>,
    pub(crate) survey: Survey,
}

/// The program of one physical core.
#[derive(Clone, Debug)]
pub struct Subgraph {
    /// Its name in the kelf file, such as `sg00`.
    pub name: String,
    /// The member that is its `def.json`.
    pub member: String,
    /// What its kelf file is for; `None` if that is no known target.
    pub target: Option<Target>,
    /// Its `def.json`.
    pub definition: Definition,
    /// The engines whose manifest could be read, in load order.
    pub engines: Vec<EngineEntry>,
    /// The custom-op libraries that `ucode_lib` lists.
    pub libraries: Vec<Library>,
}

/// One engine of a subgraph.
#[derive(Clone, Debug)]
pub struct EngineEntry {
    /// Which engine.
    pub engine: Engine,
    /// The member that is its manifest.
    pub member: String,
    /// That manifest.
    pub manifest: EngineManifest,
    /// The member that is its program.
    pub program: Option<String>,
}

impl Subgraph {
    /// The member that a name in one of this subgraph's manifests stands for.
    pub fn path(&self, name: &str) -> String {
        let folder = self.member.rfind('/').map_or("", |slash| &self.member[..=slash]);
        format!("{folder}{}", name.trim_start_matches("./"))
    }

    /// The variable that each reference in an instruction stands for. With several `dge-table`
    /// variables it is undocumented which one is meant, so entries then stay unresolved.
    pub fn variables_by_reference(&self) -> HashMap<Reference, (&String, &Variable)> {
        let by_id = |id: i64| u32::try_from(id).ok().map(Reference::Variable);
        let declared = self.definition.var.iter();
        let variables = declared
            .filter_map(|(name, variable)| Some((by_id(variable.var_id?)?, (name, variable))));
        let mut variables: HashMap<_, _> = variables.collect();
        if let [(_, table)] =
            self.definition.variables(VariableKind::DgeTable).collect::<Vec<_>>()[..]
        {
            for (entry, &id) in (0..).zip(table.list.iter().flatten()) {
                let named = by_id(id).and_then(|id| variables.get(&id)).copied();
                variables.extend(named.map(|named| (Reference::TableEntry(entry), named)));
            }
        }
        variables
    }

    pub(crate) fn longest_table(&self) -> usize {
        let tables = self.definition.variables(VariableKind::DgeTable);
        tables.filter_map(|(_, table)| table.list.as_ref()).map(Vec::len).max().unwrap_or(0)
    }

    /// The member that holds a constant's bytes.
    pub fn constant_path(&self, variable: &Variable) -> Option<String> {
        let name = variable.file_name.as_deref()?;
        Some(match variable.prefix.as_deref().map(|prefix| prefix.trim_end_matches('/')) {
            None | Some("" | ".") => self.path(name),
            // A prefix may spell the subgraph's own folder.
            Some(prefix) if self.path("") == format!("{prefix}/") => self.path(name),
            Some(prefix) => self.path(&format!("{prefix}/{name}")),
        })
    }
}

impl Model {
    /// The member at which the runtime starts.
    pub const ROOT: &str = "neff.json";
    /// What early compilers call [`Model::ROOT`].
    pub const OLDER_ROOT: &str = "kelp.json";

    /// Joins up members that are not in an archive, such as the files of a folder. Each is given
    /// with its name and size.
    pub fn from_members<R: Read>(
        members: impl Iterator<Item = io::Result<(String, u64, R)>>,
        limits: &Limits,
    ) -> io::Result<Self> {
        let mut survey = Survey::new(limits);
        for member in members {
            let (name, size, mut data) = member?;
            survey.add(&name, size, &mut data)?;
        }
        Ok(Self::resolve(survey))
    }

    /// Every member's name and size, in archive order.
    pub fn members(&self) -> impl Iterator<Item = (&str, u64)> {
        self.survey.members()
    }

    /// A member's size, if it exists.
    pub fn member_size(&self, name: &str) -> Option<u64> {
        self.survey.size(name)
    }

    /// Where a constant's data is, if its member exists and is readable.
    pub fn constant(&self, subgraph: &Subgraph, variable: &Variable) -> Option<Constant> {
        self.survey.constant(&subgraph.constant_path(variable)?)
    }

    /// A member's outline, if it is an Xtensa library.
    pub fn library(&self, name: &str) -> Option<&Outline> {
        self.survey.library(name)
    }

    /// A variable's declared size, or else that of its data.
    pub fn variable_bytes(&self, subgraph: &Subgraph, variable: &Variable) -> Option<u64> {
        variable.size.or_else(|| Some(self.constant(subgraph, variable)?.bytes))
    }

    /// What an engine's DMA blocks put on each queue.
    pub fn queue_uses(&self, engine: &EngineEntry) -> impl Iterator<Item = (&str, &QueueUse)> {
        let queues = self.survey.dma(&engine.member).into_iter().flat_map(|dma| &dma.queues);
        queues.map(|(name, queue)| (name.as_str(), queue))
    }

    /// The first kelf file's target, if it is a known one.
    pub fn target(&self) -> Option<Target> {
        let (_, kelf) = self.kelfs.first()?;
        Target::from_kelf(kelf.target.as_deref())
    }

    fn empty(survey: Survey) -> Self {
        Self {
            info: Info::default(),
            graph: Graph::default(),
            kelfs: IndexMap::new(),
            subgraphs: Vec::new(),
            findings: Vec::new(),
            survey,
        }
    }

    fn resolve(survey: Survey) -> Self {
        let mut model = Self::empty(survey);
        // The runtime does not read info.json, so nothing in it can be a fault.
        model.info = model.survey.keep("info.json").and_then(Result::ok).unwrap_or_default();
        let has = |name| model.member_size(name).is_some();
        let root =
            if !has(Self::ROOT) && has(Self::OLDER_ROOT) { Self::OLDER_ROOT } else { Self::ROOT };
        let Some(graph) = model.follow::<Graph>(root, None) else { return model };
        model.check_graph(root, &graph);

        let mut seen = HashSet::new();
        for (index, node) in graph.nodes().iter().enumerate().filter(|(_, node)| node.is_kelf()) {
            let key = format!("nodes[{index}].attrs.kelf");
            match node.attrs.as_ref().and_then(|attrs| attrs.kelf.as_deref()) {
                Some(name) if seen.insert(name.to_owned()) => {
                    model.add_kelf(name, (root, &key), &mut seen)
                }
                Some(_) => {}
                None => model
                    .findings
                    .push(Code::Graph.found("this node names no kelf file").at_key(root, key)),
            }
        }
        model.graph = graph;
        model
    }

    fn check_graph(&mut self, member: &str, graph: &Graph) {
        let required = [
            ("nodes", graph.nodes.is_some()),
            ("arg_nodes", graph.arg_nodes.is_some()),
            ("heads", graph.heads.is_some()),
            ("node_row_ptr", graph.node_row_ptr.is_some()),
            ("attrs", graph.attrs.is_some()),
        ];
        for (key, _) in required.into_iter().filter(|(_, present)| !present) {
            self.findings
                .push(Code::Graph.found(format!("the key {key} is missing")).at_key(member, key));
        }
        if graph.nodes.as_ref().is_some_and(|nodes| !nodes.iter().any(|node| node.is_kelf())) {
            self.findings
                .push(Code::Graph.found("no node has func_name __kelf").at_key(member, "nodes"));
        }
    }

    fn add_kelf(&mut self, name: &str, named_at: (&str, &str), seen: &mut HashSet<String>) {
        let name = name.trim_start_matches("./");
        let Some(kelf) = self.follow::<Kelf>(name, Some(named_at)) else { return };
        if kelf.graphs.is_empty() {
            self.findings.push(Code::Graph.found("no subgraph is listed").at_key(name, "graphs"));
        }
        for (index, graph) in kelf.graphs.iter().enumerate() {
            let member = graph.definition.trim_start_matches("./").to_owned();
            let key = format!("graphs[{index}].definition");
            if seen.insert(member.clone())
                && let Some(definition) = self.follow(&member, Some((name, &key)))
            {
                let target = Target::from_kelf(kelf.target.as_deref());
                let name = graph.name.clone();
                self.add_subgraph(Subgraph {
                    name,
                    member,
                    target,
                    definition,
                    engines: Vec::new(),
                    libraries: Vec::new(),
                });
            }
        }
        self.kelfs.insert(name.into(), kelf);
    }

    fn add_subgraph(&mut self, mut subgraph: Subgraph) {
        for engine in Engine::ALL {
            let Some(name) = subgraph.definition.engine(engine) else { continue };
            let member = subgraph.path(name);
            let named_at = Some((subgraph.member.as_str(), engine.key()));
            let Some(manifest) = self.follow::<EngineManifest>(&member, named_at) else { continue };
            let fallback = subgraph.definition.extra.get(&format!("{engine}_instr"));
            let program = manifest.instr.as_deref().or(fallback.and_then(|name| name.as_str()));
            let program = program.map(|name| subgraph.path(name));
            subgraph.engines.push(EngineEntry { engine, member, manifest, program });
        }
        if let Some(name) = &subgraph.definition.ucode_lib {
            let member = subgraph.path(name);
            // Real files wrap the list in an object; a bare list is read too.
            subgraph.libraries = match self.survey.keep(&member) {
                Some(Ok(bare)) => bare,
                _ => {
                    let named_at = Some((subgraph.member.as_str(), "ucode_lib"));
                    self.follow::<LibraryManifest>(&member, named_at).unwrap_or_default().ucode_lib
                }
            };
        }
        self.subgraphs.push(subgraph);
    }

    /// Reads a manifest, or records why not. `named_at` is the member and key that name it.
    fn follow<T: DeserializeOwned>(
        &mut self,
        name: &str,
        named_at: Option<(&str, &str)>,
    ) -> Option<T> {
        let read = self.survey.keep(name).unwrap_or_else(|| {
            let finding = Code::MemberMissing.found(format!("{name} is not in the archive"));
            Err(match named_at {
                Some((member, key)) => finding.at_key(member, key),
                None => finding.in_member(name),
            })
        });
        read.map_err(|finding| self.findings.push(finding)).ok()
    }
}
