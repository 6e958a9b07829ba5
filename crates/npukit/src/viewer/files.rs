//! The open files, and the models in each.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::File;
use crate::file_name::extension;
use crate::finding::code;
use crate::info::Info;
use crate::open::setting::Folder;
use crate::run::is_named_like_a_picture;
use crate::text::size;
use crate::{Context, Error, Format, Keep, Model, OpenOptions, Source, Verdict};

/// A page can address 4 GiB, and holds a model several times over. The page has this figure too,
/// and reads no file that would pass it.
const MAX_BYTES: u64 = 1 << 30;

/// A file as the page lists it.
#[derive(Clone, Debug, Deserialize, Hash)]
pub struct Entry {
    /// Stands for its name and its bytes, which never change.
    pub id: u64,
    /// With its folders. No other has the same.
    pub name: String,
    size: u64,
    /// Counts the drops. Files that came together have the same.
    pub drop: u64,
    /// The path of the model that was on the page when it came.
    pub beside: Option<String>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Deserialize, Hash, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Chosen,
    /// It came with a folder, so it is no fault if it is of no use.
    Folder,
    /// It was chosen as a run's input.
    Input,
}

#[derive(Default)]
pub struct Files {
    pub entries: Vec<Entry>,
    /// By id.
    bytes: HashMap<u64, Arc<[u8]>>,
    /// The ids of the files that a model may read as its neighbours, and those files.
    neighbours: (Vec<u64>, Folder),
    /// By id, for the files that have been searched for models.
    found: HashMap<u64, Vec<Item>>,
}

/// A model, or what stands in the place of one.
#[derive(Clone)]
pub struct Item {
    /// No other has the same. An archive may repeat a name, which then gets a number.
    pub path: String,
    /// Or why it cannot be opened.
    pub opened: Result<Opened, Verdict>,
}

#[derive(Clone)]
pub struct Opened {
    pub model: Model,
    /// Absent if it is too damaged.
    pub info: Option<Arc<Info>>,
}

impl Files {
    /// `new` has the files that have not been given before, each named by its id.
    pub fn set(
        &mut self,
        entries: Vec<Entry>,
        new: Vec<File>,
        context: &Context,
    ) -> Result<(), Error> {
        let new =
            new.into_iter().filter_map(|(id, bytes)| Some((id.parse::<u64>().ok()?, bytes.into())));
        self.bytes.extend(new);
        let ids = HashSet::<_>::from_iter(entries.iter().map(|entry| entry.id));
        self.bytes.retain(|id, _| ids.contains(id));
        self.found.retain(|id, _| ids.contains(id));
        self.entries = entries;

        let neighbours = self.entries.iter().filter(|entry| entry.may_be_neighbour());
        let ids = Vec::from_iter(neighbours.clone().map(|entry| entry.id));
        if ids != self.neighbours.0 {
            let file = |entry: &Entry| {
                Some((PathBuf::from(&entry.name), self.bytes.get(&entry.id)?.clone()))
            };
            self.neighbours = (ids, Arc::new(BTreeMap::from_iter(neighbours.filter_map(file))));
            // It may be what an earlier file lacked.
            self.found.clear();
        }
        for entry in self.entries.iter().filter(|entry| !entry.is_plainly_data()) {
            if !self.found.contains_key(&entry.id) {
                let mut items = self.search(entry, |source| source, context)?;
                // A search of a folder would pass it over.
                if items.iter().all(|item| item.info().is_none())
                    && self.search(entry, Source::incidental, context)?.is_empty()
                {
                    items.clear();
                }
                self.found.insert(entry.id, items);
            }
        }
        Ok(())
    }

    /// The models in a file. There is none if neither its name nor its content promises one.
    pub fn models_in(&self, entry: &Entry) -> &[Item] {
        self.found.get(&entry.id).map_or(&[], Vec::as_slice)
    }

    /// What the command would say of a file that has no model.
    pub fn refusal_of(&self, entry: &Entry, context: &Context) -> Result<Vec<Item>, Error> {
        self.search(entry, |source| source, context)
    }

    /// `None` for one that was too large to read.
    pub fn source(&self, entry: &Entry) -> Option<Source> {
        Some(Source::bytes(&entry.name, self.bytes.get(&entry.id)?.clone()))
    }

    pub fn neighbour_ids(&self) -> &[u64] {
        &self.neighbours.0
    }

    fn search(
        &self,
        entry: &Entry,
        prepare: fn(Source) -> Source,
        context: &Context,
    ) -> Result<Vec<Item>, Error> {
        let Some(source) = self.source(entry) else {
            return Ok(vec![Item { path: entry.name.clone(), opened: Err(entry.too_large()) }]);
        };
        let options = OpenOptions::new().context(context.clone()).keep(Keep::Nothing);
        let mut items = Vec::new();
        let mut copies = HashMap::new();
        for model in options.scan(prepare(source.among(&self.neighbours.1)))? {
            let info = match model.info() {
                Ok(info) => Some(info.into()),
                Err(error) => error.into_verdict().map(|_| None)?,
            };
            // Only the model on the page holds its parse.
            model.unload();
            let copy =
                copies.entry(model.path().to_owned()).and_modify(|copy| *copy += 1).or_insert(1);
            let path = match copy {
                1 => model.path().into(),
                _ => format!("{} ({copy})", model.path()),
            };
            items.push(Item { path, opened: Ok(Opened { model, info }) });
        }
        Ok(items)
    }
}

impl Entry {
    pub fn extension(&self) -> String {
        extension(&self.name)
    }

    /// Whether it is a run's input whatever it holds.
    pub fn is_plainly_data(&self) -> bool {
        self.origin == Origin::Input
            || is_named_like_a_picture(&self.name)
            || ["npy", "safetensors"].contains(&&*self.extension())
    }

    pub fn has_compile_flags(&self) -> bool {
        ["compile_flags.json", "compile_flags.txt"].iter().any(|name| self.name.ends_with(name))
    }

    fn may_be_neighbour(&self) -> bool {
        self.has_compile_flags() || ["c", "h", "metaneff", "ptd"].contains(&&*self.extension())
    }

    fn too_large(&self) -> Verdict {
        let [bytes, limit] = [self.size, MAX_BYTES].map(size);
        let message = format!("the file has {bytes}, but all open files may total {limit}");
        Verdict::new(
            &self.name,
            Format::from_name(&self.name),
            vec![code::LIMIT_PAGE.found(message)],
        )
    }
}

impl Item {
    pub fn model(&self) -> Option<&Model> {
        self.opened.as_ref().ok().map(|opened| &opened.model)
    }

    pub fn info(&self) -> Option<&Info> {
        self.opened.as_ref().ok()?.info.as_deref()
    }

    /// `None` unless it can be opened.
    pub fn format(&self) -> Option<Format> {
        self.info().map(|info| info.format)
    }
}
