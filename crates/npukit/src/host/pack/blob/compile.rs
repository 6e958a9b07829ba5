//! Runs the Vela compiler.

use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::{fs, io};

use ethosu::Target;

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
    EthosModel::parse(run_vela(&model.file, target, options)?.into(), &model.path)
}

fn run_vela(model: &[u8], target: Target, options: &PackOptions) -> Result<Vec<u8>, Error> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("model.tflite"), folder.path().join("output"));
    fs::write(&input, model).map_err(Error::writing(&input))?;

    let mut vela = Command::new(options.vela.as_deref().unwrap_or("vela".as_ref()));
    vela.arg(&input).arg("--accelerator-config").arg(target.to_string());
    vela.args(&options.vela_arguments).arg("--output-dir").arg(&output).stdin(Stdio::null());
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
