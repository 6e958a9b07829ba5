//! Development tasks: `cargo xtask --help` lists them.

mod bench;
mod firmware;
mod footprint;
mod fuzz;
mod header;
mod release;
mod rust;
mod schemas;
mod seeds;
mod semver;
mod tools;
mod wasm;
mod workload;

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};

#[derive(Parser)]
enum Task {
    /// Time npukit against its peers
    Bench(bench::Options),
    /// Build the Cortex-M55 example, run it under QEMU and measure the loader
    Firmware,
    /// Run each fuzz target briefly, starting from valid inputs
    Fuzz(fuzz::Options),
    /// Generate the C header
    Header {
        /// Fail if the committed one is stale, or does not compile as C99 and C++
        #[arg(long)]
        check: bool,
    },
    /// Build the archives, the wheel and the crates into target/dist
    Release,
    /// Generate the FlatBuffers readers, with the flatc on the PATH
    Schemas,
    /// Fail if a library's API has broken since the release
    Semver,
    /// Compare the simulator with TensorFlow Lite Micro on single-operator models
    #[command(disable_help_flag = true)]
    Sweep {
        /// Flags for tools/sweep.py, such as --cases 50 or --help
        #[arg(allow_hyphen_values = true)]
        flags: Vec<String>,
    },
    /// Check that the library builds for WebAssembly
    Wasm,
}

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    match Task::parse() {
        Task::Bench(options) => bench::run(&shell, options),
        Task::Firmware => firmware::run(&shell),
        Task::Fuzz(options) => fuzz::run(&shell, options),
        Task::Header { check } => header::run(&shell, check),
        Task::Release => release::run(&shell),
        Task::Schemas => schemas::run(&shell),
        Task::Semver => semver::run(&shell),
        Task::Sweep { flags } => {
            let npukit = tools::npukit(&shell)?;
            tools::enter_python(&shell)?;
            Ok(cmd!(shell, "python tools/sweep.py --npukit {npukit} {flags...}").run()?)
        }
        Task::Wasm => wasm::run(&shell),
    }
}
