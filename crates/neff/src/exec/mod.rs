//! Runs a NEFF's machine code on the host. No result has been compared with a chip's.

mod activation;
mod admit;
mod alu;
mod band;
mod blame;
mod copier;
mod dma;
mod exchange;
mod execution;
mod float8;
mod fresh;
mod function;
mod machine;
mod memory;
mod number;
mod operands;
mod random;
mod rank;
mod row;
mod running;
mod search;
mod statistics;
mod strays;
mod tensor;
mod unwritten;
mod vector;
mod watch;

use std::collections::HashMap;
use std::sync::OnceLock;

use base::{DType, Workers};

pub use self::blame::Change;
use self::execution::Execution;
use self::memory::{Blank, Budget};
pub use self::number::{floats_as, floats_of};
pub use self::random::Random;
use self::rank::Rank;
use self::strays::StrayLog;
pub use self::strays::{FunctionFault, FunctionFaults};
use self::watch::Sought;
use crate::analysis::prove_cores;
use crate::analysis::schedule::{self, Scope, Stop};
use crate::analysis::unwritten::OrderedCore;
use crate::executable::step::{Position, Unsupported};
use crate::{Code, Core, Executable, Finding};

/// The largest instance has far fewer cores, and each rank takes some memory before it starts.
pub const MAX_RANKS: usize = 1024;
/// Each thread converts all of a product's moving operand, so more would gain little.
const MAX_THREADS: usize = 8;
/// A shorter program is examined sooner than a thread starts.
const SLOTS_WORTH_A_THREAD: u64 = 1000;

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
    /// It cannot be read, would hang, or has an operand outside the chip's memory.
    Invalid(Vec<Finding>),
    /// It has things whose meaning is not known: the first of each kind.
    Unsupported(Vec<String>),
    /// With these inputs, an index or an address takes a transfer out of its variable.
    OutOfRange(String),
    /// It uses state that was never set, or cannot go on with these inputs.
    Fault(String),
    /// See [`Limits::memory_bytes`].
    Memory(String),
    /// See [`Limits::work`].
    Work(String),
}

impl Error {
    fn at(self, core: &Core<'_>, at: Position) -> Self {
        self.after(&format!("{} {}", core.name(), core.describe(at)))
    }

    /// Puts the description of a slot in front.
    fn after(self, slot: &str) -> Self {
        let place = |text| format!("{slot}: {text}");
        match self {
            Self::Unsupported(texts) => Self::Unsupported(texts.into_iter().map(place).collect()),
            Self::OutOfRange(text) => Self::OutOfRange(place(text)),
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

    /// Called before each slot.
    fn enter_rank(&mut self, _rank: usize) {}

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
    /// Those of each rank.
    pub outputs: Vec<Outputs>,
    /// Its races, and why any could not be ruled out. With one, a chip may give other outputs.
    pub races: Vec<Finding>,
    /// Says how memory that nothing has written reaches an output.
    pub unwritten: Option<String>,
    /// Where an activation table could not give its function.
    pub function_faults: FunctionFaults,
    /// Describes the first instruction that made a NaN or an infinity out of finite data.
    pub first_non_finite: Option<String>,
}

/// The bytes of each output, by name.
pub type Outputs = HashMap<String, Vec<u8>>;

/// The bytes of each input, by name.
pub type Inputs<'a> = [(&'a str, &'a [u8])];

/// What a run starts from.
#[derive(Clone, Copy)]
pub struct Feed<'a> {
    /// The inputs of each rank.
    pub ranks: &'a [&'a Inputs<'a>],
    /// What the program's random numbers are.
    pub random: Random,
}

/// What holds for every run.
struct Examined {
    races: Vec<Finding>,
    may_give_out_unwritten: bool,
}

/// One pass through the program.
#[derive(Clone, Copy, Default)]
struct Pass<'a> {
    change: Option<Change<'a>>,
    blank: Blank,
    sought: Option<Sought>,
    is_traced: bool,
    strays: Option<&'a StrayLog>,
}

