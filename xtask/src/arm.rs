//! Tests the NEON path on another processor, under QEMU's user mode.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{rust, tools};

const TARGET: &str = "aarch64-unknown-linux-gnu";
/// The newest that conda-forge has with this target.
const FETCHED_VERSION: &str = "1.94.0";
const LINKER: &str = "aarch64-linux-gnu-gcc";
const EMULATOR: &str = "qemu-aarch64";

#[derive(clap::Args)]
pub struct Options {
    /// Flags for `cargo test`, in place of the simulator's own tests
    #[arg(allow_hyphen_values = true)]
    flags: Vec<String>,
}

pub fn run(shell: &Shell, Options { mut flags }: Options) -> Result<()> {
    ensure!(
        tools::is_on_path(shell, LINKER),
        "install {LINKER} and its C library: Debian's gcc-aarch64-linux-gnu and \
         libc6-dev-arm64-cross"
    );
    tools::require(shell, EMULATOR, "qemu-user")?;
    if !rust::has_target(shell, TARGET)? {
        rust::enter_fetched(shell, FETCHED_VERSION, TARGET, &format!("rust-std-{TARGET}"))?;
    }
    if flags.is_empty() {
        flags = ["--package", "ethosu", "--lib", "sim::"].map(String::from).into();
    }
    let build = tools::target(shell, "arm")?;
    let setting = |name| format!("CARGO_TARGET_{}_{name}", TARGET.to_uppercase().replace('-', "_"));
    Ok(cmd!(shell, "cargo test --locked --target {TARGET} --target-dir {build} {flags...}")
        .env(setting("LINKER"), LINKER)
        .env(setting("RUNNER"), format!("{EMULATOR} -L /usr/aarch64-linux-gnu"))
        // So that an emulated processor without the dot product fails, and is not passed over.
        .env("NPUKIT_VECTORS", "neon")
        .run()?)
}
