//! A NEFF's engines side by side, and its DMA queues.

use neff::{Executable, Program};

use crate::disasm::statistics::Counts;
use crate::info::NeffInfo;
use crate::render::page::html::{Html, percent, put};
use crate::text::size;

const MAX_ENGINES: usize = 320;
const MAX_QUEUES: usize = 1000;

/// The sections about what a NEFF executes.
pub fn sections(html: &mut Html, executable: &Executable, details: &NeffInfo) {
    let programs = executable.programs(false);
    html.section("Engines", |html| match &programs {
        Err(neff::Error::Invalid(finding)) if finding.is_limit() => {
            put!(html, "<p>Not available: {}.</p>", finding)
        }
        programs => mix(html, programs.as_deref().unwrap_or_default()),
    });
    html.section("DMA queues", |html| queues(html, details));
}

fn mix(html: &mut Html, programs: &[Program<'_>]) {
    if programs.is_empty() {
        return put!(html, "<p>Not available: no program can be read.</p>");
    }
    put!(html, "<p class='hint'>Counted as if each instruction ran once.</p><div class='engines'>");
    for program in programs.iter().take(MAX_ENGINES) {
        let counts = Counts::of(program);
        put!(
            html,
            "<div><h3>{}</h3><p class='hint'>{} slots, {} of DMA</p>",
            program,
            counts.slots,
            size(counts.dma_bytes)
        );
        for (mnemonic, count) in counts.ranked_opcodes() {
            put!(
                html,
                "<div class='meter' style='--share:{}'><code>{}</code><span>{}</span></div>",
                percent(count, counts.slots),
                mnemonic,
                count
            );
        }
        put!(html, "</div>");
    }
    put!(html, "</div>");
    html.omitted(programs.len().saturating_sub(MAX_ENGINES), "engines");
}

fn queues(html: &mut Html, neff: &NeffInfo) {
    let mut queues: Vec<_> = (neff.subgraphs.iter())
        .flat_map(|subgraph| subgraph.queues.iter().map(move |queue| (&subgraph.name, queue)))
        .collect();
    queues.sort_by_key(|(_, queue)| std::cmp::Reverse(queue.moved_bytes));
    let Some(most) = queues.first().map(|(_, queue)| queue.moved_bytes) else {
        return put!(html, "<p>It has no DMA queue.</p>");
    };
    put!(
        html,
        "<p class='hint'>The bytes moved if each block runs once. A dynamic queue's transfers are \
         in the instructions, and count towards their engine.</p>\
         <div class='scroll' tabindex='0' role='region' aria-label='DMA queues'><table><thead><tr>\
         <th>Queue</th><th>Type</th><th>Engine</th><th class='number'>Blocks</th>\
         <th class='number'>Descriptors</th><th class='wide'>Moved</th></tr></thead>"
    );
    for (subgraph, queue) in queues.iter().take(MAX_QUEUES) {
        let moved = match (queue.kind.as_deref(), queue.moved_bytes) {
            (Some("dynamic"), 0) => "see its engine".into(),
            (_, bytes) => size(bytes),
        };
        put!(
            html,
            "<tr><td><code>{} {}</code></td><td>{}</td><td>{}</td><td class='number'>{}</td>\
             <td class='number'>{}</td><td><div class='meter' style='--share:{}'>{}</div></td></tr>",
            subgraph,
            queue.name,
            queue.kind.as_deref().unwrap_or_default(),
            queue.owner.as_deref().unwrap_or_default(),
            queue.blocks,
            queue.descriptors,
            percent(queue.moved_bytes, most),
            moved
        );
    }
    put!(html, "</table></div>");
    html.omitted(queues.len().saturating_sub(MAX_QUEUES), "queues");
}
