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

use std::collections::HashMap;

pub use bundle::{Case, Sample};
use calls::{Action, Call, Calls};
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

/// Why a program could not be read.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The file is cut short or contradicts itself, in the way that the text says.
    #[error("{0}")]
    Damaged(String),
    /// The [`Lookup`] has no data for this key.
    #[error("its data with the key {0} is kept in a .ptd")]
    MissingData(String),
    /// The data that was found for this key is not what the key is the hash of.
    #[error("the data with the key {0} does not have that SHA-256")]
    WrongData(String),
    /// No method and no Ethos-U delegate has this name.
    #[error("it has no part named {0}")]
    NoSuchPart(String),
}

/// The methods of a `.pte` or a `.bpte`.
pub struct ExecuTorchProgram {
    /// In the file's order.
    pub methods: Vec<Method>,
    /// The index of the method that was asked for.
    pub chosen: usize,
    /// The test cases that a `.bpte` has for the chosen method.
    pub cases: Vec<Case>,
    /// Whether some data from a `.ptd` could not be checked against its key, because the delegate
    /// does not record the tag that is hashed with it.
    pub has_unchecked_data: bool,
}

/// One entry point of a program.
pub struct Method {
    /// Such as `forward`.
    pub name: String,
    /// Its instructions as steps.
    pub graph: Graph,
    /// What a method with no instructions returns, if that is one number.
    pub constant: Option<f64>,
    /// In the order in which they are called.
    pub delegates: Vec<Delegate>,
    /// The size of each arena that the compiler planned for ExecuTorch's runtime.
    pub arena_bytes: Vec<u64>,
    /// Whether it has a jump or a move, so that its steps are not simply taken in order.
    pub has_control_flow: bool,
    /// The bytes that its delegates keep between runs. Each has a buffer of its own.
    pub state_bytes: u64,
    /// Why the graph's states do not cover all of those bytes. `None` if they do.
    pub state_obstacle: Option<&'static str>,
}

/// A part of a method that was handed to a backend.
#[derive(Default)]
pub struct Delegate {
    /// Such as `EthosUBackend`.
    pub backend: String,
    /// The key and the value of each compile spec that is text.
    pub specs: Vec<(String, String)>,
    /// `None` for another backend.
    pub npu: Option<Accelerator>,
    /// The size of its working memory.
    pub scratch_bytes: u64,
    /// The size of its second working memory, which must be in SRAM.
    pub fast_scratch_bytes: u64,
    /// The bytes that it keeps between calls.
    pub state_bytes: u64,
    /// Whether its scratch lies in the method's planned arenas.
    pub has_planned_scratch: bool,
}

/// Whether a file that starts with these bytes is one delegate's data, outside any program.
pub fn is_delegate(start: &[u8]) -> bool {
    start.starts_with(blocks::FIRST.as_bytes())
}

/// Reads a `.pte`, a `.bpte`, or one delegate's data.
///
/// `part` chooses a method by its name, or one delegate of the main method as `delegateN`. The main
/// method is the default. It is `forward`, or else the first method that has instructions.
pub fn read(
    bytes: &Bytes,
    part: Option<&str>,
    lookup: Lookup<'_>,
) -> Result<ExecuTorchProgram, Error> {
    if is_delegate(bytes) {
        return alone::read(bytes, part);
    }
    let (program, suites) = bundle::open(bytes)?;
    let file = File::open(&program, lookup)?;
    let tables = Vec::from_iter(file.program.methods().into_iter().flatten());
    let main = find_method(&tables, MAIN_METHOD)
        .or_else(|| tables.iter().position(|&table| has_instructions(table)))
        .unwrap_or(0);
    let choice = choose(&tables, main, part)?;

    let constants = tables.iter().filter_map(|&table| Some((text(table.name()), constant(table)?)));
    let constants: HashMap<_, _> = constants.collect();
    let mut methods = Vec::new();
    for (index, &table) in tables.iter().enumerate() {
        let mut values = Values::read(&file, table)?;
        let mut calls = Calls::read(&file, table, &values)?;
        // The constants describe the inputs and the outputs of the main method only.
        let constant = |name: &str| if index == main { constants.get(name).copied() } else { None };
        lower::note_quantization(&calls, &mut values, constant);
        if index == choice.method
            && let Some(number) = choice.delegate
        {
            let no_such_part = || Error::NoSuchPart(part.unwrap_or_default().into());
            calls.keep_delegate(number).ok_or_else(no_such_part)?;
        }
        methods.push(Method::new(&file, table, &calls, &values)?);
    }
    let cases = match choice.delegate {
        None => bundle::cases(suites, &methods[choice.method].name, bytes)?,
        Some(_) => Vec::new(),
    };
    let has_unchecked_data = file.has_unchecked_data();
    Ok(ExecuTorchProgram { methods, chosen: choice.method, cases, has_unchecked_data })
}

/// The part of a program that was asked for.
struct Choice {
    method: usize,
    /// `None` for the whole method.
    delegate: Option<usize>,
}

fn choose(tables: &[schema::Method<'_>], main: usize, part: Option<&str>) -> Result<Choice, Error> {
    let Some(name) = part else {
        if tables.is_empty() {
            return Err(damaged("it has no method"));
        }
        return Ok(Choice { method: main, delegate: None });
    };
    if let Some(method) = find_method(tables, name) {
        return Ok(Choice { method, delegate: None });
    }
    let delegate = name.strip_prefix("delegate").and_then(|number| number.parse().ok());
    if delegate.is_none() || tables.is_empty() {
        return Err(Error::NoSuchPart(name.into()));
    }
    Ok(Choice { method: main, delegate })
}

fn find_method(tables: &[schema::Method<'_>], name: &str) -> Option<usize> {
    tables.iter().position(|table| text(table.name()) == name)
}

fn has_instructions(method: schema::Method<'_>) -> bool {
    calls::instructions(method).next().is_some()
}

impl Method {
    fn new(
        file: &File<'_>,
        table: schema::Method<'_>,
        calls: &Calls,
        values: &Values,
    ) -> Result<Self, Error> {
        let mut graph = lower::graph(file, calls, values)?;
        let states = calls.states();
        let state_obstacle = match states[..] {
            [] => None,
            [state] => state.add_to(&mut graph).err(),
            _ => Some("several delegates keep state, and a blob has one region for it"),
        };
        let arena_bytes = if calls.is_excerpt {
            Vec::new()
        } else {
            // Arenas are numbered from 1, so the first entry is not one.
            let sizes = table.arena_sizes().into_iter().flatten().skip(1);
            sizes.map(|bytes| bytes.max(0).unsigned_abs()).collect()
        };
        let is_control_flow = |call: &Call| matches!(call.action, Action::ControlFlow);
        Ok(Self {
            name: text(table.name()),
            graph,
            constant: constant(table),
            delegates: calls.list.iter().filter_map(Call::describe_delegate).collect(),
            arena_bytes,
            has_control_flow: calls.list.iter().any(is_control_flow),
            state_bytes: states.iter().map(|state| state.bytes).sum(),
            state_obstacle,
        })
    }
}

/// What a method with no instructions returns, if that is one number.
fn constant(method: schema::Method<'_>) -> Option<f64> {
    let outputs = method.outputs()?;
    if outputs.len() != 1 || has_instructions(method) {
        return None;
    }
    let value = method.values()?.iter().nth(outputs.get(0).try_into().ok()?)?;
    value::number(value)
}

fn damaged(fault: impl Into<String>) -> Error {
    Error::Damaged(fault.into())
}
