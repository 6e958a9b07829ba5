//! A file as an Ethos-U model's input or expected output.

use super::binding::Port;
use super::pixels;
use crate::finding::code;
use crate::open::c_source::{self, Arrays, Element};
use crate::{Array, Context, Error, Source};

/// A file's bytes; and for `FILE#NAME`, the name of the array that is meant.
pub fn read<'a>(
    source: &'a Source,
    context: &Context,
) -> Result<(Vec<u8>, Option<&'a str>), Error> {
    match source.outer() {
        Some(outer) => Ok((outer.read(context)?, source.name().get(outer.name().len() + 1..))),
        None => Ok((source.read(context)?, None)),
    }
}

/// The array, and whether it came from a picture.
pub fn to_input(
    (ref file, name): (Vec<u8>, Option<&str>),
    port: &Port,
    pixel_range: Option<(f64, f64)>,
) -> Result<(Array, bool), Error> {
    if port.tensor.region.is_none() {
        return Ok((Array::new("uint8", vec![0], Vec::new())?, false));
    }
    match pixels::is_picture(file).then(|| pixels::to_input(file, port, pixel_range)) {
        Some(Ok(array)) => Ok((array, true)),
        // Raw bytes may start like a picture by chance.
        Some(Err(error)) if file.len() as u64 != port.tensor.bytes => Err(error),
        _ => Ok((to_array(file, name, port)?, false)),
    }
}

/// `.npy`, raw bytes, or the one array of C source that fits the port.
pub fn to_array(file: &[u8], name: Option<&str>, port: &Port) -> Result<Array, Error> {
    let is_text = !file.contains(&0) || c_source::is_utf16(file);
    let as_it_is = port.read(file);
    if name.is_none() && (!is_text || as_it_is.is_ok()) {
        return as_it_is;
    }
    let (mut arrays, mut fitting, mut others) =
        (Arrays::new(c_source::decoded(file)), Vec::new(), Vec::new());
    while let Some(array) = arrays.next(1, |_| true)? {
        let converted = match (&array.fault, array.element) {
            _ if name.is_some_and(|name| name != array.name) => continue,
            (Some(fault), _) => Err(fault.clone()),
            (None, Element::Integer(_)) => {
                port.read(&array.bytes).map_err(|_| format!("{} bytes", array.bytes.len()))
            }
            (None, element) => {
                let dtype = if element == Element::Float { "float32" } else { "float64" };
                let count = array.bytes.len() / element.width();
                Array::new(dtype, port.tensor.shape.clone(), array.bytes)
                    .map_err(|_| format!("{count} floats"))
            }
        };
        match converted {
            Ok(converted) => fitting.push((array.name, converted)),
            Err(what) => others.push(format!("{} ({what})", array.name)),
        }
    }
    let crate::Tensor { name: tensor, dtype, shape, .. } = &port.tensor;
    let message = match (fitting.pop(), name) {
        (Some((_, array)), _) if fitting.is_empty() => return Ok(array),
        (Some((last, _)), _) => {
            format!("both {} and {last} fit {tensor}; choose one as FILE#NAME", fitting[0].0)
        }
        (None, None) if others.is_empty() => return as_it_is,
        (None, Some(name)) if others.is_empty() => format!("it has no array named {name}"),
        (None, _) => format!(
            "no array fits {tensor}, which is {dtype}{shape:?}: it has {}",
            others[..others.len().min(8)].join(", ")
        ),
    };
    Err(code::RUN_INPUT.found(message).into())
}
