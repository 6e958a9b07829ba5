//! An ExecuTorch program whose methods call the Ethos-U backend.

mod alone;
mod blocks;
mod bundle;
mod calls;
mod delegate;
mod file;
mod key;
mod lower;
mod placement;
mod port;
#[allow(warnings, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
mod schema;
mod state;
mod value;

pub use bundle::{Case, Sample};
use calls::{Action, Calls};
pub use file::external_data;
use file::{File, text};
use value::Values;

use crate::Accelerator;
use crate::graph::{Bytes, Graph};

/// The compiler of a program's graphs, and of the blobs that are made from them.
pub const COMPILER: &str = "ExecuTorch";

const BACKEND: &str = "EthosUBackend";
const MAIN_METHOD: &str = "forward";

/// Gives the data that a program names by a key and keeps in a `.ptd`.
pub type Lookup<'a> = &'a dyn Fn(&[u8]) -> Option<Bytes>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Damaged(String),
    #[error("its data with the key {0} is kept in a .ptd")]
    MissingData(String),
    #[error("the data with the key {0} does not have that SHA-256")]
    WrongData(String),
    #[error("it has no part named {0}")]
    NoSuchPart(String),
}

pub struct Program {
    /// In the file's order.
    pub methods: Vec<Method>,
    /// The index of the one that was asked for.
    pub chosen: usize,
    /// Those that a `.bpte` has for it.
    pub cases: Vec<Case>,
    /// Whether a delegate names data by a key, and lacks the tag with which that could be checked.
    pub has_unchecked_data: bool,
}

pub struct Method {
    pub name: String,
    pub graph: Graph,
    /// What a method with no instructions returns, if that is one number.
    pub constant: Option<f64>,
    /// In the order in which they are called.
    pub delegates: Vec<Delegate>,
    /// The arenas that the compiler planned for ExecuTorch's runtime.
    pub arena_bytes: Vec<u64>,
    /// Whether it has a jump or a move, so that its steps are not simply taken in order.
    pub has_control_flow: bool,
    /// What its delegates keep between runs. Each has a buffer of its own.
    pub state_bytes: u64,
    /// Why the graph's states are not all of that, if they are not.
    pub state_obstacle: Option<&'static str>,
}

#[derive(Default)]
pub struct Delegate {
    pub backend: String,
    /// The compile specs that are text.
    pub specs: Vec<(String, String)>,
    /// `None` for another backend.
    pub npu: Option<Accelerator>,
    pub scratch_bytes: u64,
    pub fast_scratch_bytes: u64,
    pub state_bytes: u64,
    /// Whether its scratch lies in the method's planned arenas.
    pub has_planned_scratch: bool,
}

/// Whether a file that starts so is one delegate's data, outside any program.
pub fn is_delegate(start: &[u8]) -> bool {
    start.starts_with(blocks::FIRST.as_bytes())
}

/// `part` is a method's name or `delegateN`. With none: `forward`, or else the first method that
/// has instructions.
pub fn read(bytes: &Bytes, part: Option<&str>, lookup: Lookup<'_>) -> Result<Program, Error> {
    if is_delegate(bytes) {
        return alone::read(bytes, part);
    }
    let (program, suites) = bundle::open(bytes)?;
    let file = File::open(&program, lookup)?;
    let tables = Vec::from_iter(file.program.methods().into_iter().flatten());
    let named = |name: &str| tables.iter().position(|table| text(table.name()) == name);
    let has_work = |table: &schema::Method<'_>| calls::instructions(*table).next().is_some();
    let main = named(MAIN_METHOD).or_else(|| tables.iter().position(has_work)).unwrap_or(0);
    let no_such_part = |name: &str| Error::NoSuchPart(name.into());
    let (chosen, delegate) = match part.map(|name| (name, named(name))) {
        None if tables.is_empty() => return Err(damaged("it has no method")),
        None => (main, None),
        Some((_, Some(index))) => (index, None),
        Some((name, None)) => {
            let number = name.strip_prefix("delegate").and_then(|number| number.parse().ok());
            (main, Some(number.filter(|_| !tables.is_empty()).ok_or_else(|| no_such_part(name))?))
        }
    };

    let constants = tables.iter().filter_map(|&table| Some((text(table.name()), constant(table)?)));
    let constants: std::collections::HashMap<_, _> = constants.collect();
    let read_method = |(index, &table): (usize, &schema::Method<'_>)| {
        let mut values = Values::read(&file, table)?;
        let mut calls = Calls::read(&file, table, &values)?;
        lower::note_quantization(&calls, &mut values, |name| {
            constants.get(name).copied().filter(|_| index == main)
        });
        if let Some(number) = delegate.filter(|_| index == chosen) {
            calls.keep_delegate(number).ok_or_else(|| no_such_part(part.unwrap_or_default()))?;
        }
        let arenas =
            table.arena_sizes().into_iter().flatten().skip(1).filter(|_| !calls.is_excerpt);
        let mut graph = lower::graph(&file, &calls, &values)?;
        let states = calls.states();
        let state_obstacle = match states[..] {
            [] => None,
            [state] => state.add_to(&mut graph).err(),
            _ => Some("several delegates keep state, and a blob has one region for it"),
        };
        Ok(Method {
            name: text(table.name()),
            graph,
            state_bytes: states.iter().map(|state| state.bytes).sum(),
            state_obstacle,
            constant: constant(table),
            delegates: calls.list.iter().filter_map(|call| call.describe_delegate()).collect(),
            arena_bytes: arenas.map(|bytes| bytes.max(0).unsigned_abs()).collect(),
            has_control_flow: calls
                .list
                .iter()
                .any(|call| matches!(call.action, Action::ControlFlow)),
        })
    };
    let methods = tables.iter().enumerate().map(read_method).collect::<Result<Vec<_>, Error>>()?;
    let cases = bundle::cases(suites.filter(|_| delegate.is_none()), &methods[chosen].name, bytes)?;
    Ok(Program { methods, chosen, cases, has_unchecked_data: file.has_unchecked_data() })
}

fn constant(method: schema::Method<'_>) -> Option<f64> {
    let outputs = method
        .outputs()
        .filter(|it| it.len() == 1 && calls::instructions(method).next().is_none())?;
    let value = method.values()?.iter().nth(outputs.get(0).try_into().ok()?)?;
    value::number(value)
}

fn damaged(fault: impl Into<String>) -> Error {
    Error::Damaged(fault.into())
}
