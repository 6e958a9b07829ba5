//! ExecuTorch's `.pte` and `.bpte`, with any `.ptd` beside it.

use std::cell::RefCell;

use ethosu::graph::{Bytes, Graph, Step};
use ethosu::import::pte::{self, ExecuTorchProgram};

use super::ptd::Search;
use super::{BlobLayout, EthosModel};
use crate::finding::code;
use crate::open::setting::Setting;
use crate::{Error, Finding, Format, Usage};

pub fn parse(file: Bytes, path: &str, setting: &Setting) -> Result<EthosModel, Error> {
    let search = RefCell::new(Search::beside(setting));
    let program = pte::read(&file, setting.part.as_deref(), &|key| search.borrow_mut().find(key));
    let search = search.into_inner();
    let program = program.map_err(|error| explain(&error, path, setting, &search))?;

    let graph = program.methods[program.chosen].graph.clone();
    let layout = graph.npu.map(|_| BlobLayout::plan(&graph, !is_one_call(&graph)));
    let layout = layout.transpose().map_err(|fault| code::PTE_DAMAGED.found(fault.message))?;
    let findings = findings(&file, &program);
    Ok(EthosModel {
        program: Some(program),
        data_files: search.used_files(),
        ..EthosModel::new(path, Format::Pte, file, graph, layout, findings)
    })
}

fn findings(file: &[u8], program: &ExecuTorchProgram) -> Vec<Finding> {
    let method = &program.methods[program.chosen];
    let mut findings = Vec::new();
    if method.graph.npu.is_none() {
        findings.push(code::PTE_NO_DELEGATE.found("the method calls no Ethos-U delegate"));
    }
    if method.has_control_flow {
        let message =
            "the method has jump or move instructions, so its steps do not run in a fixed order";
        findings.push(code::PTE_CONTROL_FLOW.found(message));
    }
    if let Some(obstacle) = method.state_obstacle {
        findings.push(code::PTE_STATE.found(obstacle));
    }
    if program.has_unchecked_data {
        let message = "the program does not record the tag of its external data, \
                       so that data is not checked against its key";
        findings.push(code::PTE_UNCHECKED_DATA.found(message));
    }
    if pte::is_delegate(file) {
        let message = "signedness, scales and zero points are unknown: only the program has them";
        findings.push(code::PTE_DELEGATE_ALONE.found(message));
    }
    findings
}

/// Whether the graph is one NPU part that itself reads every input and writes every output.
fn is_one_call(graph: &Graph) -> bool {
    let is_at_a_port = |part: &ethosu::graph::Part, end: usize| {
        part.inputs
            .iter()
            .chain(&part.outputs)
            .any(|&port| graph.tensors[port].location == graph.tensors[end].location)
    };
    let [Step::Npu(part)] = &graph.steps[..] else { return false };
    graph.inputs.iter().chain(&graph.outputs).all(|&end| is_at_a_port(part, end))
}

fn explain(error: &pte::Error, path: &str, setting: &Setting, search: &Search<'_>) -> Error {
    match error {
        pte::Error::Damaged(_) => code::PTE_DAMAGED.found(error.to_string()).into(),
        pte::Error::WrongData(key) => {
            let finding = code::PTE_DATA_CHECKSUM.found(error.to_string());
            match search.file_of(key) {
                Some(file) => finding.in_member(&file.display().to_string()).into(),
                None => finding.into(),
            }
        }
        pte::Error::MissingData(_) => {
            if let Some(placeholder) = setting.placeholder_ending_in("ptd") {
                return placeholder;
            }
            let mut parts = vec![format!("{error}, and none beside it has that")];
            parts.extend_from_slice(&search.faults);
            code::PTE_MISSING_DATA.found(parts.join("; ")).into()
        }
        pte::Error::NoSuchPart(_) => {
            Usage::NoSuchPart { path: path.into(), reason: error.to_string() }.into()
        }
    }
}
