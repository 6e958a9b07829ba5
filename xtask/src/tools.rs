//! Builds or fetches what tasks need. Everything goes under `target/`.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

/// The absolute path of a folder under `target/`.
pub fn target(shell: &Shell, name: &str) -> Result<PathBuf> {
    let target = shell.create_dir(shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))?;
    Ok(target.canonicalize()?.join(name))
}

pub fn prepend_path(shell: &Shell, folder: PathBuf) -> Result<()> {
    let path = shell.var_os("PATH").unwrap_or_default();
    shell.set_var(
        "PATH",
        std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&path)))?,
    );
    Ok(())
}

/// Builds the optimised binary.
pub fn npukit(shell: &Shell) -> Result<PathBuf> {
    cmd!(shell, "cargo build --quiet --release --package npukit-cli").run()?;
    target(shell, "release/npukit")
}

/// Puts a virtual environment with Vela and TensorFlow Lite Micro first on the `PATH`.
pub fn enter_python(shell: &Shell) -> Result<()> {
    let environment = target(shell, "venv")?;
    if !environment.exists() {
        cmd!(shell, "python3 -m venv {environment}").run()?;
    }
    prepend_path(shell, environment.join("bin"))?;
    Ok(cmd!(shell, "python -m pip install --quiet --requirement tools/requirements.txt").run()?)
}
