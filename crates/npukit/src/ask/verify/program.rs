//! The checks that only an ExecuTorch program gets.

use ethosu::graph::{Graph, Step, Tensor, region};
use ethosu::import::pte::Program;
use ethosu::stream::usage;

use super::proof;
use crate::Finding;
use crate::finding::code;

/// The proof of each method but the chosen one.
pub fn other_methods(program: &Program) -> Vec<Finding> {
    let others = program.methods.iter().enumerate().filter(|&(index, _)| index != program.chosen);
    proof::capped(others.flat_map(|(_, method)| {
        let graph = &method.graph;
        let faults = graph.steps.iter().enumerate().flat_map(move |(position, step)| {
            let faults = proof::faults_and_hazards(graph, step, graph.npu);
            faults.into_iter().map(move |(_, finding)| proof::in_step(graph, position, finding))
        });
        faults.map(|finding| Finding {
            message: format!("method {}: {}", method.name, finding.message),
            ..finding
        })
    }))
}

/// A delegate is given only what it needs, so one that ignores some of it is suspect.
pub fn unread_inputs(graph: &Graph) -> Vec<Finding> {
    let parts =
        graph.steps.iter().enumerate().filter_map(|(position, step)| match (step, graph.npu) {
            (Step::Npu(part), Some(npu)) => Some((position, part, npu)),
            _ => None,
        });
    proof::capped(parts.flat_map(|(position, part, npu)| {
        let inputs = Vec::from_iter(part.inputs.iter().map(|&index| &graph.tensors[index]));
        let spans = Vec::from_iter(inputs.iter().filter_map(|input| input.span()));
        let unread = usage::unread(&part.stream, npu, region::SCRATCH, &spans).unwrap_or_default();
        let counts = inputs.into_iter().zip(unread).enumerate().filter(|(_, (_, unread))| *unread > 0);
        counts.map(move |(number, (input @ Tensor { dtype, shape, .. }, unread))| {
            let message = format!("the stream never reads {unread} of the {} bytes of its input {number}, {dtype}{shape:?}", input.bytes());
            proof::in_step(graph, position, code::STREAM_UNREAD_INPUT.found(message))
        })
    }))
}
