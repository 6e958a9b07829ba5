//! The tensor engine: an array of weights, and sums that grow in PSUM.

use super::fresh::Fresh;
use super::machine::Machine;
use super::number;
use crate::executable::operand::{Operand, PARTITIONS};
use crate::executable::step::Tile;
use crate::isa::enums::{Dt, Fp32};

const SIDE: usize = PARTITIONS;

pub struct TensorEngine {
    /// By row, then column.
    weights: Vec<f32>,
    /// The same as they are stored, for a transpose.
    stored: Vec<i64>,
    pub fresh: Fresh,
}

impl Default for TensorEngine {
    fn default() -> Self {
        let (weights, stored) = (vec![f32::NAN; SIDE * SIDE], vec![-1; SIDE * SIDE]);
        Self { weights, stored, fresh: Fresh::default() }
    }
}

impl TensorEngine {
    /// Columns stream in backwards.
    pub fn load(&mut self, tile: Tile, source: &Operand, data: &[u8]) {
        fn place<T: Copy>(array: &mut [T], values: &[T], source: &Operand, first_column: usize) {
            let rows = array.chunks_mut(SIDE).skip(source.partition);
            for (row, values) in rows.zip(values.chunks(source.count() as usize)) {
                row[first_column..]
                    .iter_mut()
                    .zip(values.iter().rev())
                    .for_each(|(to, from)| *to = *from);
            }
        }
        if tile.transposes {
            let stored = number::integers(source.dtype, data);
            place(&mut self.stored, &stored, source, tile.first_column);
        } else {
            let mut weights = number::floats(source.dtype, data);
            keep_part(&mut weights, source.dtype, tile.part);
            place(&mut self.weights, &weights, source, tile.first_column);
        }
    }

    /// The weights that meet in one of a product's channels.
    pub fn column(
        &self,
        tile: Tile,
        moving: &Operand,
        channel: usize,
    ) -> impl Iterator<Item = f32> {
        let rows = self.weights.chunks(SIDE).skip(moving.partition).take(moving.channels);
        rows.map(move |row| row[tile.first_column + channel])
    }

    /// `sums += weights' * moving`
    fn multiply(&self, tile: Tile, moving: &Operand, values: &[f32], sums: &mut [f32]) {
        let (rows, count) = (moving.channels, moving.count() as usize);
        let weights = &self.weights[moving.partition * SIDE + tile.first_column..];
        assert!(weights.len() >= (rows - 1) * SIDE + tile.columns);
        assert!(values.len() == rows * count && sums.len() == tile.columns * count);
        #[allow(unsafe_code, reason = "the crate takes pointers and strides")]
        // SAFETY: the assertions hold each matrix within its slice, and `sums` is borrowed alone.
        unsafe {
            let (a, b, c) = (weights.as_ptr(), values.as_ptr(), sums.as_mut_ptr());
            let (side, width) = (SIDE as isize, count as isize);
            matrixmultiply::sgemm(
                tile.columns,
                rows,
                count,
                1.0,
                a,
                1,
                side,
                b,
                width,
                1,
                1.0,
                c,
                width,
                1,
            );
        }
    }
}

impl Machine<'_> {
    pub fn matmul(
        &mut self,
        tile: Tile,
        starts: bool,
        moving: &Operand,
        destination: &Operand,
    ) -> Vec<u8> {
        if starts {
            self.tensor.fresh.start_group(destination);
        }
        if !tile.transposes {
            return self.product(tile, moving, destination);
        }
        self.tensor.fresh.settle::<()>(destination, &mut []);
        self.transposed_weights(tile, moving, destination)
    }

    /// The moving operand is an identity, and is not read.
    fn transposed_weights(&self, tile: Tile, moving: &Operand, destination: &Operand) -> Vec<u8> {
        let rows = &self.tensor.stored[moving.partition * SIDE..][..moving.channels * SIDE];
        let mut values = Vec::with_capacity(tile.columns * destination.count() as usize);
        for column in tile.first_column..tile.first_column + tile.columns {
            let elements = rows.chunks(SIDE).map(|row| row[column]).chain(std::iter::repeat(0));
            values.extend(elements.take(destination.count() as usize));
        }
        number::from_integers(destination.dtype, &values)
    }

    fn product(&mut self, tile: Tile, moving: &Operand, destination: &Operand) -> Vec<u8> {
        let mut values = self.read_floats(moving);
        keep_part(&mut values, moving.dtype, tile.part);

        if destination.dtype == Dt::int32 {
            // A float holds the sum of 128 products of bytes exactly, but not a running total.
            let mut totals = number::integers(Dt::int32, &self.read(destination));
            self.tensor.fresh.settle(destination, &mut totals);
            let mut sums = vec![0.0; totals.len()];
            self.tensor.multiply(tile, moving, &values, &mut sums);
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += i64::from(sum as i32));
            return number::from_integers(Dt::int32, &totals);
        }
        let mut sums = self.read_floats(destination);
        self.tensor.fresh.settle(destination, &mut sums);
        if let Some(watch) = &mut self.watch {
            watch.carried.clone_from(&sums);
        }
        self.tensor.multiply(tile, moving, &values, &mut sums);
        number::from_floats(Dt::fp32, &sums)
    }
}

/// The array multiplies an fp32 in two passes: its top 16 bits, and the rest.
fn keep_part(values: &mut [f32], dtype: Dt, part: Fp32) {
    let high = |value: f32| f32::from_bits(value.to_bits() & 0xFFFF_0000);
    let low = |value: f32| if value.is_finite() { value - high(value) } else { 0.0 };
    match (dtype, part) {
        (Dt::fp32, Fp32::high) => values.iter_mut().for_each(|it| *it = high(*it)),
        (Dt::fp32, Fp32::low) => values.iter_mut().for_each(|it| *it = low(*it)),
        _ => {}
    }
}
