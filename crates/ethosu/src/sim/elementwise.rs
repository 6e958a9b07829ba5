use super::bus::Bus;
use super::scaling::saturate;
use crate::stream::operation::{Compute, Elementwise, OperandScaling, Operator, Scale, Second};
use crate::stream::{Cause, Shape};

pub fn confirm(compute: &Compute, elementwise: &Elementwise) -> Result<(), &'static str> {
    let is_32_bit = compute.ifm.element.bytes == 4;
    match (elementwise.operator, elementwise.scaling) {
        (Operator::LeadingZeros, _) if !is_32_bit => {
            Err("counting the leading zeros of 8-bit or 16-bit input")
        }
        (Operator::Add | Operator::Sub, OperandScaling::One(..)) if is_32_bit => {
            Err("operand scaling of 32-bit input")
        }
        _ => Ok(()),
    }
}

/// Each output, scaled but not yet offset or clamped.
pub fn run(compute: &Compute, elementwise: &Elementwise, bus: &Bus<'_>) -> Result<Vec<i32>, Cause> {
    let first = bus.load::<i32>("ifm", &compute.ifm)?;
    let second = match &elementwise.second {
        Second::None => vec![0; first.len()],
        Second::Scalar(value) => vec![*value; first.len()],
        Second::Map(map) => broadcast(bus.load("ifm2", map)?, map.shape, compute.ofm.shape),
    };
    let (a, b) = if elementwise.swapped { (second, first) } else { (first, second) };
    let combine =
        |(a, b): (i32, i32)| combine(compute, elementwise, a.into(), b.into()).map(saturate);
    a.into_iter().zip(b).map(combine).collect()
}

fn broadcast(values: Vec<i32>, from: Shape, to: Shape) -> Vec<i32> {
    if from == to {
        return values;
    }
    let pixels = (0..to.height)
        .flat_map(|y| (0..to.width).map(move |x| y % from.height * from.width + x % from.width));
    pixels
        .flat_map(|pixel| {
            values[pixel * from.depth..][..from.depth].iter().copied().cycle().take(to.depth)
        })
        .collect()
}

fn combine(compute: &Compute, elementwise: &Elementwise, a: i64, b: i64) -> Result<i64, Cause> {
    let (bytes, rounding) = (compute.ifm.element.bytes, compute.output.rounding);
    let scaled = |value| {
        compute.output.scale.unwrap_or(Scale::UNIT).for_input_bytes(bytes).apply(value, rounding)
    };
    let unsupported = |what: &str| Cause::Unsupported(format!("{what} {a} by {b}"));
    match elementwise.operator {
        Operator::Mul => scaled(a * b),
        Operator::Add => to_common_scale([a, b], elementwise.scaling, bytes)
            .and_then(|[a, b]| scaled(a.saturating_add(b))),
        Operator::Sub => to_common_scale([a, b], elementwise.scaling, bytes)
            .and_then(|[a, b]| scaled(a.saturating_sub(b))),
        Operator::Min => Ok(a.min(b)),
        Operator::Max => Ok(a.max(b)),
        Operator::LeakyRelu if a >= 0 => Ok(a),
        Operator::LeakyRelu => scaled(a),
        Operator::Abs => scaled(a.abs()),
        Operator::LeadingZeros => Ok((a as i32).leading_zeros().into()),
        Operator::ShiftRight if (0..64).contains(&b) => {
            Scale { multiplier: 1, shift: b as u32 }.apply(a, rounding)
        }
        Operator::ShiftRight => Err(unsupported("shifting right")),
        // Whether an overflow wraps or saturates is unconfirmed.
        Operator::ShiftLeft if (0..32).contains(&b) && i32::try_from(a << b).is_ok() => Ok(a << b),
        Operator::ShiftLeft => Err(unsupported("an overflow in shifting left")),
    }
}

fn to_common_scale(
    operands: [i64; 2],
    scaling: OperandScaling,
    bytes: usize,
) -> Result<[i64; 2], Cause> {
    match scaling {
        _ if bytes == 4 => Ok(operands),
        OperandScaling::Both(multipliers) => {
            Ok([0, 1].map(|side| operands[side] * i64::from(multipliers[side])))
        }
        OperandScaling::One(side, scale, rounding) => {
            // TensorFlow Lite's headroom. The operand with the larger scale gets half of it.
            let headroom = if bytes == 1 { 20 } else { 15 };
            let mut scaled = operands.map(|operand| operand << (headroom - 1));
            scaled[side] = Scale { shift: scale.shift + headroom, ..scale }
                .apply(operands[side] << headroom, rounding)?;
            Ok(scaled)
        }
    }
}
