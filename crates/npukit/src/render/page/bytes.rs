//! The pictures of the file's bytes and of device memory.

use super::html::{Html, percent, put};
use super::paint;
use crate::render::{Length, size};
use crate::size::{Breakdown, Size};

/// The style sheet has this many colours, and then a grey for all smaller parts.
const COLOURS: usize = 8;

pub fn sections(html: &mut Html, report: &Size) {
    put!(html, "<div class='columns parts'>");
    html.section("File", |html| picture(html, &report.stored));
    if let Some(unpacked) = &report.unpacked {
        html.section("Unpacked tar stream", |html| picture(html, unpacked));
    }
    if let Some(memory) = &report.memory {
        html.section("Device memory", |html| picture(html, memory));
    }
    put!(html, "</div>");
}

fn picture(html: &mut Html, breakdown: &Breakdown) {
    put!(html, "<div class='stack' aria-hidden='true'>");
    for (rank, part) in breakdown.parts.iter().enumerate() {
        let colour = rank.min(COLOURS);
        let width = percent(part.bytes, breakdown.total_bytes);
        put!(html, "<i class='c{}' style='width:{}' title='{}'></i>", colour, width, part.name);
    }
    put!(html, "</div>");
    let parts = breakdown.parts.len();
    let table = size::breakdown(breakdown, "total", Length::AtMost(parts));
    paint::table_with(html, &table, |html, rank| {
        if rank < parts {
            put!(html, "<i class='key c{}'></i>", rank.min(COLOURS));
        }
    });
}
