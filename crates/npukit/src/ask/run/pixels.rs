//! A PNG or JPEG as a model's input.

use std::io::Cursor;

use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use crate::ask::run::binding::{Port, Steps};
use crate::ask::run::picture::Layout;
use crate::finding::code;
use crate::{Array, Error, Tensor};

pub fn is_picture(file: &[u8]) -> bool {
    matches!(image::guess_format(file), Ok(ImageFormat::Png | ImageFormat::Jpeg))
}

/// Turns it upright, stretches it to the input's size, and maps black and white to `range`.
///
/// With no range, pixels fill that of an 8-bit input, and otherwise run from 0 to 1.
pub fn to_input(file: &[u8], port: &Port, range: Option<(f64, f64)>) -> Result<Array, Error> {
    let Tensor { name, shape, .. } = &port.tensor;
    let layout = Layout::of(shape).ok_or_else(|| {
        code::RUN_PICTURE
            .found(format!("input {name} has the shape {shape:?}, which is no picture's"))
    })?;
    let picture = decode(file).map_err(|error| code::RUN_PICTURE.found(error.to_string()))?;
    let picture = match layout.is_colour {
        true => DynamicImage::from(picture.into_rgb8()),
        false => picture.into_luma8().into(),
    };
    let mut pixels =
        picture.resize_exact(layout.width, layout.height, FilterType::Triangle).into_bytes();
    if layout.is_colour && layout.is_planar {
        pixels = (0..3).flat_map(|channel| pixels[channel..].iter().step_by(3).copied()).collect();
    }

    let (low, high) = match (range, port.integers().dtype.as_str()) {
        (None, "uint8") => return Array::new("uint8", shape.clone(), pixels),
        (None, "int8") => {
            return Array::new(
                "int8",
                shape.clone(),
                pixels.iter().map(|pixel| pixel ^ 0x80).collect(),
            );
        }
        (range, _) => range.unwrap_or((0.0, 1.0)),
    };
    if port.tensor.dtype != "float32" && Steps::of(&port.tensor).is_none() {
        let message =
            format!("input {name} has no known scale or sign, so pixels cannot be mapped to it");
        return Err(code::RUN_PICTURE.found(message).into());
    }
    let reals =
        pixels.into_iter().map(|pixel| (low + (high - low) * f64::from(pixel) / 255.0) as f32);
    Array::new("float32", shape.clone(), reals.flat_map(f32::to_le_bytes).collect())
}

fn decode(file: &[u8]) -> image::ImageResult<DynamicImage> {
    let mut decoder = ImageReader::new(Cursor::new(file)).with_guessed_format()?.into_decoder()?;
    // The decoder's own limit covers its buffers, and this one the picture.
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}
