use std::path::PathBuf;

use npukit::Error;

use crate::inputs;
use crate::session::Session;

/// Write a NEFF's members, or a blob's stream and regions, into a folder
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit unpack model.neff -o unpacked/
  npukit pack unpacked/ -o edited.neff")]
pub struct Arguments {
    /// A NEFF, a .npub, or - for standard input
    file: PathBuf,

    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Write into a folder that is not empty, replacing files of the same name
    #[arg(short, long)]
    force: bool,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        session.guard_output()?;
        let written = npukit::unpack(
            &inputs::source(&self.file),
            &self.output,
            self.force,
            &session.context,
        )?;
        Ok(session.wrote(&written, "written")?)
    }
}
