//! Which of the open files are models, and which go with one.
//!
//! A file goes with the model that its name or its UUID points to. Failing that, the user meant it
//! for the model that it was dropped with, or else for the one that was on the page. If it does not
//! fit that model, the commands say so.

use std::path::Path;

use super::files::{Entry, Files, Item, Origin};
use crate::finding::code;
use crate::info::Details;
use crate::open::setting::STREAM_FILE;
use crate::{Context, Error, Format, Source};

/// Of the files that are a run's input if they hold no model.
const DATA_EXTENSIONS: [&str; 9] = ["bin", "c", "cc", "cpp", "h", "hpp", "npz", "raw", "txt"];

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Role {
    Metaneff,
    Trace,
    /// The XLA graph of a NEFF.
    Graph,
    /// The uncompiled `.tflite` of an Ethos-U model.
    Source,
    /// Vela's debug database.
    LayerNames,
    /// An input, labels or weights.
    Data,
}

pub struct Companion {
    pub entry: Entry,
    pub role: Role,
    pub source: Source,
}

/// A model with the files that go with it.
pub struct Member {
    pub item: Item,
    /// The file that it is, or lies in.
    pub entry: Entry,
    /// In the order in which they came.
    pub companions: Vec<Companion>,
}

#[derive(Default)]
pub struct Company {
    pub members: Vec<Member>,
    /// The files that a model reads by itself, such as its `.ptd`.
    pub neighbours: Vec<Entry>,
    /// Inputs that have no model yet.
    pub waiting: Vec<Entry>,
    /// How many files in folders are of no use.
    pub passed_over: usize,
}

impl Company {
    pub fn of(files: &Files, context: &Context) -> Result<Self, Error> {
        let mut company = Self::default();
        let mut others = Vec::new();
        for entry in &files.entries {
            let items = files.models_in(entry);
            match (role(entry, items), files.source(entry)) {
                _ if items.is_empty() && is_neighbour(entry, files) => {
                    company.neighbours.push(entry.clone());
                }
                (Some(role), Some(source)) => {
                    others.push(Companion { entry: entry.clone(), role, source })
                }
                _ => company.add_alone(entry, files, context)?,
            }
        }
        for companion in others {
            let Companion { entry, .. } = &companion;
            match company.owner(&companion, files.models_in(entry)) {
                Some(owner) => company.members[owner].companions.push(companion),
                None if entry.origin != Origin::Folder && is_sure_to_be_data(entry) => {
                    company.waiting.push(companion.entry);
                }
                None => company.add_alone(entry, files, context)?,
            }
        }
        company.members.sort_by_key(|member| member.entry.id);
        Ok(company)
    }

    fn add_alone(&mut self, entry: &Entry, files: &Files, context: &Context) -> Result<(), Error> {
        let items = match files.models_in(entry) {
            [] if entry.origin == Origin::Folder && files.source(entry).is_some() => {
                self.passed_over += 1;
                return Ok(());
            }
            [] => files.refusal_of(entry, context)?,
            items => items.to_vec(),
        };
        let member = |item| Member { item, entry: entry.clone(), companions: Vec::new() };
        self.members.extend(items.into_iter().map(member));
        Ok(())
    }

    pub fn member(&self, path: &str) -> Result<&Member, Error> {
        let member = self.members.iter().find(|member| member.item.path == path);
        member.ok_or_else(|| super::wrong(format!("{path} is not open")))
    }

    /// The position of the member that a file goes with. `items` is what that file holds.
    fn owner(&self, Companion { entry, role, .. }: &Companion, items: &[Item]) -> Option<usize> {
        let suitable = |is_meant: &dyn Fn(&Member) -> bool| {
            let positions = 0..self.members.len();
            Vec::from_iter(
                positions
                    .filter(|&at| self.members[at].takes(*role) && is_meant(&self.members[at])),
            )
        };
        let together = suitable(&|member| member.entry.drop == entry.drop);
        let on_the_page =
            || suitable(&|member| Some(&member.item.path) == entry.beside.as_ref()).pop();
        if *role == Role::Data {
            let later =
                || suitable(&|member| entry.beside.is_none() && member.entry.drop > entry.drop);
            // In a cache, inputs are not meant for whichever model comes first.
            let is_lost = entry.origin == Origin::Folder && together.len() > 1;
            let owner =
                together.first().copied().or_else(on_the_page).or_else(|| later().first().copied());
            return owner.filter(|_| !is_lost);
        }

        let named =
            suitable(
                &|member| match items.first().and_then(Item::info).map(|info| &info.details) {
                    Some(Details::Trace(trace)) => member.has_uuid(&trace.uuid),
                    _ => is_named_after(&entry.name, &member.entry.name),
                },
            );
        let is_meant = |at: &&usize| together.contains(at) || Some(**at) == on_the_page();
        match (named.iter().find(is_meant).or(named.last()), &together[..]) {
            (Some(&owner), _) => Some(owner),
            _ if entry.origin == Origin::Folder => None,
            (None, []) => on_the_page(),
            (None, &[only]) => Some(only),
            (None, _) => None,
        }
    }
}

