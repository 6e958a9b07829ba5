use std::path::PathBuf;

use npukit::{Depth, Device, Error, VerifyOptions};

use crate::session::Session;
use crate::{inputs, render, values};

/// Check that models will load, and say why not
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit verify model.npub --target ethos-u55-256 --sram 256K
  npukit verify model.neff --target trn2 --runtime-features 0x7ffffff
  npukit verify model.neff --prove
  npukit verify --hash-only /var/tmp/neuron-compile-cache")]
pub struct Arguments {
    /// Files, folders (searched to any depth), or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The hardware: ethos-u55-256, ra8p1, alif-e7, inf2, trn2.48xlarge, cayman, v3, ...
    #[arg(long)]
    target: Option<Device>,

    /// Ethos-U: the RAM that the arena may take, such as 256K (K is 1024)
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    sram: Option<u64>,

    /// Ethos-U: accept a .tflite with CPU operators or several NPU parts
    #[arg(long)]
    allow_cpu: bool,

    /// NEFF: the mask after "Features supported by this Neuron Runtime" in the log
    #[arg(long, value_name = "MASK", value_parser = npukit::feature_mask)]
    runtime_features: Option<u64>,

    /// NEFF: only warn of a wrong target or a missing reservation [env: NEURON_RT_ALLOW_LEGACY_NEFF=1]
    #[arg(long)]
    allow_legacy: bool,

    /// NEFF: a metaneff that its inputs and outputs must agree with
    #[arg(long, value_name = "FILE", conflicts_with_all = ["hash_only", "container_only"])]
    metaneff: Option<PathBuf>,

    /// NEFF: also prove that it has no deadlock, no race and no operand outside SBUF or PSUM
    #[arg(long, conflicts_with_all = ["hash_only", "container_only"])]
    prove: bool,

    /// Stop at the checksum
    #[arg(long, conflicts_with_all = ["container_only", "target", "sram"])]
    hash_only: bool,

    /// Stop once the whole archive or region table has been read
    #[arg(long)]
    container_only: bool,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let mut options = VerifyOptions::default();
        options.depth = match (self.hash_only, self.container_only) {
            (true, _) => Depth::Hash,
            (_, true) => Depth::Container,
            _ => Depth::Full,
        };
        options.target = self.target;
        options.allow_cpu = self.allow_cpu;
        options.prove = self.prove;
        options.sram = self.sram;
        options.runtime_features = self.runtime_features;
        options.allow_legacy = self.allow_legacy;
        options.legacy_environment =
            std::env::var_os("NEURON_RT_ALLOW_LEGACY_NEFF").is_some_and(|value| value == "1");
        options.metaneff = self.metaneff.as_deref().map(inputs::read).transpose()?;

        let mut summary = render::Summary::default();
        let ask = |source: &_, context: &_| npukit::verify(source, &options, context);
        let empty_modules = inputs::ask_each(&self.paths, session, ask, |session, verdict| {
            session.fail_if(!verdict.ok);
            summary.add(&verdict);
            Ok(session.emit(&verdict, |screen| render::verdict(screen, &verdict))?)
        })?;
        Ok(summary.print(
            if session.json { &mut session.err } else { &mut session.out },
            &empty_modules,
        )?)
    }
}
