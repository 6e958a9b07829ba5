//! What an ELF file's headers and symbols say of places in it.

use std::io::{Read, Seek};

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
    let narrow = read::<elf::FileHeader32<Endianness>>(&cache, offsets);
    narrow.or_else(|| read::<elf::FileHeader64<Endianness>>(&cache, offsets)).unwrap_or_default()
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
    for (start, bytes) in file.sections().filter_map(|section| section.file_range()) {
        within(start, bytes).for_each(|(at, end)| sites[at].end = Some(end));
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
