use ethosu::vela::Model;
use npu1::Kind;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::convert;
use crate::{Details, Error, Format, Info, Severity, Tensor};

/// What only an Ethos-U model has.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct EthosInfo {
    /// The RAM that it needs, from a 16-byte address. With CPU work, the arena of an interpreter.
    pub arena_bytes: u64,
    /// The operators that Vela left to the CPU.
    pub cpu_operators: Vec<String>,
    /// Tensors that carry over between runs.
    pub states: Vec<Tensor>,
    /// The length of the command stream.
    pub stream_bytes: u64,
    /// In base-pointer order. Empty if the model cannot become a blob.
    pub regions: Vec<RegionInfo>,
}

/// One region of a blob.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RegionInfo {
    /// `weights`, `scratch`, `input`, `output`, `other`, or an unknown role's number.
    pub role: String,
    /// Its length.
    pub bytes: u64,
    /// Where its data is in the blob; `None` if it comes from the arena.
    pub baked_at: Option<u32>,
}

pub fn describe(bytes: &[u8], path: &str) -> Result<Info, Error> {
    if super::is_blob(bytes) {
        return describe_blob(bytes, path);
    }
    let model = convert::read(bytes)?;
    let mut info = match model.program {
        Ok(_) => describe_blob(&convert::to_blob(&model)?, path)?,
        // The CPU's part is not parsed, so every byte has to count.
        Err(_) => Info {
            fingerprint: Some(format!("{:032x}", xxh3_128(bytes))),
            ..describe_unconvertible(&model, path)
        },
    };
    (info.format, info.file_bytes) = (Format::Vela, bytes.len() as u64);
    // The file is sound even if it cannot become a blob.
    info.findings = convert::findings(&model);
    info.findings
        .iter_mut()
        .for_each(|finding| finding.severity = finding.severity.min(Severity::Warning));
    if let Details::Ethos(details) = &mut info.details {
        details.cpu_operators = model.cpu_operators;
    }
    Ok(info)
}

fn describe_blob(bytes: &[u8], path: &str) -> Result<Info, Error> {
    let blob = super::parse(bytes)?;
    let mut findings = Vec::new();
    let manifest = super::manifest(&blob, &mut findings);
    let tensors = |kind| manifest.iter().flat_map(|m| m.of_kind(kind)).map(Tensor::from).collect();
    let regions = blob.regions().map(|region| RegionInfo {
        role: region.role.name().map_or_else(|| region.role.0.to_string(), String::from),
        bytes: region.size.into(),
        baked_at: region.baked_at,
    });
    let details = EthosInfo {
        arena_bytes: blob.arena_bytes(),
        states: tensors(Kind::State),
        stream_bytes: blob.stream().len() as u64,
        regions: regions.collect(),
        ..EthosInfo::default()
    };
    Ok(Info {
        target: manifest.map(|manifest| super::accelerator(&manifest).to_string()),
        compiler: manifest
            .map(|manifest| manifest.compiler().to_owned())
            .filter(|name| !name.is_empty()),
        fingerprint: Some(fingerprint(&blob, manifest)),
        inputs: tensors(Kind::Input),
        outputs: tensors(Kind::Output),
        findings,
        ..Info::new(path, Format::Npu1, bytes.len() as u64, Details::Ethos(details))
    })
}

/// Of the NPU, the stream, the regions and the tensors; not of their places in the blob.
fn fingerprint(blob: &npu1::Blob<'_>, manifest: Option<npu1::Manifest<'_>>) -> String {
    let digest = |bytes: &[u8]| format!("{:032x}", xxh3_128(bytes));
    let regions = blob
        .regions()
        .enumerate()
        .map(|(index, region)| (region.role.0, region.size, blob.baked(index).map(digest)));
    let tensors = [Kind::Input, Kind::Output, Kind::State].map(|kind| {
        Vec::from_iter(manifest.iter().flat_map(|m| m.of_kind(kind)).map(Tensor::from))
    });
    let npu = manifest.map(|manifest| manifest.config());
    digest(
        serde_json::json!([
            blob.accel(),
            npu,
            digest(blob.stream()),
            Vec::from_iter(regions),
            tensors
        ])
        .to_string()
        .as_bytes(),
    )
}

fn describe_unconvertible(model: &Model, path: &str) -> Info {
    let tensors = |list: &[ethosu::vela::Tensor]| list.iter().map(Tensor::from).collect();
    let details = EthosInfo {
        arena_bytes: model.planned_arena_bytes,
        states: tensors(&model.states),
        ..EthosInfo::default()
    };
    Info {
        target: model.accelerator.map(|accelerator| accelerator.to_string()),
        compiler: Some(model.compiler.clone()).filter(|name| !name.is_empty()),
        inputs: tensors(&model.inputs),
        outputs: tensors(&model.outputs),
        ..Info::new(path, Format::Vela, 0, Details::Ethos(details))
    }
}
