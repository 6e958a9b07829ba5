//! Fixed-point arithmetic that rounds as TensorFlow Lite's reference kernels do.
//!
//! Where those overflow, or shift too far, these wrap or shift all the way.

/// The real number `multiplier * 2^(shift - 31)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scale {
    /// A fraction of 31 bits.
    pub multiplier: i32,
    /// To the left.
    pub shift: i32,
}

impl Scale {
    /// The nearest to a real number that is not negative.
    pub fn of(real: f64) -> Self {
        let (fraction, shift) = libm::frexp(real);
        let rounded = libm::round(fraction * f64::from(1_u32 << 31)) as i64;
        match i32::try_from(rounded).map_or((1 << 30, shift + 1), |multiplier| (multiplier, shift))
        {
            (_, ..-31) => Self::default(),
            (multiplier, shift) => Self { multiplier, shift },
        }
    }

    /// Rounds twice: the product, and then the shift.
    pub fn apply(self, value: i32) -> i32 {
        let raised = value.unbounded_shl(self.shift.max(0).unsigned_abs());
        shift_right(multiply(raised, self.multiplier), self.shift.min(0).unsigned_abs())
    }

    /// For a sum of 48 bits. Rounds once, but keeps only 16 bits of the multiplier.
    pub fn apply_wide(self, value: i64) -> i32 {
        let multiplier = (self.multiplier.saturating_add(1 << 15) >> 16).into();
        let shift = 15_i32.saturating_sub(self.shift).clamp(1, 62);
        (value.wrapping_mul(multiplier).wrapping_add(1 << (shift - 1)) >> shift) as i32
    }
}

/// The product of two fractions of 31 bits. Halves round up.
pub fn multiply(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b) + (1 << 30)) >> 31).min(i32::MAX.into()) as i32
}

/// Divides by `2^shift`. Halves round away from zero.
pub fn shift_right(value: i32, shift: u32) -> i32 {
    let value = i64::from(value);
    let shift = shift.min(62);
    let nudge = (1_i64 << shift >> 1) - i64::from(value < 0 && shift > 0);
    ((value + nudge) >> shift) as i32
}

/// Multiplies by `2^shift`, and saturates. `shift` must be below 31.
pub fn shift_left(value: i32, shift: u32) -> i32 {
    value.saturating_mul(1 << shift)
}

/// `2 / (1 + x)` with two whole bits, for a fraction `x` from 0 to 1, by Newton's method.
pub fn two_over_one_plus(x: i32) -> i32 {
    const ONE: i32 = 1 << 29;
    // 48/17 and -32/17: the line that is nearest to the reciprocal between 1/2 and 1.
    const LINE: [i32; 2] = [1_515_870_810, -1_010_580_540];
    let half = ((i64::from(x) + (1 << 31)) >> 1) as i32;
    (0..3).fold(LINE[0].wrapping_add(multiply(half, LINE[1])), |guess, _| {
        let error = ONE.wrapping_sub(multiply(half, guess));
        guess.wrapping_add(shift_left(multiply(guess, error), 2))
    })
}

/// For a positive value: a fraction, and the leading zeros that were taken off to get it.
pub(crate) fn reciprocal(value: i32) -> (i32, i32) {
    let zeros = value.leading_zeros();
    (shift_left(two_over_one_plus(value.unbounded_shl(zeros) & i32::MAX), 1), zeros.cast_signed())
}

#[test]
fn ties_round_as_the_reference_does() {
    assert_eq!([5, -5, 6, -6, -7].map(|value| shift_right(value, 2)), [1, -1, 2, -2, -2]);
    assert_eq!([3, -3].map(|value| multiply(value, 1 << 30)), [2, -1]);
    assert_eq!(multiply(i32::MIN, i32::MIN), i32::MAX);
    assert_eq!(Scale::of(0.999_999_999_9), Scale { multiplier: 1 << 30, shift: 1 });
    assert_eq!(Scale::of(1e-12), Scale::default());
}
