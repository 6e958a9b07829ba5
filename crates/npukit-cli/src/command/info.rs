use std::path::PathBuf;

use npukit::{Error, Finding};

use crate::session::Session;
use crate::{inputs, render};

/// Show format, target, compiler, inputs, outputs and memory
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit info model.npub
  npukit info -v model.neff
  npukit info --json neuron-cache/ | jq -r .compiler | sort | uniq -c")]
pub struct Arguments {
    /// Files, folders (searched to any depth), or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Add every tensor, and regions or members, variables and queues
    #[arg(short, long)]
    verbose: bool,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        inputs::ask_each(&self.paths, session, npukit::info, |session, answer| {
            match answer {
                Ok(info) => {
                    session.fail_if(info.findings.iter().any(Finding::is_error));
                    session.emit(&info, |screen| render::info(screen, &info, self.verbose))?;
                    session.note(&info.path, &info.findings)?;
                }
                Err(verdict) => session.report(verdict.into()),
            }
            Ok(())
        })
    }
}
