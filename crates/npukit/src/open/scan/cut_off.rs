//! Archives that end too soon, inside another.
//!
//! Packing a folder into a file inside it leaves a cut-off copy of the archive in itself, and real
//! models are shipped that way. Any other archive that is cut off may have lost a model.

use std::collections::HashSet;

use super::{Purpose, Walk};
use crate::finding::code;
use crate::open::format::Content;
use crate::open::name::is_saved_model;
use crate::open::opened::Opened;

pub struct CutOff {
    path: String,
    cause: String,
    route: Vec<u64>,
    /// The name of its first entry, if it is a tar. A ZIP that is cut off shows no names.
    first_entry: Option<String>,
    is_zip: bool,
    holds_model: bool,
    /// Whether a tar around it has an entry with the name of its first.
    is_copy: bool,
}

/// How far the walk had come before it entered an archive.
#[derive(Clone, Copy)]
pub struct Mark {
    pub answers: usize,
    cut_off: usize,
    sightings: usize,
}

impl Walk<'_> {
    pub(super) fn mark(&self) -> Mark {
        Mark { answers: self.answers.len(), cut_off: self.cut_off.len(), sightings: self.sightings }
    }

    /// Forgets what was found in an archive since `mark`. It is judged once the walk has ended.
    pub(super) fn set_aside(&mut self, file: &Opened<'_>, cause: String, mark: Mark) {
        self.answers.truncate(mark.answers);
        self.cut_off.truncate(mark.cut_off);
        let is_zip = file.content == Content::Zip;
        self.cut_off.push(CutOff {
            path: file.path.clone(),
            cause,
            route: self.route.clone(),
            first_entry: if is_zip { None } else { self.first_entry.clone() },
            is_zip,
            holds_model: self.sightings > mark.sightings || is_saved_model(&file.path),
            is_copy: false,
        });
    }

    /// `entries` are the names in the tar that was entered at `mark`.
    pub(super) fn find_copies(&mut self, mark: Mark, entries: &HashSet<String>) {
        for archive in &mut self.cut_off[mark.cut_off..] {
            archive.is_copy |=
                archive.first_entry.as_ref().is_some_and(|name| entries.contains(name));
        }
    }

    pub(super) fn refuse_as_truncated(&mut self, path: &str, cause: &str) {
        self.refuse(path, code::ARCHIVE.found(format!("the archive is truncated: {cause}")));
    }

    pub(super) fn judge_cut_off(&mut self) {
        for archive in std::mem::take(&mut self.cut_off) {
            let CutOff { path, cause, route, .. } = &archive;
            let is_lost = archive.holds_model && !archive.is_copy;
            // Nothing shows what a ZIP holds once its directory is gone.
            let may_leak = archive.is_zip && self.purpose == Purpose::Strip;
            if is_lost || may_leak {
                self.refuse_as_truncated(path, cause);
                continue;
            }
            if archive.holds_model {
                self.offer_removal(path, route);
            }
            let message = if archive.is_copy {
                "it is a cut-off copy of the archive around it".into()
            } else {
                format!("it is cut off: {cause}")
            };
            self.warn(code::ARCHIVE_SKIPPED.found(message), path);
        }
    }
}
