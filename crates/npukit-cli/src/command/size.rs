use std::path::PathBuf;

use npukit::size::Size;
use npukit::{Error, Finding, render};

use super::length;
use crate::inputs;
use crate::session::Session;

/// Show where the bytes go, in the file or on the device
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit size model.neff
  npukit size --memory model.npub
  npukit size neuron-cache/     (ends with the duplicates and the total)
  npukit size --total --memory neuron-cache/")]
pub struct Arguments {
    /// Files, folders (searched to any depth), or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Show the device's memory instead of the file
    #[arg(long)]
    memory: bool,

    /// Show only the totals and the duplicates
    #[arg(long, conflicts_with = "verbose")]
    total: bool,

    /// Show the small parts too, and each part's members
    #[arg(short, long)]
    verbose: bool,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let show = |session: &mut Session, size| self.show(session, size);
        let total =
            inputs::ask_each(&self.paths, 1, session, |fleet, take| fleet.size(take), show)?;
        if self.total || total.models > 1 && !session.json {
            session.show(&total, |total| {
                if self.memory {
                    render::total_memory(&total.targets())
                } else {
                    render::total_size(total)
                }
            })?;
        }
        Ok(())
    }

    fn show(&self, session: &mut Session, mut size: Size) -> Result<(), Error> {
        if !self.verbose {
            let views = size.unpacked.iter_mut().chain([&mut size.stored]);
            for part in views.flat_map(|view| &mut view.parts) {
                part.members.clear();
            }
        }
        if !self.total {
            let render = if self.memory { render::device_sizes } else { render::file_sizes };
            session.show(&size, |size| render(size, length(self.verbose)))?;
        }
        session.fail_if(size.findings.iter().any(Finding::is_error));
        Ok(session.note(&size.path, &size.findings)?)
    }
}