/// A file whose every instruction is understood.
pub struct Simulation<'a> {
    executable: &'a Executable,
    cores: Vec<OrderedCore<'a>>,
    /// Whether data flow can follow the cores' orders. With loops they have none, and cores that
    /// cooperate do not run one after the other.
    is_followable: bool,
    limits: Limits,
    /// Of one rank, with each slot counted once.
    work: u64,
    shuffle: Option<u64>,
    /// Worked out beside the first run.
    examined: OnceLock<Examined>,
}

impl<'a> Simulation<'a> {
    /// The file must have been read with its constants. Whether it would load is for
    /// [`Neff::check`](crate::Neff::check) to say.
    pub fn new(executable: &'a Executable, limits: Limits) -> Result<Self, Error> {
        executable.programs(false).map_err(|error| match error {
            crate::Error::Invalid(finding) => Error::Invalid(vec![*finding]),
            other => Error::Fault(other.to_string()),
        })?;
        admit::model(&executable.neff.model, limits)?;

        let mut cores = Vec::new();
        let mut work = 0_u64;
        for subgraph in &executable.neff.model.subgraphs {
            let core = Core::new(executable, subgraph)?;
            work = work.saturating_add(admit::core(&core, limits)?);
            cores.push((core, Vec::new()));
        }
        let mut this = Self {
            executable,
            cores,
            is_followable: false,
            limits,
            work,
            shuffle: None,
            examined: OnceLock::new(),
        };
        this.admit_ranks(this.ranks().unwrap_or(1))?;
        if !this.has_loops() {
            let cores = Vec::from_iter(this.cores());
            let stopped =
                |stop| stopped(stop, &cores).unwrap_or_else(|(_, what)| Error::from(what));
            let order = schedule::order(&cores, Scope::OneRank).map_err(stopped)?;
            this.is_followable = !cores.iter().any(|core| core.cooperates());
            order.into_iter().for_each(|turn| this.cores[turn.core()].1.push(turn.at()));
        }
        Ok(this)
    }

    /// Has ranks, cores and engines take turns at random. That changes no output of a program
    /// that is free of races.
    #[must_use]
    pub fn shuffled(self, seed: u64) -> Self {
        Self { shuffle: Some(seed), ..self }
    }

    /// Whether its outputs may depend on [`Feed::random`].
    pub fn draws_random_numbers(&self) -> bool {
        self.cores().any(Core::draws_random_numbers)
    }

    /// How many ranks run it together: 1 if it has no collectives. `None` if it has some, and leaves
    /// the number to whoever loads it.
    pub fn ranks(&self) -> Option<usize> {
        if !self.cores().any(Core::has_collectives) {
            return Some(1);
        }
        let stated = self.cores().map(|core| core.subgraph.world_size()).max();
        stated.filter(|&ranks| ranks > 0).map(|ranks| ranks.try_into().unwrap_or(usize::MAX))
    }

    fn admit_ranks(&self, ranks: usize) -> Result<(), Error> {
        if !(1..=MAX_RANKS).contains(&ranks) {
            return Err(Unsupported(format!("{ranks} ranks, but only 1 to {MAX_RANKS}")).into());
        }
        match (self.work.saturating_mul(ranks as u64), self.limits.work) {
            (work, limit) if work <= limit => Ok(()),
            (work, limit) => {
                Err(Error::Work(format!("one run takes {work} steps, past the limit of {limit}")))
            }
        }
    }

    fn has_loops(&self) -> bool {
        self.cores().any(Core::has_loops)
    }

