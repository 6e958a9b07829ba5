//! Memory that an output can depend on although nothing has written it.

use std::collections::HashMap;
use std::ops::Range;

use rangemap::RangeSet;

use super::flow::{Byte, Flow};
use crate::Core;
use crate::executable::operand::OnChip;
use crate::executable::step::{Lowered, Position};
use crate::executable::variables::Content;

/// For each output that does not start as an input, the bytes of it that are needed.
type NeededOutputs<'a> = HashMap<&'a str, RangeSet<i64>>;

/// A core, and the order in which its slots run.
pub type OrderedCore<'a> = (Core<'a>, Vec<Position>);

/// Where unwritten memory enters a result.
pub enum Leak {
    /// Says which instruction reads what.
    Read(String),
    /// A byte of an output is needed as it was at the start.
    Output { name: String, offset: i64 },
}

/// Follows the given bytes of each output back to the start of the run. `outputs` leaves out those
/// that share an input's buffer: they start written, and are needed whole.
///
/// `None` proves that no unwritten memory reaches them. The reverse does not hold, since a product
/// with 0, a predicate or an index may keep it out.
pub fn find<'a>(
    cores: &[OrderedCore<'_>],
    outputs: impl IntoIterator<Item = (&'a str, Range<i64>)>,
) -> Lowered<Option<Leak>> {
    let mut needed = NeededOutputs::new();
    for (name, bytes) in outputs {
        needed.entry(name).or_default().extend((!bytes.is_empty()).then_some(bytes));
    }
    for (core, order) in cores.iter().rev() {
        if let Some(read) = first_read(core, order, &mut needed)? {
            return Ok(Some(Leak::Read(read)));
        }
    }
    let unwritten = needed.into_iter().filter_map(|(name, set)| Some((name, set.first()?.start)));
    let first = unwritten.min();
    Ok(first.map(|(name, offset)| Leak::Output { name: name.into(), offset }))
}

/// Leaves in `outputs` what must come from the cores that ran before.
fn first_read(
    core: &Core<'_>,
    order: &[Position],
    outputs: &mut NeededOutputs<'_>,
) -> Lowered<Option<String>> {
    let mut flow = at_the_end(core, outputs);
    for &at in order.iter().rev() {
        flow.back(at)?;
    }
    if let Some((at, state)) = flow.unset_state() {
        return Ok(Some(format!("{} {} uses {state}", core.name(), core.describe(at))));
    }

    let mut again = at_the_end(core, outputs);
    let mut unwritten = flow.into_needed();
    for (index, buffer) in core.variables.buffers.iter().enumerate() {
        if let Content::Host = buffer.content
            && let Some(needed) = outputs.get_mut(buffer.name)
        {
            *needed = std::mem::take(unwritten.ranges_mut(index));
        }
    }
    if unwritten.is_empty() {
        return Ok(None);
    }

    // Nothing writes these bytes before the first slot that needs one of them.
    again.sought = Some(unwritten);
    let mut first = None;
    for &at in order.iter().rev() {
        if let Some(byte) = again.back(at)? {
            first = Some((at, byte));
        }
    }
    Ok(first.map(|(at, byte)| {
        let place = describe(core, byte);
        format!("{} {} reads {place}, which nothing has written", core.name(), core.describe(at))
    }))
}

fn at_the_end<'a>(core: &'a Core<'a>, outputs: &NeededOutputs<'_>) -> Flow<'a> {
    let buffers = &core.variables.buffers;
    let is_followed = buffers.iter().map(|buffer| match buffer.content {
        Content::Blank => true,
        Content::Host => outputs.contains_key(buffer.name),
        Content::Constant(_) | Content::AddressOf(_) => false,
    });
    let mut flow = Flow::new(core, is_followed.collect());
    for (index, buffer) in buffers.iter().enumerate() {
        if let Content::Host = buffer.content
            && let Some(needed) = outputs.get(buffer.name)
        {
            flow.needed.ranges_mut(index).clone_from(needed);
        }
    }
    flow
}

fn describe(core: &Core<'_>, Byte { buffer, partition, offset }: Byte) -> String {
    let name = core.variables.buffers[buffer].name;
    if OnChip::has_buffer(buffer) {
        format!("byte {offset:#x} of {name} in partition {partition}")
    } else {
        format!("byte {offset:#x} of {name}")
    }
}
