//! Past accesses, filed so that a new one meets only those that are near it and not ordered before it.

use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use foldhash::{HashMap, HashMapExt};

use super::footprint::Access;
use super::signals::Event;
use crate::Core;
use crate::executable::operand::OnChip;
use crate::executable::step::Lane;

/// A buffer is cut into at most about this many cells, of at least that many bytes.
const CELLS: u64 = 256;
const MIN_CELL_BYTES: u64 = 2 << 10;
/// How far back an access looks for an equal one that it makes needless.
const RECENT: usize = 8;

pub struct Past {
    pub access: Access,
    pub event: Event,
}

/// One lane's reads, or its writes, in one cell: oldest first.
struct Trail {
    lane: Lane,
    writes: bool,
    accesses: Vec<Rc<Past>>,
}

pub struct History {
    /// For each buffer, the logarithm of a cell's size.
    cell_bits: Vec<u32>,
    cells: HashMap<(usize, i64), Vec<Trail>>,
    /// The comparisons and entries that are left.
    pub budget: u64,
}

impl History {
    pub fn new(core: &Core<'_>, budget: u64) -> Self {
        let cell_bits = core.variables.buffers.iter().enumerate().map(|(index, buffer)| {
            let row = OnChip::ALL.get(index).map_or(buffer.bytes, |it| it.stride() as u64);
            (row / CELLS).max(MIN_CELL_BYTES).ilog2()
        });
        Self { cell_bits: cell_bits.collect(), cells: HashMap::new(), budget }
    }

    fn cells_of(&self, access: &Access) -> RangeInclusive<i64> {
        let (hull, bits) = (access.span.hull(), self.cell_bits[access.span.buffer]);
        hull.start >> bits..=(hull.end - 1) >> bits
    }

    /// A past access that conflicts with a new one, and bytes that they share. `is_over` says whether
    /// a lane's reads or writes are over, up to a slot; `excuse` has the last word.
    pub fn conflict(
        &mut self,
        access: &Access,
        is_over: impl Fn(Event, bool) -> bool,
        excuse: impl Fn(&Past) -> bool,
    ) -> Option<(Rc<Past>, Range<i64>)> {
        let cells =
            self.cells_of(access).filter_map(|cell| self.cells.get(&(access.span.buffer, cell)));
        let trails = cells.flatten().filter(|trail| trail.writes || access.writes);
        let mut open = trails.flat_map(|trail| {
            trail.accesses.iter().rev().take_while(|past| !is_over(past.event, trail.writes))
        });
        open.find_map(|past| {
            let bytes = past.access.span.shared(&access.span, &mut self.budget)?;
            (!excuse(past)).then(|| (past.clone(), bytes))
        })
    }

    pub fn add(&mut self, past: Past) {
        let (lane, writes, past) = (past.event.lane, past.access.writes, Rc::new(past));
        for cell in self.cells_of(&past.access) {
            let trails = self.cells.entry((past.access.span.buffer, cell)).or_default();
            let index = trails.iter().position(|it| (it.lane, it.writes) == (lane, writes));
            let index = index.unwrap_or_else(|| {
                trails.push(Trail { lane, writes, accesses: Vec::new() });
                trails.len() - 1
            });
            let accesses = &mut trails[index].accesses;
            let mut recent = accesses.iter().rev().take(RECENT);
            if let Some(back) = recent.position(|it| it.access.span == past.access.span) {
                accesses.remove(accesses.len() - 1 - back);
            }
            accesses.push(past.clone());
            self.budget = self.budget.saturating_sub(1);
        }
    }
}
