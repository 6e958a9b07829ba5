//! The words of a command stream. [`Opcode`] is for the U55 and U65, and [`u85::Opcode`] for the U85.

pub(crate) mod field;
mod table;
mod u55;
pub mod u85;

use core::fmt;

pub(crate) use table::Register;
pub use u55::Opcode;

use crate::Accelerator;

/// Set in a command's code when a payload word follows it.
const LONG: u16 = 0x4000;

/// One command: a 16-bit code, a 16-bit parameter and, for long commands, a 32-bit payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Command {
    /// Bytes from the start of the stream.
    pub offset: usize,
    /// The low half of the first word.
    pub code: u16,
    /// The high half of the first word.
    pub parameter: u16,
    /// The second word of a long command.
    pub payload: Option<u32>,
}

/// The stream ends inside the command at this byte offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CutShort(pub usize);

/// Splits a raw stream into commands.
pub fn commands(stream: &[u8]) -> impl Iterator<Item = Result<Command, CutShort>> {
    let word = |at: usize| Some(u32::from_le_bytes(*stream.get(at..)?.first_chunk()?));
    let read = move |offset: usize| {
        let first = word(offset)?;
        let code = first as u16;
        let parameter = (first >> 16) as u16;
        let payload = if code & LONG == 0 { None } else { Some(word(offset + 4)?) };
        Some(Command { offset, code, parameter, payload })
    };
    let mut next = 0;
    core::iter::from_fn(move || {
        let offset = next;
        if offset >= stream.len() {
            return None;
        }
        let command = read(offset);
        next = match command {
            Some(Command { payload: Some(_), .. }) => offset + 8,
            Some(Command { payload: None, .. }) => offset + 4,
            None => stream.len(),
        };
        Some(command.ok_or(CutShort(offset)))
    })
}

impl Command {
    /// Parameter and payload as one number, from which fields are taken.
    pub(crate) fn operand(&self) -> u64 {
        u64::from(self.parameter) << 32 | u64::from(self.payload.unwrap_or(0))
    }

    /// The base pointer that this command selects, if it selects one. The caller must know that the
    /// stream is for a U55 or U65.
    #[cfg(feature = "std")]
    pub(crate) fn selected_region(&self) -> Option<u8> {
        let names_region = Opcode::from_code(self.code)?.name().ends_with("_REGION");
        let is_internal = field::INTERNAL.of(self.operand()) != 0;
        (names_region && !is_internal).then_some(field::REGION.of(self.operand()) as u8)
    }

    /// Its name and its operands, as `npu` reads them. If the NPU is not known, the commands of a
    /// U55 or U65 are shown.
    pub fn on(self, npu: impl Into<Option<Accelerator>>) -> impl fmt::Display {
        Reading { command: self, is_u85: npu.into().is_some_and(Accelerator::is_u85) }
    }

    /// What [`Command::on`] shows, as values: its name, and each operand with its name.
    ///
    /// An undefined command has no name. An operand with no name of its own is called `value`.
    pub fn operands(
        self,
        npu: Option<Accelerator>,
    ) -> (Option<&'static str>, impl Iterator<Item = (&'static str, Operand)>) {
        let (name, fields) = self.entry(npu.is_some_and(|npu| npu.is_u85())).unzip();
        (name, fields.into_iter().flatten().map(move |field| field.read(self.operand())))
    }

    fn entry(self, is_u85: bool) -> Option<(&'static str, &'static [field::Field])> {
        match is_u85 {
            true => {
                u85::Opcode::from_code(self.code).map(|opcode| (opcode.name(), opcode.fields()))
            }
            false => Opcode::from_code(self.code).map(|opcode| (opcode.name(), opcode.fields())),
        }
    }
}

/// The value of one of a command's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A size, an address or another number.
    Number(i64),
    /// One bit.
    Flag(bool),
    /// One of a set of modes.
    Name(&'static str),
}

struct Reading {
    command: Command,
    is_u85: bool,
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, fields) = self.command.entry(self.is_u85).unwrap_or(("(undefined)", &[]));
        f.write_str(name)?;
        fields.iter().try_for_each(|field| field.show(self.command.operand(), f))
    }
}
