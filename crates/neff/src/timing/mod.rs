//! When each slot runs: estimated from the file alone, or read from a device's trace.
//!
//! Times are nanoseconds from the start of a core's run.

mod chip;
mod cost;
mod estimate;
mod measure;
mod occupancy;
mod packets;
mod path;
mod throttle;
mod traffic;

use std::ops::Range;

use indexmap::IndexMap;

pub use self::chip::{Chip, DMA_ENGINES};
use self::cost::Cost;
pub use self::path::Link;
pub use self::traffic::{End, Route, Store, Traffic, Walk};
use crate::analysis::{Awaited, Signals, order};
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
    /// Each kind of instruction whose cost is not known, with its count of slots. Such a slot is
    /// given only the time to start it.
    pub unmodelled: IndexMap<&'static str, u64>,
    /// Warnings about a trace.
    pub findings: Vec<Finding>,
    signals: Signals,
    slots: [Vec<Timed>; ENGINES],
}

/// The times of one slot.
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
    /// When all its waits were over. For a slot that only waits, a trace stamps the start before the
    /// second wait is over, so the end is taken.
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
    /// When the next transfer's turn can come.
    pub end: f64,
    /// The part of that in which a DMA engine works.
    pub busy: f64,
    /// When its semaphore rises.
    pub done: f64,
    /// Whether the one before held it up.
    is_queued: bool,
}

impl<'a> Transfer<'a> {
    fn untimed(at: Position, traffic: Traffic<'a>) -> Self {
        Self { at, traffic, start: 0.0, end: 0.0, busy: 0.0, done: 0.0, is_queued: false }
    }
}

/// A slot or its transfer, which holds something else up.
#[derive(Clone, Copy)]
struct Cause {
    until: f64,
    at: Position,
    /// Whether it is the slot's transfer.
    is_transfer: bool,
}

impl Cause {
    fn slot(at: Position, until: f64) -> Self {
        Self { until, at, is_transfer: false }
    }

    fn transfer(at: Position, until: f64) -> Self {
        Self { until, at, is_transfer: true }
    }
}

impl<'a> Timeline<'a> {
    /// One for each subgraph. With no trace they are estimates.
    pub fn of_all(
        executable: &'a Executable,
        trace: Option<&Trace<'_>>,
    ) -> Result<Vec<Self>, Vec<Finding>> {
        let subgraphs = &executable.neff.model.subgraphs;
        executable
            .room_to_analyse(subgraphs, "timing its programs")
            .map_err(|limit| vec![limit])?;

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
        subgraphs.iter().map(of_subgraph).collect()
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
        order::find(&core, &signals, &mut order::in_turn)?;

        let slots = Engine::ALL.map(|engine| Vec::with_capacity(core.slots(engine)));
        let mut timeline = Self {
            core,
            chip,
            kernel: 0.0..0.0,
            total: 0.0,
            transfers: Vec::new(),
            flops: 0,
            lost_to_throttle: 0.0,
            unmodelled: IndexMap::new(),
            findings: Vec::new(),
            signals,
            slots,
        };
        timeline.add_slots();
        Ok(timeline)
    }

    /// Lists each slot with its cost, and each transfer with its traffic. Their times are still 0.
    fn add_slots(&mut self) {
        let Self { core, chip, slots, transfers, unmodelled, flops, .. } = self;
        let mut loaded_weights = None;
        // A block can have many descriptors and many triggers, so its traffic is worked out once.
        let mut block_traffic = foldhash::HashMap::default();
        for at in core.positions() {
            let action = core.action(at).ok();
            let mut transfer = None;
            match &action {
                Some(Action::Compute(Compute {
                    kernel: Ok(Kernel::LoadWeights(tile)), ..
                })) => {
                    loaded_weights = Some(tile.part);
                }
                Some(Action::Compute(compute)) => {
                    *flops = flops.saturating_add(cost::flops(compute, loaded_weights));
                }
                Some(Action::Move(movements)) => {
                    let work_out = || Traffic::of(core, movements, chip);
                    let traffic = if movements.len() > 1 {
                        *block_traffic.entry(movements.as_ptr()).or_insert_with(work_out)
                    } else {
                        work_out()
                    };
                    if let Some(traffic) = traffic {
                        transfer = Some(transfers.len() as u32);
                        transfers.push(Transfer::untimed(at, traffic));
                    }
                }
                Some(Action::Foreign(foreign)) => {
                    *unmodelled.entry(foreign.name()).or_default() += 1
                }
                None => *unmodelled.entry(core.mnemonic(at)).or_default() += 1,
                Some(Action::Nothing | Action::Registers(_)) => {}
            }
            let cost = cost::of(core, at, action.as_ref(), chip);
            slots[at.engine as usize].push(Timed {
                cost,
                start: 0.0,
                end: 0.0,
                lag: 0.0,
                transfer,
            });
        }
    }

    /// The slots of an engine that work rather than wait, in the order of their starts. Each span is
    /// cut so that it does not overlap the one before.
    pub fn work(&self, engine: Engine) -> impl Iterator<Item = (Position, Range<f64>)> + use<> {
        let mut spans = Vec::new();
        for (slot, timed) in self.slots[engine as usize].iter().enumerate() {
            if timed.cost.is_work() {
                spans.push((Position { engine, slot }, timed.start..timed.end));
            }
        }
        spans.sort_by(|(_, a), (_, b)| a.start.total_cmp(&b.start));

        let mut reached = 0.0;
        for (_, span) in &mut spans {
            span.start = span.start.max(reached);
            span.end = span.end.max(span.start);
            reached = span.end;
        }
        spans.into_iter()
    }

    /// Whether a slot uses its engine's datapath.
    pub fn computes(&self, at: Position) -> bool {
        matches!(self.timed(at).cost, Cost::Datapath(_) | Cost::Weights(_) | Cost::Product(_))
    }

    /// The transfer that a slot starts.
    pub fn transfer(&self, at: Position) -> Option<&Transfer<'a>> {
        self.timed(at).transfer.map(|index| &self.transfers[index as usize])
    }

    fn timed(&self, at: Position) -> &Timed {
        &self.slots[at.engine as usize][at.slot]
    }

    /// What ends each of a slot's waits.
    fn awaited(&self, at: Position) -> impl Iterator<Item = Cause> {
        self.signals.awaited(&self.core, at).map(|Awaited { by, is_transfer, .. }| {
            match self.transfer(by) {
                Some(transfer) if is_transfer => Cause::transfer(by, transfer.done),
                _ => Cause::slot(by, self.timed(by).end + f64::from(self.timed(by).lag)),
            }
        })
    }

    /// Sorts the transfers by one of their times, and keeps the slots' indices true.
    fn sort_transfers(&mut self, time: fn(&Transfer<'_>) -> f64) {
        self.transfers.sort_by(|a, b| time(a).total_cmp(&time(b)));
        for (index, Transfer { at, .. }) in self.transfers.iter().enumerate() {
            self.slots[at.engine as usize][at.slot].transfer = Some(index as u32);
        }
    }

    fn last_work(&self) -> f64 {
        let slots = self.slots.iter().flatten().map(|timed| timed.end);
        let transfers = self.transfers.iter().map(|transfer| transfer.done);
        slots.chain(transfers).fold(self.kernel.start, f64::max)
    }
}

/// The same times in order, with those that overlap joined.
pub fn union(mut times: Vec<Range<f64>>) -> Vec<Range<f64>> {
    times.sort_by(|a, b| a.start.total_cmp(&b.start));
    times.dedup_by(|next, last| {
        let overlaps = next.start <= last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    times
}
