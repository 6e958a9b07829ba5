//! The disassembly of a NEFF.

use std::io::{self, Write};
use std::ops::Range;
use std::str::FromStr;

use neff::Engine;
use neff::image::{Image, Slot};
use neff::isa::Isa;
use serde_json::{Value, json};

use crate::ask::statistics::Statistics;
use crate::open::loaded::{Loaded, Program};
use crate::text::clean;
use crate::{DisassembleOptions, Error};

/// Far more slots than the runtime adds, and few enough to hold.
const MAX_ADDED_SLOTS: u64 = 4096;
/// What is known to become nothing.
const VANISHING: [&str; 2] = ["PSEUDO_BRANCH_LABEL", "PSEUDO_EXTENSION"];

/// The lengths, in slots, that turn a program into the device's image. They are not public.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImageOptions {
    /// What the runtime puts before the program.
    pub preamble: usize,
    /// What it puts after it.
    pub postamble: usize,
    /// What a mnemonic becomes. Otherwise labels and extensions vanish and all else stays one slot.
    pub expansions: Vec<(String, usize)>,
    /// A byte offset in the image, to find the slot of.
    pub pc: Option<u64>,
}

/// Reads `preamble=40,postamble=12,MNEMONIC=2,pc=0x1c0`.
impl FromStr for ImageOptions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut options = Self::default();
        for item in text.to_ascii_lowercase().split(',') {
            let wrong = || {
                Error::Usage(format!("{item:?} is not preamble=N, postamble=N, MNEMONIC=N or pc=N"))
            };
            let (key, value) = item.split_once('=').ok_or_else(wrong)?;
            let value = value
                .strip_prefix("0x")
                .map_or(value.parse(), |digits| u64::from_str_radix(digits, 16));
            match (key, value.map_err(|_| wrong())?) {
                ("pc", pc) => options.pc = Some(pc),
                ("preamble", count @ ..=MAX_ADDED_SLOTS) => options.preamble = count as usize,
                ("postamble", count @ ..=MAX_ADDED_SLOTS) => options.postamble = count as usize,
                (_, count @ ..=MAX_ADDED_SLOTS)
                    if Isa::NeuronCore.opcode(key).or(Isa::Inf1.opcode(key)).is_some() =>
                {
                    options.expansions.push((key.into(), count as usize));
                }
                _ => return Err(wrong()),
            }
        }
        Ok(options)
    }
}

pub fn write_listing(
    neff: &Loaded,
    options: &DisassembleOptions,
    out: &mut dyn Write,
) -> Result<(), Error> {
    let programs = select(neff, options)?;
    let slots = |program: &Program<'_>| {
        let Range { start, end } = options.slots.clone().unwrap_or(0..usize::MAX);
        start.min(program.slot_count())..end.min(program.slot_count())
    };
    let mut statistics = Statistics::default();
    if options.json {
        write!(
            out,
            r#"{{"schema":{},"path":{},"format":"neff","programs":["#,
            crate::SCHEMA,
            json!(neff.path)
        )?;
    }
    for (number, program) in programs.into_iter().enumerate() {
        if options.statistics {
            statistics.add(&program, slots(&program));
        } else if options.json {
            out.write_all(if number == 0 { b"" } else { b"," })?;
            write_json(&program, slots(&program), options, out)?;
        } else {
            let (title, member, gap) =
                (program.title(), clean(program.member), if number == 0 { "" } else { "\n" });
            writeln!(out, "{gap}; {}: {member}, {} slots", clean(&title), program.slot_count())?;
            match &options.image {
                Some(image) => write_image(&program, image, out)?,
                None => slots(&program).try_for_each(|index| {
                    write_numbered(&program, index, options.raw_bytes, out)
                })?,
            }
            if let extra @ 1.. = program.bytes.len() % program.isa.slot_bytes() {
                writeln!(
                    out,
                    "; {extra} bytes are left over: {}",
                    hex::encode(&program.bytes[program.bytes.len() - extra..])
                )?;
            }
        }
    }
    match (options.json, options.statistics) {
        (true, true) => writeln!(out, r#"],"statistics":{}}}"#, json!(statistics))?,
        (true, false) => writeln!(out, "]}}")?,
        (false, true) => write_statistics(&statistics, out)?,
        (false, false) => {}
    }
    Ok(())
}

fn select<'a>(neff: &'a Loaded, options: &DisassembleOptions) -> Result<Vec<Program<'a>>, Error> {
    let engine = options.engine.as_deref().map(|name| {
        Engine::from_name(name).ok_or_else(|| {
            Error::Usage(format!("unknown engine {name:?}; use pe, act, pool, dve or sp"))
        })
    });
    let subgraphs = &neff.neff.model.subgraphs;
    let subgraph = options.subgraph.as_deref().map(|name| {
        let found = subgraphs
            .iter()
            .find(|subgraph| subgraph.name == name)
            .or_else(|| subgraphs.get(name.parse::<usize>().ok()?));
        let names: Vec<_> = subgraphs.iter().map(|subgraph| subgraph.name.as_str()).collect();
        found.ok_or_else(|| {
            Error::Usage(format!("unknown subgraph {name:?}; the file has {}", names.join(", ")))
        })
    });
    let (engine, subgraph) = (engine.transpose()?, subgraph.transpose()?);
    let is_wanted = |program: &Program<'_>| {
        engine.is_none_or(|engine| engine == program.entry.engine)
            && subgraph.is_none_or(|subgraph| subgraph.member == program.subgraph.member)
    };
    Ok(neff.programs(options.short_sp).filter(is_wanted).collect())
}

