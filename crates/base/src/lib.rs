//! What npukit's crates share. Internal to npukit: no stability promise.

mod dtype;
pub mod number;
pub mod testing;
mod workers;

pub use dtype::{Class, DType};
pub use workers::{Lane, Workers};
