pub mod ethos;
pub mod features;
mod neuron;
pub mod program;
pub mod proof;
pub mod ranks;
mod unused;

use std::fmt;
use std::io::Read;

use neff::Neff;
use neff::metaneff::Interface;
use serde::Serialize;

use crate::ask::library;
use crate::finding::code;
use crate::open::parsed::Parsed;
use crate::open::scan::{self, Question};
use crate::open::source::Opened;
use crate::{Context, Device, Error, Finding, Format, Place, Severity, Source};

/// How far [`verify`] goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Depth {
    /// The header and the checksum.
    Hash,
    /// Those, and the whole archive or region table.
    Container,
    /// Every check.
    #[default]
    Full,
}

/// What a model must load on.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// How far to go.
    pub depth: Depth,
    /// The hardware.
    pub target: Option<Device>,
    /// NEFF: the instance type that `target` was named by, such as `trn1.2xlarge`.
    pub instance: Option<String>,
    /// Ethos-U: the bytes that the arena may take.
    pub sram: Option<u64>,
    /// Ethos-U: accept a `.tflite` with CPU operators or several NPU parts.
    pub allow_cpu: bool,
    /// NEFF: the runtime's feature mask.
    pub runtime_features: Option<u64>,
    /// NEFF: judge as the runtime does with `NEURON_RT_ALLOW_LEGACY_NEFF=1`.
    pub allow_legacy: bool,
    /// NEFF: whether the environment has that setting, which then goes unremarked for other files.
    #[doc(hidden)]
    pub legacy_environment: bool,
    /// NEFF: the bytes of a metaneff that it must agree with.
    pub metaneff: Option<Vec<u8>>,
    /// NEFF: also look for deadlocks, races and operands outside SBUF or PSUM. This holds the
    /// programs in memory.
    pub prove: bool,
    /// Fail a cache's module that has no NEFF, rather than warn of it.
    pub require_neff: bool,
}

impl VerifyOptions {
    /// Sets [`target`](Self::target) from its name, and [`instance`](Self::instance) if it names one.
    pub fn set_target(&mut self, name: &str) -> Result<(), Error> {
        let device = name.parse()?;
        let has_size = name.to_ascii_lowercase().trim().trim_start_matches("ml.").contains('.');
        self.instance = (has_size && matches!(device, Device::Neuron(_))).then(|| name.into());
        self.target = Some(device);
        Ok(())
    }
}

/// Whether a model will load.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file.
    pub path: String,
    /// Its format; judged by its name if its content says nothing.
    pub format: Format,
    /// Where it lies in firmware or in source code.
    #[serde(flatten)]
    pub place: Place,
    /// Whether no finding is an error.
    pub ok: bool,
    /// In the order in which a loader meets them.
    pub findings: Vec<Finding>,
    /// For a Vela model: the operators left to the CPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_operators: Option<Vec<String>>,
    /// With [`VerifyOptions::prove`]: whether all three were decided, and none was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proved: Option<bool>,
}

impl Verdict {
    pub(crate) fn new(path: &str, format: Format, findings: Vec<Finding>) -> Self {
        let ok = !findings.iter().any(Finding::is_error);
        Self {
            schema: crate::SCHEMA,
            path: path.into(),
            format,
            place: Place::default(),
            ok,
            findings,
            cpu_operators: None,
            proved: None,
        }
    }

    pub(crate) fn add(&mut self, finding: Finding) {
        self.ok &= !finding.is_error();
        self.findings.push(finding);
    }

    /// Whether it is about a cache's module that has no NEFF.
    pub fn is_empty_module(&self) -> bool {
        self.findings.iter().any(|finding| finding.is(code::NO_NEFF))
    }

    /// The verdict on a folder or archive in which no model was found.
    pub fn no_model(path: &str) -> Self {
        Self::new(
            path,
            Format::Unknown,
            vec![code::NO_MODEL.found("no compiled model was found in it")],
        )
    }
}

/// The path and the first error.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.findings.iter().find(|finding| finding.is_error()) {
            Some(finding) => write!(f, "{}: {finding}", self.path),
            None => write!(f, "{}: ok", self.path),
        }
    }
}

/// Checks each model in `source`, and reports every finding.
pub fn verify(
    source: &Source,
    options: &VerifyOptions,
    context: &Context,
) -> Result<Vec<Verdict>, Error> {
    if source.is_empty_module {
        let mut finding =
            code::NO_NEFF.found("it has no NEFF; its compile is running or was stopped");
        finding.severity = if options.require_neff { Severity::Error } else { finding.severity };
        return Ok(vec![Verdict::new(source.name(), Format::Unknown, vec![finding])]);
    }
    let answers = scan::each_model(source, context, &mut Verify { options, context })?;
    Ok(answers
        .into_iter()
        .map(|answer| answer.map_or_else(|refusal| refusal, |checked| checked.0))
        .collect())
}

/// The verdict, and for a NEFF what a metaneff must agree with.
pub(crate) fn check<N: AsRef<Neff>>(
    parsed: &Parsed<N>,
    options: &VerifyOptions,
) -> Result<(Verdict, Option<Interface>), Error> {
    let (findings, interface) = match parsed {
        Parsed::Ethos(model) => return Ok((ethos::verify(model, options), None)),
        Parsed::Neff { neff, .. } => neuron::check(N::as_ref(neff), options),
        Parsed::Metaneff { .. } => (Vec::new(), None),
        Parsed::Trace { .. } => (crate::ask::info::describe(parsed)?.findings, None),
        Parsed::Library { bytes, .. } => {
            library::verify(bytes, options.target)?;
            (Vec::new(), None)
        }
    };
    let (path, format) = parsed.subject();
    Ok((Verdict::new(path, format, findings), interface))
}

struct Verify<'a> {
    options: &'a VerifyOptions,
    context: &'a Context,
}

impl Question for Verify<'_> {
    type Answer = (Verdict, Option<Interface>);

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Self::Answer, Error> {
        let Self { options, context } = *self;
        let (mut verdict, interface) = match file.format() {
            Format::Neff if options.depth < Depth::Full => {
                (neuron::check_container(file, options, context)?, None)
            }
            Format::Neff if options.prove => {
                let parsed = Parsed::read_with_programs(file, context)?;
                let (mut verdict, interface) = check(&parsed, options)?;
                if let Parsed::Neff { neff, .. } = &parsed {
                    neuron::prove(neff, options, &mut verdict);
                }
                (verdict, interface)
            }
            _ => check(&Parsed::read_for_checks(file, context)?, options)?,
        };
        verdict.findings.extend(unused::notes(verdict.format, options));
        Ok((verdict, interface))
    }

    fn findings(answer: &mut Self::Answer) -> &mut Vec<Finding> {
        &mut answer.0.findings
    }

    fn locate((verdict, _): &mut Self::Answer, place: Place) {
        ethos::check_place(&place).into_iter().for_each(|misaligned| verdict.add(misaligned));
        verdict.place = place;
    }

    fn pair(
        &mut self,
        (verdict, interface): &mut Self::Answer,
        metaneff: &mut dyn Read,
    ) -> Result<(), Error> {
        if let Some(interface) = interface.take() {
            verdict.findings.extend(neuron::check_neighbour(&interface, metaneff, self.context)?);
        }
        Ok(())
    }
}
