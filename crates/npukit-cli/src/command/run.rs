use std::io::Write;
use std::path::PathBuf;

use npukit::{Error, RunOptions};

use crate::session::Session;
use crate::{inputs, render};

/// Run an Ethos-U55 or U65 model on a simulator
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit run model.npub -i image.npy --dequantize
  npukit run model.npub -i a.npy -i b.npy -o results/
  npukit run model.npub -i batch.npy --expect reference.npy")]
pub struct Arguments {
    /// A .npub, or Vela's .tflite or .npz
    file: PathBuf,

    /// Each input in the model's order, as .npy or raw bytes; an extra leading axis is a batch
    #[arg(short, long = "input", value_name = "IN.npy", num_args = 1..)]
    inputs: Vec<PathBuf>,

    /// Write output0.npy, ... into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Fail unless the outputs equal these
    #[arg(long, value_name = "OUT.npy", num_args = 1..)]
    expect: Vec<PathBuf>,

    /// Give real values, as float32
    #[arg(long)]
    dequantize: bool,

    /// Write each operation's result into this folder, numbered as in `disasm`
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,

    /// Write into a folder that is not empty, replacing files of the same name
    #[arg(short, long)]
    force: bool,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let mut options = RunOptions::default();
        options.inputs = self.inputs.iter().map(|path| inputs::source(path)).collect();
        options.expected = self.expect.iter().map(|path| inputs::source(path)).collect();
        options.output = self.output;
        options.trace = self.trace;
        options.force = self.force;
        options.dequantize = self.dequantize;

        let run = session
            .write(None, |context| npukit::run(&inputs::source(&self.file), &options, context))?;
        session.fail_if(!run.ok);
        session.emit(&run, |screen| {
            render::run(screen, &run, options.output.is_none() && options.expected.is_empty())?;
            if run.ok && !options.expected.is_empty() {
                writeln!(screen, "  every output is as expected")
            } else {
                Ok(())
            }
        })?;
        Ok(session.note(&run.path, &run.findings)?)
    }
}
