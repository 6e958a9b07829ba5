//! The tensors that an engine reads and writes on the chip.

use std::fmt;

use base::DType;

use super::step::{Lowered, unsupported};
use super::strided::{Dimension, Strided};
use crate::Target;
use crate::isa::enums::Dt;
use crate::isa::value::Pattern;

pub const PARTITIONS: usize = 128;
/// How many partitions a shuffle or a transpose works among.
pub const GROUP: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnChip {
    Sbuf,
    Psum,
}

impl OnChip {
    pub const ALL: [Self; 2] = [Self::Sbuf, Self::Psum];
    pub const BANK_BYTES: i64 = 2 << 10;

    /// Its place among a core's buffers.
    pub fn buffer(self) -> usize {
        self as usize
    }

    /// Whether a place among a core's buffers is that of a memory on the chip.
    pub fn has_buffer(buffer: usize) -> bool {
        buffer < Self::ALL.len()
    }

    /// The distance between partitions, of which only the start is memory.
    pub const fn stride(self) -> i64 {
        match self {
            Self::Sbuf => 256 << 10,
            Self::Psum => 32 << 10,
        }
    }

    pub fn address_space(self) -> i64 {
        PARTITIONS as i64 * self.stride()
    }

    /// The bytes of one partition.
    pub fn capacity(self, chip: Target) -> i64 {
        match (self, chip) {
            (Self::Psum, _) => 8 * Self::BANK_BYTES,
            (Self::Sbuf, Target::Sunda) => 192 << 10,
            (Self::Sbuf, Target::Cayman) => 224 << 10,
            (Self::Sbuf, _) => self.stride(),
        }
    }
}

impl fmt::Display for OnChip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["SBUF", "PSUM"][*self as usize])
    }
}

/// The same elements in each of some adjacent partitions, which are its channels.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub memory: OnChip,
    pub partition: usize,
    pub channels: usize,
    /// A bit for each channel that takes part. A shuffle's mask leaves some out.
    pub live: u128,
    pub offset: i64,
    pub dimensions: [Dimension; 4],
    pub dtype: Dt,
    /// Of an element, in bytes.
    pub width: usize,
}

impl Operand {
    pub fn new(pattern: Pattern, dtype: Dt, channels: usize) -> Lowered<Self> {
        const IN_A_REGISTER: u32 = 0b111 << 29;
        if pattern.address & IN_A_REGISTER != 0 {
            return unsupported!("an operand whose address or shape is in a register");
        } else if channels == 0 {
            return unsupported!("an operand of 0 channels");
        }
        let (memory, address) = match i64::from(pattern.address) {
            address if address < OnChip::Sbuf.address_space() => (OnChip::Sbuf, address),
            address => (OnChip::Psum, address - OnChip::Sbuf.address_space()),
        };
        let width = dtype.width()?;
        // MATMUL has a count of 0 in the dimensions that it does not use.
        let in_bytes = |(count, step): (u16, i16)| (count.max(1), i64::from(step) * width as i64);
        Ok(Self {
            memory,
            partition: (address / memory.stride()) as usize,
            channels,
            live: u128::MAX >> PARTITIONS.saturating_sub(channels),
            offset: address % memory.stride(),
            dimensions: pattern.dimensions.map(|dimension| in_bytes(dimension).into()),
            dtype,
            width,
        })
    }

    /// The elements of one channel.
    pub fn count(&self) -> u64 {
        self.dimensions.iter().map(|dimension| dimension.count).product()
    }

    /// The same elements, from the last to the first.
    pub fn reversed(&self) -> Self {
        Self {
            offset: self.offset
                + self.dimensions.iter().map(|dimension| dimension.reach()).sum::<i64>(),
            dimensions: self
                .dimensions
                .map(|dimension| Dimension { step: -dimension.step, ..dimension }),
            ..*self
        }
    }

    /// Its bytes in one partition.
    pub fn row(&self) -> Strided {
        Strided::new(self.offset, self.width as u64, self.dimensions)
    }

    /// Its bytes in the whole memory, channel after channel.
    pub fn bytes(&self) -> Strided {
        let mut bytes = self.row();
        // So that the list seldom needs the heap.
        bytes.dimensions.retain(|dimension| dimension.count != 1);
        let stride = self.memory.stride();
        bytes.start += self.partition as i64 * stride;
        bytes.dimensions.push((self.channels as u64, stride).into());
        bytes
    }
}

const DTYPES: [(Dt, DType); 18] = [
    (Dt::fp32, DType::Float32),
    (Dt::bfloat16, DType::Bfloat16),
    (Dt::fp16, DType::Float16),
    (Dt::uint8, DType::Uint8),
    (Dt::int8, DType::Int8),
    (Dt::uint16, DType::Uint16),
    (Dt::int16, DType::Int16),
    (Dt::uint32, DType::Uint32),
    (Dt::int32, DType::Int32),
    (Dt::uint64, DType::Uint64),
    (Dt::int64, DType::Int64),
    (Dt::fp32r, DType::Float32R),
    (Dt::fp8_exp3, DType::Float8E3M4),
    (Dt::fp8_exp4, DType::Float8E4M3),
    (Dt::fp8_exp5, DType::Float8E5M2),
    (Dt::E4M3_TO_448, DType::Float8E4M3Fn),
    (Dt::E4M3_TO_448_SATURATING, DType::Float8E4M3Fn),
    (Dt::E5M2_SATURATING, DType::Float8E5M2),
];

impl Dt {
    // The forms that Trn3 gives two of the types. No slot has these codes: a run puts them in.
    pub const E4M3_TO_448: Self = Self(0xFD);
    pub const E4M3_TO_448_SATURATING: Self = Self(0xFE);
    pub const E5M2_SATURATING: Self = Self(0xFF);

    /// From the name that a DMA descriptor gives it. Which E4M3 that is depends on the chip alone.
    pub fn from_name(name: &str) -> Lowered<Self> {
        let code = match name {
            "float8e3" => Some(Self::fp8_exp3),
            "float8e4" | "float8_e4m3fn" => Some(Self::fp8_exp4),
            "float8e5" => Some(Self::fp8_exp5),
            _ => DType::from_name(name).and_then(Self::of),
        };
        code.map_or_else(|| unsupported!("the type {name}"), Ok)
    }

    pub fn of(dtype: DType) -> Option<Self> {
        DTYPES.iter().find(|&&(_, known)| known == dtype).map(|&(code, _)| code)
    }

    pub fn known(self) -> Option<DType> {
        DTYPES.iter().find(|&&(code, _)| code == self).map(|&(_, dtype)| dtype)
    }

    /// That of a type as a file gives it.
    pub fn width(self) -> Lowered<usize> {
        match self.known() {
            Some(dtype) if self.0 < Self::E4M3_TO_448.0 => Ok(dtype.width()),
            _ => unsupported!("the type {self}"),
        }
    }
}
