//! An Ethos-U model's steps.

use std::io::{self, Write};

use npukit::Tensor;
use npukit::info::StepInfo;

use super::table::Table;
use super::{Screen, size};

/// Without `-v`, a longer list of steps is cut.
const SHORT_LIST: usize = 120;
/// Without `-v`, so is a longer list of operands.
const SHORT_OPERANDS: usize = 3;

pub fn steps(screen: &mut Screen, steps: &[StepInfo], verbose: bool) -> io::Result<()> {
    let shown = if verbose { steps.len() } else { steps.len().min(SHORT_LIST) };
    let mut table = Table::default();
    for step in &steps[..shown] {
        let label = format!("step {}", step.position);
        let [inputs, outputs] = [&step.inputs, &step.outputs].map(|list| operands(list, verbose));
        let commands = step.stream_bytes.map(|bytes| format!("{} of commands", size(bytes)));
        let macs = step.macs.filter(|&macs| macs > 0).map(|macs| format!("{macs} MACs"));
        let reason = step.unsupported.as_ref().map(|_| "the application's".into());
        let facts: Vec<String> = [commands, macs, reason].into_iter().flatten().collect();
        let facts =
            if facts.is_empty() { String::new() } else { format!("  ({})", facts.join(", ")) };
        let name = step.operator.as_deref().unwrap_or("NPU");
        table.row([&label, name, &format!("{inputs} -> {outputs}{facts}")]);
    }
    if shown < steps.len() {
        table.row(["step", &format!("... {} more; -v lists them", steps.len() - shown)]);
    }
    writeln!(screen)?;
    table.print(screen)
}

fn operands(list: &[Tensor], verbose: bool) -> String {
    let shown =
        if verbose || list.len() <= SHORT_OPERANDS + 1 { list.len() } else { SHORT_OPERANDS };
    let texts = list[..shown].iter().map(|it| format!("{}{:?}", it.dtype, it.shape));
    let more = (shown < list.len()).then(|| format!("and {} more", list.len() - shown));
    texts.chain(more).collect::<Vec<_>>().join(" ")
}
