use std::path::PathBuf;

use npukit::Error;

use crate::inputs;
use crate::session::Session;

/// Drop a NEFF's debug data and build paths
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit strip model.neff -o release.neff
  npukit strip model.neff -o fast.neff --no-compress
  npukit strip model.tar.gz -o model.tar.gz     (each NEFF in it)")]
pub struct Arguments {
    /// A NEFF, a framework's file, an archive, or - for standard input
    file: PathBuf,

    /// The file to write: of the same kind, or the NEFF alone if it is named .neff. It may be the input
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Write the larger form that loads faster
    #[arg(long)]
    no_compress: bool,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let source = inputs::source(&self.file);
        // One pass finds the debug data, and another copies the rest.
        let written = session.write(source.size().map(|size| 2 * size), |context| {
            npukit::strip(&source, &self.output, !self.no_compress, context)
        })?;
        session.wrote(&written, "written")?;
        Ok(session.note(&written.path, &written.findings)?)
    }
}
