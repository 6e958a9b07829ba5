//! A delegate's data outside any program, as the backend's `preprocess` returns it.

use base::{Class, DType};

use super::delegate::DelegateData;
use super::port::Port;
use super::{BACKEND, COMPILER, Delegate, Error, ExecuTorchProgram, MAIN_METHOD, Method, damaged};
use crate::graph::{Bytes, Graph, Step, Tensor};
use crate::import::flatbuffer::clipped_text;
use crate::import::memory::Needs;

/// Reads the data as if it were a program whose one method calls the delegate.
pub fn read(data: &Bytes, part: Option<&str>) -> Result<ExecuTorchProgram, Error> {
    if let Some(name) = part.filter(|name| ![MAIN_METHOD, "delegate0"].contains(name)) {
        return Err(Error::NoSuchPart(name.into()));
    }
    // Only a program has the tag that the data's key is checked with.
    let blob = DelegateData::parse(data, &|_, key| Err(Error::MissingData(clipped_text(key))))?;
    let mut needs = Needs::default();
    let mut part = blob.part(&mut needs);
    let mut graph = Graph {
        compiler: COMPILER.into(),
        npu: Some(blob.payload.accelerator),
        constants: needs.weights().into(),
        regions: needs.into_regions(),
        ..Graph::default()
    };
    graph.inputs = add_ends(&mut graph.tensors, "input", &blob.inputs)?;
    graph.outputs = add_ends(&mut graph.tensors, "output", &blob.outputs)?;
    part.inputs.clone_from(&graph.inputs);
    part.outputs.clone_from(&graph.outputs);
    graph.steps.push(Step::Npu(part));
    let state_obstacle = blob.state.as_ref().and_then(|state| state.add_to(&mut graph).err());

    let delegate = blob.describe(Delegate { backend: BACKEND.into(), ..Delegate::default() });
    let method = Method {
        name: MAIN_METHOD.into(),
        graph,
        constant: None,
        state_bytes: delegate.state_bytes,
        delegates: vec![delegate],
        arena_bytes: Vec::new(),
        has_control_flow: false,
        state_obstacle,
    };
    Ok(ExecuTorchProgram {
        methods: vec![method],
        chosen: 0,
        cases: Vec::new(),
        has_unchecked_data: false,
    })
}

/// A port gives the width of its elements, and not their type.
fn add_ends(tensors: &mut Vec<Tensor>, kind: &str, ports: &[Port]) -> Result<Vec<usize>, Error> {
    let first = tensors.len();
    for (number, port) in ports.iter().enumerate() {
        let width = port.element_bytes;
        let dtype = DType::of(Class::Bits, width as usize)
            .ok_or_else(|| damaged(format!("{kind} {number} has {width}-byte elements")))?;
        tensors.push(Tensor {
            name: format!("{kind}{number}"),
            dtype,
            shape: port.shape.clone(),
            quantization: None,
            location: Some(port.location),
        });
    }
    Ok((first..tensors.len()).collect())
}
