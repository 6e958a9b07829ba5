//! Two accesses to the same bytes, one of them a write, that nothing orders. It uses vector clocks.
//!
//! The rules are those that the compiler keeps to, and were not measured on a chip.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use super::footprint::{Access, Actor, Footprint};
use super::history::{History, Past};
use super::signals::{Event, Signals};
use crate::executable::core::ENGINES;
use crate::executable::operand::OnChip;
use crate::executable::step::{Lane, Lowered, Position, unsupported};
use crate::executable::variables::Content;
use crate::{Code, Core, Engine, Finding};

/// An engine's instructions overlap, but the compiler omits the wait from this distance on.
const SAFE_DISTANCE: usize = 8;
/// Real files have under 20.
const MAX_LANES: usize = 64;
/// Real files need under a tenth of these comparisons.
const BUDGET: u64 = 1 << 24;
const BUDGET_PER_SLOT: u64 = 1 << 10;

/// For each lane, the first slot that is not known to be done.
type Clock = Vec<usize>;

pub struct Check<'a> {
    core: &'a Core<'a>,
    signals: &'a Signals,
    clocks: Vec<Clock>,
    /// For each event, how many waits for it are still to come, and what was known at it.
    awaited: HashMap<Event, (usize, Clock)>,
    history: History,
    /// For each queue: its last transfer to an output, and that buffer.
    last_outputs: Vec<Option<(Event, usize)>>,
}

impl<'a> Check<'a> {
    pub fn new(core: &'a Core<'a>, signals: &'a Signals) -> Self {
        let (mut awaited, mut budget) = (HashMap::<_, (usize, Clock)>::new(), BUDGET);
        for at in core.positions() {
            signals.needed_by(at).for_each(|(_, event)| awaited.entry(event).or_default().0 += 1);
            budget += BUDGET_PER_SLOT;
        }
        let lanes = core.lanes().min(MAX_LANES);
        let (clocks, history) = (vec![vec![0; lanes]; lanes], History::new(core, budget));
        Self { core, signals, clocks, awaited, history, last_outputs: vec![None; lanes] }
    }

    /// Takes the slots in an order in which they can run, and gives a slot's first race.
    pub fn step(&mut self, at: Position, footprint: Footprint) -> Lowered<Option<Finding>> {
        let (engine, slot) = (at.engine as Lane, at.slot);
        let Some(sync) = self.signals.sync(at) else { return Ok(None) };
        if self.core.lanes() > MAX_LANES {
            return unsupported!("more than {MAX_LANES} engines and queues");
        }
        for (_, event) in self.signals.needed_by(at) {
            if let Some((waits, known)) = self.awaited.get_mut(&event) {
                join(&mut self.clocks[engine], known);
                *waits -= 1;
                if *waits == 0 {
                    self.awaited.remove(&event);
                }
            }
        }
        // A transfer starts after its trigger's waits, and not after the engine's earlier work.
        let queue = sync.transfer.map(|(queue, _)| queue);
        if let Some(Ok([clock, known])) = queue.map(|it| self.clocks.get_disjoint_mut([it, engine]))
        {
            join(clock, known);
        }

        let event_of = |access: &Access| match access.actor {
            Actor::Engine => Event { lane: engine, slot },
            Actor::Transfer | Actor::Either => Event { lane: queue.unwrap_or(engine), slot },
        };
        let race = footprint.accesses.iter().find_map(|it| self.race(it, event_of(it)));
        for access in footprint.accesses {
            let (event, buffer) = (event_of(&access), access.span.buffer);
            if access.writes && matches!(self.core.variables.buffers[buffer].content, Content::Host)
            {
                self.last_outputs[event.lane] = Some((event, buffer));
            }
            self.history.add(Past { event, access });
        }
        if self.history.budget == 0 {
            return unsupported!("this many accesses that are close together and not ordered");
        }

        self.announce(Event { lane: engine, slot });
        queue.into_iter().for_each(|lane| self.announce(Event { lane, slot }));
        if sync.blocks {
            self.clocks[engine][engine] = slot + 1;
        }
        Ok(race)
    }

    /// The host reads the outputs once every engine has ended.
    pub fn end(self) -> impl Iterator<Item = Finding> {
        let Self { core, clocks, last_outputs, .. } = self;
        let is_awaited =
            move |event: Event| clocks[..ENGINES].iter().any(|it| event.slot < it[event.lane]);
        let late = last_outputs.into_iter().flatten().filter(move |it| !is_awaited(it.0));
        late.map(|(event, buffer)| {
            let message = format!(
                "in {}, {} writes {} and the host reads it, and no wait keeps the run from ending first",
                core.name(),
                event.describe(core),
                core.variables.buffers[buffer].name,
            );
            core.locate(event.position(core), Code::Race.found(message))
        })
    }

    /// An update tells of all that came before it in its lane, whether that signalled or not.
    fn announce(&mut self, event: Event) {
        if let Some((_, known)) = self.awaited.get_mut(&event) {
            known.clone_from(&self.clocks[event.lane]);
            known[event.lane] = event.slot + 1;
        }
    }

    fn race(&mut self, access: &Access, now: Event) -> Option<Finding> {
        let (core, known) = (self.core, &self.clocks[now.lane]);
        let is_in_order =
            now.lane == Engine::Pe as Lane || core.engine_of(now.lane) as Lane != now.lane;
        let is_over = |past: Event, wrote: bool| {
            past.slot < known[past.lane]
                || past.lane == now.lane
                    && (is_in_order
                        || wrote && access.writes
                        || now.slot - past.slot >= SAFE_DISTANCE)
        };
        let excuse = |past: &Past| {
            let engine = core.engine_of(past.event.lane) as Lane;
            past.access.actor == Actor::Either && past.event.slot < known[engine]
        };
        let (past, bytes) = self.history.conflict(access, is_over, excuse)?;

        let verb = |access: &Access| if access.writes { "writes" } else { "reads" };
        let partitions = access.span.partitions & past.access.span.partitions;
        let message = format!(
            "in {}, {} {} and {} {} {}, and no wait orders them",
            core.name(),
            past.event.describe(core),
            verb(&past.access),
            now.describe(core),
            verb(access),
            place(core, access.span.buffer, partitions, bytes),
        );
        Some(core.locate(now.position(core), Code::Race.found(message)))
    }
}

fn join(clock: &mut Clock, other: &Clock) {
    clock.iter_mut().zip(other).for_each(|(known, other)| *known = (*known).max(*other));
}

/// It names the first run of partitions.
fn place(core: &Core<'_>, buffer: usize, partitions: u128, bytes: Range<i64>) -> String {
    let (name, first) = (core.variables.buffers[buffer].name, partitions.trailing_zeros());
    let partitions = match (partitions >> first).trailing_ones() {
        _ if buffer >= OnChip::ALL.len() => String::new(),
        1 => format!(" in partition {first}"),
        count => format!(" in partitions {first} to {}", first + count - 1),
    };
    format!("bytes {:#x}..{:#x} of {name}{partitions}", bytes.start, bytes.end)
}
