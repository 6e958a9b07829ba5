//! Lists, reads, exports and replaces a NEFF's constants.

pub(crate) mod constants;
#[cfg(feature = "host")]
mod export;
mod members;
#[cfg(feature = "host")]
mod replace;
#[cfg(feature = "host")]
mod replacement;
#[cfg(feature = "host")]
mod safetensors;

use neff::Neff;
use serde::Serialize;

pub use self::constants::Weight;
#[cfg(feature = "host")]
pub use self::{export::export_weights, replace::replace_weights};
use crate::open::parsed::{Keep, Parsed, Pass};
use crate::open::scan;
use crate::open::whole::check_whole;
use crate::{Context, Error, Format, Model, Source};

/// A NEFF's constants.
#[derive(Clone, Debug, Serialize)]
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
fn with_weights<T>(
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

impl Model {
    /// Lists a NEFF's constants.
    pub fn weights(&self) -> Result<Weights, Error> {
        let weights = self.list_weights().map_err(|error| self.about(error))?;
        Ok(Weights {
            schema: crate::SCHEMA,
            path: self.path().into(),
            format: Format::Neff,
            weights,
        })
    }

    /// Each constant of a NEFF with its data, in memory. That takes a pass over the file.
    pub fn constants(&self) -> Result<Vec<(Weight, Vec<u8>)>, Error> {
        let weights = self.weights()?.weights;
        let mut file = self.source()?.open(&self.context)?;
        let data = constants::load(&mut file, &Vec::from_iter(&weights), &self.context)
            .map_err(|error| self.about(error))?;
        let with_data = |weight: Weight| {
            // Two variables can share a member.
            let own = data.get(&weight.member).cloned().unwrap_or_default();
            (weight, own)
        };
        Ok(weights.into_iter().map(with_data).collect())
    }

    fn list_weights(&self) -> Result<Vec<Weight>, Error> {
        if self.format() != Format::Neff {
            return Err(self.unwanted("a NEFF"));
        }
        if let Some(Parsed::Neff(neff)) =
            self.already_parsed(Pass::ForChecks(Keep::Programs)).as_deref()
        {
            let executable = neff.executable();
            check_whole(&executable.neff)?;
            let member = |name: &str| executable.member(name);
            return constants::list(&executable.neff.model, member, &self.context);
        }
        // The list needs little of a NEFF, so a pass of its own keeps no programs.
        let (_, weights) =
            constants::read(&mut self.source()?.open(&self.context)?, &self.context)?;
        Ok(weights)
    }
}
