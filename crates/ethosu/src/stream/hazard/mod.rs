//! Operations that can be under way together, though one needs what the other does.
//!
//! The rules are those that Vela keeps to. None was measured on a chip.

mod blocks;
mod bytes;
mod mend;

use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;

use self::bytes::{Budget, OutOfBudget};
pub use self::mend::{Mended, mend};
use super::operation::Work;
use super::queue::{Queue, is_chained};
use super::{Access, Memory, Operation, Span};
use crate::{Accelerator, Product};

/// The search stops after this many certain hazards: such a stream is noise.
const MAX_HAZARDS: usize = 100;
/// Real chains have up to four operations.
const MAX_CHAIN: usize = 16;
/// With this little SHRAM, tables have no banks of their own.
const SMALL_SHRAM_BYTES: u64 = 16 << 10;

/// Two operations that nothing orders, and the first bytes that they share.
pub struct Hazard {
    /// The operation that comes first in the stream.
    pub earlier: Party,
    /// The operation that may start too soon.
    pub later: Party,
    /// The first bytes that one writes and the other uses.
    pub shared: Span,
    /// What would order the two.
    pub remedy: Remedy,
    /// False for the two kinds that Vela itself writes and vendors ship, which may seldom or never
    /// strike: a BLOCKDEP that is too large, and transfers that overlap on a U65. [`mend`] removes
    /// those.
    pub is_certain: bool,
}

/// One of the two operations of a [`Hazard`].
pub struct Party {
    /// Its index among the stream's operations.
    pub number: usize,
    /// The byte offset of the command that starts it.
    pub offset: usize,
    /// See [`Operation::kind`].
    pub kind: String,
    /// The operand that has the shared bytes. See [`Access::operand`].
    pub operand: &'static str,
    /// Whether it writes those bytes.
    pub writes: bool,
}

/// What the later operation of a [`Hazard`] needs before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// A wait that leaves at most this many entries of the queue unfinished.
    Wait(Queue, usize),
    /// A BLOCKDEP of at most this.
    BlockDependency(usize),
    /// A transfer that loads its lookup table again.
    ReloadTable,
}

/// What [`find`] found.
#[derive(Default)]
pub struct Report {
    /// In the order of their later operations.
    pub hazards: Vec<Hazard>,
    /// The offset from which the stream was too large to compare byte for byte.
    pub unchecked_from: Option<usize>,
}

/// Checks the operations that can be decoded, with each branch falling through.
pub fn find(stream: &[u8], npu: Accelerator) -> Report {
    let mut check =
        Check { npu, queues: Default::default(), table_spoiler: None, budget: Budget::new() };
    let mut report = Report::default();
    let mut certain = 0;
    for (number, operation) in super::operations(stream, npu).flatten().enumerate() {
        let offset = operation.offset;
        match check.issue(Rc::new(Issued::new(number, operation, npu))) {
            Ok(hazards) => {
                certain += hazards.iter().filter(|hazard| hazard.is_certain).count();
                report.hazards.extend(hazards);
            }
            Err(OutOfBudget) => report.unchecked_from = Some(offset),
        }
        if report.unchecked_from.is_some() || certain >= MAX_HAZARDS {
            break;
        }
    }
    report
}

struct Issued {
    number: usize,
    operation: Operation,
    accesses: Vec<Access>,
}

impl Issued {
    fn new(number: usize, operation: Operation, npu: Accelerator) -> Self {
        let mut accesses = operation.accesses();
        accesses.retain(|access| access.operand != "buffers");
        let has_no_table =
            operation.compute().is_some_and(|compute| compute.output.function.table().is_none());
        if has_no_table && !npu.is_u85() && npu.shram_bytes() <= SMALL_SHRAM_BYTES {
            let span = Span::new(Memory::Shram, 0, npu.shram_bytes());
            accesses.push(Access { operand: "buffers", writes: true, span });
        }
        Self { number, operation, accesses }
    }

    fn access(&self, operand: &str) -> Option<&Access> {
        self.accesses.iter().find(|access| access.operand == operand)
    }

    fn party(&self, &Access { operand, writes, .. }: &Access) -> Party {
        let Self { number, operation, .. } = self;
        Party { number: *number, offset: operation.offset, kind: operation.kind(), operand, writes }
    }
}

/// One transfer, one kernel, or a chain of kernels.
type Entry = Vec<Rc<Issued>>;

struct Check {
    npu: Accelerator,
    /// Oldest first.
    queues: [VecDeque<Entry>; 2],
    /// The kernel that has overwritten the tables since one was last loaded.
    table_spoiler: Option<Rc<Issued>>,
    budget: Budget,
}

