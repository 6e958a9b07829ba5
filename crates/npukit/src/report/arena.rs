//! The Ethos-U arena over time: operations from left to right, addresses from the bottom up.

use super::timeline::{Block, Timeline};
use crate::render::page::html::{Html, percent, put};
use crate::text::size;

/// A column's width in the chart's own units. Reads take its left half and writes its right.
const COLUMN: usize = 20;

pub fn chart(html: &mut Html, timeline: &Timeline) {
    let Timeline { arena_bytes: arena, regions, columns: steps, omitted } = timeline;
    let Some((peak, busiest)) = steps.iter().enumerate().rev().max_by_key(|(_, step)| step.bytes())
    else {
        return;
    };
    put!(html, "<p>The peak is ");
    html.link(busiest.place, busiest.place);
    put!(
        html,
        ", whose ranges cover <b>{}</b> of the arena's {}: \
         <code>{}</code></p><p class='hint'><i class='key c0'></i>read <i class='key c1'></i>written \
         <i class='key peak'></i>peak. A strided access touches only part of its range, and data \
         that waits for a later operation is not drawn.</p>",
        size(busiest.bytes()),
        size(*arena),
        busiest.text
    );
    if steps.iter().any(|step| step.is_cpu()) {
        put!(html, "<p class='hint'><i class='key cpu'></i>a step on the CPU</p>");
    }
    put!(
        html,
        "<div class='arena'><div class='axis up'><span>{}</span><span>{}</span><span>0</span></div>\
         <div class='plot'><svg viewBox='0 0 {} 100' preserveAspectRatio='none' role='img' \
         aria-label='The ranges of the arena that each operation reads and writes'>\
         <rect class='peak' x='{}' width='{}' height='100'/>",
        size(*arena),
        size(arena / 2),
        steps.len() * COLUMN,
        peak * COLUMN,
        COLUMN
    );
    for (index, step) in steps.iter().enumerate() {
        if step.is_cpu() {
            put!(
                html,
                "<rect class='cpu' x='{}' width='{}' height='100'/>",
                index * COLUMN,
                COLUMN
            );
        }
        for Block { text: access, writes, place: range } in &step.blocks {
            let half = usize::from(*writes);
            put!(
                html,
                "<rect class='c{}' x='{}' width='{}' y='{}' height='{}'>\
                 <title>{}: {}&#10;{}</title></rect>",
                half,
                index * COLUMN + 1 + half * (COLUMN / 2 - 1),
                COLUMN / 2 - 1,
                percent(arena.saturating_sub(range.end), *arena),
                percent(range.end - range.start, *arena),
                step.place,
                step.text,
                access
            );
        }
    }
    put!(html, "</svg>");
    for (name, place) in regions.iter().filter(|(_, place)| !place.is_empty()) {
        let top = percent(arena.saturating_sub(place.end), *arena);
        put!(html, "<div class='region' style='top:{}'><span>{}</span></div>", top, name);
    }
    put!(
        html,
        "</div><div class='axis along'><span>0</span><span>operation</span><span>{}</span></div></div>",
        steps.len() - 1
    );
    html.omitted(*omitted, "operations");
    table(html, timeline);
}

/// The chart's content for those who cannot point at a block.
fn table(html: &mut Html, timeline: &Timeline) {
    put!(
        html,
        "<details><summary>Operations as a table</summary><div class='scroll' tabindex='0'><table>\
         <thead><tr><th>Place</th><th>Work</th><th class='number'>Covers</th></tr></thead>"
    );
    for step in &timeline.columns {
        put!(html, "<tr><td>");
        html.link(step.place, step.place);
        put!(html, "</td><td><code>{}</code>", step.text);
        for Block { text: access, .. } in &step.blocks {
            put!(html, "<div class='hint'>{}</div>", access);
        }
        put!(html, "</td><td class='number'>{}</td></tr>", size(step.bytes()));
    }
    put!(html, "</table></div></details>");
}
