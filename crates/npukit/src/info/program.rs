//! What only an ExecuTorch program has, as a report has it.

use std::collections::BTreeMap;

use ethosu::import::pte::{Delegate, ExecuTorchProgram, Method};
use serde::Serialize;

/// An ExecuTorch program. The rest of a report is about one of its methods.
#[derive(Clone, Debug, Serialize)]
pub struct ProgramInfo {
    /// That method's name.
    pub method: String,
    /// All the methods, in the file's order.
    pub methods: Vec<MethodInfo>,
    /// That method's delegates, in the order in which it calls them.
    pub delegates: Vec<DelegateInfo>,
    /// What ExecuTorch's own runtime must be given for it.
    pub runner_memory: RunnerMemory,
    /// How many cases a `.bpte` has for it.
    pub test_cases: usize,
}

/// One method. `FILE#NAME` is a path to it.
#[derive(Clone, Debug, Serialize)]
pub struct MethodInfo {
    /// Such as `forward`.
    pub name: String,
    /// Its NPU parts and CPU operators.
    pub steps: usize,
    /// What it returns, if it is only a number such as a scale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constant: Option<f64>,
}

/// One call of a delegate. `FILE#delegateN` is a path to it.
#[derive(Clone, Debug, Serialize)]
pub struct DelegateInfo {
    /// Such as `EthosUBackend`.
    pub backend: String,
    /// `None` for another backend.
    pub target: Option<String>,
    /// Vela's command line, if the export recorded it.
    pub compile_flags: Option<String>,
    /// Every compile spec that is text.
    pub specs: BTreeMap<String, String>,
    /// The length of its region 1.
    pub scratch_bytes: u64,
    /// The length of its region 2, which is worked out from its commands.
    pub fast_scratch_bytes: u64,
    /// The length of its region 5, which it keeps between calls.
    pub state_bytes: u64,
}

/// The memory of a method in ExecuTorch's runtime, less the runtime's own bookkeeping.
#[derive(Clone, Debug, Serialize)]
pub struct RunnerMemory {
    /// The arenas for its tensors.
    pub planned_bytes: Vec<u64>,
    /// The largest scratch that a delegate takes from the temporary allocator.
    pub scratch_bytes: u64,
    /// The largest fast scratch, for `ethosu_fast_scratch`.
    pub fast_scratch_bytes: u64,
    /// What all the delegates keep between runs.
    pub state_bytes: u64,
    /// Their sum.
    pub total_bytes: u64,
}

pub fn describe(program: &ExecuTorchProgram) -> ProgramInfo {
    let method = |Method { name, graph, constant, .. }: &Method| MethodInfo {
        name: name.clone(),
        steps: graph.steps.len(),
        constant: *constant,
    };
    let chosen = &program.methods[program.chosen];
    ProgramInfo {
        method: chosen.name.clone(),
        methods: program.methods.iter().map(method).collect(),
        delegates: chosen.delegates.iter().map(describe_delegate).collect(),
        runner_memory: runner_memory(program),
        test_cases: program.cases.len(),
    }
}

fn describe_delegate(delegate: &Delegate) -> DelegateInfo {
    let specs = BTreeMap::from_iter(delegate.specs.iter().cloned());
    DelegateInfo {
        backend: delegate.backend.clone(),
        target: delegate.npu.map(|npu| npu.to_string()),
        compile_flags: specs.get("compile_flags").cloned(),
        specs,
        scratch_bytes: delegate.scratch_bytes,
        fast_scratch_bytes: delegate.fast_scratch_bytes,
        state_bytes: delegate.state_bytes,
    }
}

pub fn runner_memory(program: &ExecuTorchProgram) -> RunnerMemory {
    let Method { delegates, arena_bytes, state_bytes, .. } = &program.methods[program.chosen];
    let unplanned = delegates.iter().filter(|delegate| !delegate.has_planned_scratch);
    let scratch_bytes = unplanned.map(|delegate| delegate.scratch_bytes).max().unwrap_or(0);
    let fast_scratch_bytes =
        delegates.iter().map(|delegate| delegate.fast_scratch_bytes).max().unwrap_or(0);
    let parts = [scratch_bytes, fast_scratch_bytes, *state_bytes];
    RunnerMemory {
        planned_bytes: arena_bytes.clone(),
        scratch_bytes,
        fast_scratch_bytes,
        state_bytes: *state_bytes,
        total_bytes: arena_bytes.iter().copied().chain(parts).fold(0, u64::saturating_add),
    }
}
