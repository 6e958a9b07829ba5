use std::path::PathBuf;

use npukit::{Error, Finding, Size, SizeTotal};

use crate::session::Session;
use crate::{inputs, render};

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
        let render = if self.memory { render::device_sizes } else { render::file_sizes };
        let mut total = SizeTotal::default();
        inputs::ask_each(
            &self.paths,
            |all| all.sources,
            session,
            npukit::size,
            |session, answer| {
                let Ok(mut size) = answer.map_err(|verdict| session.report(verdict.into())) else {
                    return Ok(());
                };
                if !self.verbose {
                    let views = size.unpacked.iter_mut().chain([&mut size.stored]);
                    views.flat_map(|view| &mut view.parts).for_each(|part| part.members.clear());
                }
                let record = Record { size: &size, duplicate_of: total.first_like(&size) };
                if !self.total {
                    session.emit(&record, |screen| render(screen, &size, self.verbose))?;
                }
                total.add(&size);
                session.fail_if(size.findings.iter().any(Finding::is_error));
                Ok(session.note(&size.path, &size.findings)?)
            },
        )?;
        if self.total || total.models > 1 && !session.json {
            session.emit(&total, |screen| match self.memory {
                true => render::total_memory(screen, &total.targets()),
                false => render::total_size(screen, &total),
            })?;
        }
        Ok(())
    }
}

#[derive(serde::Serialize)]
struct Record<'a> {
    #[serde(flatten)]
    size: &'a Size,
    #[serde(skip_serializing_if = "Option::is_none")]
    duplicate_of: Option<&'a str>,
}
