//! Checks that the library builds where there are no files, threads or clocks.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::rust;

const RUST_TARGET: &str = "wasm32-unknown-unknown";

pub fn run(shell: &Shell) -> Result<()> {
    if !rust::has_target(shell, RUST_TARGET)? {
        rust::enter_fetched(shell, RUST_TARGET, &format!("rust-std-{RUST_TARGET}"))?;
    }
    // A folder of its own, since two compilers in one would keep rebuilding each other's macros.
    let build = crate::tools::target(shell, "wasm")?;
    Ok(cmd!(
        shell,
        "cargo check --locked --package npukit --no-default-features --target {RUST_TARGET} --target-dir {build}"
    )
    .run()?)
}
