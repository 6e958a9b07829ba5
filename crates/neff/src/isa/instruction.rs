use std::fmt;

use super::operand::{Encoding, Field, bare_name};
use super::{Isa, events};

/// Operands for which zero is a name like any other, and so is shown.
const IDS: [&str; 3] = ["block_id", "group_id", "label_id"];
/// Stray bytes that are this close share one `raw` operand.
const RAW_GAP: usize = 4;

/// One slot. It displays as one line of assembly, with no comment.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub(super) isa: Isa,
    pub(super) slot: &'a [u8],
    pub(super) layout: &'static [Field],
    /// Whether to show names as bytes, which no assembler respells.
    pub(super) hex_names: bool,
}

impl<'a> Instruction<'a> {
    /// `slot` has the length that `isa` gives it.
    #[inline]
    pub(crate) fn new(isa: Isa, slot: &'a [u8], previous_opcode: Option<u8>) -> Self {
        Self { isa, slot, layout: isa.layout(slot[0], previous_opcode), hex_names: false }
    }

    /// Its bytes.
    pub fn bytes(&self) -> &'a [u8] {
        self.slot
    }

    pub(super) fn opcode(&self) -> u8 {
        if self.isa == Isa::ShortSp { self.slot[0] & 0x7F } else { self.slot[0] }
    }

    /// The operands that are names which can stand bare in a line.
    pub(super) fn bare_names(self) -> impl Iterator<Item = &'a str> {
        self.layout.iter().filter_map(move |field| self.bare_name(field))
    }

    fn bare_name(&self, field: &Field) -> Option<&'a str> {
        matches!(field.encoding, Encoding::Name(_)).then(|| bare_name(&self.slot[field.range()]))?
    }

    /// Its name; `.slot` if the opcode is unknown.
    #[inline]
    pub fn mnemonic(&self) -> &'static str {
        self.isa.table()[usize::from(self.opcode())].map_or(".slot", |row| row.mnemonic)
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mnemonic())?;
        if self.isa.table()[usize::from(self.opcode())].is_none() {
            return write!(f, " {}", hex::encode(self.slot));
        }
        // What the text so far assembles to. Whatever still differs at the end is written raw.
        let mut shown = self.isa.blank(self.opcode());
        events::show(self.isa, self.slot, &mut shown, f)?;
        for field in self.layout {
            let bytes = &self.slot[field.range()];
            shown[field.range()].copy_from_slice(bytes);
            if !self.hex_names
                && let Some(name) = self.bare_name(field)
            {
                write!(f, " {name}")?;
            } else if bytes.iter().any(|&byte| byte != 0)
                || matches!(field.encoding, Encoding::Variable(_))
                || IDS.contains(&field.name)
            {
                write!(f, " {}=", field.name)?;
                field.encoding.show(bytes, f)?;
            }
        }
        let mut stray = (0..self.slot.len()).filter(|&at| self.slot[at] != shown[at]).peekable();
        while let Some(first) = stray.next() {
            let mut last = first;
            while let Some(next) = stray.next_if(|next| next - last <= RAW_GAP) {
                last = next;
            }
            write!(f, " raw={first}:{}", hex::encode(&self.slot[first..=last]))?;
        }
        Ok(())
    }
}
