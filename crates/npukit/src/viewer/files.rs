//! The dropped files, which stand for one folder, and the models in them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::File;
use crate::file_name::extension;
use crate::finding::code;
use crate::info::{Details, Info};
use crate::open::setting::STREAM_FILE;
use crate::render::page::html::{Html, put};
use crate::text::size;
use crate::{Context, Error, Finding, Format, Keep, Model, OpenOptions, Source, Verdict};

/// A page can address 4 GiB, and holds a model several times over.
const MAX_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct Files {
    /// In the order in which they came.
    bytes: IndexMap<String, Arc<[u8]>>,
    items: Vec<Item>,
}

/// One line of the list.
pub struct Item {
    /// The name of the file that it is, or lies in.
    file: String,
    pub model: Model,
    /// Or why it has none.
    pub info: Result<Info, Verdict>,
    /// A device's trace of it.
    pub trace: Option<Source>,
}

impl Files {
    pub fn admit(&self, name: &str, bytes: u64) -> Result<(), Error> {
        let others = self.bytes.iter().filter(|(other, _)| *other != name);
        let held: u64 = others.map(|(_, bytes)| bytes.len() as u64).sum();
        if held.saturating_add(bytes) <= MAX_BYTES {
            return Ok(());
        }
        let [bytes, limit, held] = [bytes, MAX_BYTES, held].map(size);
        let message = format!(
            "the file has {bytes}, but the viewer holds at most {limit}, and other open files already take {held}"
        );
        Err(Error::from(code::LIMIT_PAGE.found(message)).about(name, Format::from_name(name)))
    }

    /// Returns the first model of the new files, if they have one.
    pub fn add(&mut self, files: Vec<File>, context: &Context) -> Result<Option<usize>, Error> {
        let new = Vec::from_iter(files.iter().map(|(name, _)| name.clone()));
        for (name, bytes) in files {
            self.admit(&name, bytes.len() as u64)?;
            self.bytes.insert(name, bytes.into());
        }
        // A new file may be what an earlier one lacked, so all are read again.
        let folder =
            self.bytes.iter().map(|(name, bytes)| (PathBuf::from(name), Arc::clone(bytes)));
        let folder = Arc::new(BTreeMap::from_iter(folder));
        self.items.clear();
        let options = OpenOptions::new().context(context.clone()).keep(Keep::Nothing);
        for (name, bytes) in &self.bytes {
            let file = Source::bytes(name, Arc::clone(bytes)).among(&folder);
            for model in options.scan(file)? {
                let info = match model.info() {
                    Ok(info) => Ok(info),
                    Err(error) => Err(error.into_verdict()?),
                };
                // Only the model on the page holds its parse.
                model.unload();
                let item = Item { file: name.clone(), model, info, trace: None };
                if !self.is_companion(&item) {
                    self.items.push(item);
                }
            }
        }
        self.pair_traces();
        Ok(self.items.iter().position(|item| new.contains(&item.file)))
    }

    /// Whether another file reads it as its neighbour, so that it is no fault if it is no model.
    fn is_companion(&self, item: &Item) -> bool {
        let name = &item.file;
        let has =
            |ending: &str| self.bytes.keys().any(|other| other.to_lowercase().ends_with(ending));
        let is_stranger = item
            .info
            .as_ref()
            .is_err_and(|verdict| verdict.findings.iter().any(Finding::is_unknown_format));
        match extension(name).as_str() {
            "ptd" => is_stranger && has("pte"),
            "c" | "h" => is_stranger && has(STREAM_FILE),
            "json" => is_stranger && has(".neff"),
            "txt" => is_stranger && has(".neff") && name.ends_with("compile_flags.txt"),
            "metaneff" => {
                let neff = Path::new(name).with_extension("neff");
                item.info.is_ok() && self.bytes.contains_key(&*neff.to_string_lossy())
            }
            _ => false,
        }
    }

    /// A trace that has the UUID of a NEFF goes with that, and leaves the list.
    fn pair_traces(&mut self) {
        let traces = self.items.iter().enumerate().filter_map(|(index, item)| {
            let info = item.info.as_ref().ok()?;
            let Details::Trace(trace) = &info.details else { return None };
            Some((index, trace.uuid.clone(), item.model.source().ok()?.clone()))
        });
        for (index, uuid, source) in Vec::from_iter(traces).into_iter().rev() {
            let is_its_neff = |item: &&mut Item| {
                let details = item.info.as_ref().map(|info| &info.details);
                item.trace.is_none()
                    && matches!(details, Ok(Details::Neff(neff)) if neff.uuid.starts_with(&uuid))
            };
            if let Some(neff) = self.items.iter_mut().find(is_its_neff) {
                neff.trace = Some(source);
                self.items.remove(index);
            }
        }
    }

    pub fn item(&self, model: usize) -> Result<&Item, Error> {
        self.items.get(model).ok_or_else(|| super::wrong(format!("there is no model {model}")))
    }

    pub fn options(&self, html: &mut Html) {
        for (index, item) in self.items.iter().enumerate() {
            put!(
                html,
                "<option value='{}'>{} ({})</option>",
                index,
                item.model.path(),
                item.about()
            );
        }
    }
}

impl Item {
    /// What the list says after its path.
    fn about(&self) -> String {
        let Ok(info) = &self.info else { return "cannot be opened".into() };
        let mut text = String::new();
        if let Some(symbol) = &info.place.symbol {
            text += &format!("{symbol}, ");
        }
        text += &info.format.to_string();
        if let Some(target) = &info.target {
            text += &format!(" for {target}");
        }
        text += &format!(", {}", size(info.file_bytes));
        if self.trace.is_some() {
            text += ", with its trace";
        }
        if info.findings.iter().any(Finding::is_error) {
            text += ", with errors";
        }
        text
    }

    /// To name a download after.
    pub fn stem(&self) -> String {
        Path::new(&self.file).file_stem().unwrap_or_default().to_string_lossy().into()
    }
}
