//! Where a model's time goes.

mod chrome_trace;
pub(crate) mod ethos;
mod layer_names;
pub(crate) mod neuron;

use std::borrow::Cow;
use std::io::{self, Write};
#[cfg(feature = "host")]
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;

pub use self::ethos::system::{BoardCosts, SystemInfo, SystemMemory};
pub use self::ethos::{EthosProfile, OperationTime, StepTime};
pub use self::neuron::{CoreProfile, NeffProfile, Occupancy, TimeShare};
use crate::board::system::HERTZ_PER_MEGAHERTZ;
use crate::finding::unused_options;
use crate::open::parsed::{Keep, Parsed, Pass};
#[cfg(feature = "host")]
use crate::output::OutputFile;
use crate::setters::setters;
use crate::{Error, Finding, Format, Model, Source, Usage};

const NANOSECONDS_PER_MICROSECOND: f64 = 1e3;
/// Advice that would save no more than this share of the time is left out.
const LEAST_ADVISED_SHARE: f64 = 0.01;

/// What [`Model::profile`] takes besides the model.
#[derive(Clone, Debug, Default)]
pub struct ProfileOptions {
    /// NEFF: an `.ntff` of a run on a device, whose stamps replace the estimate.
    pub measured: Option<Source>,
    /// Ethos-U: a board such as `ra8p1`, or the path of its file. By default, the one that a blob
    /// records.
    pub target: Option<String>,
    /// Ethos-U: which of the board's memories holds the weights. By default, the fastest flash that
    /// is large enough, or else external RAM.
    pub weights_in: Option<String>,
    /// Ethos-U: a Vela configuration file, for systems and memory modes other than Arm's.
    pub config: Option<Source>,
    /// Ethos-U: such as `Ethos_U55_High_End_Embedded`. By default the model's, or else Vela's.
    pub system_config: Option<String>,
    /// Ethos-U: such as `Sram_Only`, with the same defaults.
    pub memory_mode: Option<String>,
    /// Ethos-U: Vela's `_debug.xml`, for the names of layers. By default, the one beside the model.
    pub debug_database: Option<Source>,
}

setters!(ProfileOptions {
    into measured: Source,
    into target: String,
    into weights_in: String,
    into config: Source,
    into system_config: String,
    into memory_mode: String,
    into debug_database: Source,
});

/// Where a model's time goes.
#[derive(Clone, Debug, Serialize)]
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
    /// Whether a step that is not priced, or a memory of unknown speed, makes the real time longer.
    pub at_least: bool,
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
pub enum ProfileDetails {
    /// For a NEFF.
    Neff(NeffProfile),
    /// For any Ethos-U model.
    Ethos(EthosProfile),
}

/// One thing that could be made quicker.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    /// Such as `small-pieces` or `reloaded`.
    pub kind: &'static str,
    /// For a NEFF, what it saves when the program is timed again with the change made. For an
    /// Ethos-U, the most that it could save. Savings overlap, so they do not add up.
    pub microseconds: f64,
    /// What was found, where, and what to do.
    pub message: String,
}

/// The unit of an amount depends on its kind.
pub(crate) type Unpriced = IndexMap<String, u64>;

/// The few figures of a profile that two models are compared by.
pub(crate) struct Totals {
    pub microseconds: f64,
    /// The chip, or the NPU with its board or system.
    pub system: String,
    /// The work that takes time and is not in the estimate: how much there is of each kind.
    pub unpriced: Unpriced,
    /// Parts of the time that add up, under names that two models have in common.
    pub shares: Vec<(String, f64)>,
    /// NEFF: how many DMA transfers all its cores start.
    pub transfers: Option<u64>,
    /// NEFF: the contiguous runs that those are cut into.
    pub pieces: Option<u64>,
    pub advice: Vec<Advice>,
    pub not_modelled: Vec<String>,
}

/// What one engine or queue does over time.
#[derive(Clone, Debug)]
pub(crate) struct Lane {
    /// The core or the chip that it is part of.
    pub group: String,
    pub name: String,
    /// In order, and none overlaps the next.
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug)]
pub(crate) struct Span {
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
        chrome_trace::write(self, out)
    }

    fn new(
        path: &str,
        format: Format,
        target: String,
        microseconds: f64,
        details: ProfileDetails,
    ) -> Self {
        Self {
            schema: crate::SCHEMA,
            path: path.into(),
            format,
            target,
            measured: false,
            microseconds,
            at_least: false,
            not_modelled: Vec::new(),
            details,
            advice: Vec::new(),
            findings: Vec::new(),
            lanes: Vec::new(),
        }
    }
}

