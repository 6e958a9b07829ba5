use std::io::Write;
use std::ops::Range;

use neff::Executable;

use crate::open::parsed::Parsed;
use crate::open::scan;
use crate::render::listing::ethos::Steps;
use crate::render::listing::neuron;
pub use crate::render::listing::neuron::ImageOptions;
use crate::{Context, Error, Finding, Format, Source, Verdict};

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
    /// NEFF: a device's trace, from which the image takes its lengths.
    pub measured: Option<Source>,
}

/// Writes a model's instructions to `out` as it decodes them. The text is safe for a terminal.
pub fn disassemble(
    source: &Source,
    options: &DisassembleOptions,
    out: &mut dyn Write,
    context: &Context,
) -> Result<(), Error> {
    let (parsed, _) = read(source, context)?;
    match &parsed {
        Parsed::Ethos(model) if model.is_damaged => Err(model.refusal()),
        _ => write(&parsed, options, &[], out, context),
    }
}

/// Like [`disassemble`], but also lists what a damaged blob seems to hold. The verdict has that
/// damage, and a note for each option that does not apply to the file.
pub fn disassemble_leniently(
    source: &Source,
    options: &DisassembleOptions,
    out: &mut dyn Write,
    context: &Context,
) -> Result<Verdict, Error> {
    let (parsed, mut findings) = read(source, context)?;
    let (path, format) = parsed.subject();
    let damage = match &parsed {
        Parsed::Ethos(model) if model.is_damaged => &model.findings[..],
        _ => &[],
    };
    write(&parsed, options, damage, out, context)?;
    findings.extend_from_slice(damage);
    findings.extend(options.unused(format));
    Ok(Verdict::new(path, format, findings))
}

fn read(source: &Source, context: &Context) -> Result<(Parsed<Executable>, Vec<Finding>), Error> {
    scan::only_model(source, context, |file| match file.format() {
        format if format.is_ethos() || format == Format::Neff => {
            Parsed::read_with_programs(file, context)
        }
        _ => Err(file.unwanted("a model")),
    })
}

fn write(
    parsed: &Parsed<Executable>,
    options: &DisassembleOptions,
    damage: &[Finding],
    out: &mut dyn Write,
    context: &Context,
) -> Result<(), Error> {
    let (path, format) = parsed.subject();
    let written = match parsed {
        Parsed::Ethos(model) => Steps::of(model).and_then(|steps| match options.json {
            true => Ok(steps.write_json(model, damage, out)?),
            false => Ok(steps.write_text(options.grouping, out)?),
        }),
        Parsed::Neff { neff, .. } => neuron::write_listing(neff, path, options, out, context),
        Parsed::Metaneff { .. } | Parsed::Library { .. } | Parsed::Trace { .. } => Ok(()),
    };
    written.map_err(|error| error.about(path, format))
}

impl DisassembleOptions {
    fn unused(&self, format: Format) -> impl Iterator<Item = Finding> + use<> {
        let is_neff = format == Format::Neff;
        let options = [
            ("choosing commands or operations", self.grouping != Grouping::Both && is_neff),
            ("choosing a subgraph", self.subgraph.is_some() && !is_neff),
            ("choosing an engine", self.engine.is_some() && !is_neff),
            ("choosing slots", self.slots.is_some() && !is_neff),
            ("asking for raw bytes", self.raw_bytes && !is_neff),
            ("asking for 8-byte slots", self.short_sp && !is_neff),
            ("asking for statistics", self.statistics && !is_neff),
            ("asking for the device image", self.image.is_some() && !is_neff),
            ("the trace", self.measured.is_some() && !(is_neff && self.image.is_some())),
        ];
        let unused = options.into_iter().filter(|&(_, is_unused)| is_unused);
        unused.map(move |(option, _)| Finding::unused(option, format))
    }
}
