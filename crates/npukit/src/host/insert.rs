//! Puts a NEFF into a framework's file.

use std::fs::File;
use std::io;
use std::path::Path;

use neff::{Neff, Tensor};

use crate::finding::code;
use crate::host::write_back::Wrapper;
use crate::open::scan;
use crate::open::whole::whole;
use crate::{Context, Error, Format, Source, Written};

/// Writes a framework's file or an archive again, with `neff` in place of the NEFF that it holds.
/// Of several, the path of `source` must select one.
///
/// The framework's description of the inputs and outputs stays, so `neff` must have the same ones.
pub fn insert(
    source: &Source,
    neff: &Source,
    output: &Path,
    context: &Context,
) -> Result<Written, Error> {
    let context = &context.for_command();
    let source = source.rereadable(context)?;
    let wrapper = Wrapper::open(&source, output, context)?.ok_or_else(|| {
        Error::Usage(format!(
            "{} and the output must be a framework's file or an archive with a NEFF in it",
            source.name()
        ))
    })?;
    let [old] = &wrapper.neffs[..] else {
        return Err(Error::Usage(format!(
            "{} holds {} NEFFs; give the path of one, such as {}",
            source.name(),
            wrapper.neffs.len(),
            wrapper.neffs[0].source.name()
        )));
    };
    let (quiet, new) = (context.quiet(), scan::one_model(neff, context)?.source);
    let (found, expected) = (tensors(&new, &quiet)?, tensors(&old.source, &quiet)?);
    let lacks = |list: &[Described], tensor: &Described| list.binary_search(tensor).is_err();
    let differences = [(&found, &expected, "has"), (&expected, &found, "lacks")];
    for (some, others, verb) in differences {
        if let Some(tensor) = some.iter().find(|tensor| lacks(others, tensor)) {
            let message = format!("it {verb} the {tensor}, unlike {}", old.source.name());
            return Err(Error::from(code::INTERFACE.found(message)).about(new.name(), Format::Neff));
        }
    }
    File::create(&old.replacement)
        .and_then(|mut copy| io::copy(&mut new.open(&quiet)?, &mut copy))
        .map_err(Error::writing(output))?;
    wrapper.write()
}

/// Such as `input x: float32[4]`.
type Described = String;

/// Sorted.
fn tensors(source: &Source, context: &Context) -> Result<Vec<Described>, Error> {
    let mut file = source.open(context)?;
    if file.format() != Format::Neff {
        return Err(file.unwanted("a NEFF"));
    }
    let neff = Neff::read(&mut file, &context.limits.neff()).map_err(Error::from).and_then(whole);
    let model = neff.map_err(|error| error.about(source.name(), Format::Neff))?.model;
    let describe = |role: &str, Tensor { name, layout, bytes, .. }: Tensor| match layout {
        Some((dtype, shape)) => format!("{role} {name}, {dtype}{shape:?}"),
        None => format!("{role} {name}, {bytes} bytes"),
    };
    let inputs = model.inputs().into_iter().map(|tensor| describe("input", tensor));
    let outputs = model.outputs().into_iter().map(|tensor| describe("output", tensor));
    let mut all = Vec::from_iter(inputs.chain(outputs));
    all.sort();
    Ok(all)
}
