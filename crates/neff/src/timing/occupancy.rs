//! How full SBUF and PSUM are. Bytes count from their write to their last read.

use super::Timeline;
use crate::analysis::footprint::{Actor, Footprint};
use crate::executable::operand::OnChip;

/// The same bytes of all partitions are followed together, in cells of this many.
const CELL_BYTES: i64 = 256;

/// The kernel's time in equal steps.
struct Usage {
    /// For each cell: from the write of what it holds to its last use so far, and whether that was a read.
    cells: Vec<Option<(usize, usize, bool)>>,
    /// For each cell, the first step that it has not been counted in.
    counted: Vec<usize>,
    /// For each step, how many more cells are in use than in the one before.
    changes: Vec<i64>,
}

impl Usage {
    fn close(&mut self, cell: usize) {
        let Some((first, last, _)) = self.cells[cell].take() else { return };
        let first = first.max(self.counted[cell]);
        if first <= last {
            self.changes[first] += 1;
            self.changes[last + 1] -= 1;
            self.counted[cell] = last + 1;
        }
    }

    fn touch(&mut self, cell: usize, [first, last]: [usize; 2], writes: bool) {
        if writes && matches!(self.cells[cell], Some((.., true))) {
            self.close(cell);
        }
        let (_, used, is_read) = self.cells[cell].get_or_insert((first, last, false));
        (*used, *is_read) = (last.max(*used), !writes);
    }
}

impl Timeline<'_> {
    /// For SBUF and for PSUM: the bytes of a partition, and those in use in each of so many equal steps.
    pub fn occupancy(&self, steps: usize) -> [(u64, Vec<u64>); 2] {
        let capacity = |memory: OnChip| memory.capacity(self.chip.target);
        let mut usages = OnChip::ALL.map(|memory| {
            let cells = (capacity(memory) / CELL_BYTES) as usize;
            Usage { cells: vec![None; cells], counted: vec![0; cells], changes: vec![0; steps + 1] }
        });
        let step = |time: f64| {
            let share = (time - self.kernel.start) / (self.kernel.end - self.kernel.start);
            ((share * steps as f64) as usize).min(steps - 1)
        };
        let span = |at| {
            self.transfer(at)
                .map_or([self.timed(at).start, self.timed(at).end], |it| [it.start, it.done])
        };
        let slots = self.core.positions().filter(|&at| self.timed(at).cost.is_work());
        let mut slots = Vec::from_iter(slots.map(|at| (span(at), at)));
        slots.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));

        for (times, at) in slots {
            let footprint =
                self.core.action(at).and_then(|action| Footprint::of(&self.core, &action));
            for access in
                footprint.iter().flat_map(|it| &it.accesses).filter(|it| it.actor != Actor::Either)
            {
                let Some(usage) = usages.get_mut(access.span.buffer) else { continue };
                let hull = access.span.hull();
                let cell =
                    |byte: i64| (byte.max(0) / CELL_BYTES).min(usage.cells.len() as i64) as usize;
                let cells = cell(hull.start)..cell(hull.end.saturating_add(CELL_BYTES - 1));
                cells.for_each(|cell| usage.touch(cell, times.map(step), access.writes));
            }
        }
        usages.map(|mut usage| {
            (0..usage.cells.len()).for_each(|cell| usage.close(cell));
            let in_use = usage.changes[..steps].iter().scan(0, |cells, change| {
                *cells += change;
                Some((*cells * CELL_BYTES) as u64)
            });
            (usage.cells.len() as u64 * CELL_BYTES as u64, in_use.collect())
        })
    }
}
