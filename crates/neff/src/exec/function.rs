//! The activation engine's functions. The chip looks them up in tables; here they are computed.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E};

use libm::{atanf, erff, log1pf, logf, sinf, tanhf};

use super::bulk;
use crate::executable::step::{Lowered, unsupported};
use crate::isa::enums::Func;

/// The square root of 2 over pi.
const GAUSS: f32 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

pub fn named(function: Func) -> Lowered<fn(&mut [f32])> {
    macro_rules! functions {
        (|$x:ident| $($name:ident => $result:expr,)*) => {
            match function {
                Func::identity | Func::copy => Ok(|_| ()),
                Func::memset_zero => Ok(|values| values.fill(0.0)),
                $(Func::$name => Ok(|values| bulk::update(values, #[inline(always)] |$x: f32| $result)),)*
                _ => unsupported!("the function {function}"),
            }
        };
    }
    functions! { |x|
        relu => if x < 0.0 { 0.0 } else { x },
        sigmoid => sigmoid(x),
        silu => x * sigmoid(x),
        derivative_silu => sigmoid(x) * (1.0 + x * sigmoid(-x)),
        tanh => tanhf(x),
        exp => exp(x),
        ln => logf(x),
        softplus => softplus(x),
        mish => x * tanhf(softplus(x)),
        sin => sinf(x),
        arctan => atanf(x),
        erf => erff(x),
        derivative_erf => FRAC_2_SQRT_PI * exp(-x * x),
        gelu => x * normal(x),
        derivative_gelu => normal(x) + 0.5 * GAUSS * x * exp(-0.5 * x * x),
        gelu_apprx_tanh => 0.5 * x * (1.0 + tanhf(GAUSS * (x + 0.044_715 * x * x * x))),
        gelu_apprx_sigmoid => x * sigmoid(1.702 * x),
        sqrt => x.sqrt(),
        reciprocal => x.recip(),
        reciprocal_sqrt => x.sqrt().recip(),
        abs_reciprocal_sqrt => x.abs().sqrt().recip(),
        square => x * x,
        abs => x.abs(),
        sign => if x == 0.0 { 0.0 } else { x.signum() },
        is_finite => x.is_finite().into(),
    }
}

/// With no branch, so that its loops vectorise: `libm`'s took a sixth of a YOLOX network's run.
#[inline(always)]
fn exp(x: f32) -> f32 {
    /// Adding it rounds to an integer, which is then in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    /// Few enough bits that its product with the power is exact, and the rest of ln 2.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    const TAYLOR: [f32; 7] = [1. / 720., 1. / 120., 1. / 24., 1. / 6., 0.5, 1., 1.];

    let x = x.clamp(-105.0, 89.0);
    let rounded = x * LOG2_E + ROUNDER;
    let rest = LN_2.iter().fold(x, |rest, part| rest - (rounded - ROUNDER) * part);
    let series = TAYLOR.iter().fold(1. / 5040., |sum, term| sum * rest + term);
    // In two steps, since the power alone may not be a normal float.
    let power = rounded.to_bits().wrapping_sub(ROUNDER.to_bits()).cast_signed();
    let two_to = |power: i32| f32::from_bits((power.wrapping_add(127) << 23).cast_unsigned());
    series * two_to(power >> 1) * two_to(power - (power >> 1))
}

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    (1.0 + exp(-x)).recip()
}

fn softplus(x: f32) -> f32 {
    0.5 * (x + x.abs()) + log1pf(exp(-x.abs()))
}

/// The standard normal distribution's mass below `x`.
fn normal(x: f32) -> f32 {
    0.5 * (1.0 + erff(x * FRAC_1_SQRT_2))
}

#[test]
fn exp_is_within_two_steps_of_the_true_value() {
    for x in (-110_000..100_000).map(|thousandths| thousandths as f32 / 1000.0) {
        let exact = f64::from(x).exp() as f32;
        assert!(exp(x).to_bits().abs_diff(exact.to_bits()) <= 2, "{x}");
    }
    assert!(exp(f32::NAN).is_nan());
    assert_eq!([f32::NEG_INFINITY, 0.0, f32::INFINITY].map(exp), [0.0, 1.0, f32::INFINITY]);
}
