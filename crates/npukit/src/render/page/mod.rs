//! The parts of a page that are made from reports alone.

pub mod bytes;
pub mod diff;
pub mod html;
pub mod outputs;
pub mod summary;
pub mod time;