impl Check {
    fn issue(&mut self, new: Rc<Issued>) -> Result<Vec<Hazard>, OutOfBudget> {
        for (queue, left) in self.queues.iter_mut().zip(new.operation.waits) {
            queue.drain(..left.map_or(0, |left| queue.len().saturating_sub(left)));
        }
        let Some(own) = Queue::of(&new.operation) else {
            if matches!(new.operation.work, Work::Branch { is_conditional: false, .. }) {
                self.queues = Default::default();
            }
            return Ok(Vec::new());
        };
        let queue = &mut self.queues[own as usize];
        let goes_on = |entry: &Entry| {
            entry.len() < MAX_CHAIN && entry.last().is_some_and(|last| is_chained(&last.operation))
        };
        let mut entry = Entry::new();
        if queue.back().is_some_and(goes_on) {
            entry = queue.pop_back().unwrap_or_default();
        }
        queue.drain(..(queue.len() + 1).saturating_sub(own.depth(self.npu)));

        let mut hazards = Vec::from_iter(self.missing_wait(&new, own)?);
        if own == Queue::Kernels {
            hazards.extend(self.lost_table(&new));
            hazards.extend(self.early_start(&new)?);
        }
        match new
            .accesses
            .iter()
            .find(|access| access.writes && access.span.memory == Memory::Shram)
        {
            Some(_) if own == Queue::Kernels => self.table_spoiler = Some(new.clone()),
            Some(_) => self.table_spoiler = None,
            None => {}
        }
        entry.push(new);
        self.queues[own as usize].push_back(entry);
        Ok(hazards)
    }

    fn missing_wait(&mut self, new: &Issued, own: Queue) -> Result<Option<Hazard>, OutOfBudget> {
        let watched = [Queue::Kernels, Queue::Transfers].into_iter();
        for queue in watched.filter(|&other| other != own || own == Queue::Transfers) {
            for (newer, entry) in self.queues[queue as usize].iter().rev().enumerate() {
                for old in entry {
                    let Some((accesses, shared)) = bytes::clash(old, new, &mut self.budget)? else {
                        continue;
                    };
                    let is_u65 =
                        self.npu.target().is_some_and(|target| target.product == Product::U65);
                    let hazard =
                        Hazard::new([old, new], accesses, shared, Remedy::Wait(queue, newer));
                    return Ok(Some(Hazard { is_certain: queue != own || !is_u65, ..hazard }));
                }
            }
        }
        Ok(None)
    }

    /// Between two kernels, Vela guards against only two things: the second reading the first one's
    /// result too early, and the second overwriting the first one's table.
    fn early_start(&mut self, new: &Issued) -> Result<Option<Hazard>, OutOfBudget> {
        let previous = self.queues[Queue::Kernels as usize].back().and_then(|entry| entry.last());
        let Some(old) = previous else { return Ok(None) };
        if new.operation.compute().is_none_or(|compute| compute.tiling.overlap == 0) {
            return Ok(None);
        }
        if let Some(table) = old.access("table")
            && let Some(buffers) = new.access("buffers")
        {
            let remedy = Remedy::BlockDependency(0);
            return Ok(Some(Hazard::new([old, new], [table, buffers], table.span, remedy)));
        }
        blocks::early_read(old, new, &mut self.budget)
    }

    fn lost_table(&mut self, new: &Issued) -> Option<Hazard> {
        let table = new.access("table")?;
        let old = self.table_spoiler.take()?;
        Some(Hazard::new(
            [&old, new],
            [old.access("buffers")?, table],
            table.span,
            Remedy::ReloadTable,
        ))
    }
}

impl Hazard {
    fn new([old, new]: [&Issued; 2], accesses: [&Access; 2], shared: Span, remedy: Remedy) -> Self {
        let earlier = old.party(accesses[0]);
        let later = new.party(accesses[1]);
        let is_certain = !matches!(remedy, Remedy::BlockDependency(_));
        Self { earlier, later, shared, remedy, is_certain }
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, offset, kind, operand, writes } = self;
        write!(
            f,
            "operation {number} ({kind} at {offset:#x}) {}",
            if *writes { "writes" } else { "reads" }
        )?;
        if *operand == "dma" { Ok(()) } else { write!(f, " as {operand}") }
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} and {} {}; the second needs ", self.earlier, self.later, self.shared)?;
        match self.remedy {
            Remedy::Wait(Queue::Kernels, left) => write!(f, "KERNEL_WAIT {left} before it"),
            Remedy::Wait(Queue::Transfers, left) => write!(f, "DMA_WAIT {left} before it"),
            Remedy::BlockDependency(most) => write!(f, "a BLOCKDEP of at most {most}"),
            Remedy::ReloadTable => f.write_str("its table loaded again"),
        }
    }
}
