//! A compiled Ethos-U model as a blob.

use crate::ask::verify;
use crate::finding::code;
use crate::open::ethos::EthosModel;
use crate::{Device, Error, Finding, Format, VerifyOptions};

/// The blob as a loader will read it, once it has passed every check, and what its user should know.
pub fn checked(
    model: &EthosModel,
    allow_cpu: bool,
    target: Option<Device>,
) -> Result<(EthosModel, Vec<Finding>), Error> {
    let (file, mut notes) = match model.format {
        Format::Npu1 => (model.file.clone(), Vec::new()),
        _ => {
            let notes = if allow_cpu { model.findings_with_cpu() } else { model.findings.clone() };
            if notes.iter().any(Finding::is_error) {
                return Err(model.verdict(notes).into());
            }
            (model.require_blob()?.write()?.into(), notes)
        }
    };
    let blob = EthosModel::parse(file, &model.path)?;
    let verdict = verify::ethos::verify(&blob, &VerifyOptions { target, ..Default::default() });
    if !verdict.ok {
        return Err(verdict.into());
    }
    notes.extend(verdict.findings.into_iter().filter(|it| it.is(code::CPU_APPLICATION)));
    Ok((blob, notes))
}
