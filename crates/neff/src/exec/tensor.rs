//! The tensor engine: an array of weights, and sums that grow in PSUM.

use std::ops::Range;

use base::Crew;
use base::kernels::bulk;
use base::kernels::tile::{self, PANEL, Panel, Panels, STRIP, Sums};

use super::fresh::Fresh;
use super::machine::Machine;
use super::memory::{Blank, PAGE_BYTES, View};
use super::operands::{Operands, read_rows};
use super::{Error, band, number};
use crate::executable::operand::{OnChip, Operand, PARTITIONS};
use crate::executable::step::Tile;
use crate::isa::enums::{Dt, Fp32};

const SIDE: usize = PARTITIONS;
/// The rows that a strip has room for. With a power of two, all that one row writes would fall into
/// one set of the cache.
const ROOM: usize = SIDE + 2;
/// About as many take as long as one element of another engine does.
const PRODUCTS_IN_A_STEP: u64 = 48;
/// And as many as it takes to read a sum and write it back.
const PRODUCTS_IN_A_SUM: u64 = 16;

type Strip = [[f32; STRIP]; ROOM];

pub struct TensorEngine {
    /// By strip of columns, then row, which is how a product reads them.
    weights: Vec<Strip>,
    /// As they are stored, by row and then column, for a transpose.
    stored: Vec<i64>,
    /// Weights on their way into the strips.
    rows: Vec<[f32; SIDE]>,
    /// For each member of the crew.
    rooms: Vec<Room>,
    pub fresh: Fresh,
}

#[derive(Default)]
struct Room {
    moving: Vec<Panel>,
    /// For sums that have gaps between them in PSUM.
    sums: Vec<[u8; 4]>,
}

impl TensorEngine {
    pub fn new(blank: Blank) -> Self {
        Self {
            weights: vec![[[blank.float(); STRIP]; ROOM]; SIDE / STRIP],
            stored: vec![i64::from_le_bytes([blank.byte(); 8]); SIDE * SIDE],
            rooms: Vec::new(),
            rows: vec![[0.0; SIDE]; SIDE],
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
        let column = tile.first_column + channel;
        let rows = &self.weights[column / STRIP][moving.partition..][..moving.channels];
        rows.iter().map(move |row| row[column % STRIP])
    }

    fn load_weights(&mut self, tile: Tile, memory: View<'_>, source: &Operand) {
        let rows = &mut self.rows[..source.channels];
        read_rows(memory, source, rows.iter_mut().map(|row| &mut row[..]));
        let strips = &mut self.weights[tile.first_column / STRIP..];
        for (row, number) in rows.iter_mut().zip(source.partition..) {
            let row = &mut row[..source.count() as usize];
            keep_part(row, source.dtype, tile.part);
            let (whole, rest) = row.as_chunks();
            strips.iter_mut().zip(whole).for_each(|(strip, values)| strip[number] = *values);
            if !rest.is_empty() {
                strips[whole.len()][number][..rest.len()].copy_from_slice(rest);
            }
        }
    }

    /// Calls `work` with the first of some channels, their rows, their weights and a room.
    fn share_out<Row: Send>(
        &mut self,
        Product { tile, moving, .. }: Product<'_>,
        crew: &Crew,
        rows: &mut [Row],
        work: impl Fn(usize, &mut [Row], &[Strip], &mut Room) + Sync,
    ) {
        // Lowering and admission see to this.
        assert_eq!(rows.len(), tile.columns);
        let products = (moving.channels as u64 + PRODUCTS_IN_A_SUM) * tile.columns as u64;
        let steps = products * moving.count() / PRODUCTS_IN_A_STEP;
        let members = band::members(crew, steps);
        let share = tile.columns.div_ceil(STRIP).div_ceil(members);
        self.rooms.resize_with(self.rooms.len().max(members), Room::default);
        let strips = self.weights[tile.first_column / STRIP..].chunks(share);
        let shares = strips.zip(rows.chunks_mut(share * STRIP)).zip(&mut self.rooms);
        crew.map(shares.enumerate(), |(member, ((strips, rows), room))| {
            work(member * share * STRIP, rows, strips, room);
        });
    }
}

#[derive(Clone, Copy)]
struct Product<'a> {
    tile: Tile,
    moving: &'a Operand,
    /// The one that has that operand.
    memory: View<'a>,
}

