//! What a profile takes from files beside the model, and the file that it writes.

use std::path::Path;

use crate::host::debug_database;
use crate::host::output::OutputFile;
use crate::{Context, Error, Profile, ProfileDetails, ProfileOptions, Source, profile};

/// Like [`profile`], and also writes [`Profile::write_timeline`] to a file, whole or not at all.
pub fn profile_with_timeline(
    source: &Source,
    options: &ProfileOptions,
    timeline: &Path,
    context: &Context,
) -> Result<Profile, Error> {
    let context = &context.for_command();
    let others = [&options.measured, &options.config, &options.debug_database];
    for given in others.into_iter().flatten().chain([source]) {
        context.protect(given);
    }
    let mut file = OutputFile::create(timeline, context)?;
    let profile = profile(source, options, context)?;
    profile.write_timeline(&mut file)?;
    file.commit(profile.format)?;
    Ok(profile)
}

pub fn name_layers(
    profile: &mut Profile,
    model: &Source,
    options: &ProfileOptions,
    context: &Context,
) -> Result<(), Error> {
    let ProfileDetails::Ethos(details) = &mut profile.details else { return Ok(()) };
    let Some(database) = options.debug_database.clone().or_else(|| debug_database::beside(model))
    else {
        return Ok(());
    };
    let parts = details.steps.iter().filter(|step| step.kind == "npu").map(|step| {
        let own =
            &details.operations[details.operations.partition_point(|it| it.step < step.position)..];
        let own = own.iter().take_while(|it| it.step == step.position);
        (
            step.position,
            own.filter(|it| it.kind != "dma" && it.bound.is_some()).map(|it| it.offset).collect(),
        )
    });
    let names = debug_database::read(&database, parts.collect(), context, &mut profile.findings)?;
    for row in details.layers.iter_mut().chain(&mut details.operations) {
        row.name = names.get(&(row.step, row.offset)).cloned();
    }
    Ok(())
}
