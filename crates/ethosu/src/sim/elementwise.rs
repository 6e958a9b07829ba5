use base::kernels::bulk;

use super::bus::Bus;
use super::scaling::{Scaler, are_narrow, rescale};
use crate::stream::operation::{Compute, Elementwise, Operator, Rounding, Scale};
use crate::stream::{Cause, Element, FeatureMap, Shape};

pub fn confirm(compute: &Compute, elementwise: &Elementwise) -> Result<(), &'static str> {
    match elementwise.operator {
        Operator::LeadingZeros if compute.ifm.element.bytes != 4 => {
            Err("counting the leading zeros of 8-bit or 16-bit input")
        }
        _ => Ok(()),
    }
}

/// Each result, before the output's scale.
pub fn run(compute: &Compute, elementwise: &Elementwise, bus: &Bus<'_>) -> Result<Vec<i64>, Cause> {
    let Elementwise { operator, swapped, scales } = *elementwise;
    let operand = |name, map: &FeatureMap, side: usize| {
        let mut values = bus.load(name, map)?;
        if operator != Operator::LeakyRelu {
            let (scale, rounding) = scales[side ^ usize::from(swapped)];
            rescale(&mut values, scale, rounding)?;
        }
        if map.shape != compute.shape {
            broadcast(&std::mem::take(&mut values), map.shape, compute.shape, &mut values);
        }
        Ok::<_, Cause>(values)
    };
    let first = operand("ifm", &compute.ifm, 0)?;
    let second = compute.ifm2.as_ref().map(|map| operand("ifm2", map, 1));
    let second = second.unwrap_or_else(|| Ok(vec![0; first.len()]))?;
    combine(
        compute,
        elementwise,
        if swapped { Operands(second, first) } else { Operands(first, second) },
    )
}

pub fn broadcast<T: Copy>(values: &[T], from: Shape, to: Shape, spread: &mut Vec<T>) {
    spread.clear();
    spread.reserve(to.elements() as usize);
    if let [value] = *values {
        return spread.resize(to.elements() as usize, value);
    }
    let pixels = (0..to.height)
        .flat_map(|y| (0..to.width).map(move |x| y % from.height * from.width + x % from.width));
    for pixel in pixels {
        match values[pixel * from.depth..][..from.depth] {
            [value] => spread.extend(std::iter::repeat_n(value, to.depth)),
            ref channels => spread.extend(channels),
        }
    }
}

struct Operands(Vec<i64>, Vec<i64>);

impl Operands {
    fn try_map(self, function: impl Fn(i64, i64) -> Result<i64, Cause>) -> Result<Vec<i64>, Cause> {
        let Self(mut first, second) = self;
        for (a, b) in first.iter_mut().zip(second) {
            *a = function(*a, b)?;
        }
        Ok(first)
    }

    fn map(self, function: impl Fn(i64, i64) -> i64) -> Result<Vec<i64>, Cause> {
        self.try_map(|a, b| Ok(function(a, b)))
    }

    /// For the common operators, which are worth compiling for each width of vector.
    fn in_vectors(mut self, function: impl Fn(i64, i64) -> i64) -> Result<Vec<i64>, Cause> {
        bulk::join(&mut self.0, &self.1, function);
        Ok(self.0)
    }

    /// True has every bit set, so that it can serve as a mask.
    fn test(self, holds: impl Fn(&i64, &i64) -> bool) -> Result<Vec<i64>, Cause> {
        self.map(|a, b| -i64::from(holds(&a, &b)))
    }
}

fn combine(
    compute: &Compute,
    elementwise: &Elementwise,
    operands: Operands,
) -> Result<Vec<i64>, Cause> {
    let unsupported = |what: &str, a, b| Err(Cause::Unsupported(format!("{what} {a} by {b}")));
    let shift_right = |a, b, rounding| match b {
        0..64 => Scaler::new(Scale { multiplier: 1, shift: b as u32 }, rounding).apply(a),
        _ => unsupported("shifting right", a, b),
    };
    match elementwise.operator {
        Operator::Mul if are_narrow(&operands.0) && are_narrow(&operands.1) => {
            operands.in_vectors(i64::wrapping_mul)
        }
        Operator::Mul => operands.map(i64::saturating_mul),
        Operator::Add => operands.in_vectors(i64::saturating_add),
        Operator::Sub => operands.in_vectors(i64::saturating_sub),
        Operator::Min => operands.in_vectors(i64::min),
        Operator::Max => operands.in_vectors(i64::max),
        Operator::Div => operands
            .try_map(|a, b| a.checked_div(b).map_or_else(|| unsupported("dividing", a, b), Ok)),
        Operator::LeakyRelu => {
            let sides = elementwise.scales.map(|(scale, rounding)| Scaler::new(scale, rounding));
            operands.try_map(|a, _| sides[usize::from(a < 0)].apply(a))
        }
        Operator::Abs => operands.map(|a, _| a.saturating_abs()),
        Operator::LeadingZeros => operands.map(|a, _| (a as i32).leading_zeros().into()),
        Operator::ShiftRight => operands.try_map(|a, b| shift_right(a, b, compute.output.rounding)),
        Operator::ShiftRightLogically => {
            let bits = Element { signed: false, ..compute.ifm.element };
            operands.try_map(|a, b| shift_right(bits.wrap(a), b, Rounding::Down))
        }
        Operator::ShiftLeft => operands.try_map(|a, b| match (i32::try_from(a), b) {
            (Ok(_), 0..32) if compute.output.limits.is_none() || i32::try_from(a << b).is_ok() => {
                Ok(a << b)
            }
            // Whether a clamp sees an overflow before or after it wraps is unconfirmed.
            _ => unsupported("an overflow in shifting left", a, b),
        }),
        Operator::Equal => operands.test(i64::eq),
        Operator::NotEqual => operands.test(i64::ne),
        Operator::GreaterOrEqual => operands.test(i64::ge),
        Operator::Greater => operands.test(i64::gt),
        Operator::And => operands.map(|a, b| a & b),
        Operator::Or => operands.map(|a, b| a | b),
        Operator::Xor => operands.map(|a, b| a ^ b),
        Operator::Not => operands.map(|a, _| !a),
        Operator::AndNot => operands.map(|a, b| a & !b),
    }
}
