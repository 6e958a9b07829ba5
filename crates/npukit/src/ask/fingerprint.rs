//! The fingerprint of an Ethos-U model. Users store it, so what is hashed here never changes.

use ethosu::graph::{Region, Tensor};
use serde::Serialize;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_128;

use crate::open::ethos::{EthosModel, role_code};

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

/// Of the NPU, the stream, the regions and the tensors; not of their places in a blob.
pub fn of_ethos(model: &EthosModel) -> Option<String> {
    let Some(blob) = &model.blob else {
        // The CPU's part is not understood in full, so every byte has to count.
        return Some(digest(&model.file));
    };
    let graph = Some(&blob.graph).filter(|_| !model.is_damaged)?;
    let region = |Region { role, bytes, data }: &Region| {
        (role_code(*role).0, *bytes, data.as_deref().map(digest))
    };
    let regions: Vec<_> = graph.regions.iter().map(region).collect();
    let tensors = [&graph.inputs, &graph.outputs, &graph.states]
        .map(|list| Vec::from_iter(list.iter().map(|&at| HashedTensor::new(&graph.tensors[at]))));
    let (config, stream) = (graph.npu.map(|npu| npu.config), &graph.parts().next()?.stream);
    let all = json!([blob.accel, config, digest(stream), regions, tensors]);
    Some(digest(all.to_string().as_bytes()))
}

impl<'a> HashedTensor<'a> {
    fn new(tensor: &'a Tensor) -> Self {
        let Tensor { name, dtype, shape, quantization, location } = tensor;
        let (scale, zero_point) = quantization.map(|it| (it.scale, it.zero_point)).unzip();
        let (region, offset) = location.map(|it| (it.region, it.offset)).unzip();
        let (dtype, bytes) = (dtype.name(), tensor.bytes());
        Self { name, dtype, shape, bytes, scale, zero_point, region, offset }
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}