    /// The cores of one rank.
    pub fn cores(&self) -> impl Iterator<Item = &Core<'a>> {
        self.cores.iter().map(|(core, _)| core)
    }

    /// The slots of one rank.
    pub fn slots(&self) -> u64 {
        self.cores().map(|core| core.slot_count() as u64).sum()
    }

    /// The steps that one rank takes, if it has no loops. See [`Limits::work`].
    pub fn work(&self) -> u64 {
        self.work
    }

    /// Runs every rank to its end.
    pub fn run<O: Observer>(&self, feed: Feed<'_>, observer: &mut O) -> Result<Outcome, O::Error> {
        let sought = observer.seeks_non_finite().then_some(Sought::NanOrInfinity);
        let strays = StrayLog::default();
        let pass = Pass { sought, is_traced: true, strays: Some(&strays), ..Pass::default() };
        let (outputs, first_non_finite) = self.while_proving(|| self.pass(feed, pass, observer))?;
        let examined = self.examined();
        let unwritten = if examined.may_give_out_unwritten {
            self.trace_unwritten(feed, &outputs, observer)?
        } else {
            None
        };
        let function_faults = self.function_faults(feed, &outputs, &strays, observer)?;
        Ok(Outcome {
            outputs,
            races: examined.races.clone(),
            unwritten,
            function_faults,
            first_non_finite,
        })
    }

    /// Runs again, to describe the first instruction that makes a NaN out of data that has none.
    pub fn first_nan<O: Observer>(
        &self,
        feed: Feed<'_>,
        observer: &mut O,
    ) -> Result<Option<String>, O::Error> {
        let pass = Pass { sought: Some(Sought::Nan), ..Pass::default() };
        let (_, maker) = self.pass(feed, pass, observer)?;
        Ok(maker)
    }

    /// Does `work`, while another thread starts on the proof that every run needs, if that pays.
    pub fn while_proving<T>(&self, work: impl FnOnce() -> T) -> T {
        let workers = Workers::available();
        let is_long = self.examined.get().is_none() && self.slots() >= SLOTS_WORTH_A_THREAD;
        if !is_long || workers == Workers::INLINE {
            return work();
        }
        workers.beside(|| self.examined(), work).1
    }

    fn examined(&self) -> &Examined {
        self.examined.get_or_init(|| self.examine())
    }

    fn examine(&self) -> Examined {
        let mut races = prove_cores(&Vec::from_iter(self.cores())).findings;
        // A run itself checks the addresses that data chooses.
        races.retain(|finding| !finding.is(Code::Unchecked));
        Examined { races, may_give_out_unwritten: self.may_give_out_unwritten() }
    }

    /// The outputs, and the first instruction that made what is sought.
    fn pass<O: Observer>(
        &self,
        feed: Feed<'_>,
        pass: Pass<'_>,
        observer: &mut O,
    ) -> Result<(Vec<Outputs>, Option<String>), O::Error> {
        self.admit_ranks(feed.ranks.len())?;
        let model = &self.executable.neff.model;
        let cores = Vec::from_iter(self.cores());
        let budget = Budget::new(self.limits.memory_bytes);
        let crew = Workers::available().at_most(MAX_THREADS).crew();
        let mut ranks = Vec::new();
        for number in 0..feed.ranks.len() {
            ranks.push(Rank::new(number, model, &cores, feed, &budget, &crew, pass)?);
        }
        let mut execution = Execution {
            cores: &cores,
            ranks,
            pass,
            limits: self.limits,
            work: self.has_loops().then_some(0),
            maker: None,
            observer,
        };
        schedule::run(&cores, Scope::Ranks(feed.ranks.len()), self.shuffle, &mut execution)
            .map_err(|stop| stopped(stop, &cores).map_or_else(|error| error, O::Error::from))?;
        let outputs = execution.ranks.into_iter().map(|rank| rank.into_outputs(model, pass));
        Ok((outputs.collect(), execution.maker))
    }
}

/// Why the scheduler stopped, unless its driver failed.
fn stopped<E>(stop: Stop<E>, cores: &[&Core<'_>]) -> Result<Error, E> {
    match stop {
        Stop::Stuck(findings) => Ok(Error::Invalid(findings)),
        Stop::Unsupported(place, what) => Ok(Error::from(what).at(cores[place.core], place.at)),
        Stop::Failed(error) => Err(error),
    }
}
