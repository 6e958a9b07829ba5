//! The proof that a stream stays inside its memory.

use super::{Cause, Fault, Memory};
use crate::Accelerator;
use crate::command::{self, Opcode};

/// The proof gives up after this many faults: such a stream is noise.
const MAX_FAULTS: usize = 100;

/// What is behind one base pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegionSpec {
    /// Its length.
    pub bytes: u64,
    /// Whether the NPU may write to it.
    pub writable: bool,
}

/// Shows that every command is defined, that every access lies inside its region or SHRAM, that
/// no write goes to a read-only region, and that the stream ends in STOP. Returns what fails.
///
/// An empty result holds for every input: only a U85's indexed DMA takes an address from data, and
/// the stream states its largest index. It does not show that a U85's loop ends.
pub fn prove(stream: &[u8], npu: Accelerator, regions: &[RegionSpec]) -> Vec<Fault> {
    let shram = RegionSpec { bytes: npu.shram_bytes(), writable: true };
    let check = |operation: super::Operation| {
        let faults = operation.accesses().into_iter().filter_map(|access| {
            let memory = match access.span.memory {
                Memory::Region(index) => regions.get(usize::from(index)),
                Memory::Shram => Some(&shram),
            };
            match memory {
                Some(memory) if access.writes && !memory.writable => Some(Cause::ReadOnly(access)),
                Some(memory)
                    if access.span.start >= 0
                        && access.span.end.cast_unsigned() <= memory.bytes =>
                {
                    None
                }
                _ => Some(Cause::OutOfBounds(access, memory.map(|memory| memory.bytes))),
            }
        });
        faults.map(|cause| cause.at(operation.offset())).collect()
    };
    let faults = super::operations(stream, npu)
        .flat_map(|operation| operation.map_or_else(|fault| vec![fault], check));
    let mut faults: Vec<_> = faults.take(MAX_FAULTS).collect();

    let is_unreadable = matches!(faults[..], [Fault { offset: 0, cause: Cause::Unsupported(_) }]);
    let last = command::commands(stream).last().and_then(Result::ok);
    if !is_unreadable && last.is_none_or(|last| last.code != Opcode::Stop.code()) {
        faults.push(Cause::NoStop.at(last.map_or(stream.len(), |last| last.offset)));
    }
    faults
}
