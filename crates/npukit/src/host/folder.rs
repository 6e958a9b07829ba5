//! Lists the files below a folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::{Error, Source};

/// What a path leads to.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// The file itself, or every file below the folder, sorted by path.
    pub sources: Vec<Result<Source, Error>>,
    /// The `MODULE_*` folders of a compile cache that hold no `.neff`: compiles that never ended.
    pub empty_modules: Vec<PathBuf>,
}

/// Lists `path`. Links to files are followed, as model hubs' caches need; links to folders are not.
pub fn list(path: &Path) -> Listing {
    if !path.is_dir() {
        return Listing { sources: vec![Ok(Source::path(path))], ..Listing::default() };
    }
    let (mut sources, mut modules) = (Vec::new(), BTreeSet::new());
    let entries = WalkDir::new(path).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git") {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {
                if entry.file_name().as_encoded_bytes().starts_with(b"MODULE_") {
                    modules.insert(entry.into_path());
                }
            }
            Ok(entry) if entry.file_type().is_file() || entry.path().is_file() => {
                if entry.path().extension().is_some_and(|extension| extension == "neff") {
                    entry.path().ancestors().for_each(|folder| _ = modules.remove(folder));
                }
                let mut source = Source::path(entry.into_path());
                source.incidental = true;
                sources.push(Ok(source));
            }
            Ok(_) => {}
            Err(error) => sources
                .push(Err(Error::reading(error.path().unwrap_or(path).to_owned())(error.into()))),
        }
    }
    Listing { sources, empty_modules: modules.into_iter().collect() }
}
