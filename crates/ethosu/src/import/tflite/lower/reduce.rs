//! Operators that make one value of many.

use std::collections::HashSet;

use primitives::{Element, Operation, Scale};

use super::context::{UNBOUNDED, activation, ensure_alike, unsupported};
use super::window::{self, Window, each_piece};
use super::{Context, options_type, tables};
use crate::import::tflite::schema::{FloatOption, PoolOptions};
use crate::import::view::{Lowered, View, ensure, misfit};

/// The steps from the least int16 to the greatest.
const INT16_STEPS: f32 = 65535.0;
/// The reference's softmax of int16 has a table of `e^x` for `x` from minus this to 0.
const SOFTMAX16_RANGE: f32 = 10.0;

pub fn pool(op: &mut Context<'_, '_>, operation: Operation) -> Lowered {
    let options = op.options::<PoolOptions>(options_type::POOL_2D)?;
    let input = op.input(0)?;
    let output = op.output(0)?;
    ensure_alike(&[&input, &output])?;
    let mut primitive = output.written_by(operation, activation(options.activation())?, &[]);
    // The rows and the columns of the window.
    primitive.inner = 2;
    let [batch, _, _, depth] = input.view.dimensions()?;
    let [output_batch, _, _, output_depth] = output.view.dimensions()?;
    ensure(batch == output_batch && depth == output_depth, &misfit())?;
    let windows = [
        Window::new(options.height().into(), options.stride_y(), 1, options.padding()),
        Window::new(options.width().into(), options.stride_x(), 1, options.padding()),
    ];
    each_piece(op, windows, &input.view, &output.view, |op, pieces| {
        let input = window::inputs(pieces, &input.view)?;
        let with_window_axes = [Some(0), Some(1), Some(2), Some(3), None, None];
        let output = window::outputs(pieces, &output.view)?.arrange(with_window_axes);
        op.emit(primitive, &[&output.broadcast(&input.shape())?, &input])
    })
}

pub fn over_axes(op: &mut Context<'_, '_>, operation: Operation) -> Lowered {
    let input = op.input(0)?;
    let output = op.output(0)?;
    let named = op.integers(1)?.into_iter().map(|axis| input.view.axis(axis));
    let named = named.collect::<Lowered<HashSet<_>>>()?;
    let (reduced, kept): (Vec<_>, Vec<_>) =
        (0..input.view.axes.len()).partition(|axis| named.contains(axis));
    let count = input.view.arrange(reduced.clone()).count();

    let is_position = matches!(operation, Operation::ArgMax | Operation::ArgMin);
    let is_scaled = !input.is_float() && matches!(operation, Operation::Sum | Operation::Average);
    ensure(
        output.is_float() == (input.is_float() && !is_position),
        "it mixes floats and integers",
    )?;
    let mut primitive;
    let (from, to) = if is_scaled {
        ensure(input.is_narrow(), &unsupported(&input))?;
        let mut scale = input.scale_to(&output)?;
        if operation == Operation::Average {
            scale = divided(scale, count.max(1));
        }
        primitive = output.written_by(Operation::Sum, UNBOUNDED, &[scale]);
        (input.centred(), output.centred())
    } else {
        primitive = output.written_by(operation, UNBOUNDED, &[]);
        (input.view, output.view)
    };
    primitive.inner = reduced.len() as u8;

    // The reduced axes go last, and the output stays in place while they run.
    let from = from.arrange(kept.iter().chain(&reduced).copied());
    let mut output_shape = from.shape();
    output_shape[kept.len()..].fill(1);
    let to = to.reshape(&output_shape)?.broadcast(&from.shape())?;
    op.emit(primitive, &[&to, &from])
}

/// The reference folds a mean's division into the multiplier, which it rounds down.
fn divided(Scale { multiplier, shift }: Scale, count: i64) -> Scale {
    let raised = count.ilog2().cast_signed().min(31 + shift);
    Scale { multiplier: ((i64::from(multiplier) << raised) / count) as i32, shift: shift - raised }
}

pub fn softmax(op: &mut Context<'_, '_>) -> Lowered {
    let beta = op.options::<FloatOption>(options_type::SOFTMAX)?.value();
    let input = op.input(0)?;
    let output = op.output(0)?;
    ensure_alike(&[&input, &output])?;
    ensure(!input.view.axes.is_empty(), &misfit())?;
    let from = &input.view;
    let mut to = output.view.reshape(&input.view.shape())?;
    let (mut primitive, tables) = match from.element {
        Element::Float32 => {
            let mut primitive = output.written_by(Operation::Softmax, UNBOUNDED, &[]);
            primitive.parameters.set_extra(beta.to_bits());
            (primitive, Vec::new())
        }
        Element::Int8 | Element::Uint8 if output.is_narrow() => {
            // The reference fills the output's whole range, whatever scale the file gives it.
            to.zero_point = output.clamp(UNBOUNDED)[0];
            let entries = tables::softmax_exponentials(f64::from(beta) * f64::from(input.scale()?));
            let table =
                op.table(Element::Int32, 1, entries.flat_map(i32::to_le_bytes).collect())?;
            (output.written_by(Operation::Softmax8, UNBOUNDED, &[]), vec![table])
        }
        Element::Int16 if to.element == Element::Int16 => {
            let table_step = f64::from(SOFTMAX16_RANGE) / f64::from(INT16_STEPS);
            let scale = Scale::of(f64::from(input.scale()?) * f64::from(beta) / table_step);
            // In `f64`, so that the table is the same with any C library.
            let exponential = |x: f32| f64::from(x).exp() as f32;
            let exponentials = int16_table(op, SOFTMAX16_RANGE, i16::MAX, exponential)?;
            let reciprocals = int16_table(op, 1.0, i16::MIN, |x| 1.0 / (1.0 + x))?;
            let primitive =
                output.written_by(Operation::Softmax16, UNBOUNDED, &[Scale::default(), scale]);
            (primitive, vec![exponentials, reciprocals])
        }
        _ => return Err(unsupported(&input)),
    };
    primitive.inner = 1;
    op.emit(primitive, &[&to, from].into_iter().chain(&tables).collect::<Vec<_>>())
}

/// Stores a table of `function`, for int16 inputs that span `range` and have this zero point.
fn int16_table(
    op: &mut Context<'_, '_>,
    range: f32,
    zero_point: i16,
    function: fn(f32) -> f32,
) -> Lowered<View> {
    let entries = tables::interpolated(range / INT16_STEPS, zero_point.into(), function);
    op.table(Element::Int16, 1, entries.flat_map(i16::to_le_bytes).collect())
}
