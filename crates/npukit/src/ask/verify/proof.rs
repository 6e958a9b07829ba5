//! The bounds proof and the search for hazards, over every step of an Ethos-U model.

use ethosu::Accelerator;
use ethosu::graph::{Graph, NPU_OPERATOR, Step, Work};
use ethosu::stream::{self, hazard};
use primitives::{Fault, Primitive, RECORD_BYTES};

use crate::finding::code;
use crate::open::ethos::{BlobModel, EthosModel};
use crate::{Finding, Severity};

/// Past this many findings of a kind, the last says how many more there are.
const MAX_FINDINGS: usize = 1000;

/// Each at its offset in the blob.
pub fn faults(model: &EthosModel, blob: &BlobModel) -> Vec<Finding> {
    let npu = model.likely_npu();
    let steps = blob.graph.steps.iter().zip(&blob.steps_at).enumerate();
    capped(steps.flat_map(|(position, (step, at))| {
        faults_and_hazards(&blob.graph, step, npu).into_iter().map(move |(offset, finding)| {
            in_step(&blob.graph, position, finding).at_offset(at.start + offset as u64)
        })
    }))
}

/// For a graph whose regions were made to fit its stream: all that is not a matter of their length.
pub fn faults_of_stream_alone(graph: &Graph) -> Vec<Finding> {
    let faults = graph.steps.iter().flat_map(|step| faults_and_hazards(graph, step, graph.npu));
    capped(faults.map(|(_, finding)| finding))
}

/// The simulator does one operation at a time, so only a check needs the hazards.
pub fn faults_and_hazards(
    graph: &Graph,
    step: &Step,
    npu: Option<Accelerator>,
) -> Vec<(usize, Finding)> {
    let mut faults = step_faults(graph, step, npu);
    let (Step::Npu(part), Some(npu), []) = (step, npu, &faults[..]) else { return faults };
    let hazard::Report { hazards, unchecked_from } = hazard::find(&part.stream, npu);
    faults.extend(hazards.iter().map(|it| {
        let severity = if it.is_certain { Severity::Error } else { Severity::Warning };
        (it.later.offset, Finding { severity, ..code::STREAM_HAZARD.found(it.to_string()) })
    }));
    faults.extend(unchecked_from.map(|offset| {
        let finding = code::STREAM_UNCHECKED
            .found(format!("hazards were not sought from the command at {offset:#x} on"));
        (offset, Finding { severity: Severity::Warning, ..finding })
    }));
    faults
}

/// Each with its offset in the step's stream or primitives.
pub fn step_faults(graph: &Graph, step: &Step, npu: Option<Accelerator>) -> Vec<(usize, Finding)> {
    let check = |(index, primitive): (usize, &Primitive)| {
        let fault = primitive.check(|region| graph.room(region)).err()?;
        let code = if fault == Fault::Malformed { code::CPU_UNDEFINED } else { code::CPU_BOUNDS };
        Some((index * RECORD_BYTES, code.found(format!("primitive {index}: {fault}"))))
    };
    match (step, npu) {
        (Step::Npu(part), Some(npu)) => {
            let faults = stream::prove(&part.stream, npu, &graph.bounds(part));
            faults.into_iter().map(|fault| (fault.offset, fault.into())).collect()
        }
        (Step::Npu(_), None) => Vec::new(),
        (Step::Cpu(cpu), _) => cpu.primitives().iter().enumerate().filter_map(check).collect(),
    }
}

/// What the proof does not cover.
pub fn gaps(model: &EthosModel, blob: &BlobModel) -> Vec<Finding> {
    let nested = model.graph.nested_operators.iter().any(|name| &**name == NPU_OPERATOR);
    let message = "NPU parts in other subgraphs are neither checked nor packed";
    let unchecked = nested.then(|| code::STREAM_UNCHECKED.found(message)).into_iter();
    unchecked.chain(capped(application_steps(&blob.graph))).collect()
}

pub fn application_steps(graph: &Graph) -> impl Iterator<Item = Finding> {
    graph.steps.iter().enumerate().filter_map(|(position, step)| {
        let Step::Cpu(operator) = step else { return None };
        let Work::Application { reason, .. } = &operator.work else { return None };
        let message =
            format!("step {position} ({}) is left to the application: {reason}", step.name());
        Some(code::CPU_APPLICATION.found(message))
    })
}

/// Names the step, if there are several.
pub fn in_step(graph: &Graph, position: usize, mut finding: Finding) -> Finding {
    if graph.steps.len() > 1 {
        let name = graph.steps[position].name();
        finding.message = format!("step {position} ({name}): {}", finding.message);
    }
    finding
}

pub fn capped(mut findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let mut kept: Vec<_> = findings.by_ref().take(MAX_FINDINGS).collect();
    if let (Some(last), more @ 1..) = (kept.last_mut(), findings.count()) {
        last.message += &format!(" (and {more} more)");
    }
    kept
}