impl Product<'_> {
    /// Adds `strips' * moving` to `sums`, which has a row for each channel. The operand is converted
    /// into `room`, which is quicker than fetching it from another processor's cache.
    fn add(self, strips: &[Strip], sums: &mut [Sums<'_>], room: &mut Vec<Panel>) {
        let Self { tile, moving, memory } = self;
        let (rows, count) = (moving.channels, moving.count() as usize);
        assert_eq!(sums[0].len(), count);
        let step = count.div_ceil(PANEL) | 1;
        room.resize(room.len().max(rows * step), Panel([0.0; PANEL]));
        let floats: &mut [f32] = bytemuck::cast_slice_mut(&mut room[..rows * step]);
        read_rows(memory, moving, floats.chunks_mut(step * PANEL));
        for row in floats.chunks_mut(step * PANEL) {
            keep_part(&mut row[..count], moving.dtype, tile.part);
            // What was there may be subnormal, which would slow the product down.
            row[count..count.next_multiple_of(PANEL)].fill(0.0);
        }
        for panel in 0..count.div_ceil(PANEL) {
            let panels = Panels { values: &room[panel..], step };
            for (strip, sums) in strips.iter().zip(sums.chunks_mut(STRIP)) {
                tile::add_product(&strip[moving.partition..][..rows], panels, sums, panel * PANEL);
            }
        }
    }
}

impl Machine<'_> {
    pub fn load_weights(&mut self, tile: Tile, source: &Operand) {
        // Columns stream in backwards, and so compilers read them backwards.
        let source = &source.reversed();
        if !tile.transposes {
            let memory = self.memories[source.memory.buffer()].view();
            return self.tensor.load_weights(tile, memory, source);
        }
        let stored = number::integers(source.dtype, &self.read(source));
        let rows = self.tensor.stored.chunks_mut(SIDE).skip(source.partition);
        for (row, values) in rows.zip(stored.chunks(source.count() as usize)) {
            row[tile.first_column..][..values.len()].copy_from_slice(values);
        }
    }

    /// What the destination is to hold, channel after channel.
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
        if tile.transposes {
            self.tensor.fresh.unmark(destination);
            return self.transposed_weights(tile, moving, destination);
        }
        let count = destination.count() as usize;
        // Adding this zero changes nothing, not even the sign of another.
        let mut products = vec![(-0.0_f32).to_le_bytes(); destination.channels * count];
        let product =
            Product { tile, moving, memory: self.memories[moving.memory.buffer()].view() };
        let rows = &mut Vec::from_iter(products.chunks_mut(count));
        self.tensor.share_out(product, self.crew, rows, |_, sums, strips, room| {
            product.add(strips, sums, &mut room.moving);
        });
        match destination.dtype {
            Dt::int32 => self.integer_sums(&products, destination),
            _ => self.float_sums(&products, destination),
        }
    }

    /// Like [`Machine::matmul`], but adds straight to PSUM. See [`can_add_in_place`].
    pub fn matmul_in_place(
        &mut self,
        tile: Tile,
        starts: bool,
        moving: &Operand,
        destination: &Operand,
    ) -> Result<(), Error> {
        if starts {
            self.tensor.fresh.start_group(destination);
        }

        // So each channel lies in a page of its own.
        const { assert!(OnChip::Psum.stride() == PAGE_BYTES as i64) };
        let hull = destination.row().hull();
        let start = (destination.partition as i64 * OnChip::Psum.stride() + hull.start) as usize;
        let buffers = [moving.memory, OnChip::Psum].map(OnChip::buffer);
        let [memory, psum] =
            self.memories.get_disjoint_mut(buffers).expect("the operand is in SBUF");
        let length = (hull.end - hull.start) as usize;
        let windows = &mut psum.across_pages(start, length, destination.channels, self.budget)?;
        let mut runs = Vec::new();
        let in_window = |offset: i64| (offset - hull.start) as usize;
        destination.row().each_run(|run| runs.push(in_window(run.start)..in_window(run.end)));

        let fresh = self.tensor.fresh.take(destination);
        let product = Product { tile, moving, memory: memory.view() };
        self.tensor.share_out(product, self.crew, windows, |first, windows, strips, room| {
            with_adjacent_sums(windows, &runs, &mut room.sums, |sums| {
                fresh.clear(first, sums.iter_mut().map(|row| &mut **row));
                product.add(strips, sums, &mut room.moving);
            });
        });
        Ok(())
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

    /// A float holds the sum of 128 products of bytes exactly, but not a running total.
    fn integer_sums(&mut self, products: &[[u8; 4]], destination: &Operand) -> Vec<u8> {
        let mut totals = number::integers(Dt::int32, &self.read(destination));
        self.tensor
            .fresh
            .take(destination)
            .clear(0, totals.chunks_mut(destination.count() as usize));
        let add = |total, product| total + i64::from(f32::from_le_bytes(product) as i32);
        bulk::join(&mut totals, products, add);
        number::from_integers(Dt::int32, &totals)
    }

    fn float_sums(&mut self, products: &[[u8; 4]], destination: &Operand) -> Vec<u8> {
        let mut sums = self.read_floats(destination);
        self.tensor.fresh.take(destination).clear(0, sums.chunks_mut(destination.count() as usize));
        if let Some(watch) = &mut self.watch {
            watch.carried.clone_from(&sums);
        }
        bulk::join(&mut sums, products, |sum, product| sum + f32::from_le_bytes(product));
        number::from_floats(destination.dtype, &sums)
    }
}

