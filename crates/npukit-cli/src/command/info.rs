use std::path::PathBuf;

use npukit::info::Details;
use npukit::{Error, Finding, Info, render};

use super::length;
use crate::inputs;
use crate::session::Session;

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
        let show = |session: &mut Session, info| self.show(session, info);
        let total =
            inputs::ask_each(&self.paths, 1, session, |fleet, take| fleet.info(take), show)?;
        let targets = total.targets();
        if targets.iter().map(|target| target.models).sum::<usize>() > 1 && !session.json {
            session.out.print(&render::total_memory(&targets))?;
        }
        Ok(())
    }

    fn show(&self, session: &mut Session, mut info: Info) -> Result<(), Error> {
        if let Details::Neff(details) = &mut info.details
            && !self.verbose
        {
            details.members.clear();
            for subgraph in &mut details.subgraphs {
                subgraph.variables.clear();
            }
        }
        session.fail_if(info.findings.iter().any(Finding::is_error));
        session.show(&info, |info| render::info(info, length(self.verbose)))?;
        Ok(session.note(&info.path, &info.findings)?)
    }
}
