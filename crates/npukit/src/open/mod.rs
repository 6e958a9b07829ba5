//! From a file's bytes to the models in it.

pub mod ethos;
pub mod format;
pub mod name;
pub mod parsed;
pub mod scan;
pub mod source;
pub mod spool;
pub mod whole;
