//! The questions that are asked of many files at once. Each returns its reports as JSON.

use npukit::{Context, Depth, Error, Listing, SizeTotal, Verdict, VerifyOptions};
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
    ranks: bool,
    require_neff: bool,
}

#[pyfunction]
pub fn verify(
    py: Python<'_>,
    sources: Vec<Bound<'_, Source>>,
    arguments: VerifyArguments,
) -> PyResult<String> {
    let mut options = VerifyOptions::default();
    options.depth = match arguments.depth.as_str() {
        "hash" => Depth::Hash,
        "container" => Depth::Container,
        "full" => Depth::Full,
        other => return Err(usage(format!("depth is {other:?}, not hash, container or full"))),
    };
    arguments.target.iter().try_for_each(|name| options.set_target(name)).map_err(raise)?;
    let features = arguments.runtime_features.as_deref().map(npukit::runtime_features);
    options.runtime_features = features.transpose().map_err(raise)?;
    options.sram = arguments.sram;
    options.allow_legacy = arguments.allow_legacy;
    options.allow_cpu = arguments.allow_cpu;
    options.metaneff = arguments.metaneff;
    options.prove = arguments.prove;
    options.load_only = arguments.load_only;
    options.policy = policy(&arguments.policy)?;
    options.require_neff = arguments.require_neff;

    let (sources, context) = unwrap(&sources)?;
    interruptible(py, &context, || {
        let check = if arguments.ranks { verify_ranks } else { verify_each };
        let verdicts = check(&sources, &options, &context)?;
        options.require_use(&Vec::from_iter(verdicts.iter().map(|verdict| verdict.format)))?;
        json(&verdicts)
    })
}

fn verify_ranks(
    sources: &[npukit::Source],
    options: &VerifyOptions,
    context: &Context,
) -> Result<Vec<Verdict>, Error> {
    let ranks = sources.iter().map(|source| match folder(source) {
        Some(listing) => listing.in_natural_order(),
        None => Ok(vec![source.clone()]),
    });
    let ranks = ranks.collect::<Result<Vec<_>, _>>()?.concat();
    npukit::verify_ranks(&ranks, options, context)
}

fn verify_each(
    sources: &[npukit::Source],
    options: &VerifyOptions,
    context: &Context,
) -> Result<Vec<Verdict>, Error> {
    let mut verdicts = Vec::new();
    for source in sources {
        let known = verdicts.len();
        for file in files(source, Listing::with_empty_modules) {
            verdicts.extend(npukit::verify(&file?, options, context)?);
        }
        if folder(source).is_some() && verdicts[known..].iter().all(Verdict::is_empty_module) {
            verdicts.push(Verdict::no_model(source.name()));
        }
    }
    Ok(verdicts)
}

/// Each model's size, the verdicts on those that have none, and the total.
#[pyfunction]
pub fn size(py: Python<'_>, sources: Vec<Bound<'_, Source>>) -> PyResult<String> {
    let (sources, context) = unwrap(&sources)?;
    interruptible(py, &context, || {
        let (mut sizes, mut refused, mut total) = (Vec::new(), Vec::new(), SizeTotal::default());
        for file in sources.iter().flat_map(|source| files(source, |listing| listing.sources)) {
            for answer in npukit::size(&file?, &context)? {
                match answer.inspect(|size| total.add(size)) {
                    Ok(size) => sizes.push(size),
                    Err(verdict) => refused.push(verdict),
                }
            }
        }
        json(&(sizes, refused, total))
    })
}

/// With the limits of the first.
fn unwrap(sources: &[Bound<'_, Source>]) -> PyResult<(Vec<npukit::Source>, Context)> {
    let first = sources.first().ok_or_else(|| usage("give at least one file or folder"))?;
    Ok((sources.iter().map(|it| it.get().source.clone()).collect(), first.get().context()))
}

fn folder(source: &npukit::Source) -> Option<Listing> {
    source.as_path().filter(|path| path.is_dir()).map(npukit::list)
}

type Files = Vec<Result<npukit::Source, Error>>;

fn files(source: &npukit::Source, pick: fn(Listing) -> Files) -> Files {
    folder(source).map_or_else(|| vec![Ok(source.clone())], pick)
}
