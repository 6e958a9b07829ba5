//! Ethos-U models: NPU1 blobs, and the Vela output that they are made from.

mod binding;
mod build;
mod c_header;
mod checksum;
mod compile;
mod convert;
mod describe;
mod folder;
mod listing;
mod run;
mod simulator;
mod size;
mod stream;
mod timeline;
mod verify;

pub use build::build;
pub use c_header::c_header;
pub use checksum::checksum;
pub use convert::as_blob;
pub use describe::{EthosInfo, RegionInfo, describe};
use ethosu::Accelerator;
pub use folder::unpack;
pub use listing::Listing;
use npu1::{Blob, Manifest};
pub use run::{OutputSummary, Run, RunOptions, run};
pub use simulator::Simulator;
pub use size::size;
pub use timeline::Timeline;
pub use verify::verify;

use crate::finding::code;
use crate::{Error, Finding};

fn is_blob(bytes: &[u8]) -> bool {
    bytes.starts_with(&npu1::MAGIC)
}

fn accelerator(manifest: &Manifest<'_>) -> Accelerator {
    Accelerator { config: manifest.config(), id: manifest.id() }
}

pub fn parse(bytes: &[u8]) -> Result<Blob<'_>, Error> {
    Ok(Blob::parse_with(bytes, checksum)?)
}

/// The blob's manifest if it has a usable one; otherwise a finding says why not.
fn manifest<'a>(blob: &Blob<'a>, findings: &mut Vec<Finding>) -> Option<Manifest<'a>> {
    let found = blob.manifest().map_err(Finding::from).and_then(|manifest| {
        manifest.ok_or_else(|| code::BLOB_NO_MANIFEST.found("the blob has no tensor manifest"))
    });
    found.map_err(|finding| findings.push(finding)).ok()
}

impl From<npu1::Error> for Finding {
    fn from(error: npu1::Error) -> Self {
        use npu1::Error::*;
        let code = match error {
            TooShort { .. } | LengthMismatch { .. } => code::BLOB_LENGTH,
            BadMagic { .. } => code::UNKNOWN_FORMAT,
            UnknownVersion { .. } => code::BLOB_VERSION,
            TooManyRegions { .. } | TableOutOfBounds { .. } => code::BLOB_REGION_TABLE,
            EmptyStream | StreamOutOfBounds { .. } => code::BLOB_STREAM,
            ChecksumMismatch { .. } => code::BLOB_CHECKSUM,
            HeaderDamaged { .. } => code::BLOB_HEADER,
            BakedOutOfBounds { .. } => code::BLOB_REGION,
            ArenaTooSmall { .. } => code::ARENA,
            UnknownManifestVersion { .. } => code::BLOB_MANIFEST_VERSION,
            _ => code::BLOB_MANIFEST,
        };
        code.found(error.to_string())
    }
}

impl From<npu1::Error> for Error {
    fn from(error: npu1::Error) -> Self {
        // What only warns in a report is an error where it stops the work.
        Finding { severity: crate::Severity::Error, ..error.into() }.into()
    }
}
