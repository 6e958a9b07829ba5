//! What a model's meaning depends on, besides its own bytes.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::open::name::extension;
use crate::read_log::ReadLog;

/// How Renesas's compiler ends the name of the file with an NPU part's commands.
pub const STREAM_FILE: &str = "command_stream.c";

/// Files in memory that stand for a folder, by name.
pub type Folder = Arc<BTreeMap<PathBuf, Arc<[u8]>>>;

#[derive(Clone, Default)]
pub struct Setting {
    /// The file that it is or lies in, whose neighbours may hold the rest of it.
    pub file: Option<PathBuf>,
    /// The method or the delegate of a `.pte` that is meant.
    pub part: Option<String>,
    /// Where that file and its neighbours are, unless they are on disk.
    pub folder: Option<Folder>,
    /// Where the neighbours that are opened are noted.
    pub reads: ReadLog,
}

impl Setting {
    /// Sorted by name, but any of the model's own name first.
    pub fn neighbours_ending_in(&self, wanted: &str) -> Vec<PathBuf> {
        let Some(own) = &self.file else { return Vec::new() };
        let mut files = match &self.folder {
            Some(folder) => folder.keys().cloned().collect(),
            None => files_in(own.parent().unwrap_or(own)),
        };
        files.retain(|file| extension(&file.to_string_lossy()) == wanted);
        files.sort_by_key(|file| (file.file_stem() != own.file_stem(), file.clone()));
        files
    }

    /// Opens a neighbour; `None` unless that is a regular file.
    pub fn open(&self, path: &Path) -> Option<io::Result<Box<dyn Read>>> {
        match &self.folder {
            Some(folder) => Some(Ok(Box::new(Cursor::new(Arc::clone(folder.get(path)?))))),
            None => path.is_file().then(|| Ok(Box::new(self.reads.open(path)?) as _)),
        }
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(path).ok_or(io::ErrorKind::NotFound)??.read_to_end(&mut bytes).map(|_| bytes)
    }
}

/// The file that stands for a folder of Renesas's generated C with one NPU part.
pub fn only_stream_file(folder: &Path) -> Option<PathBuf> {
    let mut files = files_in(folder);
    files.retain(|file| file.as_os_str().as_encoded_bytes().ends_with(STREAM_FILE.as_bytes()));
    files.pop().filter(|_| files.is_empty() && !folder.join("npub.json").exists())
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"._"));
    visible.map(|entry| entry.path()).filter(|path| path.is_file()).collect()
}
