use std::io::{self, Write};

use npukit::fault::{FaultAccess, FaultPlace, FaultReport};

use super::Screen;
use super::screen::{BOLD, RED};
use super::table::Table;

pub fn fault(screen: &mut Screen, report: &FaultReport) -> io::Result<()> {
    let causes = Vec::from_iter(report.causes.iter().map(|cause| cause.message.as_str()));
    screen.title(&report.path, &format!("{}: {}", report.target, causes.join(", ")))?;
    let mut table = Table::default();
    for (label, value) in [("port", report.port), ("channel", report.channel.as_deref())] {
        value.into_iter().for_each(|value| table.row([label, value]));
    }
    let sentences = report.causes.iter().flat_map(|cause| cause.advice.split_inclusive(". "));
    for (index, sentence) in sentences.enumerate() {
        table.row([if index == 0 { "advice" } else { "" }, sentence]);
    }
    if report.places.len() > 1 {
        table.row(["note", "It may have been in any of these parts. Choose one with --step."]);
    }
    table.print(screen)?;
    report.places.iter().try_for_each(|it| place(screen, it, report.qread))
}

fn place(screen: &mut Screen, place: &FaultPlace, read: u32) -> io::Result<()> {
    let step = screen.paint(BOLD, &format!("step {}", place.step));
    writeln!(screen, "\n{step}: read {read} of {} bytes, to {read:#x}", place.stream_bytes)?;
    let mut table = Table::default();
    for (label, command) in [("last", &place.last_command), ("next", &place.next_command)] {
        command.iter().for_each(|command| table.row([label, command]));
    }
    table.print(screen)?;
    for operation in &place.operations {
        let (number, offset) = (operation.number, operation.offset);
        writeln!(screen, "  operation {number}, at {offset:#x}: {}", operation.text)?;
        operation.accesses.iter().try_for_each(|it| access(screen, it))?;
    }
    Ok(())
}

fn access(screen: &mut Screen, access: &FaultAccess) -> io::Result<()> {
    let FaultAccess { operand, region, start, end, .. } = access;
    let verb = if access.writes { "writes" } else { "reads" };
    let home = access.memory.map_or("which does not exist".into(), |it| format!("in the {it}"));
    let marks = [(access.suspect, "  <- suspect"), (access.out_of_bounds, "  <- out of bounds")];
    let marks = String::from_iter(marks.iter().filter(|(applies, _)| *applies).map(|it| it.1));
    let marks = screen.paint(RED, &marks);
    writeln!(screen, "    {operand} {verb} region {region} [{start}..{end}), {home}{marks}")
}
