//! An Ethos-U model's chain of steps.

use super::html::{Html, put};
use crate::text::size;
use crate::{EthosInfo, StepInfo, Tensor};

const MAX_STEPS: usize = 2000;

pub fn chain(html: &mut Html, details: &EthosInfo) {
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
    put!(
        html,
        "</ol><p class='hint'>A TensorFlow Lite Micro resolver must register: <code>{}</code></p>\
         <details{}><summary>Steps as a table</summary><div class='scroll' tabindex='0'><table><thead><tr>\
         <th>#</th><th>Step</th><th>Inputs</th><th>Outputs</th><th class='number'>MACs</th></tr></thead>",
        details.resolver_operators.join(", "),
        if shown.len() <= 24 { " open" } else { "" }
    );
    for step in shown {
        put!(html, "<tr><td>{}</td><td>{}", step.position, name(step));
        let commands = step.stream_bytes.map(|bytes| format!("{} of commands", size(bytes)));
        let reason = step.unsupported.as_ref().map(|why| format!("left to the application: {why}"));
        commands.or(reason).into_iter().for_each(|it| put!(html, "<div class='hint'>{}</div>", it));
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

fn name(step: &StepInfo) -> &str {
    step.operator.as_deref().unwrap_or("NPU")
}
