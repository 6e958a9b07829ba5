//! From a file's bytes to the models in it.

pub mod format;
pub mod loaded;
pub mod scan;
pub mod source;
