//! A path that goes on inside a file, such as `x.pt!model/data.pkl#1`.

use std::path::{Path, PathBuf};

use crate::text::clean;

/// What comes before an archive's entry, and before a model inside other data.
const SEPARATORS: [char; 2] = ['!', '#'];

/// The longest start of `path` that is a file, unless the whole of it exists.
pub fn outer_file(path: &Path) -> Option<PathBuf> {
    let text = path
        .to_str()
        .filter(|text| text.contains(SEPARATORS) && path.symlink_metadata().is_err())?;
    text.rmatch_indices(SEPARATORS)
        .map(|(at, _)| PathBuf::from(&text[..at]))
        .find(|outer| outer.is_file())
}

/// The path that was asked for; `None` for the whole file.
#[derive(Clone, Copy)]
pub struct Selection<'a>(pub Option<&'a str>);

impl<'a> Selection<'a> {
    /// Whether it is `path`, or a part of that.
    pub fn names(self, path: &str) -> bool {
        self.after(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(SEPARATORS))
    }

    pub fn is(self, path: &str) -> bool {
        self.after(path) == Some("")
    }

    /// Whether `path` is what was asked for, or lies inside that.
    pub fn covers(self, path: &str) -> bool {
        let is_around = |wanted: &str| {
            path.strip_prefix(wanted).is_some_and(|rest| rest.starts_with(SEPARATORS))
        };
        self.0.is_none_or(is_around) || self.is(path)
    }

    /// Whether `path` holds what was asked for, or lies inside that.
    pub fn touches(self, path: &str) -> bool {
        self.names(path) || self.covers(path)
    }

    /// Returns the rest of the selection after `path`. The user may have copied `path` from a
    /// terminal, so its escaped form counts too.
    pub fn after(self, path: &str) -> Option<&'a str> {
        self.0?.strip_prefix(path).or_else(|| self.0?.strip_prefix(&*clean(path)))
    }
}
