//! Exact sets of bytes. Hulls alone would raise false alarms on strided and rolling buffers.

use super::Issued;
use crate::stream::operation::Work;
use crate::stream::{Access, FeatureMap, Operation, Span};

/// Runs of bytes in one set, and in all the sets of a stream.
const MAX_RUNS: usize = 1 << 21;
const MAX_TOTAL_RUNS: usize = 1 << 26;

pub struct Budget(usize);
pub struct OutOfBudget;

impl Budget {
    pub fn new() -> Self {
        Self(MAX_TOTAL_RUNS)
    }

    /// The runs by their starts, with those that abut joined.
    pub fn gather(&mut self, runs: impl Iterator<Item = Span>) -> Result<Vec<Span>, OutOfBudget> {
        let mut set = Vec::<Span>::new();
        for run in runs {
            if self.0 == 0 || set.len() >= MAX_RUNS {
                return Err(OutOfBudget);
            }
            self.0 -= 1;
            match set.last_mut() {
                Some(last) if last.end == run.start => last.end = run.end,
                _ => set.push(run),
            }
        }
        set.sort_unstable_by_key(|run| run.start);
        Ok(set)
    }
}

pub fn overlap(a: Span, b: Span) -> Option<Span> {
    let start = a.start.max(b.start);
    let end = a.end.min(b.end);
    (a.memory == b.memory && start < end).then_some(Span { start, end, ..a })
}

/// The first bytes that two gathered sets share.
pub fn shared(mut first: &[Span], mut second: &[Span]) -> Option<Span> {
    loop {
        let a = *first.first()?;
        let b = *second.first()?;
        match overlap(a, b) {
            None if a.end <= b.end => first = &first[1..],
            None => second = &second[1..],
            found => return found,
        }
    }
}

/// Bytes that one writes and the other uses.
pub fn clash<'a>(
    old: &'a Issued,
    new: &'a Issued,
    budget: &mut Budget,
) -> Result<Option<([&'a Access; 2], Span)>, OutOfBudget> {
    let pairs = old.accesses.iter().flat_map(|a| new.accesses.iter().map(move |b| [a, b]));
    for [a, b] in pairs.filter(|[a, b]| (a.writes || b.writes) && overlap(a.span, b.span).is_some())
    {
        let first = budget.gather(runs(&old.operation, a))?;
        if let Some(span) = shared(&first, &budget.gather(runs(&new.operation, b))?) {
            return Ok(Some(([a, b], span)));
        }
    }
    Ok(None)
}

/// Those of the operand that an access is of.
fn runs<'a>(operation: &'a Operation, access: &Access) -> Box<dyn Iterator<Item = Span> + 'a> {
    let of_map = |map: &'a FeatureMap| Box::new(map.runs().map(|(_, run)| run));
    match (&operation.work, access.operand) {
        (Work::Compute(compute), "ifm") => return of_map(&compute.ifm),
        (Work::Compute(compute), "ofm") => return of_map(&compute.ofm),
        (Work::Compute(compute), "ifm2") => return Box::new(compute.ifm2.iter().flat_map(of_map)),
        (Work::Dma(transfer), "dma") => {
            let side = if access.writes { &transfer.to } else { &transfer.from };
            // Indices may choose any row.
            if side.last_index.is_none() {
                return Box::new(transfer.rows().map(|(plane, row)| side.row(plane, row)));
            }
        }
        _ => {}
    }
    Box::new([access.span].into_iter())
}
