//! The fixed-point functions of the reference kernels. They run here, once for each entry of a
//! table, so that firmware needs none of them.

use primitives::Scale;
use primitives::fixed::{multiply, shift_left, shift_right, two_over_one_plus};

/// A real number below 1, as a fraction of 31 bits.
fn fraction(real: f64) -> i32 {
    (real * 2_f64.powi(31)).round() as i32
}

/// `e^x` as a fraction, for an `x` that is not positive and has 4 or 5 whole bits.
fn exponential(x: i32, whole_bits: u32) -> i32 {
    let quarter = 1 << (29 - whole_bits);
    // Split `x` into `near`, which is between -1/4 and 0, less a whole number of quarters.
    let near = (x & (quarter - 1)) - quarter;
    let quarters = near.wrapping_sub(x) / quarter;

    // Taylor's series about -1/8, to the fourth power.
    let d = shift_left(near, whole_bits) + (1 << 28);
    let square = multiply(d, d);
    let higher = shift_right(multiply(square, square), 2) + multiply(square, d);
    let terms = d + shift_right(multiply(higher, fraction(1.0 / 3.0)) + square, 1);
    let centre = fraction((-0.125_f64).exp());
    let of_near = centre.wrapping_add(multiply(centre, terms));

    // Each bit of `quarters` brings a constant factor.
    let bits = (0..whole_bits + 2).filter(|bit| quarters >> bit & 1 == 1);
    let factors = bits.map(|bit| fraction((f64::from(1 << bit) / -4.0).exp()));
    if x == 0 { i32::MAX } else { factors.fold(of_near, multiply) }
}

/// The largest input that `scale` keeps within that many whole bits.
fn radius(whole_bits: i32, scale: Scale) -> i32 {
    (f64::from((1 << whole_bits) - 1) * 2_f64.powi(31 - whole_bits - scale.shift)) as i32
}

/// The int8 that stands for the logistic function or the hyperbolic tangent of `x` steps.
pub fn sigmoid(x: i32, step: f32, is_tanh: bool) -> i32 {
    let scale = Scale::of(f64::from(step) * 2_f64.powi(27));
    if x.abs() >= radius(4, scale) {
        return if x > 0 { 127 } else { -128 };
    }
    let x = scale.apply(x);
    // The tangent needs `e^(-2|x|)`. Reading the same bits with one more whole bit doubles them.
    let whole_bits = 4 + u32::from(is_tanh);
    let ratio = two_over_one_plus(exponential(x.wrapping_abs().wrapping_neg(), whole_bits));
    match (is_tanh, x.signum()) {
        (_, 0) => 0,
        (true, sign) => shift_right(sign * shift_left(ratio - (1 << 29), 2), 24),
        (false, 1) => shift_right(shift_left(ratio, 1), 23) - 128,
        (false, _) => shift_right(i32::MAX - shift_left(ratio, 1), 23) - 128,
    }
}

/// The multiplier and the right shift that bring an int16 to the units of the sigmoid's table.
pub fn sigmoid16_scale(step: f32, is_tanh: bool) -> Scale {
    /// The reference's kernel counts in these fractions of 1.
    const UNITS: f64 = 3.0 * 4096.0;
    /// How near to a whole number the reference needs a logarithm to be, to see a power of two.
    const LOG2_TOLERANCE: f32 = 1e-3;

    // A step of 1/4096 needs only the factor 3. For the tangent, so does twice that step.
    let doublings = step.log2() + 12.0;
    let whole = doublings.round();
    let is_power_of_two = (doublings - whole).abs() < LOG2_TOLERANCE;
    if is_power_of_two && (whole == 0.0 || is_tanh && whole == 1.0) {
        return Scale { multiplier: 3 << whole as u32, shift: 0 };
    }
    let multiplier = |shift: i32| f64::from(step) * UNITS * 2_f64.powi(shift);
    let fills_int16 = |&shift: &i32| multiplier(shift) > f64::from(i16::MAX) / 2.0;
    let shift = (0..31).find(fills_int16).unwrap_or(31);
    Scale { multiplier: multiplier(shift) as i32, shift: -shift }
}

/// `x * clamp(x + 3, 0, 6) / 6` in 16-bit arithmetic, from steps of `from` to steps of `to`.
pub fn hard_swish(x: i32, from: f32, to: f32) -> i32 {
    let narrow = |value: i64| value.clamp(i16::MIN.into(), i16::MAX.into()) as i32;
    let times = |value: i32, scale: Scale| {
        let multiplier = scale.multiplier.saturating_add(1 << 15) >> 16;
        narrow(((value * multiplier + (1 << 14)) >> 15).into())
    };
    let doubled = |value: i32, times: i32| narrow(i64::from(value) << times.min(31));
    let fine = x << 7;
    let [result, ramp] = [to, 3.0 / 32768.0].map(|unit| Scale::of((from / 128.0 / unit).into()));
    // From -1 at x = -3 to 1 at x = 3.
    let gate = match ramp.shift {
        1.. => doubled(times(doubled(fine, ramp.shift - 1), ramp), 1),
        _ => shift_right(times(fine, ramp), ramp.shift.unsigned_abs()),
    };
    let product = ((gate + (1 << 15)) >> 1) * times(fine, result) / (1 << 15);
    shift_right(product, result.shift.min(0).unsigned_abs())
}

/// `e^(-distance * step)` for each distance between two 8-bit values.
pub fn softmax_exponentials(step: f64) -> impl Iterator<Item = i32> {
    let scale = Scale::of((step * 2_f64.powi(26)).min(i32::MAX.into()));
    let entry = move |distance: i32| exponential(scale.apply(-distance), 5);
    (0..256).map(move |distance| if distance <= radius(5, scale) { entry(distance) } else { 0 })
}

/// A table for linear interpolation: 513 samples of a function whose values lie from -1 to 1.
/// They span the int16 inputs that have this `step` and this `zero` point.
pub fn interpolated(step: f32, zero: i32, function: fn(f32) -> f32) -> impl Iterator<Item = i16> {
    const INTERVALS: u16 = 512;
    let real_range = |step: f32, zero: i32| [-32768, 32767].map(|end| step * (end - zero) as f32);
    let [first, last] = real_range(step, zero);
    let [low, high] = real_range(2.0 / 65535.0, 0);
    let interval = (last - first) / f32::from(INTERVALS);
    let level = move |x: f32| function(x) * (65536.0 / (high - low));
    let sample = move |index: u16| {
        let start = first + f32::from(index) * interval;
        let end = first + f32::from(index + 1) * interval;
        let at_start = level(start).round();
        // The sample takes on half of the error that interpolation makes in mid-interval.
        let interpolated_middle = ((level(end) + at_start) / 2.0).round();
        let error = interpolated_middle - level(start + interval / 2.0).round();
        at_start - (error / 2.0).round()
    };
    (0..INTERVALS).map(sample).chain([level(last).round()]).map(|entry| entry as i16)
}
