//! When each slot runs: estimated from the file alone, or read from a device's trace.
//!
//! Times are nanoseconds from the start of a core's run.

mod chip;
mod cost;
mod estimate;
mod measure;
mod occupancy;
mod path;
mod traffic;

use std::ops::Range;

use indexmap::IndexMap;

pub use self::chip::{Chip, DMA_ENGINES};
use self::cost::Cost;
pub use self::path::Link;
pub use self::traffic::{End, Route, Store, Traffic, Walk};
use crate::analysis::{Signals, order};
use crate::executable::core::ENGINES;
use crate::executable::step::{Action, Compute, Kernel, Unsupported};
use crate::trace::Trace;
use crate::{Code, Core, Engine, Executable, Finding, Position, Subgraph, Target};

/// One core's run.
pub struct Timeline<'a> {
    /// Its programs.
    pub core: Core<'a>,
    /// What it is taken to run on.
    pub chip: &'static Chip,
    /// From its first slot to the end of its last work.
    pub kernel: Range<f64>,
    /// The end of teardown.
    pub total: f64,
    /// In the order in which they are served.
    pub transfers: Vec<Transfer<'a>>,
    /// What the tensor engine has multiplied and added.
    pub flops: u64,
    /// The time that products lose to a tensor engine at half speed.
    pub lost_to_throttle: f64,
    /// What was given no more than the time to start it, and how many slots that is.
    pub unmodelled: IndexMap<&'static str, u64>,
    /// Warnings about a trace.
    pub findings: Vec<Finding>,
    signals: Signals,
    slots: [Vec<Timed>; ENGINES],
}

/// One slot.
#[derive(Clone, Copy)]
struct Timed {
    cost: Cost,
    /// After its wait.
    start: f64,
    end: f64,
    /// By how much its update comes later than its end.
    lag: f32,
    /// An index into the transfers.
    transfer: Option<u32>,
}

impl Timed {
    /// When all its waits were over. A trace stamps a slot that only waits before its second is.
    fn released(&self) -> f64 {
        if self.cost.is_work() { self.start } else { self.end }
    }
}

/// One transfer.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    /// The slot that starts it.
    pub at: Position,
    /// What it moves.
    pub traffic: Traffic<'a>,
    /// When its turn comes.
    pub start: f64,
    /// When the next one's can.
    pub end: f64,
    /// The part of that in which a DMA engine works.
    pub busy: f64,
    /// When its semaphore rises.
    pub done: f64,
    /// Whether the one before held it up.
    is_queued: bool,
}

