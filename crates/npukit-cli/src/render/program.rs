//! What `info` shows of an ExecuTorch program alone.

use npukit::info::{DelegateInfo, MethodInfo, ProgramInfo, RunnerMemory};

use super::table::Table;
use super::text::count;

/// Without `-v`, a longer list is cut.
const SHORT_LIST: usize = 12;

pub fn rows(table: &mut Table, program: &ProgramInfo, verbose: bool) {
    let RunnerMemory {
        planned_bytes,
        scratch_bytes,
        fast_scratch_bytes,
        state_bytes,
        total_bytes,
        ..
    } = &program.runner_memory;
    let planned = total_bytes - scratch_bytes - fast_scratch_bytes - state_bytes;
    let state = if *state_bytes > 0 { format!(", {state_bytes} of state") } else { String::new() };
    let arenas = count(planned_bytes.len(), "arena");
    table.row([
        "runner",
        &format!(
            "{total_bytes} bytes in ExecuTorch: {planned} in {arenas}, {scratch_bytes} of scratch, \
             {fast_scratch_bytes} of fast scratch{state}"
        ),
    ]);
    let methods = program.methods.iter().map(|it| method(it, it.name == program.method));
    list(table, "method", methods, verbose);
    list(table, "delegate", program.delegates.iter().enumerate().map(delegate), verbose);
    let mut flags = Vec::from_iter(program.delegates.iter().flat_map(|it| &it.compile_flags));
    flags.dedup();
    list(table, "flags", flags.into_iter().cloned(), verbose);
    if program.test_cases > 0 {
        table.row(["cases", &format!("{}, which `npukit run` checks", program.test_cases)]);
    }
}

fn method(MethodInfo { name, steps, constant, .. }: &MethodInfo, is_shown: bool) -> String {
    let content = constant.map_or_else(|| count(*steps, "step"), |it| format!("returns {it}"));
    format!("{name}: {content}{}", if is_shown { ", described here" } else { "" })
}

fn delegate((index, it): (usize, &DelegateInfo)) -> String {
    let DelegateInfo { backend, scratch_bytes, .. } = it;
    match &it.target {
        Some(target) => {
            format!("#delegate{index}: {backend} for {target}, {scratch_bytes} bytes of scratch")
        }
        None => format!("#delegate{index}: {backend}, which is not for an Ethos-U"),
    }
}

fn list(table: &mut Table, label: &str, rows: impl ExactSizeIterator<Item = String>, all: bool) {
    let hidden = if all { 0 } else { rows.len().saturating_sub(SHORT_LIST) };
    let shown = rows.len() - hidden;
    rows.take(shown).for_each(|row| table.row([label, &row]));
    if hidden > 0 {
        table.row([label, &format!("... {hidden} more; -v lists them")]);
    }
}
