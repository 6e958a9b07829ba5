//! What a run gave.

use super::html::{Html, put};
use crate::run::{InputSummary, OutputSummary};

/// Of a batch.
const MAX_ITEMS: usize = 20;
const MAX_INPUTS: usize = 20;

/// How each was read.
pub fn inputs(html: &mut Html, inputs: &[InputSummary]) {
    for InputSummary { name, path, how, .. } in inputs.iter().take(MAX_INPUTS) {
        let origin = path.as_ref().map(|path| format!(" from {path}")).unwrap_or_default();
        put!(html, "<p class='hint'>Input <code>{}</code>{}: {}.</p>", name, origin, how);
    }
    html.omitted(inputs.len().saturating_sub(MAX_INPUTS), "inputs");
}

/// Each output, with a button whose value is its position.
pub fn section(html: &mut Html, outputs: &[OutputSummary], labels: &[String]) {
    for (position, output) in outputs.iter().enumerate() {
        let OutputSummary { name, dtype, shape, range: (low, high), top, .. } = output;
        put!(
            html,
            "<p class='controls'><span><code>{}</code> {}, from {} to {}{}</span>\
             <button type='button' value='{}'>Download .npy</button></p>",
            name,
            format!("{dtype}{shape:?}"),
            *low as f32,
            *high as f32,
            output.nans.map(|count| format!(", with {count} NaN")).unwrap_or_default(),
            position
        );
        if top.is_empty() {
            continue;
        }
        let labels = if output.classes() == Some(labels.len()) { labels } else { &[] };
        put!(html, "<div class='scroll' tabindex='0'><table><thead><tr><th>Item</th>");
        put!(
            html,
            "<th colspan='{}'>Top classes, with their values</th></tr></thead>",
            top[0].len()
        );
        for (item, classes) in top.iter().enumerate().take(MAX_ITEMS) {
            put!(html, "<tr><td>{}</td>", item);
            for &(class, value) in classes {
                let name = labels.get(class).cloned().unwrap_or_else(|| class.to_string());
                put!(html, "<td><b>{}</b> <span class='hint'>{}</span></td>", name, value as f32);
            }
            put!(html, "</tr>");
        }
        put!(html, "</table></div>");
        html.omitted(top.len().saturating_sub(MAX_ITEMS), "items");
    }
}
