//! Vela's `.tflite` and `.npz`.

use base::Class;
use ethosu::graph::{Bytes, Graph};
use ethosu::import::{self, Import};
use ethosu::vela::Refusal;

use super::{BlobModel, EthosModel};
use crate::finding::code;
use crate::{Error, Finding, Format};

pub fn parse(file: Bytes, path: &str) -> Result<EthosModel, Error> {
    let import = if file.starts_with(b"PK") { import::npz(&file) } else { import::tflite(&file) };
    let Import { graph, job, is_lowered, planned_arena_bytes, describes_an_operator } =
        import.map_err(|error| code::VELA_DAMAGED.found(error.to_string()))?;
    let mut findings = match &job {
        Ok(_) => caveat(&graph).into_iter().chain(describes_an_operator.then(doubt)).collect(),
        Err(refusal) => vec![explain(refusal, &graph)],
    };
    let blob = match job {
        Ok(job) => Some(BlobModel::plan(job, false)?),
        Err(_) if is_lowered => {
            BlobModel::plan(graph.clone(), true).map_err(|it| findings.push(it)).ok()
        }
        Err(Refusal::CpuOperators | Refusal::SeveralNpuOperators(_)) => {
            let message = "with separate I/O regions, the file does not say where the tensors between its steps are";
            findings.push(code::VELA_SEPARATE_IO_STEPS.found(message));
            None
        }
        Err(_) => None,
    };
    Ok(EthosModel {
        planned_arena_bytes,
        ..EthosModel::new(path, Format::Vela, file, graph, blob, findings)
    })
}

/// What a user of the blob must know.
fn caveat(graph: &Graph) -> Option<Finding> {
    if graph.outputs.iter().any(|&output| graph.tensors[output].dtype.class() == Class::Bits) {
        return Some(code::VELA_RAW.found(
            "names, signedness, scales and zero points are unknown: an .npz omits or pickles them",
        ));
    }
    graph.operators().next().map(|_| {
        code::VELA_FLOAT_BOUNDARY.found(format!(
            "the conversion to or from float is left to the firmware; {}",
            cpu_operators(graph)
        ))
    })
}

fn doubt() -> Finding {
    code::VELA_ONE_OPERATOR.found(
        "inputs and outputs are in the NPU operator's order, which need not be the model's, and \
         the file records neither state nor any work for the CPU",
    )
}

fn explain(refusal: &Refusal, graph: &Graph) -> Finding {
    let code = match refusal {
        Refusal::NotCompiled => return code::VELA_NOT_COMPILED.found(refusal.to_string()),
        Refusal::StaleOffsets => return code::VELA_STALE_OFFSETS.found(refusal.to_string()),
        Refusal::MissingParts => return code::VELA_MISSING_PARTS.found(refusal.to_string()),
        Refusal::StateWithSeparateIo => code::VELA_SEPARATE_IO_STATE,
        Refusal::ConstantOutput(_) => code::VELA_CONSTANT_OUTPUT,
        _ => code::VELA_CPU_OPERATORS,
    };
    code.found(format!("{refusal}; {}", cpu_operators(graph)))
}

fn cpu_operators(graph: &Graph) -> String {
    format!("cpu_operators: [{}]", graph.cpu_operators().join(", "))
}
