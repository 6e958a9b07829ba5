use super::bus::Bus;
use crate::stream::Cause;
use crate::stream::operation::{Compute, Resize, Sampling};

/// The hardware's headroom for the division that the output scale does.
const HEADROOM: u32 = 16;

/// The two inputs that an output lies between, each with its weight.
type Neighbours = [(usize, i64); 2];

/// The weighted sums, undivided.
pub fn run(compute: &Compute, resize: Resize, bus: &Bus<'_>) -> Result<Vec<i64>, Cause> {
    let input = bus.load::<i64>("ifm", &compute.ifm)?;
    let from = compute.ifm.shape;
    let to = compute.shape;
    let [rows, columns] = [0, 1].map(|axis| {
        let at =
            |output| neighbours(resize.axes[axis], resize.is_bilinear, output, from.sides()[axis]);
        Vec::from_iter((0..to.sides()[axis]).map(at))
    });
    let mut sums = vec![0_i64; to.elements() as usize];
    let places = rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)));
    for (pixel, (row, column)) in sums.chunks_exact_mut(to.depth).zip(places) {
        let corners =
            row.iter().flat_map(|&(y, up)| column.map(|(x, left)| (y * from.width + x, up * left)));
        for (corner, weight) in corners.filter(|&(_, weight)| weight != 0) {
            let channels = pixel.iter_mut().zip(&input[corner * to.depth..]);
            channels.for_each(|(sum, value)| *sum = sum.wrapping_add((value * weight) << HEADROOM));
        }
    }
    Ok(sums)
}

fn neighbours(
    Sampling { units, step, offset }: Sampling,
    is_bilinear: bool,
    output: usize,
    inputs: usize,
) -> Neighbours {
    let position = output as i64 * step + offset;
    let cell = position.div_euclid(units);
    let past = position.rem_euclid(units);
    let [first, second] = [cell, cell + 1].map(|index| index.clamp(0, inputs as i64 - 1) as usize);
    match is_bilinear {
        true => [(first, units - past), (second, past)],
        false => [(if 2 * past >= units { second } else { first }, 1), (first, 0)],
    }
}
