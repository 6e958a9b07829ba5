use std::io;

use npukit::info::{LibraryInfo, Segment, UcplInfo};

use super::table::Table;
use super::{Screen, size};

/// The row of a library inside a NEFF.
pub fn row(table: &mut Table, library: &LibraryInfo) {
    let LibraryInfo { member, kind, entry, segments, .. } = library;
    let segments = segments.iter().map(segment).collect::<Vec<_>>().join(", ");
    let member = member.as_deref().unwrap_or_default();
    table.row(["library", &format!("{member}: {kind}, entry {entry:#010x}; {segments}")]);
}

pub fn library(screen: &mut Screen, library: &LibraryInfo) -> io::Result<()> {
    let mut table = Table::default();
    table.row(["kind", library.kind]);
    table.row(["entry", &format!("{:#010x}", library.entry)]);
    for load in &library.segments {
        table.row(["segment", &segment(load)]);
    }
    if library.kernels.is_none() {
        table.row(["kernels", "no symbol or section names a table; see prelink --kernel-table"]);
    }
    for kernel in library.kernels.iter().flatten() {
        let key = format!("opcode {:#04x}, spec {}", kernel.opcode, kernel.spec);
        table.row(["kernel", &format!("{key}, function {:#010x}", kernel.function)]);
    }
    table.print(screen)
}

pub fn ucpl(screen: &mut Screen, image: &UcplInfo) -> io::Result<()> {
    let mut table = Table::default();
    table.row(["code", &format!("{} bytes", image.code_bytes)]);
    table.row(["data", &format!("{} bytes", image.data_bytes)]);
    for (label, address) in [("init", image.init), ("fini", image.fini), ("start", image.start)] {
        table.row([label, &format!("{address:#010x}")]);
    }
    table.row(["load slot", &image.load_slot]);
    table.print(screen)
}

fn segment(segment: &Segment) -> String {
    format!("{} {} at {:#010x}", segment.access, size(segment.memory_bytes.into()), segment.address)
}
