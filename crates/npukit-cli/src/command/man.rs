use std::path::PathBuf;

use npukit::{Action, Error};

use crate::session::Session;

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit man | man -l -
  npukit man -o ~/.local/share/man/man1")]
pub struct Arguments {
    /// Write the manual page, and one for each command, into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let command = crate::command();
        let Some(folder) = self.output else {
            return Ok(clap_mangen::Man::new(command).render(&mut session.out)?);
        };
        let written = std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(command, &folder));
        written.map_err(|source| Error::Io { action: Action::Write(folder), source })
    }
}
