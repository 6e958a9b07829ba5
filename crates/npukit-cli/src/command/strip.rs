use std::path::PathBuf;

use npukit::Error;

use crate::inputs;
use crate::session::Session;

/// Drop a NEFF's debug data and build paths
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit strip model.neff -o release.neff
  npukit strip model.neff -o fast.neff --no-compress")]
pub struct Arguments {
    /// A NEFF, or - for standard input
    file: PathBuf,

    /// The file to write; it may be the input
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
