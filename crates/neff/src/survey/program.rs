//! Reduces what may be an engine program to what the checks need once its manifests are known.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use roaring::RoaringBitmap;

use super::Reach;
use crate::image::Slot;
use crate::isa::{Instruction, Isa, Reference, opcode};

pub const SLOT_BYTES: u64 = 64;
/// The second byte of a slot: its length in 32-bit words.
const SLOT_WORDS: u8 = 16;
/// The opcodes that the runtime replaces when it loads a program.
const PSEUDO_OPCODES: RangeInclusive<u8> = 0xC1..=0xDF;
const SLOTS_PER_READ: u64 = 1024;
/// Triggers after this many are still checked, but a finding then gives no offset.
const MAX_PLACES: usize = 1 << 14;
/// Read as for Inf1, a later chip's triggers have their event's value in the queue's name, so nearly
/// each names a new queue. That reading is given up past one queue for this much room.
const ROOM_PER_INF1_QUEUE: u64 = 256 << 10;
/// However little room there is. A runtime has 32 queue sets.
const MIN_INF1_QUEUES: u64 = 256;

// About what each takes in a summary, with the slack of its map.
const QUEUE_BYTES: usize = 384;
const PLACE_BYTES: usize = 24;
const BRANCH_BYTES: usize = 32;
const REFERENCE_BYTES: usize = 128;

/// Whether the second byte gives the length of a slot.
pub fn starts_with_slot(bytes: &[u8]) -> bool {
    bytes.get(1) == Some(&SLOT_WORDS)
}

/// The blocks that a program triggers.
#[derive(Debug, Default)]
pub struct Triggers {
    pub queues: IndexMap<Vec<u8>, RoaringBitmap>,
    /// Sorted after the scan.
    places: Vec<FirstTrigger>,
}

/// Where a block is first triggered.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct FirstTrigger {
    /// An index into [`Triggers::queues`].
    queue: u32,
    block: u32,
    slot: u32,
}

impl Triggers {
    fn add(&mut self, instruction: Instruction<'_>, slot: u64) {
        let Some((name, block)) = instruction.trigger() else { return };
        let index = match self.queues.get_index_of(name) {
            Some(index) => index,
            None => {
                self.queues.insert(name.into(), RoaringBitmap::new());
                self.queues.len() - 1
            }
        };
        if self.queues[index].insert(block) && self.places.len() < MAX_PLACES {
            self.places.push(FirstTrigger { queue: index as u32, block, slot: slot as u32 });
        }
    }

    /// The byte offset of the first trigger of a block.
    pub fn offset(&self, queue: usize, block: u32) -> Option<u64> {
        let found = self
            .places
            .binary_search_by_key(&(queue as u32, block), |first| (first.queue, first.block));
        Some(u64::from(self.places[found.ok()?].slot) * SLOT_BYTES)
    }

    fn held_bytes(&self) -> usize {
        self.queues.len() * QUEUE_BYTES + self.places.len() * PLACE_BYTES
    }
}

#[derive(Debug, Default)]
pub struct ProgramSummary {
    pub starts_with_slot: bool,
    /// The target is not known yet, so triggers are read both ways.
    pub triggers: Triggers,
    /// `None` if they name too many queues.
    pub inf1_triggers: Option<Triggers>,
    /// The rest give byte offsets. This has the first use of each opcode.
    pub opcodes: BTreeMap<u8, u64>,
    pub labels: RoaringBitmap,
    /// The first branch to each label.
    pub branches: BTreeMap<u32, u64>,
    /// Each variable's first mention, and the reach of the transfers that can be worked out.
    pub references: IndexMap<Reference, Reach<u64>>,
}

/// `None` if the summary would take more than `room` bytes.
pub fn scan(mut source: impl Read, room: u64) -> io::Result<Option<ProgramSummary>> {
    let mut summary =
        ProgramSummary { inf1_triggers: Some(Triggers::default()), ..Default::default() };
    let max_inf1_queues = MIN_INF1_QUEUES.max(room / ROOM_PER_INF1_QUEUE);
    let mut buffer = Vec::new();
    let mut index = 0;
    let mut previous = None;
    let mut is_seen = [false; 256];
    loop {
        buffer.clear();
        if source.by_ref().take(SLOTS_PER_READ * SLOT_BYTES).read_to_end(&mut buffer)? == 0 {
            summary.triggers.places.sort_unstable();
            summary.inf1_triggers.iter_mut().for_each(|inf1| inf1.places.sort_unstable());
            return Ok(Some(summary));
        }
        summary.starts_with_slot |= index == 0 && starts_with_slot(&buffer);
        for slot in buffer.as_chunks().0 {
            if !std::mem::replace(&mut is_seen[usize::from(slot[0])], true) {
                summary.opcodes.insert(slot[0], index * SLOT_BYTES);
            }
            // Only branches and pseudo instructions refer to anything.
            if slot[0] == opcode::BRANCH || PSEUDO_OPCODES.contains(&slot[0]) {
                summary.add(slot, previous, index);
            }
            index += 1;
            previous = Some(slot[0]);
        }
        summary.inf1_triggers.take_if(|inf1| inf1.queues.len() as u64 > max_inf1_queues);
        if summary.held_bytes() > room {
            return Ok(None);
        }
    }
}

impl ProgramSummary {
    pub fn held_bytes(&self) -> u64 {
        let triggers = self.triggers.held_bytes()
            + self.inf1_triggers.as_ref().map_or(0, Triggers::held_bytes);
        let names = self.branches.len() * BRANCH_BYTES + self.references.len() * REFERENCE_BYTES;
        (triggers + names) as u64
    }

    fn add(&mut self, slot: &Slot, previous: Option<u8>, index: u64) {
        // Raw constants are scanned too. This keeps most of their noise out of the maps.
        if !starts_with_slot(slot) && previous != Some(opcode::COLLECTIVE_2) {
            return;
        }
        let instruction = Instruction::new(Isa::NeuronCore, slot, previous);
        let offset = index * SLOT_BYTES;
        self.triggers.add(instruction, index);
        if let Some(inf1) = &mut self.inf1_triggers {
            inf1.add(Instruction::new(Isa::Inf1, slot, previous), index);
        }
        self.labels.extend(instruction.label());
        if let Some(label) = instruction.branch_label() {
            self.branches.entry(label).or_insert(offset);
        }
        for (_, reference) in instruction.references() {
            self.references.entry(reference).or_insert(Reach::nothing(offset));
        }
        for side in instruction.fixed_sides() {
            let reach = Reach::of(side.offset, side.dimensions.into_iter(), offset);
            if let Some(known) = self.references.get_mut(&side.reference) {
                known.widen(reach);
            }
        }
    }
}
