use std::io::{self, Write};

use npukit::diff::{Change, CostChange, Diff};
use npukit::text::duration;

use super::screen::{CYAN, GREEN, RED};
use super::table::Table;
use super::{Screen, clean, size};

/// Without `-v`: the most lines of instructions, and the most rows of a section.
pub const SHORT_LISTING: usize = 24;
const SHORT_SECTION: usize = 3;
/// The most characters of a value.
const SHORT_VALUE: usize = 72;

pub fn diff(screen: &mut Screen, diff: &Diff, verbose: bool) -> io::Result<()> {
    screen.title(
        &format!("{} -> {}", diff.path, diff.other_path),
        if diff.equal { "the same program" } else { "different" },
    )?;
    let mut table = Table::default();
    diff.estimate.iter().for_each(|it| estimate(&mut table, it));
    let mut is_cut = false;
    // A short report is shown whole; only a long one is cut, section by section.
    let is_short = verbose || diff.changes.len() <= SHORT_LISTING;
    for section in diff.in_reading_order().chunk_by(|a, b| a.section == b.section) {
        let shown = if is_short || section.len() <= SHORT_SECTION {
            section.len()
        } else {
            SHORT_SECTION - 1
        };
        section[..shown]
            .iter()
            .for_each(|change| table.row([change.section, &describe(change, verbose)]));
        if let rest @ [first, ..] = &section[shown..] {
            let (added, removed) = (
                rest.iter().filter(|change| change.before.is_none()).count(),
                rest.iter().filter(|change| change.after.is_none()).count(),
            );
            table.row([
                first.section,
                &format!(
                    "... and {} changed, {added} added, {removed} removed",
                    rest.len() - added - removed
                ),
            ]);
            is_cut = true;
        }
    }
    for listing in &diff.listings {
        table.row([
            "code",
            &format!("{}: {} removed, {} added", listing.title, listing.removed, listing.added),
        ]);
    }
    table.print(screen)?;

    // Beside many other differences, the first few instructions would explain nothing.
    let mut room = if verbose {
        usize::MAX
    } else if is_cut {
        0
    } else {
        SHORT_LISTING
    };
    for listing in &diff.listings {
        let lines = &listing.lines[..listing.lines.len().min(room)];
        (room, is_cut) =
            (room - lines.len(), is_cut || listing.cut || lines.len() < listing.lines.len());
        if !lines.is_empty() {
            writeln!(screen, "\n--- {0}\n+++ {0}", clean(&listing.title))?;
        }
        for line in lines {
            let style = [('-', RED), ('+', GREEN), ('@', CYAN)]
                .into_iter()
                .find(|(mark, _)| line.starts_with(*mark));
            writeln!(screen, "{}", screen.paint(style.map(|row| row.1).unwrap_or_default(), line))?;
        }
    }
    if is_cut { writeln!(screen, "-v shows the rest") } else { Ok(()) }
}

fn estimate(table: &mut Table, cost: &CostChange) {
    let [first, second] = cost.microseconds;
    let verdict = match first.max(second) / first.min(second) {
        ratio @ 1.005.. => format!(
            "the {} is {ratio:.2} times as fast",
            if first < second { "first" } else { "second" }
        ),
        _ => "about the same".into(),
    };
    table.row([
        "time",
        &format!("{} -> {}, estimated: {verdict}", duration(first), duration(second)),
    ]);
    cost.reasons.iter().for_each(|reason| table.row(["why", reason]));
    if !cost.not_modelled.is_empty() {
        table.row(["not modelled", &cost.not_modelled.join("; ")]);
    }
    if let Some(([a, b], [c, d])) = cost.pieces.zip(cost.transfers) {
        table.row(["DMA", &format!("{a} -> {b} pieces, in {c} -> {d} transfers")]);
    }
    let [first, second] = cost.constant_bytes.map(size);
    table.row(["constants", &format!("{first} -> {second} in all")]);
}

fn describe(change: &Change, verbose: bool) -> String {
    let short = |text: &str| match text.char_indices().nth(SHORT_VALUE).filter(|_| !verbose) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    };
    let side = |text: &str| if text.is_empty() { "-".into() } else { short(text) };
    let what = match (&change.before, &change.after) {
        (Some(before), Some(after)) if before == after => before.clone(),
        (Some(before), Some(after)) => {
            let [before, after] =
                change.narrowed.as_ref().map_or([before, after], |sides| sides.each_ref());
            format!("{} -> {}", side(before), side(after))
        }
        (Some(before), None) => format!("removed ({})", short(before)),
        (None, after) => format!("added ({})", short(after.as_deref().unwrap_or_default())),
    };
    let subject =
        if change.subject.is_empty() { String::new() } else { format!("{}: ", change.subject) };
    format!(
        "{subject}{what}{}",
        change.detail.iter().map(|detail| format!("; {detail}")).collect::<String>()
    )
}
