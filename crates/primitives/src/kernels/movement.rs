use crate::machine::{A, B, C, Machine, OUT};
use crate::{Axis, Fault};

pub fn copy(machine: &mut Machine<'_>) {
    machine.outer(0).for_each(|at| machine.put_run(at[OUT], at[A]));
}

pub fn gather(machine: &mut Machine<'_>) -> Result<(), Fault> {
    let primitive = machine.primitive;
    let width = primitive.operands[B].element.width();
    for at in machine.outer(0) {
        let mut from = at[A];
        for (number, axis) in primitive.parameters.axes().enumerate() {
            from += along(axis, machine.integer(B, at[B] + number * width))?;
        }
        machine.put_run(at[OUT], from);
    }
    Ok(())
}

pub fn nearest(machine: &mut Machine<'_>) -> Result<(), Fault> {
    let primitive = machine.primitive;
    for at in machine.outer(0) {
        let mut from = at[A];
        for (slot, axis) in [B, C].into_iter().zip(primitive.parameters.axes()) {
            from += along(axis, machine.integer(slot, at[slot]))?;
        }
        machine.put_run(at[OUT], from);
    }
    Ok(())
}

pub fn bilinear(machine: &mut Machine<'_>) -> Result<(), Fault> {
    const ONE: i64 = 1 << 10;
    let primitive = machine.primitive;
    for at in machine.outer(0) {
        let mut samples = [([0; 2], 0); 2];
        for ((sample, slot), axis) in
            samples.iter_mut().zip([B, C]).zip(primitive.parameters.axes())
        {
            let word = |index: usize| i32::from_le_bytes(machine.bytes(slot, at[slot] + 4 * index));
            *sample = ([along(axis, word(0).into())?, along(axis, word(1).into())?], word(2));
        }
        let [(rows, down), (columns, right)] = samples;
        // In the order in which the reference adds floats.
        let corners =
            [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(y, x)| (y, x, at[A] + rows[y] + columns[x]));
        if machine.is_float(A) {
            let weights = [down, right]
                .map(|bits| f32::from_bits(bits as u32))
                .map(|weight| [1.0 - weight, weight]);
            let terms =
                corners.map(|(y, x, from)| machine.float(A, from) * weights[0][y] * weights[1][x]);
            let sum: f32 = terms.into_iter().fold(0.0, |sum, term| sum + term);
            machine.put_unclamped(at[OUT], sum);
        } else {
            let weights = [down, right].map(|weight| [ONE - i64::from(weight), i64::from(weight)]);
            let sum = corners.into_iter().fold(0_i64, |sum, (y, x, from)| {
                sum.wrapping_add(
                    machine.integer(A, from).wrapping_mul(weights[0][y] * weights[1][x]),
                )
            });
            machine.put_bits(at[OUT], super::reduce::divide_rounding(sum, ONE * ONE));
        }
    }
    Ok(())
}

/// The bytes from the start of an axis to an index.
fn along(Axis { length, stride }: Axis, index: i64) -> Result<usize, Fault> {
    let inside = u32::try_from(index).ok().filter(|&index| index < length);
    Ok(inside.ok_or(Fault::Index { index, length })? as usize * stride as usize)
}
