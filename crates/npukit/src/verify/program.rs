//! The checks that only an ExecuTorch program gets.

use ethosu::import::pte::ExecuTorchProgram;

use super::{miscompiled, proof};
use crate::Finding;

/// The findings about each method but the chosen one.
pub fn other_methods(program: &ExecuTorchProgram) -> Vec<Finding> {
    let others = program.methods.iter().enumerate().filter(|&(index, _)| index != program.chosen);
    proof::capped(others.flat_map(|(_, method)| {
        let mut findings = proof::faults_of_graph(&method.graph);
        findings.extend(miscompiled::findings(&method.graph, method.graph.npu));
        findings.into_iter().map(|finding| Finding {
            message: format!("method {}: {}", method.name, finding.message),
            ..finding
        })
    }))
}
