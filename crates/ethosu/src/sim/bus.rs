//! Every access that the simulator makes. Each is checked here, whatever the bounds proof said.

use std::ops::Range;

use super::Regions;
use crate::stream::operation::{Compute, Side, Transfer, Upscale};
use crate::stream::{Access, Cause, FeatureMap, Memory, Span, Storage};

pub struct Bus<'a> {
    regions: &'a mut dyn Regions,
    own: Buffers,
}

/// The NPU's own memory.
#[derive(Default)]
pub struct Buffers {
    shram: Vec<u8>,
    /// The hardware hands over a block at a time. Whole tensors give the same results.
    chained: [Vec<i64>; 8],
    /// What a transfer is moving, which may overlap its destination.
    moving: Vec<u8>,
}

impl Buffers {
    /// As at the start of a run.
    pub fn cleared(mut self, shram_bytes: usize) -> Self {
        self.shram.clear();
        self.shram.resize(shram_bytes, 0);
        self.chained.iter_mut().for_each(Vec::clear);
        self
    }
}

/// A type that holds an element less its zero point.
pub trait Value: Copy + Default {
    fn narrow(value: i64) -> Self;
}

macro_rules! values {
    ($($type:ty),*) => {$(
        impl Value for $type {
            fn narrow(value: i64) -> Self {
                value as Self
            }
        }
    )*};
}
values!(i16, i32, i64);

fn locate(access: Access, size: Option<usize>) -> Result<Range<usize>, Cause> {
    let Span { start, end, .. } = access.span;
    match size {
        Some(size) if start >= 0 && end <= size as i64 => Ok(start as usize..end as usize),
        _ => Err(Cause::OutOfBounds(access, size.map(|size| size as u64))),
    }
}

impl<'a> Bus<'a> {
    pub fn new(regions: &'a mut dyn Regions, own: Buffers) -> Self {
        Self { regions, own }
    }

    pub fn into_buffers(self) -> Buffers {
        self.own
    }

    pub fn chained(&self, buffer: u8) -> &[i64] {
        &self.own.chained[usize::from(buffer)]
    }

    pub fn chained_mut(&mut self, buffer: u8) -> &mut Vec<i64> {
        &mut self.own.chained[usize::from(buffer)]
    }

    pub fn region_mut(&mut self, index: u8) -> Option<&mut [u8]> {
        self.regions.region_mut(index)
    }

    pub fn memory(&self, memory: Memory) -> Option<&[u8]> {
        match memory {
            Memory::Region(index) => self.regions.region(index),
            Memory::Shram => Some(&self.own.shram),
        }
    }

    /// The whole of the memory that `access` is about to write to.
    fn memory_mut(&mut self, access: Access) -> Result<&mut [u8], Cause> {
        let missing = self
            .memory(access.span.memory)
            .map_or(Cause::OutOfBounds(access, None), |_| Cause::ReadOnly(access));
        match access.span.memory {
            Memory::Region(index) => self.regions.region_mut(index).ok_or(missing),
            Memory::Shram => Ok(&mut self.own.shram),
        }
    }

    pub fn read(&self, operand: &'static str, span: Span) -> Result<&[u8], Cause> {
        if span.start == span.end {
            return Ok(&[]);
        }
        let memory = self.memory(span.memory);
        let range = locate(Access { operand, writes: false, span }, memory.map(<[u8]>::len))?;
        Ok(&memory.unwrap_or_default()[range])
    }

    pub fn transfer(&mut self, transfer: &Transfer) -> Result<(), Cause> {
        if transfer.bytes() == 0 {
            return Ok(());
        }
        transfer.rows().try_for_each(|(plane, row)| {
            let index =
                transfer.indices.map(|indices| self.read("indices", indices.row(plane, row)));
            let index = index
                .transpose()?
                .and_then(<[u8]>::first_chunk)
                .map_or(0, |&bytes| u32::from_le_bytes(bytes));
            let place = |side: &Side| match side.last_index {
                None => Ok(side.row(plane, row)),
                Some(last) if u64::from(index) <= last => Ok(side.row(plane, index.into())),
                Some(last) => Err(Cause::Unsupported(format!(
                    "the index {} where the last is {last}",
                    index.cast_signed()
                ))),
            };
            self.copy(place(&transfer.from)?, place(&transfer.to)?)
        })
    }

    fn copy(&mut self, from: Span, to: Span) -> Result<(), Cause> {
        let mut data = std::mem::take(&mut self.own.moving);
        self.read("dma", from)?.clone_into(&mut data);
        if !data.is_empty() {
            let access = Access { operand: "dma", writes: true, span: to };
            let memory = self.memory_mut(access)?;
            let range = locate(access, Some(memory.len()))?;
            memory[range].copy_from_slice(&data);
        }
        self.own.moving = data;
        Ok(())
    }

