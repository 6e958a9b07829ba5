//! A blob's command stream: which NPU it is for, and its bounds proof.

use ethosu::stream::{Cause, Fault, RegionSpec};
use ethosu::{Accelerator, Target};
use npu1::{Blob, Role};

use crate::Finding;
use crate::finding::code;

/// The manifest's NPU. With no manifest, the U55 or U65 of the header's MAC count, or a U55-256.
pub fn accelerator(blob: &Blob<'_>) -> Accelerator {
    if let Ok(Some(manifest)) = blob.manifest() {
        return super::accelerator(&manifest);
    }
    let fitting = Target::ALL.into_iter().filter(|target| target.macs == blob.accel());
    fitting
        .chain([Target::U55_256])
        .find_map(Target::accelerator)
        .unwrap_or(Accelerator { config: 0, id: 0 })
}

pub fn prove(blob: &Blob<'_>, npu: Accelerator) -> Vec<Fault> {
    let regions = blob.regions().map(|region| RegionSpec {
        bytes: region.size.into(),
        writable: region.baked_at.is_none() && region.role != Role::WEIGHTS,
    });
    ethosu::stream::prove(blob.stream(), npu, &regions.collect::<Vec<_>>())
}

/// The findings of the proof, placed at their offsets in the blob.
pub fn check(blob: &Blob<'_>) -> Vec<Finding> {
    let npu = accelerator(blob);
    if npu.target().is_some_and(|target| target.product == ethosu::Product::U85) {
        return vec![
            code::STREAM_UNCHECKED.found(format!("the commands of {npu} are not checked")),
        ];
    }
    let place = |fault: Fault| {
        let offset = u64::from(blob.stream_offset()) + fault.offset as u64;
        Finding::from(fault).at_offset(offset)
    };
    prove(blob, npu).into_iter().map(place).collect()
}

impl From<Fault> for Finding {
    fn from(fault: Fault) -> Self {
        match fault.cause {
            Cause::NoStop => code::STREAM_NO_STOP,
            Cause::OutOfBounds(..) => code::STREAM_BOUNDS,
            Cause::ReadOnly(_) => code::STREAM_READ_ONLY,
            Cause::Weights(_) => code::STREAM_WEIGHTS,
            Cause::Unsupported(_) => code::STREAM_UNSUPPORTED,
            Cause::MemoryLimit(..) => code::LIMIT_SIMULATOR_MEMORY,
            Cause::WorkLimit(..) => code::LIMIT_SIMULATOR_WORK,
            _ => code::STREAM_UNDEFINED,
        }
        .found(fault.to_string())
    }
}
