//! What the headers and symbols of an ELF file, or of those in a static library, say of places in it.

use std::io::{Read, Seek};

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

/// One for each of the sorted `offsets`; none if the headers are damaged.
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
    let within = |start: u64, bytes: u64| {
        let end = start.saturating_add(bytes);
        (offsets.partition_point(|&it| it < start)..offsets.partition_point(|&it| it < end))
            .map(move |at| (at, end))
    };

    let endian = file.endian();
    for segment in file.elf_program_headers().iter().filter(|it| it.p_type(endian) == elf::PT_LOAD)
    {
        let (start, bytes) = segment.file_range(endian);
        for (at, end) in within(start, bytes) {
            sites[at].place.address =
                segment.p_paddr(endian).into().checked_add(offsets[at] - start);
            sites[at].end = Some(end);
        }
    }
    for section in file.sections() {
        let Some((start, bytes)) = section.file_range() else { continue };
        for (at, end) in within(start, bytes) {
            sites[at].end = Some(end);
            if file.kind() == ObjectKind::Relocatable {
                // The linker keeps both the section's alignment and the offset within it.
                let kept = section.align().max(1) | (offsets[at] - start);
                sites[at].place.linked_alignment = Some(1 << kept.trailing_zeros());
            }
        }
    }
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let offset = || {
            let section = file.section_by_index(symbol.section_index()?).ok()?;
            let base = if file.kind() == ObjectKind::Relocatable { 0 } else { section.address() };
            section.file_range()?.0.checked_add(symbol.address().checked_sub(base)?)
        };
        let Some(at) = offset().and_then(|offset| offsets.binary_search(&offset).ok()) else {
            continue;
        };
        // `$d` only marks data for a disassembler, and a linker's label gives way to an object.
        let is_better = symbol.size() > 0 || sites[at].place.symbol.is_none();
        let name = symbol.name().ok().filter(|name| !name.is_empty() && !name.starts_with('$'));
        if let Some(name) = name.filter(|_| is_better && symbol.kind() != SymbolKind::Section) {
            sites[at].place.symbol = Some(name.into());
            sites[at].end = (symbol.size() > 0)
                .then(|| offsets[at].saturating_add(symbol.size()))
                .or(sites[at].end);
        }
    }
    Some(sites)
}
