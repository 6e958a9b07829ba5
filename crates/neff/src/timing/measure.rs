//! A timeline from the stamps in a trace.

use std::collections::VecDeque;
use std::ops::Range;

use super::cost::Cost;
use super::estimate::{COMPLETION, product_intervals};
use super::{Timeline, Transfer, union};
use crate::isa::Isa;
use crate::trace::{Buffer, Clock, Record, TracedCore};
use crate::{Code, Engine, Finding};

/// The byte of a NOTIFY that says what it tells, and its values at the ends of a run.
const NOTICE: usize = 36;
const RUN_BEGINS: u8 = 2;
const RUN_ENDS: u8 = 3;
const FULL_SPEED: u32 = 0x8;
/// A transfer counts as held up if the DMA engines were this busy since the one before it.
const BUSY_WHEN_QUEUED: f64 = 0.8;

/// An instruction's start or end.
struct Stamp {
    engine: Engine,
    image_slot: usize,
    is_end: bool,
    picoseconds: i128,
}

/// One run, in the trace's picoseconds. Other records come from loading, or from another program.
struct Run(Range<i128>);

impl Run {
    fn time(&self, picoseconds: i128) -> Option<f64> {
        self.0.contains(&picoseconds).then(|| picoseconds.saturating_sub(self.0.start) as f64 / 1e3)
    }

    fn time_of(&self, clock: Clock, record: Record) -> Option<f64> {
        self.time(clock.picoseconds(record))
    }
}

fn stamps<'a>(trace: &'a TracedCore<'_>) -> impl Iterator<Item = Stamp> + 'a {
    let clocks = Engine::ALL.map(|engine| trace.engine_clock(engine));
    trace.records(Buffer::Instructions).filter(|it| it.kind() % 4 < 2).filter_map(move |record| {
        let engine = *Engine::ALL.get((record.kind() / 4).checked_sub(1)?)?;
        let image = trace.images[engine as usize].as_ref()?;
        let image_slot = (u64::from(record.a).wrapping_sub(image.address / 64) & 0xF_FFFF) as usize;
        let picoseconds = clocks[engine as usize].picoseconds(record);
        Some(Stamp { engine, image_slot, is_end: record.kind() % 4 == 1, picoseconds })
    })
}

fn run(trace: &TracedCore<'_>) -> Option<Run> {
    let notify = Isa::NeuronCore.opcode("NOTIFY")?;
    let notices = |notice| {
        let is_it = move |it: &Stamp| {
            let slot = trace.images[it.engine as usize]
                .as_ref()
                .and_then(|image| image.slots.get(it.image_slot));
            slot.is_some_and(|slot| slot[0] == notify && slot[NOTICE] == notice)
        };
        stamps(trace).filter(is_it).map(|it| it.picoseconds)
    };
    Some(Run(notices(RUN_BEGINS).min()?..notices(RUN_ENDS).max()?)).filter(|it| !it.0.is_empty())
}

/// What the DMA engines did.
#[derive(Default)]
struct Packets {
    /// The times in which any of them moves a packet, in order.
    activity: Vec<Range<f64>>,
    /// For each queue, when the last of them moved four bytes, as it does to end a transfer.
    words: [Vec<f64>; 16],
}

fn packets(trace: &TracedCore<'_>, run: &Run) -> Packets {
    const START: u32 = 1;
    const END: u32 = 5;
    let clocks: [Clock; 16] = std::array::from_fn(|engine| trace.dma_clock(engine));
    // For each DMA engine and queue.
    let mut started = vec![VecDeque::new(); 32 * 16];
    let Packets { mut activity, mut words } = Packets::default();
    for record in trace.records(Buffer::Packets) {
        let (engine, queue) = (record.kind() % 16, (record.b >> 4 & 0xF) as usize);
        let Some(time) = run.time_of(clocks[engine], record) else { continue };
        let started = &mut started[record.kind() * 16 + queue];
        match record.b & 0xF {
            START => started.push_back(time),
            END => {
                activity.extend(started.pop_front().map(|start| start..time.max(start)));
                words[queue].extend((engine == 15 && record.a & 0xFF_FFFF == 4).then_some(time));
            }
            _ => {}
        }
    }
    words.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    Packets { activity: union(activity), words }
}

