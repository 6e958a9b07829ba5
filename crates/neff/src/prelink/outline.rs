//! What the ELF and program headers alone say about a library.

use std::io::{self, Read};

use object::Endianness;
use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, ProgramHeader};

use super::elf::Elf;

/// Linkers put the program headers straight after the ELF header; this holds over a hundred.
const HEADER_BYTES: u64 = 4096;
/// More than any library has. It bounds what is kept of each member of a NEFF.
const MAX_HEADERS: usize = 16;

/// How a library gets to its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Linked where it runs, as the custom-op libraries in NEFFs are.
    FixedAddress,
    /// Moved by the prelinker.
    Relocatable,
}

impl Kind {
    /// `fixed-address` or `relocatable`.
    pub fn name(self) -> &'static str {
        match self {
            Self::FixedAddress => "fixed-address",
            Self::Relocatable => "relocatable",
        }
    }
}

/// One LOAD segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Segment {
    /// Its link address.
    pub address: u32,
    /// Its length in the file.
    pub file_bytes: u32,
    /// Its length once loaded.
    pub memory_bytes: u32,
    /// Such as `r-x`.
    pub access: &'static str,
}

/// A library of either kind, in outline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outline {
    /// Which kind.
    pub kind: Kind,
    /// The link address at which it starts.
    pub entry: u32,
    /// Its LOAD segments.
    pub segments: Vec<Segment>,
}

impl Outline {
    /// Whether a file starts as a 32-bit Xtensa ELF does.
    pub fn resembles(start: &[u8]) -> bool {
        FileHeader32::<Endianness>::parse(start)
            .and_then(|file| Ok(file.e_machine(file.endian()?)))
            .is_ok_and(|machine| machine == elf::EM_XTENSA)
    }

    /// Reads a library, or as much of its start as holds the program headers.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if !Self::resembles(bytes) {
            return None;
        }
        let library = Elf::parse(bytes).ok()?;
        let Elf { endian, file, headers, .. } = library;
        if !(1..=MAX_HEADERS).contains(&headers.len()) {
            return None;
        }
        let of_type = |kind| headers.iter().filter(move |header| header.p_type(endian) == kind);
        let is_fixed = file.e_type(endian) == elf::ET_EXEC && of_type(elf::PT_DYNAMIC).count() == 0;
        let segments = of_type(elf::PT_LOAD).map(|header| Segment {
            address: header.p_vaddr(endian),
            file_bytes: header.p_filesz(endian),
            memory_bytes: header.p_memsz(endian),
            access: ["---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"]
                [header.p_flags(endian) as usize & 7],
        });
        let kind = if is_fixed { Kind::FixedAddress } else { Kind::Relocatable };
        Some(Self { kind, entry: library.entry(), segments: segments.collect() })
    }

    /// Reads the start of a file of `size` bytes; `None` if a segment lies past its end.
    pub(crate) fn read(data: impl Read, size: u64) -> io::Result<Option<Self>> {
        let mut start = Vec::new();
        data.take(HEADER_BYTES).read_to_end(&mut start)?;
        let is_whole = Elf::parse(&start).is_ok_and(|Elf { endian, headers, .. }| {
            let mut ranges = headers.iter().map(|header| header.file_range(endian));
            ranges.all(|(offset, bytes)| bytes == 0 || offset + bytes <= size)
        });
        Ok(if is_whole { Self::parse(&start) } else { None })
    }
}
