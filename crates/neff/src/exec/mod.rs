//! Runs a NEFF's machine code on the host. No result has been compared with a chip's.

mod admit;
mod alu;
mod band;
mod bulk;
mod dma;
mod fresh;
mod function;
mod machine;
mod memory;
mod number;
mod search;
mod statistics;
mod tensor;
mod vector;
mod watch;

use std::collections::HashMap;

use base::DType;

use self::machine::Machine;
use self::memory::{Budget, Memory};
pub use self::number::floats_as;
use crate::analysis::{Signals, order};
use crate::executable::step::{Position, Unsupported};
use crate::executable::variables::Content;
use crate::{Core, Engine, Executable, Finding, Runtime, Target};

/// What a run may take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For the memory that it touches, and as much again for one instruction's operands.
    pub memory_bytes: u64,
    /// An element that is read or written is one step, and so are sixteen multiply-accumulates.
    pub work: u64,
}

/// Why a run did not start, or did not end.
#[derive(Clone, Debug)]
pub enum Error {
    /// It would not load, would hang, or has an operand outside the chip's memory.
    Invalid(Vec<Finding>),
    /// It has things whose meaning is not known: the first of each kind.
    Unsupported(Vec<String>),
    /// With these inputs an index or an address is out of range; or it uses state that was never set.
    Fault(String),
    /// See [`Limits::memory_bytes`].
    Memory(String),
    /// See [`Limits::work`].
    Work(String),
}

impl Error {
    fn at(self, core: &Core<'_>, at: Position) -> Self {
        let place = |text| format!("{} {}: {text}", core.name(), core.describe(at));
        match self {
            Self::Unsupported(texts) => Self::Unsupported(texts.into_iter().map(place).collect()),
            Self::Fault(text) => Self::Fault(place(text)),
            Self::Memory(text) => Self::Memory(place(text)),
            Self::Invalid(_) | Self::Work(_) => self,
        }
    }
}

impl From<Unsupported> for Error {
    fn from(Unsupported(what): Unsupported) -> Self {
        Self::Unsupported(vec![format!("npukit cannot run {what}")])
    }
}

/// What an instruction, or one descriptor of its transfer, has written.
pub struct Written {
    /// `Uint8` for a transfer that names no type.
    pub dtype: DType,
    /// Channels and elements; or for a transfer, elements alone.
    pub shape: Vec<u64>,
    /// In the order in which they were written.
    pub data: Vec<u8>,
}

/// Watches a run.
pub trait Observer {
    /// What ends a run early.
    type Error: From<Error>;

    /// Whether to look for the first NaN or infinity.
    fn seeks_non_finite(&self) -> bool;

    /// Whether [`Observer::done`] is to get what a slot wrote.
    fn traces(&self, core: &Core<'_>, at: Position) -> bool;

    /// Called after each slot.
    fn done(
        &mut self,
        core: &Core<'_>,
        at: Position,
        written: Vec<Written>,
    ) -> Result<(), Self::Error>;
}

/// The end of a run.
pub struct Outcome {
    /// The bytes of each output, by name.
    pub outputs: HashMap<String, Vec<u8>>,
    /// Describes the first instruction that made a NaN or an infinity out of finite data.
    pub first_non_finite: Option<String>,
}

/// A file whose every instruction is understood, with an order in which they can run.
pub struct Simulation<'a> {
    executable: &'a Executable,
    cores: Vec<(Core<'a>, Vec<Position>)>,
    limits: Limits,
}

impl<'a> Simulation<'a> {
    /// The file must have been read with its constants.
    pub fn new(executable: &'a Executable, limits: Limits) -> Result<Self, Error> {
        Self::ordered(executable, limits, order::in_turn())
    }

    /// `choose` picks one of the engines that can go on, and for how many slots at most.
    pub fn ordered(
        executable: &'a Executable,
        limits: Limits,
        mut choose: impl FnMut(&[Engine]) -> (Engine, usize),
    ) -> Result<Self, Error> {
        executable.programs(false).map_err(|error| match error {
            crate::Error::Invalid(finding) => Error::Invalid(vec![*finding]),
            other => Error::Fault(other.to_string()),
        })?;
        let mut faults = executable.neff.check(&Runtime::default());
        faults.retain(Finding::is_error);
        if !faults.is_empty() {
            return Err(Error::Invalid(faults));
        }
        admit::model(&executable.neff.model, limits)?;

        let (mut cores, mut work) = (Vec::new(), 0_u64);
        for subgraph in &executable.neff.model.subgraphs {
            let core = Core::new(executable, subgraph)?;
            if core.chip(None) == Target::Mariana {
                return Err(Unsupported("the instruction set of Trn3".into()).into());
            }
            work = work.saturating_add(admit::core(&core, limits)?);
            let signals =
                Signals::new(&core).map_err(|(at, what)| Error::from(what).at(&core, at))?;
            let order = order::find(&core, &signals, &mut choose).map_err(Error::Invalid)?;
            cores.push((core, order));
        }
        if work > limits.work {
            let limit = limits.work;
            return Err(Error::Work(format!(
                "one run takes {work} steps, past the limit of {limit}"
            )));
        }
        Ok(Self { executable, cores, limits })
    }

    /// Its cores, in the order in which they run.
    pub fn cores(&self) -> impl Iterator<Item = &Core<'a>> {
        self.cores.iter().map(|(core, _)| core)
    }

    /// The slots of all cores.
    pub fn slots(&self) -> u64 {
        self.cores.iter().map(|(_, order)| order.len() as u64).sum()
    }

    /// Runs each core in turn. `inputs` has the bytes of each input, by name.
    pub fn run<O: Observer>(
        &self,
        inputs: &[(&str, &[u8])],
        observer: &mut O,
    ) -> Result<Outcome, O::Error> {
        let model = &self.executable.neff.model;
        let aliases: HashMap<_, _> = model.alias_pairs().collect();
        let budget = Budget::new(self.limits.memory_bytes);
        let mut shared = HashMap::new();
        for (name, data) in inputs {
            shared.insert(aliases.get(name).copied().unwrap_or(name), Memory::holding(data));
        }

        let mut first_non_finite = None;
        for (core, order) in &self.cores {
            let seeks = observer.seeks_non_finite() && first_non_finite.is_none();
            let mut machine = Machine::new(core, &mut shared, &budget, seeks)?;
            for &at in order {
                let written =
                    machine.step(at, observer.traces(core, at)).map_err(|it| it.at(core, at))?;
                if let Some(what) = machine.take_non_finite() {
                    first_non_finite =
                        Some(format!("{} {} {what}", core.name(), core.describe(at)));
                }
                observer.done(core, at, written)?;
            }
            for (buffer, memory) in core.variables.buffers.iter().zip(machine.into_memories()) {
                match buffer.content {
                    Content::Host => _ = shared.insert(buffer.name, memory),
                    _ => memory.release(&budget),
                }
            }
        }

        let outputs = model.outputs().into_iter().map(|output| {
            let memory = shared.remove(output.name.as_str()).unwrap_or_default();
            (output.name, memory.into_bytes(output.bytes as usize))
        });
        Ok(Outcome { outputs: outputs.collect(), first_non_finite })
    }
}
