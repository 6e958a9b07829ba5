//! No command loses a user's file, or passes on what the user did not mean to ship.

mod archives;
mod firmware;
#[cfg(unix)]
mod in_place;
mod inputs;
mod insert;
mod names;
mod packing;
mod stripping;

use std::path::Path;

use crate::support::{ROOT, Sandbox};

/// Copies one of the models that the tests keep.
fn copy_model(sandbox: &Sandbox, name: &str) {
    sandbox.copy(&Path::new(ROOT).join("crates/npukit-cli/tests/models").join(name), name);
}
