use ethosu::Accelerator;
use npu1::{ALIGNMENT, Blob};

use super::convert;
use crate::finding::code;
use crate::{Depth, Device, Error, Finding, Format, Verdict, VerifyOptions};

pub fn verify(bytes: &[u8], path: &str, options: &VerifyOptions) -> Result<Verdict, Error> {
    if super::is_blob(bytes) {
        return Ok(Verdict::new(path, Format::Npu1, check_blob(&super::parse(bytes)?, options)));
    }
    let model = convert::read(bytes)?;
    let mut findings = convert::findings(&model);
    if model.program.is_ok() {
        // Offsets in the blob would mean nothing in this file.
        let of_blob = check_blob(&super::parse(&convert::to_blob(&model)?)?, options);
        findings.extend(of_blob.into_iter().map(|finding| Finding { offset: None, ..finding }));
    } else if let Some(accelerator) = model.accelerator {
        findings.extend(check_target(Ok(accelerator), options));
        findings.extend(check_arena(model.planned_arena_bytes, options));
    }
    let verdict = Verdict::new(path, Format::Vela, findings);
    Ok(Verdict { cpu_operators: Some(model.cpu_operators), ..verdict })
}

fn check_blob(blob: &Blob<'_>, options: &VerifyOptions) -> Vec<Finding> {
    let mut findings = Vec::new();
    if options.depth == Depth::Hash {
        return findings;
    }
    let accelerator =
        super::manifest(blob, &mut findings).map(|manifest| super::accelerator(&manifest));
    let baked = blob.regions().enumerate().filter(|(_, region)| region.size > 0);
    let baked =
        baked.filter_map(|(index, region)| Some((format!("region {index}"), region.baked_at?)));
    for (what, offset) in
        [("the command stream".into(), blob.stream_offset())].into_iter().chain(baked)
    {
        if !(offset as usize).is_multiple_of(ALIGNMENT) {
            let finding = code::BLOB_MISALIGNED.found(format!("{what} is not aligned to 16 bytes"));
            findings.push(finding.at_offset(offset.into()));
        }
    }
    findings.extend(check_target(accelerator.ok_or(blob.accel()), options));
    findings.extend(check_arena(blob.arena_bytes(), options));
    if options.depth == Depth::Full {
        findings.extend(super::stream::check(blob));
    }
    findings
}

/// `compiled_for` is the NPU, or for a blob with no manifest just the header's MAC count.
fn check_target(
    compiled_for: Result<Accelerator, u32>,
    options: &VerifyOptions,
) -> Option<Finding> {
    let device = options.target?;
    let fits = match (compiled_for, device) {
        (Ok(accelerator), Device::Ethos(target)) => accelerator.target() == Some(target),
        (Err(macs), Device::Ethos(target)) => macs == 0 || macs == target.macs,
        _ => false,
    };
    let name = compiled_for
        .map_or_else(|macs| format!("an Ethos-U with {macs} MACs"), |npu| npu.to_string());
    (!fits).then(|| code::TARGET.found(format!("compiled for {name}, but the target is {device}")))
}

fn check_arena(needed: u64, options: &VerifyOptions) -> Option<Finding> {
    let sram = options.sram.filter(|&sram| sram < needed)?;
    let excess = needed - sram;
    Some(
        code::ARENA.found(format!(
            "the arena needs {needed} bytes, {excess} more than the {sram} of SRAM"
        )),
    )
}
