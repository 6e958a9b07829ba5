//! Functions of one element.

use primitives::{Element, Operation, Scale};

use super::context::{Bounds, UNBOUNDED, Value, ensure_alike, unsupported};
use super::indexing::pick;
use super::{Context, tables};
use crate::import::view::{Lowered, ensure};
use crate::sim::sigmoid::TABLE as SIGMOID_TABLE;

/// The input and the output, each as one row.
pub fn rows(op: &mut Context<'_, '_>) -> Lowered<(Value, Value)> {
    let mut input = op.input(0)?;
    let mut output = op.output(0)?;
    output.view = output.view.flat();
    input.view = input.view.reshape(&output.view.shape())?;
    Ok((input, output))
}

pub fn quantize(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = rows(op)?;
    ensure(!output.is_float(), "it quantises to float")?;
    let mut primitive = output.written_by(Operation::Quantize, UNBOUNDED, &[]);
    if input.is_float() {
        primitive.parameters.set_extra(output.scale()?.to_bits());
    } else {
        let scale = input.scale_to(&output)?;
        primitive = output.written_by(Operation::Requantize, UNBOUNDED, &[scale]);
    }
    op.emit(primitive, &[&output.centred(), &input.centred()])
}

pub fn dequantize(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = rows(op)?;
    ensure(input.is_narrow() && output.is_float(), &unsupported(&input))?;
    let mut primitive = output.written_by(Operation::Dequantize, UNBOUNDED, &[]);
    primitive.parameters.set_extra(input.scale()?.to_bits());
    op.emit(primitive, &[&output.view, &input.centred()])
}

pub fn cast(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = rows(op)?;
    ensure(op.tensors[op.operator.outputs[0]].dtype != base::DType::Bool, "it casts to bool")?;
    op.emit(output.written_by(Operation::Cast, UNBOUNDED, &[]), &[&output.view, &input.view])
}

pub fn of_floats(op: &mut Context<'_, '_>, operation: Operation) -> Lowered {
    let (input, output) = rows(op)?;
    ensure(input.is_float() && output.is_float(), &unsupported(&input))?;
    op.emit(output.written_by(operation, UNBOUNDED, &[]), &[&output.view, &input.view])
}

pub fn relu(op: &mut Context<'_, '_>, bounds: Bounds) -> Lowered {
    let (input, output) = rows(op)?;
    ensure_alike(&[&input, &output])?;
    let primitive = match input.is_float() {
        true => output.written_by(Operation::Clamp, bounds, &[]),
        false => {
            let scale = input.scale_to(&output)?;
            output.written_by(Operation::Requantize, bounds, &[scale])
        }
    };
    op.emit(primitive, &[&output.centred(), &input.centred()])
}

/// TensorFlow Lite Micro's RELU6 only clamps, and keeps the input's scale, unlike its other ReLUs.
/// It has no kernel for uint8, so that type follows LiteRT, which rescales.
pub fn relu6(op: &mut Context<'_, '_>) -> Lowered {
    const BOUNDS: Bounds = [0.0, 6.0];
    let (input, output) = rows(op)?;
    if input.is_float() || input.view.element == Element::Uint8 {
        return relu(op, BOUNDS);
    }
    input.quantization()?;
    let primitive = input.written_by(Operation::Requantize, BOUNDS, &[Scale::of(1.0)]);
    op.emit(primitive, &[&output.view, &input.view])
}

/// `operation` is the logistic function or the hyperbolic tangent.
pub fn sigmoid(op: &mut Context<'_, '_>, operation: Operation) -> Lowered {
    let (input, output) = rows(op)?;
    let is_tanh = operation == Operation::Tanh;
    match [input.view.element, output.view.element] {
        [Element::Int8, Element::Int8] => {
            let scale = input.scale()?;
            look_up(op, &input, &output, |x| tables::sigmoid(x, scale, is_tanh))
        }
        [Element::Int16, Element::Int16] => {
            let words = SIGMOID_TABLE.into_iter().flat_map(u16::to_le_bytes).collect();
            let table = op.table(Element::Uint16, 1, words)?;
            let scales = [Scale::default(), tables::sigmoid16_scale(input.scale()?, is_tanh)];
            let operation = if is_tanh { Operation::Tanh16 } else { Operation::Logistic16 };
            let primitive = output.written_by(operation, UNBOUNDED, &scales);
            op.emit(primitive, &[&output.view, &input.view, &table])
        }
        _ => of_floats(op, operation),
    }
}

pub fn hard_swish(op: &mut Context<'_, '_>) -> Lowered {
    let (input, output) = rows(op)?;
    if input.view.element.width() > 1 || output.view.element != input.view.element {
        return of_floats(op, Operation::HardSwish);
    }
    let from = input.scale()?;
    let to = output.quantization()?;
    look_up(op, &input, &output, |x| {
        tables::hard_swish(x, from, to.scale).saturating_add(to.zero_point)
    })
}

/// Emits a look-up in a table of all 256 inputs. `function` takes an input less its zero point, and
/// gives the value to store.
fn look_up(
    op: &mut Context<'_, '_>,
    input: &Value,
    output: &Value,
    function: impl Fn(i32) -> i32,
) -> Lowered {
    let [low, high] = output.clamp(UNBOUNDED);
    let zero_point = input.quantization()?.zero_point;
    ensure((low..=high).contains(&zero_point), "its zero point is out of range")?;
    let entries = (low..=high).map(|stored| function(stored - zero_point).clamp(low, high) as u8);
    let table = op.table(output.view.element, 256, entries.collect())?;
    let mut indices = input.view.clone();
    indices.zero_point = low;
    pick(op, &output.view, &table.arrange([None]), &table.axes, &indices)
}
