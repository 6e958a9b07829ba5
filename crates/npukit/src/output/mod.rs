//! Output that appears whole or not at all, and never takes the place of a file that the command
//! read. The one exception is [`OutputFile::rewriting`].
//!
//! Dropping an [`OutputFile`] or an [`OutputFolder`] removes what it wrote.

mod access;
mod file;
mod folder;
mod guard;
mod staging;

use std::path::Path;

pub use file::OutputFile;
pub use folder::{OutputFolder, is_inside};
pub use guard::Rewrite;
pub use staging::is_staged;
use tempfile::TempDir;

use crate::{Error, Finding, Format};

/// What a command wrote.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Written {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file or folder.
    pub path: String,
    /// The format of the model that it holds.
    pub format: Format,
    /// Its length; for a folder, that of the files written into it.
    pub bytes: u64,
    /// For a framework's file or an archive: the NEFFs that were written anew, by their paths in
    /// the source.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// What its user should know.
    pub findings: Vec<Finding>,
    /// What was not checked before it was written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_checked: Vec<String>,
}

impl Written {
    fn new(path: &Path, format: Format, bytes: u64) -> Self {
        let path = path.display().to_string();
        Self {
            schema: crate::SCHEMA,
            path,
            format,
            bytes,
            changed: Vec::new(),
            findings: Vec::new(),
            not_checked: Vec::new(),
        }
    }
}

/// A private folder for work in progress, where there is room for the output.
pub fn scratch_beside(output: &Path) -> Result<TempDir, Error> {
    staging::folder_in(folder_of(output), staging::Readers::Owner).map_err(Error::writing(output))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
