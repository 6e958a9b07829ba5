//! Reports as text for a terminal.

mod finding;
mod info;
mod screen;
mod table;
mod text;

pub use finding::{diagnostics, error, verdict};
pub use info::info;
pub use screen::Screen;
pub use text::{clean, size};
