//! What a model's meaning depends on, besides its own bytes.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Error;
use crate::file_name::extension;
use crate::finding::code;
use crate::open::format;
use crate::read_log::ReadLog;

/// How Renesas's compiler ends the name of the file with an NPU part's commands.
pub const STREAM_FILE: &str = "command_stream.c";

/// Files that are not on this machine's disk, such as those in a bucket. A file's path is what
/// reports call it. See [`Source::stored`](crate::Source::stored).
pub trait Storage: Send + Sync {
    /// Opens a file; `None` unless there is a regular file at `path`.
    fn open(&self, path: &Path) -> Option<io::Result<Box<dyn Read>>>;

    /// The regular files that lie directly in `folder`. Most models never ask for them.
    fn files_in(&self, folder: &Path) -> Vec<PathBuf>;
}

/// Files in memory that stand for a folder, by name.
pub type Folder = Arc<BTreeMap<PathBuf, Arc<[u8]>>>;

impl Storage for BTreeMap<PathBuf, Arc<[u8]>> {
    fn open(&self, path: &Path) -> Option<io::Result<Box<dyn Read>>> {
        Some(Ok(Box::new(Cursor::new(Arc::clone(self.get(path)?)))))
    }

    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        self.keys().filter(|path| path.parent() == Some(folder)).cloned().collect()
    }
}

#[derive(Clone, Default)]
pub struct Setting {
    /// The file that it is or lies in, whose neighbours may hold the rest of it.
    pub file: Option<PathBuf>,
    /// The method or the delegate of a `.pte` that is meant.
    pub part: Option<String>,
    /// Where that file and its neighbours are, unless they are on disk.
    pub folder: Option<Arc<dyn Storage>>,
    /// Where the neighbours that are opened are noted.
    pub reads: ReadLog,
}

impl Setting {
    /// Lists the neighbours with an extension, sorted by name. Those with the model's own stem come
    /// first.
    pub fn neighbours_ending_in(&self, wanted: &str) -> Vec<PathBuf> {
        let Some(own) = &self.file else { return Vec::new() };
        let parent = own.parent().unwrap_or(own);
        let mut files = match &self.folder {
            Some(folder) => folder.files_in(parent),
            None => files_in(parent),
        };
        files.retain(|file| is_visible(file) && extension(&file.to_string_lossy()) == wanted);
        files.sort_by_key(|file| (file.file_stem() != own.file_stem(), file.clone()));
        files
    }

    /// Opens a neighbour; `None` unless that is a regular file. What a failed download leaves in
    /// its place is an [`Error::Refused`], inside the `io::Error`.
    pub fn open(&self, path: &Path) -> Option<io::Result<Box<dyn Read>>> {
        Some(self.open_unchecked(path)?.and_then(|file| unless_placeholder(path, file)))
    }

    fn open_unchecked(&self, path: &Path) -> Option<io::Result<Box<dyn Read>>> {
        match &self.folder {
            Some(folder) => folder.open(path),
            None => path.is_file().then(|| Ok(Box::new(self.reads.open(path)?) as _)),
        }
    }

    /// The refusal for the first neighbour with this extension that a failed download has left.
    pub fn placeholder_ending_in(&self, wanted: &str) -> Option<Error> {
        let neighbours = self.neighbours_ending_in(wanted);
        neighbours.iter().find_map(|path| self.open(path)?.err()?.downcast().ok())
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_unchecked(path)
            .ok_or(io::ErrorKind::NotFound)??
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    }
}

fn unless_placeholder(path: &Path, mut file: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
    let mut start = Vec::new();
    file.by_ref().take(format::PROBE_BYTES).read_to_end(&mut start)?;
    let name = path.display().to_string();
    let finding = format::explain(&name, &start);
    if finding.is(code::LFS_POINTER) || finding.is(code::WEB_PAGE) {
        return Err(Error::from(finding.in_member(&name)).into());
    }
    Ok(Box::new(Cursor::new(start).chain(file)))
}

/// The file that stands for a folder of Renesas's generated C with one NPU part.
pub fn only_stream_file(folder: &Path) -> Option<PathBuf> {
    only_stream_file_among(files_in(folder))
}

/// The same, given the files that lie directly in the folder.
pub fn only_stream_file_among(mut files: Vec<PathBuf>) -> Option<PathBuf> {
    let is_unpacked_blob = files.iter().any(|file| file.ends_with("npub.json"));
    files.retain(|file| {
        is_visible(file) && file.as_os_str().as_encoded_bytes().ends_with(STREAM_FILE.as_bytes())
    });
    if files.len() != 1 || is_unpacked_blob {
        return None;
    }
    files.pop()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_file()).collect()
}

/// macOS describes `NAME` in a file `._NAME`.
fn is_visible(file: &Path) -> bool {
    !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"._")
}
