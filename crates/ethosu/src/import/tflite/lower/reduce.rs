//! Operators that make one value of many.

use primitives::{Element, Operation, Scale};

use super::context::{UNBOUNDED, activation, ensure_alike, unsupported};
use super::window::{self, Window, each_piece};
use super::{Context, tables};
use crate::import::tflite::schema::{FloatOption, PoolOptions};
use crate::import::view::{Lowered, ensure, misfit};

pub fn pool(op: &mut Context<'_, '_>, operation: Operation) -> Lowered {
    let options = op.options::<PoolOptions>(5)?;
    let input = op.input(0)?;
    let output = op.output(0)?;
    ensure_alike(&[&input, &output])?;
    let mut primitive = output.written_by(operation, activation(options.activation())?, &[]);
    primitive.inner = 2;
    let input = input.view;
    let output = output.view;
    let from = input.dimensions::<4>()?;
    let to = output.dimensions::<4>()?;
    ensure([from[0], from[3]] == [to[0], to[3]], &misfit())?;
    let windows = [(options.height(), options.stride_y()), (options.width(), options.stride_x())]
        .map(|(taps, stride)| Window::new(taps.into(), stride, 1, options.padding()));
    each_piece(op, windows, (&input, &output), |op, pieces| {
        let input = window::inputs(pieces, &input)?;
        let output =
            window::outputs(pieces, &output)?.arrange((0..6).map(|it| (it < 4).then_some(it)));
        op.emit(primitive, &[&output.broadcast(&input.shape())?, &input])
    })
}

pub fn over_axes(op: &mut Context<'_, '_>, operation: Operation) -> Lowered {
    let input = op.input(0)?;
    let output = op.output(0)?;
    let named = op.integers(1)?.into_iter().map(|axis| input.view.axis(axis));
    let named = named.collect::<Lowered<std::collections::HashSet<_>>>()?;
    let (reduced, kept): (Vec<_>, Vec<_>) =
        (0..input.view.axes.len()).partition(|it| named.contains(it));
    let count = input.view.arrange(reduced.clone()).count();

    let is_position = matches!(operation, Operation::ArgMax | Operation::ArgMin);
    let is_scaled = !input.is_float() && matches!(operation, Operation::Sum | Operation::Average);
    ensure(
        output.is_float() == (input.is_float() && !is_position),
        "it mixes floats and integers",
    )?;
    let (mut primitive, from, to) = if is_scaled {
        let scale = match input.is_narrow() {
            true => Scale::of(f64::from(input.scale()?) / f64::from(output.scale()?)),
            false => return Err(unsupported(&input)),
        };
        let scale = if operation == Operation::Sum { scale } else { divided(scale, count.max(1)) };
        (output.written_by(Operation::Sum, UNBOUNDED, &[scale]), input.centred(), output.centred())
    } else {
        (output.written_by(operation, UNBOUNDED, &[]), input.view, output.view)
    };
    primitive.inner = reduced.len() as u8;
    let from = from.arrange(kept.iter().chain(&reduced).copied());
    let shape = [&from.shape()[..kept.len()], &vec![1; reduced.len()]].concat();
    op.emit(primitive, &[&to.reshape(&shape)?.broadcast(&from.shape())?, &from])
}

/// The reference folds a mean's division into the multiplier, which it rounds down.
fn divided(Scale { multiplier, shift }: Scale, count: i64) -> Scale {
    let raised = count.ilog2().cast_signed().min(31 + shift);
    Scale { multiplier: ((i64::from(multiplier) << raised) / count) as i32, shift: shift - raised }
}

pub fn softmax(op: &mut Context<'_, '_>) -> Lowered {
    let beta = op.options::<FloatOption>(9)?.value();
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
            let scale = Scale::of(f64::from(input.scale()?) * f64::from(beta) / (10.0 / 65535.0));
            let mut table = |range: f32, zero, function| {
                let entries = tables::interpolated(range / 65535.0, zero, function);
                op.table(Element::Int16, 1, entries.flat_map(i16::to_le_bytes).collect())
            };
            // In `f64`, so that the table is the same with any C library.
            let exponentials = table(10.0, 32767, |x| f64::from(x).exp() as f32)?;
            let reciprocals = table(1.0, -32768, |x| 1.0 / (1.0 + x))?;
            let primitive =
                output.written_by(Operation::Softmax16, UNBOUNDED, &[Scale::default(), scale]);
            (primitive, vec![exponentials, reciprocals])
        }
        _ => return Err(unsupported(&input)),
    };
    primitive.inner = 1;
    op.emit(primitive, &[&to, from].into_iter().chain(&tables).collect::<Vec<_>>())
}
