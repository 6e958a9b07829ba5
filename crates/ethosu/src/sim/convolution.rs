use super::bus::Bus;
use super::kernel::Kernel;
use crate::stream::operation::{Compute, Kind};
use crate::stream::{Cause, Element};

pub fn confirm(Compute { ifm, ifm2, kind, .. }: &Compute) -> Result<(), &'static str> {
    if ifm.element.bytes > 2 {
        return Err("convolution of 32-bit input");
    }
    if let Kind::Product = kind
        && let Some(matrix) = ifm2
        && !matrix.fits(Element::INT16)
    {
        return Err("a matrix product whose weights pass 16 bits");
    }
    Ok(())
}

/// The sums of products, with no bias.
pub fn run(compute: &Compute, kernel: &Kernel, bus: &Bus<'_>) -> Result<Vec<i64>, Cause> {
    let field = bus.load_field::<i32>(compute, 0)?;
    let inputs = compute.ifm.shape.depth;
    let outputs = compute.shape.depth;
    let taps = tap_offsets(compute);
    let mut results = vec![0; compute.shape.elements() as usize];
    for (origin, sums) in window_origins(compute).zip(results.chunks_exact_mut(outputs)) {
        let mut rows = kernel.weights.chunks_exact(outputs);
        for pixel in taps.iter().map(|tap| &field[origin + tap..][..inputs]) {
            if !compute.kind.mixes_channels() {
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
    }
    Ok(results)
}

/// For each output pixel, the index in the field of its window's first element.
pub fn window_origins(compute: &Compute) -> impl Iterator<Item = usize> {
    let Compute { ifm, shape, window, .. } = compute;
    let pixel = ifm.shape.depth;
    let row = window.field(*shape)[1] * ifm.shape.depth;
    let rows = (0..shape.height).map(move |y| y * window.stride[0] * row);
    rows.flat_map(move |start| (0..shape.width).map(move |x| start + x * window.stride[1] * pixel))
}

/// For each tap, how far its pixel is from the window's first element.
pub fn tap_offsets(compute: &Compute) -> Vec<usize> {
    let Compute { ifm, shape, window, .. } = compute;
    let along = |axis: usize| (0..window.extent[axis]).step_by(window.dilation[axis]);
    let width = window.field(*shape)[1];
    along(0).flat_map(|y| along(1).map(move |x| (y * width + x) * ifm.shape.depth)).collect()
}
