use std::io::Write;
use std::path::PathBuf;

use npukit::text::{clean, size};
use npukit::{Error, Extracted, Finding};

use super::FolderOutput;
use crate::inputs;

use crate::session::Session;

/// Write out the models inside a framework's file, firmware or source code
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit extract model.pt -o neffs/
  npukit extract model.tar.gz -o neffs/
  npukit extract firmware.elf -o models/
  npukit extract model.neff -o neffs/     (derives a metaneff from the manifests)")]
pub struct Arguments {
    /// A TorchScript, TensorFlow or MXNet file, firmware, C source, an archive of those, a NEFF, or -
    file: PathBuf,

    #[command(flatten)]
    folder: FolderOutput,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let source = inputs::source(&self.file);
        let FolderOutput { output, force } = self.folder;
        let models = session
            .write(source.size(), |context| npukit::extract(&source, &output, force, context))?;
        for model in models {
            let Extracted { path, format, bytes, metaneff, source: origin, findings, .. } = &model;
            let pair = if metaneff.is_some() { " and its metaneff" } else { "" };
            let line = format!("{path}: {format} of {}{pair}, from {origin}", size(*bytes));
            session.fail_if(findings.iter().any(Finding::is_error));
            session.emit(&model, |screen| writeln!(screen, "{}", clean(&line)))?;
            session.note(source.name(), findings)?;
        }
        Ok(())
    }
}
