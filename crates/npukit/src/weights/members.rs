//! A NEFF's members, in memory.

use std::io::Read;

use crate::{Error, Format, Model};

impl Model {
    /// Each member of a NEFF with its bytes, in archive order. That takes a pass over the file.
    pub fn members(&self) -> Result<Vec<(String, Vec<u8>)>, Error> {
        if self.format() != Format::Neff {
            return Err(self.unwanted("a NEFF"));
        }
        let file = self.source()?.open(&self.context)?;
        read(file, &self.context.limits.neff()).map_err(|error| self.about(error))
    }
}

fn read(file: impl Read, limits: &neff::Limits) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let mut members = Vec::new();
    let container = neff::read::members(file, limits, |member| {
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes)?;
        members.push((member.name.clone(), bytes));
        Ok::<_, Error>(())
    })?;
    container.check()?;
    Ok(members)
}