impl<'a> Timeline<'a> {
    /// One for each subgraph. With no trace they are estimates.
    pub fn of_all(
        executable: &'a Executable,
        trace: Option<&Trace<'_>>,
    ) -> Result<Vec<Self>, Vec<Finding>> {
        let of_subgraph = |subgraph: &'a Subgraph| {
            let mut timeline = Self::untimed(executable, subgraph)?;
            match trace {
                None => timeline.estimate(),
                Some(trace) => {
                    let core = trace.core(&executable.neff.container.header.uuid, &subgraph.name);
                    core.and_then(|core| timeline.measure(core)).map_err(|fault| vec![fault])?;
                }
            }
            Ok(timeline)
        };
        executable.neff.model.subgraphs.iter().map(of_subgraph).collect()
    }

    fn untimed(executable: &'a Executable, subgraph: &'a Subgraph) -> Result<Self, Vec<Finding>> {
        let refuse = |what: String| vec![Code::Untimed.found(format!("npukit cannot time {what}"))];
        let core = Core::new(executable, subgraph).map_err(|Unsupported(what)| refuse(what))?;
        // Only compilers from before Trainium2 leave the chip open.
        let target = core.chip(Some(Target::Sunda));
        let chip = Chip::of(target).ok_or_else(|| refuse(target.to_string()))?;
        let signals = Signals::new(&core).map_err(|(at, Unsupported(what))| {
            refuse(format!("{what}, at {} {}", core.name(), core.describe(at)))
        })?;
        order::find(&core, &signals, order::in_turn())?;

        let (mut slots, mut transfers) = (<[Vec<_>; ENGINES]>::default(), Vec::new());
        let (mut flops, mut weights, mut unmodelled) = (0_u64, None, IndexMap::new());
        // A block can have many descriptors and many triggers.
        let mut blocks = foldhash::HashMap::default();
        for at in core.positions() {
            let (action, mut transfer) = (core.action(at).ok(), None);
            match &action {
                Some(Action::Compute(Compute {
                    kernel: Ok(Kernel::LoadWeights(tile)), ..
                })) => weights = Some(tile.part),
                Some(Action::Compute(compute)) => {
                    flops = flops.saturating_add(cost::flops(compute, weights))
                }
                Some(Action::Move(movements)) => {
                    let of = || Traffic::of(&core, movements, chip);
                    let traffic = match movements.len() {
                        ..=1 => of(),
                        _ => *blocks.entry(movements.as_ptr()).or_insert_with(of),
                    };
                    transfer = traffic.map(|_| transfers.len() as u32);
                    let (start, end, busy, done, is_queued) = Default::default();
                    transfers.extend(traffic.map(|traffic| Transfer {
                        at,
                        traffic,
                        start,
                        end,
                        busy,
                        done,
                        is_queued,
                    }));
                }
                Some(Action::Foreign(foreign)) => {
                    *unmodelled.entry(foreign.name()).or_default() += 1
                }
                None => *unmodelled.entry(core.mnemonic(at)).or_default() += 1,
                Some(Action::Nothing | Action::Registers(_)) => {}
            }
            let cost = cost::of(&core, at, action.as_ref(), chip);
            slots[at.engine as usize].push(Timed {
                cost,
                start: 0.0,
                end: 0.0,
                lag: 0.0,
                transfer,
            });
        }
        let (kernel, total, lost_to_throttle, findings) = Default::default();
        Ok(Self {
            core,
            chip,
            kernel,
            total,
            transfers,
            flops,
            lost_to_throttle,
            unmodelled,
            findings,
            signals,
            slots,
        })
    }

    /// The slots of an engine that work rather than wait, by their starts. None overlaps the next.
    pub fn work(&self, engine: Engine) -> impl Iterator<Item = (Position, Range<f64>)> + use<> {
        let slots =
            self.slots[engine as usize].iter().enumerate().filter(|(_, it)| it.cost.is_work());
        let mut spans =
            Vec::from_iter(slots.map(|(slot, it)| (Position { engine, slot }, it.start..it.end)));
        spans.sort_by(|a, b| a.1.start.total_cmp(&b.1.start));
        spans.into_iter().scan(0.0_f64, |reached, (at, span)| {
            let start = span.start.max(*reached);
            *reached = span.end.max(start);
            Some((at, start..*reached))
        })
    }

    /// Whether a slot uses its engine's datapath.
    pub fn computes(&self, at: Position) -> bool {
        matches!(self.timed(at).cost, Cost::Datapath(_) | Cost::Weights(_) | Cost::Product(_))
    }

    /// The one that a slot starts.
    pub fn transfer(&self, at: Position) -> Option<&Transfer<'a>> {
        self.timed(at).transfer.map(|index| &self.transfers[index as usize])
    }

    fn timed(&self, at: Position) -> &Timed {
        &self.slots[at.engine as usize][at.slot]
    }

    /// When each of a slot's waits is over, with the slot and whether it is that one's transfer.
    fn awaited(&self, at: Position) -> impl Iterator<Item = (f64, Position, bool)> {
        self.signals.awaited(&self.core, at).map(|it| {
            match self.transfer(it.by).filter(|_| it.is_transfer) {
                Some(transfer) => (transfer.done, it.by, true),
                None => (self.timed(it.by).end + f64::from(self.timed(it.by).lag), it.by, false),
            }
        })
    }

    /// Puts the transfers in the order of a time of theirs.
    fn sort_transfers(&mut self, time: impl Fn(&Transfer<'_>) -> f64) {
        self.transfers.sort_by(|a, b| time(a).total_cmp(&time(b)));
        for (index, Transfer { at, .. }) in self.transfers.iter().enumerate() {
            self.slots[at.engine as usize][at.slot].transfer = Some(index as u32);
        }
    }

    fn last_work(&self) -> f64 {
        let ends = self.slots.iter().flatten().map(|it| it.end);
        ends.chain(self.transfers.iter().map(|it| it.done)).fold(self.kernel.start, f64::max)
    }
}

/// The same times in order, with those that overlap joined.
pub fn union(mut times: Vec<Range<f64>>) -> Vec<Range<f64>> {
    times.sort_by(|a, b| a.start.total_cmp(&b.start));
    times.dedup_by(|next, last| {
        let overlaps = next.start <= last.end;
        last.end = if overlaps { last.end.max(next.end) } else { last.end };
        overlaps
    });
    times
}
