//! What the instructions of a program have the DMA engines do.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::isa::Instruction;
use crate::survey::{BYTE_ORDER_MARK, SkimmedBlock, items};

/// What one DMA block does, in brief.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The variable that its first descriptor reads.
    pub from: String,
    /// The variable that its first descriptor writes.
    pub to: String,
    /// What all its descriptors write.
    pub bytes: u64,
}

/// The DMA blocks that one program can trigger.
#[derive(Clone, Debug)]
pub struct Transfers(pub(super) HashMap<(String, u32), Transfer>);

#[derive(Deserialize)]
struct DmaList<'a> {
    #[serde(borrow)]
    dma: &'a RawValue,
}

impl Transfer {
    /// Every block of an engine's JSON by queue and id; none if the JSON cannot be read.
    pub fn by_block(json: &[u8]) -> HashMap<(String, u32), Self> {
        let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(json);
        let list = serde_json::from_slice::<DmaList<'_>>(json).ok();
        let blocks = list.into_iter().flat_map(|list| items(list.dma, SkimmedBlock::front));
        let transfers = blocks.filter_map(|block| {
            let [from, to] = block.route()?.map(String::from);
            let bytes = block.desc.iter().map(|descriptor| descriptor.destination().bytes());
            let bytes = bytes.fold(0, u64::saturating_add);
            Some(((block.name().into(), block.id), Self { from, to, bytes }))
        });
        transfers.collect()
    }
}

impl Transfers {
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
