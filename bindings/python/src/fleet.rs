//! The questions that are asked of many files at once. Each returns its reports as JSON.

use npukit::verify::Depth;
use npukit::{Error, Fleet, VerifyOptions};
use pyo3::prelude::*;

use crate::call::{Codes, interruptible, json, policy, raise, usage};
use crate::source::Source;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct VerifyArguments {
    depth: String,
    target: Option<String>,
    sram: Option<u64>,
    runtime_features: Option<String>,
    allow_legacy: bool,
    allow_cpu: bool,
    metaneff: Option<Vec<u8>>,
    prove: bool,
    load_only: bool,
    policy: Codes,

    require_neff: bool,
}

impl VerifyArguments {
    pub fn options(self) -> PyResult<VerifyOptions> {
        let features = self.runtime_features.as_deref().map(npukit::verify::runtime_features);
        Ok(VerifyOptions {
            depth: match self.depth.as_str() {
                "hash" => Depth::Hash,
                "container" => Depth::Container,
                "full" => Depth::Full,
                other => {
                    return Err(usage(format!("depth is {other:?}, not hash, container or full")));
                }
            },
            target: self.target,
            sram: self.sram,
            allow_cpu: self.allow_cpu,
            runtime_features: features.transpose().map_err(raise)?,
            allow_legacy: self.allow_legacy,
            metaneff: self.metaneff,
            prove: self.prove,
            load_only: self.load_only,
            require_neff: self.require_neff,
            policy: policy(&self.policy)?,
        })
    }
}

#[pyfunction]
pub fn verify(
    py: Python<'_>,
    sources: Vec<Bound<'_, Source>>,
    arguments: VerifyArguments,
    ranks: bool,
) -> PyResult<String> {
    let options = arguments.options()?;
    ask(py, &sources, |fleet| {
        let mut verdicts = Vec::new();
        let take = |verdict| {
            verdicts.push(match verdict {
                Err(Error::Refused(verdict)) => *verdict,
                other => other?,
            });
            Ok(())
        };
        if ranks {
            fleet.verify_ranks(options, take)?
        } else {
            fleet.verify(options, take)?
        }
        json(&verdicts)
    })
}

/// Each model's size, the verdicts on those that have none, and the total.
#[pyfunction]
pub fn size(py: Python<'_>, sources: Vec<Bound<'_, Source>>) -> PyResult<String> {
    ask(py, &sources, |fleet| {
        let mut sizes = Vec::new();
        let mut refused = Vec::new();
        let total = fleet.size(|size| {
            match size {
                Err(Error::Refused(verdict)) => refused.push(verdict),
                other => sizes.push(other?),
            }
            Ok(())
        })?;
        json(&(sizes, refused, total))
    })
}

/// Every file that a source leads to.
#[pyfunction]
pub fn files(py: Python<'_>, source: &Source) -> PyResult<Vec<Source>> {
    let limits = source.limits;
    source.ask(py, |source, context| {
        let files = Fleet::new([source], context).files();
        files.map(|file| Ok(Source { source: file?, limits })).collect()
    })
}

/// Asks `question` of all the sources, under the limits of the first one.
fn ask(
    py: Python<'_>,
    sources: &[Bound<'_, Source>],
    question: impl FnOnce(Fleet) -> Result<String, Error> + Send,
) -> PyResult<String> {
    let first = sources.first().ok_or_else(|| usage("give at least one file or folder"))?;
    let context = first.get().context();
    let sources = Vec::from_iter(sources.iter().map(Source::inner));
    interruptible(py, &context, || question(Fleet::new(sources, &context)))
}
