use neff::Neff;

use crate::{Error, Finding};

/// Refuses a NEFF whose container or manifests are not whole, since its members' roles are then
/// in doubt.
pub fn whole(neff: Neff) -> Result<Neff, Error> {
    neff.container.clone().check()?;
    neff.model
        .findings
        .first()
        .cloned()
        .map_or(Ok(neff), |finding| Err(Finding::from(finding).into()))
}
