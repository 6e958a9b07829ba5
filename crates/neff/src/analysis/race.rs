//! Two accesses to the same bytes, one of them a write, that nothing orders. It uses vector clocks.
//!
//! The rules are those that the compiler keeps to, and were not measured on a chip.

use std::ops::{ControlFlow, Range};
use std::rc::Rc;

use foldhash::{HashMap, HashMapExt};
use smallvec::SmallVec;

use super::footprint::{Actor, Footprint};
use super::history::{History, Past};
use super::signals::{Event, Signals};
use super::span::Span;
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
/// Real files have a few, all harmless.
const MAX_RACES: usize = 1 << 16;

/// Two accesses that nothing orders, as they came in the order that was walked.
pub struct Race {
    earlier: Rc<Past>,
    later: Rc<Past>,
    /// Some that they share.
    bytes: Range<i64>,
}

/// When a race can change a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stake {
    /// The bytes are computed with.
    Certain,
    /// This slot moves them while they are written.
    IfCopyIsUsed(Position),
    /// Both write them, and this slot is the later.
    IfResultIsUsed(Position),
}

impl Race {
    pub fn stake(&self, core: &Core<'_>) -> Stake {
        let both = [&self.earlier, &self.later];
        match both.into_iter().find(|past| !past.access.writes) {
            Some(reader) if reader.access.only_moves() => {
                Stake::IfCopyIsUsed(reader.event.position(core))
            }
            None if both.iter().any(|writer| writer.access.only_moves()) => {
                Stake::IfResultIsUsed(self.position(core))
            }
            _ => Stake::Certain,
        }
    }

    /// That of the later access.
    pub fn position(&self, core: &Core<'_>) -> Position {
        self.later.event.position(core)
    }

    /// The earlier one first.
    pub fn spans(&self) -> [&Span; 2] {
        [&self.earlier.access.span, &self.later.access.span]
    }

    /// That of an access that writes.
    pub fn written(&self) -> &Span {
        let writer = if self.earlier.access.writes { &self.earlier } else { &self.later };
        &writer.access.span
    }

    pub fn finding(&self, core: &Core<'_>) -> Finding {
        let describe = |past: &Past| {
            let verb = if past.access.writes { "writes" } else { "reads" };
            format!("{} {verb}", past.event.describe(core))
        };
        let [earlier, later] = self.spans();
        let message = format!(
            "in {}, {} and {} {}, and no wait orders them",
            core.name(),
            describe(&self.earlier),
            describe(&self.later),
            place(core, later.buffer, earlier.partitions & later.partitions, self.bytes.clone()),
        );
        core.locate(self.position(core), Code::Race.found(message))
    }
}

/// For each lane, the first slot that is not known to be done.
type VectorClock = Vec<usize>;

/// An event that something waits for.
#[derive(Default)]
struct Signal {
    /// How many waits for it are still to come.
    waits: usize,
    /// What was known at it.
    known: VectorClock,
}

pub struct Check<'a> {
    core: &'a Core<'a>,
    signals: &'a Signals,
    clocks: Vec<VectorClock>,
    awaited: HashMap<Event, Signal>,
    history: History,
    /// The bytes that the history may take.
    room: u64,
    /// For each queue: its last transfer to an output, and that buffer.
    last_outputs: Vec<Option<(Event, usize)>>,
    /// For each engine: its last slot that worked on what it had loaded.
    last_users: [usize; ENGINES],
    /// Those found so far, harmless ones among them.
    pub races: Vec<Race>,
}

impl<'a> Check<'a> {
    pub fn new(core: &'a Core<'a>, signals: &'a Signals, room: u64) -> Self {
        let mut awaited = HashMap::<_, Signal>::new();
        let mut budget = BUDGET;
        for at in core.positions() {
            signals
                .needed_by(at)
                .for_each(|(_, event)| awaited.entry(event).or_default().waits += 1);
            budget += BUDGET_PER_SLOT;
        }
        let lanes = core.lanes().min(MAX_LANES);
        let clocks = vec![vec![0; lanes]; lanes];
        let history = History::new(core, budget);
        Self {
            core,
            signals,
            clocks,
            awaited,
            history,
            room,
            last_outputs: vec![None; lanes],
            last_users: [0; _],
            races: Vec::new(),
        }
    }

