//! A model as an NPU1 blob has it.

use std::borrow::Cow;
use std::ops::Range;

use ethosu::graph::{Bytes, Graph, Role, Step};
use npu1::{Blob, Outline, WriteError};

use super::write::{unwritable, writer, writer_without_manifest};
use super::{EthosModel, read};
use crate::finding::{code, of_blob};
use crate::open::image::declared_length;
use crate::{Error, Finding, Format, Severity};

pub const ROLES: [(Role, npu1::Role); 4] = [
    (Role::Weights, npu1::Role::WEIGHTS),
    (Role::Scratch, npu1::Role::SCRATCH),
    (Role::Input, npu1::Role::INPUT),
    (Role::Output, npu1::Role::OUTPUT),
];

/// A model as a blob holds it.
pub struct BlobModel<'a> {
    /// It names no NPU and no tensors if the blob has no usable manifest.
    pub graph: Cow<'a, Graph>,
    pub layout: &'a BlobLayout,
}

/// Where a blob has each piece of a graph.
pub struct BlobLayout {
    /// Whether the blob holds only [`Graph::one_job`] of the model.
    pub is_cut_out: bool,
    pub bytes: u64,
    /// The header's MAC count.
    pub accel: u32,
    /// The manifest's range. With no manifest it is empty, and starts where the region table ends.
    pub manifest: Range<u64>,
    pub manifest_fault: Option<npu1::Error>,
    /// Whether it is of version 2.
    pub has_steps: bool,
    /// The one stream, or the step table with all that it points to.
    pub commands: Bytes,
    pub commands_at: Range<u64>,
    /// For each step: its stream, its primitives or its options.
    pub steps_at: Vec<Range<u64>>,
    /// For each region: where its data starts, if the blob holds that.
    pub baked_at: Vec<Option<u32>>,
}

pub fn parse(file: Bytes, path: &str) -> Result<EthosModel, Error> {
    let damage = Blob::parse(&file).and_then(|blob| blob.steps()).err();
    // A blob that is read out of a flash partition has padding after it.
    let padded = declared_length(&file).filter(|&bytes| bytes < file.len() as u64);
    if let Some((bytes, fault)) = padded.zip(damage)
        && let Ok(mut model @ EthosModel { is_damaged: false, .. }) =
            parse(file.slice(..bytes as usize), path)
    {
        let finding = of_blob(fault);
        let message = format!(
            "{}; the rest is padding, so give the loader the length from `npukit_measure`",
            finding.message
        );
        model.findings.insert(0, Finding { severity: Severity::Warning, message, ..finding });
        return Ok(EthosModel { file, ..model });
    }
    let outline = Outline::read(&file).map_err(|error| damage.unwrap_or(error))?;
    let (graph, unreadable) = read::graph(&file, &outline);
    let damage = damage.map(of_blob).or(unreadable);
    let is_damaged = damage.is_some();
    let finding = damage.or_else(|| match outline.manifest() {
        Err(fault) => Some(of_blob(fault)),
        Ok(None) => Some(code::BLOB_NO_MANIFEST.found("the blob has no tensor manifest")),
        Ok(Some(_)) => None,
    });
    let layout = BlobLayout::new(&file, &outline, file.len());
    Ok(EthosModel {
        is_damaged,
        ..EthosModel::new(
            path,
            Format::Npu1,
            file,
            graph,
            Some(layout),
            finding.into_iter().collect(),
        )
    })
}

impl BlobLayout {
    /// Lays out a graph's blob, without copying its weights.
    pub fn plan(graph: &Graph, has_steps: bool) -> Result<Self, Finding> {
        let (front, bytes) = writer(graph, has_steps)?.front().map_err(unwritable)?;
        let front = Bytes::from(front);
        let unloadable = |fault| unwritable(WriteError::Unloadable(fault));
        let outline = Outline::read(&front).map_err(unloadable)?;
        let planned = Self::new(&front, &outline, bytes);
        let fault = planned.commands.is_empty().then_some(npu1::Error::EmptyStream);
        match fault.or(planned.manifest_fault).or(outline.steps().err()) {
            Some(fault) => Err(unloadable(fault)),
            None => Ok(planned),
        }
    }

    fn new(front: &Bytes, outline: &Outline<'_>, bytes: usize) -> Self {
        let manifest = outline.manifest();
        let start = outline.table_end() as u64;
        let manifest_bytes = manifest.unwrap_or_default().map_or(0, |manifest| manifest.size());
        let steps = outline.steps();
        let commands_at = outline.commands();
        let in_blob = |offset: usize| commands_at.start + offset as u64;
        Self {
            is_cut_out: false,
            bytes: bytes as u64,
            accel: outline.accel(),
            manifest: start..start + manifest_bytes as u64,
            manifest_fault: manifest.err(),
            has_steps: !matches!(steps, Ok(None)),
            commands: read::clipped(front, commands_at.clone()),
            steps_at: match steps {
                Ok(Some(steps)) => {
                    steps.data().map(|span| in_blob(span.start)..in_blob(span.end)).collect()
                }
                Ok(None) => [commands_at.clone()].into(),
                Err(_) => Vec::new(),
            },
            commands_at,
            baked_at: outline.regions().map(|region| region.baked_at).collect(),
        }
    }
}

impl BlobModel<'_> {
    pub fn stream_bytes(&self) -> u64 {
        let steps = self.graph.steps.iter().zip(&self.layout.steps_at);
        steps
            .filter(|(step, _)| matches!(step, Step::Npu(_)))
            .map(|(_, at)| at.end - at.start)
            .sum()
    }

    pub fn has_manifest(&self) -> bool {
        !self.layout.manifest.is_empty()
    }

    /// The blob of its graph.
    pub fn write(&self) -> Result<Vec<u8>, Error> {
        let writer = if self.has_manifest() {
            writer(&self.graph, self.layout.has_steps)?
        } else {
            writer_without_manifest(&self.graph, self.layout.has_steps)?.accel(self.layout.accel)
        };
        Ok(writer.finish().map_err(unwritable)?)
    }
}

/// A blob's own number for a role.
pub fn role_code(role: Role) -> npu1::Role {
    match role {
        Role::Other(number) => npu1::Role(number),
        _ => {
            ROLES.iter().find(|(own, _)| *own == role).map_or(npu1::Role::OTHER, |&(_, code)| code)
        }
    }
}
