//! The words of a U55 or U65 command stream. The U85 has another command set.

pub(crate) mod field;
mod table;

use core::fmt;

pub use table::Opcode;

/// Set in a command's code when a payload word follows it.
const LONG: u16 = 0x4000;

/// One command: a 16-bit code, a 16-bit parameter and, for long commands, a 32-bit payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
        let (code, parameter) = (first as u16, (first >> 16) as u16);
        let payload = if code & LONG == 0 { None } else { Some(word(offset + 4)?) };
        Some(Command { offset, code, parameter, payload })
    };
    let mut next = 0;
    core::iter::from_fn(move || {
        let offset = Some(next).filter(|&offset| offset < stream.len())?;
        let command = read(offset);
        next = command.map_or(stream.len(), |c| offset + if c.payload.is_some() { 8 } else { 4 });
        Some(command.ok_or(CutShort(offset)))
    })
}

impl Command {
    /// Its kind; `None` if its code is undefined.
    pub fn opcode(&self) -> Option<Opcode> {
        Opcode::from_code(self.code)
    }

    /// Parameter and payload as one number, from which fields are taken.
    pub(crate) fn operand(&self) -> u64 {
        u64::from(self.parameter) << 32 | u64::from(self.payload.unwrap_or(0))
    }

    /// The base pointer that this command selects, if it selects one.
    pub fn selected_region(&self) -> Option<u8> {
        let selects =
            self.opcode()?.name().ends_with("_REGION") && field::INTERNAL.of(self.operand()) == 0;
        selects.then(|| field::REGION.of(self.operand()) as u8)
    }
}

/// Its name and operands.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(opcode) = self.opcode() else { return f.write_str("(undefined)") };
        f.write_str(opcode.name())?;
        opcode.fields().iter().try_for_each(|field| field.show(self.operand(), f))
    }
}
