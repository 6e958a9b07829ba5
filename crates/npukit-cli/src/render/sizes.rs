//! The tables of `npukit size`.

use std::io::{self, Write};

use npukit::size::{Breakdown, Duplicates, Size, SizeTotal, TargetTotal};

use super::table::Table;
use super::text::count;
use super::{Screen, clean, size};

/// The parts shown before the rest is folded into one row.
const UNFOLDED: usize = 8;

pub fn file_sizes(screen: &mut Screen, report: &Size, verbose: bool) -> io::Result<()> {
    screen.title(&report.path, &report.format.to_string())?;
    table(screen, &report.stored, "total: the file", verbose)?;
    if let Some(unpacked) = &report.unpacked {
        writeln!(screen, "\n  unpacked:")?;
        table(screen, unpacked, "total: the tar stream", verbose)?;
    }
    if let Some((tar, members)) = report.tar_bytes.zip(report.member_bytes) {
        writeln!(screen, "  The tar stream is {tar} bytes long; its members add up to {members}.")?;
    }
    Ok(())
}

pub fn device_sizes(screen: &mut Screen, report: &Size, verbose: bool) -> io::Result<()> {
    screen.title(&report.path, &format!("{}, device memory", report.format))?;
    match &report.memory {
        Some(memory) => table(screen, memory, "total", verbose),
        None => writeln!(screen, "  not known for this file"),
    }
}

pub fn total_memory(screen: &mut Screen, targets: &[TargetTotal]) -> io::Result<()> {
    for TargetTotal { target, models, memory, shared_bytes, .. } in targets {
        screen.title(&format!("total for {target}"), &count(*models, "model"))?;
        table(screen, memory, "total", true)?;
        if *shared_bytes > 0 {
            writeln!(
                screen,
                "  A shared weight counts once, which leaves out {}.",
                size(*shared_bytes)
            )?;
        }
    }
    Ok(())
}

pub fn total_size(screen: &mut Screen, total: &SizeTotal) -> io::Result<()> {
    for Duplicates { path, copies, wasted_bytes, .. } in total.repeated() {
        let duplicates = count(copies.len(), "duplicate");
        screen.title(path, &format!("{} wasted in {duplicates}", size(*wasted_bytes)))?;
        copies.iter().try_for_each(|copy| writeln!(screen, "  {}", clean(copy)))?;
    }
    writeln!(
        screen,
        "\ntotal: {} stored in {}, of which {} in {}",
        size(total.bytes),
        count(total.models, "model"),
        size(total.duplicate_bytes),
        count(total.duplicates, "duplicate")
    )
}

fn table(screen: &mut Screen, view: &Breakdown, total: &str, verbose: bool) -> io::Result<()> {
    let mut table = Table::right_aligning(&[0, 1]);
    let mut row = |bytes, name: &str, estimate| {
        let name = format!("{name}{}", if estimate { " (estimate)" } else { "" });
        table.row([
            &format!("{:5.1}%", view.percent(bytes)),
            &format!("{:>10}", size(bytes)),
            &name,
        ]);
    };
    // Folding a single part would hide its name and save nothing.
    let folds = !verbose && view.parts.len() > UNFOLDED + 1;
    let (shown, folded) = view.parts.split_at(if folds { UNFOLDED } else { view.parts.len() });
    for part in shown {
        row(part.bytes, &part.name, part.estimate);
        for member in &part.members {
            row(member.bytes, &format!("    {}", member.name), false);
        }
    }
    if folds {
        let bytes = folded.iter().map(|part| part.bytes).fold(0, u64::saturating_add);
        let name = format!("[{} others; -v lists them]", folded.len());
        row(bytes, &name, folded.iter().any(|part| part.estimate));
    }
    row(view.total_bytes, total, view.is_estimate());
    table.print(screen)
}
