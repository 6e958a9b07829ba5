use std::ops::Range;
use std::path::PathBuf;

use npukit::disasm::{Grouping, ImageOptions};
use npukit::{DisassembleOptions, Error, Keep};

use crate::session::Session;
use crate::{inputs, values};

/// Show a model's instructions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit disasm model.npub --operations
  npukit disasm model.neff --engine pe --slots 100..120
  npukit disasm model.neff --stats
  npukit disasm model.neff -o edit/ && npukit pack edit/ -o edited.neff")]
pub struct Arguments {
    /// A .npub, Vela's output, a NEFF, or - for standard input
    file: PathBuf,

    /// Commands only, not grouped into operations
    #[arg(long, help_heading = "Ethos-U")]
    commands: bool,

    /// Operations only, without their commands
    #[arg(long, conflicts_with = "commands", help_heading = "Ethos-U")]
    operations: bool,

    /// Unpack into this folder, with each program as text that `pack` assembles
    #[arg(short, long, value_name = "DIR", help_heading = "NEFF", conflicts_with_all = ["subgraph", "engine", "slots", "stats", "image"])]
    output: Option<PathBuf>,

    /// Write into a folder that is not empty, replacing files of the same name
    #[arg(short, long, requires = "output", help_heading = "NEFF")]
    force: bool,

    /// Only this subgraph, such as sg01 or 1
    #[arg(long, help_heading = "NEFF")]
    subgraph: Option<String>,

    /// Only this engine: pe, act, pool, dve or sp
    #[arg(long, help_heading = "NEFF")]
    engine: Option<String>,

    /// Only these slots, counted from 0: 7, 10..20 (20 is left out), 10.. or ..20
    #[arg(long, value_name = "RANGE", value_parser = values::range, help_heading = "NEFF")]
    slots: Option<Range<usize>>,

    /// Show each slot's bytes too
    #[arg(long, help_heading = "NEFF")]
    raw: bool,

    /// Count opcodes, DMA bytes and collectives, for each engine and each source line
    #[arg(long, help_heading = "NEFF")]
    stats: bool,

    /// Read SP programs as 8-byte slots
    #[arg(long, help_heading = "NEFF")]
    sp8: bool,

    /// Show the device image's patch table, or the slot at a PC. Its lengths come from --measured,
    /// from runtime=2.30, or by hand: preamble=40,postamble=12,PSEUDO_DMA_TRIGGER=2,pc=0x1c0
    #[arg(long, value_name = "LENGTHS", conflicts_with_all = ["stats", "slots", "sp8"], help_heading = "NEFF")]
    image: Option<ImageOptions>,

    /// A device's trace, for the image's lengths. It implies --image
    #[arg(long, value_name = "FILE.ntff", conflicts_with_all = ["stats", "slots", "sp8", "output"], help_heading = "NEFF")]
    measured: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let source = inputs::source(&self.file);
        if let Some(folder) = &self.output {
            let written = session.write(None, |context| {
                npukit::disassemble_into(&source, folder, self.force, self.sp8, context)
            })?;
            return Ok(session.wrote(&written, "written")?);
        }
        session.out.end_with_reader();
        let options = DisassembleOptions {
            json: session.json,
            grouping: match (self.commands, self.operations) {
                (true, _) => Grouping::Commands,
                (_, true) => Grouping::Operations,
                _ => Grouping::Both,
            },
            subgraph: self.subgraph,
            engine: self.engine,
            slots: self.slots,
            raw_bytes: self.raw,
            short_sp: self.sp8,
            statistics: self.stats,
            image: self.image,
            measured: self.measured.as_deref().map(inputs::source),
        };
        let model = inputs::model(source, Keep::Programs, &session.context)?;
        let verdict = model.disassemble(options, &mut session.out)?;
        session.fail_if(!verdict.ok);
        Ok(session.note(&verdict.path, &verdict.findings)?)
    }
}
