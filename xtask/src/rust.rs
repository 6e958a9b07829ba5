//! Finds a Rust that can build for another target.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::tools;

/// The toolchain that is fetched if the installed one cannot build for a target.
pub const FETCHED_VERSION: &str = "1.96.0";

/// Whether the Rust on the `PATH` has a standard library for `target`.
pub fn has_target(shell: &Shell, target: &str) -> Result<bool> {
    Ok(shell.path_exists(cmd!(shell, "rustc --print target-libdir --target {target}").read()?))
}

/// Puts conda-forge's Rust first on the `PATH`, with the `component` that `target` needs.
pub fn enter_fetched(shell: &Shell, version: &str, target: &str, component: &str) -> Result<()> {
    let prefix = tools::target(shell, &format!("tools/rust-{version}"))?;
    let receipt = prefix.join(format!("{component}.fetched"));
    if !receipt.exists() {
        ensure!(
            tools::is_on_path(shell, "micromamba"),
            "run `rustup target add {target}`, or install micromamba"
        );
        let action = if prefix.exists() { "install" } else { "create" };
        let packages = ["rust", component].map(|name| format!("{name}={version}"));
        cmd!(shell, "micromamba {action} --yes --quiet -p {prefix} -c conda-forge {packages...}")
            .run()?;
        shell.write_file(receipt, "")?;
    }
    shell.set_var("RUSTC", prefix.join("bin/rustc"));
    tools::prepend_path(shell, prefix.join("bin"))
}
