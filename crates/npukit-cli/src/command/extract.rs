use std::io::Write;
use std::path::PathBuf;

use npukit::Error;

use super::FolderOutput;
use crate::inputs;
use crate::render::{clean, size};
use crate::session::Session;

/// Write out the NEFFs and metaneffs inside a framework's file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit extract model.pt -o neffs/
  npukit extract model.tar.gz -o neffs/
  npukit extract model.neff -o neffs/     (derives a metaneff from the manifests)")]
pub struct Arguments {
    /// A TorchScript, TensorFlow or MXNet file, an archive of those, a NEFF, or -
    file: PathBuf,

    #[command(flatten)]
    folder: FolderOutput,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let (source, FolderOutput { output, force }) = (inputs::source(&self.file), self.folder);
        for neff in session
            .write(source.size(), |context| npukit::extract(&source, &output, force, context))?
        {
            let pair = if neff.metaneff.is_some() { " and its metaneff" } else { "" };
            let line =
                format!("{}: NEFF of {}{pair}, from {}", neff.path, size(neff.bytes), neff.source);
            session.emit(&neff, |screen| writeln!(screen, "{}", clean(&line)))?;
            session.note(source.name(), &neff.findings)?;
        }
        Ok(())
    }
}
