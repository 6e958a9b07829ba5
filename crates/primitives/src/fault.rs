use core::fmt;

use crate::Operation;

/// Why a primitive cannot run, or stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// No operation has this code.
    UnknownOperation(u16),
    /// No type has this code.
    UnknownElement(u8),
    /// A loop never runs, too many are inner ones, or an axis is missing.
    Malformed,
    /// An operand leaves its region, or the region does not exist.
    OutOfBounds {
        /// `out`, `a`, `b` or `c`.
        operand: &'static str,
        /// Its region.
        region: u8,
        /// The first byte that it touches.
        start: i64,
        /// The byte after the last.
        end: i64,
        /// The region's length.
        available: u64,
    },
    /// The result would go to this region, which is baked.
    ReadOnly(u8),
    /// While running: the data chose a place outside its axis.
    Index {
        /// What it chose.
        index: i64,
        /// The axis's length.
        length: u32,
    },
    /// While running: an integer was divided by zero.
    DivisionByZero,
    /// The family of this operation was left out of the program.
    NotLinked(Operation),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownOperation(code) => write!(f, "operation {code:#06x} is not defined"),
            Self::UnknownElement(code) => write!(f, "type {code} is not defined"),
            Self::Malformed => f.write_str("its loops or axes do not fit its operation"),
            Self::OutOfBounds { operand, region, start, end, available } => write!(
                f,
                "`{operand}` touches bytes {start}..{end} of region {region}, which has {available}"
            ),
            Self::ReadOnly(region) => write!(f, "it writes to region {region}, which is read-only"),
            Self::Index { index, length } => {
                write!(f, "index {index} is outside an axis of length {length}")
            }
            Self::DivisionByZero => f.write_str("an integer is divided by zero"),
            Self::NotLinked(operation) => write!(f, "`{}` is not linked", operation.name()),
        }
    }
}

impl core::error::Error for Fault {}
