//! The FlatBuffers readers. They are committed, so that a build needs no `flatc`.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

/// That of the `flatbuffers` crate, whose API the generated code uses.
const FLATC_VERSION: &str = "25.12";
const FOLDERS: [&str; 2] = ["crates/ethosu/src/import/pte", "crates/ethosu/src/import/tflite"];

pub fn run(shell: &Shell) -> Result<()> {
    let advice =
        format!("flatc {FLATC_VERSION} must be on the PATH; conda-forge has it as flatbuffers");
    let version = cmd!(shell, "flatc --version").read().context(advice.clone())?;
    ensure!(version.contains(FLATC_VERSION), advice);
    for folder in FOLDERS {
        cmd!(shell, "flatc --rust --filename-suffix '' -o {folder} {folder}/schema.fbs").run()?;
        cmd!(shell, "rustfmt --edition 2024 {folder}/schema.rs").run()?;
    }
    Ok(())
}
