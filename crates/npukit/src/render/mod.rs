//! Answers as text and HTML.

pub mod c_header;
pub mod chrome_trace;
pub mod listing;
pub mod page;
pub mod text;
