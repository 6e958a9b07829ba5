//! Looks up offsets in the headers and symbols of an ELF file, or of a static library's members.

use std::io::{Read, Seek};
use std::ops::Range;

use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{
    Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache, ReadRef, SymbolKind,
    elf,
};

use super::Place;

#[derive(Default)]
pub struct Site {
    pub place: Place,
    /// Where in the file its symbol ends, or else its section or its segment.
    pub end: Option<u64>,
}

/// Returns a site for each of the sorted `offsets`, or an empty list if the headers are damaged.
pub fn sites(file: impl Read + Seek, offsets: &[u64]) -> Vec<Site> {
    let cache = ReadCache::new(file);
    match ArchiveFile::parse(&cache) {
        Ok(library) => in_library(&cache, &library, offsets),
        Err(_) => in_object(&cache, offsets).unwrap_or_default(),
    }
}

fn in_library<'a, R: Read + Seek>(
    cache: &'a ReadCache<R>,
    library: &ArchiveFile<'a, &'a ReadCache<R>>,
    offsets: &[u64],
) -> Vec<Site> {
    let mut sites = Vec::from_iter(offsets.iter().map(|_| Site::default()));
    for member in library.members().map_while(Result::ok) {
        let (start, bytes) = member.file_range();
        let first = offsets.partition_point(|&offset| offset < start);
        let inside = offsets[first..].iter().map(|offset| offset - start);
        let inside = Vec::from_iter(inside.take_while(|&offset| offset < bytes));
        if inside.is_empty() {
            continue;
        }
        let found = in_object(cache.range(start, bytes), &inside).unwrap_or_default();
        for (site, Site { place, end }) in sites[first..].iter_mut().zip(found) {
            *site = Site { place, end: end.map(|end| end.saturating_add(start)) };
        }
    }
    sites
}

fn in_object<'a>(data: impl ReadRef<'a>, offsets: &[u64]) -> Option<Vec<Site>> {
    let narrow = read::<elf::FileHeader32<Endianness>>(data, offsets);
    narrow.or_else(|| read::<elf::FileHeader64<Endianness>>(data, offsets))
}

fn read<'a, Header: FileHeader<Endian = Endianness>>(
    data: impl ReadRef<'a>,
    offsets: &[u64],
) -> Option<Vec<Site>> {
    let file = ElfFile::<Header, _>::parse(data).ok()?;
    let mut sites = Vec::from_iter(offsets.iter().map(|_| Site::default()));
    // Each of these knows a site's end better than the one before.
    add_segments(&file, offsets, &mut sites);
    add_sections(&file, offsets, &mut sites);
    add_symbols(&file, offsets, &mut sites);
    Some(sites)
}

/// Returns the indices of the sorted `offsets` that lie from `start` up to `end`.
fn indices_within(offsets: &[u64], start: u64, end: u64) -> Range<usize> {
    offsets.partition_point(|&offset| offset < start)
        ..offsets.partition_point(|&offset| offset < end)
}

fn add_segments<'a, Header: FileHeader>(
    file: &ElfFile<'a, Header, impl ReadRef<'a>>,
    offsets: &[u64],
    sites: &mut [Site],
) {
    let endian = file.endian();
    for segment in file.elf_program_headers() {
        if segment.p_type(endian) != elf::PT_LOAD {
            continue;
        }
        let (start, bytes) = segment.file_range(endian);
        let end = start.saturating_add(bytes);
        for at in indices_within(offsets, start, end) {
            sites[at].place.address =
                segment.p_paddr(endian).into().checked_add(offsets[at] - start);
            sites[at].end = Some(end);
        }
    }
}

fn add_sections<'a>(file: &impl Object<'a>, offsets: &[u64], sites: &mut [Site]) {
    for section in file.sections() {
        let Some((start, bytes)) = section.file_range() else { continue };
        let end = start.saturating_add(bytes);
        for at in indices_within(offsets, start, end) {
            sites[at].end = Some(end);
            if file.kind() == ObjectKind::Relocatable {
                // The linker keeps both the section's alignment and the offset within it.
                let kept = section.align().max(1) | (offsets[at] - start);
                sites[at].place.linked_alignment = Some(1 << kept.trailing_zeros());
            }
        }
    }
}

fn add_symbols<'a>(file: &impl Object<'a>, offsets: &[u64], sites: &mut [Site]) {
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let Some(offset) = file_offset(file, &symbol) else { continue };
        let Ok(at) = offsets.binary_search(&offset) else { continue };
        let Ok(name) = symbol.name() else { continue };
        // `$d` only marks data for a disassembler.
        if name.is_empty() || name.starts_with('$') || symbol.kind() == SymbolKind::Section {
            continue;
        }
        let site = &mut sites[at];
        if symbol.size() > 0 {
            site.place.symbol = Some(name.into());
            site.end = Some(offset.saturating_add(symbol.size()));
        } else if site.place.symbol.is_none() {
            // A linker's label has no size, and gives way to any other symbol.
            site.place.symbol = Some(name.into());
        }
    }
}

fn file_offset<'a>(file: &impl Object<'a>, symbol: &impl ObjectSymbol<'a>) -> Option<u64> {
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    let base = if file.kind() == ObjectKind::Relocatable { 0 } else { section.address() };
    let (start, _) = section.file_range()?;
    start.checked_add(symbol.address().checked_sub(base)?)
}
