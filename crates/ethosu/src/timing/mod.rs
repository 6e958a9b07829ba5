//! Estimates how many cycles a stream takes, by the rules that Vela uses for its own estimate.

mod kernel;
mod rates;
pub mod system;
mod traffic;

use std::collections::VecDeque;

use self::system::System;
use self::traffic::{Bus, Channel, Route, Traffic};
use crate::Accelerator;
use crate::stream::Operation;
use crate::stream::layers::Layer;
use crate::stream::operation::{Transfer, Work};
use crate::stream::queue::{Queue, is_chained};

/// What sets an operation's pace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// The array of multipliers.
    Array,
    /// The stage that scales and activates each result.
    OutputStage,
    /// The memory behind this one of the NPU's two ports.
    Port(usize),
}

/// When one operation runs. The first operation of a U85's chain has the time of the whole chain.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timed {
    /// In cycles from the start of the stream.
    pub start: f64,
    /// In cycles from the start of the stream.
    pub end: f64,
    /// `None` for an operation that takes no time of its own.
    pub bound: Option<Bound>,
    /// The bytes that it moves through each port.
    pub bytes: [f64; 2],
}

impl Timed {
    /// An operation that takes no time.
    fn instant(time: f64) -> Self {
        Self { start: time, end: time, ..Self::default() }
    }
}

/// Whether the NPU's pipeline is empty before an operation, and whether it empties after it.
#[derive(Clone, Copy)]
struct Pipeline {
    fills: bool,
    drains: bool,
}

/// The time of each operation. Branches fall through, so a loop counts once.
pub fn estimate(
    operations: &[&Operation],
    layers: &[Layer],
    npu: Accelerator,
    system: &System,
) -> Vec<Timed> {
    let pipelines = pipelines(operations.len(), layers);
    let bus = Bus { npu, system };
    let mut clock = Clock { bus, now: 0.0, ends: Default::default(), free: [0.0; 2] };
    let mut times = Vec::with_capacity(operations.len());
    // A chain is one entry of its queue.
    for entry in operations.chunk_by(|first, next| is_chained(first) && next.compute().is_some()) {
        let last = times.len() + entry.len() - 1;
        for operation in entry {
            clock.wait(operation.waits);
        }
        let timed = match &entry[0].work {
            Work::Branch { .. } => Timed::instant(clock.now),
            Work::Dma(transfer) => clock.transfer(transfer),
            Work::Compute(_) => {
                let chain =
                    Vec::from_iter(entry.iter().filter_map(|operation| operation.compute()));
                clock.kernel(kernel::price(&chain, bus), pipelines[last])
            }
        };
        times.push(timed);
        times.resize(last + 1, Timed::instant(timed.end));
    }
    times
}

/// One for each operation. The stripes of a layer follow each other with no pause.
fn pipelines(operation_count: usize, layers: &[Layer]) -> Vec<Pipeline> {
    let mut pipelines = vec![Pipeline { fills: true, drains: true }; operation_count];
    for Layer { shape, stripes, .. } in layers {
        for (stripe, next) in stripes.iter().zip(stripes.iter().skip(1)) {
            // Rows that are one element wide are the steps of a recurrent layer, which do pause.
            if shape.width > 1 || stripe.row == next.row {
                pipelines[stripe.operation].drains = false;
                pipelines[next.operation].fills = false;
            }
        }
    }
    pipelines
}

struct Clock<'a> {
    bus: Bus<'a>,
    /// The time at which the NPU reads the next command.
    now: f64,
    /// For each queue, when its unfinished entries end.
    ends: [VecDeque<f64>; 2],
    /// For each queue, when it can start another.
    free: [f64; 2],
}

impl Clock<'_> {
    /// For each queue, waits until at most the given number of its entries are unfinished.
    fn wait(&mut self, waits: [Option<usize>; 2]) {
        for (ends, left) in self.ends.iter_mut().zip(waits) {
            let over = left.map_or(0, |left| ends.len().saturating_sub(left));
            self.now = ends.drain(..over).fold(self.now, f64::max);
        }
    }

    /// Waits for room in the queue, and gives the time at which a new entry starts.
    fn admit(&mut self, queue: Queue) -> f64 {
        let mut waits = [None; 2];
        waits[queue as usize] = Some(queue.depth(self.bus.npu) - 1);
        self.wait(waits);
        self.now.max(self.free[queue as usize])
    }

    fn finish(&mut self, queue: Queue, timed: Timed) -> Timed {
        self.free[queue as usize] = timed.end;
        self.ends[queue as usize].push_back(timed.end);
        timed
    }

    fn transfer(&mut self, transfer: &Transfer) -> Timed {
        let bus = self.bus;
        let start = self.admit(Queue::Transfers);
        let mut traffic = Traffic::default();
        let mut latency = 0.0;
        for (side, channel) in [(transfer.from, Channel::Copy), (transfer.to, Channel::Write)] {
            if let Some(port) = bus.port(side.first_row.memory) {
                traffic.add(Route::in_whole_bursts(port), channel, transfer.bytes() as f64);
                latency = bus.latency(port, channel).max(latency);
            }
        }
        let (port, cycles) = slower_port(&traffic, bus);
        // Its latency passes while it waits behind another.
        let end = start.max(self.now + latency) + cycles;
        let timed = Timed { start, end, bound: Some(Bound::Port(port)), bytes: traffic.bytes };
        self.finish(Queue::Transfers, timed)
    }

    fn kernel(&mut self, cost: kernel::Cost, pipeline: Pipeline) -> Timed {
        let start = self.admit(Queue::Kernels);
        let mut compute = cost.steady;
        if pipeline.fills {
            compute += cost.fill;
        }
        if pipeline.drains {
            compute += cost.drain;
        }
        let (cycles, bound) = match slower_port(&cost.traffic, self.bus) {
            (port, cycles) if cycles > compute => (cycles, Bound::Port(port)),
            _ if cost.is_bound_by_array => (compute, Bound::Array),
            _ => (compute, Bound::OutputStage),
        };
        let timed =
            Timed { start, end: start + cycles, bound: Some(bound), bytes: cost.traffic.bytes };
        self.finish(Queue::Kernels, timed)
    }
}

/// The port that takes longer over `traffic`, and its cycles.
fn slower_port(traffic: &Traffic, bus: Bus<'_>) -> (usize, f64) {
    let [first, second] = [0, 1].map(|port| traffic.cycles(bus, port));
    if second > first { (1, second) } else { (0, first) }
}