impl Member {
    /// The last that came.
    pub fn companion(&self, role: Role) -> Option<&Source> {
        self.companions.iter().rfind(|own| own.role == role).map(|own| &own.source)
    }

    /// What to check it against. A metaneff may have no graph, so it is no sure source.
    pub fn source(&self) -> Option<&Source> {
        self.companion(Role::Graph).or(self.companion(Role::Source))
    }

    fn takes(&self, role: Role) -> bool {
        let Some(format) = self.item.format() else { return false };
        match role {
            Role::Metaneff | Role::Trace | Role::Graph => format == Format::Neff,
            Role::Source | Role::LayerNames => format.is_ethos() && !is_uncompiled(&self.item),
            Role::Data => format.has_programs() && !is_uncompiled(&self.item),
        }
    }

    /// An old trace has only the start of one, which may be empty.
    fn has_uuid(&self, start: &str) -> bool {
        let details = self.item.info().map(|info| &info.details);
        !start.is_empty()
            && matches!(details, Some(Details::Neff(neff)) if neff.uuid.starts_with(start))
    }
}

/// What a file with these models in it could be to another.
fn role(entry: &Entry, items: &[Item]) -> Option<Role> {
    let extension = entry.extension();
    match items {
        [] if extension == "xml" => Some(Role::LayerNames),
        // Their model's verdict says what is wrong with them.
        _ if extension == "metaneff" => Some(Role::Metaneff),
        _ if extension == "ntff" => Some(Role::Trace),
        [] if entry.origin == Origin::Folder => is_sure_to_be_data(entry).then_some(Role::Data),
        [] => (entry.is_plainly_data() || DATA_EXTENSIONS.contains(&&*extension))
            .then_some(Role::Data),
        [only] => match only.format()? {
            Format::Metaneff => Some(Role::Metaneff),
            Format::Ntff => Some(Role::Trace),
            Format::Hlo => Some(Role::Graph),
            _ => is_uncompiled(only).then_some(Role::Source),
        },
        _ => None,
    }
}

fn is_sure_to_be_data(entry: &Entry) -> bool {
    let name = entry.name.rsplit('/').next().unwrap_or_default().to_lowercase();
    let names_classes =
        name.ends_with(".txt") && (name.contains("label") || name.contains("class"));
    entry.is_plainly_data() || names_classes
}

fn is_uncompiled(item: &Item) -> bool {
    item.info().is_some_and(|info| info.findings.iter().any(|it| it.is(code::VELA_NOT_COMPILED)))
}

/// Whether another file in its folder reads it, given that it holds no model.
fn is_neighbour(entry: &Entry, files: &Files) -> bool {
    let ending = match &*entry.extension() {
        "ptd" => "pte",
        "c" | "h" if entry.origin != Origin::Input => STREAM_FILE,
        _ if entry.has_compile_flags() => ".neff",
        _ => return false,
    };
    let is_its_reader = |other: &Entry| {
        other.name.to_lowercase().ends_with(ending)
            && Path::new(&other.name).parent() == Path::new(&entry.name).parent()
    };
    files.entries.iter().any(is_its_reader)
}

/// As `a/kws.tflite` and `a/kws_debug.xml` are after `a/kws_vela.tflite`, and `model/graph.hlo` is
/// after `graph.neff`.
fn is_named_after(companion: &str, model: &str) -> bool {
    fn parts(name: &str) -> (&Path, &str) {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        let endings =
            ["_vela", "_debug.xml", ".hlo"].into_iter().find_map(|it| file.split_once(it));
        (Path::new(folder), endings.or(file.rsplit_once('.')).map_or(file, |(stem, _)| stem))
    }
    let [(own_folder, own_stem), (folder, stem)] = [companion, model].map(parts);
    own_stem == stem && [folder, &folder.join("model")].contains(&own_folder)
}
