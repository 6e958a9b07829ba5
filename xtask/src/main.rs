//! Development tasks: `cargo xtask --help` lists them.

mod tools;

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};

#[derive(Parser)]
enum Task {
    /// Compare the simulator with TensorFlow Lite Micro on single-operator models
    #[command(disable_help_flag = true)]
    Sweep {
        /// Flags for tools/sweep.py, such as --cases 50 or --help
        #[arg(allow_hyphen_values = true)]
        flags: Vec<String>,
    },
}

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    match Task::parse() {
        Task::Sweep { flags } => {
            let npukit = tools::npukit(&shell)?;
            tools::enter_python(&shell)?;
            Ok(cmd!(shell, "python tools/sweep.py --npukit {npukit} {flags...}").run()?)
        }
    }
}
