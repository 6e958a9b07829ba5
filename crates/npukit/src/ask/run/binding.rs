//! Matches a user's arrays with a model's tensors.

use std::borrow::Cow;

use crate::finding::code;
use crate::{Array, Error, Tensor};

/// The stored bytes of each input, for all items end to end.
pub struct Batch<'a> {
    /// `None` if the inputs have no batch axis.
    pub items: Option<usize>,
    pub data: Vec<Cow<'a, [u8]>>,
}

pub fn bind<'a>(tensors: &[Tensor], arrays: &'a [Array]) -> Result<Batch<'a>, Error> {
    check_count("input", tensors, arrays.len())?;
    let (mut items, mut data) = (None, Vec::new());
    for (tensor, array) in tensors.iter().zip(arrays) {
        if tensor.region.is_none() {
            data.push(Cow::default());
            continue;
        }
        let own = batch_size(tensor, array)?;
        let first = *items.get_or_insert(own);
        if first.unwrap_or(1) != own.unwrap_or(1) {
            let (name, own, first) = (&tensor.name, own.unwrap_or(1), first.unwrap_or(1));
            return Err(code::RUN_INPUT
                .found(format!("{name} has a batch of {own}, but the first input one of {first}"))
                .into());
        }
        data.push(stored(tensor, array)?);
    }
    Ok(Batch { items: items.flatten(), data })
}

pub fn check_count(kind: &str, tensors: &[Tensor], given: usize) -> Result<(), Error> {
    if given == tensors.len() {
        return Ok(());
    }
    let expected =
        tensors.iter().map(|Tensor { name, dtype, shape, .. }| format!("{name} {dtype}{shape:?}"));
    let (count, expected) = (tensors.len(), expected.collect::<Vec<_>>().join(", "));
    Err(Error::Usage(format!(
        "{given} {kind} arrays were given, but the model has {count}: {expected}"
    )))
}

fn mismatch(tensor: &Tensor, array: &Array) -> Error {
    let Tensor { name, dtype, shape, .. } = tensor;
    let float = if tensor.scale.is_some() { " or float" } else { "" };
    let message = format!(
        "{name}: got {array}, expected {dtype}{shape:?}{float}, with one more axis in front for a batch"
    );
    code::RUN_INPUT.found(message).into()
}

fn batch_size(tensor: &Tensor, array: &Array) -> Result<Option<usize>, Error> {
    // An .npz pads shapes with leading 1s, so there they cannot be compared.
    let is_padded = tensor.dtype.starts_with("bits");
    let significant = |shape: &[u64]| {
        shape.iter().copied().skip_while(|&size| is_padded && size == 1).collect::<Vec<_>>()
    };
    let fits = |shape: &[u64]| significant(shape) == significant(&tensor.shape);
    match array.shape() {
        shape if fits(shape) => Ok(None),
        [items, shape @ ..] if fits(shape) && tensor.bytes > 0 => Ok(Some(*items as usize)),
        _ => Err(mismatch(tensor, array)),
    }
}

/// The bytes that the NPU has for an array: itself, or its quantisation if it is float.
pub fn stored<'a>(tensor: &Tensor, array: &'a Array) -> Result<Cow<'a, [u8]>, Error> {
    let has_the_width = !array.is_float() && tensor.dtype == format!("bits{}", 8 * array.width());
    if array.dtype() == tensor.dtype || has_the_width {
        return Ok(array.data().into());
    }
    let range = match tensor.dtype.as_str() {
        "int8" => Some((i8::MIN.into(), i8::MAX.into())),
        "uint8" => Some((0, u8::MAX.into())),
        "int16" => Some((i16::MIN.into(), i16::MAX.into())),
        "int32" => Some((i32::MIN.into(), i32::MAX.into())),
        _ => None::<(i64, i64)>,
    };
    let (true, Some(scale), Some(zero), Some((low, high))) =
        (array.is_float(), tensor.scale, tensor.zero_point, range)
    else {
        return Err(mismatch(tensor, array));
    };
    if array.values().any(f64::is_nan) {
        return Err(code::RUN_INPUT
            .found(format!("{}: NaN cannot be quantised", tensor.name))
            .into());
    }
    // In single precision and with halves away from zero, as TensorFlow Lite's QUANTIZE does.
    let steps = array.values().map(|value| {
        ((value as f32 / scale).round() as i64).saturating_add(zero.into()).clamp(low, high)
    });
    Ok(Array::from_integers(&tensor.dtype, array.shape().into(), steps)?.data().to_vec().into())
}

pub fn dequantize(tensor: &Tensor, array: &Array) -> Result<Array, Error> {
    let (scale, zero) = tensor.scale.zip(tensor.zero_point).ok_or_else(|| {
        code::RUN_NO_SCALE
            .found(format!("{} has no known scale, so it cannot be dequantised", tensor.name))
    })?;
    let reals = array.values().map(|value| (f64::from(scale) * (value - f64::from(zero))) as f32);
    Array::new("float32", array.shape().into(), reals.flat_map(f32::to_le_bytes).collect())
}
