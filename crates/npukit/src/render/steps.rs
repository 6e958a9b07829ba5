//! An Ethos-U model's steps.

use super::{Hint, Length, Table};
use crate::Tensor;
use crate::info::StepInfo;
use crate::text::size;

const SHORT_LIST: usize = 120;
const SHORT_OPERANDS: usize = 3;

/// A row for each step, in order.
pub fn table(steps: &[StepInfo], length: Length) -> Table {
    let shown = length.shown(steps.len(), SHORT_LIST);
    let mut table = Table::default();
    for step in &steps[..shown] {
        let inputs = operands(&step.inputs, length);
        let outputs = operands(&step.outputs, length);
        let text = format!("{inputs} -> {outputs}{}", remarks(step));
        table.row(&[&format!("step {}", step.position), name(step), &text]);
    }
    table.more(&["step"], steps.len() - shown, Hint::LeftOut);
    table
}

pub fn name(step: &StepInfo) -> &str {
    step.operator.as_deref().unwrap_or("NPU")
}

fn operands(list: &[Tensor], length: Length) -> String {
    // Leaving out a single one would save nothing.
    let short = if list.len() > SHORT_OPERANDS + 1 { SHORT_OPERANDS } else { list.len() };
    let (shown, rest) = list.split_at(length.shown(list.len(), short));
    let texts = shown.iter().map(|tensor| format!("{}{:?}", tensor.dtype, tensor.shape));
    let mut texts = Vec::from_iter(texts);
    if !rest.is_empty() {
        texts.push(format!("and {} more", rest.len()));
    }
    texts.join(" ")
}

fn remarks(step: &StepInfo) -> String {
    let mut remarks = Vec::new();
    if let Some(bytes) = step.stream_bytes {
        remarks.push(format!("{} of commands", size(bytes)));
    }
    if let Some(macs @ 1..) = step.macs {
        remarks.push(format!("{macs} MACs"));
    }
    if step.unsupported.is_some() {
        remarks.push("the application's".into());
    }
    if remarks.is_empty() { String::new() } else { format!("  ({})", remarks.join(", ")) }
}
