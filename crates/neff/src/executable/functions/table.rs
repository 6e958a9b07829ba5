//! One activation function, as cubic pieces.
//!
//! An input's sign and exponent choose a control row. That names a run of buckets, and the bits of
//! the fraction that choose among them. Each bucket is a cubic.

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use base::kernels::bulk;

use super::profile::Entry;

/// Each row of either binary member.
pub const ROW_BYTES: usize = 32;
/// A control row has 11 bits for a bucket's number.
const MAX_BUCKETS: usize = 1 << 11;

/// The inputs that are taken through each step together.
const BATCH: usize = 256;

const SIGN_BIT: u32 = 1 << 31;
const FRACTION_BITS: u32 = 23;
const FRACTION: u32 = (1 << FRACTION_BITS) - 1;
const EXPONENTS: u32 = 256;
const EXPONENT_BIAS: i32 = 127;

/// The cubics of a set, which its functions share.
#[derive(Clone)]
pub struct Buckets {
    /// The array is as long as any index, so that the inner loop has no branch.
    cubics: Arc<[Cubic; MAX_BUCKETS]>,
    count: usize,
}

#[derive(Clone, Copy, Default)]
struct Cubic {
    /// From the constant up.
    coefficients: [f32; 4],
    /// The input at which its variable is 0.
    centre: f32,
}

impl Buckets {
    pub fn new(member: &[u8]) -> Self {
        let (rows, _) = member.as_chunks::<ROW_BYTES>();
        let mut cubics = [Cubic::default(); MAX_BUCKETS];
        for (cubic, row) in cubics.iter_mut().zip(rows) {
            let (words, _) = row.as_chunks();
            let [coefficients @ .., centre]: [f32; 5] =
                std::array::from_fn(|index| f32::from_le_bytes(words[index]));
            *cubic = Cubic { coefficients, centre };
        }
        Self { cubics: Arc::new(cubics), count: rows.len().min(MAX_BUCKETS) }
    }

    fn require(&self, bucket: u32) -> Result<(), String> {
        if bucket as usize >= self.count {
            return Err(format!("needs bucket {bucket}, and its set has {}", self.count));
        }
        Ok(())
    }
}

/// A control row's first word.
#[derive(Clone, Copy, Default)]
struct Control(u32);

impl Control {
    fn first_bucket(self) -> u32 {
        self.0 & 0x7FF
    }

    fn shift(self) -> u32 {
        self.0 >> 11 & 0x1F
    }

    fn bit_count(self) -> u32 {
        self.0 >> 16 & 0xFF
    }

    #[inline(always)]
    fn mask(self) -> u32 {
        1_u32.wrapping_shl(self.bit_count()) - 1
    }

    /// That of a mirrored input whose sign and exponent have chosen this control.
    #[inline(always)]
    fn bucket(self, bits: u32, [positive, negative]: [Side; 2]) -> u32 {
        let side = if bits & SIGN_BIT == 0 { positive } else { negative };
        if bits & !SIGN_BIT >= side.large_from {
            side.large_bucket
        } else {
            self.first_bucket() + ((bits & FRACTION) >> self.shift() & self.mask())
        }
    }
}

/// Gives every input the sign that a symmetric table has cubics for.
#[derive(Clone, Copy)]
struct Mirror {
    kept: u32,
    sign: u32,
}

impl Mirror {
    fn of(entry: &Entry) -> Self {
        match (entry.symmetry_opt_en, entry.symmetry_opt_use_neg_region) {
            (0, _) => Self { kept: u32::MAX, sign: 0 },
            (_, 0) => Self { kept: !SIGN_BIT, sign: 0 },
            _ => Self { kept: !SIGN_BIT, sign: SIGN_BIT },
        }
    }

    #[inline(always)]
    fn bits(self, input: f32) -> u32 {
        input.to_bits() & self.kept | self.sign
    }
}

/// How the inputs of one sign find their buckets.
#[derive(Clone, Copy)]
struct Side {
    small_below_exponent: u32,
    small_bucket: u32,
    /// The bits of the least magnitude that takes `large_bucket`.
    large_from: u32,
    large_bucket: u32,
    /// The control row that an exponent field of 0 would have.
    row_of_zero: i32,
}

