//! The files and folders that hold output until it is whole.
//!
//! They lie on the destination's file system, so that a rename can finish the job. A process that
//! is killed leaves them there, and their names tell a later search to pass over them.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile, TempDir};

const PREFIX: &str = ".npukit-";
const SUFFIX: &str = ".partial";

/// Who may read what is staged.
#[derive(Clone, Copy)]
pub enum Readers {
    Owner,
    /// Those whom the umask allows, as for any new file.
    Usual,
}

pub fn file_in(folder: &Path, readers: Readers) -> io::Result<NamedTempFile> {
    let mode = match readers {
        Readers::Owner => 0o600,
        Readers::Usual => 0o666,
    };
    builder(mode).tempfile_in(folder).map_err(without_name)
}

pub fn folder_in(folder: &Path, readers: Readers) -> io::Result<TempDir> {
    let mode = match readers {
        Readers::Owner => 0o700,
        Readers::Usual => 0o777,
    };
    builder(mode).tempdir_in(folder).map_err(without_name)
}

/// Whether a file or folder of this name is output that was never finished.
pub fn is_staged(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn builder(mode: u32) -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(PREFIX).suffix(SUFFIX);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    builder
}

/// The random name would mean nothing to the user.
fn without_name(error: io::Error) -> io::Error {
    error.kind().into()
}
