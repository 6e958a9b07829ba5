//! The arrays behind a result, saved for a bug report.

use crate::Array;
#[cfg(feature = "host")]
use crate::{Error, check::Check, output::OutputFolder};

/// The trial that differs, or else the last one. Each array has the name of the file that `run`
/// takes it from, so `run -i DIR/inputs --expect DIR/expected` repeats the trial.
#[derive(Default)]
pub struct Evidence {
    pub inputs: Vec<(String, Array)>,
    /// What the source gives.
    pub expected: Vec<(String, Array)>,
    /// What the model gives.
    pub found: Vec<(String, Array)>,
}

#[cfg(feature = "host")]
impl Evidence {
    pub(super) fn save(&self, check: &Check, folder: OutputFolder) -> Result<(), Error> {
        let parts =
            [("inputs", &self.inputs), ("expected", &self.expected), ("found", &self.found)];
        for (part, arrays) in parts {
            for (name, array) in arrays {
                folder.add_bytes(&format!("{part}/{name}"), &array.to_npy())?;
            }
        }
        folder.add("check.json", |file| Ok(serde_json::to_writer_pretty(file, check)?))?;
        folder.commit(check.format).map(drop)
    }
}
