use super::bus::Bus;
use super::kernel::Kernel;
use super::scaling::saturate;
use crate::stream::Cause;
use crate::stream::operation::{Compute, Kind, Weights};

pub fn confirm(compute: &Compute, weights: &Weights) -> Result<(), &'static str> {
    match () {
        () if compute.ifm.element.bytes == 4 => Err("convolution of 32-bit input"),
        () if compute.output.scale.is_some() => Err("convolution with a global scale"),
        () if weights.small_subkernels => Err("4x4 kernel decomposition"),
        () => Ok(()),
    }
}

/// Each output, scaled but not yet offset or clamped.
pub fn run(compute: &Compute, kernel: &Kernel, bus: &Bus<'_>) -> Result<Vec<i32>, Cause> {
    #[cfg(target_arch = "x86_64")]
    if let Some(results) = super::avx2::run(compute, kernel, bus) {
        return results;
    }
    run_portably(compute, kernel, bus)
}

pub fn run_portably(compute: &Compute, kernel: &Kernel, bus: &Bus<'_>) -> Result<Vec<i32>, Cause> {
    let field = bus.load_field::<i32>(compute, 0)?;
    let (inputs, outputs) = (compute.ifm.shape.depth, compute.ofm.shape.depth);
    let depthwise = matches!(&compute.kind, Kind::Convolution(weights) if weights.depthwise);
    let taps = tap_offsets(compute);
    let mut results = Vec::with_capacity(compute.ofm.shape.elements() as usize);
    for origin in window_origins(compute) {
        let mut sums = kernel.biases.clone();
        let mut rows = kernel.weights.chunks_exact(outputs);
        for pixel in taps.iter().map(|tap| &field[origin + tap..][..inputs]) {
            if depthwise {
                let products = pixel.iter().zip(rows.next().unwrap_or_default());
                sums.iter_mut()
                    .zip(products)
                    .for_each(|(sum, (&x, &weight))| *sum += i64::from(x) * i64::from(weight));
                continue;
            }
            for (&x, row) in pixel.iter().zip(&mut rows) {
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, &weight)| *sum += i64::from(x) * i64::from(weight));
            }
        }
        for (sum, scale) in sums.into_iter().zip(&kernel.scales) {
            results.push(saturate(scale.apply(sum, compute.output.rounding)?));
        }
    }
    Ok(results)
}

/// For each output pixel, the index in the field of its window's first element.
pub fn window_origins(compute: &Compute) -> impl Iterator<Item = usize> {
    let Compute { ifm, ofm, window, .. } = compute;
    let (pixel, row) = (ifm.shape.depth, window.field(ofm.shape)[1] * ifm.shape.depth);
    let rows = (0..ofm.shape.height).map(move |y| y * window.stride[0] * row);
    rows.flat_map(move |start| {
        (0..ofm.shape.width).map(move |x| start + x * window.stride[1] * pixel)
    })
}

/// For each tap, how far its pixel is from the window's first element.
pub fn tap_offsets(compute: &Compute) -> Vec<usize> {
    let Compute { ifm, ofm, window, .. } = compute;
    let along = |axis: usize| (0..window.extent[axis]).step_by(window.dilation[axis]);
    let width = window.field(ofm.shape)[1];
    along(0).flat_map(|y| along(1).map(move |x| (y * width + x) * ifm.shape.depth)).collect()
}
