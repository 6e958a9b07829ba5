//! Fixed-point multiplication and rounding.

use crate::stream::Cause;
use crate::stream::operation::{Rounding, Scale};

impl Scale {
    pub const UNIT: Self = Self { multiplier: 1, shift: 0 };

    /// `value * multiplier / 2^shift`, rounded, and saturated to 64 bits.
    ///
    /// Double rounding imitates TensorFlow Lite, which rounds once at bit 31 and again at the end.
    #[inline(always)]
    pub fn apply(self, value: i64, rounding: Rounding) -> Result<i64, Cause> {
        if value.unsigned_abs() >= 1 << 29 || self.shift > 62 || rounding == Rounding::Truncate {
            return self.apply_wide(value, rounding);
        }
        let product = value * i64::from(self.multiplier);
        let away = if rounding == Rounding::Double && self.shift > 31 {
            (product >> 63 | 1) << 30
        } else {
            0
        };
        Ok((product + (1 << self.shift >> 1) + away) >> self.shift)
    }

    /// The same for any operands.
    fn apply_wide(self, value: i64, rounding: Rounding) -> Result<i64, Cause> {
        let product = i128::from(value) * i128::from(self.multiplier);
        let half = (1 << self.shift) >> 1;
        let nudge = match rounding {
            Rounding::Double if self.shift > 31 => {
                half + if product < 0 { -1 << 30 } else { 1 << 30 }
            }
            Rounding::Double | Rounding::Natural => half,
            // Towards zero or downwards: no reference model has told them apart.
            Rounding::Truncate if product < 0 && product.trailing_zeros() < self.shift => {
                return Err(Cause::Unsupported("truncation of a negative value".into()));
            }
            Rounding::Truncate => 0,
        };
        Ok(((product + nudge) >> self.shift).clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    /// With 32-bit inputs an elementwise operation has no multiplier to spare, and only shifts.
    pub fn for_input_bytes(self, bytes: usize) -> Self {
        if bytes == 4 { Self { multiplier: 1, ..self } } else { self }
    }
}

#[inline]
pub fn saturate(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

#[test]
fn double_rounding_takes_halves_away_from_zero() {
    let quarter = Scale { multiplier: 1 << 30, shift: 32 };
    let scaled = |rounding| [-6, -2, 1, 2].map(|value| quarter.apply(value, rounding).unwrap());
    assert_eq!(scaled(Rounding::Double), [-2, -1, 1, 1]);
    assert_eq!(scaled(Rounding::Natural), [-1, 0, 0, 1]);
}

#[test]
fn the_narrow_path_agrees_with_the_wide_one() {
    for (value, shift) in [-(1 << 29) + 1, -77, -1, 0, 3, (1 << 29) - 1]
        .into_iter()
        .flat_map(|value| (0..64).map(move |shift| (value, shift)))
    {
        for (multiplier, rounding) in
            [(u32::MAX, Rounding::Double), (1 << 30, Rounding::Double), (12345, Rounding::Natural)]
        {
            let scale = Scale { multiplier, shift };
            assert_eq!(scale.apply(value, rounding), scale.apply_wide(value, rounding));
        }
    }
}
