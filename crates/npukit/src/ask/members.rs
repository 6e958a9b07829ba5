//! A NEFF's members, in memory.

use std::io::Read;

use crate::{Context, Error, Format, Source};

/// Each member of a NEFF with its bytes, in memory and in archive order.
pub fn read_members(source: &Source, context: &Context) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let mut file = source.open(context)?;
    if file.format() != Format::Neff {
        return Err(file.unwanted("a NEFF"));
    }
    let mut members = Vec::new();
    let container = neff::read::members(&mut file, &context.limits.neff(), |member| {
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes)?;
        members.push((member.name.clone(), bytes));
        Ok::<_, Error>(())
    });
    let checked = container.and_then(|container| Ok(container.check()?));
    checked.map(|_| members).map_err(|error| error.about(&file.path, Format::Neff))
}
