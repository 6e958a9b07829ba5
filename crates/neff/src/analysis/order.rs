//! An order in which a core's slots can run, or the waits that nothing satisfies.

use super::signals::{Event, Signals};
use crate::executable::step::{Count, Position};
use crate::{Code, Core, Engine, Finding};

/// Has each engine run until it must wait.
pub fn in_turn() -> impl FnMut(&[Engine]) -> (Engine, usize) {
    |ready| (ready[0], usize::MAX)
}

/// `choose` picks one of the engines that can go on, and for how many slots at most. A transfer is
/// done at once. Whether there is an order does not depend on the choices.
pub fn find(
    core: &Core<'_>,
    signals: &Signals,
    mut choose: impl FnMut(&[Engine]) -> (Engine, usize),
) -> Result<Vec<Position>, Vec<Finding>> {
    let mut state = State { signals, next: [0; 5], semaphores: [0; 256] };
    let (mut order, mut ready) = (Vec::new(), Vec::new());
    loop {
        ready.clear();
        ready.extend(Engine::ALL.into_iter().filter(|&engine| state.is_ready(engine)));
        if ready.is_empty() {
            break;
        }
        let (engine, slots) = choose(&ready);
        order.extend(std::iter::from_fn(|| state.step(engine)).take(slots));
    }

    let stuck = Engine::ALL.into_iter().filter_map(|engine| Some((engine, state.unmet(engine)?)));
    let mut stuck: Vec<_> = stuck.collect();
    // A count that is never reached comes first, since the other engines only wait behind it.
    stuck.sort_by_key(|(_, wait)| wait.value <= signals.total(wait.semaphore));
    match stuck.is_empty() {
        true => Ok(order),
        false => {
            Err(stuck.iter().map(|&(engine, wait)| state.explain(core, engine, wait)).collect())
        }
    }
}

struct State<'a> {
    signals: &'a Signals,
    next: [usize; 5],
    semaphores: [u64; 256],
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
        let sync = self.signals.sync(at).filter(|_| self.unmet(engine).is_none())?;
        for (_, update) in sync.all_updates(engine) {
            self.semaphores[usize::from(update.semaphore)] += update.value;
        }
        self.next[engine as usize] += 1;
        Some(at)
    }

    fn explain(&self, core: &Core<'_>, engine: Engine, wait: Count) -> Finding {
        let (Count { semaphore, value }, at) = (wait, self.at(engine));
        let (reached, total) =
            (self.semaphores[usize::from(semaphore)], self.signals.total(semaphore));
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
