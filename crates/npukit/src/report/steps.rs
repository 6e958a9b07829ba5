//! An Ethos-U model's chain of steps.

use ethosu::graph::Step;

use crate::disasm::ethos::Steps;
use crate::info::StepInfo;
use crate::open::ethos::EthosModel;
use crate::render::page::html::{Html, put};
use crate::render::page::mentions::Mention;
use crate::render::page::paint;
use crate::render::{Length, steps};
use crate::text::count;

const MAX_STEPS: usize = 2000;
/// The table of more steps than this starts closed.
const MAX_OPEN_STEPS: usize = 24;
/// Of all steps together.
const MAX_OPERATIONS: usize = 4096;

pub fn chain(html: &mut Html, model: &EthosModel, all: &[StepInfo]) {
    let shown = &all[..all.len().min(MAX_STEPS)];
    put!(html, "<ol class='chain' start='0' aria-label='The steps in order'>");
    for step in shown {
        let class = match step {
            StepInfo { operator: None, .. } => "npu",
            StepInfo { unsupported: None, .. } => "cpu",
            _ => "application",
        };
        let name = steps::name(step);
        put!(html, "<li class='{}' title='step {}'>", class, step.position);
        html.link(Mention::Step(step.position), name);
        put!(html, "</li>");
    }
    let open = if shown.len() <= MAX_OPEN_STEPS { " open" } else { "" };
    put!(html, "</ol><details{}><summary>Steps as a table</summary>", open);
    let decoded = Steps::of(model).ok();
    let mut room = MAX_OPERATIONS;
    paint::table_with(html, &steps::table(all, Length::AtMost(MAX_STEPS)), |html, row| {
        if let (Some(decoded), Some(step)) = (&decoded, shown.get(row)) {
            operations(html, decoded, step.position, &mut room);
        }
    });
    put!(html, "</details>");
}

fn operations(html: &mut Html, steps: &Steps<'_>, position: usize, room: &mut usize) {
    let Some(Step::Npu(part)) = steps.graph.steps.get(position) else { return };
    let mut all = steps.operations(part);
    let shown = Vec::from_iter(all.by_ref().take(*room));
    let omitted = all.count();
    *room -= shown.len();
    let total = count((shown.len() + omitted) as u64, "operation");
    put!(html, "<details><summary>{}</summary><ol start='0'>", total);
    for (number, operation) in shown.iter().enumerate() {
        put!(html, "<li><code>");
        html.link(Mention::Operation { step: Some(position), number }, operation);
        put!(html, "</code></li>");
    }
    put!(html, "</ol>");
    html.omitted(omitted, "operations");
    put!(html, "</details>");
}
