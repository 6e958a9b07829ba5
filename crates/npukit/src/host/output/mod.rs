//! Output that appears whole or not at all, and never takes the place of an input of another kind.
//!
//! Dropping an [`OutputFile`] or an [`OutputFolder`] removes what it wrote.

mod file;
mod folder;
mod inputs;

use std::path::Path;

pub use file::OutputFile;
pub use folder::{OutputFolder, is_inside};
use tempfile::{Builder, TempDir};

use crate::{Error, Finding, Format};

/// What a command wrote.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Written {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file or folder.
    pub path: String,
    /// The format of the model that it holds.
    pub format: Format,
    /// Its length; for a folder, that of the files written into it.
    pub bytes: u64,
    /// For a framework's file or an archive: the NEFFs that were written anew, by their paths in the
    /// source.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// What its user should know.
    pub findings: Vec<Finding>,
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
        }
    }
}

/// Hidden, and on the destination's file system so that a rename can finish the job.
fn staging() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".npukit-");
    builder
}

/// A folder for work in progress, where there is room for the output.
pub fn scratch_beside(output: &Path) -> Result<TempDir, Error> {
    let folder = staging().tempdir_in(folder_of(output));
    folder.map_err(|error| Error::writing(output)(error.kind().into()))
}

/// Temporary files are private by default; output gets what the umask allows.
#[cfg_attr(not(unix), allow(unused_variables, unused_mut))]
fn with_mode(mut builder: Builder<'static, 'static>, mode: u32) -> Builder<'static, 'static> {
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    builder
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
