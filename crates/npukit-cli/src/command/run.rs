use std::io::Write;
use std::path::PathBuf;

use npukit::{Error, RunOptions};

use crate::session::Session;
use crate::{inputs, render, values};

/// Run an Ethos-U model on a simulator
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit run model.npub -i image.npy --dequantize
  npukit run model.npub -i a.npy -i b.npy -o results/
  npukit run model.npub -i batch.npy --expect reference.npy
  npukit run model_vela.tflite -i pictures/ --labels labels.txt
  npukit run model.bpte
  npukit run 'model.pte#delegate1' -i input.h#input_data
  npukit run model.tflite --on-cpu -i a.npy --trace good/
  npukit run model_vela.tflite -i a.npy --reference good/")]
pub struct Arguments {
    /// A .npub, .tflite, .npz, .pte or .bpte, or a file or path with one inside
    file: PathBuf,

    /// Each input in the model's order, as .npy, raw bytes, a C array, PNG or JPEG; an extra leading axis, or a folder of pictures, is a batch
    #[arg(short, long = "input", value_name = "IN.npy", num_args = 1..)]
    inputs: Vec<PathBuf>,

    /// Write output0.npy, ... into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Fail unless the outputs equal these
    #[arg(long, value_name = "OUT.npy", num_args = 1..)]
    expect: Vec<PathBuf>,

    /// With --expect or a .bpte: let an output be off by this share of the largest expected value
    #[arg(long, value_name = "X")]
    tolerance: Option<f64>,

    /// Give real values, as float32
    #[arg(long)]
    dequantize: bool,

    /// Write into a folder that is not empty, replacing files of the same name
    #[arg(short, long)]
    force: bool,

    /// The name of each class, one to a line
    #[arg(long, value_name = "FILE", help_heading = "Pictures")]
    labels: Option<PathBuf>,

    /// The real values of black and white, such as -1,1 [default: an 8-bit input's range, else 0,1]
    #[arg(long, value_name = "LOW,HIGH", value_parser = values::pixel_range, allow_hyphen_values = true, help_heading = "Pictures")]
    pixel_range: Option<(f64, f64)>,

    /// Write each operation's result into this folder, numbered as in `disasm`, and whole layers into its layers/
    #[arg(long, value_name = "DIR", help_heading = "Layers")]
    trace: Option<PathBuf>,

    /// Name the first layer that differs from its .npy in this folder
    #[arg(long, value_name = "DIR", help_heading = "Layers")]
    reference: Option<PathBuf>,

    /// Vela's _debug.xml, for the names of layers [default: the one beside the model]
    #[arg(long, value_name = "FILE", help_heading = "Layers")]
    debug_db: Option<PathBuf>,

    /// Run a .tflite that is not compiled, all on the CPU, as a reference
    #[arg(long, help_heading = "Layers")]
    on_cpu: bool,

    /// Has no effect: CPU operators run without it
    #[arg(long, hide = true)]
    allow_cpu: bool,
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
        options.tolerance = self.tolerance;
        options.labels = self.labels.as_deref().map(inputs::source);
        options.pixel_range = self.pixel_range;
        options.reference = self.reference;
        options.debug_database = self.debug_db.as_deref().map(inputs::source);
        options.on_cpu = self.on_cpu;

        let run = session
            .write(None, |context| npukit::run(&inputs::source(&self.file), &options, context))?;
        session.fail_if(!run.ok);
        session.emit(&run, |screen| {
            let is_compared = !options.expected.is_empty() || run.cases_checked.is_some();
            render::run(screen, &run, !is_compared)?;
            if run.ok && is_compared {
                let within = options.tolerance.map(|share| format!(", within {share}"));
                writeln!(screen, "  every output is as expected{}", within.unwrap_or_default())
            } else {
                Ok(())
            }
        })?;
        Ok(session.note(&run.path, &run.findings)?)
    }
}
