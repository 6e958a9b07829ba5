//! The fingerprint of an Ethos-U model. Users store it, so what is hashed here never changes.

use ethosu::graph::{Region, Tensor};
use ethosu::import::pte::ExecuTorchProgram;
use serde::Serialize;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_128;

use crate::Format;
use crate::open::ethos::{BlobModel, EthosModel, role_code};

#[derive(Serialize)]
struct HashedTensor<'a> {
    name: &'a str,
    dtype: &'a str,
    shape: &'a [u32],
    bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    scale: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    zero_point: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<u32>,
}

pub fn of_ethos(model: &EthosModel) -> Option<String> {
    match &model.blob() {
        _ if model.is_damaged => None,
        Some(blob)
            if model.program.is_none()
                && (model.format == Format::Npu1 || !blob.layout.has_steps) =>
        {
            Some(of_blob(blob))
        }
        Some(blob) if model.program.as_ref().is_some_and(is_all_in_its_blob) => Some(of_blob(blob)),
        // Not all of a CPU operator need be understood, so every byte has to count.
        _ => Some(digest(&model.file)),
    }
}

/// Whether it is one method, whose steps are taken in order.
fn is_all_in_its_blob(program: &ExecuTorchProgram) -> bool {
    let with_steps = program.methods.iter().filter(|method| !method.graph.steps.is_empty());
    with_steps.count() == 1 && !program.methods[program.chosen].has_control_flow
}

/// Hashes the NPU, the commands, the regions and the tensors. Where the blob has each of them does
/// not count.
pub fn of_blob(blob: &BlobModel<'_>) -> String {
    let graph = &blob.graph;
    let region = |Region { role, bytes, data }: &Region| {
        (role_code(*role).0, *bytes, data.as_deref().map(digest))
    };
    let regions: Vec<_> = graph.regions.iter().map(region).collect();
    let tensors = [&graph.inputs, &graph.outputs, &graph.states]
        .map(|list| Vec::from_iter(list.iter().map(|&at| HashedTensor::new(&graph.tensors[at]))));
    let config = graph.npu.map(|npu| npu.config);
    let all = json!([blob.layout.accel, config, digest(&blob.layout.commands), regions, tensors]);
    digest(all.to_string().as_bytes())
}

impl<'a> HashedTensor<'a> {
    fn new(tensor: &'a Tensor) -> Self {
        let Tensor { name, dtype, shape, quantization, location } = tensor;
        let (scale, zero_point) =
            quantization.map(|quantization| (quantization.scale, quantization.zero_point)).unzip();
        let (region, offset) = location.map(|location| (location.region, location.offset)).unzip();
        let dtype = dtype.name();
        let bytes = tensor.bytes();
        Self { name, dtype, shape, bytes, scale, zero_point, region, offset }
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}
