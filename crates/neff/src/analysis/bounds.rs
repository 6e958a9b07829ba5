//! Operands outside SBUF or PSUM.

use super::footprint::{Access, Footprint};
use crate::executable::operand::{OnChip, PARTITIONS};
use crate::executable::step::{Action, Position};
use crate::{Code, Core, Finding, Target};

/// For a run, which refuses by itself what has no footprint.
pub fn of_action(
    core: &Core<'_>,
    chip: Target,
    at: Position,
    action: &Action<'_>,
) -> Option<Finding> {
    fault(core, chip, at, &Footprint::of(core, action).ok()?)
}

pub(super) fn fault(
    core: &Core<'_>,
    chip: Target,
    at: Position,
    footprint: &Footprint,
) -> Option<Finding> {
    footprint.accesses.iter().find_map(|Access { span, writes, .. }| {
        let memory = *OnChip::ALL.get(span.buffer)?;
        let hull = span.hull();
        let capacity = memory.capacity(chip);
        let place = match span.stray {
            Some(partition) => format!("partition {partition} of {memory}, which has {PARTITIONS}"),
            None if hull.start >= 0 && hull.end <= capacity => return None,
            None => format!(
                "bytes {} to {} of a partition of {memory}, which has {capacity} on {chip}",
                hull.start, hull.end
            ),
        };
        let verb = if *writes { "writes" } else { "reads" };
        let message = format!("{} {} {verb} {place}", core.name(), core.describe(at));
        Some(core.locate(at, Code::MemoryBounds.found(message)))
    })
}
