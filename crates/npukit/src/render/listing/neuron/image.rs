//! A program as the runtime lays it out on the device.

use std::io::{self, Write};
use std::str::FromStr;

use neff::Program;
use neff::image::{Image, Slot};
use neff::isa::Isa;

use super::Annotated;
use crate::Error;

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

/// Only the lengths are known, so the added slots are left zero.
pub fn assemble(program: &Program<'_>, options: &ImageOptions) -> Image {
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

pub fn write(program: &Program<'_>, options: &ImageOptions, out: &mut dyn Write) -> io::Result<()> {
    let image = assemble(program, options);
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
        Some(index) => Annotated::new(*program).write_numbered(index as usize, false, out),
        None => writeln!(out, "; {pc:#x} is in no slot of the program"),
    }
}
