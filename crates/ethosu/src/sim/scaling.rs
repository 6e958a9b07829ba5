//! Fixed-point multiplication and rounding.

use base::kernels::bulk;

use crate::stream::Cause;
use crate::stream::operation::{Rounding, Scale};

/// Below this magnitude, a value times any multiplier leaves room for any nudge in 64 bits.
const NARROW: u64 = 1 << 29;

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
        if value.unsigned_abs() >= NARROW || self.is_ambiguous {
            return self.apply_wide(value);
        }
        Ok(self.apply_narrow(value))
    }

    #[inline(always)]
    fn apply_narrow(self, value: i64) -> i64 {
        let [above, below] = self.nudges;
        (value * self.multiplier + if value < 0 { below } else { above }) >> self.shift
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
    if scale.is_unit() {
        return Ok(());
    }
    let scaler = Scaler::new(scale, rounding);
    if !scaler.is_ambiguous && are_narrow(values) {
        bulk::update(values, move |value| scaler.apply_narrow(value));
        return Ok(());
    }
    values.iter_mut().try_for_each(|value| scaler.apply(*value).map(|scaled| *value = scaled))
}

/// `values` has whole pixels, and `channels` a bias and a scale for each channel.
pub fn rescale_channels(values: &mut [i64], channels: &[(i64, Scaler)]) -> Result<(), Cause> {
    // A list for each field, as vectors want them.
    let list = |field: fn(&(i64, Scaler)) -> i64| Vec::from_iter(channels.iter().map(field));
    let biases = list(|(bias, _)| *bias);
    for pixel in values.chunks_exact_mut(channels.len()) {
        bulk::join(pixel, &biases, i64::wrapping_add);
    }
    if channels.iter().any(|(_, scaler)| scaler.is_ambiguous) || !are_narrow(values) {
        let mut pairs = values.iter_mut().zip(channels.iter().cycle());
        return pairs.try_for_each(|(value, (_, own))| own.apply(*value).map(|new| *value = new));
    }

    let multipliers = list(|(_, scaler)| scaler.multiplier);
    let shifts = list(|(_, scaler)| scaler.shift.into());
    let [above, below] = [list(|(_, own)| own.nudges[0]), list(|(_, own)| own.nudges[1])];
    let nudges = || above.iter().zip(&below);
    for pixel in values.chunks_exact_mut(channels.len()) {
        let fields = multipliers.iter().zip(&shifts).zip(nudges());
        bulk::run(
            #[inline(always)]
            || {
                for (value, ((&multiplier, &shift), (&above, &below))) in
                    pixel.iter_mut().zip(fields)
                {
                    let (shift, nudges) = (shift as u32, [above, below]);
                    *value = Scaler { multiplier, shift, nudges, is_ambiguous: false }
                        .apply_narrow(*value);
                }
            },
        );
    }
    Ok(())
}

/// Whether each is below [`NARROW`]. It has no early exit, so that it vectorises.
pub fn are_narrow(values: &[i64]) -> bool {
    bulk::run(
        #[inline(always)]
        || {
            let mut bits = 0;
            for value in values {
                bits |= value.unsigned_abs();
            }
            bits < NARROW
        },
    )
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

#[test]
fn whole_tensors_are_scaled_as_single_values_are() {
    let mut random = fastrand::Rng::with_seed(1);
    for bits in [8, 28, 29, 40, 63] {
        let channels = Vec::from_iter((0..19).map(|_| {
            let scale = Scale { multiplier: random.u32(..), shift: random.u32(..64) };
            (random.i64(-99..99), Scaler::new(scale, Rounding::Double(0)))
        }));
        let values = Vec::from_iter((0..3 * 19).map(|_| random.i64(..) >> (63 - bits)));
        let pairs = values.iter().zip(channels.iter().cycle());
        let expected = pairs.map(|(value, (bias, own))| own.apply_wide(value + bias).unwrap());
        let mut found = values.clone();
        rescale_channels(&mut found, &channels).unwrap();
        assert!(expected.eq(found));

        let scale = Scale { multiplier: random.u32(..), shift: random.u32(..64) };
        let scaler = Scaler::new(scale, Rounding::Symmetric);
        let mut found = values.clone();
        rescale(&mut found, scale, Rounding::Symmetric).unwrap();
        assert!(values.iter().map(|&value| scaler.apply_wide(value).unwrap()).eq(found));
    }
}
