//! Reports as text for a terminal.

mod diff;
mod finding;
mod info;
mod library;
mod run;
mod screen;
mod sizes;
mod steps;
mod summary;
mod table;
mod text;
mod weights;

pub use diff::{SHORT_LISTING, diff};
pub use finding::{diagnostics, error, verdict};
pub use info::{info, total_memory};
pub use npukit::text::{clean, size};
pub use run::run;
pub use screen::Screen;
pub use sizes::{device_sizes, file_sizes, total_size};
pub use summary::Summary;
pub use weights::weights;
