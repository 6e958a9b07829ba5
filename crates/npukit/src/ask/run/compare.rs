//! An output beside what it should be.

use super::binding;
use crate::finding::code;
use crate::{Array, Finding, Tensor};

/// Without a tolerance, floats are first stored as the model would store them. With one, they are
/// compared with real values, and the largest difference may be that share of the largest of them.
pub fn output(
    tensor: &Tensor,
    found: &Array,
    expected: &Array,
    tolerance: Option<f64>,
) -> Option<Finding> {
    let significant =
        |array: &Array| Vec::from_iter(array.shape().iter().copied().filter(|&size| size != 1));
    let pair = comparable(tensor, found, expected, tolerance.is_some());
    let how = match pair.filter(|_| significant(found) == significant(expected)) {
        None => format!("the model gives {found}, but {expected} is expected"),
        Some(_) if found.data().is_empty() && tensor.bytes > 0 => {
            "the batch is empty, so nothing was compared".into()
        }
        Some((found, expected)) => difference(&found, &expected, tolerance)?,
    };
    Some(code::RUN_MISMATCH.found(format!("{}: {how}", tensor.name)))
}

/// The two in one unit.
fn comparable(
    tensor: &Tensor,
    found: &Array,
    expected: &Array,
    as_reals: bool,
) -> Option<(Array, Array)> {
    if as_reals && expected.is_float() {
        return Some((binding::dequantize(tensor, found).ok()?, expected.clone()));
    }
    // With no scale the blob may have come from an .npz, whose signs are only inferred.
    let is_close_enough = tensor.scale.is_none()
        && !found.is_float()
        && !expected.is_float()
        && expected.width() == found.width();
    let bytes = if is_close_enough {
        expected.data().into()
    } else {
        binding::stored(tensor, expected).ok()?
    };
    Some((found.clone(), Array::new(found.dtype(), expected.shape().into(), bytes.into()).ok()?))
}

/// `None` if they agree.
pub fn difference(found: &Array, expected: &Array, tolerance: Option<f64>) -> Option<String> {
    let finite = expected.values().filter(|value| value.is_finite());
    let allowed =
        tolerance.unwrap_or(0.0) * finite.fold(0.0, |largest: f64, it| largest.max(it.abs()));
    let agrees =
        |(a, b): (f64, f64)| a == b || (a - b).abs() <= allowed || a.is_nan() && b.is_nan();
    let mut wrong =
        found.values().zip(expected.values()).enumerate().filter(|&(_, pair)| !agrees(pair));
    let (index, (first, wanted)) = wrong.next()?;
    let (count, largest) = wrong
        .fold((1, (first - wanted).abs()), |(count, largest), (_, (a, b))| {
            (count + 1, largest.max((a - b).abs()))
        });
    let show = |value: f64| {
        if value.fract() == 0.0 { value.to_string() } else { (value as f32).to_string() }
    };
    let beyond = tolerance.map(|_| format!(" by more than {}", show(allowed))).unwrap_or_default();
    let (total, [largest, first, wanted]) =
        (found.data().len() / found.width(), [largest, first, wanted].map(show));
    Some(format!(
        "{count} of {total} values differ{beyond}, by up to {largest}; the first is at {index}: {first}, not {wanted}"
    ))
}
