//! How much of its memory a stream uses, for files that do not say or that may be wrong.

use std::ops::Range;

use super::operation::Work;
use super::{FeatureMap, Memory, Operation, Span, operations};
use crate::Accelerator;
use crate::graph::Tensor;

/// The most bytes of input, and the most pieces of tensors, that [`unread`] follows.
const MAX_FOLLOWED: u64 = 1 << 25;
/// Following one piece takes as long as following this many bytes.
const PIECE_COST: u64 = 8;

/// The bytes that the stream needs in each region, up to the last region that it uses. Commands
/// after the first undefined one are left out.
pub fn reach(stream: &[u8], npu: Accelerator) -> Vec<u64> {
    let mut needs = Vec::new();
    for access in
        operations(stream, npu).map_while(Result::ok).flat_map(|operation| operation.accesses())
    {
        if let Memory::Region(index) = access.span.memory {
            let index = usize::from(index);
            needs.resize(needs.len().max(index + 1), 0);
            needs[index] = access.span.end.max(0).unsigned_abs().max(needs[index]);
        }
    }
    needs
}

/// The bytes that the stream needs in one region.
pub(crate) fn reach_in(stream: &[u8], npu: Accelerator, region: u8) -> u64 {
    reach(stream, npu).get(usize::from(region)).copied().unwrap_or(0)
}

/// For each of `inputs`: how many of its bytes have no effect, because the stream neither reads
/// them before it overwrites them, nor leaves them as part of one of `outputs`.
///
/// `None` if the stream cannot be decoded or is too large to follow, or if the inputs are not all
/// in one region.
pub fn unread(
    stream: &[u8],
    npu: Accelerator,
    inputs: &[&Tensor],
    outputs: &[&Tensor],
) -> Option<Vec<u64>> {
    let places = inputs.iter().map(|input| place(input)).collect::<Option<Vec<_>>>()?;
    let mut watch = Watch::over(&places)?;
    let mut has_branched = false;
    for operation in operations(stream, npu) {
        let operation = operation.ok()?;
        // What follows a branch may be passed over, so its writes hide nothing for certain.
        has_branched |= matches!(operation.work, Work::Branch { .. });
        if watch.untouched == 0 {
            break;
        }
        if operation.accesses().iter().all(|access| watch.indices(access.span).is_empty()) {
            continue;
        }
        for (span, writes) in pieces(&operation) {
            match (writes, has_branched) {
                (false, _) => watch.touch(span, Fate::Read)?,
                (true, false) => watch.touch(span, Fate::Overwritten)?,
                (true, true) => watch.spend(0)?,
            }
        }
    }
    for output in outputs.iter().filter_map(|output| place(output)) {
        watch.touch(output, Fate::Read)?;
    }
    places.into_iter().map(|input| watch.count_unread(input)).collect()
}

fn place(tensor: &Tensor) -> Option<Span> {
    let location = tensor.location?;
    Some(Span::new(Memory::Region(location.region), location.offset.into(), tensor.bytes()))
}

/// The first thing that happens to a byte.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Untouched,
    Read,
    Overwritten,
}

/// The fate of each byte in a stretch of memory.
struct Watch {
    hull: Span,
    fates: Vec<Fate>,
    untouched: u64,
    budget: u64,
}

impl Watch {
    fn over(spans: &[Span]) -> Option<Self> {
        let memory = spans.first()?.memory;
        let start = spans.iter().map(|span| span.start).min()?;
        let end = spans.iter().map(|span| span.end).max()?;
        let hull = Span { memory, start, end };
        if hull.bytes() > MAX_FOLLOWED || spans.iter().any(|span| span.memory != memory) {
            return None;
        }
        Some(Self {
            hull,
            fates: vec![Fate::Untouched; hull.bytes() as usize],
            untouched: hull.bytes(),
            budget: PIECE_COST * MAX_FOLLOWED,
        })
    }

    /// Where in `fates` the watched bytes of `span` are.
    fn indices(&self, span: Span) -> Range<usize> {
        let Span { memory, start, end } = self.hull;
        let index = |address: i64| (address.clamp(start, end) - start) as usize;
        if span.memory == memory { index(span.start)..index(span.end) } else { 0..0 }
    }

    /// Pays for looking at one piece of this length. `None` once the budget is spent.
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(PIECE_COST + bytes as u64)?;
        Some(())
    }

    fn touch(&mut self, span: Span, fate: Fate) -> Option<()> {
        let indices = self.indices(span);
        self.spend(indices.len())?;
        for byte in self.fates[indices].iter_mut().filter(|byte| **byte == Fate::Untouched) {
            *byte = fate;
            self.untouched -= 1;
        }
        Some(())
    }

    fn count_unread(&mut self, span: Span) -> Option<u64> {
        let indices = self.indices(span);
        self.spend(indices.len())?;
        Some(self.fates[indices].iter().filter(|&&fate| fate != Fate::Read).count() as u64)
    }
}

/// Each unbroken run of bytes that it reads and then writes, weights and tables aside.
fn pieces(operation: &Operation) -> Box<dyn Iterator<Item = (Span, bool)> + '_> {
    match &operation.work {
        Work::Branch { .. } => Box::new(std::iter::empty()),
        // Indices decide which rows are read, so any may be; and no row is sure to be written.
        Work::Dma(transfer) if transfer.indices.is_some() => {
            let reads = operation.accesses().into_iter().filter(|access| !access.writes);
            Box::new(reads.map(|access| (access.span, false)))
        }
        Work::Dma(transfer) => Box::new(transfer.rows().flat_map(|(plane, row)| {
            [(transfer.from.row(plane, row), false), (transfer.to.row(plane, row), true)]
        })),
        Work::Compute(compute) => {
            let reads = [&compute.ifm].into_iter().chain(&compute.ifm2).flat_map(FeatureMap::runs);
            let writes = compute.ofm.runs().map(|(_, span)| (span, true));
            Box::new(reads.map(|(_, span)| (span, false)).chain(writes))
        }
    }
}
