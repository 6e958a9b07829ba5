//! One DMA descriptor, whether an engine's JSON lists it or an instruction describes it.

use smallvec::SmallVec;

use super::operand::Operand;
use super::step::{Lowered, unsupported};
use super::strided::Strided;
use crate::isa::enums::Dt;
use crate::isa::value::Offset;

/// Gathers each source into a stream, makes one stream of them, and scatters that.
#[derive(Clone)]
pub struct Movement {
    pub sources: SmallVec<[Side; 1]>,
    pub destination: Side,
    pub operation: Operation,
}

#[derive(Clone)]
pub enum Operation {
    Copy,
    /// Of the sources, each of which has its term. A cast is a sum of one.
    Sum {
        terms: SmallVec<[Term; 1]>,
        dtype: Dt,
    },
    /// Of each block of the stream.
    Transpose {
        rows: u64,
        columns: u64,
        width: u64,
    },
}

/// How one source enters a sum.
#[derive(Clone, Copy)]
pub struct Term {
    pub dtype: Dt,
    pub scale: f32,
}

#[derive(Clone)]
pub struct Side {
    pub base: Base,
    /// From the base.
    pub bytes: Strided,
    /// What its elements are, if it says.
    pub dtype: Option<Dt>,
}

#[derive(Clone)]
pub enum Base {
    Variable(usize),
    /// A byte offset in a register is added.
    Register {
        variable: usize,
        register: u8,
    },
    /// The innermost loop takes its counter from a uint32 in each channel.
    Indices {
        variable: usize,
        register: Option<u8>,
        indices: Box<Operand>,
    },
    /// Each run starts at the address in the next channel.
    Addresses(Box<Operand>),
}

impl Side {
    pub fn of_variable(variable: usize, offset: Offset, mut bytes: Strided) -> Self {
        let base = match offset {
            Offset::Fixed(offset) => {
                bytes.start = offset.into();
                Base::Variable(variable)
            }
            Offset::Register(register) => Base::Register { variable, register },
        };
        Self { base, bytes, dtype: None }
    }

    /// What the engine reads to find the bytes.
    pub fn pointers(&self) -> Option<&Operand> {
        match &self.base {
            Base::Indices { indices: operand, .. } | Base::Addresses(operand) => Some(operand),
            Base::Variable(_) | Base::Register { .. } => None,
        }
    }
}

impl Movement {
    /// A copy, or a cast if the two have different types.
    pub fn between(source: Side, destination: Side) -> Lowered<Self> {
        let operation = match source.dtype.zip(destination.dtype) {
            Some((from, dtype)) if from != dtype => {
                Operation::Sum { terms: [Term { dtype: from, scale: 1.0 }].into(), dtype }
            }
            _ => Operation::Copy,
        };
        Self::new([source].into(), destination, operation)
    }

    pub fn new(
        sources: SmallVec<[Side; 1]>,
        destination: Side,
        operation: Operation,
    ) -> Lowered<Self> {
        let written = destination.bytes.bytes();
        for (index, source) in sources.iter().enumerate() {
            // So many bytes that are read become so many that are written.
            let (from, to) = match &operation {
                Operation::Copy => (1, 1),
                Operation::Sum { terms, dtype } => {
                    (terms[index].dtype.width()? as u64, dtype.width()? as u64)
                }
                Operation::Transpose { rows, columns, width } => {
                    let block = rows.saturating_mul(*columns).saturating_mul(*width);
                    (block, block)
                }
            };
            let read = source.bytes.bytes();
            if read.checked_rem(from) != Some(0) || (read / from).checked_mul(to) != Some(written) {
                return unsupported!("a transfer that reads {read} bytes and writes {written}");
            }
        }
        Ok(Self { sources, destination, operation })
    }

    /// Each with whether it is written.
    pub fn sides(&self) -> impl Iterator<Item = (&Side, bool)> {
        self.sources.iter().map(|side| (side, false)).chain([(&self.destination, true)])
    }
}
