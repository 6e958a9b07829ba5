//! A compiled Ethos-U model as a blob.

use std::borrow::Cow;

use ethosu::graph::Step;
use ethosu::stream::hazard::{self, Hazard, Remedy};

use crate::finding::code;
use crate::open::ethos::{BlobModel, EthosModel};
use crate::verify::{Demands, proof};
use crate::{Device, Error, Finding, Format, Policy, verify};

/// A blob as a loader will read it, with the findings about it and about the model it came from.
struct CandidateBlob {
    blob: EthosModel,
    findings: Vec<Finding>,
}

/// Makes the model's blob and checks it. Returns the blob with its warnings and notes.
pub fn checked(
    model: &EthosModel,
    allow_cpu: bool,
    target: Option<Device>,
    policy: &Policy,
) -> Result<(EthosModel, Vec<Finding>), Error> {
    let CandidateBlob { blob, mut findings } = candidate(model, allow_cpu, target)?;
    policy.apply(&mut findings);
    if findings.iter().any(Finding::is_error) {
        return Err(model.verdict(findings).into());
    }
    Ok((blob, findings))
}

/// Fails only if no blob can be made at all.
fn candidate(
    model: &EthosModel,
    allow_cpu: bool,
    target: Option<Device>,
) -> Result<CandidateBlob, Error> {
    let is_blob = model.format == Format::Npu1;
    let mut findings = match (is_blob, allow_cpu) {
        // They are found again below.
        (true, _) => Vec::new(),
        (false, true) => model.findings.clone(),
        (false, false) => model.findings_without_cpu(),
    };
    if model.graph.has_nested_parts() {
        let message = "the model has NPU parts in other subgraphs, which a blob would lack";
        findings.push(code::VELA_NESTED_PARTS.found(message));
    }

    let file = match model.require_blob() {
        Ok(blob) => match mended(model, &blob, &mut findings) {
            Some(mended) => mended.write()?.into(),
            None if is_blob => model.file.clone(),
            None => blob.write()?.into(),
        },
        // A manifest that is newer than this program cannot be written again.
        Err(_) if is_blob && !model.is_damaged => model.file.clone(),
        Err(_) if findings.iter().any(Finding::is_error) => {
            return Err(model.verdict(findings).into());
        }
        Err(refusal) => return Err(refusal),
    };
    let blob = EthosModel::parse(file, &model.path)?;
    let verdict = verify::ethos::verify(&blob, &Demands { device: target, ..Demands::default() });
    for mut finding in verdict.findings {
        if !is_blob {
            // Offsets in the blob would mean nothing in another file.
            finding.offset = None;
        }
        findings.push(finding);
    }
    Ok(CandidateBlob { blob, findings })
}

/// Removes the overlaps that Vela left in the blob's streams, and adds a note to `findings` for
/// each. Returns `None` if there are none.
fn mended<'a>(
    model: &EthosModel,
    blob: &BlobModel<'a>,
    findings: &mut Vec<Finding>,
) -> Option<BlobModel<'a>> {
    let npu = model.likely_npu()?;
    let mut graph = blob.graph.clone().into_owned();
    let mut notes = Vec::new();
    for (position, step) in graph.steps.iter_mut().enumerate() {
        let Step::Npu(part) = step else { continue };
        let Some(mended) = hazard::mend(&part.stream, npu) else { continue };
        part.stream = mended.stream.into();
        let own = mended.removed.iter().map(note_of_mending);
        notes.extend(own.map(|note| proof::in_step(&blob.graph, position, note)));
    }
    if notes.is_empty() {
        return None;
    }
    findings.extend(proof::capped(notes.into_iter()));
    Some(BlobModel { graph: Cow::Owned(graph), layout: blob.layout })
}

fn note_of_mending(Hazard { earlier, later, remedy, .. }: &Hazard) -> Finding {
    let operation = format!("operation {} ({})", later.number, later.kind);
    let change = match remedy {
        Remedy::BlockDependency(most) => format!("lowered the BLOCKDEP of {operation} to {most}"),
        _ => format!("added a DMA_WAIT before {operation}"),
    };
    let reason = format!("it could overtake operation {} ({})", earlier.number, earlier.kind);
    code::STREAM_MENDED.found(format!("{change}, since {reason}"))
}
