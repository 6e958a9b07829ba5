//! The types and quantisations for which an operator has a reference result.
//!
//! The primitives could compute something for many others. But the interpreters refuse those, or
//! read their bytes as another type, so no result would be the right one.

use base::DType;

use super::Context;
use crate::graph::{Quantization, Tensor};
use crate::import::tflite::schema::Builtin;
use crate::import::view::{Lowered, ensure};

/// The relative error that the interpreters allow in an output scale that the operator prescribes.
const SCALE_TOLERANCE: f32 = 0.001;

/// Fails if no interpreter computes this operator for its types and quantisation. The operator must
/// have been lowered already.
pub fn check(code: Builtin, op: &Context<'_, '_>) -> Lowered {
    let inputs = data_inputs(code, op);
    let outputs = Vec::from_iter(op.operator.outputs.iter().map(|&index| &op.tensors[index]));
    let Some(first_input) = inputs.first() else { return Ok(()) };
    let Some(first_output) = outputs.first() else { return Ok(()) };
    // An operator joins several inputs or makes several outputs, and never does both.
    inputs.iter().try_for_each(|input| check_pair(code, input, first_output))?;
    outputs.iter().try_for_each(|output| check_pair(code, first_input, output))?;
    check_prescribed_quantization(code, first_output)
}

fn check_pair(code: Builtin, input: &Tensor, output: &Tensor) -> Lowered {
    check_types(code, input, output)?;
    check_zero_points(code, input, output)?;
    check_same_quantization(code, input, output)
}

/// The inputs whose values reach the output, as opposed to axes, indices and weights.
fn data_inputs<'a>(code: Builtin, op: &'a Context<'_, '_>) -> Vec<&'a Tensor> {
    let numbers = match code {
        Builtin::CONCATENATION | Builtin::PACK => Vec::from_iter(0..op.operator.inputs.len()),
        Builtin::ADD
        | Builtin::SUB
        | Builtin::MUL
        | Builtin::DIV
        | Builtin::FLOOR_DIV
        | Builtin::SQUARED_DIFFERENCE
        | Builtin::MINIMUM
        | Builtin::MAXIMUM => vec![0, 1],
        Builtin::PADV2 => vec![0, 2],
        Builtin::SPLIT => vec![1],
        Builtin::TRANSPOSE_CONV => vec![2],
        _ => vec![0],
    };
    numbers.into_iter().filter_map(|number| Some(&op.tensors[op.index(number).ok()?])).collect()
}

fn check_types(code: Builtin, input: &Tensor, output: &Tensor) -> Lowered {
    let may_differ = match code {
        Builtin::QUANTIZE | Builtin::DEQUANTIZE | Builtin::CAST => true,
        Builtin::ARG_MAX | Builtin::ARG_MIN => true,
        Builtin::SOFTMAX => output.dtype == DType::Int16,
        _ => false,
    };
    let fault = format!("it takes {} and gives {}", input.dtype, output.dtype);
    ensure(may_differ || input.dtype == output.dtype, &fault)
}

/// The specification makes int16 symmetric, and the kernels of these operators rely on that.
fn check_zero_points(code: Builtin, input: &Tensor, output: &Tensor) -> Lowered {
    let is_asymmetric = |tensor: &Tensor| {
        tensor.dtype == DType::Int16 && tensor.quantization.is_some_and(|own| own.zero_point != 0)
    };
    let is_misread = match code {
        Builtin::PAD => is_asymmetric(output),
        Builtin::CONCATENATION
        | Builtin::MUL
        | Builtin::SQUARED_DIFFERENCE
        | Builtin::RELU
        | Builtin::LOGISTIC
        | Builtin::TANH
        | Builtin::BATCH_MATMUL
        | Builtin::CONV_2D
        | Builtin::DEPTHWISE_CONV_2D
        | Builtin::TRANSPOSE_CONV => is_asymmetric(input) || is_asymmetric(output),
        Builtin::SOFTMAX => is_asymmetric(input),
        _ => false,
    };
    ensure(!is_misread, "an int16 tensor has a zero point other than 0")
}

/// These operators only move stored values, so their kernels refuse an output of another scale.
fn check_same_quantization(code: Builtin, input: &Tensor, output: &Tensor) -> Lowered {
    let must_agree = match code {
        Builtin::CONCATENATION | Builtin::PADV2 => [DType::Int8, DType::Uint8].as_slice(),
        Builtin::PACK => &[DType::Uint8],
        Builtin::REDUCE_MAX | Builtin::REDUCE_MIN => &[DType::Int8, DType::Uint8, DType::Int16],
        _ => &[],
    };
    let differs = must_agree.contains(&output.dtype) && input.quantization != output.quantization;
    ensure(!differs, "an input and its output differ in scale or zero point")
}

/// These operators fill the range of their output's type, whatever scale the file gives it.
fn check_prescribed_quantization(code: Builtin, output: &Tensor) -> Lowered {
    let Some(Quantization { scale, zero_point }) = output.quantization else { return Ok(()) };
    let has_steps = |steps: f32| (scale * steps - 1.0).abs() <= SCALE_TOLERANCE;
    let is_prescribed = match (code, output.dtype) {
        (Builtin::SOFTMAX, DType::Int8) => zero_point == -128 && has_steps(256.0),
        (Builtin::LOGISTIC, DType::Int8) => zero_point == -128,
        (Builtin::LOGISTIC | Builtin::TANH, DType::Int16) => has_steps(32768.0),
        // From 8 bits the result is spread over all of int16.
        (Builtin::SOFTMAX, DType::Int16) => {
            zero_point == 0 && has_steps(32768.0) || zero_point == -32768 && has_steps(65536.0)
        }
        _ => true,
    };
    ensure(is_prescribed, "its output lacks the scale or zero point that the operator prescribes")
}
