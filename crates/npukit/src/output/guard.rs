//! Keeps output from destroying what it was made from.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::open::format::{self, Content};
use crate::open::image;
use crate::read_log::{FileState, ReadLog};
use crate::{Context, Error, Usage};

/// Refuses a destination that the command has read.
pub fn spare_inputs(destination: &Path, reads: &ReadLog) -> Result<(), Error> {
    // A link to a folder is replaced too, and the files behind it would no longer be found.
    let hides_inputs =
        destination.is_symlink() && destination.is_dir() && reads.contains_any_below(destination);
    if hides_inputs || reads.contains(destination) {
        return Err(Usage::ReplacesInput { path: destination.into() }.into());
    }
    Ok(())
}

/// What a command writes in place of the file that it was asked to rewrite.
#[derive(Clone, Copy)]
pub enum Rewrite {
    /// A model alone, which may only replace a model of its format.
    Model,
    /// The file's own bytes, with other models in them.
    Wrapper,
}

/// The one input that an output may replace.
pub struct InPlace {
    /// The path by which it was read.
    pub original: PathBuf,
    pub rewrite: Rewrite,
}

impl InPlace {
    /// Refuses to move `staged` to `destination` if that would lose anything but the old model.
    pub fn check(&self, staged: &Path, destination: &Path, context: &Context) -> Result<(), Error> {
        if context.reads.first_state(&self.original) != FileState::at(destination) {
            let cause = "it changed while npukit worked on it, so it was left as it is now";
            return Err(Error::writing(destination)(io::Error::other(cause)));
        }
        match self.rewrite {
            Rewrite::Model if !is_same_format(staged, destination, context)? => {
                Err(Usage::ReplacesWithAnotherKind { path: destination.into() }.into())
            }
            Rewrite::Model | Rewrite::Wrapper => Ok(()),
        }
    }
}

fn is_same_format(new: &Path, old: &Path, context: &Context) -> Result<bool, Error> {
    let Content::Model(format) = content(old, context)? else { return Ok(false) };
    // A flash image may start with a model.
    if format.is_ethos() && image::holds_several(&context.read_file(old)?) {
        return Ok(false);
    }
    Ok(content(new, context)? == Content::Model(format))
}

fn content(path: &Path, context: &Context) -> Result<Content, Error> {
    let mut start = Vec::new();
    let mut file = context.open_file(path)?.take(format::PROBE_BYTES);
    file.read_to_end(&mut start).map_err(Error::reading(path))?;
    Ok(format::detect(&start))
}
