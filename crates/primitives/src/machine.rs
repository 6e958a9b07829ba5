//! Walks a primitive's loops, and reads and writes its operands.

use core::array::from_fn;
use core::ops::Range;

use crate::{Element, Fault, LOOPS, Primitive, kernels};

/// Where a region is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home<'a> {
    /// In read-only memory.
    Baked(&'a [u8]),
    /// In these bytes of the arena.
    Arena(Range<usize>),
    /// Out of the primitives' reach.
    Elsewhere,
}

pub const OUT: usize = 0;
pub const A: usize = 1;
pub const B: usize = 2;
pub const C: usize = 3;

/// The address of each operand at one point of the loops.
pub type Point = [usize; 4];

pub struct Machine<'a> {
    pub primitive: &'a Primitive,
    /// `None` for an operand in the arena.
    baked: [Option<&'a [u8]>; 4],
    arena: &'a mut [u8],
    origin: Point,
}

/// The points of some of the loops, in order.
#[derive(Clone)]
pub struct Points<'a> {
    primitive: &'a Primitive,
    levels: Range<usize>,
    counters: [u32; LOOPS],
    next: Option<Point>,
}

impl Primitive {
    /// [Checks](Primitive::check) it against the regions, and runs it.
    pub fn run(&self, regions: &[Home<'_>], arena: &mut [u8]) -> Result<(), Fault> {
        self.run_among::<{ u32::MAX }>(regions, arena)
    }

    /// Likewise, with code only for the [families](crate::FAMILIES) whose bits are set.
    pub fn run_among<const FAMILIES: u32>(
        &self,
        regions: &[Home<'_>],
        arena: &mut [u8],
    ) -> Result<(), Fault> {
        self.check(|index| match regions.get(usize::from(index))? {
            Home::Baked(data) => Some((data.len() as u64, false)),
            Home::Arena(place) => Some((arena.get(place.clone())?.len() as u64, true)),
            Home::Elsewhere => None,
        })?;
        let mut baked = [None; 4];
        let mut origin = self.operands.map(|operand| operand.offset as usize);
        for (slot, operand) in self.operands.iter().enumerate() {
            match regions.get(usize::from(operand.region)) {
                Some(Home::Baked(data)) => baked[slot] = Some(*data),
                Some(Home::Arena(place)) => origin[slot] = origin[slot].wrapping_add(place.start),
                // The check has shown that the operation does not use this operand.
                Some(Home::Elsewhere) | None => baked[slot] = Some(&[]),
            }
        }
        kernels::run::<FAMILIES>(&mut Machine { primitive: self, baked, arena, origin })
    }
}

impl<'a> Machine<'a> {
    /// The points of all loops but the last `inner`.
    pub fn outer(&self, inner: usize) -> Points<'a> {
        self.points(self.origin, 0..LOOPS - inner)
    }

    pub fn points(&self, from: Point, levels: Range<usize>) -> Points<'a> {
        Points::new(self.primitive, from, levels)
    }

    pub fn is_float(&self, slot: usize) -> bool {
        self.primitive.operands[slot].element == Element::Float32
    }

    /// All the memory that an operand's addresses count in.
    pub fn memory(&self, slot: usize) -> &[u8] {
        self.baked[slot].unwrap_or(self.arena)
    }

    pub fn bytes<const N: usize>(&self, slot: usize, address: usize) -> [u8; N] {
        let bytes = &self.memory(slot)[address..][..N];
        from_fn(|index| bytes[index])
    }

    /// Less its zero point. A float is cut to a whole number.
    #[inline(always)]
    pub fn integer(&self, slot: usize, address: usize) -> i64 {
        let operand = &self.primitive.operands[slot];
        let stored = match operand.element {
            Element::Int8 => i8::from_le_bytes(self.bytes(slot, address)).into(),
            Element::Uint8 => u8::from_le_bytes(self.bytes(slot, address)).into(),
            Element::Int16 => i16::from_le_bytes(self.bytes(slot, address)).into(),
            Element::Uint16 => u16::from_le_bytes(self.bytes(slot, address)).into(),
            Element::Int32 => i32::from_le_bytes(self.bytes(slot, address)).into(),
            Element::Uint32 => u32::from_le_bytes(self.bytes(slot, address)).into(),
            Element::Int64 => i64::from_le_bytes(self.bytes(slot, address)),
            Element::Float32 => f32::from_le_bytes(self.bytes(slot, address)) as i64,
        };
        stored.wrapping_sub(operand.zero_point.into())
    }

    #[inline(always)]
    pub fn float(&self, slot: usize, address: usize) -> f32 {
        match self.is_float(slot) {
            true => f32::from_le_bytes(self.bytes(slot, address)),
            false => self.integer(slot, address) as f32,
        }
    }

    /// Writes as many of the low bytes as `out` has.
    pub fn put_bits(&mut self, address: usize, bits: i64) {
        match self.primitive.operands[OUT].element.width() {
            // The usual one takes no call.
            1 => self.arena[address] = bits as u8,
            width => self.arena[address..][..width].copy_from_slice(&bits.to_le_bytes()[..width]),
        }
    }

    /// Adds the zero point, and clamps unless the result has 64 bits.
    pub fn put_integer(&mut self, address: usize, value: i64) {
        let out = &self.primitive.operands[OUT];
        let [low, high] = self.primitive.parameters.clamp();
        let value = value.saturating_add(out.zero_point.into());
        let is_wide = out.element == Element::Int64;
        self.put_bits(
            address,
            if is_wide { value } else { value.max(low.into()).min(high.into()) },
        );
    }

    /// Clamps, but lets NaN through.
    pub fn put_float(&mut self, address: usize, value: f32) {
        let [low, high] = self.primitive.parameters.clamp().map(|bits| f32::from_bits(bits as u32));
        let value = if value < low {
            low
        } else if value > high {
            high
        } else {
            value
        };
        self.put_unclamped(address, value);
    }

    /// Every NaN gets the same bits, since processors differ in those that they make.
    pub fn put_unclamped(&mut self, address: usize, value: f32) {
        self.put_bits(address, if value.is_nan() { 0x7FC0_0000 } else { value.to_bits().into() });
    }

    /// Copies a run from `a` to `out`.
    pub fn put_run(&mut self, to: usize, from: usize) {
        let run = from..from + self.primitive.parameters.extra() as usize;
        match self.baked[A] {
            None if run.len() == 1 => self.arena[to] = self.arena[from],
            Some(data) => self.arena[to..][..run.len()].copy_from_slice(&data[run]),
            None => self.arena.copy_within(run, to),
        }
    }
}

impl<'a> Points<'a> {
    pub fn new(primitive: &'a Primitive, from: Point, levels: Range<usize>) -> Self {
        Self { primitive, levels, counters: [0; LOOPS], next: Some(from) }
    }
}

impl Iterator for Points<'_> {
    type Item = Point;

    #[inline(always)]
    fn next(&mut self) -> Option<Point> {
        let Primitive { counts, operands, .. } = self.primitive;
        let current = self.next.take()?;
        let mut point = current;
        for level in self.levels.clone().rev() {
            let counter = self.counters[level];
            let goes_on = counter + 1 < counts[level];
            let steps = if goes_on { 1 } else { (counter as isize).wrapping_neg() };
            for (address, operand) in point.iter_mut().zip(operands) {
                let stride = operand.strides[level] as isize;
                *address = address.wrapping_add_signed(steps.wrapping_mul(stride));
            }
            self.counters[level] = if goes_on { counter + 1 } else { 0 };
            if goes_on {
                self.next = Some(point);
                break;
            }
        }
        Some(current)
    }
}
