//! Fixed-point multiplication and rounding.

use crate::stream::Cause;
use crate::stream::operation::{Rounding, Scale};

/// A scale with its rounding worked out.
#[derive(Clone, Copy)]
pub struct Scaler {
    pub multiplier: i64,
    pub shift: u32,
    /// What is added before the shift: to a positive product, and to a negative one.
    pub nudges: [i64; 2],
    /// Whether a negative value goes down or towards zero: no reference has told them apart.
    pub is_ambiguous: bool,
}

impl Scaler {
    pub fn new(Scale { multiplier, shift }: Scale, rounding: Rounding) -> Self {
        let half = (1_u64 << shift >> 1).cast_signed();
        let nudges = match rounding {
            Rounding::Double(earlier) if shift + earlier > 31 => {
                [1, -1].map(|sign| half + (sign << (30 - earlier)))
            }
            Rounding::Double(_) | Rounding::Natural => [half; 2],
            Rounding::Symmetric => [half, (half - 1).max(0)],
            Rounding::Down | Rounding::Truncate => [0; 2],
        };
        let is_ambiguous = rounding == Rounding::Truncate;
        Self { multiplier: multiplier.into(), shift, nudges, is_ambiguous }
    }

    /// Like [`Scaler::new`], but as in [`rescale`] a scale of one does not round.
    pub fn of(scale: Scale, rounding: Rounding) -> Self {
        if scale.is_unit() {
            Self::new(Scale::UNIT, Rounding::Down)
        } else {
            Self::new(scale, rounding)
        }
    }

    /// `value * multiplier / 2^shift`, rounded, and saturated to 64 bits.
    #[inline(always)]
    pub fn apply(self, value: i64) -> Result<i64, Cause> {
        if value.unsigned_abs() >= 1 << 29 || self.is_ambiguous {
            return self.apply_wide(value);
        }
        let [above, below] = self.nudges;
        Ok((value * self.multiplier + if value < 0 { below } else { above }) >> self.shift)
    }

    /// The same for any operands.
    fn apply_wide(self, value: i64) -> Result<i64, Cause> {
        let product = i128::from(value) * i128::from(self.multiplier);
        if self.is_ambiguous && product < 0 && product.trailing_zeros() < self.shift {
            return Err(Cause::Unsupported("truncation of a negative value".into()));
        }
        let scaled = (product + i128::from(self.nudges[usize::from(value < 0)])) >> self.shift;
        Ok(scaled.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }
}

pub fn rescale(values: &mut [i64], scale: Scale, rounding: Rounding) -> Result<(), Cause> {
    if !scale.is_unit() {
        let scaler = Scaler::new(scale, rounding);
        for value in values {
            *value = scaler.apply(*value)?;
        }
    }
    Ok(())
}

#[test]
fn each_rounding_treats_halves_in_its_own_way() {
    let quarter = Scale { multiplier: 1 << 30, shift: 32 };
    let scaled =
        |rounding| [-6, -2, 1, 2].map(|value| Scaler::new(quarter, rounding).apply(value).unwrap());
    assert_eq!(scaled(Rounding::Double(0)), [-2, -1, 1, 1]);
    assert_eq!(scaled(Rounding::Natural), [-1, 0, 0, 1]);
    assert_eq!(scaled(Rounding::Symmetric), [-2, -1, 0, 1]);
    assert_eq!(scaled(Rounding::Down), [-2, -1, 0, 0]);
}

#[test]
fn rounding_earlier_is_the_same_as_shifting_left_first() {
    let scaler = |shift, earlier| {
        Scaler::new(Scale { multiplier: 1_518_500_250, shift }, Rounding::Double(earlier))
    };
    for (value, shift) in (-255..=255).flat_map(|value| (9..20).map(move |shift| (value, shift))) {
        assert_eq!(scaler(shift, 20).apply(value), scaler(shift + 20, 0).apply(value << 20));
    }
}

#[test]
fn the_narrow_path_agrees_with_the_wide_one() {
    let values = [-(1 << 29) + 1, -77, -1, 0, 3, (1 << 29) - 1];
    for (value, shift) in
        values.into_iter().flat_map(|value| (0..64).map(move |shift| (value, shift)))
    {
        for (multiplier, rounding) in [
            (u32::MAX, Rounding::Double(0)),
            (1 << 30, Rounding::Double(15)),
            (12345, Rounding::Symmetric),
        ] {
            let scaler = Scaler::new(Scale { multiplier, shift }, rounding);
            assert_eq!(scaler.apply(value), scaler.apply_wide(value));
        }
    }
}
