//! Reduces a `dma` list of any length to what the checks need once `def.json` is known:
//! for each variable its farthest accesses, and for each queue its block ids.

use std::fmt;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use roaring::RoaringBitmap;

use crate::check::MAX_LISTED;
use crate::dma::{Access, Block, Text};
use crate::{Code, Finding};

const OPERATIONS: [&str; 7] = ["copy", "cast", "fma", "add", "min", "max", "transpose"];
/// About what a map entry costs besides its name.
const ENTRY_BYTES: usize = 192;
/// The same for a block in [`Transfers`](crate::Transfers), which has three names.
const TRANSFER_BYTES: usize = 320;

/// The JSON path of an access.
#[derive(Clone, Copy, Debug)]
pub struct AccessPath {
    block: u64,
    descriptor: usize,
    side: Endpoint,
}

#[derive(Clone, Copy, Debug)]
enum Endpoint {
    From,
    Source(usize),
    To,
}

impl fmt::Display for AccessPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "dma[{}].desc[{}].", self.block, self.descriptor)?;
        match self.side {
            Endpoint::From => f.write_str("from"),
            Endpoint::Source(index) => write!(f, "from_arr[{index}].from"),
            Endpoint::To => f.write_str("to"),
        }
    }
}

/// The lowest start and the highest end of the accesses to one variable, and who makes each.
#[derive(Clone, Copy, Debug)]
pub struct Reach<P> {
    /// The first access of all.
    pub first: P,
    pub start: Extreme<P>,
    pub end: Extreme<P>,
}

/// The farthest offset in one direction.
#[derive(Clone, Copy, Debug)]
pub struct Extreme<P> {
    pub offset: i64,
    pub reached_by: P,
}

impl<P: Copy> Reach<P> {
    pub fn nothing(place: P) -> Self {
        Self::between(0, 0, place)
    }

    fn between(start: i64, end: i64, place: P) -> Self {
        let at = |offset| Extreme { offset, reached_by: place };
        Self { first: place, start: at(start), end: at(end) }
    }

    /// The bytes that a strided access touches.
    pub fn of(offset: i64, dimensions: impl Iterator<Item = (u64, i64)>, place: P) -> Self {
        let mut start = offset;
        let mut end = offset.saturating_add(1);
        for (size, step) in dimensions {
            let Some(last) = size.checked_sub(1) else { return Self::nothing(place) };
            let span = i64::try_from(last).unwrap_or(i64::MAX).saturating_mul(step);
            start = start.saturating_add(span.min(0));
            end = end.saturating_add(span.max(0));
        }
        Self::between(start, end, place)
    }

    pub fn widen(&mut self, other: Self) {
        if other.start.offset < self.start.offset {
            self.start = other.start;
        }
        if other.end.offset > self.end.offset {
            self.end = other.end;
        }
    }
}

/// What one engine's blocks put on one queue.
#[derive(Clone, Debug, Default)]
pub struct QueueUse {
    /// Blocks.
    pub blocks: u64,
    /// Descriptors as the JSON lists them.
    pub descriptors: u64,
    /// Contiguous pieces read plus pieces written. Each is about one hardware descriptor.
    pub pieces: u64,
    /// Bytes written if each block runs once.
    pub bytes: u64,
    pub(crate) first_block: u64,
    pub(crate) ids: RoaringBitmap,
}

#[derive(Debug, Default)]
pub struct DmaSummary {
    pub variables: IndexMap<String, Reach<AccessPath>, RandomState>,
    /// By instance name where a block has one.
    pub queues: IndexMap<String, QueueUse, RandomState>,
    /// The first faults of each kind that need no `def.json`. They do not name their member yet.
    pub faults: Vec<Finding>,
    /// How many there were of each kind.
    pub fault_counts: IndexMap<Code, u64, RandomState>,
    /// Of the blocks so far, if it was `Some` at the start.
    pub digest: Option<super::Canonical>,
    /// About what its blocks take as [`Transfers`](crate::Transfers).
    pub transfers_bytes: u64,
    blocks: u64,
    /// Whether ids restart in a function is undocumented, so they are then not compared.
    has_functions: bool,
    held_bytes: usize,
}

