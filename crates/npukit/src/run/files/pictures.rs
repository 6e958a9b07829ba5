//! Many pictures as one batch.

use std::io::Read;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::finding::code;
use crate::run::picture;
use crate::text::{count, natural_key};
use crate::{Context, Error, Finding, Severity, Source, Usage};

/// Enough for the signature of any picture.
const SIGNATURE_BYTES: u64 = 16;
/// What Windows leaves in folders. Other systems start such names with a dot.
const HIDDEN_ON_WINDOWS: [&str; 2] = ["thumbs.db", "desktop.ini"];
/// How many files a finding names.
const SHOWN: usize = 5;

pub struct Picture {
    pub source: Source,
    /// The first folder on the way to it, below the one that was given.
    pub folder: Option<String>,
}

#[derive(Default)]
pub struct Gathered {
    pub pictures: Vec<Picture>,
    others: Vec<String>,
    hidden: Vec<String>,
}

impl Gathered {
    /// Each source, or for a folder the pictures in it at any depth, in the natural order of names.
    pub fn of(sources: &[Source], context: &Context) -> Result<Self, Error> {
        let mut gathered = Self::default();
        for source in sources {
            match source.as_path().filter(|path| path.is_dir()) {
                Some(root) => gathered.search(root, context)?,
                None => gathered.pictures.push(Picture { source: source.clone(), folder: None }),
            }
        }
        Ok(gathered)
    }

    fn search(&mut self, root: &Path, context: &Context) -> Result<(), Error> {
        let before = self.pictures.len();
        let walk = WalkDir::new(root).min_depth(1).follow_links(true);
        let mut walk =
            walk.sort_by_key(|entry| natural_key(&entry.file_name().to_string_lossy())).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| Error::reading(root)(error.into()))?;
            let path = entry.path().display().to_string();
            if is_hidden(&entry) {
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
                self.hidden.push(path);
            } else if is_picture(&entry, context)? {
                let source = Source::path(entry.path());
                self.pictures.push(Picture { source, folder: class_folder(&entry) });
            } else if !entry.file_type().is_dir() {
                self.others.push(path);
            }
        }
        if self.pictures.len() == before {
            return Err(Usage::NoPictures { folder: root.into() }.into());
        }
        Ok(())
    }

    pub fn passed_over(&self) -> Vec<String> {
        [&self.others[..], &self.hidden].concat()
    }

    pub fn findings(&self) -> Vec<Finding> {
        let kinds = [
            (&self.others, "that is no picture", "that are no pictures", Severity::Warning),
            (&self.hidden, "that is hidden", "that are hidden", Severity::Note),
        ];
        let mut findings = Vec::new();
        for (paths, one, several, severity) in kinds {
            if paths.is_empty() {
                continue;
            }
            let message = format!(
                "the run left out {} {}: {}{}",
                count(paths.len() as u64, "file"),
                if paths.len() == 1 { one } else { several },
                paths[..paths.len().min(SHOWN)].join(", "),
                if paths.len() > SHOWN { ", ..." } else { "" },
            );
            findings.push(Finding { severity, ..code::RUN_NOT_A_PICTURE.found(message) });
        }
        findings
    }
}

fn is_hidden(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    name.as_encoded_bytes().starts_with(b".")
        || HIDDEN_ON_WINDOWS.iter().any(|hidden| name.eq_ignore_ascii_case(hidden))
}

/// By its name or its content. One that cannot be read then fails the run.
fn is_picture(entry: &DirEntry, context: &Context) -> Result<bool, Error> {
    if !entry.file_type().is_file() {
        return Ok(false);
    }
    if picture::is_named_like_one(&entry.file_name().to_string_lossy()) {
        return Ok(true);
    }
    let mut start = Vec::new();
    let mut file = context.open_file(entry.path())?.take(SIGNATURE_BYTES);
    file.read_to_end(&mut start).map_err(Error::reading(entry.path()))?;
    // Text can start like a BMP, whose signature is two letters.
    Ok(picture::starts_like_one(&start) && !start.iter().all(|byte| (b'\t'..=b'~').contains(byte)))
}

fn class_folder(entry: &DirEntry) -> Option<String> {
    let levels_up = entry.depth().checked_sub(1).filter(|&levels| levels > 0)?;
    let folder = entry.path().ancestors().nth(levels_up)?;
    Some(folder.file_name()?.to_string_lossy().into())
}
