use super::bus::Bus;
use super::convolution::{tap_offsets, window_origins};
use crate::stream::Cause;
use crate::stream::operation::{Compute, Pool, Window};

/// Marks padding in the field. No element of up to 32 bits comes near it.
const PADDING: i64 = i64::MIN;

pub fn confirm(Compute { shape, window, .. }: &Compute, mode: Pool) -> Result<(), &'static str> {
    match mode {
        Pool::ReduceSum if window.extent != [1, 1] || window.is_padded() || shape.depth != 1 => {
            Err("a sum over channels with a kernel or several outputs")
        }
        _ if window.dilation != [1, 1] => Err("dilated pooling"),
        _ => Ok(()),
    }
}

/// The accumulators, as if they started empty.
pub fn run(compute: &Compute, mode: Pool, bus: &Bus<'_>) -> Result<Vec<i64>, Cause> {
    if mode == Pool::None {
        return Ok(vec![0; compute.shape.elements() as usize]);
    }
    let field = bus.load_field(compute, PADDING)?;
    Ok(match mode {
        Pool::ReduceSum => {
            let depth = compute.ifm.shape.depth;
            window_origins(compute).map(|origin| field[origin..][..depth].iter().sum()).collect()
        }
        Pool::ArgMax(axis) => {
            let first_best =
                |(best, at), tap, value| if value > best { (value, tap) } else { (best, at) };
            let columns = compute.window.extent[1];
            fold(compute, &field, (PADDING, 0), first_best, |(_, tap)| {
                ([tap / columns, tap % columns][axis] as i64) << 16
            })
        }
        // This is how a tensor is copied, or only rescaled.
        _ if compute.window == Window::POINT => field,
        Pool::Max => fold(compute, &field, PADDING, |most, _, value| value.max(most), |most| most),
        Pool::Min => {
            fold(compute, &field, i64::MAX, |least, _, value| value.min(least), |least| least)
        }
        Pool::Sum | Pool::None => fold(compute, &field, 0, |sum, _, value| sum + value, |sum| sum),
        Pool::Average => {
            let add = |(sum, count): (i64, i64), _, value| (sum + value, count + 1);
            // Halves go away from zero.
            fold(compute, &field, (0, 0), add, |(sum, count)| {
                (2 * sum + sum.signum() * count) / (2 * count.max(1))
            })
        }
    })
}

/// Folds each channel of each window. `step` gets the number of each tap that is not padding.
fn fold<T: Copy>(
    compute: &Compute,
    field: &[i64],
    empty: T,
    step: impl Fn(T, usize, i64) -> T,
    finish: impl Fn(T) -> i64,
) -> Vec<i64> {
    let depth = compute.shape.depth;
    let taps = tap_offsets(compute);
    let mut results = Vec::with_capacity(compute.shape.elements() as usize);
    let mut states = vec![empty; depth];
    for origin in window_origins(compute) {
        states.fill(empty);
        let pixels = taps.iter().map(|tap| &field[origin + tap..][..depth]).enumerate();
        for (tap, pixel) in pixels.filter(|(_, pixel)| pixel[0] != PADDING) {
            states
                .iter_mut()
                .zip(pixel)
                .for_each(|(state, &value)| *state = step(*state, tap, value));
        }
        results.extend(states.iter().map(|&state| finish(state)));
    }
    results
}
