use std::io;

use npukit::Format;
use npukit::run::{Accuracy, InputSummary, OutputSummary, Run};

use super::Screen;
use super::table::Table;
use super::text::count;

/// How many items of a batch get their top classes shown.
const ITEMS: usize = 5;
/// How many pictures with the wrong class are named.
const MISSES: usize = 10;
/// How many inputs get a row, and how many of those that are made up are named.
const INPUTS: usize = 12;

pub fn run(screen: &mut Screen, run: &Run, with_top: bool) -> io::Result<()> {
    let instructions =
        run.instructions.map(|it| format!(", {}", count(it as usize, "instruction")));
    screen.title(&run.path, &format!("simulated{}", instructions.unwrap_or_default()))?;
    let mut table = Table::default();
    inputs(&mut table, run);
    for (index, output) in run.outputs.iter().enumerate() {
        let OutputSummary { name, dtype, shape, .. } = output;
        let text = format!("{dtype}{shape:?}, {}", values(output));
        match run.format {
            Format::Neff => table.row([name, &text]),
            _ => table.row([&format!("output{index}"), &format!("{name} {text}")]),
        }
        if with_top && run.accuracy.is_none() {
            top_classes(&mut table, run, output);
        }
    }
    if let Some(figures) = run.accuracy {
        accuracy(&mut table, run, figures);
    }
    if let Some(cases) = run.cases_checked {
        table.row(["cases", &format!("{cases}, from the file itself")]);
    }
    if let Some(compared) = run.layers_compared {
        let verdict = if !run.has_mismatch() && compared > 0 { ", and none differs" } else { "" };
        table.row(["layers", &format!("{} compared{verdict}", count(compared, "reference"))]);
    }
    table.print(screen)
}

fn inputs(table: &mut Table, run: &Run) {
    let (read, made_up): (Vec<_>, Vec<_>) =
        run.inputs.iter().partition(|input| input.path.is_some());
    for InputSummary { name, path, how, may_be_pixels, .. } in read.iter().take(INPUTS) {
        let hint = if *may_be_pixels { "; --pixels converts pixel values" } else { "" };
        table.row([
            "input",
            &format!("{name} from {}: {how}{hint}", path.as_deref().unwrap_or_default()),
        ]);
    }
    if read.len() > INPUTS {
        table.row(["input", &format!("... {} more; --json lists them", read.len() - INPUTS)]);
    }
    if let Some(first) = made_up.first() {
        let mut names =
            Vec::from_iter(made_up.iter().take(INPUTS).map(|input| &*input.name)).join(", ");
        if made_up.len() > INPUTS {
            names += &format!(" and {} more", made_up.len() - INPUTS);
        }
        table.row(["input", &format!("{names}: {}", first.how)]);
    }
}

fn values(output: &OutputSummary) -> String {
    let (low, high) = output.range;
    let range = format!("from {} to {}", number(low), number(high));
    match output.nans {
        None => range,
        Some(_) if low > high => "all NaN".into(),
        Some(nans) => format!("{range}, and {nans} NaN"),
    }
}

fn top_classes(table: &mut Table, run: &Run, output: &OutputSummary) {
    // Whoever gives pictures wants an answer for each.
    let shown = ITEMS.max(run.pictures.len());
    for (item, top) in output.top.iter().take(shown).enumerate().filter(|it| !it.1.is_empty()) {
        let label = match run.pictures.get(item) {
            Some(picture) => format!("  {}", picture.path),
            None if output.top.len() > 1 => format!("  top of item {item}"),
            None => "  top".into(),
        };
        let scored = |&(index, value)| format!("{} {}", class(run, output, index), number(value));
        table.row([&label, &top.iter().map(scored).collect::<Vec<_>>().join("  ")]);
    }
}

fn accuracy(table: &mut Table, run: &Run, Accuracy { correct, total, .. }: Accuracy) {
    let share = 100.0 * correct as f64 / total as f64;
    let mut text = format!("{share:.1}%, {correct} of {}", count(total, "picture"));
    if let left_out @ 1.. = run.pictures.len() - total + run.passed_over.len() {
        text += &format!("; {} not scored", count(left_out, "file"));
    }
    table.row(["accuracy", &text]);
    let judged = run.pictures.iter().filter_map(|it| Some((&it.path, it.class?, it.expected?)));
    for (path, found, _) in judged.filter(|(_, found, expected)| found != expected).take(MISSES) {
        table.row(["  wrong", &format!("{path} gave {}", class(run, &run.outputs[0], found))]);
    }
    if total - correct > MISSES {
        table
            .row(["  wrong", &format!("... {} more; --json lists them", total - correct - MISSES)]);
    }
}

fn class(run: &Run, output: &OutputSummary, index: usize) -> String {
    match run.labels.get(index).filter(|_| output.classes() == Some(run.labels.len())) {
        Some(label) => format!("[{index}] {label}"),
        None => format!("[{index}]"),
    }
}

/// Through f32, so that a dequantised value prints with its own few digits.
fn number(value: f64) -> String {
    match value.abs() {
        0.0 => value.to_string(),
        size if !(1e-9..1e19).contains(&size) => format!("{:e}", value as f32),
        _ if value.fract() == 0.0 => value.to_string(),
        _ => (value as f32).to_string(),
    }
}
