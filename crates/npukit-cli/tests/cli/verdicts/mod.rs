//! What "ok" means: no false pass and no false alarm, with no flag given.

mod binding;
mod hardware;
mod inputs;
mod neff;
mod options;
mod pictures;

use crate::neff_rules::npy;

/// A `.npy` of float32.
fn floats(shape: &[u64], values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    npy("<f4", shape, &Vec::from_iter(values.into_iter().flat_map(f32::to_le_bytes)))
}