    /// A feature map's elements less their zero point, dense and in height, width, depth order.
    pub fn load<T: Value>(&self, operand: &'static str, map: &FeatureMap) -> Result<Vec<T>, Cause> {
        fn widen<T: Value, const N: usize>(
            into: &mut [T],
            bytes: &[u8],
            zero: i64,
            read: impl Fn([u8; N]) -> i64,
        ) {
            into.iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(value, &raw)| *value = T::narrow(read(raw).wrapping_sub(zero)));
        }

        let zero = i64::from(map.zero_point);
        let memory = match &map.storage {
            Storage::Tiles(tiles) => self.memory(Memory::Region(tiles.region)),
            Storage::Chained(buffer) => {
                let value = |&stored| T::narrow(map.element.wrap(stored).wrapping_sub(zero));
                return Ok(self.chained(*buffer).iter().map(value).collect());
            }
            Storage::Scalar(value) => return Ok(vec![T::narrow(i64::from(*value) - zero)]),
            Storage::Absent => None,
        };
        let mut values = vec![T::default(); map.shape.elements() as usize];
        map.runs().try_for_each(|(first, span)| {
            let range = locate(Access { operand, writes: false, span }, memory.map(<[u8]>::len))?;
            let into = &mut values[first..];
            let bytes = &memory.unwrap_or_default()[range];
            match (map.element.bytes, map.element.signed) {
                (1, true) => widen(into, bytes, zero, |raw| i8::from_le_bytes(raw).into()),
                (1, false) => widen(into, bytes, zero, |raw| u8::from_le_bytes(raw).into()),
                (2, true) => widen(into, bytes, zero, |raw| i16::from_le_bytes(raw).into()),
                (2, false) => widen(into, bytes, zero, |raw| u16::from_le_bytes(raw).into()),
                (4, _) => widen(into, bytes, zero, |raw| i32::from_le_bytes(raw).into()),
                _ => widen(into, bytes, zero, i64::from_le_bytes),
            }
            Ok(())
        })?;
        Ok(values)
    }

    /// The input as the window sees it: upscaled, and with `padding` around it.
    pub fn load_field<T: Value>(&self, compute: &Compute, padding: T) -> Result<Vec<T>, Cause> {
        let Compute { ifm, shape, window, .. } = compute;
        let plain = self.load::<T>("ifm", ifm)?;
        if !window.is_padded() && window.upscale == Upscale::None {
            return Ok(plain);
        }
        let [height, width] = window.field(*shape);
        let [top, left] = window.pad_before;
        let depth = ifm.shape.depth;
        let inner_width = width - left - window.pad_after[1];
        let mut field = vec![padding; height * width * depth];
        for y in 0..height - top - window.pad_after[0] {
            let row = &mut field[((top + y) * width + left) * depth..][..inner_width * depth];
            let source_row =
                |y: usize| &plain[y * ifm.shape.width * depth..][..ifm.shape.width * depth];
            if window.upscale == Upscale::None {
                row.copy_from_slice(source_row(y));
                continue;
            }
            for (x, pixel) in row.chunks_exact_mut(depth).enumerate() {
                match window.upscale == Upscale::Zeros && (x | y) % 2 == 1 {
                    true => pixel.fill(T::default()),
                    false => pixel.copy_from_slice(&source_row(y / 2)[x / 2 * depth..][..depth]),
                }
            }
        }
        Ok(field)
    }

    /// The inverse of [`Bus::load`], for values that already have their zero point.
    pub fn store(&mut self, map: &FeatureMap, values: &[i64]) -> Result<(), Cause> {
        fn pack<const N: usize>(bytes: &mut [u8], values: &[i64]) {
            let elements = bytes.as_chunks_mut::<N>().0.iter_mut();
            elements
                .zip(values)
                .for_each(|(raw, value)| raw.copy_from_slice(&value.to_le_bytes()[..N]));
        }

        if let Storage::Chained(buffer) = map.storage {
            values.clone_into(self.chained_mut(buffer));
        }
        let access = |span| Access { operand: "ofm", writes: true, span };
        let Some(first_tile) = map.spans().next() else { return Ok(()) };
        let memory = self.memory_mut(access(first_tile))?;
        map.runs().try_for_each(|(first, span)| {
            let range = locate(access(span), Some(memory.len()))?;
            match map.element.bytes {
                1 => pack::<1>(&mut memory[range], &values[first..]),
                2 => pack::<2>(&mut memory[range], &values[first..]),
                4 => pack::<4>(&mut memory[range], &values[first..]),
                _ => pack::<8>(&mut memory[range], &values[first..]),
            }
            Ok(())
        })
    }
}
