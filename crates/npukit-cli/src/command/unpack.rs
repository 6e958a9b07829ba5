use std::path::PathBuf;

use npukit::Error;

use super::FolderOutput;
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

    #[command(flatten)]
    folder: FolderOutput,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let source = inputs::source(&self.file);
        let FolderOutput { output, force } = self.folder;
        let written = session
            .write(source.size(), |context| npukit::unpack(&source, &output, force, context))?;
        Ok(session.wrote(&written, "written")?)
    }
}