impl Model {
    /// Estimates where its time goes from the file alone, or reads that from a device's trace.
    pub fn profile(&self, options: ProfileOptions) -> Result<Profile, Error> {
        let mut profile = self.timed(&options)?;
        layer_names::add(&mut profile, self, &options)?;
        profile.findings.extend_from_slice(&self.warnings);
        profile.findings.extend(options.unused(profile.format));
        Ok(profile)
    }

    /// Like [`Model::profile`], and also writes the timeline to a file, whole or not at all. See
    /// [`Profile::write_timeline`].
    #[cfg(feature = "host")]
    pub fn profile_with_timeline(
        &self,
        options: ProfileOptions,
        timeline: impl AsRef<Path>,
    ) -> Result<Profile, Error> {
        let model = self.for_writing();
        for given in
            [&options.measured, &options.config, &options.debug_database].into_iter().flatten()
        {
            given.protect(&model.context);
        }
        options.target.iter().for_each(|board| model.context.reads.note(board.as_ref()));
        let mut file = OutputFile::create(timeline.as_ref(), &model.context)?;
        let profile = model.profile(options)?;
        profile.write_timeline(&mut file)?;
        file.commit(profile.format)?;
        Ok(profile)
    }

    /// The times alone, with nothing from the files around the model.
    pub(crate) fn timed(&self, options: &ProfileOptions) -> Result<Profile, Error> {
        let path = self.path();
        let pass = Pass::ForChecks(Keep::Programs);
        let profile = match &*self.parsed_if(self.format().has_programs(), "a model", pass)? {
            Parsed::Neff(neff) => {
                neuron::profile(neff.executable(), path, options.measured.as_ref(), &self.context)
            }
            Parsed::Ethos(_) if options.measured.is_some() => {
                Err(Usage::TraceOfEthos { path: path.into() }.into())
            }
            Parsed::Ethos(model) => ethos::profile(model, options, &self.context),
            Parsed::Metaneff { .. }
            | Parsed::Library(_)
            | Parsed::Trace(_)
            | Parsed::Graph { .. } => Err(self.unwanted("a model")),
        };
        profile.map_err(|error| self.about(error))
    }
}

impl ProfileOptions {
    fn unused(&self, format: Format) -> Vec<Finding> {
        if format != Format::Neff {
            return Vec::new();
        }
        let given = [
            ("the target", self.target.is_some()),
            ("the memory for the weights", self.weights_in.is_some()),
            ("the configuration file", self.config.is_some()),
            ("the system", self.system_config.is_some()),
            ("the memory mode", self.memory_mode.is_some()),
            ("the debug database", self.debug_database.is_some()),
        ];
        unused_options(&given, format)
    }
}

pub(crate) fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / NANOSECONDS_PER_MICROSECOND
}

/// Says why a model has no estimate. An error that is not about the model is passed on.
pub(crate) fn why_untimed(error: Error) -> Result<String, Error> {
    let reason = match error {
        Error::Refused(verdict) => {
            let first = verdict.findings.iter().find(|finding| finding.is_error());
            first.map(ToString::to_string).unwrap_or_default()
        }
        Error::Usage(usage) => usage.to_string(),
        other => return Err(other),
    };
    Ok(format!("it cannot be timed: {reason}"))
}

/// Sorts advice by the time at stake, and drops what is too small or too far down the list.
/// `microseconds` is the whole time, which no advice can save more than.
fn ranked(advice: impl IntoIterator<Item = Advice>, microseconds: f64) -> Vec<Advice> {
    const MOST: usize = 12;
    let mut advice = Vec::from_iter(
        advice.into_iter().filter(|item| item.microseconds > LEAST_ADVISED_SHARE * microseconds),
    );
    advice.sort_by(|a, b| b.microseconds.total_cmp(&a.microseconds));
    advice.truncate(MOST);
    for item in &mut advice {
        item.microseconds = item.microseconds.min(microseconds);
    }
    advice
}
