use std::path::PathBuf;

use npukit::Error;

use crate::inputs;
use crate::session::Session;

/// Put a NEFF back into a framework's file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit insert model.pt edited.neff -o model.pt
  npukit insert 'model.tar.gz!model.pt!model/data.pkl#1' edited.neff -o model.tar.gz")]
pub struct Arguments {
    /// A TorchScript, TensorFlow or MXNet file, or an archive; or the path of one NEFF in it
    file: PathBuf,

    /// The new NEFF. It must pass `verify`, and have the chip, inputs and outputs of the old one
    neff: PathBuf,

    /// The file to write; it may be the input
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let source = inputs::source(&self.file);
        let neff = inputs::source(&self.neff);
        let written = session.write(source.size().map(|size| 2 * size), |context| {
            npukit::insert(&source, &neff, &self.output, context)
        })?;
        session.wrote(&written, "written")?;
        Ok(session.note(&written.path, &written.findings)?)
    }
}
