//! The identity gate, the segment shape and the dynamic tags.

use object::elf::{self, Dyn32, FileHeader32, ProgramHeader32, Rela32};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endianness, pod};

use super::{refuse, slice};
use crate::{Code, Finding};

pub type SegmentHeader = ProgramHeader32<Endianness>;

pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub endian: Endianness,
    pub file: &'a FileHeader32<Endianness>,
    pub headers: &'a [SegmentHeader],
}

/// The program headers of a relocatable library, by role.
pub struct Split<'a> {
    pub code: &'a SegmentHeader,
    pub data: &'a SegmentHeader,
    /// Stays on the host, and holds the relocations.
    pub scratch: Option<&'a SegmentHeader>,
    dynamic: &'a SegmentHeader,
}

pub struct Dynamic<'a> {
    pub init: Option<u32>,
    pub fini: Option<u32>,
    pub relocations: &'a [Rela32<Endianness>],
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Box<Finding>> {
        let not_elf = |_| refuse(Code::PrelinkNotElf, "this is not a 32-bit ELF file");
        let file = FileHeader32::<Endianness>::parse(bytes).map_err(not_elf)?;
        let endian = file.endian().map_err(not_elf)?;
        let headers = file
            .program_headers(endian, bytes)
            .map_err(|_| refuse(Code::PrelinkShape, "the program headers cannot be read"))?;
        Ok(Self { bytes, endian, file, headers })
    }

    pub fn entry(&self) -> u32 {
        self.file.e_entry(self.endian)
    }

    pub fn split(&self) -> Result<Split<'a>, Box<Finding>> {
        use elf::{PF_R as R, PF_W as W, PF_X as X, PT_DYNAMIC, PT_LOAD};

        let header = |index: usize, kind, mask, flags| {
            self.headers.get(index).filter(|header| {
                header.p_type(self.endian) == kind && header.p_flags(self.endian) & mask == flags
            })
        };
        let wrong = |index, role| {
            refuse(Code::PrelinkShape, format!("program header {index} is not {role}"))
        };
        let code = header(0, PT_LOAD, R | W | X, R | X).ok_or_else(|| wrong(0, "an r-x LOAD"))?;
        let data = header(1, PT_LOAD, R | W, R | W).ok_or_else(|| wrong(1, "an rw LOAD"))?;
        let scratch = header(2, PT_LOAD, R | W, W);
        let next = 2 + usize::from(scratch.is_some());
        if next == self.headers.len() {
            return Err(refuse(Code::PrelinkNoDynamic, "no DYNAMIC header follows the LOADs"));
        }
        let dynamic = header(next, PT_DYNAMIC, R | W | X, R | W)
            .ok_or_else(|| wrong(next, "an rw- DYNAMIC"))?;
        Ok(Split { code, data, scratch, dynamic })
    }

    pub fn contents(&self, header: &SegmentHeader) -> Result<&'a [u8], Box<Finding>> {
        let address = header.p_vaddr(self.endian);
        header.data(self.endian, self.bytes).map_err(|()| {
            refuse(Code::PrelinkShape, format!("the file ends inside the segment at {address:#x}"))
        })
    }

    /// What the file holds for a segment, from a link address on.
    pub fn contents_from(&self, header: &SegmentHeader, address: u32) -> Option<&'a [u8]> {
        let offset = address.checked_sub(header.p_vaddr(self.endian))?;
        self.contents(header).ok()?.get(offset as usize..)
    }

    pub fn dynamic(&self, split: &Split<'_>) -> Result<Dynamic<'a>, Box<Finding>> {
        let tags: &[Dyn32<Endianness>] = records(self.contents(split.dynamic)?);
        let value = |wanted| {
            tags.iter()
                .map(|entry| (entry.d_tag.get(self.endian), entry.d_val.get(self.endian)))
                .take_while(|&(tag, _)| tag != elf::DT_NULL)
                .filter_map(|(tag, value)| (tag == wanted).then_some(value))
                .last()
        };
        let table = match value(elf::DT_RELASZ).unwrap_or(0) {
            0 => &[],
            length => value(elf::DT_RELA)
                .and_then(|at| self.contents_from(split.scratch.unwrap_or(split.data), at))
                .and_then(|rest| slice(rest, 0, length))
                .ok_or_else(|| {
                    refuse(Code::PrelinkRelocation, "the relocation table is outside its segment")
                })?,
        };
        let init = value(elf::DT_INIT);
        let fini = value(elf::DT_FINI);
        Ok(Dynamic { init, fini, relocations: records(table) })
    }

    /// The largest alignment of a section; of a segment, if the sections were stripped.
    pub fn alignment(&self) -> Result<u32, Box<Finding>> {
        let endian = self.endian;
        let sections = self
            .file
            .section_headers(endian, self.bytes)
            .map_err(|_| refuse(Code::PrelinkShape, "the section headers cannot be read"))?;
        let largest = sections
            .iter()
            .filter(|section| section.sh_type(endian) != elf::SHT_NULL)
            .filter(|section| section.sh_size(endian) > 0)
            .map(|section| section.sh_addralign(endian))
            .max()
            .or_else(|| self.headers.iter().map(|header| header.p_align(endian)).max());
        Ok(largest.unwrap_or(1).max(1))
    }
}

/// As many whole records as there are.
fn records<T: pod::Pod>(bytes: &[u8]) -> &[T] {
    pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}
