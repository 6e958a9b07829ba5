//! A program as the runtime lays it out on the device.

use std::io::{self, Write};
use std::str::FromStr;

use neff::image::Lengths;
use neff::isa::Isa;
use neff::trace::Trace;
use neff::{Executable, Program};

use super::Annotated;
use crate::disasm::DisassembleOptions;
use crate::setters::setters;
use crate::{Context, Error, Format, Usage};

/// Far more slots than the runtime adds, and few enough to hold.
const MAX_ADDED_SLOTS: u64 = 4096;
/// The bytes of one instruction, the first of which is its opcode.
const SLOT_BYTES: usize = 64;

/// The lengths, in slots, that turn a program into the device's image.
#[derive(Clone, Debug, Default)]
pub struct ImageOptions {
    /// What the runtime puts before the program.
    pub preamble: usize,
    /// What it puts after it.
    pub postamble: usize,
    /// How many slots each of these mnemonics becomes. Of the others, labels and extensions take
    /// none, and the rest take one.
    pub expansions: Vec<(String, usize)>,
    /// A byte offset in the image, to find the slot of.
    pub pc: Option<u64>,
    /// The major and minor version of a runtime whose lengths are known: 2.25, 2.27 or 2.30. Any
    /// length that is given above replaces that runtime's.
    pub runtime: Option<[u64; 2]>,
}

setters!(ImageOptions {
    set preamble: usize,
    set postamble: usize,
    each expansions: (String, usize),
    some pc: u64,
    some runtime: [u64; 2],
});

/// Reads `preamble=40,postamble=12,MNEMONIC=2,pc=0x1c0` or `runtime=2.30`.
impl FromStr for ImageOptions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut options = Self::default();
        for item in text.to_ascii_lowercase().split(',').filter(|item| !item.is_empty()) {
            let wrong = || Error::from(Usage::ImageItem { item: item.into() });
            let (key, value) = item.split_once('=').ok_or_else(wrong)?;
            if key == "runtime" {
                let mut parts = value.split('.');
                let mut number =
                    || parts.next().and_then(|part| part.parse().ok()).ok_or_else(wrong);
                options.runtime = Some([number()?, number()?]);
                continue;
            }
            match (key, base::number::parse::<u64>(value).ok_or_else(wrong)?) {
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

/// Returns the lengths for each program, or an empty list if no image is asked for.
pub fn lengths(
    executable: &Executable,
    programs: &[Program<'_>],
    options: &DisassembleOptions,
    context: &Context,
) -> Result<Vec<Lengths>, Error> {
    let Some(given) = &options.image else { return Ok(Vec::new()) };
    let Some(source) = &options.measured else {
        return programs.iter().map(|program| given.lengths(program)).collect();
    };
    if given.runtime.is_some() || given.preamble + given.postamble + given.expansions.len() > 0 {
        return Err(Usage::ImageLengthsWithTrace.into());
    }
    let file = source.read(context)?;
    let uuid = &executable.neff.container.header.uuid;
    let traced = Trace::parse(&file).and_then(|trace| {
        let of = |program: &Program<'_>| {
            trace
                .core(uuid, &program.subgraph.name)?
                .lengths(program.entry.engine, program.slot_count())
        };
        programs.iter().map(of).collect()
    });
    traced.map_err(|fault| Error::from(fault).about(source.name(), Format::Ntff))
}

impl ImageOptions {
    fn lengths(&self, program: &Program<'_>) -> Result<Lengths, Error> {
        let mut lengths =
            match self.runtime {
                None => Lengths::plain(program),
                Some(version @ [major, minor]) => {
                    Lengths::of_runtime(program, version).ok_or_else(|| {
                        Usage::UnknownImageLengths { major, minor, program: program.to_string() }
                    })?
                }
            };
        if self.preamble > 0 {
            lengths.preamble = self.preamble;
        }
        if self.postamble > 0 {
            lengths.postamble = self.postamble;
        }
        for (name, count) in &self.expansions {
            let wanted = program.isa.opcode(name);
            let opcodes = program.bytes.iter().step_by(SLOT_BYTES);
            for (length, &opcode) in lengths.slots.iter_mut().zip(opcodes) {
                if Some(opcode) == wanted {
                    *length = *count;
                }
            }
        }
        Ok(lengths)
    }
}

pub fn write(
    program: &Program<'_>,
    lengths: &Lengths,
    options: &DisassembleOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let image = lengths.image(program);
    let given = options.image.clone().unwrap_or_default();
    let basis = match (&options.measured, given.runtime) {
        (Some(_), _) => "as the trace has it".into(),
        (None, Some([major, minor])) => {
            format!("if runtime {major}.{minor} does as in the known traces")
        }
        (None, None) => String::from("if the given lengths are the runtime's"),
    };
    writeln!(out, "; an image of {} slots, {basis}", image.slots.len())?;
    let Some(pc) = given.pc else {
        for patch in &image.patches {
            let change =
                if patch.change == neff::image::Change::Insert { "insert" } else { "delete" };
            let section = ["preamble", "postamble", "main", "function"][patch.section as usize];
            writeln!(out, "{:#10x}  {change} {} in {section}", patch.offset, patch.count)?;
        }
        return Ok(());
    };
    match image.source_slot(pc) {
        Some(index) => Annotated::new(*program).write_numbered(index as usize, false, out),
        None => writeln!(out, "; {pc:#x} is in no slot of the program"),
    }
}
