use std::io::{self, Write};

use serde_json::json;

use crate::{Context, Error, Format, Source, ethos, scan};

/// What an Ethos-U listing shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// Each operation's summary, then its commands.
    #[default]
    Both,
    /// Commands only.
    Commands,
    /// Summaries only.
    Operations,
}

/// What [`disassemble`] shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DisassembleOptions {
    /// Write one line of JSON instead of text.
    pub json: bool,
    /// Ethos-U: commands, operations or both.
    pub grouping: Grouping,
}

/// Writes a model's instructions to `out` as it decodes them. The text is safe for a terminal.
pub fn disassemble(
    source: &Source,
    options: &DisassembleOptions,
    out: &mut dyn Write,
    context: &Context,
) -> Result<(), Error> {
    let one = scan::one_model(source, context)?;
    let mut file = one.source.open(context)?;
    let written = match one.format {
        Format::Npu1 | Format::Vela => ethos::Listing::new(&file.read_all()?).and_then(|listing| {
            if !options.json {
                return Ok(listing.write_text(options.grouping, out)?);
            }
            let mut report = listing.to_json();
            (report["schema"], report["path"], report["format"]) =
                (json!(crate::SCHEMA), json!(file.path), json!(one.format));
            serde_json::to_writer(&mut *out, &report).map_err(io::Error::from)?;
            Ok(writeln!(out)?)
        }),
        _ => Err(file.unwanted("an Ethos-U model")),
    };
    written.map_err(|error| error.about(&file.path, one.format))
}
