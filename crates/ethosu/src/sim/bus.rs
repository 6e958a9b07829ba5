//! Every access that the simulator makes. Each is checked here, whatever the bounds proof said.

use std::ops::Range;

use super::Regions;
use crate::stream::operation::{Compute, Upscale};
use crate::stream::{Access, Cause, FeatureMap, Memory, Span};

pub struct Bus<'a> {
    pub regions: &'a mut dyn Regions,
    pub shram: Vec<u8>,
}

/// A type that holds an element less its zero point.
pub trait Value: Copy + Default {
    fn narrow(value: i32) -> Self;
}

impl Value for i16 {
    fn narrow(value: i32) -> Self {
        value as Self
    }
}

impl Value for i32 {
    fn narrow(value: i32) -> Self {
        value
    }
}

fn locate(access: Access, size: Option<usize>) -> Result<Range<usize>, Cause> {
    let Span { start, end, .. } = access.span;
    match size {
        Some(size) if start >= 0 && end <= size as i64 => Ok(start as usize..end as usize),
        _ => Err(Cause::OutOfBounds(access, size.map(|size| size as u64))),
    }
}

/// The contiguous pieces of a feature map: the index of each one's first element, and its span.
fn pieces(
    map: &FeatureMap,
    mut visit: impl FnMut(usize, Span) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let (shape, memory) = (map.shape, Memory::Region(map.region));
    let run = if map.bricks { shape.depth.min(16) } else { shape.depth };
    // Where pixels follow each other with no gap, a whole row is one piece.
    let is_packed = run == shape.depth
        && map.stride_x == (run * map.element.bytes) as i64
        && shape.width <= map.split_x;
    let pixels = if is_packed { shape.width.max(1) } else { 1 };
    for y in 0..shape.height {
        for x in (0..shape.width).step_by(pixels) {
            let pixel = map.pixel(y, x);
            for channel in (0..shape.depth).step_by(run) {
                let (start, count) =
                    (pixel + map.channel(channel), pixels * run.min(shape.depth - channel));
                let span = Span { memory, start, end: start + (count * map.element.bytes) as i64 };
                visit((y * shape.width + x) * shape.depth + channel, span)?;
            }
        }
    }
    Ok(())
}

impl Bus<'_> {
    fn memory(&self, memory: Memory) -> Option<&[u8]> {
        match memory {
            Memory::Region(index) => self.regions.region(index),
            Memory::Shram => Some(&self.shram),
        }
    }

    /// The whole of the memory that `access` is about to write to.
    fn memory_mut(&mut self, access: Access) -> Result<&mut [u8], Cause> {
        let missing = self
            .memory(access.span.memory)
            .map_or(Cause::OutOfBounds(access, None), |_| Cause::ReadOnly(access));
        match access.span.memory {
            Memory::Region(index) => self.regions.region_mut(index).ok_or(missing),
            Memory::Shram => Ok(&mut self.shram),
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

    pub fn copy(&mut self, from: Span, to: Span) -> Result<(), Cause> {
        let data = self.read("dma", from)?.to_vec();
        if !data.is_empty() {
            let access = Access { operand: "dma", writes: true, span: to };
            let memory = self.memory_mut(access)?;
            let range = locate(access, Some(memory.len()))?;
            memory[range].copy_from_slice(&data);
        }
        Ok(())
    }

    /// A feature map's elements less their zero point, dense and in height, width, depth order.
    pub fn load<T: Value>(&self, operand: &'static str, map: &FeatureMap) -> Result<Vec<T>, Cause> {
        fn widen<T: Value, const N: usize>(
            into: &mut [T],
            bytes: &[u8],
            read: impl Fn([u8; N]) -> i32,
        ) {
            into.iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(value, &raw)| *value = T::narrow(read(raw)));
        }

        let (memory, zero) = (self.memory(Memory::Region(map.region)), map.zero_point);
        let mut values = vec![T::default(); map.shape.elements() as usize];
        pieces(map, |first, span| {
            let range = locate(Access { operand, writes: false, span }, memory.map(<[u8]>::len))?;
            let (into, bytes) = (&mut values[first..], &memory.unwrap_or_default()[range]);
            match (map.element.bytes, map.element.signed) {
                (1, true) => widen(into, bytes, |raw| i32::from(i8::from_le_bytes(raw)) - zero),
                (1, false) => widen(into, bytes, |raw| i32::from(u8::from_le_bytes(raw)) - zero),
                (2, true) => widen(into, bytes, |raw| i32::from(i16::from_le_bytes(raw)) - zero),
                (2, false) => widen(into, bytes, |raw| i32::from(u16::from_le_bytes(raw)) - zero),
                _ => widen(into, bytes, i32::from_le_bytes),
            }
            Ok(())
        })?;
        Ok(values)
    }

    /// The input as the window sees it: upscaled, and with `padding` around it.
    pub fn load_field<T: Value>(&self, compute: &Compute, padding: T) -> Result<Vec<T>, Cause> {
        let Compute { ifm, ofm, window, .. } = compute;
        let plain = self.load::<T>("ifm", ifm)?;
        if !window.is_padded() && window.upscale == Upscale::None {
            return Ok(plain);
        }
        let ([height, width], [top, left]) = (window.field(ofm.shape), window.pad_before);
        let (depth, inner_width) = (ifm.shape.depth, width - left - window.pad_after[1]);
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
    pub fn store(&mut self, map: &FeatureMap, values: &[i32]) -> Result<(), Cause> {
        fn pack<const N: usize>(bytes: &mut [u8], values: &[i32]) {
            let elements = bytes.as_chunks_mut::<N>().0.iter_mut();
            elements
                .zip(values)
                .for_each(|(raw, value)| raw.copy_from_slice(&value.to_le_bytes()[..N]));
        }

        let access = |span| Access { operand: "ofm", writes: true, span };
        let Some(first_tile) = map.spans().next() else { return Ok(()) };
        let memory = self.memory_mut(access(first_tile))?;
        pieces(map, |first, span| {
            let range = locate(access(span), Some(memory.len()))?;
            match map.element.bytes {
                1 => pack::<1>(&mut memory[range], &values[first..]),
                2 => pack::<2>(&mut memory[range], &values[first..]),
                _ => pack::<4>(&mut memory[range], &values[first..]),
            }
            Ok(())
        })
    }
}
