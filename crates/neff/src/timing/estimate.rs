//! An event-driven timeline. Each engine has a sequencer, which takes slots in order and stops at
//! waits, and a datapath behind it. One server stands for all the DMA engines.
//!
//! Times are nanoseconds. Each figure was fitted to public traces of small NKI kernels.

use super::chip::DMA_ENGINES;
use super::cost::Cost;
use super::throttle::{Throttle, product_interval};
use super::{Timed, Timeline};
use crate::executable::core::ENGINES;
use crate::isa::{Typed, opcode};
use crate::{Engine, Position};

/// From the end of an instruction until a sequencer that waits for it goes on.
const WAKE_NS: f64 = 35.0;
/// The sequencer's time to hand an instruction to its datapath.
const ISSUE_NS: f64 = 20.0;
const PE_ISSUE_NS: f64 = 3.0;
/// How long an instruction goes on after its datapath is free to start the next.
const PIPELINE_NS: f64 = 90.0;
const PE_PIPELINE_NS: f64 = 165.0;

/// From the end of a trigger until the DMA engines can start on its transfer.
const AFTER_TRIGGER_NS: f64 = 800.0;
/// The same from an instruction that describes its transfer.
const AFTER_DESCRIPTION_NS: f64 = 400.0;
/// From the end of a transfer's service until its semaphore rises.
pub const COMPLETION_NS: f64 = 500.0;
/// The same for a load that is spread over all the DMA engines.
const WIDE_LOAD_COMPLETION_NS: f64 = 1100.0;
/// What the first transfer of a run takes besides its service.
const FIRST_TRANSFER_NS: f64 = 500.0;

/// POOL crowds the other engines while it describes one transfer straight after another:
///
/// - The tensor engine's updates then get through only this often.
/// - Until they all have, the updates of ACT and DVE queue behind them, and POOL takes twice this
///   long for each transfer.
///
/// Only one trace shows it, so the profiler itself may be the cause.
const CROWDED_UPDATE_NS: f64 = 700.0;

/// How far one engine has come.
#[derive(Clone, Copy, Default)]
struct Pipeline {
    next_slot: usize,
    /// When the sequencer can take that slot.
    sequencer_free: f64,
    /// When the datapath can start another instruction.
    datapath_free: f64,
    /// When all its work so far is done.
    drained: f64,
}

/// What the tensor engine has besides its [`Pipeline`].
#[derive(Default)]
struct TensorState {
    /// New weights can load as soon as the product before them has started.
    last_product_start: f64,
    weights_loaded: f64,
    throttle: Throttle,
    /// When the last crowded update gets through. See [`CROWDED_UPDATE_NS`].
    crowd_cleared: f64,
}

/// The DMA engines, which serve one transfer at a time.
#[derive(Default)]
struct Server {
    free: f64,
    /// For each engine, when its last transfer was done. An engine's transfers finish in order.
    last_done: [f64; ENGINES],
}

