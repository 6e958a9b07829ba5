//! An event-driven timeline. Each engine has a sequencer, which takes slots in order and stops at
//! waits, and a datapath behind it. One server stands for all the DMA engines.

use super::chip::DMA_ENGINES;
use super::cost::Cost;
use super::{Timed, Timeline};
use crate::executable::core::ENGINES;
use crate::isa::{Typed, opcode};
use crate::{Engine, Position};

/// From the end of an instruction until a sequencer that waits for it goes on.
const WAKE: f64 = 35.0;
/// The sequencer's time for a compute instruction, and for one of the tensor engine.
const ISSUE: f64 = 20.0;
const PE_ISSUE: f64 = 3.0;
/// By how much an instruction's latency exceeds its interval.
const PIPELINE: f64 = 90.0;
const PE_PIPELINE: f64 = 165.0;
const LEAST_PRODUCT: f64 = 27.0;

/// From a trigger to its service, and from an instruction that describes a transfer.
const AFTER_TRIGGER: f64 = 800.0;
const AFTER_DESCRIPTION: f64 = 400.0;
/// From the end of service to the semaphore; longer for a load on all DMA engines.
pub const COMPLETION: f64 = 500.0;
const LOAD_COMPLETION: f64 = 1100.0;
const FIRST_TRANSFER: f64 = 500.0;

/// The chip sets the tensor engine's speed this often, by how busy it has been.
const THROTTLE_WINDOW: f64 = 3413.0;
const BUSY_FOR_FULL_SPEED: f64 = 0.9;
const BUSY_FOR_HALF_SPEED: f64 = 0.25;

/// While POOL describes one transfer straight after another, the tensor engine's updates get through
/// only this often. Until they all have, the other engines' queue behind them, and POOL takes twice
/// this for a transfer. One trace shows it, so it may be the profiler's doing.
const CROWDED_UPDATE: f64 = 700.0;

/// A product's interval at half speed, and at full.
pub fn product_intervals(full: f64) -> [f64; 2] {
    [2.0 * full, full].map(|interval| interval.max(LEAST_PRODUCT))
}

#[derive(Clone, Copy, Default)]
struct Pipeline {
    next: usize,
    sequencer: f64,
    /// When the datapath can start another, and when all its work is done.
    datapath: f64,
    drained: f64,
}

#[derive(Default)]
struct TensorEngine {
    /// Weights load behind the product before them.
    last_start: f64,
    loaded: f64,
    is_fast: bool,
    window: f64,
    busy_in_window: f64,
    busy_until: f64,
    /// When the last crowded update gets through.
    signalled: f64,
}

#[derive(Default)]
struct Server {
    free: f64,
    /// For each engine, its last completion. Transfers finish in order.
    done: [f64; ENGINES],
}

