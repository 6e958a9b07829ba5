use neff::Neff;

use crate::Error;

/// Refuses a NEFF whose container or manifests are not whole, since its members' roles are then
/// in doubt.
pub fn whole(neff: Neff) -> Result<Neff, Error> {
    check_whole(&neff)?;
    Ok(neff)
}

/// The same for a NEFF that is borrowed.
pub fn check_whole(neff: &Neff) -> Result<(), Error> {
    neff.container.clone().check()?;
    match neff.model.findings.first() {
        Some(finding) => Err(finding.clone().into()),
        None => Ok(()),
    }
}