/// Lets `change` work on the `runs` of each window as one row. Where there are several, that row is
/// in `room`.
fn with_adjacent_sums(
    windows: &mut [&mut [u8]],
    runs: &[Range<usize>],
    room: &mut Vec<[u8; 4]>,
    change: impl FnOnce(&mut [Sums<'_>]),
) {
    if let [_] = runs {
        return change(&mut Vec::from_iter(windows.iter_mut().map(|row| row.as_chunks_mut().0)));
    }
    room.clear();
    for window in &*windows {
        runs.iter().for_each(|run| room.extend_from_slice(window[run.clone()].as_chunks().0));
    }
    let count = room.len() / windows.len();
    change(&mut Vec::from_iter(room.chunks_mut(count)));
    let mut rest = room.as_flattened();
    for window in windows {
        for run in runs {
            window[run.clone()].copy_from_slice(rest.split_off(..run.len()).unwrap_or_default());
        }
    }
}

/// Whether a product is of the usual kind: it goes from SBUF to floats in PSUM.
pub fn can_add_in_place(tile: Tile, moving: &Operand, destination: &Operand) -> bool {
    !tile.transposes
        && moving.memory != OnChip::Psum
        && destination.memory == OnChip::Psum
        && destination.dtype == Dt::fp32
}

/// The array multiplies an fp32 in two passes: its top 16 bits, and the rest.
fn keep_part(values: &mut [f32], dtype: Dt, part: Fp32) {
    let high = |value: f32| f32::from_bits(value.to_bits() & 0xFFFF_0000);
    let low = |value: f32| if value.is_finite() { value - high(value) } else { 0.0 };
    match (dtype, part) {
        (Dt::fp32, Fp32::high) => bulk::update(values, high),
        (Dt::fp32, Fp32::low) => bulk::update(values, low),
        _ => {}
    }
}
