//! Names an Ethos-U model's layers from Vela's debug database.

use crate::debug_database::PartToName;
use crate::profile::{EthosProfile, Profile, ProfileDetails, ProfileOptions};
use crate::{Error, Model, debug_database};

/// Does nothing unless a database is given, or lies beside the model.
pub fn add(profile: &mut Profile, model: &Model, options: &ProfileOptions) -> Result<(), Error> {
    let ProfileDetails::Ethos(details) = &mut profile.details else { return Ok(()) };
    let Some(database) = options.debug_database.clone().or_else(|| debug_database::beside(model))
    else {
        return Ok(());
    };
    let parts = details.steps.iter().filter(|step| step.kind == "npu");
    let parts = parts.map(|step| PartToName {
        position: step.position,
        offsets: computing_offsets(details, step.position),
    });
    let names =
        debug_database::read(&database, parts.collect(), &model.context, &mut profile.findings)?;
    for row in details.layers.iter_mut().chain(&mut details.operations) {
        row.name = names.get(&(row.step, row.offset)).cloned();
    }
    Ok(())
}

/// Where the stream of one step has the operations that compute.
fn computing_offsets(profile: &EthosProfile, step: usize) -> Vec<usize> {
    let first = profile.operations.partition_point(|operation| operation.step < step);
    profile.operations[first..]
        .iter()
        .take_while(|operation| operation.step == step)
        .filter(|operation| operation.kind != "dma" && operation.bound.is_some())
        .map(|operation| operation.offset)
        .collect()
}