impl DmaSummary {
    pub fn new(digests: bool) -> Self {
        Self { digest: digests.then(Default::default), ..Self::default() }
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    /// Takes the block at the front of `text`, and returns its length.
    pub fn add_block(&mut self, text: &[u8]) -> serde_json::Result<usize> {
        let block = Block::front(text)?;
        if let Some(digest) = &mut self.digest {
            *digest = digest.then(serde_json::from_slice(block.text)?);
        }
        let mut pieces = 0_u64;
        let mut bytes = 0_u64;

        for (index, descriptor) in block.descriptors.iter().enumerate() {
            if let Some(Text(operation)) = &descriptor.op {
                self.check_operation(operation, index);
            }
            let sources = descriptor.from_arr.iter().enumerate();
            let sources = sources.map(|(source, entry)| (Endpoint::Source(source), entry.source()));
            let sides =
                [(Endpoint::From, descriptor.source()), (Endpoint::To, descriptor.destination())];
            // Descriptors that only signal an event or a semaphore have no sides.
            for (side, access) in
                sources.chain(sides).filter(|(_, access)| !access.variable.is_empty())
            {
                self.add_access(
                    &access,
                    AccessPath { block: self.blocks, descriptor: index, side },
                );
                pieces = pieces.saturating_add(access.pieces());
                if matches!(side, Endpoint::To) {
                    bytes = bytes.saturating_add(access.bytes());
                }
            }
        }

        let name = block.queue_name();
        if let Some([from, to]) = block.route() {
            self.transfers_bytes += (TRANSFER_BYTES + name.len() + from.len() + to.len()) as u64;
        }
        let index = self.queues.get_index_of(name).unwrap_or_else(|| {
            self.held_bytes += name.len() + ENTRY_BYTES;
            let unused = QueueUse { first_block: self.blocks, ..QueueUse::default() };
            self.queues.insert(name.into(), unused);
            self.queues.len() - 1
        });
        let queue = &mut self.queues[index];
        queue.blocks += 1;
        queue.descriptors += block.descriptors.len() as u64;
        queue.pieces = queue.pieces.saturating_add(pieces);
        queue.bytes = queue.bytes.saturating_add(bytes);
        self.has_functions |= block.function_start.is_some();
        if !queue.ids.insert(block.id) && !self.has_functions {
            let message = format!("queue {name:.200} already has a block {}", block.id);
            self.fault(Code::DmaBlockId, format!("dma[{}].id", self.blocks), message);
        }
        self.blocks += 1;
        Ok(block.text.len())
    }

    fn check_operation(&mut self, operation: &str, descriptor: usize) {
        if !OPERATIONS.iter().any(|known| known.eq_ignore_ascii_case(operation)) {
            let path = format!("dma[{}].desc[{descriptor}].op", self.blocks);
            self.fault(Code::DmaOperation, path, format!("unknown operation '{operation:.200}'"));
        }
    }

    fn add_access(&mut self, access: &Access<'_>, at: AccessPath) {
        let Access { variable, offset, sizes, steps, .. } = *access;
        if sizes.len() != steps.len() {
            let message = format!("{} sizes but {} steps", sizes.len(), steps.len());
            self.fault(Code::DmaShape, at.to_string(), message);
        }

        let reach = Reach::of(offset, sizes.iter().copied().zip(steps.iter().copied()), at);
        match self.variables.get_mut(variable) {
            Some(known) => known.widen(reach),
            None => {
                self.held_bytes += variable.len() + ENTRY_BYTES;
                self.variables.insert(variable.into(), reach);
            }
        }
    }

    fn fault(&mut self, code: Code, path: String, message: String) {
        let count = self.fault_counts.entry(code).or_default();
        *count += 1;
        if *count <= MAX_LISTED {
            self.held_bytes += message.len() + ENTRY_BYTES;
            self.faults.push(Finding { json_path: Some(path), ..code.found(message) });
        }
    }
}
