//! The tensor engine: an array of weights, and sums that grow in PSUM.

use super::fresh::Fresh;
use super::machine::Machine;
use super::memory::{Blank, PAGE_BYTES};
use super::{Error, bulk, number};
use crate::executable::operand::{OnChip, Operand, PARTITIONS};
use crate::executable::step::{Kernel, Source, Tile};
use crate::isa::enums::{Dt, Fp32};

const SIDE: usize = PARTITIONS;

pub struct TensorEngine {
    /// By row, then column.
    weights: Vec<f32>,
    /// The same as they are stored, for a transpose.
    stored: Vec<i64>,
    /// It starts with the last product, by column.
    products: Vec<f32>,
    pub fresh: Fresh,
}

impl TensorEngine {
    pub fn new(blank: Blank) -> Self {
        Self {
            weights: vec![blank.float(); SIDE * SIDE],
            stored: vec![i64::from_le_bytes([blank.byte(); 8]); SIDE * SIDE],
            products: Vec::new(),
            fresh: Fresh::default(),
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

    /// Sets `products` to `weights' * moving`.
    fn multiply(&mut self, tile: Tile, moving: &Operand, mut values: Vec<f32>) {
        keep_part(&mut values, moving.dtype, tile.part);
        let (rows, count) = (moving.channels, moving.count() as usize);
        let weights = &self.weights[moving.partition * SIDE + tile.first_column..];
        self.products.resize(self.products.len().max(tile.columns * count), 0.0);
        assert!(weights.len() >= (rows - 1) * SIDE + tile.columns && values.len() == rows * count);
        let (a, b, c) = (weights.as_ptr(), values.as_ptr(), self.products.as_mut_ptr());
        let (m, side, width) = (tile.columns, SIDE as isize, count as isize);
        #[allow(unsafe_code, reason = "the crate takes pointers and strides")]
        // SAFETY: each matrix has just been held within its slice, and `products` is borrowed alone.
        unsafe {
            matrixmultiply::sgemm(m, rows, count, 1.0, a, 1, side, b, width, 1, 0.0, c, width, 1);
        }
    }
}

impl Machine<'_> {
    pub fn load_weights(&mut self, tile: Tile, source: &Operand) {
        fn place<T: Copy>(array: &mut [T], values: &[T], source: &Operand, first_column: usize) {
            let rows = array.chunks_mut(SIDE).skip(source.partition);
            for (row, values) in rows.zip(values.chunks(source.count() as usize)) {
                row[first_column..][..values.len()].copy_from_slice(values);
            }
        }
        // Columns stream in backwards, and so compilers read them backwards.
        let source = &source.reversed();
        if tile.transposes {
            let stored = number::integers(source.dtype, &self.read(source));
            place(&mut self.tensor.stored, &stored, source, tile.first_column);
        } else {
            let mut weights = self.read_floats(source);
            keep_part(&mut weights, source.dtype, tile.part);
            place(&mut self.tensor.weights, &weights, source, tile.first_column);
        }
    }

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
        self.tensor.fresh.unmark(destination);
        self.transposed_weights(tile, moving, destination)
    }

    /// Adds the usual product straight to PSUM. Says whether this was one.
    pub fn multiply_in_place(
        &mut self,
        kernel: &Kernel,
        sources: &[Source],
        destination: &Operand,
    ) -> Result<bool, Error> {
        let (&Kernel::Matmul { tile, starts }, [Source::Tensor(moving), ..]) = (kernel, sources)
        else {
            return Ok(false);
        };
        let row = destination.row().merged();
        let is_psum = (destination.memory, destination.dtype) == (OnChip::Psum, Dt::fp32);
        if tile.transposes || !is_psum || !row.dimensions.is_empty() {
            return Ok(false);
        }
        if starts {
            self.tensor.fresh.start_group(destination);
        }
        self.tensor.multiply(tile, moving, self.read_floats(moving));

        const { assert!(OnChip::Psum.stride() == PAGE_BYTES as i64) };
        let (start, shape) = (destination.bytes().start, [row.run as usize, destination.channels]);
        let psum = &mut self.memories[OnChip::Psum.buffer()];
        let mut rows = psum.across_pages(start as usize, shape, self.budget)?;
        self.tensor
            .fresh
            .settle(destination, rows.iter_mut().map(|row| row.as_chunks_mut::<4>().0));
        let add = |sum, product: f32| (f32::from_le_bytes(sum) + product).to_le_bytes();
        for (row, products) in rows.into_iter().zip(self.tensor.products.chunks(shape[0] / 4)) {
            bulk::join(row.as_chunks_mut().0, products, add);
        }
        Ok(true)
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
        let count = destination.count() as usize;
        self.tensor.multiply(tile, moving, self.read_floats(moving));
        if destination.dtype == Dt::int32 {
            // A float holds the sum of 128 products of bytes exactly, but not a running total.
            let mut totals = number::integers(Dt::int32, &self.read(destination));
            self.tensor.fresh.settle(destination, totals.chunks_mut(count));
            bulk::join(&mut totals, &self.tensor.products, |total, it| {
                total + i64::from(it as i32)
            });
            return number::from_integers(Dt::int32, &totals);
        }
        let mut sums = self.read_floats(destination);
        self.tensor.fresh.settle(destination, sums.chunks_mut(count));
        if let Some(watch) = &mut self.watch {
            watch.carried.clone_from(&sums);
        }
        bulk::join(&mut sums, &self.tensor.products, |sum, product| sum + product);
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
