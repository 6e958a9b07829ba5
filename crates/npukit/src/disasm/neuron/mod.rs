//! The disassembly of a NEFF.

mod annotated;
mod image;
mod json;
mod statistics;

use std::io::{self, Write};
use std::ops::Range;

use neff::image::Lengths;
use neff::{Engine, Executable, Program};

pub use self::annotated::{Annotated, Waits};
pub use self::image::ImageOptions;
use crate::disasm::DisassembleOptions;
use crate::disasm::statistics::Statistics;
use crate::text::clean;
use crate::{Context, Error, Usage};

#[derive(Clone, Copy)]
struct Listed<'a> {
    program: Program<'a>,
    waits: Option<&'a Waits<'a>>,
    /// Present if the program's image is shown in place of its slots.
    lengths: Option<&'a Lengths>,
}

/// Writes the listing. If the file is refused, that happens before the first byte is written.
pub fn write_listing(
    executable: &Executable,
    path: &str,
    options: &DisassembleOptions,
    out: &mut dyn Write,
    context: &Context,
) -> Result<(), Error> {
    let programs = select(executable, options)?;
    let lengths = image::lengths(executable, &programs, options, context)?;
    let counts = options.statistics.then(|| {
        Statistics::of(programs.iter().map(|program| (program, shown_slots(program, options))))
    });
    let has_waits = counts.is_none() && options.image.is_none() && !options.short_sp;
    let mut cores = Vec::new();
    for programs in programs.chunk_by(|a, b| a.subgraph.member == b.subgraph.member) {
        let waits = if has_waits { Waits::of(executable, programs[0].subgraph) } else { None };
        cores.push((programs, waits));
    }
    let mut programs = Vec::new();
    for (of_core, waits) in &cores {
        for &program in *of_core {
            let lengths = lengths.get(programs.len());
            programs.push(Listed { program, waits: waits.as_ref(), lengths });
        }
    }

    Ok(match (options.json, counts) {
        (true, Some(counts)) => json::write(path, &[], Some(&counts), options, out),
        (true, None) => json::write(path, &programs, None, options, out),
        (false, Some(counts)) => statistics::write(&counts, out),
        (false, None) => write_text(&programs, options, out),
    }?)
}

fn select<'a>(
    executable: &'a Executable,
    options: &DisassembleOptions,
) -> Result<Vec<Program<'a>>, Error> {
    let mut programs = executable.programs(options.short_sp)?;
    let engine = options.engine.as_deref().map(|name| {
        Engine::from_name(name).ok_or_else(|| Usage::UnknownEngine { name: name.into() })
    });
    let subgraphs = &executable.neff.model.subgraphs;
    let subgraph = options.subgraph.as_deref().map(|name| {
        let found = subgraphs
            .iter()
            .find(|subgraph| subgraph.name == name)
            .or_else(|| subgraphs.get(name.parse::<usize>().ok()?));
        let known = subgraphs.iter().map(|subgraph| subgraph.name.clone()).collect();
        found.ok_or_else(|| Usage::UnknownSubgraph { name: name.into(), known })
    });
    let engine = engine.transpose()?;
    let subgraph = subgraph.transpose()?;
    programs.retain(|program| {
        engine.is_none_or(|engine| engine == program.entry.engine)
            && subgraph.is_none_or(|subgraph| subgraph.member == program.subgraph.member)
    });
    Ok(programs)
}

fn shown_slots(program: &Program<'_>, options: &DisassembleOptions) -> Range<usize> {
    let Range { start, end } = options.slots.clone().unwrap_or(0..usize::MAX);
    start.min(program.slot_count())..end.min(program.slot_count())
}

fn write_text(
    programs: &[Listed<'_>],
    options: &DisassembleOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    for (number, Listed { program, waits, lengths }) in programs.iter().enumerate() {
        let title = program.to_string();
        let gap = if number == 0 { "" } else { "\n" };
        let member = clean(program.member);
        let slots = program.slot_count();
        writeln!(out, "{gap}; {}: {member}, {slots} slots", clean(&title))?;
        if let Some(lengths) = lengths {
            image::write(program, lengths, options, out)?;
        } else {
            let annotated = Annotated::new(*program).with_waits(*waits);
            for index in shown_slots(program, options) {
                annotated.write_numbered(index, options.raw_bytes, out)?;
            }
        }
        if let rest @ [_, ..] = &program.bytes[slots * program.isa.slot_bytes()..] {
            writeln!(out, "; {} bytes are left over: {}", rest.len(), hex::encode(rest))?;
        }
    }
    Ok(())
}