impl Timeline<'_> {
    pub(super) fn estimate(&mut self) {
        let launch = self.chip.launch;
        let mut engines = [Pipeline { sequencer: launch, ..Pipeline::default() }; ENGINES];
        let (mut tensor, mut server) = (TensorEngine::default(), Server::default());
        // Once an engine's next slot can go, that time stays.
        let mut ready = [None; ENGINES];
        loop {
            for engine in Engine::ALL {
                let known: &mut Option<f64> = &mut ready[engine as usize];
                *known = known.or_else(|| self.ready_at(engine, &engines));
            }
            let candidates =
                Engine::ALL.into_iter().filter_map(|it| Some((it, ready[it as usize]?)));
            let Some((engine, now)) = candidates.min_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let pipeline = &mut engines[engine as usize];
            let at = Position { engine, slot: pipeline.next };
            self.step(at, now, pipeline, &mut tensor);
            (pipeline.next, ready[engine as usize]) = (at.slot + 1, None);
            self.crowd(at, &mut engines[Engine::Pool as usize], &mut tensor);
            self.serve(at, &mut server);
        }
        self.sort_transfers(|it| it.start);
        self.kernel.start = launch;
        self.kernel.end = self.last_work();
        self.total = self.kernel.end + self.chip.teardown;
    }

    /// `None` at the end, and while it waits for what has not been timed.
    fn ready_at(&self, engine: Engine, engines: &[Pipeline; ENGINES]) -> Option<f64> {
        let Pipeline { next: slot, sequencer, .. } = engines[engine as usize];
        let before = match self.slots[engine as usize].get(slot)?.cost {
            Cost::Signal(before, _) => before,
            _ => 0.0,
        };
        self.awaited(Position { engine, slot }).try_fold(
            sequencer + before,
            |ready, (time, by, _)| {
                (by.slot < engines[by.engine as usize].next).then(|| ready.max(time + WAKE))
            },
        )
    }

    fn step(&mut self, at: Position, now: f64, pipeline: &mut Pipeline, tensor: &mut TensorEngine) {
        let Timed { cost, start, end, .. } = &mut self.slots[at.engine as usize][at.slot];
        let own = match *cost {
            Cost::Absent => now..now,
            Cost::Signal(_, time) | Cost::Sequencer(time) => now..now + time,
            Cost::Drain => now..now.max(pipeline.drained) + ISSUE,
            Cost::Datapath(interval) => {
                let start = now.max(pipeline.datapath);
                pipeline.datapath = start + interval;
                start..pipeline.datapath + PIPELINE
            }
            Cost::Weights(time) => {
                let start = now.max(tensor.last_start).max(tensor.loaded);
                tensor.loaded = start + time;
                tensor.works(start, tensor.loaded);
                start..tensor.loaded
            }
            Cost::Product(time) => {
                let start = now.max(pipeline.datapath).max(tensor.loaded);
                tensor.works(start, start);
                let intervals = product_intervals(time);
                let interval = intervals[usize::from(tensor.is_fast || !self.chip.throttles)];
                self.lost_to_throttle += interval - intervals[1];
                (tensor.last_start, pipeline.datapath) = (start, start + interval);
                tensor.works(start, pipeline.datapath);
                start..pipeline.datapath + PE_PIPELINE
            }
        };
        pipeline.sequencer = match cost {
            Cost::Datapath(_) => now + ISSUE,
            Cost::Weights(_) | Cost::Product(_) => now + PE_ISSUE,
            _ => own.end,
        };
        (*start, *end, pipeline.drained) = (own.start, own.end, pipeline.drained.max(own.end));
    }

    /// See [`CROWDED_UPDATE`].
    fn crowd(&mut self, at: Position, pool: &mut Pipeline, tensor: &mut TensorEngine) {
        let describes = |slot: usize| {
            let bytes = (slot < self.slots[Engine::Pool as usize].len())
                .then(|| self.core.bytes(Position { engine: Engine::Pool, slot }));
            bytes.flatten().is_some_and(|it| it[0] == opcode::DMA_DIRECT)
        };
        let is_crowded = describes(pool.next) && describes(pool.next.wrapping_sub(1));
        let signals = self.signals.sync(at).is_some_and(|it| it.updates[0].is_some());
        let Timed { start, end, lag, .. } = &mut self.slots[at.engine as usize][at.slot];
        let is_queued = match at.engine {
            Engine::Pe => signals,
            Engine::Act | Engine::Dve => signals && tensor.signalled > *end,
            Engine::Pool | Engine::Sp => false,
        };
        match at.engine {
            _ if is_queued && is_crowded && pool.sequencer > *start => {
                tensor.signalled = end.max(tensor.signalled + CROWDED_UPDATE);
                *lag = (tensor.signalled - *end) as f32;
            }
            Engine::Pool if is_crowded && tensor.signalled > *end => {
                *end = *start + 2.0 * CROWDED_UPDATE;
                pool.sequencer = *end;
            }
            _ => {}
        }
    }

    fn serve(&mut self, at: Position, server: &mut Server) {
        let &Timed { end: issued, transfer: Some(index), .. } = self.timed(at) else { return };
        let is_triggered = matches!(self.core.typed(at), Typed::PSEUDO_DMA_TRIGGER(_));
        let arrival = issued + if is_triggered { AFTER_TRIGGER } else { AFTER_DESCRIPTION };
        let it = &mut self.transfers[index as usize];
        let is_wide_load = it.traffic.is_load() && it.traffic.engines == DMA_ENGINES;
        it.busy = it.traffic.service + if server.free == 0.0 { FIRST_TRANSFER } else { 0.0 };
        (it.is_queued, it.start) = (server.free > arrival, server.free.max(arrival));
        it.end = it.start + it.busy;
        let done = &mut server.done[at.engine as usize];
        it.done = done.max(it.end + if is_wide_load { LOAD_COMPLETION } else { COMPLETION });
        (server.free, *done) = (it.end, it.done);
    }
}

impl TensorEngine {
    /// Counts it as busy over a time, and decides its speed at each window's end on the way.
    fn works(&mut self, start: f64, end: f64) {
        let start = start.max(self.busy_until);
        let end = end.max(start);
        // A third window in a row is like the second.
        for _ in 0..3 {
            let close = self.window + THROTTLE_WINDOW;
            self.busy_in_window += (end.min(close) - start.max(self.window)).max(0.0);
            if end < close {
                self.busy_until = end;
                return;
            }
            let share = std::mem::take(&mut self.busy_in_window) / THROTTLE_WINDOW;
            self.is_fast =
                share >= BUSY_FOR_FULL_SPEED || self.is_fast && share > BUSY_FOR_HALF_SPEED;
            self.window = close;
        }
        self.window = end - end % THROTTLE_WINDOW;
        (self.busy_in_window, self.busy_until) = (end - start.max(self.window), end);
    }
}
