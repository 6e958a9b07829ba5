//! Lists, reads, exports and replaces a NEFF's constants, and the weights that a traced model keeps
//! beside it.

pub(crate) mod checkpoint;
pub(crate) mod constants;
#[cfg(feature = "host")]
mod export;
mod members;
#[cfg(feature = "host")]
mod replace;
#[cfg(feature = "host")]
mod replace_saved;
#[cfg(feature = "host")]
mod replacement;
mod safetensors;
mod saved;

use neff::Neff;
use serde::Serialize;

pub use self::constants::Weight;
#[cfg(feature = "host")]
pub use self::{export::export_weights, replace::replace_weights};
use crate::open::parsed::{Keep, Parsed, Pass};
use crate::open::scan::{self, OneModel};
use crate::open::torch::SavedWeights;
use crate::open::whole::check_whole;
use crate::{Context, Error, Finding, Format, Model, Source};

/// A NEFF's constants and weights.
#[derive(Clone, Debug, Serialize)]
pub struct Weights {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file.
    pub path: String,
    /// Always NEFF.
    pub format: Format,
    /// The constants in the order of the manifests, and then the weights beside the NEFF.
    pub weights: Vec<Weight>,
    /// A warning if the file may have weights that are not listed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
}

/// Reads the manifests, then has `work` make its own pass over the model that it is given.
fn with_weights<T>(
    source: &Source,
    context: &Context,
    work: impl FnOnce(&OneModel, Neff, Vec<Weight>) -> Result<T, Error>,
) -> Result<T, Error> {
    let one = scan::one_model(source, context)?;
    let mut file = one.source.open(context)?;
    if one.format != Format::Neff {
        return Err(file.unwanted("a NEFF"));
    }
    let result =
        constants::read(&mut file, context).and_then(|(neff, weights)| work(&one, neff, weights));
    result.map_err(|error| error.about(&file.path, Format::Neff))
}

impl Model {
    /// Lists a NEFF's constants, and the weights that its file keeps beside it.
    pub fn weights(&self) -> Result<Weights, Error> {
        let mut findings = Vec::new();
        let mut list = || {
            let mut weights = self.list_weights()?;
            if let Some(saved) = saved::read(self.torch_place(), &mut findings, &self.context)? {
                weights.extend(self.list_saved(&saved)?);
            }
            Ok(weights)
        };
        let weights = list().map_err(|error| self.about(error))?;
        let path = self.path().into();
        Ok(Weights { schema: crate::SCHEMA, path, format: Format::Neff, weights, findings })
    }

    /// Each of [`Model::weights`] with its data, in memory. That takes a pass over the file.
    pub fn constants(&self) -> Result<Vec<(Weight, Vec<u8>)>, Error> {
        self.read_weights().map_err(|error| self.about(error))
    }

    fn read_weights(&self) -> Result<Vec<(Weight, Vec<u8>)>, Error> {
        let weights = self.list_weights()?;
        let mut file = self.source()?.open(&self.context)?;
        let data = constants::load(&mut file, &Vec::from_iter(&weights), &self.context)?;
        let with_data = |weight: Weight| {
            // Two variables can share a member.
            let own = data.get(&weight.member).cloned().unwrap_or_default();
            (weight, own)
        };
        let mut all = Vec::from_iter(weights.into_iter().map(with_data));
        if let Some(saved) = saved::read(self.torch_place(), &mut Vec::new(), &self.context)? {
            for (weight, tensor) in self.list_saved(&saved)?.into_iter().zip(saved.tensors()) {
                all.push((weight, saved.reader(&self.context).data(tensor)?.into()));
            }
        }
        Ok(all)
    }

    fn list_saved(&self, saved: &SavedWeights) -> Result<Vec<Weight>, Error> {
        saved::list(saved, self.following_metaneff().and_then(|metaneff| metaneff.as_ref().ok()))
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
