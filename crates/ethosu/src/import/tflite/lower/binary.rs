//! Functions of two elements, with broadcasting.

use primitives::{Element, Operation, Primitive, Scale};

use super::context::{Bounds, UNBOUNDED, Value, activation, ensure_alike};
use super::{Context, unary};
use crate::import::tflite::schema::{ByteOption, FloatOption};
use crate::import::view::{Lowered, ensure};

/// The output, and the two inputs.
fn operands(op: &mut Context<'_, '_>) -> Lowered<[Value; 3]> {
    let values = [op.output(0)?, op.input(0)?, op.input(1)?];
    ensure_alike(&values.each_ref())?;
    Ok(values)
}

fn emit_scaled(op: &mut Context<'_, '_>, primitive: Primitive, values: &[Value; 3]) -> Lowered {
    op.emit(primitive, &values.each_ref().map(Value::centred).each_ref())
}

/// The stored values are taken as they are.
pub fn unscaled(op: &mut Context<'_, '_>, operation: Operation) -> Lowered {
    let values = operands(op)?;
    plain(op, operation, UNBOUNDED, &values)
}

fn plain(
    op: &mut Context<'_, '_>,
    operation: Operation,
    bounds: Bounds,
    values: &[Value; 3],
) -> Lowered {
    let is_unclamped = values[0].view.element == Element::Int64 && bounds[0] > f32::MIN;
    ensure(!is_unclamped, "it has a fused activation on int64")?;
    let is_int32 = values[0].view.element == Element::Int32;
    let operation = if is_int32 { wrapping(operation) } else { operation };
    let primitive = values[0].written_by(operation, bounds, &[]);
    op.emit(primitive, &values.each_ref().map(|value| &value.view))
}

/// The references compute int32 in 32 bits, so a result that is too large wraps.
fn wrapping(operation: Operation) -> Operation {
    match operation {
        Operation::Add => Operation::WrappingAdd,
        Operation::Sub => Operation::WrappingSub,
        Operation::Mul => Operation::WrappingMul,
        Operation::SquaredDifference => Operation::WrappingSquaredDifference,
        other => other,
    }
}

/// The four operators that may have a fused activation, in options of the given type.
pub fn arithmetic(op: &mut Context<'_, '_>, operation: Operation, options_type: u8) -> Lowered {
    let bounds = activation(op.options::<ByteOption>(options_type)?.value())?;
    let values @ [output, a, b] = &operands(op)?;
    if !output.is_narrow() {
        // The reference leaves the activation out of a sum of int32.
        let is_ignored = operation == Operation::Add && output.view.element == Element::Int32;
        return plain(op, operation, if is_ignored { UNBOUNDED } else { bounds }, values);
    }
    let out = output.scale()?;
    let a = a.scale()?;
    let b = b.scale()?;
    let headroom = if output.view.element == Element::Int16 { 15 } else { 20 };
    let primitive = match operation {
        Operation::Add => aligned(Operation::ScaledAdd, bounds, headroom, 1, values)?,
        Operation::Sub => aligned(Operation::ScaledSub, bounds, headroom, 1, values)?,
        Operation::Mul => {
            let scale = Scale::of(f64::from(a) * f64::from(b) / f64::from(out));
            output.written_by(Operation::ScaledMul, bounds, &[scale])
        }
        _ => output.written_by(Operation::ScaledDiv, bounds, &[Scale::of((a / (b * out)).into())]),
    };
    emit_scaled(op, primitive, values)
}

pub fn squared_difference(op: &mut Context<'_, '_>) -> Lowered {
    let values @ [output, ..] = &operands(op)?;
    if !output.is_narrow() {
        return plain(op, Operation::SquaredDifference, UNBOUNDED, values);
    }
    let headroom = if output.view.element == Element::Int16 { 0 } else { 7 };
    let primitive = aligned(Operation::ScaledSquaredDifference, UNBOUNDED, headroom, 2, values)?;
    emit_scaled(op, primitive, values)
}

/// Brings both inputs to one unit, `headroom` bits finer. The result has a `power` of that unit.
fn aligned(
    operation: Operation,
    bounds: Bounds,
    headroom: u32,
    power: i32,
    values: &[Value; 3],
) -> Lowered<Primitive> {
    let [out, a, b] = [values[0].scale()?, values[1].scale()?, values[2].scale()?].map(f64::from);
    let common = 2.0 * a.max(b);
    let unit = common / f64::from(1 << headroom);
    let scales = [unit.powi(power) / out, a / common, b / common].map(Scale::of);
    let mut primitive = values[0].written_by(operation, bounds, &scales);
    primitive.parameters.set_extra(headroom);
    Ok(primitive)
}

pub fn prelu(op: &mut Context<'_, '_>) -> Lowered {
    let values @ [output, input, alpha] = &operands(op)?;
    if output.is_float() {
        return plain(op, Operation::Prelu, UNBOUNDED, values);
    }
    let [out, input, alpha] = [output.scale()?, input.scale()?, alpha.scale()?].map(f64::from);
    let scales = [0.0, input / out, input * alpha / out].map(Scale::of);
    emit_scaled(op, output.written_by(Operation::ScaledPrelu, UNBOUNDED, &scales), values)
}

pub fn leaky_relu(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = unary::rows(op)?;
    let alpha = op.options::<FloatOption>(75)?.value();
    ensure_alike(&[&input, &output])?;
    let (primitive, factor) = if input.is_float() {
        (output.written_by(Operation::Prelu, UNBOUNDED, &[]), alpha.to_bits())
    } else {
        let [from, to, alpha] = [input.scale()?, output.scale()?, alpha].map(f64::from);
        let scales = [0.0, from / to, from * alpha / to].map(Scale::of);
        (output.written_by(Operation::ScaledPrelu, UNBOUNDED, &scales), 1)
    };
    let factor = op.scalar(&input.view, factor.into())?;
    op.emit(primitive, &[&output.centred(), &input.centred(), &factor])
}
