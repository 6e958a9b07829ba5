//! Runs the Vela compiler.

use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::{fs, io};

use ethosu::Target;
use ethosu::graph::{Graph, Location};

use crate::finding::code;
use crate::open::ethos::EthosModel;
use crate::{Error, PackOptions};

/// How much of Vela's report a refusal quotes.
const QUOTED_LINES: usize = 3;

pub fn compile(
    model: &EthosModel,
    target: Target,
    options: &PackOptions,
) -> Result<EthosModel, Error> {
    let compile = |last_flags| {
        EthosModel::parse(run_vela(&model.file, target, options, last_flags)?.into(), &model.path)
    };
    let mut asked_for = compile(&[])?;
    let doubts = [code::VELA_ONE_OPERATOR.code, code::VELA_MISSING_PARTS.code];
    let Some(doubt) = asked_for.findings.iter().position(|it| doubts.contains(&it.code)) else {
        return Ok(asked_for);
    };
    // Only the other format tells whether that operator is the model.
    let mut whole = compile(&["--output-format", "tflite"])?;
    if interface(&whole).is_some() && interface(&whole) == interface(&asked_for) {
        asked_for.findings.remove(doubt);
        return Ok(asked_for);
    }
    let message = "Vela's raw output has other inputs, outputs or state than the model";
    whole.findings.extend(whole.blob.as_ref().map(|_| code::VELA_RAW_REPLACED.found(message)));
    Ok(whole)
}

/// Where a blob would have its inputs, outputs and states.
fn interface(model: &EthosModel) -> Option<[Vec<Option<Location>>; 3]> {
    let Graph { tensors, inputs, outputs, states, .. } = &model.blob.as_ref()?.graph;
    Some(
        [inputs, outputs, states].map(|list| list.iter().map(|&at| tensors[at].location).collect()),
    )
}

fn run_vela(
    model: &[u8],
    target: Target,
    options: &PackOptions,
    last_flags: &[&str],
) -> Result<Vec<u8>, Error> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("model.tflite"), folder.path().join("output"));
    fs::write(&input, model).map_err(Error::writing(&input))?;

    let mut vela = Command::new(options.vela.as_deref().unwrap_or("vela".as_ref()));
    vela.arg(&input).arg("--accelerator-config").arg(target.to_string());
    vela.args(&options.vela_arguments).args(last_flags);
    vela.arg("--output-dir").arg(&output).stdin(Stdio::null());
    let finished = vela.output().map_err(|source| match source.kind() {
        ErrorKind::NotFound => Error::Usage(
            "this model is not compiled yet, and `vela` is not on the PATH; \
             install it with `pip install ethos-u-vela`"
                .into(),
        ),
        _ => Error::Io { action: "run vela".into(), source },
    })?;

    let mut written =
        fs::read_dir(&output).into_iter().flatten().flatten().map(|entry| entry.path());
    let compiled =
        written.find(|path| path.extension().is_some_and(|end| end == "tflite" || end == "npz"));
    match compiled.filter(|_| finished.status.success()) {
        Some(path) => fs::read(&path).map_err(Error::reading(&path)),
        None => {
            let report =
                String::from_utf8_lossy(&[finished.stdout, finished.stderr].concat()).into_owned();
            let lines: Vec<_> =
                report.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            // Status 2 is how Python's argparse refuses a flag; its last line says which.
            if let (Some(2), Some(last)) = (finished.status.code(), lines.last()) {
                return Err(Error::Io {
                    action: "run vela".into(),
                    source: io::Error::other(last.to_string()),
                });
            }
            let quoted = lines[lines.len().saturating_sub(QUOTED_LINES)..].join(" / ");
            Err(code::VELA_FAILED
                .found(format!("vela failed ({}): {quoted}", finished.status))
                .into())
        }
    }
}
