//! What the DMA engines did in a traced run.

use std::collections::VecDeque;
use std::ops::Range;

use super::measure::Run;
use super::{DMA_ENGINES, union};
use crate::trace::{Buffer, Clock, Record, TracedCore};

const ENGINES: usize = DMA_ENGINES as usize;
/// A record has four bits for the queue.
const QUEUES: usize = 16;
/// The length of the packet with which a transfer ends.
const CLOSING_BYTES: u32 = 4;

// What a record tells of its packet.
const START: u32 = 1;
const END: u32 = 5;

pub struct Packets {
    /// The times in which any DMA engine moves a packet, in order.
    pub activity: Vec<Range<f64>>,
    /// For each queue, in order, the times at which a transfer may have ended: the last DMA engine
    /// then moved a packet of [`CLOSING_BYTES`].
    pub endings: [Vec<f64>; QUEUES],
}

impl Packets {
    pub fn of(trace: &TracedCore<'_>, run: &Run) -> Self {
        let clocks: [Clock; ENGINES] = std::array::from_fn(|engine| trace.dma_clock(engine));
        // For each kind of record and each queue, the starts of the packets that have not ended.
        let mut open = vec![VecDeque::new(); Record::KINDS * QUEUES];
        let mut activity = Vec::new();
        let mut endings = <[Vec<f64>; QUEUES]>::default();
        for record in trace.records(Buffer::Packets) {
            let engine = record.kind() % ENGINES;
            let queue = (record.b >> 4) as usize % QUEUES;
            let event = record.b & 0xF;
            let bytes = record.a & 0xFF_FFFF;
            let Some(time) = run.time_of(clocks[engine], record) else { continue };

            let starts = &mut open[record.kind() * QUEUES + queue];
            if event == START {
                starts.push_back(time);
            } else if event == END {
                if let Some(start) = starts.pop_front() {
                    activity.push(start..time.max(start));
                }
                if engine == ENGINES - 1 && bytes == CLOSING_BYTES {
                    endings[queue].push(time);
                }
            }
        }
        for times in &mut endings {
            times.sort_by(f64::total_cmp);
        }
        Self { activity: union(activity), endings }
    }
}
