//! Functions of two elements, with broadcasting.

use primitives::{Element, Operation, Primitive, Scale};

use super::context::{Bounds, UNBOUNDED, Value, activation, ensure_alike};
use super::{Context, options_type, unary};
use crate::import::tflite::schema::{ByteOption, FloatOption};
use crate::import::view::{Lowered, ensure};

/// The bits by which the reference kernels shift both inputs left, before they bring them to one
/// scale. The shift keeps precision, and is as large as a 32-bit result allows.
#[derive(Clone, Copy)]
struct Headroom {
    for_8_bits: u32,
    for_16_bits: u32,
}

const SUM_HEADROOM: Headroom = Headroom { for_8_bits: 20, for_16_bits: 15 };
const SQUARE_HEADROOM: Headroom = Headroom { for_8_bits: 7, for_16_bits: 0 };

struct Operands {
    output: Value,
    a: Value,
    b: Value,
}

impl Operands {
    fn of(op: &mut Context<'_, '_>) -> Lowered<Self> {
        let output = op.output(0)?;
        let a = op.input(0)?;
        let b = op.input(1)?;
        ensure_alike(&[&output, &a, &b])?;
        Ok(Self { output, a, b })
    }

    /// Emits an operation on the stored values, which ignores scales and zero points.
    fn emit_plain(
        &self,
        op: &mut Context<'_, '_>,
        operation: Operation,
        bounds: Bounds,
    ) -> Lowered {
        let element = self.output.view.element;
        let has_activation = bounds[0] > f32::MIN;
        ensure(
            !(element == Element::Int64 && has_activation),
            "it has a fused activation on int64",
        )?;
        let operation = if element == Element::Int32 { wrapping(operation) } else { operation };
        let primitive = self.output.written_by(operation, bounds, &[]);
        op.emit(primitive, &[&self.output.view, &self.a.view, &self.b.view])
    }

    /// Emits a primitive that takes the zero points into account.
    fn emit_scaled(&self, op: &mut Context<'_, '_>, primitive: Primitive) -> Lowered {
        op.emit(primitive, &[&self.output.centred(), &self.a.centred(), &self.b.centred()])
    }

    /// A primitive that brings both inputs to one unit, and then combines them. Their combination
    /// counts in that unit to the given `power`: 1 for a sum, and 2 for a square.
    fn aligned(
        &self,
        operation: Operation,
        bounds: Bounds,
        headroom: Headroom,
        power: i32,
    ) -> Lowered<Primitive> {
        let output_scale = f64::from(self.output.scale()?);
        let a_scale = f64::from(self.a.scale()?);
        let b_scale = f64::from(self.b.scale()?);
        let shift = match self.output.view.element {
            Element::Int16 => headroom.for_16_bits,
            _ => headroom.for_8_bits,
        };
        let common = 2.0 * a_scale.max(b_scale);
        let unit = common / f64::from(1 << shift);
        let factors = [unit.powi(power) / output_scale, a_scale / common, b_scale / common];
        let mut primitive = self.output.written_by(operation, bounds, &factors.map(Scale::of));
        primitive.parameters.set_extra(shift);
        Ok(primitive)
    }
}

/// An operator that takes the stored values as they are, whatever their scales.
pub fn unscaled(op: &mut Context<'_, '_>, operation: Operation) -> Lowered {
    Operands::of(op)?.emit_plain(op, operation, UNBOUNDED)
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

/// ADD, SUB, MUL or DIV. The first field of their options is a fused activation.
pub fn arithmetic(op: &mut Context<'_, '_>, operation: Operation, options_type: u8) -> Lowered {
    let bounds = activation(op.options::<ByteOption>(options_type)?.value())?;
    let operands = Operands::of(op)?;
    let Operands { output, a, b } = &operands;
    if !output.is_narrow() {
        // The reference leaves the activation out of a sum of int32.
        let is_ignored = operation == Operation::Add && output.view.element == Element::Int32;
        let bounds = if is_ignored { UNBOUNDED } else { bounds };
        return operands.emit_plain(op, operation, bounds);
    }
    let output_scale = output.scale()?;
    let a_scale = a.scale()?;
    let b_scale = b.scale()?;
    let primitive = match operation {
        Operation::Add => operands.aligned(Operation::ScaledAdd, bounds, SUM_HEADROOM, 1)?,
        Operation::Sub => operands.aligned(Operation::ScaledSub, bounds, SUM_HEADROOM, 1)?,
        Operation::Mul => {
            let factor = f64::from(a_scale) * f64::from(b_scale) / f64::from(output_scale);
            output.written_by(Operation::ScaledMul, bounds, &[Scale::of(factor)])
        }
        _ => {
            let factor = f64::from(a_scale / (b_scale * output_scale));
            output.written_by(Operation::ScaledDiv, bounds, &[Scale::of(factor)])
        }
    };
    operands.emit_scaled(op, primitive)
}

pub fn squared_difference(op: &mut Context<'_, '_>) -> Lowered {
    let operands = Operands::of(op)?;
    if !operands.output.is_narrow() {
        return operands.emit_plain(op, Operation::SquaredDifference, UNBOUNDED);
    }
    let primitive =
        operands.aligned(Operation::ScaledSquaredDifference, UNBOUNDED, SQUARE_HEADROOM, 2)?;
    operands.emit_scaled(op, primitive)
}

pub fn prelu(op: &mut Context<'_, '_>) -> Lowered {
    let operands = Operands::of(op)?;
    let Operands { output, a: input, b: slopes } = &operands;
    if output.is_float() {
        return operands.emit_plain(op, Operation::Prelu, UNBOUNDED);
    }
    let primitive = scaled_prelu(output, input, slopes.scale()?)?;
    operands.emit_scaled(op, primitive)
}

/// A PRELU with one slope for all elements.
pub fn leaky_relu(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = unary::rows(op)?;
    let slope = op.options::<FloatOption>(options_type::LEAKY_RELU)?.value();
    ensure_alike(&[&input, &output])?;
    let (primitive, stored_slope) = if input.is_float() {
        (output.written_by(Operation::Prelu, UNBOUNDED, &[]), slope.to_bits())
    } else {
        // The slope is stored as one step, of its own size.
        (scaled_prelu(&output, &input, slope)?, 1)
    };
    let slope = op.scalar(&input.view, stored_slope.into())?;
    op.emit(primitive, &[&output.centred(), &input.centred(), &slope])
}

fn scaled_prelu(output: &Value, input: &Value, slope_scale: f32) -> Lowered<Primitive> {
    let output_scale = f64::from(output.scale()?);
    let input_scale = f64::from(input.scale()?);
    let if_positive = Scale::of(input_scale / output_scale);
    let if_negative = Scale::of(input_scale * f64::from(slope_scale) / output_scale);
    let scales = [Scale::default(), if_positive, if_negative];
    Ok(output.written_by(Operation::ScaledPrelu, UNBOUNDED, &scales))
}
