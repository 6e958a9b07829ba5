//! An Ethos-U model's steps, as a report has them.

use ethosu::graph::{Graph, Step, Work};
use serde::Serialize;

use crate::Tensor;
use crate::open::ethos::EthosModel;

/// One NPU part, or one operator that is left to the CPU.
#[derive(Clone, Debug, Serialize)]
pub struct StepInfo {
    /// Counted from 0. In a `.tflite` it is the operator's index.
    pub position: usize,
    /// `npu` or `cpu`.
    pub kind: &'static str,
    /// For the CPU: such as `TRANSPOSE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    /// Its inputs, without optional ones that are absent. A blob of version 2 keeps no names for
    /// them, and one of version 1 does not list them at all.
    pub inputs: Vec<Tensor>,
    /// Its outputs, which a blob records as it does the inputs.
    pub outputs: Vec<Tensor>,
    /// The multiply-accumulates of its convolutions and matrix products; `None` if its commands
    /// cannot be decoded.
    pub macs: Option<u64>,
    /// For the NPU: the length of its commands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream_bytes: Option<u64>,
    /// For an operator that the application must supply: why npukit cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsupported: Option<String>,
}

pub fn steps(model: &EthosModel) -> Vec<StepInfo> {
    let graph = &model.graph;
    let npu = model.likely_npu();
    let describe = |(position, step): (usize, &Step)| {
        let operand = |index: usize| Tensor::of_graph(&graph.tensors[index].brief());
        let info = StepInfo {
            position,
            kind: "npu",
            operator: None,
            inputs: step.inputs().flatten().map(operand).collect(),
            outputs: step.outputs().iter().copied().map(operand).collect(),
            macs: None,
            stream_bytes: None,
            unsupported: None,
        };
        match step {
            Step::Npu(part) => StepInfo {
                macs: npu.and_then(|npu| part.macs(npu)),
                stream_bytes: Some(part.stream.len() as u64),
                ..info
            },
            Step::Cpu(operator) => StepInfo {
                kind: "cpu",
                operator: Some(operator.name.to_string()),
                macs: Some(operator.macs(&graph.tensors)),
                unsupported: match &operator.work {
                    Work::Application { reason, .. } => Some(reason.clone()),
                    _ => None,
                },
                ..info
            },
        }
    };
    graph.steps.iter().enumerate().map(describe).collect()
}

/// What an interpreter's resolver must register, in order of first use.
pub fn resolver_operators(graph: &Graph) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let nested = graph.nested_operators.iter().map(|name| &**name);
    let names = graph.steps.iter().map(Step::name).chain(nested);
    names.filter(|name| seen.insert(*name)).map(String::from).collect()
}
