//! Takes each activation function from the set of tables that is loaded, as the chip does.

use std::ops::RangeInclusive;

use super::machine::Machine;
use super::strays::{Stray, StrayLog};
use super::{Error, function};
use crate::executable::functions::{FunctionSet, Table};
use crate::isa::Typed;
use crate::isa::enums::Func;
use crate::{Core, Engine, Position};

/// An angle that was reduced to within pi may be this share of itself further out, once it is
/// rounded to bfloat16. A table's last cubic still holds there.
const RANGE_MARGIN: f32 = 1.0 / 128.0;

/// What a core's activation engine is doing with its tables.
#[derive(Default)]
pub struct Activation<'a> {
    loaded: Option<&'a FunctionSet>,
    /// The current slot, if it is an `ACTIVATE` of a file with tables.
    slot: Option<Position>,
    /// Takes what the tables cannot answer.
    pub log: Option<&'a StrayLog>,
}

impl Machine<'_> {
    /// Comes before each slot. Which set is loaded is followed as the program runs, so that it
    /// holds across branches.
    pub fn follow_tables(&mut self, at: Position) -> Result<(), Error> {
        self.activation.slot = None;
        if at.engine != Engine::Act {
            return Ok(());
        }
        let sets = self.core.function_sets.all()?;
        if sets.is_empty() {
            return Ok(());
        }
        let lack = |name: String| {
            let names = Vec::from_iter(sets.iter().map(|set| &*set.name)).join(", ");
            Error::Fault(format!("it loads the tables of set {name}, and the engine has {names}"))
        };
        match self.core.typed(at) {
            Typed::ACTIVATE(_) => {
                self.activation.slot = Some(at);
                if let [only] = sets {
                    self.activation.loaded = Some(only);
                }
            }
            Typed::ACTIVATION_TABLE_LOAD(load) => {
                let set = sets.get(usize::from(load.act_table));
                self.activation.loaded = Some(set.ok_or_else(|| lack(load.act_table.to_string()))?);
            }
            Typed::PSEUDO_LOAD_ACT_FUNC_SET(load) => {
                let name = String::from_utf8_lossy(load.act_set_name);
                let set = sets.iter().find(|set| set.name == name);
                self.activation.loaded = Some(set.ok_or_else(|| lack(name.into()))?);
            }
            _ => {}
        }
        Ok(())
    }

    /// Replaces each value by a function of it. Gives the first stray, for [`Machine::note`].
    pub fn activate(&self, name: Func, values: &mut [f32]) -> Result<Option<Stray>, Error> {
        let formula = function::named(name)?;
        let Activation { loaded, slot, log } = self.activation;
        let Some(at) = slot else {
            formula(values);
            return Ok(None);
        };
        let Some(table) = loaded.map(|set| set.table(name)).transpose()?.flatten() else {
            if let Some(log) = log {
                log.note_missing(self.core, at, name, loaded.map(|set| &*set.name));
            }
            formula(values);
            return Ok(None);
        };
        if table.is_exact(formula) {
            formula(values);
            return Ok(None);
        }

        let strays = match (log, table.valid_range()) {
            (Some(_), Some(range)) => strays(name, table, &range, formula, values),
            _ => Vec::new(),
        };
        table.apply(values);
        if !strays.is_empty() && log.is_some_and(|log| log.corrects(self.core, at)) {
            strays.iter().for_each(|(index, stray)| values[*index] = stray.true_result);
        }
        Ok(strays.into_iter().next().map(|(_, first)| first))
    }

    /// Logs a stray of the current slot.
    pub fn note(&self, stray: Option<Stray>) {
        if let (Some(stray), Activation { slot: Some(at), log: Some(log), .. }) =
            (stray, &self.activation)
        {
            log.note(self.core, *at, &stray);
        }
    }
}

/// The inputs outside a table's range, each with its index. Zero, the infinities and NaN have
/// results of their own, and a NaN is the right result for the root of a negative number.
fn strays(
    function: Func,
    table: &Table,
    range: &RangeInclusive<f32>,
    formula: fn(&mut [f32]),
    inputs: &[f32],
) -> Vec<(usize, Stray)> {
    let low = range.start() - range.start().abs() * RANGE_MARGIN;
    let high = range.end() + range.end().abs() * RANGE_MARGIN;
    let is_outside =
        |input: f32| input.is_finite() & (input != 0.0) & !(low..=high).contains(&input);
    // With no early exit, so that the loop vectorises.
    if !inputs.iter().fold(false, |any, &input| any | is_outside(input)) {
        return Vec::new();
    }

    let [mut results, mut true_results] = [(); 2].map(|()| inputs.to_vec());
    table.apply(&mut results);
    formula(&mut true_results);
    let mut strays = Vec::new();
    let both = results.into_iter().zip(true_results);
    for (index, (&input, (result, true_result))) in inputs.iter().zip(both).enumerate() {
        let is_right = result == true_result || (result.is_nan() && true_result.is_nan());
        if is_outside(input) && !is_right {
            let range = range.clone();
            strays.push((index, Stray { function, range, input, result, true_result }));
        }
    }
    strays
}

impl Core<'_> {
    /// The functions, such as `exp`, that its instructions take from tables which only come close.
    pub fn approximated_functions(&self) -> Vec<String> {
        let sets = self.function_sets.all().unwrap_or_default();
        let mut used = Vec::new();
        for slot in 0..self.slots(Engine::Act) {
            if let Typed::ACTIVATE(fields) = self.typed(Position { engine: Engine::Act, slot })
                && !used.contains(&fields.func)
            {
                used.push(fields.func);
            }
        }
        used.retain(|&name| {
            let mut tables = sets.iter().filter_map(|set| set.table(name).ok().flatten());
            function::named(name).is_ok_and(|formula| tables.any(|table| !table.is_exact(formula)))
        });
        used.iter().map(Func::to_string).collect()
    }
}
