//! What only an ExecuTorch program has.

use crate::info::{DelegateInfo, MethodInfo, ProgramInfo, RunnerMemory};
use crate::render::{Hint, Length, Table};
use crate::text::count;

const SHORT_LIST: usize = 12;

pub fn facts(table: &mut Table, program: &ProgramInfo, length: Length) {
    table.row(&["runner", &runner(&program.runner_memory)]);
    let methods = program.methods.iter().map(|each| method(each, each.name == program.method));
    list(table, "method", methods.collect(), length);
    list(table, "delegate", program.delegates.iter().enumerate().map(delegate).collect(), length);
    let flags = program.delegates.iter().flat_map(|delegate| &delegate.compile_flags);
    let mut flags = Vec::from_iter(flags.cloned());
    flags.dedup();
    list(table, "flags", flags, length);
    if program.test_cases > 0 {
        table.row(&["cases", &format!("{}, which `npukit run` checks", program.test_cases)]);
    }
}

fn runner(memory: &RunnerMemory) -> String {
    let RunnerMemory { scratch_bytes, fast_scratch_bytes, state_bytes, total_bytes, .. } = memory;
    let planned = total_bytes - scratch_bytes - fast_scratch_bytes - state_bytes;
    let arenas = count(memory.planned_bytes.len() as u64, "arena");
    let state = if *state_bytes > 0 { format!(", {state_bytes} of state") } else { String::new() };
    format!(
        "{total_bytes} bytes in ExecuTorch: {planned} in {arenas}, {scratch_bytes} of scratch, \
         {fast_scratch_bytes} of fast scratch{state}"
    )
}

fn method(method: &MethodInfo, is_shown: bool) -> String {
    let content = match method.constant {
        Some(value) => format!("returns {value}"),
        None => count(method.steps as u64, "step"),
    };
    format!("{}: {content}{}", method.name, if is_shown { ", described here" } else { "" })
}

fn delegate((index, delegate): (usize, &DelegateInfo)) -> String {
    let DelegateInfo { backend, scratch_bytes, .. } = delegate;
    match &delegate.target {
        Some(target) => {
            format!("#delegate{index}: {backend} for {target}, {scratch_bytes} bytes of scratch")
        }
        None => format!("#delegate{index}: {backend}, which is not for an Ethos-U"),
    }
}

fn list(table: &mut Table, label: &str, values: Vec<String>, length: Length) {
    let shown = length.shown(values.len(), SHORT_LIST);
    for value in &values[..shown] {
        table.row(&[label, value]);
    }
    table.more(&[label], values.len() - shown, Hint::LeftOut);
}