impl Timeline<'_> {
    pub(super) fn estimate(&mut self) {
        let launch = self.chip.launch_ns;
        let mut pipelines = [Pipeline { sequencer_free: launch, ..Pipeline::default() }; ENGINES];
        let mut tensor = TensorState::default();
        let mut server = Server::default();
        // When each engine's next slot can go. Once that is known it does not change.
        let mut ready: [Option<f64>; ENGINES] = [None; _];
        loop {
            for (engine, time) in Engine::ALL.into_iter().zip(&mut ready) {
                if time.is_none() {
                    *time = self.ready_at(engine, &pipelines);
                }
            }
            let Some((engine, now)) = earliest(ready) else { break };
            ready[engine as usize] = None;

            let pipeline = &mut pipelines[engine as usize];
            let at = Position { engine, slot: pipeline.next_slot };
            self.step(at, now, pipeline, &mut tensor);
            self.crowd(at, &mut pipelines[Engine::Pool as usize], &mut tensor);
            self.serve(at, &mut server);
        }
        self.sort_transfers(|transfer| transfer.start);
        self.kernel.start = launch;
        self.kernel.end = self.last_work();
        self.total = self.kernel.end + self.chip.teardown_ns;
    }

    /// When an engine's next slot can go. `None` if it has no more, or if that slot waits for one
    /// that has not been timed yet.
    fn ready_at(&self, engine: Engine, pipelines: &[Pipeline; ENGINES]) -> Option<f64> {
        let Pipeline { next_slot: slot, sequencer_free, .. } = pipelines[engine as usize];
        let mut ready = match self.slots[engine as usize].get(slot)?.cost {
            Cost::Signal { before_wait, .. } => sequencer_free + before_wait,
            _ => sequencer_free,
        };
        for cause in self.awaited(Position { engine, slot }) {
            if cause.at.slot >= pipelines[cause.at.engine as usize].next_slot {
                return None;
            }
            ready = ready.max(cause.until + WAKE_NS);
        }
        Some(ready)
    }

    /// Times a slot whose waits are over `now`.
    fn step(&mut self, at: Position, now: f64, pipeline: &mut Pipeline, tensor: &mut TensorState) {
        let timed = &mut self.slots[at.engine as usize][at.slot];
        let span = match timed.cost {
            Cost::Absent => now..now,
            Cost::Signal { after_wait: time, .. } | Cost::Sequencer(time) => now..now + time,
            Cost::Drain => now..now.max(pipeline.drained) + ISSUE_NS,
            Cost::Datapath(interval) => {
                let start = now.max(pipeline.datapath_free);
                pipeline.datapath_free = start + interval;
                start..pipeline.datapath_free + PIPELINE_NS
            }
            Cost::Weights(time) => {
                let start = now.max(tensor.last_product_start).max(tensor.weights_loaded);
                tensor.weights_loaded = start + time;
                tensor.throttle.add_work(start, tensor.weights_loaded);
                start..tensor.weights_loaded
            }
            Cost::Product(time) => {
                let start = now.max(pipeline.datapath_free).max(tensor.weights_loaded);
                let is_fast = tensor.throttle.is_fast_at(start) || !self.chip.throttles;
                let interval = product_interval(time, is_fast);
                self.lost_to_throttle += interval - product_interval(time, true);
                tensor.last_product_start = start;
                pipeline.datapath_free = start + interval;
                tensor.throttle.add_work(start, pipeline.datapath_free);
                start..pipeline.datapath_free + PE_PIPELINE_NS
            }
        };
        timed.start = span.start;
        timed.end = span.end;
        pipeline.next_slot += 1;
        pipeline.drained = pipeline.drained.max(span.end);
        pipeline.sequencer_free = match timed.cost {
            Cost::Datapath(_) => now + ISSUE_NS,
            Cost::Weights(_) | Cost::Product(_) => now + PE_ISSUE_NS,
            _ => span.end,
        };
    }

    /// Delays a slot that has just been timed, or its update. See [`CROWDED_UPDATE_NS`].
    fn crowd(&mut self, at: Position, pool: &mut Pipeline, tensor: &mut TensorState) {
        let is_crowded = pool.next_slot > 0
            && self.pool_describes_transfer(pool.next_slot)
            && self.pool_describes_transfer(pool.next_slot - 1);
        if !is_crowded {
            return;
        }
        let has_update = self.signals.sync(at).is_some_and(|sync| sync.updates[0].is_some());
        let Timed { start, end, lag, .. } = &mut self.slots[at.engine as usize][at.slot];
        let has_backlog = tensor.crowd_cleared > *end;
        let must_queue = match at.engine {
            Engine::Pe => has_update,
            Engine::Act | Engine::Dve => has_update && has_backlog,
            Engine::Pool | Engine::Sp => false,
        };
        if must_queue && pool.sequencer_free > *start {
            tensor.crowd_cleared = end.max(tensor.crowd_cleared + CROWDED_UPDATE_NS);
            *lag = (tensor.crowd_cleared - *end) as f32;
        } else if at.engine == Engine::Pool && has_backlog {
            *end = *start + 2.0 * CROWDED_UPDATE_NS;
            pool.sequencer_free = *end;
        }
    }

    fn pool_describes_transfer(&self, slot: usize) -> bool {
        let at = Position { engine: Engine::Pool, slot };
        slot < self.slots[Engine::Pool as usize].len()
            && self.core.bytes(at).is_some_and(|bytes| bytes[0] == opcode::DMA_DIRECT)
    }

    /// Times the transfer of a slot that has just been timed, if it has one.
    fn serve(&mut self, at: Position, server: &mut Server) {
        let &Timed { end: issued, transfer: Some(index), .. } = self.timed(at) else { return };
        let is_triggered = matches!(self.core.typed(at), Typed::PSEUDO_DMA_TRIGGER(_));
        let arrival = issued + if is_triggered { AFTER_TRIGGER_NS } else { AFTER_DESCRIPTION_NS };

        let transfer = &mut self.transfers[index as usize];
        let is_first = server.free == 0.0;
        transfer.busy = transfer.traffic.service + if is_first { FIRST_TRANSFER_NS } else { 0.0 };
        transfer.is_queued = server.free > arrival;
        transfer.start = server.free.max(arrival);
        transfer.end = transfer.start + transfer.busy;
        server.free = transfer.end;

        let is_wide_load = transfer.traffic.is_load() && transfer.traffic.engines == DMA_ENGINES;
        let completion = if is_wide_load { WIDE_LOAD_COMPLETION_NS } else { COMPLETION_NS };
        let last_done = &mut server.last_done[at.engine as usize];
        transfer.done = last_done.max(transfer.end + completion);
        *last_done = transfer.done;
    }
}

/// The engine that is ready first, and when.
fn earliest(ready: [Option<f64>; ENGINES]) -> Option<(Engine, f64)> {
    let known =
        Engine::ALL.into_iter().filter_map(|engine| Some((engine, ready[engine as usize]?)));
    known.min_by(|(_, a), (_, b)| a.total_cmp(b))
}
