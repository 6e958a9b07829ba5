use crate::command::field::{self, u85 as own};
use crate::command::u85::Opcode::{self, *};
use crate::stream::decode::registers::Registers;
use crate::stream::operation::{Side, Transfer};
use crate::stream::{Cause, Memory};

/// The bits of a side's selector that mean something.
const SELECTOR: usize = 0xF07;

pub fn read(registers: &Registers) -> Result<Transfer, Cause> {
    let dimensions = registers.choose(DmaSrcRegion, field::DMA_DIMENSIONS, &[1, 2, 3])?;
    let has_planes = dimensions == 3;
    let has_rows = dimensions > 1;
    let count = |is_used, register| match is_used {
        true if registers.value(register) == 0 => Err(registers.undefined(register)),
        true => Ok(registers.value(register) as u64),
        false => Ok(1),
    };
    let counts = [count(has_planes, DmaSize1)?, count(has_rows, DmaSize0)?];
    let distance =
        |is_used, register| if is_used { registers.signed(register, field::WIDE) } else { 0 };

    let side = |[selector, base, across, down]: [Opcode; 4]| {
        let memory = if registers.value(selector) & !SELECTOR != 0 {
            return Err(registers.undefined(selector));
        } else if registers.is_set(selector, field::INTERNAL) {
            Memory::Shram
        } else {
            Memory::Region(registers.get(selector, field::REGION) as u8)
        };
        let is_indexed = registers.is_set(selector, own::IS_INDEXED);
        Ok(Side {
            first_row: registers.span(memory, base, registers.get(DmaLen, field::WIDE)),
            strides: [distance(has_planes, across), distance(has_rows || is_indexed, down)],
            last_index: is_indexed.then(|| registers.get(DmaIdxMax, own::LAST_INDEX)),
        })
    };
    let from = side([DmaSrcRegion, DmaSrc, DmaSrcStride1, DmaSrcStride0])?;
    let to = side([DmaDstRegion, DmaDst, DmaDstStride1, DmaDstStride0])?;
    let indices = match (from.last_index, to.last_index) {
        (None, None) => None,
        (Some(_), Some(_)) => {
            return Err(Cause::Unsupported("DMA with indices on both sides".into()));
        }
        _ => {
            let start = registers.span(Memory::Region(registers.region(DmaIdxRegion)?), DmaIdx, 0);
            Some(Side::of_indices(start, counts[1], distance(has_planes, DmaIdxSkip1)))
        }
    };
    Ok(Transfer { counts, from, to, indices })
}
