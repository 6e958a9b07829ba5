//! How many cycles a stream takes. It is an estimate, on the rules by which Vela makes its own.

mod kernel;
mod rates;
pub mod system;
mod traffic;

use std::collections::VecDeque;

use self::system::System;
use self::traffic::{Bus, Channel, Traffic};
use crate::Accelerator;
use crate::stream::Operation;
use crate::stream::layers::Layer;
use crate::stream::operation::{Transfer, Work};
use crate::stream::queue::{Queue, is_chained};

/// What sets an operation's pace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Array,
    OutputStage,
    Port(usize),
}

/// One operation, in cycles from the start of its stream. A chain's time is all in its first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timed {
    pub start: f64,
    pub end: f64,
    /// `None` for what takes no time of its own.
    pub bound: Option<Bound>,
    /// Through each port.
    pub bytes: [f64; 2],
}

/// One for each operation. Branches fall through, so a loop counts once.
pub fn estimate(
    operations: &[&Operation],
    layers: &[Layer],
    npu: Accelerator,
    system: &System,
) -> Vec<Timed> {
    // The stripes of a layer follow each other with no pause.
    let mut opens = vec![true; operations.len()];
    let mut closes = vec![true; operations.len()];
    for Layer { shape, stripes, .. } in layers {
        // Rows of one element are rather the steps of a recurrent layer.
        for pair in stripes.windows(2).filter(|pair| shape.width > 1 || pair[0].row == pair[1].row)
        {
            closes[pair[0].operation] = false;
            opens[pair[1].operation] = false;
        }
    }
    let mut clock =
        Clock { bus: Bus { npu, system }, now: 0.0, ends: Default::default(), free: [0.0; 2] };
    let mut all = Vec::with_capacity(operations.len());
    for entry in operations.chunk_by(|a, b| is_chained(a) && b.compute().is_some()) {
        let last = all.len() + entry.len() - 1;
        entry.iter().for_each(|operation| clock.wait(operation.waits));
        let timed = match &entry[0].work {
            Work::Branch { .. } => Timed { start: clock.now, end: clock.now, ..Timed::default() },
            Work::Dma(transfer) => clock.transfer(transfer),
            Work::Compute(_) => {
                let chain = Vec::from_iter(entry.iter().filter_map(|it| it.compute()));
                clock.kernel(kernel::price(&chain, clock.bus), opens[last], closes[last])
            }
        };
        all.push(timed);
        all.resize(last + 1, Timed { start: timed.end, end: timed.end, ..Timed::default() });
    }
    all
}

struct Clock<'a> {
    bus: Bus<'a>,
    /// How far the reading of the stream has come.
    now: f64,
    /// For each queue, when its unfinished entries end.
    ends: [VecDeque<f64>; 2],
    /// For each queue, when it can start another.
    free: [f64; 2],
}

impl Clock<'_> {
    fn wait(&mut self, waits: [Option<usize>; 2]) {
        for (ends, left) in self.ends.iter_mut().zip(waits) {
            let over = left.map_or(0, |left| ends.len().saturating_sub(left));
            self.now = ends.drain(..over).fold(self.now, f64::max);
        }
    }

    /// Gives the time at which a new entry starts.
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
                traffic.add((port, 1.0), channel, transfer.bytes() as f64);
                latency = bus.latency(port, channel).max(latency);
            }
        }
        let (port, cycles) = slower_port(&traffic, bus);
        // Its latency passes while it waits behind another.
        let end = start.max(self.now + latency) + cycles;
        self.finish(
            Queue::Transfers,
            Timed { start, end, bound: Some(Bound::Port(port)), bytes: traffic.bytes },
        )
    }

    fn kernel(&mut self, cost: kernel::Cost, opens: bool, closes: bool) -> Timed {
        let start = self.admit(Queue::Kernels);
        let compute = cost.steady + f64::from(opens) * cost.fill + f64::from(closes) * cost.drain;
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

fn slower_port(traffic: &Traffic, bus: Bus<'_>) -> (usize, f64) {
    let [first, second] = [0, 1].map(|port| traffic.cycles(bus, port));
    if second > first { (1, second) } else { (0, first) }
}
