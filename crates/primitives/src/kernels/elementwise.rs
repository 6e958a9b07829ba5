use super::{EXP, TANH};
use crate::fixed::{multiply, reciprocal};
use crate::machine::{A, B, Machine, OUT};
use crate::{Fault, Operation, Scale};

pub fn convert(machine: &mut Machine<'_>) {
    let parameters = machine.primitive.parameters;
    let step = f32::from_bits(parameters.extra());
    let [scale, ..] = parameters.scales();
    for [to, from, ..] in machine.outer(0) {
        match machine.primitive.operation {
            Operation::Quantize => {
                machine.put_integer(to, libm::roundf(machine.float(A, from) / step) as i64)
            }
            Operation::QuantizeEven => {
                machine.put_integer(to, libm::roundevenf(machine.float(A, from) * step) as i64)
            }
            Operation::Dequantize => machine.put_float(to, machine.float(A, from) * step),
            Operation::Requantize => {
                machine.put_integer(to, scale.apply(machine.integer(A, from) as i32).into())
            }
            _ if machine.is_float(OUT) => machine.put_float(to, machine.float(A, from)),
            _ => machine.put_bits(to, machine.integer(A, from)),
        }
    }
}

pub fn scaled(machine: &mut Machine<'_>) -> Result<(), Fault> {
    use Operation::*;
    let parameters = machine.primitive.parameters;
    let [out_scale, a_scale, b_scale] = parameters.scales();
    for at in machine.outer(0) {
        let [a, b] = [A, B].map(|slot| machine.integer(slot, at[slot]) as i32);
        let aligned =
            |scale: Scale, value: i32| scale.apply(value.unbounded_shl(parameters.extra()));
        let difference = || aligned(a_scale, a).wrapping_sub(aligned(b_scale, b));
        let result = match machine.primitive.operation {
            ScaledAdd => out_scale.apply(aligned(a_scale, a).wrapping_add(aligned(b_scale, b))),
            ScaledSub => out_scale.apply(difference()),
            ScaledSquaredDifference => out_scale.apply(difference().wrapping_pow(2)),
            ScaledMul => out_scale.apply(a.wrapping_mul(b)),
            ScaledDiv => divide(a, b, out_scale)?,
            _ if a >= 0 => a_scale.apply(a),
            _ => b_scale.apply(a.wrapping_mul(b)),
        };
        machine.put_integer(at[OUT], result.into());
    }
    Ok(())
}

fn divide(a: i32, b: i32, scale: Scale) -> Result<i32, Fault> {
    if b == 0 {
        return Err(Fault::DivisionByZero);
    }
    let a = a.wrapping_mul(b.signum());
    let (inverse, zeros) = reciprocal(b.wrapping_abs());
    let headroom = (a ^ a >> 31).leading_zeros().cast_signed() - 1;
    let shift = scale.shift.saturating_sub(31 - zeros + headroom);
    let quotient = multiply(a << headroom, inverse);
    Ok(match shift {
        // The reference's rounding mask overflows here. On Arm that leaves one step, even of a 0.
        ..=-32 if multiply(quotient, scale.multiplier) < 0 => -1,
        ..=-32 => 1,
        _ => Scale { shift, ..scale }.apply(quotient),
    })
}

pub fn plain(machine: &mut Machine<'_>) -> Result<(), Fault> {
    let operation = machine.primitive.operation;
    for at in machine.outer(0) {
        if machine.is_float(A) {
            let [a, b] = [A, B].map(|slot| machine.float(slot, at[slot]));
            machine.put_float(at[OUT], on_floats(operation, a, b));
        } else {
            let [a, b] = [A, B].map(|slot| machine.integer(slot, at[slot]));
            machine.put_integer(at[OUT], on_integers(operation, a, b)?);
        }
    }
    Ok(())
}

