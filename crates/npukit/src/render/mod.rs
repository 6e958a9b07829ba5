//! Reports as people read them: titles, tables and lines, as plain data.
//!
//! The wording, the order and the cutting of long lists are decided here, once. A painter only lays
//! the result out, for a terminal, as HTML or as [Markdown](markdown).
//!
//! ```
//! use npukit::render::{self, Block, Length};
//!
//! # std::env::set_current_dir("../..")?;
//! let info = npukit::open("examples/shapes/shapes_vela.tflite")?.info()?;
//! let blocks = render::info(&info, Length::Short);
//! let Block::Table(facts) = &blocks[1] else { panic!() };
//! assert_eq!(facts.rows[0].cells, ["target", "ethos-u55-256"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The text quotes names from the file as they are, so a painter must escape it: see
//! [`clean`](crate::text::clean).

mod block;
mod boards;
#[cfg(all(feature = "host", unix))]
mod boot;
mod check;
mod diff;
mod fault;
mod info;
pub mod markdown;
#[cfg(feature = "host")]
mod pack;
pub(crate) mod page;
mod profile;
mod run;
mod size;
pub(crate) mod steps;
mod tally;
mod verdict;
mod weights;

pub use self::block::{Block, Hint, Length, Row, Table};
pub use self::boards::{board, boards};
#[cfg(all(feature = "host", unix))]
pub use self::boot::boot;
pub use self::check::{CheckTally, check_details, check_line};
pub use self::diff::diff;
pub use self::fault::fault;
pub use self::info::info;
#[cfg(feature = "host")]
pub use self::pack::packed;
pub use self::profile::profile;
#[cfg(feature = "host")]
pub use self::run::run;
pub use self::size::{device_sizes, file_sizes, total_memory, total_size};
pub use self::tally::Tally;
pub use self::verdict::{FindingRow, Outcome, VerdictLine, findings, verdict};
pub use self::weights::weights;
