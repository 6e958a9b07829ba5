//! What the instructions of a program have the DMA engines do.

use std::collections::HashMap;

use crate::dma;
use crate::isa::Instruction;

/// What one DMA block does, in brief.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transfer {
    /// The variable that its first descriptor reads.
    pub from: String,
    /// The variable that its first descriptor writes.
    pub to: String,
    /// What all its descriptors write.
    pub bytes: u64,
}

/// The DMA blocks that one program can trigger.
#[derive(Clone, Debug, Default)]
pub struct Transfers(HashMap<(String, u32), Transfer>);

impl Transfers {
    /// Those of an engine's JSON; none if that cannot be read.
    pub(super) fn of(json: &[u8]) -> Self {
        let mut transfers = HashMap::new();
        for block in dma::blocks(json).into_iter().flatten() {
            let Some([from, to]) = block.route() else { continue };
            let written =
                block.descriptors.iter().map(|descriptor| descriptor.destination().bytes());
            let bytes = written.fold(0, u64::saturating_add);
            let transfer = Transfer { from: from.into(), to: to.into(), bytes };
            transfers.insert((block.queue_name().into(), block.id), transfer);
        }
        Self(transfers)
    }

    /// The block that an instruction triggers.
    pub fn triggered_by(&self, instruction: Instruction<'_>) -> Option<&Transfer> {
        let (queue, block) = instruction.trigger()?;
        self.0.get(&(String::from_utf8_lossy(queue).into_owned(), block))
    }

    /// The bytes that an instruction moves, by itself or through a block.
    pub fn bytes_moved_by(&self, instruction: Instruction<'_>) -> u64 {
        let triggered = || Some(self.triggered_by(instruction)?.bytes);
        instruction.transfer_bytes().or_else(triggered).unwrap_or(0)
    }
}