impl Side {
    /// The positive side, then the negative.
    fn both(entry: &Entry) -> [Self; 2] {
        let row_of_zero = |base: u16| i32::from(base) - EXPONENT_BIAS - i32::from(entry.exp_offset);
        let magnitude = |exponent: u8, fraction: u32| {
            u32::from(exponent) << FRACTION_BITS | fraction & FRACTION
        };
        let positive = Self {
            small_below_exponent: entry.small_pos_signal_exp_threshold.into(),
            small_bucket: entry.pos_small_signal_pwl_control.into(),
            large_from: magnitude(
                entry.large_pos_signal_exp_threshold,
                entry.large_pos_signal_mantissa_threshold,
            ),
            large_bucket: entry.pos_large_signal_pwl_control.into(),
            row_of_zero: row_of_zero(entry.pwl_control_base_pos),
        };
        let negative = Self {
            small_below_exponent: entry.small_neg_signal_exp_threshold.into(),
            small_bucket: entry.neg_small_signal_pwl_control.into(),
            large_from: magnitude(
                entry.large_neg_signal_exp_threshold,
                entry.large_neg_signal_mantissa_threshold,
            ),
            large_bucket: entry.neg_large_signal_pwl_control.into(),
            row_of_zero: row_of_zero(entry.pwl_control_base_neg),
        };
        [positive, negative]
    }

    /// The control of the inputs with one exponent field that are not large. Every bucket that
    /// such an input can reach is there.
    fn control(self, exponent: u32, member: &[u8], buckets: &Buckets) -> Result<Control, String> {
        if exponent < self.small_below_exponent {
            buckets.require(self.small_bucket)?;
            return Ok(Control(self.small_bucket));
        }
        // Zero has a result of its own.
        let least = (exponent << FRACTION_BITS).max(1);
        if least >= self.large_from {
            return Ok(Control::default());
        }

        let (rows, _) = member.as_chunks::<ROW_BYTES>();
        let number = self.row_of_zero + exponent.cast_signed();
        let Some(&[a, b, c, d, ..]) = usize::try_from(number).ok().and_then(|row| rows.get(row))
        else {
            return Err(format!("needs control row {number}, and its set has {}", rows.len()));
        };
        let control = Control(u32::from_le_bytes([a, b, c, d]));
        if control.bit_count() > FRACTION_BITS {
            let bits = control.bit_count();
            return Err(format!("takes {bits} bits of a fraction in control row {number}"));
        }
        let greatest_fraction = (self.large_from - 1 - (exponent << FRACTION_BITS)).min(FRACTION);
        let last = (greatest_fraction >> control.shift()).min(control.mask());
        buckets.require(control.first_bucket() + last)?;
        Ok(control)
    }
}

/// A function that can be evaluated for every input.
pub struct Table {
    entry: Entry,
    buckets: Buckets,
    sides: [Side; 2],
    /// By the top nine bits of an input: its sign and its exponent.
    controls: Box<[Control; 2 * EXPONENTS as usize]>,
    is_exact: OnceLock<bool>,
}

impl Table {
    /// `control` is the set's member of control rows. The error says what the function lacks.
    pub fn new(entry: Entry, buckets: &Buckets, control: &[u8]) -> Result<Self, String> {
        let mut sides = Side::both(&entry);
        let mut controls = Box::new([Control::default(); _]);
        for (sign, side) in sides.iter_mut().enumerate() {
            let is_mirrored_away = entry.symmetry_opt_en != 0
                && (sign == 1) != (entry.symmetry_opt_use_neg_region != 0);
            if is_mirrored_away {
                continue;
            }
            // Being small comes before being large.
            side.large_from = side.large_from.max(side.small_below_exponent << FRACTION_BITS);
            buckets.require(side.large_bucket)?;
            // The last exponent is that of the infinities and NaN.
            for exponent in 0..EXPONENTS - 1 {
                controls[sign * EXPONENTS as usize + exponent as usize] =
                    side.control(exponent, control, buckets)?;
            }
        }
        Ok(Self { entry, buckets: buckets.clone(), sides, controls, is_exact: OnceLock::new() })
    }