fn on_floats(operation: Operation, a: f32, b: f32) -> f32 {
    use Operation::*;
    match operation {
        Add | WrappingAdd => a + b,
        Sub | WrappingSub => a - b,
        Mul | WrappingMul => a * b,
        Div => a / b,
        FloorDiv => libm::floor(f64::from(a) / f64::from(b)) as f32,
        Min if a < b => a,
        Max if a > b => a,
        Min | Max => b,
        Prelu if a >= 0.0 => a,
        Prelu => a * b,
        _ => (a - b) * (a - b),
    }
}

fn on_integers(operation: Operation, a: i64, b: i64) -> Result<i64, Fault> {
    use Operation::*;
    let result = match operation {
        Add | WrappingAdd => a.wrapping_add(b),
        Sub | WrappingSub => a.wrapping_sub(b),
        Mul | WrappingMul => a.wrapping_mul(b),
        Div | FloorDiv if b == 0 => return Err(Fault::DivisionByZero),
        Div => a.wrapping_div(b),
        FloorDiv => a.wrapping_div(b) - i64::from(a.wrapping_rem(b) != 0 && (a < 0) != (b < 0)),
        Min => a.min(b),
        Max => a.max(b),
        Prelu if a >= 0 => a,
        Prelu => a.wrapping_mul(b),
        _ => a.wrapping_sub(b).wrapping_pow(2),
    };
    let wraps =
        matches!(operation, WrappingAdd | WrappingSub | WrappingMul | WrappingSquaredDifference);
    Ok(if wraps { (result as i32).into() } else { result })
}

pub fn function(machine: &mut Machine<'_>) {
    use Operation::*;
    for [to, from, ..] in machine.outer(0) {
        let x = machine.float(A, from);
        let result = match machine.primitive.operation {
            Abs => x.abs(),
            Floor => libm::floorf(x),
            Sqrt => libm::sqrtf(x),
            Rsqrt => 1.0 / libm::sqrtf(x),
            HardSwish => x * (x + 3.0).clamp(0.0, 6.0) / 6.0,
            _ => x,
        };
        machine.put_float(to, result);
    }
}

pub fn exponential(machine: &mut Machine<'_>) {
    use Operation::*;
    for [to, from, ..] in machine.outer(0) {
        let x = machine.float(A, from);
        let result = match machine.primitive.operation {
            // The reference takes these two short cuts, which change the last bits.
            Logistic if x > 16.619_047 => 1.0,
            Logistic if x < -9.0 => EXP(x),
            Logistic => 1.0 / (1.0 + EXP(-x)),
            Tanh => TANH(x),
            _ => EXP(x),
        };
        machine.put_float(to, result);
    }
}

/// The table has the logistic function at each 1/24 from 0, and `tanh(x)` is `2 logistic(2x) - 1`.
pub fn sigmoid16(machine: &mut Machine<'_>) {
    let is_tanh = machine.primitive.operation == Operation::Tanh16;
    let [_, Scale { multiplier, shift }, _] = machine.primitive.parameters.scales();
    let shift = shift.unsigned_abs().min(62);
    let fraction_bits = if is_tanh { 8 } else { 9 };
    for at in machine.outer(0) {
        let entry = |index: i64| {
            i64::from(u16::from_le_bytes(machine.bytes(B, at[B] + 2 * index as usize)))
        };
        let product = i64::from(machine.integer(A, at[A]) as i16) * i64::from(multiplier);
        let x = (product + (1 << shift >> 1)) >> shift;
        let index = x.abs() >> fraction_bits;
        let fraction = x.abs() % (1 << fraction_bits);
        let level = match index {
            ..255 => (entry(index) << fraction_bits) + fraction * (entry(index + 1) - entry(index)),
            _ if is_tanh => 0xFFFF << 8,
            _ => 0x7FFF << 10,
        };
        let result = match (is_tanh, x >= 0) {
            (true, true) => (level - (1 << 23) + (1 << 7)) >> 8,
            (true, false) => ((1 << 23) - level + (1 << 7) - 1) >> 8,
            (false, true) => (level + (1 << 9)) >> 10,
            (false, false) => ((1 << 25) - level + (1 << 9) - 1) >> 10,
        };
        machine.put_integer(at[OUT], result);
    }
}
