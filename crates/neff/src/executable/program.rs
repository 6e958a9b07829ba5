use std::collections::HashMap;
use std::fmt;

use super::transfer::Transfers;
use crate::debug::SourceMap;
use crate::isa::{Instruction, Isa};
use crate::{EngineEntry, Subgraph};

/// One engine's program. It displays as its subgraph and engine, such as `sg00 pe`.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    /// The core that runs it.
    pub subgraph: &'a Subgraph,
    /// The engine that runs it.
    pub entry: &'a EngineEntry,
    /// The member that it is.
    pub member: &'a str,
    /// How its bytes are read.
    pub isa: Isa,
    /// Its slots, and whatever is left over after the last whole one.
    pub bytes: &'a [u8],
    pub(super) members: &'a HashMap<String, Vec<u8>>,
}

impl<'a> Program<'a> {
    /// Its whole slots.
    #[inline]
    pub fn slot_count(&self) -> usize {
        self.bytes.len() / self.isa.slot_bytes()
    }

    /// # Panics
    ///
    /// If `index` is not below [`Program::slot_count`].
    #[inline]
    pub fn instruction(&self, index: usize) -> Instruction<'a> {
        self.isa.instruction(self.bytes, index)
    }

    /// Decodes its debug data.
    pub fn source_map(&self) -> SourceMap {
        SourceMap::for_slots(self.slot_count(), self.subgraph, self.entry.engine, self.members)
    }

    /// Decodes its engine's DMA blocks.
    pub fn transfers(&self) -> Transfers {
        let json = self.members.get(&self.entry.member);
        json.map(|json| Transfers::of(json)).unwrap_or_default()
    }
}

impl fmt::Display for Program<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.subgraph.name, self.entry.engine)
    }
}

impl fmt::Debug for Program<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { member, isa, .. } = self;
        f.debug_struct("Program").field("member", member).field("isa", isa).finish_non_exhaustive()
    }
}
