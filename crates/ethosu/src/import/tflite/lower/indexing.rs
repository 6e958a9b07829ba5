//! Operators that pick some of a tensor's elements.

use primitives::{Operation, Primitive};

use super::movement::fill;
use super::{Context, options_type};
use crate::import::tflite::schema::{GatherOptions, StridedSliceOptions};
use crate::import::view::{Axis, Lowered, View, ensure, misfit};

/// A primitive's parameters have room for this many axes on which data chooses the place.
const MAX_CHOSEN_AXES: usize = 4;

pub fn slice(op: &mut Context<'_, '_>) -> Lowered {
    /// In place of a length.
    const TO_THE_END: i64 = -1;

    let (mut input, output) = op.ends()?;
    let firsts = op.integers(1)?;
    let lengths = op.integers(2)?;
    let rank = input.axes.len();
    ensure(firsts.len() == rank && lengths.len() == rank, &misfit())?;
    for (axis, (first, length)) in firsts.into_iter().zip(lengths).enumerate() {
        let length = if length == TO_THE_END { input.axes[axis].length - first } else { length };
        input = input.slice(axis, first, length, 1)?;
    }
    fill(op, &output, &input)
}

/// Python's `input[begin:end:step, ...]`. Each mask in the options has a bit for each entry.
pub fn strided_slice(op: &mut Context<'_, '_>) -> Lowered {
    let (mut input, output) = op.ends()?;
    let options = op.options::<StridedSliceOptions>(options_type::STRIDED_SLICE)?;
    let begins = op.integers(1)?;
    let ends = op.integers(2)?;
    let steps = op.integers(3)?;
    let entries = begins.len();
    let fits_masks = entries <= i32::BITS as usize;
    ensure(fits_masks && ends.len() == entries && steps.len() == entries, &misfit())?;

    let has = |mask: i32, entry: usize| mask >> entry & 1 == 1;
    let takes_axis = |entry: usize| !has(options.ellipsis_mask() | options.new_axis_mask(), entry);
    let mut axis = 0;
    for entry in 0..entries {
        if has(options.ellipsis_mask(), entry) {
            // An ellipsis passes over all axes but those that the later entries take.
            let taken_later = (entry + 1..entries).filter(|&later| takes_axis(later)).count();
            ensure(axis + taken_later <= input.axes.len(), &misfit())?;
            axis = input.axes.len() - taken_later;
        }
        if !takes_axis(entry) {
            continue;
        }
        let length = input.axes.get(axis).ok_or_else(misfit)?.length;
        let step = steps[entry];
        ensure(step != 0, "it has a stride of 0")?;
        // The begin and the end of the whole axis, in the direction of the step.
        let (from, to) = if step > 0 { (0, length) } else { (length - 1, -1) };
        let resolve = |index: i64| {
            let from_start = if index < 0 { index + length } else { index };
            from_start.clamp(from.min(to), from.max(to))
        };
        let begin = if has(options.begin_mask(), entry) { from } else { resolve(begins[entry]) };
        let end = if has(options.end_mask(), entry) {
            to
        } else if options.end_is_offset() {
            resolve(begin + ends[entry])
        } else {
            resolve(ends[entry])
        };
        let count = if has(options.shrink_mask(), entry) {
            1
        } else {
            ((end - begin + step - step.signum()) / step).max(0)
        };
        input = input.slice(axis, begin, count, step)?;
        axis += 1;
    }
    fill(op, &output, &input)
}

pub fn reverse(op: &mut Context<'_, '_>) -> Lowered {
    let (mut input, output) = op.ends()?;
    for axis in op.integers(1)? {
        let axis = input.axis(axis)?;
        let length = input.axes[axis].length;
        input = input.slice(axis, length - 1, length, -1)?;
    }
    fill(op, &output, &input)
}

pub fn gather(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = op.ends()?;
    let indices = op.input(1)?.view;
    let options = op.options::<GatherOptions>(options_type::GATHER)?;
    let axis = input.axis(options.axis().into())?;
    let batch_axes = i64::from(options.batch_dims());
    let batch_axes = if batch_axes < 0 { indices.axis(batch_axes)? } else { batch_axes as usize };
    ensure(batch_axes <= axis.min(indices.axes.len()), &misfit())?;

    let shape = input.shape();
    let product = |lengths: &[i64]| lengths.iter().product::<i64>();
    let batch = product(&shape[..batch_axes]);
    let outer = product(&shape[batch_axes..axis]);
    let inner = product(&shape[axis + 1..]);
    let picks = product(&indices.shape()[batch_axes..]);
    let input = input.reshape(&[batch, outer, shape[axis], inner])?;
    let rest = input.arrange([Some(0), Some(1), None, Some(3)]);
    let output = output.reshape(&[batch, outer, picks, inner])?;
    pick(op, &output, &rest, &input.axes[2..3], &indices.reshape(&[batch, 1, picks, 1])?)
}

pub fn gather_nd(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = op.ends()?;
    let indices = op.input(1)?.view;
    let shape = indices.shape();
    let (&depth, picks) = shape.split_last().ok_or_else(misfit)?;
    let (chosen, rest) = input.axes.split_at_checked(depth as usize).ok_or_else(misfit)?;
    let picks = picks.iter().product();
    let inner = rest.iter().map(|axis| axis.length).product();
    let rest = input.with_axes([Axis { length: inner, stride: input.element.width() as i64 }]);
    let indices = indices.reshape(&[picks, depth])?.arrange([Some(0), None]);
    pick(op, &output.reshape(&[picks, inner])?, &rest, chosen, &indices)
}

/// Copies from `input` to `output`. Each of `indices` says how far to move along one of the
/// `chosen` axes before an element is read.
pub fn pick(
    op: &mut Context<'_, '_>,
    output: &View,
    input: &View,
    chosen: &[Axis],
    indices: &View,
) -> Lowered {
    ensure(!indices.is_float(), "its indices are floats")?;
    op.emit(choosing(Primitive::new(Operation::Gather), chosen)?, &[output, input, indices])
}

/// Stores the axes on which data chooses a place. They take the room of the clamp and the scales.
pub fn choosing(mut primitive: Primitive, axes: &[Axis]) -> Lowered<Primitive> {
    ensure(axes.len() <= MAX_CHOSEN_AXES, "it indexes more than four axes")?;
    ensure(axes.iter().all(|axis| axis.length > 0), "it indexes an empty axis")?;
    let narrow =
        |axis: &Axis| primitives::Axis { length: axis.length as u32, stride: axis.stride as u32 };
    primitive.parameters.set_axes(&axes.iter().map(narrow).collect::<Vec<_>>());
    Ok(primitive)
}
