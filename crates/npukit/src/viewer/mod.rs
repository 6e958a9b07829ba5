//! What the page in `bindings/web` asks of the library. Each answer is markup for parts of that page,
//! from the renderers of [`report`](crate::report).
//!
//! A request says all that its answer depends on besides the files, so the page can cancel one by
//! starting a new [`Viewer`] and adding the files again.

mod files;
mod listing;
mod run;
mod shown;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::files::Files;
use self::shown::Shown;
use crate::ask::blob;
use crate::open::parsed::Parsed;
use crate::render::c_header;
use crate::render::page::html::{Html, put};
use crate::render::page::{diff, summary};
use crate::{Context, DiffOptions, Error, Format, Policy, Source, VerifyOptions};

/// Of each program's diff.
const MAX_DIFF_LINES: usize = 2000;

/// A name, and its bytes.
pub type File = (String, Vec<u8>);

/// A model is named by its position in the list.
#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "lowercase")]
enum Request {
    /// Whether there is room for a file, before the page reads it.
    Admit {
        name: String,
        bytes: u64,
    },
    /// Adds the request's files, and lists all models.
    Add,
    Show {
        model: usize,
    },
    Verify {
        model: usize,
        #[serde(flatten)]
        demands: Demands,
    },
    /// The timeline between two shares of the run.
    Lanes {
        model: usize,
        window: [f64; 2],
    },
    /// The instruction at a share of the run.
    Locate {
        model: usize,
        lane: usize,
        at: f64,
    },
    Rows {
        model: usize,
        #[serde(flatten)]
        view: listing::View,
    },
    /// On the request's files, or with none on random input.
    Run {
        model: usize,
        /// Whether bytes and uint8 arrays are pixel values.
        pixels: bool,
    },
    Diff {
        model: usize,
        other: usize,
    },
    Pack {
        model: usize,
        extension: String,
        #[serde(flatten)]
        demands: Demands,
    },
}

#[derive(Deserialize)]
struct Demands {
    /// Empty for any.
    target: String,
    sram: Option<u64>,
    allow_cpu: bool,
    prove: bool,
}

/// What to change in the page.
#[derive(Default, Serialize)]
pub struct Reply {
    /// The content of elements, by id.
    html: BTreeMap<&'static str, String>,
    /// Why the request failed, as markup.
    failure: Option<String>,
    /// For `show`: `ethos`, `neff` or `other`.
    family: Option<&'static str>,
    /// For `add` the model to show, for `rows` how many there are, and for `locate` the row.
    number: Option<usize>,
    /// For the user to download.
    #[serde(skip)]
    pub files: Vec<File>,
}

impl Reply {
    fn with(mut self, id: &'static str, fill: impl FnOnce(&mut Html)) -> Self {
        let mut html = Html::default();
        fill(&mut html);
        self.html.insert(id, html.0);
        self
    }

    fn failure(error: &Error) -> Self {
        let mut html = Html::default();
        match error {
            Error::Refused(verdict) => {
                put!(html, "<p><code>{}</code></p>", verdict.path);
                summary::findings(&mut html, &verdict.findings);
            }
            other => put!(html, "<p class='error'>{}</p>", other),
        }
        Self { failure: Some(html.0), ..Self::default() }
    }
}

/// The files that a user has dropped.
pub struct Viewer {
    context: Context,
    files: Files,
    /// The model that was last asked about, with its position.
    shown: Option<(usize, Shown)>,
}

impl Viewer {
    /// `observer` is called often while work goes on.
    pub fn new(observer: fn(&Context)) -> Self {
        Self { context: Context::observed(observer), files: Files::default(), shown: None }
    }

    /// `request` is JSON.
    pub fn answer(&mut self, request: &str, files: Vec<File>) -> Reply {
        self.context = self.context.afresh();
        let request = serde_json::from_str(request).map_err(|it| Error::Usage(it.to_string()));
        request.and_then(|it| self.handle(it, files)).unwrap_or_else(|error| Reply::failure(&error))
    }

    fn handle(&mut self, request: Request, files: Vec<File>) -> Result<Reply, Error> {
        let (reply, context) = (Reply::default(), &self.context.clone());
        match request {
            Request::Admit { name, bytes } => self.files.admit(&name, bytes).map(|()| reply),
            Request::Add => {
                self.shown = None;
                let number = self.files.add(files, context)?;
                Ok(Reply { number, ..reply }.with("models", |html| self.files.options(html)))
            }
            Request::Show { model } => Ok(self.shown(model)?.page()),
            Request::Verify { model, demands } => {
                let item = self.files.item(model)?;
                let verdict = item.verify(&demands.options(item.format())?, context)?;
                Ok(reply
                    .with("state", |html| summary::state(html, &verdict))
                    .with("findings", |html| summary::findings(html, &verdict.findings)))
            }
            Request::Lanes { model, window } => self.shown(model)?.lanes(window),
            Request::Locate { model, lane, at } => self.shown(model)?.locate(lane, at, context),
            Request::Rows { model, view } => Ok(self.shown(model)?.listing(context)?.rows(view)),
            Request::Run { model, pixels } => run::run(self.source(model)?, files, pixels, context),
            Request::Diff { model, other } => {
                let options = DiffOptions { all: false, max_lines: Some(MAX_DIFF_LINES) };
                let found =
                    crate::diff(self.source(model)?, self.source(other)?, &options, context)?;
                Ok(reply.with("differences", |html| diff::section(html, &found)))
            }
            Request::Pack { model, extension, demands } => {
                let stem = self.files.item(model)?.stem();
                let Some(Parsed::Ethos(model)) = &self.shown(model)?.parsed else {
                    return Err(Error::Usage("only an Ethos-U model can become a blob".into()));
                };
                let target = demands.options(model.format)?.target;
                let (blob, notes) =
                    blob::checked(model, demands.allow_cpu, target, &Policy::default())?;
                let bytes = match &*extension {
                    "h" => c_header::render(&blob, &stem, None, None)?.into(),
                    _ => blob.file.to_vec(),
                };
                let files = vec![(format!("{stem}.{extension}"), bytes)];
                Ok(Reply { files, ..reply }.with("packed", |html| summary::notes(html, &notes)))
            }
        }
    }

    fn source(&self, model: usize) -> Result<&Source, Error> {
        let item = self.files.item(model)?;
        item.model.as_ref().map(|it| &it.source).map_err(|verdict| verdict.clone().into())
    }

    fn shown(&mut self, model: usize) -> Result<&mut Shown, Error> {
        let shown = match self.shown.take().filter(|known| known.0 == model) {
            Some(known) => known,
            None => (model, Shown::of(self.files.item(model)?, &self.context)?),
        };
        Ok(&mut self.shown.insert(shown).1)
    }
}

impl Demands {
    /// The page keeps its controls from model to model, and hides those that do not apply.
    fn options(&self, format: Format) -> Result<VerifyOptions, Error> {
        let mut options = VerifyOptions {
            sram: self.sram.filter(|_| format.is_ethos()),
            allow_cpu: self.allow_cpu && format.is_ethos(),
            prove: self.prove && format == Format::Neff,
            ..VerifyOptions::default()
        };
        if !self.target.is_empty() {
            options.set_target(&self.target)?;
        }
        Ok(options)
    }
}
