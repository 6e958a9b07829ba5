use std::path::PathBuf;

use npukit::render::{self, Length};
use npukit::{Device, Error};

use crate::session::Session;
use crate::{inputs, values};

/// Relocate an Xtensa library into a UCPL image, or describe either
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  npukit prelink library.so -o library.ucpl --target trn2
  npukit prelink library.ucpl
  npukit prelink library.so --kernel-table 0x02000380")]
pub struct Arguments {
    /// A library, a UCPL image, or - for standard input
    file: PathBuf,

    /// The image to write; without it, the file is described
    #[arg(short, long, value_name = "IMAGE", requires = "target")]
    output: Option<PathBuf>,

    /// The chip whose memory windows to use, such as trn1, trn2 or cayman
    #[arg(long, requires = "output")]
    target: Option<Device>,

    /// List the kernel_info_table at this link address
    #[arg(long, value_name = "ADDRESS", value_parser = values::address, conflicts_with = "output")]
    kernel_table: Option<u32>,
}

impl Arguments {
    pub fn run(self, session: &mut Session) -> Result<(), Error> {
        let source = inputs::source(&self.file);
        let Some((output, target)) = self.output.zip(self.target) else {
            let info = npukit::info::library_info(&source, self.kernel_table, &session.context)?;
            return Ok(session.show(&info, |info| render::info(info, Length::Full))?);
        };
        let written = session
            .write(source.size(), |context| npukit::prelink(&source, &output, target, context))?;
        Ok(session.wrote(&written, "written")?)
    }
}