impl Timeline<'_> {
    pub(super) fn measure(&mut self, trace: &TracedCore<'_>) -> Result<(), Finding> {
        let incomplete =
            || Code::TraceDamaged.found(format!("it has no whole run of {}", trace.name));
        let run = run(trace).ok_or_else(incomplete)?;
        self.stamp_slots(trace, &run)?;
        let Packets { activity, words } = packets(trace, &run);
        self.stamp_completions(trace, &run);
        self.bound_by_packets(words);
        self.bound_by_waits();
        self.share_activity(&activity);
        self.count_throttling(trace, &run);
        self.total = trace.picoseconds as f64 / 1e3;
        self.kernel.end = self.last_work();
        Ok(())
    }

    fn stamp_slots(&mut self, trace: &TracedCore<'_>, run: &Run) -> Result<(), Finding> {
        let mut sources = Vec::new();
        for (engine, slots) in Engine::ALL.into_iter().zip(&mut self.slots) {
            sources.push(if slots.is_empty() {
                Vec::new()
            } else {
                trace.lengths(engine, slots.len())?.sources()
            });
            slots.iter_mut().for_each(|slot| slot.start = f64::INFINITY);
        }
        for Stamp { engine, image_slot, is_end, picoseconds } in stamps(trace) {
            let source = sources[engine as usize].get(image_slot).copied().flatten();
            if let Some((slot, time)) = source.zip(run.time(picoseconds)) {
                let slot = &mut self.slots[engine as usize][slot];
                slot.end = slot.end.max(time);
                slot.start = if is_end { slot.start } else { slot.start.min(time) };
            }
        }

        let starts = self.slots.iter().flatten().map(|slot| slot.start).filter(|it| it.is_finite());
        self.kernel.start = starts.reduce(f64::min).unwrap_or(0.0);
        let mut missing = 0;
        for slots in &mut self.slots {
            let mut previous = self.kernel.start;
            for slot in slots {
                if slot.start.is_infinite() {
                    missing += usize::from(slot.cost != Cost::Absent);
                    (slot.start, slot.end) = (previous, previous);
                }
                previous = slot.start;
            }
        }
        self.note_loss(missing, "slots");
        Ok(())
    }

    /// A transfer is done when its semaphore reaches all that has been added up to it. Devices drop
    /// many of those records, so this is only the first of three bounds.
    fn stamp_completions(&mut self, trace: &TracedCore<'_>, run: &Run) {
        const IS_SEMAPHORE: u32 = 1 << 8;
        let (clock, mut values) = (trace.semaphore_clock(), vec![Vec::new(); 256]);
        for record in
            trace.records(Buffer::Semaphores).filter(|it| it.a & IS_SEMAPHORE != 0 && it.b > 0)
        {
            let value = run.time_of(clock, record).map(|time| (u64::from(record.b), time));
            values[(record.a & 0xFF) as usize].extend(value);
        }
        values.iter_mut().for_each(|it| it.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))));

        for Transfer { at, start, .. } in &mut self.transfers {
            *start = self.slots[at.engine as usize][at.slot].end;
        }
        self.sort_transfers(|it| it.start);
        let mut totals = [0; 256];
        for Transfer { at, done, .. } in &mut self.transfers {
            let update = self.signals.sync(*at).and_then(|sync| sync.transfer?.1);
            let stamped = update.and_then(|update| {
                let semaphore = usize::from(update.semaphore);
                totals[semaphore] += update.value;
                values[semaphore]
                    .get(values[semaphore].partition_point(|it| it.0 < totals[semaphore]))
            });
            *done = stamped.map_or(f64::INFINITY, |it| it.1);
        }
    }

    /// A queue whose words fit a lane's transfers one for one is taken to be that lane's.
    fn bound_by_packets(&mut self, mut words: [Vec<f64>; 16]) {
        let mut lanes = Vec::from_iter((0..self.core.lanes()).map(|_| Vec::new()));
        for it in &mut self.transfers {
            if let Some((lane, _)) = self.signals.sync(it.at).and_then(|sync| sync.transfer) {
                lanes[lane].push(it);
            }
        }
        for transfers in lanes {
            let fits = |times: &&mut Vec<f64>| {
                let is_within =
                    |(time, it): (&f64, &&mut Transfer<'_>)| (it.start..=it.done).contains(time);
                times.len() == transfers.len() && times.iter().zip(&transfers).all(is_within)
            };
            let times = words.iter_mut().find(fits).map(std::mem::take).unwrap_or_default();
            transfers
                .into_iter()
                .zip(times)
                .for_each(|(it, time)| it.done = it.done.min(time + COMPLETION));
        }
    }

    /// It is also done once anything has waited for it, or for a later one on its queue.
    fn bound_by_waits(&mut self) {
        for at in self.core.positions() {
            for by in self.signals.awaited(&self.core, at).filter(|it| it.is_transfer) {
                let (released, index) = (self.timed(at).released(), self.timed(by.by).transfer);
                index.into_iter().for_each(|it| {
                    self.transfers[it as usize].done =
                        self.transfers[it as usize].done.min(released)
                });
            }
        }
        let (mut later, mut missing) = (vec![f64::INFINITY; self.core.lanes()], 0);
        for Transfer { at, start, done, traffic, .. } in self.transfers.iter_mut().rev() {
            if let Some((queue, _)) = self.signals.sync(*at).and_then(|sync| sync.transfer) {
                later[queue] = later[queue].min(*done);
                *done = later[queue];
            }
            missing += usize::from(done.is_infinite());
            *done = if done.is_finite() { done.max(*start) } else { *start + traffic.service };
        }
        self.sort_transfers(|it| it.done);
        self.note_loss(missing, "transfers");
    }

    /// Packets do not name their transfer, so each gets the activity since the one before it was done.
    fn share_activity(&mut self, mut activity: &[Range<f64>]) {
        let mut previous = 0.0_f64;
        for it in &mut self.transfers {
            activity = &activity[activity.partition_point(|active| active.end <= previous)..];
            let within = activity.iter().take_while(|active| active.start < it.done);
            it.busy =
                within.map(|active| active.end.min(it.done) - active.start.max(previous)).sum();
            it.is_queued =
                previous > it.start && it.busy >= BUSY_WHEN_QUEUED * (it.done - previous);
            (it.start, it.end, previous) = (it.start.max(previous), it.done, it.done);
        }
    }

    fn count_throttling(&mut self, trace: &TracedCore<'_>, run: &Run) {
        let clock = trace.engine_clock(Engine::Pe);
        let changes = trace.records(Buffer::Throttle);
        let mut changes = Vec::from_iter(
            changes.filter_map(|it| Some((run.time_of(clock, it)?, it.b == FULL_SPEED))),
        );
        changes.sort_by(|a, b| a.0.total_cmp(&b.0));
        for slot in self.slots[Engine::Pe as usize].iter().filter(|_| self.chip.throttles) {
            let last = changes[..changes.partition_point(|it| it.0 <= slot.start)].last();
            if let (Cost::Product(time), None | Some((_, false))) = (slot.cost, last) {
                let [slow, fast] = product_intervals(time);
                self.lost_to_throttle += slow - fast;
            }
        }
    }

    fn note_loss(&mut self, count: usize, what: &str) {
        let message = format!(
            "{count} {what} of {} have no record, so their times are guessed",
            self.core.name()
        );
        self.findings.extend((count > 0).then(|| Code::TraceLoss.found(message)));
    }
}
