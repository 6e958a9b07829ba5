//! Whether a compiled model computes what its source says, and where it first goes wrong.
//!
//! Both sides run on the host, on inputs that npukit makes up. Nothing runs on an NPU.
//!
//! ```
//! use npukit::CheckOptions;
//! use npukit::check::Agreement;
//!
//! # std::env::set_current_dir("../../examples/shapes")?;
//! let model = npukit::open("shapes_vela.tflite")?;
//! let check = model.check(CheckOptions::new().source("shapes.tflite"))?;
//! assert_eq!(check.result, Agreement::Agrees);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod ethos;
mod evidence;
mod neuron;
mod options;
mod report;

use self::evidence::Evidence;
use self::neuron::ArchivedGraphs;
pub use self::options::CheckOptions;
pub use self::report::{Agreement, Check, Difference, Element, OutputCheck, Slot};
use crate::open::parsed::{Keep, Pass};
use crate::open::scan::panic::as_refusal;
#[cfg(feature = "host")]
use crate::output::OutputFolder;
use crate::{Context, Error, Format, Model, Source, Usage, model};

const PASS: Pass = Pass::ForChecks(Keep::Constants);

impl Model {
    /// Compares what it computes with what its source does.
    ///
    /// Whatever keeps the two from being compared, such as a damaged file or an unknown operator,
    /// makes the result [`Agreement::Undecided`], and is a finding in the report and not an `Err`.
    #[cfg(feature = "host")]
    pub fn check(&self, options: CheckOptions) -> Result<Check, Error> {
        let model = &self.for_writing();
        let create = |path| OutputFolder::create(path, options.force, &model.context);
        let folder = options.output.as_deref().map(create).transpose()?;
        let (check, evidence) = judge(model, &options, &ArchivedGraphs::default())?;
        if let Some((folder, evidence)) = folder.zip(evidence) {
            evidence.save(&check, folder)?;
        }
        Ok(check)
    }

    /// Like [`Model::check`], but it writes nothing.
    pub(crate) fn checked(&self, options: &CheckOptions) -> Result<Check, Error> {
        judge(self, options, &ArchivedGraphs::default()).map(|(check, _)| check)
    }
}

/// The report on each model in `source`, from one pass.
pub(crate) fn each_model(
    source: &Source,
    options: &CheckOptions,
    context: &Context,
) -> Result<Vec<Check>, Error> {
    let archived = ArchivedGraphs::default();
    let scanned = model::ask_each(source, PASS, context, |model| {
        judge(model, options, &archived).map(|(check, _)| check)
    })?;
    let answers = scanned.with_warnings(|check| &mut check.findings);
    let reports = answers.into_iter().map(|answer| answer.unwrap_or_else(Check::from));
    Ok(reports.map(|check| check.concluded(&options.policy)).collect())
}

/// The report, and the arrays behind it if both sides ran.
fn judge(
    model: &Model,
    options: &CheckOptions,
    archived: &ArchivedGraphs,
) -> Result<(Check, Option<Evidence>), Error> {
    let mut check = Check::new(model.path(), model.format(), model.place().clone());
    let compare = || match model.format() {
        Format::Neff => neuron::compare(model, options, archived, &mut check),
        format if format.is_ethos() && !options.weights.is_empty() => {
            Err(Usage::WeightsForEthos.into())
        }
        format if format.is_ethos() => ethos::compare(model, options, &mut check),
        _ => Err(model.unwanted("a NEFF or an Ethos-U model")),
    };
    let compared = as_refusal(model.path(), compare).unwrap_or_else(|bug| Err(Error::Refused(bug)));
    let evidence = match compared {
        Ok(evidence) => Some(evidence),
        Err(error) => {
            check.give_up(options.policy.explain(error).into_verdict()?);
            None
        }
    };
    Ok((check.concluded(&options.policy), evidence))
}
