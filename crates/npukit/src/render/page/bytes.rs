//! The pictures of the file's bytes and of device memory.

use super::html::{Html, percent, put};
use crate::size::{Breakdown, Size};
use crate::text::size;

/// The style sheet has this many colours, and then a grey for all smaller parts.
const COLOURS: usize = 8;

pub fn sections(html: &mut Html, report: &Size) {
    put!(html, "<div class='columns'>");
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
    let parts = || breakdown.parts.iter().enumerate().map(|(rank, part)| (rank.min(COLOURS), part));
    let label = |estimate| if estimate { " (estimate)" } else { "" };
    put!(html, "<div class='stack' aria-hidden='true'>");
    for (colour, part) in parts() {
        let width = percent(part.bytes, breakdown.total_bytes);
        put!(html, "<i class='c{}' style='width:{}' title='{}'></i>", colour, width, part.name);
    }
    put!(html, "</div><table>");
    for (colour, part) in parts() {
        put!(
            html,
            "<tr><td><i class='key c{}'></i>{}{}</td><td class='number'>{}</td>\
             <td class='number hint'>{}%</td></tr>",
            colour,
            part.name,
            label(part.estimate),
            size(part.bytes),
            format!("{:.1}", breakdown.percent(part.bytes))
        );
    }
    put!(
        html,
        "<tr class='total'><td>Total{}</td><td class='number'>{}</td><td></td></tr></table>",
        label(breakdown.is_estimate()),
        size(breakdown.total_bytes)
    );
}
