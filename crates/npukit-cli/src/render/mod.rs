//! Reports as text for a terminal.

mod diff;
mod fault;
mod finding;
mod info;
mod library;
mod profile;
mod program;
mod run;
mod screen;
mod sizes;
mod steps;
mod summary;
mod table;
mod text;
mod weights;

pub use diff::{SHORT_LISTING, diff};
pub use fault::fault;
pub use finding::{diagnostics, error, verdict};
pub use info::info;
pub use npukit::text::{clean, size};
pub use profile::profile;
pub use run::run;
pub use screen::Screen;
pub use sizes::{device_sizes, file_sizes, total_memory, total_size};
pub use summary::Summary;
pub use weights::weights;

/// Where a model lies, to follow other facts about it. Empty for a file of its own.
fn place(npukit::Place { symbol, address, file_offset, .. }: &npukit::Place) -> String {
    let at = address.map(|address| format!("at address {address:#x}"));
    let at = at.or(file_offset.map(|offset| format!("at offset {offset:#x}")));
    symbol.iter().chain(&at).map(|fact| format!(", {}", clean(fact))).collect()
}
