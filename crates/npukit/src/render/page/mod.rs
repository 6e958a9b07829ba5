//! The parts of a page that are made from reports alone: the shared rows as HTML, and pictures.

pub mod bytes;
pub mod html;
pub mod outputs;
pub mod paint;
pub mod summary;
pub mod time;
