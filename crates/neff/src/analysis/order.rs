//! An order in which a core's slots can run, or the waits that nothing satisfies.

use super::signals::{Event, Signals};
use crate::executable::core::ENGINES;
use crate::executable::step::{Count, Position, SEMAPHORES};
use crate::{Code, Core, Engine, Finding};

/// Has each engine run until it must wait.
pub fn in_turn(ready: &[Engine]) -> (Engine, usize) {
    (ready[0], usize::MAX)
}

/// `choose` picks one of the engines that can go on, and for how many slots at most. A transfer is
/// done at once. Whether there is an order does not depend on the choices.
pub fn find(
    core: &Core<'_>,
    signals: &Signals,
    choose: &mut dyn FnMut(&[Engine]) -> (Engine, usize),
) -> Result<Vec<Position>, Vec<Finding>> {
    let mut state = State { signals, next: [0; _], semaphores: [0; _] };
    let mut order = Vec::with_capacity(core.slot_count());
    let mut ready = Vec::new();
    loop {
        ready.clear();
        ready.extend(Engine::ALL.into_iter().filter(|&engine| state.is_ready(engine)));
        if ready.is_empty() {
            break;
        }
        let (engine, slots) = choose(&ready);
        order.extend(std::iter::from_fn(|| state.step(engine)).take(slots));
    }

    // A count that is never reached comes first, since the other engines only wait behind it.
    let mut never_reached = Vec::new();
    let mut behind = Vec::new();
    for engine in Engine::ALL {
        let Some(wait) = state.unmet(engine) else { continue };
        let is_reachable = wait.value <= signals.total(wait.semaphore);
        let list = if is_reachable { &mut behind } else { &mut never_reached };
        list.push(state.explain(core, engine, wait));
    }
    never_reached.append(&mut behind);
    if never_reached.is_empty() { Ok(order) } else { Err(never_reached) }
}

struct State<'a> {
    signals: &'a Signals,
    next: [usize; ENGINES],
    semaphores: [u64; SEMAPHORES],
}

impl State<'_> {
    fn at(&self, engine: Engine) -> Position {
        Position { engine, slot: self.next[engine as usize] }
    }

    fn unmet(&self, engine: Engine) -> Option<Count> {
        let mut waits = self.signals.sync(self.at(engine))?.waits.into_iter().flatten();
        waits.find(|wait| self.semaphores[usize::from(wait.semaphore)] < wait.value)
    }

    fn is_ready(&self, engine: Engine) -> bool {
        self.signals.sync(self.at(engine)).is_some() && self.unmet(engine).is_none()
    }

    fn step(&mut self, engine: Engine) -> Option<Position> {
        let at = self.at(engine);
        let sync = self.signals.sync(at)?;
        if self.unmet(engine).is_some() {
            return None;
        }
        for (_, update) in sync.all_updates(engine) {
            self.semaphores[usize::from(update.semaphore)] += update.value;
        }
        self.next[engine as usize] += 1;
        Some(at)
    }

    fn explain(&self, core: &Core<'_>, engine: Engine, wait: Count) -> Finding {
        let Count { semaphore, value } = wait;
        let at = self.at(engine);
        let reached = self.semaphores[usize::from(semaphore)];
        let total = self.signals.total(semaphore);
        let is_to_come = |event: &Event| event.slot >= self.at(core.engine_of(event.lane)).slot;
        let updates = || self.signals.updates(semaphore);
        let cause = match (updates().last(), updates().find(is_to_come)) {
            (None, _) => "nothing raises it".into(),
            (_, Some(next)) if value <= total => {
                let raiser = self.signals.needed(wait).find(is_to_come).unwrap_or(next);
                let stuck = self.at(core.engine_of(raiser.lane));
                format!(
                    "{} would raise it, but {} is stuck at slot {}",
                    raiser.describe(core),
                    stuck.engine,
                    stuck.slot
                )
            }
            (Some(last), _) => {
                format!(
                    "all its updates add up to {total}, with the last from {}",
                    last.describe(core)
                )
            }
        };
        let message = format!(
            "{} {} waits for semaphore {semaphore} to reach {value}, and it stops at {reached}: {cause}",
            core.name(),
            core.describe(at),
        );
        core.locate(at, Code::Deadlock.found(message))
    }
}
