use std::path::PathBuf;

use npukit::{Error, FaultOptions, Keep, render};

use crate::session::Session;
use crate::{inputs, values};

/// Explain why and where an Ethos-U stopped, from the two registers in a board's log
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit fault model.npub --status 0xffff1006 --qread 296
  npukit fault model.h --status 0x2806 --qread 0x1a4 --step 2")]
pub struct Arguments {
    /// The model that ran, in any form, or - for standard input
    file: PathBuf,

    /// The STATUS register: `status_word` of npukit_npu, or `status` in Arm's log
    #[arg(long, value_name = "WORD", value_parser = values::register)]
    status: u32,

    /// The QREAD register: `stream_offset` of npukit_npu, or `qread` in Arm's log
    #[arg(long, value_name = "BYTES", value_parser = values::register)]
    qread: u32,

    /// The step that failed, in a model with several NPU parts
    #[arg(long, value_name = "N")]
    step: Option<usize>,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let model = inputs::model(inputs::source(&self.file), Keep::Nothing, &session.context)?;
        let report = model.fault(FaultOptions {
            status: self.status,
            qread: self.qread,
            step: self.step,
        })?;
        Ok(session.show(&report, render::fault)?)
    }
}