    /// Replaces each value by the table's result. How the chip rounds inside a cubic is not known.
    /// Here each step is rounded to fp32.
    ///
    /// The look-ups have scalar loops of their own. In one loop with the arithmetic they become
    /// gathers, which take five times as long on a Xeon that has the microcode against Downfall.
    pub fn apply(&self, values: &mut [f32]) {
        let mirror = Mirror::of(&self.entry);
        let mut choices = [0; BATCH];
        let mut coefficients = [[0.0; 4]; BATCH];
        let mut results = [0.0; BATCH];
        for inputs in values.chunks_mut(BATCH) {
            let (choices, results) = (&mut choices[..inputs.len()], &mut results[..inputs.len()]);
            for (choice, &input) in choices.iter_mut().zip(&*inputs) {
                *choice = self.controls[(mirror.bits(input) >> FRACTION_BITS) as usize].0;
            }
            let sides = self.sides;
            bulk::join(choices, inputs, move |control, input| {
                Control(control).bucket(mirror.bits(input), sides)
            });
            for ((own, centre), &bucket) in
                coefficients.iter_mut().zip(&mut *results).zip(&*choices)
            {
                let cubic = self.buckets.cubics[bucket as usize % MAX_BUCKETS];
                (*own, *centre) = (cubic.coefficients, cubic.centre);
            }
            bulk::join(results, inputs, move |centre, input| {
                f32::from_bits(mirror.bits(input)) - centre
            });
            bulk::join(results, &coefficients, |step, [d0, d1, d2, d3]| {
                d0 + step * (d1 + step * (d2 + step * d3))
            });
            bulk::join(inputs, results, self.finisher(mirror));
        }
    }

    /// From an input and its cubic's value to its result.
    fn finisher(&self, mirror: Mirror) -> impl Fn(f32, f32) -> f32 {
        let entry = &self.entry;
        let sign = if entry.sym_invert_sign_point != 0 { SIGN_BIT } else { 0 };
        let [point, of_zero, of_highest, of_lowest, of_nan] = [
            entry.symmetry_point,
            entry.fzero_result,
            entry.fpinf_result,
            entry.fninf_result,
            entry.fnan_result,
        ]
        .map(f32::from_bits);
        #[inline(always)]
        move |input, value| match input {
            0.0 => of_zero,
            f32::INFINITY => of_highest,
            f32::NEG_INFINITY => of_lowest,
            _ if input.is_nan() => of_nan,
            _ if mirror.bits(input) == input.to_bits() => value,
            _ => f32::from_bits(value.to_bits() ^ sign) + point,
        }
    }

    /// The inputs that it was fitted to, unless that is all of them.
    pub fn valid_range(&self) -> Option<RangeInclusive<f32>> {
        let mut low = f32::from_bits(self.entry.lower_bound?);
        let mut high = f32::from_bits(self.entry.upper_bound?);
        if self.entry.symmetry_opt_en != 0 {
            high = high.abs().max(low.abs());
            low = -high;
        }
        let is_bounded = low > f32::MIN || high < f32::MAX;
        (low < high && is_bounded).then_some(low..=high)
    }

    /// Whether it has the results of its function's formula, as the tables of `copy` and `relu`
    /// do. Those have one cubic for each sign, so a few inputs of every size decide that.
    pub fn is_exact(&self, formula: fn(&mut [f32])) -> bool {
        const FRACTIONS: [u32; 3] = [0, 0x2A_AAAB, FRACTION];
        *self.is_exact.get_or_init(|| {
            let sizes = (0..2 * EXPONENTS).map(|top| top << FRACTION_BITS);
            let inputs = sizes.flat_map(|size| FRACTIONS.map(|low| f32::from_bits(size | low)));
            let mut results = Vec::from_iter(inputs);
            let mut own = results.clone();
            formula(&mut results);
            self.apply(&mut own);
            let mut pairs = own.into_iter().zip(results);
            pairs.all(|(own, result)| own == result || (own.is_nan() && result.is_nan()))
        })
    }
}
