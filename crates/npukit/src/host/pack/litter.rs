//! What editors, file managers and version control leave in a folder.

use std::collections::{BTreeSet, HashSet};

use neff::Role;

use super::entry::{Entry, model_of};
use crate::finding::code;
use crate::{Context, Error, Finding};

const NAMES: [&str; 7] =
    [".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini", ".git", ".hg", ".svn"];
/// How a name starts and ends: AppleDouble files, backups, and Emacs's and Vim's working files.
const PATTERNS: [(&str, &str); 7] =
    [("._", ""), ("", "~"), (".#", ""), ("#", "#"), (".", ".swp"), (".", ".swo"), (".", ".swn")];
/// `neuron-packager unpack` leaves the NEFF's own archive beside its members.
const PACKAGER_ARCHIVE: &str = "neff.tgz";
/// A note names this many, and counts the rest.
const MAX_NAMED: usize = 8;

/// What is left out of one NEFF.
pub struct Litter<'a> {
    /// The members that the NEFF had when it was unpacked, and their folders.
    original: HashSet<&'a str>,
    left_out: BTreeSet<String>,
}

impl<'a> Litter<'a> {
    pub fn new(original_members: &'a [String]) -> Self {
        let paths = original_members.iter().flat_map(|member| {
            member.match_indices('/').map(|(slash, _)| &member[..slash]).chain([&**member])
        });
        Self { original: paths.collect(), left_out: BTreeSet::new() }
    }

    /// Leaves a path out if it is litter, and says whether it was.
    pub fn take(&mut self, path: &str) -> bool {
        let is_litter = self.is_litter(path);
        self.left_out.extend(is_litter.then(|| path.into()));
        is_litter
    }

    /// Removes the entries that are litter, unless a manifest needs them, and says what was left out.
    pub fn sweep(
        mut self,
        entries: &mut Vec<Entry>,
        context: &Context,
    ) -> Result<Option<Finding>, Error> {
        if entries.iter().any(|entry| self.is_litter(&entry.name)) {
            let model = model_of(entries, context)?;
            let mut needed = model.roles();
            needed.retain(|(.., role)| !matches!(role, Role::Debug | Role::Metadata | Role::Other));
            let needed: HashSet<_> = needed.into_iter().map(|(name, ..)| name).collect();
            entries.retain(|entry| needed.contains(&*entry.name) || !self.take(&entry.name));
        }
        let named = Vec::from_iter(self.left_out.iter().take(MAX_NAMED).cloned()).join(", ");
        let message = match self.left_out.len() {
            0 => return Ok(None),
            1..=MAX_NAMED => format!("left out {named}"),
            count => format!("left out {named} and {} more", count - MAX_NAMED),
        };
        Ok(Some(code::LEFT_OUT.found(message)))
    }

    fn is_litter(&self, path: &str) -> bool {
        (path == PACKAGER_ARCHIVE || path.split('/').any(is_litter_name))
            && !self.original.contains(path)
    }
}

fn is_litter_name(name: &str) -> bool {
    NAMES.contains(&name)
        || PATTERNS.iter().any(|(start, end)| name.starts_with(start) && name.ends_with(end))
}
