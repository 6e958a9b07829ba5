//! Operations that only a known fault of Vela writes. They are well formed, and compute the wrong
//! thing.

use std::fmt;

use super::operation::{Compute, Kind, Pool, Window};
use super::{BRICK, FeatureMap, operations};
use crate::Accelerator;

/// An operation that shows a known fault of Vela.
pub struct Miscompiled {
    /// Its index among the stream's operations.
    pub number: usize,
    /// The byte offset of the command that starts it.
    pub offset: usize,
    /// What is wrong with it.
    pub mistake: Mistake,
}

/// The known faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    /// A linear layer takes padding in place of most of its batch.
    UnreadBatch {
        /// The bytes of its input that it never reads.
        unread_bytes: u64,
        /// The bytes of its whole input.
        input_bytes: u64,
    },
    /// A U85 sums 16-bit channels in 48-bit accumulators. Up to version 5.0 Vela asks for that,
    /// and Arm's model of the chip then gives zeros.
    WideChannelSum,
}

/// The miscompiled operations among those that can be decoded.
pub fn find(stream: &[u8], npu: Accelerator) -> impl Iterator<Item = Miscompiled> {
    operations(stream, npu).flatten().enumerate().filter_map(move |(number, operation)| {
        let compute = operation.compute()?;
        let mistake = if npu.is_u85() && is_wide_channel_sum(compute) {
            Mistake::WideChannelSum
        } else {
            unread_batch(compute)?
        };
        Some(Miscompiled { number, offset: operation.offset, mistake })
    })
}

/// A result of 64 bits needs the wide accumulators, and later Velas still use them for it.
fn is_wide_channel_sum(compute: &Compute) -> bool {
    matches!(compute.kind, Kind::Pool(Pool::ReduceSum))
        && compute.tiling.has_wide_sums
        && compute.ifm.element.bytes == 2
        && compute.ofm.element.bytes <= 4
}

/// Vela folds the batch of a linear layer into a rectangle. If an activation follows, version 5.1
/// folds the input and leaves the output as one column. The layer then reads the rectangle's first
/// column, and is padded below to the length of the batch.
///
/// A model that crops or strides also leaves input unread, but is not padded to exactly its size.
fn unread_batch(compute: &Compute) -> Option<Mistake> {
    let Compute { kind, shape, ifm, window, .. } = compute;
    let padded_rows = window.pad_after[0];
    let is_padded_column = matches!(kind, Kind::Convolution(_))
        && shape.width == 1
        && padded_rows > 0
        && *window == Window { pad_after: [padded_rows, 0], ..Window::POINT };
    if !is_padded_column {
        return None;
    }
    let batch = shape.height as u64;
    if stored_width(ifm)?.checked_mul(ifm.shape.height as u64)? != batch {
        return None;
    }
    let item_bytes = ifm.shape.depth as u64 * ifm.element.bytes as u64;
    Some(Mistake::UnreadBatch {
        unread_bytes: padded_rows as u64 * item_bytes,
        input_bytes: batch * item_bytes,
    })
}

/// How many pixels lie in memory between the start of one row and that of the next.
fn stored_width(map: &FeatureMap) -> Option<u64> {
    let tiles = map.tiles()?;
    let depth = map.shape.depth;
    let stored_depth = if tiles.bricks { depth.next_multiple_of(BRICK) } else { depth };
    let pixel_bytes = stored_depth as u64 * tiles.element_bytes as u64;
    let row_bytes = u64::try_from(tiles.stride_y).ok()?;
    row_bytes.is_multiple_of(pixel_bytes).then_some(row_bytes / pixel_bytes)
}

impl fmt::Display for Miscompiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "operation {} (at {:#x}) ", self.number, self.offset)?;
        match self.mistake {
            Mistake::UnreadBatch { unread_bytes, input_bytes } => write!(
                f,
                "never reads {unread_bytes} of the {input_bytes} bytes of its input, \
                 and takes padding in their place"
            ),
            Mistake::WideChannelSum => f.write_str(
                "sums 16-bit channels in 48-bit accumulators, but only 32-bit ones work",
            ),
        }
    }
}
