//! Who owns a file that replaces another, and who may read it.

use std::fs::Metadata;
use std::io;
use std::path::Path;

/// Gives the file at `new` the owner and the group of `old`. Only root may give a file away.
#[cfg(unix)]
pub fn copy_owner(old: &Metadata, new: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, chown};

    // Some file systems refuse any change of owner, even one that changes nothing.
    let own = new.metadata()?;
    if own.gid() != old.gid() {
        chown(new, None, Some(old.gid()))?;
    }
    if own.uid() != old.uid() {
        chown(new, Some(old.uid()), None)?;
    }
    Ok(())
}

/// Gives the file at `new` the mode of `old`, less any right that would pass to another group or
/// would run the file as another user.
#[cfg(unix)]
pub fn copy_mode(old: &Metadata, new: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    const SET_IDS: u32 = 0o6000;
    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;

    let own = new.metadata()?;
    let mut mode = old.mode();
    if own.gid() != old.gid() {
        // To the old file, the new group's members were others.
        mode = (mode & !GROUP) | ((mode & OTHERS) << 3);
    }
    if own.gid() != old.gid() || own.uid() != old.uid() {
        mode &= !SET_IDS;
    }
    if mode == own.mode() {
        return Ok(());
    }
    std::fs::set_permissions(new, PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
pub fn copy_owner(_: &Metadata, _: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
pub fn copy_mode(old: &Metadata, new: &Path) -> io::Result<()> {
    std::fs::set_permissions(new, old.permissions())
}
