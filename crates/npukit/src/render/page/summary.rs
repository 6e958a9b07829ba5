//! What every format has: the main facts, the findings and the tensors.

use super::html::{Html, put};
use crate::info::{Details, Info};
use crate::text::{natural_key, size};
use crate::{Finding, Format, Tensor, Verdict};

const MAX_FINDINGS: usize = 500;
const MAX_PAGE_TENSORS: usize = 2000;
const MAX_FRAGMENT_TENSORS: usize = 12;

impl Info {
    /// A short summary for a notebook: an HTML fragment with no script and no style sheet.
    pub fn to_html(&self) -> String {
        let mut html = Html::default();
        put!(html, "<div class='npukit'><p><b>{}</b></p><table>", self.path);
        for (label, value) in facts(self) {
            put!(html, "<tr><th scope='row'>{}</th><td>{}</td></tr>", label, value);
        }
        put!(html, "</table>");
        tensor_table(&mut html, self, MAX_FRAGMENT_TENSORS);
        notes(&mut html, &self.findings);
        put!(html, "</div>");
        html.0
    }
}

fn facts(info: &Info) -> Vec<(&'static str, String)> {
    let mut facts = vec![("Format", info.format.to_string())];
    facts.extend(info.target.clone().map(|target| ("Target", target)));
    facts.extend(info.compiler.clone().map(|compiler| ("Compiler", compiler)));
    facts.push(("File", size(info.file_bytes)));
    match &info.details {
        Details::Ethos(ethos) => facts.push(("Arena", size(ethos.arena_bytes))),
        Details::Neff(neff) => {
            facts.push(("Device memory (estimate)", size(neff.memory.total)));
            facts.extend(neff.compiler_flags.clone().map(|flags| ("Compiler flags", flags)));
        }
        _ => {}
    }
    facts
}

pub fn cards(html: &mut Html, info: &Info) {
    put!(html, "<dl class='cards'>");
    for (label, value) in facts(info) {
        put!(html, "<div><dt>{}</dt><dd>{}</dd></div>", label, value);
    }
    put!(html, "</dl>");
    if let Some(fingerprint) = &info.fingerprint {
        put!(
            html,
            "<p class='hint'>Fingerprint <code class='fingerprint'>{}</code></p>",
            fingerprint
        );
    }
}

pub fn state(html: &mut Html, verdict: &Verdict) {
    let (class, state) = match (verdict.ok, verdict.proved) {
        (true, Some(true)) => ("ok", "No errors, and proved"),
        (true, _) => ("ok", "No errors"),
        (false, _) => ("error", "Has errors"),
    };
    put!(html, "<span class='badge {}'>{}</span>", class, state);
    if verdict.ok
        && let Some(caveats) = verdict.caveats().strip_prefix("; ")
    {
        put!(html, " <span class='caveats'>{}</span>", caveats);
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
    let mut ranked: Vec<_> = findings.iter().collect();
    ranked.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    put!(html, "<ul class='findings'>");
    for finding in ranked.into_iter().take(MAX_FINDINGS) {
        put!(html, "<li><span class='badge {0}'>{0}</span> ", finding.severity);
        put!(html, "<code>{}</code> {}", finding.code, finding.message);
        let offset = finding.offset.map(|offset| format!("offset {offset:#x}"));
        for place in [&finding.member, &finding.json_path, &offset].into_iter().flatten() {
            put!(html, " · <code>{}</code>", place);
        }
        put!(html, "<p class='hint'>{}</p></li>", finding.advice);
    }
    put!(html, "</ul>");
    html.omitted(findings.len().saturating_sub(MAX_FINDINGS), "findings");
}

pub fn tensors(html: &mut Html, info: &Info) {
    put!(html, "<div class='scroll' tabindex='0' role='region' aria-label='Tensors'>");
    tensor_table(html, info, MAX_PAGE_TENSORS);
    put!(html, "</div>");
}

/// At most `limit` tensors of each kind.
fn tensor_table(html: &mut Html, info: &Info, limit: usize) {
    let states: &[Tensor] = match &info.details {
        Details::Ethos(ethos) => &ethos.states,
        _ => &[],
    };
    let kinds = [("input", &info.inputs[..]), ("output", &info.outputs), ("state", states)];
    put!(
        html,
        "<table><thead><tr><th>Kind</th><th>Name</th><th>Type</th><th>Shape</th>\
         <th class='number'>Size</th></tr></thead>"
    );
    for (kind, tensors) in kinds {
        let mut tensors = Vec::from_iter(tensors);
        if info.format == Format::Neff {
            tensors.sort_by_cached_key(|tensor| natural_key(&tensor.name));
        }
        for tensor in tensors.into_iter().take(limit) {
            put!(html, "<tr><td>{}</td><td><code>{}</code></td>", kind, tensor.name);
            put!(html, "<td>{}", tensor.dtype_name);
            if let Some((scale, zero)) = tensor.scale.zip(tensor.zero_point) {
                put!(html, " <span class='hint'>scale {}, zero point {}</span>", scale, zero);
            }
            let shape = format!("{:?}", tensor.shape);
            put!(
                html,
                "</td><td>{}</td><td class='number'>{}</td></tr>",
                shape,
                size(tensor.bytes)
            );
        }
    }
    put!(html, "</table>");
    html.omitted(kinds.iter().map(|kind| kind.1.len().saturating_sub(limit)).sum(), "tensors");
}
