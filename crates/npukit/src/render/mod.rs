//! Answers as text and HTML.

pub mod chrome_trace;
pub mod listing;
pub mod page;
pub mod text;
