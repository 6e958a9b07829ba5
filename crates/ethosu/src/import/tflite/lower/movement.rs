//! Operators that put each element in another place.

use super::context::NO_ACTIVATION;
use super::{Context, options_type};
use crate::import::tflite::schema::{ConcatenationOptions, IntOption, PackOptions};
use crate::import::view::{Axis, Lowered, View, ensure, misfit};

pub fn reshape(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = op.ends()?;
    op.copy(&output, &input.reshape(&output.shape())?)
}

pub fn broadcast(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = op.ends()?;
    op.copy(&output, &input)
}

pub fn transpose(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = op.ends()?;
    let order = op.integers(1)?.into_iter().map(|axis| input.axis(axis));
    let order = order.collect::<Lowered<Vec<_>>>()?;
    let is_whole =
        order.len() == input.axes.len() && (0..order.len()).all(|axis| order.contains(&axis));
    ensure(is_whole, "its permutation does not name each axis once")?;
    fill(op, &output, &input.arrange(order))
}

/// Copies `from` into a dense output. The output only needs as many elements, not the same shape.
pub fn fill(op: &mut Context<'_, '_>, output: &View, from: &View) -> Lowered {
    op.copy(&output.reshape(&from.shape())?, from)
}

pub fn tile(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = op.ends()?;
    let repeats = op.integers(1)?;
    ensure(repeats.len() == input.axes.len(), &misfit())?;
    let pairs = repeats.into_iter().zip(&input.axes);
    let axes = pairs.flat_map(|(length, &axis)| [Axis { length, stride: 0 }, axis]);
    fill(op, &output, &input.with_axes(axes.collect::<Vec<_>>()))
}

pub fn pad(op: &mut Context<'_, '_>) -> Lowered {
    let input = op.input(0)?.view;
    let output = op.output(0)?;
    let value = match op.has_input(2) {
        true => op.input(2)?.view.reshape(&[])?,
        false => op.scalar(&input, output.centred().zero_point.into())?,
    };
    let amounts = op.integers(1)?;
    let mut rest = output.view;
    ensure(amounts.len() == 2 * input.axes.len(), &misfit())?;
    ensure(rest.axes.len() == input.axes.len(), &misfit())?;
    // Each axis in turn has its two borders filled and cut off `rest`. The input fills what is left.
    let borders = amounts.as_chunks().0.iter().zip(input.shape());
    for (axis, (&[before, after], length)) in borders.enumerate() {
        ensure(before + length + after == rest.axes[axis].length, &misfit())?;
        op.copy(&rest.slice(axis, 0, before, 1)?, &value)?;
        op.copy(&rest.slice(axis, before + length, after, 1)?, &value)?;
        rest = rest.slice(axis, before, length, 1)?;
    }
    op.copy(&rest, &input)
}

pub fn concatenate(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<ConcatenationOptions>(options_type::CONCATENATION)?;
    let output = op.output(0)?;
    ensure(options.activation() == NO_ACTIVATION, "it has a fused activation")?;
    let pieces = (0..op.operator.inputs.len()).map(|number| Ok(op.input(number)?.view));
    let pieces = pieces.collect::<Lowered<Vec<_>>>()?;
    let places = cut(&output.view, options.axis().into(), &pieces)?;
    places.iter().zip(&pieces).try_for_each(|(place, piece)| op.copy(place, piece))
}

/// SPLIT takes its axis first, and then its data.
pub fn split(op: &mut Context<'_, '_>) -> Lowered {
    split_among_outputs(op, 1, 0)
}

/// SPLIT_V takes its data, the lengths of the pieces, and then its axis.
pub fn split_v(op: &mut Context<'_, '_>) -> Lowered {
    split_among_outputs(op, 0, 2)
}

fn split_among_outputs(op: &mut Context<'_, '_>, data_input: usize, axis_input: usize) -> Lowered {
    let whole = op.input(data_input)?.view;
    let axis = op.integer(axis_input)?;
    let pieces = (0..op.operator.outputs.len()).map(|number| Ok(op.output(number)?.view));
    let pieces = pieces.collect::<Lowered<Vec<_>>>()?;
    let places = cut(&whole, axis, &pieces)?;
    places.iter().zip(&pieces).try_for_each(|(place, piece)| op.copy(piece, place))
}

/// The part of `whole` that each piece takes up, when they are laid end to end along `axis`.
fn cut(whole: &View, axis: i64, pieces: &[View]) -> Lowered<Vec<View>> {
    let axis = whole.axis(axis)?;
    let mut places = Vec::new();
    let mut start = 0;
    for piece in pieces {
        let length = piece.axes.get(axis).ok_or_else(misfit)?.length;
        let place = whole.slice(axis, start, length, 1)?;
        ensure(place.shape() == piece.shape(), &misfit())?;
        places.push(place);
        start += length;
    }
    ensure(start == whole.axes[axis].length, &misfit())?;
    Ok(places)
}

pub fn pack(op: &mut Context<'_, '_>) -> Lowered {
    let whole = op.output(0)?.view;
    let axis = op.options::<PackOptions>(options_type::PACK)?.axis();
    for (number, layer) in layers(&whole, axis, op.operator.inputs.len())?.enumerate() {
        let layer = layer?;
        let piece = op.input(number)?.view;
        op.copy(&layer, &piece.reshape(&layer.shape())?)?;
    }
    Ok(())
}

pub fn unpack(op: &mut Context<'_, '_>) -> Lowered {
    let whole = op.input(0)?.view;
    let axis = op.options::<PackOptions>(options_type::UNPACK)?.axis();
    for (number, layer) in layers(&whole, axis, op.operator.outputs.len())?.enumerate() {
        let piece = op.output(number)?.view;
        fill(op, &piece, &layer?)?;
    }
    Ok(())
}

/// The `count` slices of `whole` that each have length 1 along `axis`.
fn layers(whole: &View, axis: i32, count: usize) -> Lowered<impl Iterator<Item = Lowered<View>>> {
    let axis = whole.axis(axis.into())?;
    let count = count as i64;
    ensure(whole.axes[axis].length == count, &misfit())?;
    Ok((0..count).map(move |layer| whole.slice(axis, layer, 1, 1)))
}

pub fn depth_to_space(op: &mut Context<'_, '_>) -> Lowered {
    let (deep, wide) = op.ends()?;
    let side = op.options::<IntOption>(options_type::DEPTH_TO_SPACE)?.value();
    let (deep, wide) = blocks(&deep, &wide, side)?;
    op.copy(&wide, &deep)
}

pub fn space_to_depth(op: &mut Context<'_, '_>) -> Lowered {
    let (wide, deep) = op.ends()?;
    let side = op.options::<IntOption>(options_type::SPACE_TO_DEPTH)?.value();
    let (deep, wide) = blocks(&deep, &wide, side)?;
    op.copy(&deep, &wide)
}

/// Gives both tensors the same axes: batch, row of blocks, row in the block, column of blocks,
/// column in the block, channel.
fn blocks(deep: &View, wide: &View, side: i32) -> Lowered<(View, View)> {
    let [batch, rows, columns, _] = deep.dimensions()?;
    let [.., depth] = wide.dimensions::<4>()?;
    let side = i64::from(side);
    let deep =
        deep.reshape(&[batch, rows, columns, side, side, depth])?.arrange([0, 1, 3, 2, 4, 5]);
    let wide = wide.reshape(&deep.shape())?;
    Ok((deep, wide))
}
