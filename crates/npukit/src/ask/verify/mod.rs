pub mod ethos;
pub mod features;
mod gaps;
pub mod miscompiled;
mod neuron;
pub mod program;
pub mod proof;
pub mod ranks;
mod unused;
mod verdict;

use std::io::Read;

use neff::metaneff::Interface;
use neff::{Executable, Neff};

pub use self::verdict::Verdict;
use crate::ask::library;
use crate::finding::code;
use crate::open::parsed::Parsed;
use crate::open::scan::{self, Question};
use crate::open::source::Opened;
use crate::{Context, Device, Error, Finding, Format, Place, Policy, Severity, Source, device};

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
    /// NEFF: fail unless it is proved free of deadlock, races and operands outside SBUF or PSUM.
    /// Without this the proof is made all the same, and one that cannot be decided is a warning.
    pub prove: bool,
    /// NEFF: leave out that proof, which holds the programs in memory.
    pub load_only: bool,
    /// Fail a cache's module that has no NEFF, rather than warn of it.
    pub require_neff: bool,
    /// Which findings matter more or less than they do by default.
    pub policy: Policy,
}

impl VerifyOptions {
    /// Sets [`target`](Self::target) from its name, and [`instance`](Self::instance) if it names one.
    pub fn set_target(&mut self, name: &str) -> Result<(), Error> {
        self.target = Some(name.parse()?);
        self.instance = device::instance(name)?.map(|instance| instance.to_string());
        Ok(())
    }

    fn check(&self) -> Result<(), Error> {
        if self.prove && self.load_only {
            return Err(Error::Usage("a proof cannot be both required and left out".into()));
        }
        match &self.instance {
            Some(name) if device::instance(name)?.is_none() => {
                Err(Error::Usage(format!("{name:?} is no instance type")))
            }
            _ => Ok(()),
        }
    }
}

/// Checks each model in `source`, and reports every finding.
pub fn verify(
    source: &Source,
    options: &VerifyOptions,
    context: &Context,
) -> Result<Vec<Verdict>, Error> {
    options.check()?;
    if source.is_empty_module {
        let mut finding =
            code::NO_NEFF.found("it has no NEFF; its compile is running or was stopped");
        finding.severity = if options.require_neff { Severity::Error } else { finding.severity };
        let mut verdict = Verdict::new(source.name(), Format::Unknown, vec![finding]);
        verdict.conclude(&options.policy);
        return Ok(vec![verdict]);
    }
    let answers = scan::each_model(source, context, &mut Verify { options, context })?;
    let verdicts = answers.into_iter().map(|answer| match answer {
        Ok((mut verdict, _)) => {
            verdict.conclude(&options.policy);
            verdict
        }
        Err(mut refusal) => {
            refusal.conclude(&options.policy);
            if refusal.ok {
                refusal.leave_out(gaps::REST);
            }
            refusal
        }
    });
    Ok(verdicts.collect())
}

/// Like [`check`], with a NEFF's proof.
pub(crate) fn check_and_prove(
    parsed: &Parsed<Executable>,
    options: &VerifyOptions,
) -> Result<(Verdict, Option<Interface>), Error> {
    let (mut verdict, interface) = check(parsed, options)?;
    if let Parsed::Neff { neff, .. } = parsed {
        neuron::prove(neff, options, &mut verdict);
    }
    Ok((verdict, interface))
}

/// The verdict, and for a NEFF what a metaneff must agree with.
fn check<N: AsRef<Neff>>(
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
            Format::Neff if !options.load_only => {
                check_and_prove(&Parsed::read_for_proof(file, context)?, options)?
            }
            _ => check(&Parsed::read_for_checks(file, context)?, options)?,
        };
        verdict.findings.extend(unused::notes(verdict.format, options));
        if let Some(gap) = gaps::of_options(verdict.format, options) {
            verdict.leave_out(gap);
        }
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
            neuron::check_neighbour(&interface, metaneff, verdict, self.context)?;
        }
        Ok(())
    }
}
