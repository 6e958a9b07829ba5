//! How much of its memory a stream uses, for files that do not say or that may be wrong.

use std::ops::Range;

use super::operation::Work;
use super::{FeatureMap, Memory, Operation, Span, operations};
use crate::Accelerator;

/// The most bytes of input, and the most pieces of tensors, that [`unread`] follows.
const MAX_FOLLOWED: u64 = 1 << 25;

/// The bytes that each region needs, up to the last that is used and the first undefined command.
pub fn reach(stream: &[u8], npu: Accelerator) -> Vec<u64> {
    let mut needs = Vec::new();
    for access in operations(stream, npu).map_while(Result::ok).flat_map(|it| it.accesses()) {
        if let Memory::Region(index) = access.span.memory {
            let index = usize::from(index);
            needs.resize(needs.len().max(index + 1), 0);
            needs[index] = access.span.end.max(0).unsigned_abs().max(needs[index]);
        }
    }
    needs
}

/// For each of `inputs`: how many of its bytes are never read, or are overwritten first.
///
/// `None` if the stream cannot be decoded, or is too large to follow.
pub fn unread(
    stream: &[u8],
    npu: Accelerator,
    region: u8,
    inputs: &[Range<u64>],
) -> Option<Vec<u64>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Byte {
        Untouched,
        Read,
        Overwritten,
    }
    let start = inputs.iter().map(|input| input.start).min()?;
    let length =
        inputs.iter().map(|input| input.end - start).max().filter(|&it| it <= MAX_FOLLOWED)?;
    let within = |span: Span| {
        let clip = |at: i64| at.saturating_sub_unsigned(start).clamp(0, length as i64) as usize;
        if span.memory == Memory::Region(region) { clip(span.start)..clip(span.end) } else { 0..0 }
    };

    let (mut bytes, mut untouched, mut budget) =
        (vec![Byte::Untouched; length as usize], length, 8 * MAX_FOLLOWED);
    let mut has_branched = false;
    for operation in operations(stream, npu) {
        let operation = operation.ok()?;
        // What follows a branch may be passed over, so its writes hide nothing for certain.
        has_branched |= matches!(operation.work, Work::Branch { .. });
        if untouched == 0 {
            break;
        } else if operation.accesses().into_iter().all(|access| within(access.span).is_empty()) {
            continue;
        }
        for (span, writes) in pieces(&operation) {
            let piece = &mut bytes[if writes && has_branched { 0..0 } else { within(span) }];
            budget = budget.checked_sub(8 + piece.len() as u64)?;
            for byte in piece.iter_mut().filter(|byte| **byte == Byte::Untouched) {
                (*byte, untouched) =
                    (if writes { Byte::Overwritten } else { Byte::Read }, untouched - 1);
            }
        }
    }
    let mut count = |input: &Range<u64>| {
        let own = &bytes[(input.start - start) as usize..(input.end - start) as usize];
        budget = budget.checked_sub(own.len() as u64)?;
        Some(own.iter().filter(|&&byte| byte != Byte::Read).count() as u64)
    };
    inputs.iter().map(&mut count).collect()
}

/// Each unbroken run of bytes that it reads and then writes, weights and tables aside.
fn pieces(operation: &Operation) -> Box<dyn Iterator<Item = (Span, bool)> + '_> {
    match &operation.work {
        Work::Branch { .. } => Box::new(std::iter::empty()),
        // Indices decide which rows are read, so any may be; and no row is sure to be written.
        Work::Dma(transfer) if transfer.indices.is_some() => {
            let reads = operation.accesses().into_iter().filter(|access| !access.writes);
            Box::new(reads.map(|access| (access.span, false)))
        }
        Work::Dma(transfer) => Box::new(transfer.rows().flat_map(|(plane, row)| {
            [(transfer.from.row(plane, row), false), (transfer.to.row(plane, row), true)]
        })),
        Work::Compute(compute) => {
            let reads = [&compute.ifm].into_iter().chain(&compute.ifm2).flat_map(FeatureMap::runs);
            let writes = compute.ofm.runs().map(|(_, span)| (span, true));
            Box::new(reads.map(|(_, span)| (span, false)).chain(writes))
        }
    }
}
