use std::path::PathBuf;

use npukit::{DisassembleOptions, Error, Grouping};

use crate::inputs;
use crate::session::Session;

/// Show a model's instructions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit disasm model.npub --operations")]
pub struct Arguments {
    /// A .npub, Vela's output, or - for standard input
    file: PathBuf,

    /// Commands only, not grouped into operations
    #[arg(long, help_heading = "Ethos-U")]
    commands: bool,

    /// Operations only, without their commands
    #[arg(long, conflicts_with = "commands", help_heading = "Ethos-U")]
    operations: bool,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let mut options = DisassembleOptions::default();
        options.json = session.json;
        options.grouping = match (self.commands, self.operations) {
            (true, _) => Grouping::Commands,
            (_, true) => Grouping::Operations,
            _ => Grouping::Both,
        };
        npukit::disassemble(
            &inputs::source(&self.file),
            &options,
            &mut session.out,
            &session.context,
        )
    }
}
