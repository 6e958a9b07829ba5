//! The list of what is open.

use std::hash::{Hash, Hasher};
use std::path::Path;

use serde::Serialize;

use super::Reply;
use super::company::{Company, Member, Role};
use super::files::{Entry, Files};
use crate::render::page::html::{Html, put};
use crate::text::{count, size};
use crate::{Finding, Format};

/// Of one model's companions, and of the files that have none. A batch may have thousands.
const MAX_FILES: usize = 12;

/// What the page must know of a model.
#[derive(Serialize)]
pub struct Listed {
    path: String,
    /// `ethos`, `neff` or `other`.
    family: &'static str,
    /// The last drop that brought it, or a file for it.
    drop: u64,
    /// Changes whenever an answer about it may, but for a run's.
    basis: String,
    /// Changes with its inputs. It is absent if there are none.
    inputs: Option<String>,
    /// Whether a file to check it against is open.
    has_source: bool,
}

pub fn reply(company: &Company, files: &Files) -> Reply {
    let models = company.members.iter().map(|member| member.listed(files)).collect();
    Reply { models, ..Reply::default() }.with("models", |html| rows(html, company)).with(
        "others",
        |html| {
            for Member { item, .. } in &company.members {
                if item.format().is_some_and(Format::has_programs) {
                    put!(html, "<option value='{0}'>{0}</option>", item.path);
                }
            }
        },
    )
}

fn rows(html: &mut Html, company: &Company) {
    for member in &company.members {
        let path = &member.item.path;
        put!(html, "<li><button type='button' data-model='{0}'><b>{0}</b> ", path);
        put!(html, "<span class='hint'>{}</span></button>", member.about());
        close(html, &[&member.entry]);
        for alike in member.companions.chunk_by(|a, b| a.role == b.role) {
            let what = match alike[0].role {
                Role::Metaneff => "its metaneff",
                Role::Trace => "its trace",
                Role::Graph | Role::Source => "its source",
                Role::LayerNames => "its layers' names",
                Role::Data => "for its runs",
            };
            files(html, "companion", Vec::from_iter(alike.iter().map(|own| &own.entry)), what);
        }
    }
    files(html, "", company.neighbours.iter().collect(), "read with a model");
    files(html, "", company.waiting.iter().collect(), "waiting for a model to run");
    if company.passed_over > 0 {
        let files = count(company.passed_over as u64, "other file");
        put!(html, "<li class='hint'>Passed over: {}, with no model.</li>", files);
    }
}

fn files(html: &mut Html, class: &str, entries: Vec<&Entry>, what: &str) {
    let (listed, rest) = entries.split_at(entries.len().min(MAX_FILES));
    for &entry in listed {
        put!(
            html,
            "<li class='{}'><span>{} <span class='hint'>{}</span></span>",
            class,
            entry.name,
            what
        );
        close(html, &[entry]);
    }
    if !rest.is_empty() {
        put!(html, "<li class='{}'><span class='hint'>and {} more</span>", class, rest.len());
        close(html, rest);
    }
}

/// Ends a row with the button that closes its files.
fn close(html: &mut Html, entries: &[&Entry]) {
    let ids = Vec::from_iter(entries.iter().map(|entry| entry.id.to_string())).join(" ");
    let name = if let [only] = entries { &only.name } else { "the rest" };
    put!(
        html,
        "<button type='button' data-close='{}' aria-label='Close {1}' title='Close {1}'>×</button></li>",
        ids,
        name
    );
}

impl Member {
    fn listed(&self, files: &Files) -> Listed {
        let data = self.companions.iter().filter(|own| own.role == Role::Data);
        let data = Vec::from_iter(data.map(|own| (own.entry.id, own.entry.drop)));
        let drops = self.companions.iter().map(|own| own.entry.drop);
        Listed {
            path: self.item.path.clone(),
            family: match self.item.format() {
                Some(Format::Neff) => "neff",
                Some(format) if format.is_ethos() => "ethos",
                _ => "other",
            },
            drop: drops.fold(self.entry.drop, u64::max),
            basis: self.basis(files),
            inputs: (!data.is_empty()).then(|| digest(data)),
            has_source: self.source().is_some(),
        }
    }

    pub fn basis(&self, files: &Files) -> String {
        let others = self.companions.iter().filter(|own| own.role != Role::Data);
        let others = Vec::from_iter(others.map(|own| own.entry.id));
        digest((&self.item.path, self.entry.id, others, files.neighbour_ids()))
    }

    /// What the list says after its path.
    fn about(&self) -> String {
        let Some(info) = self.item.info() else { return "cannot be opened".into() };
        let mut text = String::new();
        if let Some(symbol) = &info.place.symbol {
            text += &format!("{symbol}, ");
        }
        text += &info.format.to_string();
        if let Some(target) = &info.target {
            text += &format!(" for {target}");
        }
        text += &format!(", {}", size(info.file_bytes));
        if info.findings.iter().any(Finding::is_error) {
            text += ", with errors";
        }
        text
    }

    /// To name a download after. It tells the models of one file apart.
    pub fn stem(&self, files: &Files) -> String {
        let own = Path::new(&self.entry.name).file_stem().unwrap_or_default().to_string_lossy();
        let all = files.models_in(&self.entry);
        let Some(position) =
            all.iter().position(|item| item.path == self.item.path).filter(|_| all.len() > 1)
        else {
            return own.into();
        };
        format!("{own}_{position}")
    }
}

fn digest(value: impl Hash) -> String {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    value.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
