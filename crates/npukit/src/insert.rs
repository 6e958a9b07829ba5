//! Puts a NEFF into a framework's file.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::Path;

use neff::{Model, Neff, Target, Tensor};

use crate::finding::code;
use crate::open::scan;
use crate::open::scan::Purpose;
use crate::open::whole::whole;
use crate::output::Written;
use crate::verify::Demands;
use crate::write_back::{WrappedNeff, Wrapper};
use crate::{Context, Error, Finding, Format, Source, Usage, verify};

/// Writes a framework's file or an archive again, with `neff` in place of the NEFF that it holds.
/// Of several, the path of `source` must select one.
///
/// The framework's description of the inputs and outputs stays, so `neff` must have the same ones.
/// It must also be for the same chip, and pass [`verify`](crate::Model::verify).
pub fn insert(
    source: impl Into<Source>,
    neff: impl Into<Source>,
    output: impl AsRef<Path>,
    context: &Context,
) -> Result<Written, Error> {
    let source = &source.into();
    let neff = &neff.into();
    let output = output.as_ref();
    let context = &context.for_command();
    let source = source.rereadable(context)?;
    let wrapper = Wrapper::open(&source, output, Purpose::Edit, context)?
        .ok_or_else(|| Usage::NothingToInsertInto { path: source.name().into() })?;
    let [old] = &wrapper.neffs[..] else {
        return Err(Usage::SeveralNeffs {
            path: source.name().into(),
            count: wrapper.neffs.len(),
            example: wrapper.neffs[0].source.name().into(),
        }
        .into());
    };
    // The checks read the very bytes that go in.
    let quiet = &context.quiet();
    let given = scan::one_model(neff, context)?.source;
    File::create(&old.replacement)
        .and_then(|mut copy| io::copy(&mut given.open(quiet)?, &mut copy))
        .map_err(Error::writing(output))?;
    let new = Source::path(&old.replacement).named(given.name());

    if let Some(finding) = misfit(&model_of(&new, quiet)?, &model_of(&old.source, quiet)?, old) {
        return Err(Error::from(finding).about(new.name(), Format::Neff));
    }
    let mut findings = Vec::new();
    let mut not_checked = Vec::new();
    for verdict in verify::each_model(&new, &Demands::default(), quiet)? {
        if !verdict.ok {
            return Err(verdict.into());
        }
        findings.extend(verdict.findings);
        not_checked
            .extend(verdict.not_proved.map(|reason| format!("deadlock and races ({reason})")));
        not_checked.extend(verdict.not_checked);
    }
    let mut written = wrapper.write()?;
    written.findings.extend(findings);
    Ok(Written { not_checked, ..written })
}

fn model_of(source: &Source, context: &Context) -> Result<Model, Error> {
    let mut file = source.open(context)?;
    if file.format() != Format::Neff {
        return Err(file.unwanted("a NEFF"));
    }
    let neff = Neff::read(&mut file, &context.limits.neff()).map_err(Error::from).and_then(whole);
    Ok(neff.map_err(|error| error.about(source.name(), Format::Neff))?.model)
}

/// Why the framework could not use `new` as it uses `old`.
fn misfit(new: &Model, old: &Model, place: &WrappedNeff) -> Option<Finding> {
    let place = place.source.name();
    if let (Some(found), Some(expected)) = (new.target(), old.target())
        && found != expected
        && found != Target::Any
        && expected != Target::Any
    {
        let message = format!("it is for {found}, but {place} is for {expected}");
        return Some(code::OTHER_CHIP.found(message));
    }
    let found = tensors(new);
    let expected = tensors(old);
    let message = match (found.difference(&expected).next(), expected.difference(&found).next()) {
        (Some(tensor), _) => format!("it has the {tensor}, unlike {place}"),
        (None, Some(tensor)) => format!("it lacks the {tensor}, unlike {place}"),
        (None, None) => return None,
    };
    Some(code::INTERFACE.found(message))
}

/// Describes each input and output, such as `input x, float32[4]`.
fn tensors(model: &Model) -> BTreeSet<String> {
    let describe = |role: &str, Tensor { name, layout, bytes, .. }: Tensor| match layout {
        Some((dtype, shape)) => format!("{role} {name}, {dtype}{shape:?}"),
        None => format!("{role} {name}, {bytes} bytes"),
    };
    let inputs = model.inputs().into_iter().map(|tensor| describe("input", tensor));
    let outputs = model.outputs().into_iter().map(|tensor| describe("output", tensor));
    inputs.chain(outputs).collect()
}
