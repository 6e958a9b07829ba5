//! The NPU's cycle and event counters.

use super::Hardware;
use super::register::*;

/// What the NPU counted during one job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// From when it became active to when it became idle, so polling late adds none.
    pub cycles: u64,
    /// How often each of [`Settings::events`](super::Settings::events) happened.
    pub events: [u32; 4],
}

/// `page` is the offset of the counters' registers from where a U55 has them.
pub fn start(npu: &mut impl Hardware, page: u32, events: [u16; 4]) {
    let enable = 1;
    let clear = 0b11 << 1;
    let cycle_counter = 1 << 31;
    let event_counters = 0b1111;
    let idle = 32;
    let active = 35;
    npu.write(page + PMCR, enable);
    npu.write(page + PMCCNTR_CFG, idle << 16 | active);
    for (index, event) in (0..).zip(events) {
        npu.write(page + PMEVTYPER + 4 * index, event.into());
    }
    npu.write(page + PMCNTENSET, cycle_counter | event_counters);
    npu.write(page + PMCR, enable | clear);
}

pub fn read(npu: &mut impl Hardware, page: u32) -> Counts {
    let [low, high] = [0, 4].map(|half| u64::from(npu.read(page + PMCCNTR + half)));
    let events = [0, 1, 2, 3].map(|index| npu.read(page + PMEVCNTR + 4 * index));
    Counts { cycles: high << 32 | low, events }
}
