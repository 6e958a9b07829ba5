//! The words of a U55 or U65 command stream. The U85 has another command set.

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
    /// The base pointer that this command selects, if it selects one.
    pub fn selected_region(&self) -> Option<u8> {
        const SELECTORS: [u16; 7] = [0x10F, 0x11F, 0x18F, 0x128, 0x129, 0x130, 0x131];
        let internal = self.parameter & 0x100 != 0;
        (SELECTORS.contains(&self.code) && !internal).then_some(self.parameter as u8 & 7)
    }
}
