//! Unpacks a NEFF with its programs as text.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use neff::isa::Isa;
use neff::{Executable, Model, Program};

use crate::disasm::neuron::Annotated;
use crate::open::scan;
use crate::output::{OutputFolder, Written};
use crate::unpack::neuron::write_members;
use crate::unpacked::assembly::{SUFFIX, declared_names};
use crate::unpacked::{description, header_file};
use crate::{Context, Error, Format, Source};

/// Unpacks a NEFF with each program as `<member>.asm` in place of `<member>`, for
/// [`pack`](crate::pack()) to assemble. With `short_sp`, SP programs are read as 8-byte slots.
pub fn disassemble_into(
    source: impl Into<Source>,
    folder: impl AsRef<Path>,
    force: bool,
    short_sp: bool,
    context: &Context,
) -> Result<Written, Error> {
    let source = &source.into();
    let folder = folder.as_ref();
    let context = &context.for_command();
    let one = scan::one_model(source, context)?;
    if one.format != Format::Neff {
        return Err(one
            .source
            .open(context)?
            .unwanted("a NEFF, the only kind that can be assembled again"));
    }
    let output = OutputFolder::create(folder, force, context)?;
    fill(&one.source, &output, short_sp, context)
        .map_err(|error| error.about(source.name(), one.format))?;
    output.commit(one.format)
}

fn fill(
    source: &Source,
    folder: &OutputFolder,
    short_sp: bool,
    context: &Context,
) -> Result<(), Error> {
    let executable = Executable::read(source.open(context)?, &context.limits.neff())?;
    let programs = executable.programs(short_sp)?;
    let mut header = write_members(source.open(context)?, folder, context)?;
    for program in programs {
        let text_name = format!("{}{SUFFIX}", program.member);
        // A program stays as it is if it is not whole slots, or if the NEFF has its own text of it.
        if !program.bytes.len().is_multiple_of(program.isa.slot_bytes())
            || header.texts.contains_key(&text_name)
            || header.programs.insert(program.member.into(), program.bytes.len()).is_some()
        {
            continue;
        }
        let path = header.files.get(program.member).map_or(program.member, String::as_str);
        let text_path = format!("{path}{SUFFIX}");
        std::fs::remove_file(folder.staged().join(path))?;
        folder.add(&text_path, |file| {
            write_text(program, &executable.neff.model, BufWriter::new(file), context)
        })?;
        if text_path != text_name {
            header.files.insert(text_name, text_path);
        }
    }
    description::write(folder, header_file::NAME, &header)
}

fn write_text(
    program: Program<'_>,
    model: &Model,
    mut text: impl Write,
    context: &Context,
) -> io::Result<()> {
    if program.isa == Isa::ShortSp {
        writeln!(text, "{}", Isa::SHORT_SP_DIRECTIVE)?;
    }
    let annotated = Annotated::new(program);
    let names = declared_names(model, program.subgraph, program.entry);
    for (index, instruction) in program.isa.disassemble(program.bytes, &names).enumerate() {
        context.check()?;
        annotated.write_line(index, instruction, &mut text)?;
    }
    text.flush()
}
