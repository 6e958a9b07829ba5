//! Where a library goes on the device.

use object::read::elf::ProgramHeader;

use super::elf::{Elf, SegmentHeader, Split};
use super::refuse;
use crate::{Code, Finding, Target};

/// What a window holds where no segment does.
const POISON: u8 = 0xA5;
/// With a scratch segment, addresses this far below the data still count as data.
const DATA_BIAS: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct MemoryWindow {
    start: u32,
    bytes: u32,
}

/// The parts of a core's IRAM and DRAM that are set aside for a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Windows {
    code: MemoryWindow,
    data: MemoryWindow,
}

impl Windows {
    /// Those of Trn1 and Inf2.
    pub const SUNDA: Self = Self {
        code: MemoryWindow { start: 0x5500, bytes: 0xAB00 },
        data: MemoryWindow { start: 0x8_E000, bytes: 0x2000 },
    };
    /// Those of Trn2, which the runtime uses for later chips too.
    pub const CAYMAN: Self = Self {
        code: MemoryWindow { start: 0x1_8000, bytes: 0x8000 },
        data: MemoryWindow { start: 0xB_E000, bytes: 0x2000 },
    };

    /// A chip's windows, if it has GPSIMD cores.
    pub fn of(target: Target) -> Option<Self> {
        match target {
            Target::Sunda => Some(Self::SUNDA),
            Target::Cayman | Target::Mariana => Some(Self::CAYMAN),
            Target::Inf1 | Target::Any => None,
        }
    }
}

/// A window with its segment in it.
pub struct PlacedSegment {
    start: u32,
    buffer: Vec<u8>,
    /// Where in the buffer the segment ends.
    end: usize,
    linked_at: u32,
    placed_at: u32,
}

impl PlacedSegment {
    fn new(
        role: &str,
        elf: &Elf,
        header: &SegmentHeader,
        window: MemoryWindow,
    ) -> Result<Self, Box<Finding>> {
        let linked_at = header.p_paddr(elf.endian);
        let length = header.p_memsz(elf.endian);
        let contents = elf.contents(header)?;
        if contents.len() > length as usize {
            let message = format!("the {role} segment is longer in the file than in memory");
            return Err(refuse(Code::PrelinkShape, message));
        }
        let start = u64::from(window.start);
        let alignment = u64::from(elf.alignment()?);
        let lead = start.next_multiple_of(alignment) - start + u64::from(linked_at) % alignment;
        let end = lead + u64::from(length);
        let room = window.bytes;
        if end > u64::from(room) {
            let message = format!("the {role} takes {end} bytes, and its window has {room}");
            return Err(refuse(Code::PrelinkWindow, message));
        }
        let mut buffer = vec![POISON; lead as usize];
        buffer.extend(contents);
        buffer.resize(end as usize, 0);
        buffer.resize(room as usize, POISON);
        let placed_at = window.start + lead as u32;
        Ok(Self { start: window.start, buffer, end: end as usize, linked_at, placed_at })
    }

    /// Wraps, as the device's addresses do.
    pub fn rebase(&self, address: u32) -> u32 {
        address.wrapping_sub(self.linked_at).wrapping_add(self.placed_at)
    }

    /// The window up to the word in which the segment ends.
    pub fn into_bytes(mut self) -> Vec<u8> {
        self.buffer.truncate(self.end.next_multiple_of(4));
        self.buffer
    }
}

pub struct Placement {
    pub code: PlacedSegment,
    pub data: PlacedSegment,
    bias: u32,
}

impl Placement {
    pub fn new(elf: &Elf, split: &Split, windows: Windows) -> Result<Self, Box<Finding>> {
        Ok(Self {
            code: PlacedSegment::new("code", elf, split.code, windows.code)?,
            data: PlacedSegment::new("data", elf, split.data, windows.data)?,
            bias: split.scratch.map_or(0, |_| DATA_BIAS),
        })
    }

    /// The device address for a link address.
    pub fn map(&self, address: u32) -> u32 {
        let is_data = address.wrapping_add(self.bias) >= self.data.linked_at;
        if is_data { &self.data } else { &self.code }.rebase(address)
    }

    /// The bytes at a link address, if they land inside a window.
    pub fn site<const N: usize>(&mut self, address: u32) -> Option<&mut [u8; N]> {
        let address = self.map(address);
        [&mut self.code, &mut self.data].into_iter().find_map(|placed| {
            placed.buffer.get_mut(address.checked_sub(placed.start)? as usize..)?.first_chunk_mut()
        })
    }
}
