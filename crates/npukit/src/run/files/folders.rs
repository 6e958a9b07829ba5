//! The folders that a run writes.

use std::path::{Path, PathBuf};

use super::RunOptions;
use crate::output::OutputFolder;
use crate::{Context, Error, Format, Usage};

/// Where a run writes. The outputs and the trace may share a folder.
pub struct Folders {
    pub output: Option<OutputFolder>,
    own_trace: Option<OutputFolder>,
    is_traced: bool,
}

impl Folders {
    pub fn create(options: &RunOptions, context: &Context) -> Result<Self, Error> {
        // References are found by looking into their folder, so even a new file would become one.
        if let Some(Ok(reference)) = options.reference.as_deref().map(Path::canonicalize) {
            let mut written = options.output.iter().chain(&options.trace);
            if let Some(folder) =
                written.find(|folder| folder.canonicalize().is_ok_and(|path| path == reference))
            {
                return Err(Usage::WritesAmongReferences { folder: folder.clone() }.into());
            }
        }
        let create = |folder: &PathBuf| OutputFolder::create(folder, options.force, context);
        let own_trace = if options.trace == options.output { None } else { options.trace.as_ref() };
        Ok(Self {
            output: options.output.as_ref().map(create).transpose()?,
            own_trace: own_trace.map(create).transpose()?,
            is_traced: options.trace.is_some(),
        })
    }

    pub fn trace(&self) -> Option<&OutputFolder> {
        if !self.is_traced {
            return None;
        }
        self.own_trace.as_ref().or(self.output.as_ref())
    }

    /// Leaves the folder of the outputs as it was, unless it is the trace's too.
    pub fn drop_outputs(&mut self) {
        if !self.is_traced || self.own_trace.is_some() {
            self.output = None;
        }
    }

    pub fn commit(self, format: Format) -> Result<(), Error> {
        for folder in self.output.iter().chain(&self.own_trace) {
            folder.check()?;
        }
        for folder in [self.output, self.own_trace].into_iter().flatten() {
            folder.commit(format)?;
        }
        Ok(())
    }
}
