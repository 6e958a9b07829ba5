//! What every format has: the main facts, the findings and the tensors.

use std::cmp::Reverse;

use super::html::{Html, put};
use super::{controls, paint};
use crate::render::{self, FindingRow, Length, Outcome, VerdictLine, info};
use crate::{Finding, Info, Verdict};

const MAX_FINDINGS: usize = 500;
/// Of each kind.
const MAX_TENSORS: usize = 2000;

impl Info {
    /// A short summary for a notebook: an HTML fragment with no script and no style sheet.
    pub fn to_html(&self) -> String {
        let mut html = Html::default();
        put!(html, "<div class='npukit'>");
        paint::blocks(&mut html, &render::info(self, Length::Short));
        notes(&mut html, &self.findings);
        put!(html, "</div>");
        html.text
    }
}

pub fn cards(html: &mut Html, info: &Info) {
    put!(html, "<dl class='cards'><div><dt>file</dt><dd>{}</dd></div>", info::summary(info));
    for row in info::facts(info, Length::Short).rows {
        if let [label, value] = &row.cells[..] {
            let class = if label == "fingerprint" { "fingerprint" } else { "" };
            put!(html, "<div><dt>{}</dt><dd class='{}'>{}</dd></div>", label, class, value);
        }
    }
    put!(html, "</dl>");
}

pub fn tensors(html: &mut Html, info: &Info) {
    let table = info::tensors(info, Length::AtMost(MAX_TENSORS));
    if !table.rows.is_empty() {
        paint::table(html, &table);
    }
}

pub fn state(html: &mut Html, verdict: &Verdict) {
    let mut line = render::verdict(verdict);
    if let Some(operators @ [_, ..]) = verdict.cpu_operators.as_deref() {
        line.remarks += &format!("; on the CPU: {}", operators.join(", "));
    }
    badge(html, line);
}

pub fn badge(html: &mut Html, VerdictLine { outcome, summary, remarks }: VerdictLine) {
    let class = match outcome {
        Outcome::Passed => "ok",
        Outcome::Empty => "warning",
        Outcome::Failed => "error",
    };
    put!(html, "<span class='badge {}'>{}</span>", class, summary);
    if !remarks.is_empty() {
        put!(html, " <span class='caveats'>");
        html.prose(remarks.trim_start_matches([',', ';', ' ']));
        put!(html, "</span>");
    }
}

/// Findings that go with a result, and need no mention if there are none.
pub fn notes(html: &mut Html, notes: &[Finding]) {
    if !notes.is_empty() {
        findings(html, notes);
    }
}

pub fn findings(html: &mut Html, findings: &[Finding]) {
    if findings.is_empty() {
        return put!(html, "<p>The checks of <code>npukit verify</code> found nothing.</p>");
    }
    // The worst first, so that the cap never hides an error behind notes.
    let mut ranked = findings.to_vec();
    ranked.sort_by_key(|finding| Reverse(finding.severity));
    ranked.truncate(MAX_FINDINGS);
    put!(html, "<ul class='findings'>");
    for FindingRow { severity, code, text, advice } in render::findings(&ranked) {
        put!(html, "<li><span class='badge {0}'>{0}</span> ", severity);
        put!(html, "<code>{}</code> ", code);
        html.prose(&text);
        let advice = advice.unwrap_or_default();
        let advice = if html.is_for_viewer { controls::advice(advice) } else { advice.into() };
        if !advice.is_empty() {
            put!(html, "<p class='hint'>{}</p>", advice);
        }
        put!(html, "</li>");
    }
    put!(html, "</ul>");
    html.omitted(findings.len() - ranked.len(), "findings");
}
