//! What a stream does, worked out without running it.
//!
//! ```
//! use ethosu::stream::{self, RegionSpec};
//!
//! // Copy 32 bytes from region 0 to region 1, and stop.
//! let words: [u32; 5] = [0x0001_0131, 0x0000_4032, 32, 0x0000_0010, 0xFFFF_0000];
//! let stream = words.map(u32::to_le_bytes).concat();
//! let npu = ethosu::Target::U55_256.accelerator().unwrap();
//! let regions = [RegionSpec { bytes: 32, writable: false }, RegionSpec { bytes: 16, writable: true }];
//! let faults = stream::prove(&stream, npu, &regions);
//! assert_eq!(faults[0].to_string(), "command at 0xc: dma writes region 1 [0..32), which has 16 bytes");
//! ```

mod bounds;
mod decode;
mod feature_map;
pub mod hazard;
pub mod layers;
pub mod miscompiled;
pub(crate) mod operation;
pub mod queue;
pub mod usage;

use std::fmt;

pub use bounds::{RegionSpec, prove};
pub use decode::operations;
pub(crate) use feature_map::{BRICK, FeatureMap, Storage, Tiles};
pub use feature_map::{Element, Shape};
pub use operation::Operation;

/// What an address is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// A base pointer.
    Region(u8),
    /// The NPU's own RAM. On a U85, only that for lookup tables.
    Shram,
}

/// A range of bytes. A stream can make one that starts before its region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// What the offsets are relative to.
    pub memory: Memory,
    /// The first byte.
    pub start: i64,
    /// One past the last byte.
    pub end: i64,
}

impl Span {
    pub(crate) fn new(memory: Memory, start: i64, bytes: u64) -> Self {
        Self { memory, start, end: start.saturating_add_unsigned(bytes) }
    }

    pub(crate) fn bytes(self) -> u64 {
        self.end.abs_diff(self.start)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.memory {
            Memory::Region(index) => write!(f, "region {index} [{}..{})", self.start, self.end),
            Memory::Shram => write!(f, "SHRAM [{}..{})", self.start, self.end),
        }
    }
}

/// Memory that an operation touches. A strided access touches only some bytes of its span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// `ifm`, `ifm2`, `ofm`, `weights`, `scales`, `table`, `buffers`, `dma` or `indices`.
    pub operand: &'static str,
    /// Whether it writes.
    pub writes: bool,
    /// Where.
    pub span: Span,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.operand, if self.writes { "writes" } else { "reads" }, self.span)
    }
}

/// What is wrong with a stream, and at which command.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("command at {offset:#x}: {cause}")]
pub struct Fault {
    /// Bytes from the start of the stream.
    pub offset: usize,
    /// What is wrong.
    pub cause: Cause,
}

/// The kinds of [`Fault`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The command's code, or a value that it uses, means nothing to the NPU.
    #[error("{0}")]
    Undefined(String),
    /// The NPU would run off the end.
    #[error("the stream does not end in STOP")]
    NoStop,
    /// An access leaves its memory, which has the given size or does not exist.
    #[error("{}, which {}", .0, .1.map_or("does not exist".into(), |size| format!("has {size} bytes")))]
    OutOfBounds(Access, Option<u64>),
    /// A write to weights or to other data in flash.
    #[error("{0}, which is read-only")]
    ReadOnly(Access),
    /// The compressed weights or the scales do not fit the operation.
    #[error("the weights {0}")]
    Weights(&'static str),
    /// A mode whose behaviour has not been confirmed against a reference.
    #[error("{0} is not supported yet")]
    Unsupported(String),
    /// Simulating needs more bytes than the limit.
    #[error("it needs {0} bytes, past the simulator's memory limit of {1}")]
    MemoryLimit(u64, u64),
    /// Simulating needs more steps than the limit.
    #[error("one run takes {0} steps or more, past the simulator's work limit of {1}")]
    WorkLimit(u64, u64),
}

impl Cause {
    pub(crate) fn at(self, offset: usize) -> Fault {
        Fault { offset, cause: self }
    }
}
