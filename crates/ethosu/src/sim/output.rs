//! From a scaled result to the stored element: zero point, clamp and activation function.

use super::bus::Bus;
use super::sigmoid::{sigmoid, tanh};
use crate::stream::operation::{Compute, Function};
use crate::stream::{Cause, Element};

const INT16: Element = Element { signed: true, bytes: 2 };

pub fn confirm(compute: &Compute) -> Result<(), &'static str> {
    let element = compute.ofm.element;
    match (compute.output.function, compute.output.forced.unwrap_or(element)) {
        (Function::Tanh | Function::Sigmoid, _) if element != INT16 => {
            Err("built-in tanh or sigmoid other than in int16")
        }
        (Function::Table(_), index) if index.bytes == 1 && element.bytes == 2 => {
            Err("a 16-bit table with an 8-bit index")
        }
        (Function::Table(_), index) if index.bytes > 1 && [index, element] != [INT16; 2] => {
            Err("an interpolated table other than in int16")
        }
        _ => Ok(()),
    }
}

pub fn activate(compute: &Compute, values: &mut [i32], bus: &Bus<'_>) -> Result<(), Cause> {
    let Compute { ofm, output, .. } = compute;
    let index = output.forced.unwrap_or(ofm.element);
    // Vela's older core leaves junk in the zero point and the limits of a 32-bit output.
    if index.bytes == 4 {
        return Ok(());
    }
    let (low, high) = index.range();
    let (low, high) = (low as i32, high as i32);
    let [least, most] = [output.limits.0, output.limits.1].map(|limit| limit.clamp(low, high));
    let clamp = |value: i32| value.saturating_add(ofm.zero_point).max(least).min(most);
    match output.function {
        Function::None => map(values, clamp),
        Function::Tanh => map(values, |value| clamp(tanh(value))),
        Function::Sigmoid => map(values, |value| clamp(sigmoid(value))),
        Function::Table(span) => {
            let table = bus.read("table", span)?;
            let (words, entry) = (table.as_chunks::<4>().0, |value| (clamp(value) - low) as usize);
            match ofm.element.bytes {
                1 if ofm.element.signed => {
                    map(values, |value| table[entry(value)].cast_signed().into())
                }
                1 => map(values, |value| table[entry(value)].into()),
                4 => map(values, |value| i32::from_le_bytes(words[entry(value)])),
                _ => map(values, |value| {
                    interpolate(words[entry(value) >> 7], entry(value) as i32 & 127)
                }),
            }
        }
    }
    Ok(())
}

/// An entry is a 16-bit base and the 16-bit rise to the next; `step` counts 128ths of the way.
fn interpolate([b0, b1, s0, s1]: [u8; 4], step: i32) -> i32 {
    let (base, slope) =
        (i32::from(i16::from_le_bytes([b0, b1])), i32::from(i16::from_le_bytes([s0, s1])));
    (base + ((slope * step + 64) >> 7)).clamp(i16::MIN.into(), i16::MAX.into())
}

fn map(values: &mut [i32], function: impl Fn(i32) -> i32) {
    values.iter_mut().for_each(|value| *value = function(*value));
}
