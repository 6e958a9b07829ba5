//! Why and where an Ethos-U stopped.

use super::{Block, Hint, Table};
use crate::fault::{FaultAccess, FaultPlace, FaultReport};

/// The causes with their advice, and each place where the NPU may have been.
pub fn fault(report: &FaultReport) -> Vec<Block> {
    let mut table = Table::default();
    if let Some(port) = report.port {
        table.row(&["port", port]);
    }
    if let Some(channel) = &report.channel {
        table.row(&["channel", channel]);
    }
    let sentences = report.causes.iter().flat_map(|cause| cause.advice.split_inclusive(". "));
    for (index, sentence) in sentences.enumerate() {
        table.row(&[if index == 0 { "advice" } else { "" }, sentence.trim_end()]);
    }
    if report.places.len() > 1 {
        let cells = ["note", "It may have been in any of these parts."];
        table.hinted_row(&cells, Some(Hint::SeveralSteps));
    }
    let causes = Vec::from_iter(report.causes.iter().map(|cause| cause.message.as_str()));
    let summary = format!("{}: {}", report.target, causes.join(", "));
    let mut blocks = vec![Block::title(&report.path, summary), Block::Table(table)];
    for possible in &report.places {
        blocks.extend(place(possible, report.qread));
    }
    blocks
}

fn place(place: &FaultPlace, read: u32) -> Vec<Block> {
    let mut table = Table::default();
    for (label, command) in [("last", &place.last_command), ("next", &place.next_command)] {
        if let Some(command) = command {
            table.row(&[label, command]);
        }
    }
    let summary = format!("read {read} of {} bytes, to {read:#x}", place.stream_bytes);
    let mut blocks =
        vec![Block::title(format!("step {}", place.step), summary), Block::Table(table)];
    for operation in &place.operations {
        let which = format!("operation {}, at {:#x}", operation.number, operation.offset);
        blocks.push(Block::Line(format!("{which}: {}", operation.text)));
        blocks.extend(operation.accesses.iter().map(access));
    }
    blocks
}

fn access(access: &FaultAccess) -> Block {
    let FaultAccess { operand, region, start, end, .. } = access;
    let verb = if access.writes { "writes" } else { "reads" };
    let home = match access.memory {
        Some(memory) => format!("in the {memory}"),
        None => "which does not exist".into(),
    };
    let mut alert = String::new();
    if access.suspect {
        alert += "  <- suspect";
    }
    if access.out_of_bounds {
        alert += "  <- out of bounds";
    }
    let text = format!("{operand} {verb} region {region} [{start}..{end}), {home}");
    Block::Detail { text, alert }
}
