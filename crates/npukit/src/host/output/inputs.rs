//! Keeps output from destroying what it was made from.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::open::format::{self, Content};
use crate::open::image;
use crate::{Error, Source};

/// The files that a command's sources come from.
#[derive(Default)]
pub struct Inputs(Vec<PathBuf>);

impl Inputs {
    pub fn of<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Self {
        // Opening a pipe to learn its identity could block.
        let files = sources.into_iter().filter_map(Source::home).filter(|path| path.is_file());
        Self(files.map(PathBuf::from).collect())
    }

    /// Refuses to move `staged` to `destination` if an input of another kind is there.
    pub fn spare(&self, staged: &Path, destination: &Path) -> Result<(), Error> {
        let is_there = |input| same_file::is_same_file(input, destination).unwrap_or(false);
        let is_input = destination.is_file() && self.0.iter().any(is_there);
        if !is_input || is_same_kind(staged, destination).unwrap_or(false) {
            return Ok(());
        }
        Err(Error::Usage(format!(
            "writing {} would replace the model, or another input, with a file of another kind; \
             give another output",
            destination.display()
        )))
    }
}

/// Whether both are models of one format, or both arrays.
fn is_same_kind(first: &Path, second: &Path) -> io::Result<bool> {
    let starts = [start(first)?, start(second)?];
    Ok(match starts.each_ref().map(|start| format::detect(start)) {
        // A flash image may start with a model.
        [Content::Model(new), Content::Model(old)] if old.is_ethos() => {
            new == old && !image::holds_several(&std::fs::read(second)?)
        }
        [Content::Model(new), Content::Model(old)] => new == old,
        _ => starts.iter().all(|start| start.starts_with(npy::MAGIC)),
    })
}

fn start(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?.take(format::PROBE_BYTES).read_to_end(&mut start)?;
    Ok(start)
}
