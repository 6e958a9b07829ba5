//! Answers as text and HTML.

pub mod listing;
pub mod page;
pub mod text;
