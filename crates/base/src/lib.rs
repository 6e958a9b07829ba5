//! What npukit's crates share. Internal to npukit: no stability promise.

mod dtype;
pub mod testing;

pub use dtype::{Class, DType};
