use std::io::{self, Write};
use std::ops::Range;

use neff::Executable;
use serde_json::json;

use crate::open::ethos::EthosModel;
use crate::open::scan;
use crate::render::listing::ethos::Streams;
use crate::render::listing::neuron;
pub use crate::render::listing::neuron::ImageOptions;
use crate::{Context, Error, Format, Source};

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
    /// NEFF: only the subgraph of this name or index.
    pub subgraph: Option<String>,
    /// NEFF: only this engine, by key or file name, such as `pe` or `Activation`.
    pub engine: Option<String>,
    /// NEFF: only these slots of each program.
    pub slots: Option<Range<usize>>,
    /// NEFF: show each slot's bytes too.
    pub raw_bytes: bool,
    /// NEFF: read SP programs as 8-byte slots.
    pub short_sp: bool,
    /// NEFF: show counts in place of instructions.
    pub statistics: bool,
    /// NEFF: show the device image's patch table in place of instructions.
    pub image: Option<ImageOptions>,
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
        Format::Npu1 | Format::Vela => EthosModel::read(&mut file).and_then(|model| {
            let model = model.sound()?;
            let listing = Streams::of(&model)?;
            if !options.json {
                return Ok(listing.write_text(options.grouping, out)?);
            }
            let mut report = listing.to_json();
            (report["schema"], report["path"], report["format"]) =
                (json!(crate::SCHEMA), json!(file.path), json!(one.format));
            serde_json::to_writer(&mut *out, &report).map_err(io::Error::from)?;
            Ok(writeln!(out)?)
        }),
        Format::Neff => Executable::read(&mut file, &context.limits.neff())
            .map_err(Error::from)
            .and_then(|executable| neuron::write_listing(&executable, &file.path, options, out)),
        _ => Err(file.unwanted("a model")),
    };
    written.map_err(|error| error.about(&file.path, one.format))
}
