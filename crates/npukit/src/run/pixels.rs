//! Pixel values, from 0 for black to 255 for white, as a model's input.

use base::DType;

use super::binding::Port;
use super::quantizer::Quantizer;
use crate::finding::code;
use crate::{Array, Error};

/// Maps black and white to `range`, and says what they became. `pixels` is uint8.
///
/// With no range, pixels fill that of an 8-bit input, and otherwise run from 0 to 1.
pub fn to_input(
    pixels: Array,
    port: &Port,
    range: Option<(f64, f64)>,
) -> Result<(Array, String), Error> {
    let shape = pixels.shape().to_vec();
    let (black, white) = match (range, port.integers().dtype) {
        (None, DType::Uint8) => {
            return Ok((pixels, "with black as 0 and white as 255 in uint8".into()));
        }
        (None, DType::Int8) => {
            let stored = pixels.data().iter().map(|pixel| pixel ^ 0x80).collect();
            let mapping = "with black as -128 and white as 127 in int8";
            return Ok((Array::new(DType::Int8, shape, stored)?, mapping.into()));
        }
        (range, _) => range.unwrap_or((0.0, 1.0)),
    };
    if port.tensor.dtype != DType::Float32 && Quantizer::of(&port.tensor).is_none() {
        let name = &port.tensor.name;
        let message =
            format!("input {name} has no known scale or sign, so pixels cannot be mapped to it");
        return Err(code::RUN_PICTURE.found(message).into());
    }
    let real = |&pixel: &u8| (black + (white - black) * f64::from(pixel) / 255.0) as f32;
    let reals = pixels.data().iter().map(real).flat_map(f32::to_le_bytes).collect();
    let mapping = format!("with black as the real value {black} and white as {white}");
    Ok((Array::new(DType::Float32, shape, reals)?, mapping))
}
