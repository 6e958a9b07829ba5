//! What a run gave.

use super::html::{Html, put};
use super::{paint, summary};
use crate::Format;
use crate::render::{Table, run};
use crate::run::Outcome;

/// Of a batch.
const MAX_ITEMS: usize = 20;

/// Each output has a button with its position.
pub fn section(html: &mut Html, format: Format, outcome: &Outcome) {
    let mut table = Table::default();
    run::inputs(&mut table, &outcome.inputs);
    let pictures = Vec::from_iter(outcome.pictures.iter().map(String::as_str));
    // Whoever gives pictures wants an answer for each.
    let shown = MAX_ITEMS.max(pictures.len());
    let mut output_rows = Vec::new();
    for (position, output) in outcome.outputs.iter().enumerate() {
        output_rows.push(table.rows.len());
        run::output(&mut table, format, position, output);
        run::top_classes(&mut table, output, &outcome.labels, &pictures, shown);
    }
    summary::notes(html, &outcome.findings);
    paint::table_with(html, &table, |html, row| {
        if let Ok(position) = output_rows.binary_search(&row) {
            put!(html, "<button type='button' data-output='{}'>Download .npy</button>", position);
        }
    });
    let items = outcome.outputs.iter().map(|output| output.top.len()).max().unwrap_or(0);
    html.omitted(items.saturating_sub(shown), "items");
}
