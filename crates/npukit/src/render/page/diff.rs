//! How two models differ.

use super::html::{Html, put};
use crate::diff::Diff;
use crate::text::{duration, size};

const MAX_CHANGES: usize = 1000;

pub fn section(html: &mut Html, diff: &Diff) {
    let outcome = if diff.equal { "are the same program" } else { "differ" };
    put!(
        html,
        "<p><code>{}</code> and <code>{}</code> <b>{}</b>.</p>",
        diff.path,
        diff.other_path,
        outcome
    );
    if let Some(cost) = &diff.estimate {
        let ([first, second], [before, after]) =
            (cost.microseconds.map(duration), cost.constant_bytes.map(size));
        put!(
            html,
            "<p>Estimated time: {} → {}. Constants: {} → {}.</p>",
            first,
            second,
            before,
            after
        );
        cost.reasons.iter().for_each(|reason| put!(html, "<p class='hint'>{}</p>", reason));
        if !cost.not_modelled.is_empty() {
            put!(html, "<p class='warning'>Not modelled: {}.</p>", cost.not_modelled.join("; "));
        }
    }
    if !diff.changes.is_empty() {
        put!(
            html,
            "<div class='scroll' tabindex='0' role='region' aria-label='Differences'><table><thead>\
             <tr><th>What</th><th>First</th><th>Second</th></tr></thead>"
        );
        for change in diff.in_reading_order().into_iter().take(MAX_CHANGES) {
            put!(html, "<tr><td>{} <code>{}</code>", change.section, change.subject);
            change
                .detail
                .iter()
                .for_each(|detail| put!(html, "<div class='hint'>{}</div>", detail));
            let whole =
                [&change.before, &change.after].map(|side| side.as_deref().unwrap_or("none"));
            let narrowed =
                change.narrowed.as_ref().map(|sides| sides.each_ref().map(String::as_str));
            let [before, after] = narrowed.unwrap_or(whole);
            put!(html, "</td><td><code>{}</code></td><td><code>{}</code></td></tr>", before, after);
        }
        put!(html, "</table></div>");
        html.omitted(diff.changes.len().saturating_sub(MAX_CHANGES), "differences");
    }
    for it in &diff.listings {
        put!(
            html,
            "<details><summary>{}: {} removed, {} added</summary>",
            it.title,
            it.removed,
            it.added
        );
        put!(html, "<div class='scroll lines' tabindex='0'>");
        for line in &it.lines {
            let class = match line.bytes().next() {
                Some(b'-') => "error",
                Some(b'+') => "ok",
                _ => "hint",
            };
            put!(html, "<code class='{}'>{}</code>", class, line);
        }
        put!(html, "</div>");
        if it.cut {
            put!(html, "<p class='hint'><code>npukit diff -v</code> shows the rest.</p>");
        }
        put!(html, "</details>");
    }
}
