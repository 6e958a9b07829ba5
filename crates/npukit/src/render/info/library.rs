//! An Xtensa library, and the image that it is linked into.

use crate::info::{LibraryInfo, Segment, UcplInfo};
use crate::render::{Hint, Table};
use crate::text::size;

/// One row for the whole library.
pub fn in_neff(table: &mut Table, library: &LibraryInfo) {
    let LibraryInfo { member, kind, entry, segments, .. } = library;
    let segments = Vec::from_iter(segments.iter().map(segment)).join(", ");
    let member = member.as_deref().unwrap_or_default();
    table.row(&["library", &format!("{member}: {kind}, entry {entry:#010x}; {segments}")]);
}

pub fn facts(table: &mut Table, library: &LibraryInfo) {
    table.row(&["kind", library.kind]);
    table.row(&["entry", &format!("{:#010x}", library.entry)]);
    for load in &library.segments {
        table.row(&["segment", &segment(load)]);
    }
    if library.kernels.is_none() {
        let cells = ["kernels", "no symbol or section names a table"];
        table.hinted_row(&cells, Some(Hint::NoKernelTable));
    }
    for kernel in library.kernels.iter().flatten() {
        let key = format!("opcode {:#04x}, spec {}", kernel.opcode, kernel.spec);
        table.row(&["kernel", &format!("{key}, function {:#010x}", kernel.function)]);
    }
}

pub fn ucpl_facts(table: &mut Table, image: &UcplInfo) {
    table.row(&["code", &format!("{} bytes", image.code_bytes)]);
    table.row(&["data", &format!("{} bytes", image.data_bytes)]);
    for (label, address) in [("init", image.init), ("fini", image.fini), ("start", image.start)] {
        table.row(&[label, &format!("{address:#010x}")]);
    }
    table.row(&["load slot", &image.load_slot]);
}

fn segment(segment: &Segment) -> String {
    format!("{} {} at {:#010x}", segment.access, size(segment.memory_bytes.into()), segment.address)
}