    /// Takes the slots in an order in which they can run.
    pub fn step(&mut self, at: Position, footprint: Footprint) -> Lowered<()> {
        let engine = at.engine as Lane;
        let slot = at.slot;
        let Some(sync) = self.signals.sync(at) else { return Ok(()) };
        if self.core.lanes() > MAX_LANES {
            return unsupported!("more than {MAX_LANES} engines and queues");
        }
        for (_, event) in self.signals.needed_by(at) {
            if let Some(Signal { waits, known }) = self.awaited.get_mut(&event) {
                join(&mut self.clocks[engine], known);
                *waits -= 1;
                if *waits == 0 {
                    self.awaited.remove(&event);
                }
            }
        }
        // A transfer starts after its trigger's waits, and not after the engine's earlier work.
        let queue = sync.transfer.map(|transfer| transfer.queue);
        if let Some(queue) = queue
            && let Ok([clock, known]) = self.clocks.get_disjoint_mut([queue, engine])
        {
            join(clock, known);
        }

        if footprint.uses_loaded {
            self.last_users[engine] = slot;
        }

        let accesses = footprint.accesses.into_iter().map(|access| {
            let lane = match access.actor {
                Actor::Engine | Actor::Mover | Actor::Loader => engine,
                Actor::Transfer | Actor::Either => queue.unwrap_or(engine),
            };
            Rc::new(Past { event: Event { lane, slot }, access })
        });
        let accesses: SmallVec<[_; 4]> = accesses.collect();
        // One race that is certain says all that there is to say of a slot.
        _ = accesses.iter().try_for_each(|now| self.find_races(now));
        for past in accesses {
            let buffer = past.access.span.buffer;
            let is_host = matches!(self.core.variables.buffers[buffer].content, Content::Host);
            if past.access.writes && is_host {
                self.last_outputs[past.event.lane] = Some((past.event, buffer));
            }
            self.history.add(past);
        }
        if self.history.budget == 0 || self.races.len() >= MAX_RACES {
            return unsupported!("this many accesses that are close together and not ordered");
        }
        if self.history.held_bytes > self.room {
            return unsupported!("this many accesses within the memory limit");
        }

        self.announce(Event { lane: engine, slot });
        queue.into_iter().for_each(|lane| self.announce(Event { lane, slot }));
        if sync.blocks {
            self.clocks[engine][engine] = slot + 1;
        }
        Ok(())
    }

    /// The host reads the outputs once every engine has ended.
    pub fn late_outputs(&self) -> impl Iterator<Item = Finding> {
        let Self { core, clocks, last_outputs, .. } = self;
        let is_awaited = move |event: Event| {
            clocks[..ENGINES].iter().any(|clock| event.slot < clock[event.lane])
        };
        let late =
            last_outputs.iter().copied().flatten().filter(move |&(event, _)| !is_awaited(event));
        late.map(|(event, buffer)| {
            let message = format!(
                "in {}, {} writes {}, but nothing waits for that write, so the host may read it too early",
                core.name(),
                event.describe(core),
                core.variables.buffers[buffer].name,
            );
            core.locate(event.position(core), Code::Race.found(message))
        })
    }

    /// An update tells of all that came before it in its lane, whether that signalled or not.
    fn announce(&mut self, event: Event) {
        if let Some(Signal { known, .. }) = self.awaited.get_mut(&event) {
            known.clone_from(&self.clocks[event.lane]);
            known[event.lane] = event.slot + 1;
        }
    }

    /// Breaks at the first race that is certain.
    fn find_races(&mut self, now: &Rc<Past>) -> ControlFlow<()> {
        let core = self.core;
        let Event { lane, slot } = now.event;
        let known = &self.clocks[lane];
        let is_in_order = lane == Engine::Pe as Lane || core.engine_of(lane) as Lane != lane;
        let is_over = |past: Event, wrote: bool| {
            past.slot < known[past.lane]
                || past.lane == lane
                    && (is_in_order
                        || wrote && now.access.writes
                        || slot - past.slot >= SAFE_DISTANCE)
        };
        let is_over_early = |past: &Past| {
            let engine = core.engine_of(past.event.lane) as Lane;
            match past.access.actor {
                Actor::Either => past.event.slot < known[engine],
                Actor::Loader => engine == lane && past.event.slot < self.last_users[engine],
                Actor::Engine | Actor::Mover | Actor::Transfer => false,
            }
        };
        for (past, bytes) in self.history.conflicts(&now.access, &is_over) {
            if is_over_early(past) {
                continue;
            }
            let race = Race { earlier: past.clone(), later: now.clone(), bytes };
            let stake = race.stake(core);
            self.races.push(race);
            if stake == Stake::Certain || self.races.len() >= MAX_RACES {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }
}

fn join(clock: &mut VectorClock, other: &VectorClock) {
    clock.iter_mut().zip(other).for_each(|(known, other)| *known = (*known).max(*other));
}

/// It names the first run of partitions.
fn place(core: &Core<'_>, buffer: usize, partitions: u128, bytes: Range<i64>) -> String {
    let name = core.variables.buffers[buffer].name;
    let first = partitions.trailing_zeros();
    let partitions = match (partitions >> first).trailing_ones() {
        _ if buffer >= OnChip::ALL.len() => String::new(),
        1 => format!(" in partition {first}"),
        count => format!(" in partitions {first} to {}", first + count - 1),
    };
    format!("bytes {:#x}..{:#x} of {name}{partitions}", bytes.start, bytes.end)
}
