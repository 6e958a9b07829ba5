//! Where a model's time goes.

pub mod ethos;
pub mod neuron;

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use neff::Executable;
use serde::Serialize;

use self::ethos::EthosProfile;
use self::neuron::NeffProfile;
use crate::open::parsed::Parsed;
use crate::open::scan;
use crate::{Context, Error, Finding, Format, Source};

/// What [`profile`] takes besides the model.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProfileOptions {
    /// NEFF: an `.ntff` of a run on a device, whose stamps replace the estimate.
    pub measured: Option<Source>,
    /// Ethos-U: a Vela configuration file, for systems and memory modes other than Arm's.
    pub config: Option<Source>,
    /// Ethos-U: such as `Ethos_U55_High_End_Embedded`. By default a `.pte`'s, or else Vela's.
    pub system_config: Option<String>,
    /// Ethos-U: such as `Sram_Only`, with the same defaults.
    pub memory_mode: Option<String>,
    /// Ethos-U: Vela's `_debug.xml`, for the names of layers. By default, the one beside the model.
    #[cfg(feature = "host")]
    pub debug_database: Option<Source>,
}

/// Where a model's time goes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The model.
    pub path: String,
    /// Its format.
    pub format: Format,
    /// The NPU that the times are for.
    pub target: String,
    /// Whether they come from a device's trace. If not, they are estimates.
    pub measured: bool,
    /// One run, with launch and teardown.
    pub microseconds: f64,
    /// What that leaves out.
    pub not_modelled: Vec<String>,
    /// What only this family of formats has.
    #[serde(flatten)]
    pub details: ProfileDetails,
    /// What to change, with the most time at stake first.
    pub advice: Vec<Advice>,
    /// Warnings, and options that do not apply.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub(crate) lanes: Vec<Lane>,
}

/// The part of a [`Profile`] that depends on the format.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ProfileDetails {
    /// For a NEFF.
    Neff(NeffProfile),
    /// For any Ethos-U model.
    Ethos(EthosProfile),
}

/// One thing that could be made quicker.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// Such as `small-pieces` or `reloaded`.
    pub kind: &'static str,
    /// The most that it could save. Savings overlap, so they do not add up.
    pub microseconds: f64,
    /// What was found, where, and what to do.
    pub message: String,
}

/// What one engine or queue does over time.
#[derive(Clone, Debug)]
pub struct Lane {
    /// The core or the chip that it is part of.
    pub group: String,
    pub name: String,
    /// In order, and none overlaps the next.
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Span {
    /// In microseconds.
    pub start: f64,
    pub end: f64,
    pub name: Cow<'static, str>,
    /// The engine whose program has it, or the position of its step.
    pub stream: usize,
    /// Where `disasm` shows it: a slot, or an operation.
    pub number: usize,
    /// Its source line, or its layer.
    pub place: Arc<str>,
}

impl Profile {
    /// Writes each engine's and queue's work in Chrome's trace format, which Perfetto opens.
    pub fn write_timeline(&self, out: &mut dyn Write) -> io::Result<()> {
        crate::render::chrome_trace::write(self, out)
    }

    fn new(
        path: &str,
        format: Format,
        target: String,
        microseconds: f64,
        details: ProfileDetails,
    ) -> Self {
        let (measured, not_modelled, advice, findings, lanes) = Default::default();
        let (schema, path) = (crate::SCHEMA, path.into());
        Self {
            schema,
            path,
            format,
            target,
            measured,
            microseconds,
            not_modelled,
            details,
            advice,
            findings,
            lanes,
        }
    }
}

/// Estimates where a model's time goes from the file alone, or reads it from a device's trace.
pub fn profile(
    source: &Source,
    options: &ProfileOptions,
    context: &Context,
) -> Result<Profile, Error> {
    let (parsed, warnings) = scan::only_model(source, context, |file| match file.format() {
        format if format.is_ethos() || format == Format::Neff => {
            Parsed::read_with_programs(file, context)
        }
        _ => Err(file.unwanted("a model")),
    })?;
    let mut profile = of_parsed(&parsed, options, context)?;
    #[cfg(feature = "host")]
    crate::host::profile::name_layers(&mut profile, source, options, context)?;
    profile.findings.extend(warnings.into_iter().chain(options.unused(profile.format)));
    Ok(profile)
}

pub(crate) fn of_parsed(
    parsed: &Parsed<Executable>,
    options: &ProfileOptions,
    context: &Context,
) -> Result<Profile, Error> {
    let (path, format) = parsed.subject();
    let profile = match parsed {
        Parsed::Neff { neff, .. } => {
            neuron::profile(neff, path, options.measured.as_ref(), context)
        }
        Parsed::Ethos(_) if options.measured.is_some() => {
            Err(Error::Usage(format!("{path} is for Ethos-U, and only a NEFF has a trace")))
        }
        Parsed::Ethos(model) => ethos::profile(model, options, context),
        _ => Err(Error::Usage(format!("{path} is a {format}, which takes no time"))),
    };
    profile.map_err(|error| error.about(path, format))
}

impl ProfileOptions {
    fn unused(&self, format: Format) -> impl Iterator<Item = Finding> + use<> {
        let given = [
            ("the configuration file", self.config.is_some()),
            ("the system", self.system_config.is_some()),
            ("the memory mode", self.memory_mode.is_some()),
            #[cfg(feature = "host")]
            ("the debug database", self.debug_database.is_some()),
        ];
        let unused = given.into_iter().filter(move |it| it.1 && format == Format::Neff);
        unused.map(move |(option, _)| Finding::unused(option, format))
    }
}

/// Keeps what has at least this share of the time at stake, and no more than this many.
fn ranked(advice: impl IntoIterator<Item = Advice>, microseconds: f64) -> Vec<Advice> {
    const LEAST_SHARE: f64 = 0.01;
    const MOST: usize = 12;
    let mut advice = Vec::from_iter(
        advice.into_iter().filter(|it| it.microseconds > LEAST_SHARE * microseconds),
    );
    advice.sort_by(|a, b| b.microseconds.total_cmp(&a.microseconds));
    advice.truncate(MOST);
    advice.iter_mut().for_each(|it| it.microseconds = it.microseconds.min(microseconds));
    advice
}