/// One line of assembly, with its comment.
pub fn write_slot(program: &Program<'_>, index: usize, out: &mut dyn Write) -> io::Result<()> {
    let comment = program.comment(index);
    writeln!(
        out,
        "{}{}{}",
        program.instruction(index),
        if comment.is_empty() { "" } else { "  ; " },
        clean(&comment)
    )
}

fn write_numbered(
    program: &Program<'_>,
    index: usize,
    raw_bytes: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "{index:6}: ")?;
    write_slot(program, index, out)?;
    let words = || {
        program.instruction(index).bytes().chunks(4).map(hex::encode).collect::<Vec<_>>().join(" ")
    };
    if raw_bytes { writeln!(out, "        ; {}", words()) } else { Ok(()) }
}

fn write_json(
    program: &Program<'_>,
    slots: Range<usize>,
    options: &DisassembleOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (subgraph, engine, member) =
        (json!(program.subgraph.name), program.entry.engine, json!(program.member));
    write!(out, r#"{{"subgraph":{subgraph},"engine":"{engine}","member":{member},"#)?;
    if let Some(options) = &options.image {
        let image = assemble_image(program, options);
        let patches = image.patches.iter().map(|patch| {
            json!([patch.offset, patch.count, patch.change as u8, patch.section as u8])
        });
        return write!(
            out,
            r#""patches":{},"slot_at_pc":{}}}"#,
            Value::from_iter(patches),
            json!(options.pc.and_then(|pc| image.source_slot(pc)))
        );
    }
    out.write_all(br#""slots":["#)?;
    for index in slots.clone() {
        let (instruction, origin) = (program.instruction(index), program.origin(index));
        let mut slot = json!({
            "index": index,
            "mnemonic": instruction.mnemonic(),
            "text": instruction.to_string(),
            "comment": program.comment(index),
            "name": origin.name,
            "file": origin.source.map(|source| source.0),
            "line": origin.source.map(|source| source.1),
        });
        if options.raw_bytes {
            slot["bytes"] = hex::encode(instruction.bytes()).into();
        }
        write!(out, "{}{slot}", if index == slots.start { "" } else { "," })?;
    }
    out.write_all(b"]}")
}

fn write_statistics(statistics: &Statistics, out: &mut dyn Write) -> io::Result<()> {
    for (engine, counts) in &statistics.engines {
        writeln!(out, "{}: {}", clean(engine), counts.summary())?;
        counts
            .ranked_opcodes()
            .into_iter()
            .try_for_each(|(name, count)| writeln!(out, "  {count:8}  {name}"))?;
    }
    let mut lines: Vec<_> = statistics.source_lines.iter().collect();
    lines.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.slots));
    if !lines.is_empty() {
        writeln!(out, "\nby source line:")?;
    }
    lines.into_iter().try_for_each(|(line, counts)| {
        let most: Vec<_> = counts
            .ranked_opcodes()
            .into_iter()
            .take(3)
            .map(|(name, count)| format!("{count} {name}"))
            .collect();
        writeln!(out, "  {}: {}; {}", clean(line), counts.summary(), most.join(", "))
    })
}

/// Only the lengths are known, so the added slots are left zero.
fn assemble_image(program: &Program<'_>, options: &ImageOptions) -> Image {
    let given = options.expansions.iter().rev().map(|(name, count)| (name.as_str(), *count));
    let counts: Vec<_> = given
        .chain(VANISHING.map(|name| (name, 0)))
        .map(|(name, count)| (program.isa.opcode(name), count))
        .collect();
    let expand = |slot: &Slot| {
        vec![*slot; counts.iter().find(|row| row.0 == Some(slot[0])).map_or(1, |row| row.1)]
    };
    Image::assemble(
        program.bytes.as_chunks().0,
        &vec![[0; 64]; options.preamble],
        &vec![[0; 64]; options.postamble],
        expand,
    )
}

fn write_image(
    program: &Program<'_>,
    options: &ImageOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let image = assemble_image(program, options);
    writeln!(
        out,
        "; an image of {} slots, if the given lengths are the runtime's",
        image.slots.len()
    )?;
    let Some(pc) = options.pc else {
        return image.patches.iter().try_for_each(|patch| {
            let change =
                if patch.change == neff::image::Change::Insert { "insert" } else { "delete" };
            let section = ["preamble", "postamble", "main", "function"][patch.section as usize];
            writeln!(out, "{:#10x}  {change} {} in {section}", patch.offset, patch.count)
        });
    };
    match image.source_slot(pc) {
        Some(index) => write_numbered(program, index as usize, false, out),
        None => writeln!(out, "; {pc:#x} is in no slot of the program"),
    }
}
