//! Reduces what may be an engine program to what the checks need once its manifests are known.

use std::io::{self, Read};

use indexmap::IndexMap;
use roaring::RoaringBitmap;

pub const SLOT_BYTES: u64 = 64;
const SLOTS_PER_READ: u64 = 1024;
const DMA_TRIGGER: u8 = 0xC1;
/// A runtime has 32 queue sets. Far more names than that mean that this is data, not a program.
const MAX_QUEUES: usize = 256;
/// Triggers after this many are still checked, but a finding then gives no offset.
const MAX_PLACES: usize = 1 << 14;

type Slot = [u8; SLOT_BYTES as usize];

/// Whether the second byte gives the length of a slot, 16 words.
pub fn starts_with_slot(bytes: &[u8]) -> bool {
    bytes.get(1) == Some(&0x10)
}

/// The blocks that a program triggers.
#[derive(Debug, Default)]
pub struct Triggers {
    pub queues: IndexMap<Vec<u8>, RoaringBitmap>,
    /// The queue's index, the block and the slot of each block's first trigger.
    places: Vec<(u8, u32, u32)>,
}

impl Triggers {
    /// `operands` starts with the queue's name.
    fn add(&mut self, operands: &[u8], slot: u64) {
        let word = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| operands[at + byte]));
        let name = operands[..32].split(|&byte| byte == 0).next().unwrap_or_default();
        // With a raw count, the last field is a number of descriptors and names no block.
        let (is_raw_count, block) = (word(32) != 0, word(36));
        let index = match self.queues.get_index_of(name) {
            Some(index) => index,
            None if self.queues.len() == MAX_QUEUES => return,
            None => self.queues.insert_full(name.into(), RoaringBitmap::new()).0,
        };
        if !is_raw_count && self.queues[index].insert(block) && self.places.len() < MAX_PLACES {
            self.places.push((index as u8, block, slot as u32));
        }
    }

    /// The byte offset of the first trigger of a block.
    pub fn offset(&self, queue: usize, block: u32) -> Option<u64> {
        let place =
            self.places.iter().find(|place| (usize::from(place.0), place.1) == (queue, block))?;
        Some(u64::from(place.2) * SLOT_BYTES)
    }
}

#[derive(Debug, Default)]
pub struct ProgramSummary {
    pub starts_with_slot: bool,
    /// The target is not known yet, so triggers are read both ways.
    pub triggers: Triggers,
    pub inf1_triggers: Triggers,
}

pub fn scan(mut source: impl Read) -> io::Result<ProgramSummary> {
    let mut summary = ProgramSummary::default();
    let mut buffer = Vec::new();
    let mut index = 0;
    loop {
        buffer.clear();
        if source.by_ref().take(SLOTS_PER_READ * SLOT_BYTES).read_to_end(&mut buffer)? == 0 {
            return Ok(summary);
        }
        summary.starts_with_slot |= index == 0 && starts_with_slot(&buffer);
        for slot in buffer.as_chunks().0 {
            summary.add(slot, index);
            index += 1;
        }
    }
}

impl ProgramSummary {
    fn add(&mut self, slot: &Slot, index: u64) {
        if slot[0] == DMA_TRIGGER && starts_with_slot(slot) {
            self.triggers.add(&slot[12..], index);
            self.inf1_triggers.add(&slot[8..], index);
        }
    }
}
