use super::bus::Bus;
use super::convolution::{tap_offsets, window_origins};
use super::scaling::saturate;
use crate::stream::Cause;
use crate::stream::operation::{Compute, Pool, Scale};

/// Marks padding in the field. No 8-bit or 16-bit element less its zero point comes near it.
const PADDING: i32 = i32::MIN;

pub fn confirm(compute: &Compute, mode: Pool) -> Result<(), &'static str> {
    let Compute { ifm, ofm, window, output, .. } = compute;
    match mode {
        Pool::ReduceSum
            if window.extent != [1, 1] || window.is_padded() || ofm.shape.depth != 1 =>
        {
            Err("a sum over channels with a kernel or several outputs")
        }
        Pool::Max | Pool::Average if ifm.element.bytes == 4 => Err("pooling of 32-bit input"),
        Pool::Average if output.scale.is_none() && !window.is_padded() => {
            Err("an average with per-channel scales")
        }
        _ if window.dilation != [1, 1] => Err("dilated pooling"),
        _ => Ok(()),
    }
}

/// Each output, scaled but not yet offset or clamped.
pub fn run(compute: &Compute, mode: Pool, bus: &Bus<'_>) -> Result<Vec<i32>, Cause> {
    let field = bus.load_field(compute, PADDING)?;
    let (depth, taps) = (compute.ifm.shape.depth, tap_offsets(compute));
    // Unlike an elementwise operation, a sum keeps its multiplier on 32-bit input.
    let scale = compute.output.scale.unwrap_or(Scale::UNIT);
    let scaled = |sum| scale.apply(sum, compute.output.rounding).map(saturate);

    let mut results = Vec::with_capacity(compute.ofm.shape.elements() as usize);
    for origin in window_origins(compute) {
        if mode == Pool::ReduceSum {
            results.push(scaled(field[origin..][..depth].iter().copied().map(i64::from).sum())?);
            continue;
        }
        for channel in origin..origin + depth {
            let values = taps.iter().map(|tap| field[channel + tap]);
            if mode == Pool::Max {
                results.push(values.max().unwrap_or(PADDING));
                continue;
            }
            let real = values.filter(|&value| value != PADDING);
            let (sum, count) =
                real.fold((0, 0), |(sum, count), value| (sum + i64::from(value), count + 1));
            // With padding the divisor varies, so the hardware divides, halves away from zero.
            let divided = || saturate((2 * sum + sum.signum() * count) / (2 * count.max(1)));
            results.push(if compute.window.is_padded() { divided() } else { scaled(sum)? });
        }
    }
    Ok(results)
}
