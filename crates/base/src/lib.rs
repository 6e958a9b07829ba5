//! What npukit's crates share. Internal to npukit: no stability promise.

mod dtype;
#[cfg(feature = "gzip")]
pub mod gzip;
pub mod number;
pub mod testing;
mod workers;

pub use dtype::{Class, DType};
pub use workers::{Lane, Workers};
