//! The parts of a page that are made from reports alone: the shared rows as HTML, and pictures.

pub mod bytes;
mod controls;
pub mod html;
pub mod mentions;
pub mod outputs;
pub mod paint;
pub mod summary;
pub mod time;
