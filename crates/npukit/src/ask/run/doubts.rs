//! Inputs that fit a model, but were probably prepared for another.

use super::binding::{Port, Steps};
use super::picture::Layout;
use crate::finding::code;
use crate::{Array, Finding};

pub fn doubt(port: &Port, array: &Array) -> Option<Finding> {
    let reason = match array.is_float() {
        true => lost_in_quantising(Steps::of(port.integers())?, array)?,
        false => wrong_sign(Layout::of(&port.tensor.shape)?, array)?,
    };
    Some(code::RUN_SUSPECT_INPUT.found(format!("{}: {reason}", port.tensor.name)))
}

fn lost_in_quantising(steps: Steps, array: &Array) -> Option<String> {
    /// Calibration leaves a few real values out of range.
    const MOST_SATURATED: f64 = 0.05;
    let (low, high) = array.range();
    let [first, last] = [steps.range.0, steps.range.1].map(|end| steps.real(end as f64) as f32);
    let is_outside = |&real: &f64| {
        !(steps.range.0 - 1..=steps.range.1.saturating_add(1)).contains(&steps.unclamped(real))
    };
    let share =
        array.values().filter(is_outside).count() as f64 / array.values().count().max(1) as f64;
    let ranges = format!(
        "they run from {} to {}, and the model takes {first} to {last}",
        low as f32, high as f32
    );
    if share > MOST_SATURATED {
        return Some(format!("{:.0}% of the values saturate: {ranges}", 100.0 * share));
    }
    let levels = steps.unclamped(high).abs_diff(steps.unclamped(low));
    (low < high && levels <= 2 && array.values().count() >= 64)
        .then(|| format!("quantising leaves at most three different values: {ranges}"))
}

/// Read with the wrong sign, a photograph jumps from end to end wherever it crosses mid-grey.
fn wrong_sign(layout: Layout, array: &Array) -> Option<String> {
    const JUMP: u8 = 192;
    let (own, other, flip) = match array.dtype() {
        "int8" => ("int8", "uint8", 0x80),
        "uint8" => ("uint8", "int8", 0),
        _ => return None,
    };
    let bytes = array.data();
    let jumps = |flip: u8| {
        let neighbours = bytes.iter().zip(bytes.get(layout.pixel_step()..).unwrap_or_default());
        neighbours.filter(|&(a, b)| (a ^ flip).abs_diff(b ^ flip) > JUMP).count()
    };
    // A drawing in black and white jumps like that by right.
    let extremes = bytes.iter().filter(|&byte| !(8..248).contains(&(byte ^ flip))).count();
    let (as_given, otherwise) = (jumps(flip), jumps(flip ^ 0x80));
    (as_given > 4 * otherwise + bytes.len() / 500 + 8 && extremes < bytes.len() / 2).then(|| {
        format!("the bytes are read as {own}, but make a smooth picture only as {other}; flip the top bit of each")
    })
}
