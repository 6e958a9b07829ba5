//! The image that the runtime builds from a program, and the way back from a device PC to a slot.
//!
//! The preamble, the postamble and what each pseudo instruction becomes depend on the runtime's
//! version, so the caller supplies them. The result is only as right as they are.

mod lengths;

pub use self::lengths::Lengths;
use crate::isa::opcode;

/// One instruction.
pub type Slot = [u8; 64];
const SLOT_BYTES: u64 = size_of::<Slot>() as u64;

/// A part of the image. The discriminants are the runtime's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// The runtime's set-up.
    Preamble = 0,
    /// The runtime's wind-down.
    Postamble = 1,
    /// The program up to its first function.
    Main = 2,
    /// The functions.
    Function = 3,
}

/// How the image departs from the program. The discriminants are the runtime's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Slots that the program does not have.
    Insert = 0,
    /// A slot of the program that became nothing.
    Delete = 2,
}

/// A row of the patch table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patch {
    /// Bytes from the start of the image; in a function, from the start of the functions.
    pub offset: u64,
    /// Slots.
    pub count: u64,
    /// What happened to them.
    pub change: Change,
    /// Where.
    pub section: Section,
}

/// Preamble, main, postamble and functions, with the patch table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    /// What the device runs.
    pub slots: Vec<Slot>,
    /// In image order.
    pub patches: Vec<Patch>,
    main: std::ops::Range<u64>,
    functions_start: u64,
    main_source_slots: u64,
}

impl Image {
    /// `expand` gives what a slot becomes. The slot that begins a function always becomes nothing.
    pub fn assemble(
        program: &[Slot],
        preamble: &[Slot],
        postamble: &[Slot],
        mut expand: impl FnMut(&Slot) -> Vec<Slot>,
    ) -> Self {
        let begins_function = |slot: &Slot| slot[0] == opcode::FUNCTION_BEGIN;
        let (main, functions) =
            program.split_at(program.iter().position(begins_function).unwrap_or(program.len()));
        let mut image = Self { main_source_slots: main.len() as u64, ..Self::default() };
        let mut translate = |image: &mut Self, section, source: &[Slot]| {
            for slot in source {
                let slots = if begins_function(slot) { Vec::new() } else { expand(slot) };
                match slots.len() {
                    0 => image.append(section, Change::Delete, 1, &[]),
                    count => image.append(section, Change::Insert, count - 1, &slots),
                }
            }
        };
        image.append(Section::Preamble, Change::Insert, preamble.len(), preamble);
        image.main.start = image.bytes();
        translate(&mut image, Section::Main, main);
        image.main.end = image.bytes();
        image.append(Section::Postamble, Change::Insert, postamble.len(), postamble);
        image.functions_start = image.bytes();
        translate(&mut image, Section::Function, functions);
        image
    }

    fn bytes(&self) -> u64 {
        self.slots.len() as u64 * SLOT_BYTES
    }

    fn append(&mut self, section: Section, change: Change, count: usize, slots: &[Slot]) {
        let offset =
            self.bytes() - if section == Section::Function { self.functions_start } else { 0 };
        self.patches.extend((count > 0).then_some(Patch {
            offset,
            count: count as u64,
            change,
            section,
        }));
        self.slots.extend(slots);
    }

    /// The slot of the program that a PC is in, counting from 0; the runtime's messages count
    /// from 1. `None` in the preamble and the postamble, and past the end.
    pub fn source_slot(&self, pc: u64) -> Option<u64> {
        let (section, position, first) = match pc {
            _ if self.main.contains(&pc) => {
                (Section::Main, pc, (pc - self.main.start) / SLOT_BYTES)
            }
            _ if (self.functions_start..self.bytes()).contains(&pc) => {
                let position = pc - self.functions_start;
                (Section::Function, position, self.main_source_slots + position / SLOT_BYTES)
            }
            _ => return None,
        };
        let passed = self
            .patches
            .iter()
            .filter(|patch| patch.section == section && patch.offset <= position);
        Some(passed.fold(first, |index, patch| match patch.change {
            Change::Delete => index + patch.count,
            Change::Insert => index - patch.count.min((position - patch.offset) / SLOT_BYTES),
        }))
    }
}
