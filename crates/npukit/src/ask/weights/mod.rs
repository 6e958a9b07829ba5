//! Lists and reads a NEFF's constants.

pub mod constants;

use constants::Weight;
use neff::Neff;
use serde::Serialize;

use crate::open::scan;
use crate::{Context, Error, Format, Source};

/// A NEFF's constants.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Weights {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file.
    pub path: String,
    /// Always NEFF.
    pub format: Format,
    /// In the order of the manifests.
    pub weights: Vec<Weight>,
}

/// Reads the manifests, then has `work` make its own pass over the source that it is given.
pub fn with_weights<T>(
    source: &Source,
    context: &Context,
    work: impl FnOnce(&Source, Neff, Vec<Weight>) -> Result<T, Error>,
) -> Result<T, Error> {
    let one = scan::one_model(source, context)?;
    let mut file = one.source.open(context)?;
    if one.format != Format::Neff {
        return Err(file.unwanted("a NEFF"));
    }
    let result = constants::read(&mut file, context)
        .and_then(|(neff, weights)| work(&one.source, neff, weights));
    result.map_err(|error| error.about(&file.path, Format::Neff))
}

/// Lists a NEFF's constants.
pub fn weights(source: &Source, context: &Context) -> Result<Weights, Error> {
    with_weights(source, context, |source, _, weights| {
        Ok(Weights {
            schema: crate::SCHEMA,
            path: source.name().into(),
            format: Format::Neff,
            weights,
        })
    })
}

/// Each constant with its data, in memory.
pub fn read_weights(source: &Source, context: &Context) -> Result<Vec<(Weight, Vec<u8>)>, Error> {
    with_weights(source, context, |source, _, weights| {
        let data = constants::load(
            &mut source.open(context)?,
            &weights.iter().collect::<Vec<_>>(),
            context,
        )?;
        Ok(weights
            .iter()
            .map(|weight| (weight.clone(), data.get(&weight.member).cloned().unwrap_or_default()))
            .collect())
    })
}
