//! Holds the libraries to the API that was released.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::tools;

const RELEASE: &str = "e487f4fcea3506997d3ac9b8da3c3aa464878fa8";
/// It reads rustdoc's JSON, whose format changes: a much newer Rust needs a newer checker.
const CHECKER_VERSION: &str = "0.51.0";

/// The release's crates that Rust code can depend on.
const LIBRARIES: &[&str] = &["npukit-npy", "npu1", "ethosu", "neff", "npukit", "npukit-cli"];
/// Firmware uses these with no features, so an item that moves behind one is a break too.
const NO_STD_LIBRARIES: &[&str] = &["npu1", "ethosu"];

pub fn run(shell: &Shell) -> Result<()> {
    let release = unpack_release(shell)?;
    tools::require_crate(shell, "cargo-semver-checks", CHECKER_VERSION)?;
    for (libraries, features) in
        [(LIBRARIES, "--all-features"), (NO_STD_LIBRARIES, "--only-explicit-features")]
    {
        let packages = libraries.iter().map(|name| format!("--package={name}"));
        // Left to judge by version numbers, the checker would let 0.2 break anything.
        cmd!(
            shell,
            "cargo semver-checks --baseline-root {release} --release-type minor {features} {packages...}"
        )
        .run()?;
    }
    Ok(())
}

fn unpack_release(shell: &Shell) -> Result<std::path::PathBuf> {
    let archive = cmd!(shell, "git archive {RELEASE}")
        .output()
        .context("the released commit is not in this clone; run `git fetch --unshallow`")?;
    let folder = shell.create_dir(tools::target(shell, &format!("released/{RELEASE}"))?)?;
    cmd!(shell, "tar -x -C {folder}").stdin(archive.stdout).quiet().run()?;
    Ok(folder)
}
