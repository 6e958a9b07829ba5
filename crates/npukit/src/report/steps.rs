//! An Ethos-U model's chain of steps.

use ethosu::graph::Step;

use crate::disasm::ethos::Steps;
use crate::info::{EthosInfo, StepInfo};
use crate::open::ethos::EthosModel;
use crate::render::page::html::{Html, put};
use crate::text::{count, size};
use crate::{Format, Tensor};

const MAX_STEPS: usize = 2000;
/// Of all steps together.
const MAX_OPERATIONS: usize = 4096;

pub fn chain(html: &mut Html, model: &EthosModel, details: &EthosInfo) {
    let shown = &details.steps[..details.steps.len().min(MAX_STEPS)];
    put!(html, "<ol class='chain' start='0' aria-label='The steps in order'>");
    for step in shown {
        let class = match step {
            StepInfo { operator: None, .. } => "npu",
            StepInfo { unsupported: None, .. } => "cpu",
            _ => "application",
        };
        put!(html, "<li class='{}' title='step {}'>{}</li>", class, step.position, name(step));
    }
    put!(html, "</ol>");
    if model.format == Format::Vela {
        let operators = details.resolver_operators.join(", ");
        put!(
            html,
            "<p class='hint'>A TensorFlow Lite Micro resolver must register: <code>{}</code></p>",
            operators
        );
    }
    put!(
        html,
        "<details{}><summary>Steps as a table</summary><div class='scroll' tabindex='0'><table><thead><tr>\
         <th>#</th><th>Step</th><th>Inputs</th><th>Outputs</th><th class='number'>MACs</th></tr></thead>",
        if shown.len() <= 24 { " open" } else { "" }
    );
    let (steps, mut room) = (Steps::of(model).ok(), MAX_OPERATIONS);
    for step in shown {
        put!(html, "<tr><td>{}</td><td>{}", step.position, name(step));
        let commands = step.stream_bytes.map(|bytes| format!("{} of commands", size(bytes)));
        let reason = step.unsupported.as_ref().map(|why| format!("left to the application: {why}"));
        commands.or(reason).into_iter().for_each(|it| put!(html, "<div class='hint'>{}</div>", it));
        steps.iter().for_each(|steps| operations(html, steps, step.position, &mut room));
        for tensors in [&step.inputs, &step.outputs] {
            put!(html, "</td><td>");
            for Tensor { dtype, shape, .. } in tensors {
                put!(html, "<div><code>{}</code></div>", format!("{dtype}{shape:?}"));
            }
        }
        put!(
            html,
            "</td><td class='number'>{}</td></tr>",
            step.macs.map_or("?".into(), |it| it.to_string())
        );
    }
    put!(html, "</table></div></details>");
    html.omitted(details.steps.len() - shown.len(), "steps");
}

fn operations(html: &mut Html, steps: &Steps<'_>, position: usize, room: &mut usize) {
    let Some(Step::Npu(part)) = steps.graph.steps.get(position) else { return };
    let mut all = steps.operations(part);
    let (shown, omitted) = (Vec::from_iter(all.by_ref().take(*room)), all.count());
    *room -= shown.len();
    let total = count((shown.len() + omitted) as u64, "operation");
    put!(html, "<details><summary>{}</summary><ol start='0'>", total);
    shown.iter().for_each(|operation| put!(html, "<li><code>{}</code></li>", operation));
    put!(html, "</ol>");
    html.omitted(omitted, "operations");
    put!(html, "</details>");
}

fn name(step: &StepInfo) -> &str {
    step.operator.as_deref().unwrap_or("NPU")
}
