//! An output beside what it should be.

use super::binding;
use super::quantizer::Quantizer;
use crate::finding::code;
use crate::{Array, Finding, Tensor};

/// The defaults of `numpy.allclose`.
const DEFAULT_RELATIVE: f64 = 1e-5;
const DEFAULT_ABSOLUTE: f64 = 1e-8;

const ETHOS_ADVICE: &str =
    "--trace saves each operation's result. Make references with TensorFlow Lite Micro.";

/// How far an element may be from the one that is expected. Each bound that is given must hold.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    /// A share of the largest expected value.
    pub share: Option<f64>,
    /// A share of the element's own expected value. `absolute` is added to that.
    pub relative: Option<f64>,
    pub absolute: Option<f64>,
}

impl Tolerance {
    pub fn is_exact(self) -> bool {
        self.share.is_none() && self.by_element().is_none()
    }

    /// The relative and the absolute part, if either is given.
    fn by_element(self) -> Option<(f64, f64)> {
        self.relative.or(self.absolute)?;
        Some((self.relative.unwrap_or(DEFAULT_RELATIVE), self.absolute.unwrap_or(DEFAULT_ABSOLUTE)))
    }
}

/// Compares an Ethos-U model's output with what is expected. With no tolerance, expected floats are
/// first quantised as the model would store them. With one, they are compared with the output's
/// real values.
pub fn output(
    tensor: &Tensor,
    found: &Array,
    expected: &Array,
    tolerance: Tolerance,
) -> Option<Finding> {
    let significant =
        |array: &Array| Vec::from_iter(array.shape().iter().copied().filter(|&size| size != 1));
    let pair = if significant(found) == significant(expected) {
        comparable(tensor, found, expected, !tolerance.is_exact())
    } else {
        None
    };
    let how = match pair {
        None => format!("the model gives {found}, but {expected} is expected"),
        Some(_) if found.data().is_empty() && tensor.bytes > 0 => {
            "the batch is empty, so nothing was compared".into()
        }
        Some((found, stored)) if tolerance.is_exact() => {
            out_of_range(tensor, expected).or_else(|| difference(&found, &stored, tolerance))?
        }
        Some((found, expected)) => difference(&found, &expected, tolerance)?,
    };
    let finding = code::RUN_MISMATCH.found(format!("{}: {how}", tensor.name));
    Some(Finding { advice: ETHOS_ADVICE, ..finding })
}

/// Describes the expected values that the output cannot hold. Quantising would clamp them, and they
/// could then equal outputs that they are far from.
fn out_of_range(tensor: &Tensor, expected: &Array) -> Option<String> {
    if !expected.is_float() {
        return None;
    }
    let quantizer = Quantizer::of(tensor)?;
    let mut outside = expected.values().enumerate().filter(|&(_, real)| quantizer.saturates(real));
    let (index, first) = outside.next()?;
    let [low, high] = quantizer.real_range().map(show);
    Some(format!(
        "{} of the expected values are outside the output's range, {low} to {high}; the first is \
         at {index}: {}",
        outside.count() + 1,
        show(first)
    ))
}

/// Brings both arrays to one unit: real values, or stored ones.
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

/// Describes how two arrays differ, or returns `None` if they agree. Two NaNs agree, unless the
/// tolerance is by element: `numpy.allclose` says that they differ.
pub fn difference(found: &Array, expected: &Array, tolerance: Tolerance) -> Option<String> {
    let finite = expected.values().filter(|value| value.is_finite());
    let largest = finite.fold(0.0, |largest: f64, value| largest.max(value.abs()));
    let overall = tolerance.share.map(|share| share * largest);
    let by_element = tolerance.by_element();
    let agrees = |got: f64, want: f64| {
        if got.is_nan() || want.is_nan() {
            return got.is_nan() && want.is_nan() && by_element.is_none();
        }
        let own = by_element.map(|(relative, absolute)| absolute + relative * want.abs());
        let allowed = overall.into_iter().chain(own).reduce(f64::min).unwrap_or(0.0);
        got == want || want.is_finite() && (got - want).abs() <= allowed
    };

    let pairs = found.values().zip(expected.values()).enumerate();
    let mut wrong = pairs.filter(|&(_, (got, want))| !agrees(got, want));
    let (index, (first, wanted)) = wrong.next()?;
    let mut count = 1;
    let mut farthest = (first - wanted).abs();
    for (_, (got, want)) in wrong {
        count += 1;
        farthest = farthest.max((got - want).abs());
    }

    let mut bounds = Vec::from_iter(overall.map(show));
    if let Some((relative, absolute)) = by_element {
        bounds.push(format!("{absolute:e} + {relative:e} x the expected value"));
    }
    let beyond = if bounds.is_empty() {
        String::new()
    } else {
        format!(" by more than {}", bounds.join(" or "))
    };
    let total = found.data().len() / found.width();
    let [farthest, first, wanted] = [farthest, first, wanted].map(show);
    Some(format!(
        "{count} of {total} values differ{beyond}, by up to {farthest}; the first is at {index}: \
         {first}, not {wanted}"
    ))
}

fn show(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { (value as f32).to_string() }
}
