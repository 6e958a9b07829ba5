//! Lists the files below a folder.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::host::output::is_staged;
use crate::open::name::Promise;
use crate::text::natural_key;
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

impl Listing {
    /// What to [`verify`](crate::verify): the files, and among them in order the empty modules.
    pub fn with_empty_modules(self) -> Vec<Result<Source, Error>> {
        let (mut modules, mut all) = (self.empty_modules.into_iter().peekable(), Vec::new());
        let stand_in = |folder| {
            let mut source = Source::path(folder);
            source.is_empty_module = true;
            Ok(source)
        };
        for source in self.sources {
            let path = source.as_ref().ok().and_then(Source::as_path);
            let is_earlier = |module: &PathBuf| path.is_some_and(|path| module.as_path() < path);
            all.extend(std::iter::from_fn(|| modules.next_if(is_earlier)).map(stand_in));
            all.push(source);
        }
        all.extend(modules.map(stand_in));
        all
    }

    /// The files in the natural order of their paths, as ranks are numbered: `tp_2.pt` before
    /// `tp_10.pt`.
    pub fn in_natural_order(self) -> Result<Vec<Source>, Error> {
        let mut sources = self.sources.into_iter().collect::<Result<Vec<_>, _>>()?;
        sources.sort_by_cached_key(|source| natural_key(source.name()));
        Ok(sources)
    }
}

/// Lists `path`. Links to files are followed, as model hubs' caches need; links to folders are not.
///
/// What is named like a model but is no file, such as a link to nothing, is listed as an error.
pub fn list(path: &Path) -> Listing {
    if !path.is_dir() {
        return Listing { sources: vec![Ok(Source::path(path))], ..Listing::default() };
    }
    let (mut sources, mut modules) = (Vec::new(), BTreeSet::new());
    let entries = WalkDir::new(path).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || is_searched(entry.file_name()))
    {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {
                if entry.file_name().as_encoded_bytes().starts_with(b"MODULE_") {
                    modules.insert(entry.into_path());
                }
            }
            Ok(entry) if entry.file_type().is_file() || entry.path().is_file() => {
                if is_neff(&entry.file_name().to_string_lossy()) {
                    entry.path().ancestors().for_each(|folder| _ = modules.remove(folder));
                }
                sources.push(Ok(Source::path(entry.into_path()).incidental()));
            }
            Ok(entry) if entry.path().is_dir() => {}
            Ok(entry) if Promise::of(&entry.file_name().to_string_lossy()) == Promise::Nothing => {}
            Ok(entry) => {
                let cause = entry.path().metadata().err();
                let cause = cause.unwrap_or_else(|| io::Error::other("it is not a regular file"));
                sources.push(Err(Error::reading(entry.path())(cause)));
            }
            Err(error) => sources
                .push(Err(Error::reading(error.path().unwrap_or(path).to_owned())(error.into()))),
        }
    }
    Listing { sources, empty_modules: modules.into_iter().collect() }
}

/// These hold no models: what Git keeps, the empty files by which Hugging Face's cache remembers
/// that a name does not exist, and what a killed command left half-written.
fn is_searched(name: &OsStr) -> bool {
    name != ".git" && name != ".no_exist" && !is_staged(name)
}

/// macOS's `._model.neff` outlives the file that it describes.
fn is_neff(name: &str) -> bool {
    name.ends_with(".neff") && !name.starts_with("._")
}
