//! Operators that pick some of a tensor's elements.

use primitives::{Operation, Primitive};

use super::Context;
use super::movement::fill;
use crate::import::tflite::schema::{GatherOptions, StridedSliceOptions};
use crate::import::view::{Axis, Lowered, View, ensure, misfit};

pub fn slice(op: &mut Context<'_, '_>) -> Lowered {
    let (mut input, output) = op.ends()?;
    let firsts = op.integers(1)?;
    let lengths = op.integers(2)?;
    ensure([firsts.len(), lengths.len()] == [input.axes.len(); 2], &misfit())?;
    for (axis, (first, length)) in firsts.into_iter().zip(lengths).enumerate() {
        let length = if length == -1 { input.axes[axis].length - first } else { length };
        input = input.slice(axis, first, length, 1)?;
    }
    fill(op, &output, &input)
}

pub fn strided_slice(op: &mut Context<'_, '_>) -> Lowered {
    let (mut input, output) = op.ends()?;
    let options = op.options::<StridedSliceOptions>(32)?;
    let begins = op.integers(1)?;
    let ends = op.integers(2)?;
    let steps = op.integers(3)?;
    ensure(begins.len() <= 32 && [ends.len(), steps.len()] == [begins.len(); 2], &misfit())?;
    let has = |mask: i32, entry: usize| mask >> entry & 1 == 1;
    let takes_axis =
        |&entry: &usize| !has(options.ellipsis_mask() | options.new_axis_mask(), entry);
    let mut axis = 0;
    for entry in 0..begins.len() {
        if has(options.ellipsis_mask(), entry) {
            let later = (entry + 1..begins.len()).filter(takes_axis).count();
            axis =
                input.axes.len().checked_sub(later).filter(|&it| it >= axis).ok_or_else(misfit)?;
        }
        if !takes_axis(&entry) {
            continue;
        }
        let length = input.axes.get(axis).ok_or_else(misfit)?.length;
        let step = steps[entry];
        ensure(step != 0, "it has a stride of 0")?;
        let [from, to] = if step > 0 { [0, length] } else { [length - 1, -1] };
        let resolve =
            |at: i64| if at < 0 { at + length } else { at }.clamp(from.min(to), from.max(to));
        let begin = if has(options.begin_mask(), entry) { from } else { resolve(begins[entry]) };
        let end = ends[entry] + if options.end_is_offset() { begin } else { 0 };
        let end = if has(options.end_mask(), entry) { to } else { resolve(end) };
        let count = ((end - begin + step - step.signum()) / step).max(0);
        input = input.slice(
            axis,
            begin,
            if has(options.shrink_mask(), entry) { 1 } else { count },
            step,
        )?;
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
    let options = op.options::<GatherOptions>(23)?;
    let axis = input.axis(options.axis().into())?;
    let batch_axes = i64::from(options.batch_dims());
    let batch_axes = if batch_axes < 0 { indices.axis(batch_axes)? } else { batch_axes as usize };
    ensure(batch_axes <= axis.min(indices.axes.len()), &misfit())?;

    let shape = input.shape();
    let product = |lengths: &[i64]| lengths.iter().product::<i64>();
    let [batch, outer, inner] =
        [&shape[..batch_axes], &shape[batch_axes..axis], &shape[axis + 1..]].map(product);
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

/// Copies from `input`, moved along each of the `chosen` axes by the next of `indices`.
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

/// Replaces a primitive's clamp and scales by axes.
pub fn choosing(mut primitive: Primitive, axes: &[Axis]) -> Lowered<Primitive> {
    ensure(axes.len() <= 4, "it indexes more than four axes")?;
    ensure(axes.iter().all(|axis| axis.length > 0), "it indexes an empty axis")?;
    let narrow =
        |axis: &Axis| primitives::Axis { length: axis.length as u32, stride: axis.stride as u32 };
    primitive.parameters.set_axes(&axes.iter().map(narrow).collect::<Vec<_>>());
    Ok(primitive)
}
