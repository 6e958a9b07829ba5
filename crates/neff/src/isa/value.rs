//! The values of operands, as the structs of `layouts` hold them.

use super::Reference;
use super::enums::Dt;
use super::operand::{MARKER_REGISTER_OFFSET, MARKER_TABLE, MARKER_VARIABLE, unsigned};

pub trait Value {
    /// `bytes` are exactly those of the field.
    fn read(bytes: &[u8]) -> Self;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Value for $integer {
            fn read(bytes: &[u8]) -> Self {
                unsigned(bytes) as Self
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, i16, i32);

impl Value for f32 {
    fn read(bytes: &[u8]) -> Self {
        Self::from_bits(Value::read(bytes))
    }
}

impl<T: Value, const N: usize> Value for [T; N] {
    fn read(bytes: &[u8]) -> Self {
        let width = bytes.len() / N;
        std::array::from_fn(|index| T::read(&bytes[index * width..][..width]))
    }
}

impl Value for (Dt, Dt) {
    fn read(bytes: &[u8]) -> Self {
        (Dt(bytes[0] & 15), Dt(bytes[0] >> 4))
    }
}

/// A name without its padding.
pub fn name(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// A walk through each partition of an operand.
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    pub address: u32,
    /// Count and step in elements, innermost first. Those that the layout lacks are `(1, 0)`.
    pub dimensions: [(u16, i16); 4],
}

impl Pattern {
    /// One element.
    pub fn at(address: u32) -> Self {
        Self { address, dimensions: [(1, 0); 4] }
    }
}

impl Value for Pattern {
    fn read(bytes: &[u8]) -> Self {
        let (address, rest) = bytes.split_at(4);
        let (steps, counts) = rest.split_at(rest.len() / 2);
        let mut pattern = Self::at(Value::read(address));
        let stored = counts.chunks(2).zip(steps.chunks(2));
        for (dimension, (count, step)) in pattern.dimensions.iter_mut().zip(stored) {
            *dimension = (Value::read(count), Value::read(step));
        }
        pattern
    }
}

/// Where one side of a transfer starts.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint([u8; 8]);

#[derive(Clone, Copy, Debug)]
pub enum Offset<T = u32> {
    Fixed(T),
    Register(u8),
}

impl Endpoint {
    /// `None` for the forms that hold an address.
    pub fn variable(self) -> Option<(Reference, Offset)> {
        let Self(bytes @ [register, .., marker]) = self;
        let reference = match marker & !MARKER_REGISTER_OFFSET {
            MARKER_VARIABLE => Reference::Variable(Value::read(&bytes[4..7])),
            MARKER_TABLE => Reference::TableEntry(Value::read(&bytes[4..6])),
            _ => return None,
        };
        Some(match marker & MARKER_REGISTER_OFFSET {
            0 => (reference, Offset::Fixed(Value::read(&bytes[..4]))),
            _ => (reference, Offset::Register(register)),
        })
    }
}

impl Value for Endpoint {
    fn read(bytes: &[u8]) -> Self {
        Self(Value::read(bytes))
    }
}
