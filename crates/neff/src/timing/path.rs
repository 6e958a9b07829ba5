//! The critical path: the chain of slots and transfers that sets a kernel's time.

use super::Timeline;
use crate::{Engine, Position};

/// A slot that starts this soon after its wait is over was held by that wait, in nanoseconds.
const PROMPT: f64 = 250.0;

/// A stretch of the path.
#[derive(Clone, Copy)]
pub struct Link {
    /// The slot.
    pub at: Position,
    /// Whether it is the slot's transfer.
    pub is_transfer: bool,
    /// Its share of the kernel's time.
    pub time: f64,
}

impl Timeline<'_> {
    /// From the end back to the start. The times add up to the kernel's.
    pub fn critical_path(&self) -> Vec<Link> {
        let slots = self.core.positions().map(|at| (self.timed(at).end, at, false));
        let ends = slots.chain(self.transfers.iter().map(|it| (it.done, it.at, true)));
        let mut current = ends.max_by(|a, b| a.0.total_cmp(&b.0));
        let (mut path, mut reached) = (Vec::new(), self.kernel.end);
        // The stamps of a damaged trace could lead in a circle.
        let most = self.core.positions().count() + self.transfers.len();
        while let Some((_, at, is_transfer)) = current.filter(|_| path.len() < most) {
            current =
                if is_transfer { Some(self.before_transfer(at)) } else { self.before_slot(at) };
            let handover = current.map_or(0.0, |it| it.0).max(self.kernel.start).min(reached);
            path.push(Link { at, is_transfer, time: reached - handover });
            reached = handover;
        }
        path
    }

    /// What held it last, and until when.
    fn before_transfer(&self, at: Position) -> (f64, Position, bool) {
        let index = self.timed(at).transfer.unwrap_or_default() as usize;
        match self.transfers[..index].last().filter(|_| self.transfers[index].is_queued) {
            Some(previous) => (previous.end, previous.at, true),
            None => (self.timed(at).end, at, false),
        }
    }

    /// An update that comes late was held up by what POOL was doing then.
    fn through_crowd(&self, held @ (time, by, _): (f64, Position, bool)) -> (f64, Position, bool) {
        let started = self.slots[Engine::Pool as usize].partition_point(|it| it.end <= time);
        match started.checked_sub(1).filter(|_| self.timed(by).lag > 0.0) {
            Some(slot) => (time, Position { engine: Engine::Pool, slot }, false),
            None => held,
        }
    }

    fn before_slot(&self, at: Position) -> Option<(f64, Position, bool)> {
        let released = self.timed(at).released();
        let awaited = self.awaited(at).max_by(|a, b| a.0.total_cmp(&b.0));
        let previous = at.slot.checked_sub(1).map(|slot| Position { slot, ..at });
        let Some((previous, timed)) = previous.map(|it| (it, self.timed(it))) else {
            return awaited;
        };
        let held = awaited
            .filter(|it| it.0 >= timed.end || it.0 > timed.start && released - it.0 < PROMPT);
        held.map(|it| self.through_crowd(it)).or(Some((timed.end.min(released), previous, false)))
    }
}
