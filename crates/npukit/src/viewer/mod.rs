//! What the page in `bindings/web` asks of the library. Each answer is markup for parts of that page,
//! from the renderers of [`report`](crate::Model::report).
//!
//! The page owns the state. A request says all that its answer depends on besides the files, so the
//! page can cancel one by starting a new [`Viewer`] and opening the files again.

mod answers;
mod company;
mod files;
mod list;
mod listing;
mod settings;
mod shown;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::company::Company;
use self::files::{Entry, Files};
use self::settings::{Demands, Hardware};
use self::shown::Shown;
use crate::render::page::html::{Html, put};
use crate::render::page::summary;
use crate::{Context, Error, Usage};

/// A name, and its bytes.
pub type File = (String, Vec<u8>);

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "lowercase")]
enum Request {
    /// Says which files are open. The request's own files are those that are new, named by their ids.
    Open {
        files: Vec<Entry>,
    },
    List,
    /// The figures of the board that is the target.
    Board {
        hardware: Hardware,
    },
    About {
        /// Its path.
        model: String,
        question: Question,
    },
}

/// About one model.
#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "lowercase")]
enum Question {
    Show,
    Verify {
        demands: Demands,
    },
    Pack {
        extension: String,
        demands: Demands,
    },
    Time {
        hardware: Hardware,
    },
    /// The timeline between two shares of the run.
    Lanes {
        hardware: Hardware,
        window: [f64; 2],
    },
    /// The instruction at a share of the run.
    Locate {
        hardware: Hardware,
        lane: usize,
        at: f64,
    },
    Rows {
        view: listing::View,
    },
    Run {
        /// Whether bytes and uint8 arrays are pixel values.
        pixels: bool,
        /// The last drop before random input was asked for, if it was.
        random: Option<u64>,
    },
    Check,
    Diff {
        other: String,
        hardware: Hardware,
    },
}

/// What to change in the page.
#[derive(Default, Serialize)]
pub struct Reply {
    /// The content of elements, by id.
    html: BTreeMap<&'static str, String>,
    /// Why the request failed, as markup.
    failure: Option<String>,
    /// For `list`.
    models: Vec<list::Listed>,
    /// For `rows`.
    screen: Option<listing::Screen>,
    /// For `locate`: what to search the listing for.
    search: Option<String>,
    /// For the user to download.
    #[serde(skip)]
    pub files: Vec<File>,
}

impl Reply {
    fn with(mut self, id: &'static str, fill: impl FnOnce(&mut Html)) -> Self {
        self.html.insert(id, markup(fill));
        self
    }

    fn failure(error: &Error) -> Self {
        let failure = markup(|html| match error {
            Error::Refused(verdict) => {
                put!(html, "<p><code>{}</code></p>", verdict.path);
                summary::findings(html, &verdict.findings);
            }
            other => put!(html, "<p class='error'>{}</p>", other),
        });
        Self { failure: Some(failure), ..Self::default() }
    }
}

fn markup(fill: impl FnOnce(&mut Html)) -> String {
    let mut html = Html { is_for_viewer: true, ..Html::default() };
    fill(&mut html);
    html.text
}

/// The files that a user has dropped.
pub struct Viewer {
    context: Context,
    files: Files,
    company: Company,
    /// The model that was last asked about.
    shown: Option<Shown>,
}

impl Viewer {
    /// `observer` is called often while work goes on.
    pub fn new(observer: fn(&Context)) -> Self {
        let (files, company) = Default::default();
        Self { context: Context::observed(observer), files, company, shown: None }
    }

    /// `request` is JSON.
    pub fn answer(&mut self, request: &str, files: Vec<File>) -> Reply {
        self.context = self.context.afresh();
        let request = serde_json::from_str(request).map_err(wrong);
        let reply = request.and_then(|request| self.handle(request, files));
        reply.unwrap_or_else(|error| Reply::failure(&error))
    }

    fn handle(&mut self, request: Request, new_files: Vec<File>) -> Result<Reply, Error> {
        let Self { context, files, company, shown } = self;
        match request {
            Request::Open { files: entries } => {
                *company = Company::default();
                files.set(entries, new_files, context)?;
                *company = Company::of(files, context)?;
                shown.take_if(|shown| {
                    company.members.iter().all(|it| it.basis(files) != shown.basis)
                });
                Ok(Reply::default())
            }
            Request::List => Ok(list::reply(company, files)),
            Request::Board { hardware } => Ok(answers::board(&hardware)),
            Request::About { model, question } => {
                let member = company.member(&model)?;
                let model = match &member.item.opened {
                    Ok(opened) => &opened.model,
                    Err(refusal) => return Ok(answers::unopened(refusal, &question)),
                };
                let basis = member.basis(files);
                // The last model lets go of its parse before the next one is read.
                shown.take_if(|shown| shown.basis != basis);
                let shown = shown.get_or_insert_with(|| Shown::new(basis, model.clone()));
                answers::Asked { member, shown, company, files, context }.answer(question)
            }
        }
    }
}

fn wrong(reason: impl ToString) -> Error {
    Usage::Request { reason: reason.to_string() }.into()
}
