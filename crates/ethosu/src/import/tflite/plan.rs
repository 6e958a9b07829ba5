//! What Vela records in a `.tflite` beside the operators: its own version, and its memory plan.

use super::file::{File, clipped_text};
use crate::import::Error;

const VERSION: &str = "vela_version";
const PLAN: &str = "OfflineMemoryAllocation";

/// Each tensor's offset in the arena.
pub struct Plan {
    /// Negative where a tensor has none.
    offsets: Vec<i32>,
}

impl Plan {
    pub fn read(file: &File<'_>) -> Result<Self, Error> {
        let (_, data) = file.metadata(PLAN)?.unwrap_or_default();
        // Three words come first: version, subgraph count, tensor count.
        let words = data.as_chunks().0.iter().skip(3);
        Ok(Self { offsets: words.map(|&word| i32::from_le_bytes(word)).collect() })
    }

    pub fn is_missing(&self) -> bool {
        self.offsets.is_empty()
    }

    pub fn offset(&self, tensor: usize) -> Option<u32> {
        (*self.offsets.get(tensor)?).try_into().ok()
    }

    /// Whether the plan can be for these operands of an NPU operator: its commands and weights are
    /// constants, and its scratch is the arena itself.
    pub fn fits(&self, [payload, weights, scratch, _]: [usize; 4]) -> bool {
        self.offset(payload).is_none()
            && self.offset(weights).is_none()
            && self.offset(scratch).is_none_or(|offset| offset == 0)
    }
}

/// Empty if Vela has not seen the file.
pub fn compiler(file: &File<'_>, has_npu_operator: bool) -> Result<String, Error> {
    Ok(match (file.metadata(VERSION)?, file.description().strip_suffix(" Optimised")) {
        (Some((_, version)), _) => {
            format!("Vela {}", clipped_text(&version).trim_end_matches('\0'))
        }
        (None, Some(vela)) if vela.starts_with("Vela") => vela.into(),
        _ if has_npu_operator => "Vela".into(),
        _ => String::new(),
    })
}

/// Whether both of Vela's cores have written the file. They number tensors differently, and each
/// keeps a plan that it finds.
///
/// Only the Python core records its version: in the description, and in an entry that it adds
/// before its plan.
pub fn has_two_authors(file: &File<'_>) -> Result<bool, Error> {
    let (Some((version_at, version)), Some((plan_at, _))) =
        (file.metadata(VERSION)?, file.metadata(PLAN)?)
    else {
        return Ok(false);
    };
    // Early releases left the version out of the description.
    let is_early = version.starts_with(b"3.");
    Ok(plan_at < version_at || file.description() == "Vela Optimised" && !is_early)
}
