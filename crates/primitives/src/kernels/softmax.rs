use super::EXP;
use crate::LOOPS;
use crate::fixed::{multiply, reciprocal, shift_right};
use crate::machine::{A, B, C, Machine, OUT, Point, Points};

pub fn float(machine: &mut Machine<'_>) {
    let beta = f32::from_bits(machine.primitive.parameters.extra());
    for row in rows(machine) {
        let top = row.clone().fold(f32::MIN, |top, at| top.max(machine.float(A, at[A])));
        let power = |machine: &Machine<'_>, at: Point| EXP((machine.float(A, at[A]) - top) * beta);
        let sum = row.clone().fold(0.0, |sum, at| sum + power(machine, at));
        row.for_each(|at| machine.put_float(at[OUT], power(machine, at) / sum));
    }
}

pub fn eight_bits(machine: &mut Machine<'_>) {
    const WHOLE_BITS: i32 = 12;
    let output_bits = 8 * machine.primitive.operands[OUT].element.width() as i32;
    for row in rows(machine) {
        let top = greatest(machine, row.clone());
        let power = |machine: &Machine<'_>, at: Point| {
            let distance = top.wrapping_sub(machine.integer(A, at[A])) as u8;
            i32::from_le_bytes(machine.bytes(B, at[B] + 4 * usize::from(distance)))
        };
        let powers = row.clone().map(|at| shift_right(power(machine, at), WHOLE_BITS as u32));
        let (inverse, zeros) = reciprocal(powers.fold(0, i32::wrapping_add));
        let shift = (WHOLE_BITS - zeros + 31 - output_bits).max(0).unsigned_abs();
        for at in row {
            let share = shift_right(multiply(inverse, power(machine, at)), shift);
            machine.put_integer(at[OUT], share.into());
        }
    }
}

pub fn sixteen_bits(machine: &mut Machine<'_>) {
    let scale = machine.primitive.parameters.scales()[A];
    for row in rows(machine) {
        let top = greatest(machine, row.clone());
        let power = |machine: &Machine<'_>, at: Point| {
            let exponent = scale.apply(machine.integer(A, at[A]).wrapping_sub(top) as i32);
            interpolate(machine, B, at, i64::from(exponent) + i64::from(i16::MAX))
        };
        let sum = row.clone().map(|at| power(machine, at) as u32).fold(0, u32::wrapping_add);
        let zeros = sum.leading_zeros().clamp(1, 30);
        // From 1 to 2 with 16 bits of fraction, and then centred on the table's 0.
        let normal = ((i64::from(sum) << (zeros - 1)) + (1 << 13)) >> 14;
        for at in row {
            let product = power(machine, at) * interpolate(machine, C, at, normal - (3 << 15));
            machine.put_integer(at[OUT], (product + (1 << (30 - zeros))) >> (31 - zeros));
        }
    }
}

fn rows<'a>(machine: &Machine<'a>) -> impl Iterator<Item = Points<'a>> + use<'a> {
    let primitive = machine.primitive;
    machine.outer(1).map(move |start| Points::new(primitive, start, LOOPS - 1..LOOPS))
}

fn greatest(machine: &Machine<'_>, row: Points<'_>) -> i64 {
    row.map(|at| machine.integer(A, at[A])).fold(i64::MIN, i64::max)
}

fn interpolate(machine: &Machine<'_>, table: usize, at: Point, x: i64) -> i64 {
    let x = x.clamp(i16::MIN.into(), i16::MAX.into());
    let address = at[table] + 2 * (256 + (x >> 7)) as usize;
    let [low, high] = [0, 2].map(|next| i16::from_le_bytes(machine.bytes(table, address + next)));
    i64::from(low) + ((i64::from(high.wrapping_sub(low)) * (x & 127) + 64) >> 7)
}
