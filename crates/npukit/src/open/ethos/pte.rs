//! ExecuTorch's `.pte` and `.bpte`, with any `.ptd` beside it.

use std::cell::{LazyCell, RefCell};
use std::collections::HashMap;

use ethosu::graph::{Bytes, Graph, Step};
use ethosu::import::pte::{self, Method, Program};

use super::{BlobModel, EthosModel};
use crate::finding::code;
use crate::open::setting::Setting;
use crate::{Error, Finding, Format};

pub fn parse(file: Bytes, path: &str, setting: &Setting) -> Result<EthosModel, Error> {
    let program = read(&file, path, setting)?;
    let Method { graph, has_control_flow, .. } = &program.methods[program.chosen];
    let (graph, mut findings) = (graph.clone(), Vec::new());
    let blob = match graph.npu {
        Some(_) => Some(
            BlobModel::plan(graph.clone(), !is_one_call(&graph))
                .map_err(|it| code::PTE_DAMAGED.found(it.message))?,
        ),
        None => {
            findings.push(code::PTE_NO_DELEGATE.found("the method calls no Ethos-U delegate"));
            None
        }
    };
    if *has_control_flow {
        findings
            .push(code::PTE_CONTROL_FLOW.found(
                "the method has jumps or moves, so its steps are not simply taken in order",
            ));
    }
    let model = EthosModel::new(path, Format::Pte, file, graph, blob, findings);
    Ok(EthosModel { program: Some(program), ..model })
}

fn is_one_call(graph: &Graph) -> bool {
    let is_at_a_port = |part: &ethosu::graph::Part, end: usize| {
        part.inputs
            .iter()
            .chain(&part.outputs)
            .any(|&it| graph.tensors[it].location == graph.tensors[end].location)
    };
    matches!(&graph.steps[..], [Step::Npu(part)] if graph.inputs.iter().chain(&graph.outputs).all(|&end| is_at_a_port(part, end)))
}

fn read(file: &Bytes, path: &str, setting: &Setting) -> Result<Program, Error> {
    // A .ptd is named after a tag that the program need not record, so each is tried in turn.
    let unread = LazyCell::new(|| RefCell::new(setting.neighbours_ending_in("ptd").into_iter()));
    let (known, faults) = (RefCell::new(HashMap::new()), RefCell::new(Vec::new()));
    let lookup = |key: &[u8]| loop {
        if let Some(data) = known.borrow().get(key) {
            return Some(Bytes::clone(data));
        }
        let next = unread.borrow_mut().next()?;
        let data = setting.read(&next).map_err(|error| error.to_string());
        match data
            .and_then(|data| pte::external_data(&data.into()).map_err(|error| error.to_string()))
        {
            Ok(entries) => known.borrow_mut().extend(entries),
            Err(fault) => faults.borrow_mut().push(format!("; {}: {fault}", next.display())),
        }
    };
    pte::read(file, setting.part.as_deref(), &lookup).map_err(|error| match error {
        pte::Error::Damaged(_) => code::PTE_DAMAGED.found(error.to_string()).into(),
        pte::Error::MissingData(_) => Finding::into(
            code::PTE_MISSING_DATA
                .found(format!("{error}, and none beside it has that{}", faults.take().concat())),
        ),
        pte::Error::NoSuchPart(_) => {
            Error::Usage(format!("{path}: {error}; `npukit info` lists its methods and delegates"))
        }
    })
}
