use crate::machine::{A, B, C, Machine, OUT, Point};
use crate::{Element, LOOPS, Operand, Operation, Primitive, Scale};

/// Of two bytes, each less its zero point.
const PRODUCTS_IN_32_BITS: usize = (i32::MAX / (255 * 255)) as usize;

pub fn sum(machine: &mut Machine<'_>) {
    let Primitive { operation, inner, counts, parameters, .. } = *machine.primitive;
    let inner = usize::from(inner);
    let is_average = operation == Operation::Average;
    let count =
        counts[LOOPS - inner..].iter().fold(1, |all: i64, &count| all.saturating_mul(count.into()));
    for at in machine.outer(inner) {
        let window = machine.points(at, LOOPS - inner..LOOPS);
        if machine.is_float(A) {
            let sum = window.fold(0.0, |sum, at| sum + machine.float(A, at[A]));
            machine.put_float(at[OUT], if is_average { sum / count as f32 } else { sum });
        } else {
            let sum = window.fold(0_i64, |sum, at| sum.wrapping_add(machine.integer(A, at[A])));
            let scaled = || parameters.scales()[OUT].apply(sum as i32).into();
            machine.put_integer(
                at[OUT],
                if is_average { divide_rounding(sum, count) } else { scaled() },
            );
        }
    }
}

/// Halves round away from zero.
pub fn divide_rounding(sum: i64, count: i64) -> i64 {
    sum.wrapping_add(sum.signum() * (count / 2)) / count
}

pub fn extreme(machine: &mut Machine<'_>) {
    use Operation::*;
    let operation = machine.primitive.operation;
    let inner = usize::from(machine.primitive.inner);
    for at in machine.outer(inner) {
        let is_less = |[low, high]: [usize; 2]| match machine.is_float(A) {
            true => machine.float(A, low) < machine.float(A, high),
            false => machine.integer(A, low) < machine.integer(A, high),
        };
        let window = (0..).zip(machine.points(at, LOOPS - inner..LOOPS).map(|at| at[A]));
        let (position, best) = window.fold((0, at[A]), |best, next| {
            let is_greatest = matches!(operation, Greatest | ArgMax);
            let pair = if is_greatest { [best.1, next.1] } else { [next.1, best.1] };
            if is_less(pair) { next } else { best }
        });
        match operation {
            ArgMax | ArgMin => machine.put_bits(at[OUT], position),
            _ if machine.is_float(A) => machine.put_float(at[OUT], machine.float(A, best)),
            _ => machine.put_integer(at[OUT], machine.integer(A, best)),
        }
    }
}

pub fn dot(machine: &mut Machine<'_>) {
    let operation = machine.primitive.operation;
    let inner = usize::from(machine.primitive.inner);
    let rows = ByteRows::of(machine.primitive);
    for at in machine.outer(inner) {
        let word = |index: usize| i32::from_le_bytes(machine.bytes(C, at[C] + 4 * index));
        if machine.is_float(A) {
            let window = machine.points(at, LOOPS - inner..LOOPS);
            let sum =
                window.fold(0.0, |sum, at| sum + machine.float(A, at[A]) * machine.float(B, at[B]));
            machine.put_float(at[OUT], sum + f32::from_bits(word(0).cast_unsigned()));
        } else {
            let bias = i64::from_le_bytes(machine.bytes(C, at[C]));
            let sum = bias.wrapping_add(sum_of_products(machine, at, inner, rows.as_ref()));
            let scale = Scale { multiplier: word(2), shift: word(3) };
            let is_wide = operation == Operation::WideDot;
            let result = if is_wide { scale.apply_wide(sum) } else { scale.apply(sum as i32) };
            machine.put_integer(at[OUT], result.into());
        }
    }
}

fn sum_of_products(
    machine: &Machine<'_>,
    from: Point,
    inner: usize,
    rows: Option<&ByteRows>,
) -> i64 {
    let Some(rows) = rows else {
        let product = |at: Point| machine.integer(A, at[A]).wrapping_mul(machine.integer(B, at[B]));
        return machine.points(from, LOOPS - inner..LOOPS).map(product).fold(0, i64::wrapping_add);
    };
    let memories = [machine.memory(A), machine.memory(B)];
    let of_row = |at: Point| i64::from(rows.dot(memories, [at[A], at[B]]));
    match inner {
        1 => of_row(from),
        _ => machine.points(from, LOOPS - inner..LOOPS - 1).map(of_row).fold(0, i64::wrapping_add),
    }
}

/// The innermost loop of a product of two int8 tensors, which is most of a network's work.
struct ByteRows {
    length: usize,
    strides: [isize; 2],
    zero_points: [i16; 2],
}

impl ByteRows {
    fn of(Primitive { inner, counts, operands: [_, a, b, _], .. }: &Primitive) -> Option<Self> {
        let length = counts[LOOPS - 1] as usize;
        let is_of_bytes = |operand: &Operand| {
            operand.element == Element::Int8 && i8::try_from(operand.zero_point).is_ok()
        };
        let suits = *inner > 0 && length <= PRODUCTS_IN_32_BITS && is_of_bytes(a) && is_of_bytes(b);
        suits.then(|| Self {
            length,
            strides: [a, b].map(|operand| operand.strides[LOOPS - 1] as isize),
            zero_points: [a, b].map(|operand| operand.zero_point as i16),
        })
    }

    fn dot(&self, [a, b]: [&[u8]; 2], [mut in_a, mut in_b]: [usize; 2]) -> i32 {
        let Self { mut length, strides, zero_points } = *self;
        let factor = |value: i16, side: usize| i32::from(value.wrapping_sub(zero_points[side]));
        let product = |a: i16, b: i16| factor(a, 0) * factor(b, 1);
        let mut sum = 0;
        if strides == [1, 1] {
            // Read as words, the factors stay in 16 bits. That doubles the speed of SSE2's code.
            let [a, b] = [&a[in_a..], &b[in_b..]].map(|row| row[..length].as_chunks().0);
            for (&a, &b) in a.iter().zip(b) {
                let [a, b] = [a, b].map(i16::from_le_bytes);
                sum += product(a << 8 >> 8, b << 8 >> 8) + product(a >> 8, b >> 8);
            }
            in_a += 2 * a.len();
            in_b += 2 * b.len();
            length %= 2;
        }
        for _ in 0..length {
            sum += product(a[in_a].cast_signed().into(), b[in_b].cast_signed().into());
            in_a = in_a.wrapping_add_signed(strides[0]);
            in_b = in_b.wrapping_add_signed(strides[1]);
        }
        sum
    }
}
