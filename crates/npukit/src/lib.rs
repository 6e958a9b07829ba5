//! Opens, checks, explains, builds, runs and times compiled models for Arm Ethos-U and for AWS
//! Trainium and Inferentia, with no device.
//!
//! ```
//! use npukit::{Array, VerifyOptions};
//!
//! # std::env::set_current_dir("../..")?;
//! let model = npukit::open("examples/shapes/shapes_vela.tflite")?;
//! let verdict = model.verify(VerifyOptions::new().target("ra8p1").sram(64 << 10))?;
//! assert!(verdict.ok);
//!
//! let images = Array::from_npy(&std::fs::read("examples/shapes/images.npy")?)?;
//! let scores = model.simulator()?.run(&[images])?;
//! assert_eq!(scores[0], Array::from_npy(&std::fs::read("examples/shapes/scores.npy")?)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`open`] gives a [`Model`], which holds the parse. Each question is a method of it, and returns
//! a plain report that serialises to what the command prints with `--json`.
//!
//! | Method | Answers | Its types |
//! |---|---|---|
//! | [`Model::info`] | What is this, and what goes in and out? | [`info`] |
//! | [`Model::verify`] | Will it load, and can it hang or race? | [`verify`], [`Verdict`] |
//! | [`Model::simulator`], [`Model::run`] | What does it compute? | [`run`] |
//! | [`Model::check`] | Does it compute what its source says? | [`check`] |
//! | [`Model::profile`] | Where does its time go? | [`profile`] |
//! | [`Model::size`] | Where do its bytes go? | [`size`] |
//! | [`Model::disassemble`] | What are its instructions? | [`disasm`] |
//! | [`Model::diff`] | What changed? | [`diff`] |
//! | [`Model::fault`] | Why and where did an Ethos-U stop? | [`fault`] |
//! | [`Model::weights`] | Which constants does a NEFF have? | [`weights`] |
//! | [`Model::report`] | Most of that, as one HTML page | |
//!
//! [`scan`] finds all the models in an archive or a framework's file, and a [`Fleet`] asks one
//! question of whole folders.
//!
//! The functions that make one file out of another stream it, and need no `Model`: [`pack()`],
//! [`unpack()`], [`extract()`], [`insert()`], [`strip()`], [`prelink()`], [`disassemble_into`],
//! [`export_weights`] and [`replace_weights`].
//!
//! [`boot()`] runs firmware on a virtual board.
//!
//! Files are recognised by content. Nothing here prints, exits or panics on bad input.
//!
//! What writes files, lists folders or runs Vela needs the default feature `host`. Without it the
//! crate builds for `wasm32-unknown-unknown`, and keeps its copies of models in memory.

// Some helpers and finding codes serve only `host`.
#![cfg_attr(not(feature = "host"), allow(dead_code))]

// From the bottom up. No module imports one above it, which `tests/layers.rs` holds.

// What everything shares.
mod array;
pub mod board;
mod context;
mod device;
mod error;
mod file_name;
mod finding;
mod format;
mod limits;
mod read_log;
mod recipe;
mod setters;
mod tensor;
pub mod text;
mod vela_config;
mod verdict;

// From bytes to a parse.
mod open;

// The parse that a user holds, and the files that are written.
mod model;
#[cfg(feature = "host")]
mod output;
#[cfg(feature = "host")]
mod write_back;

// The questions.
mod blob;
#[cfg(all(feature = "host", unix))]
pub mod boot;
pub mod check;
mod debug_database;
pub mod diff;
pub mod disasm;
#[cfg(feature = "host")]
mod extract;
pub mod fault;
pub mod info;
#[cfg(feature = "host")]
mod insert;
#[cfg(feature = "host")]
mod pack;
#[cfg(feature = "host")]
mod prelink;
pub mod profile;
pub mod run;
pub mod size;
#[cfg(feature = "host")]
mod strip;
#[cfg(feature = "host")]
mod unpack;
#[cfg(feature = "host")]
mod unpacked;
pub mod verify;
pub mod weights;

// Many files, and answers as people read them.
#[cfg(feature = "host")]
mod fleet;
pub mod render;
mod report;
pub mod viewer;

pub use array::Array;
pub use base::DType;
pub use board::Board;
#[cfg(all(feature = "host", unix))]
pub use boot::{BootOptions, boot};
pub use check::CheckOptions;
pub use context::Context;
pub use device::Device;
pub use diff::DiffOptions;
pub use disasm::DisassembleOptions;
#[cfg(feature = "host")]
pub use disasm::disassemble_into;
pub use error::{Action, Error, Usage};
#[cfg(feature = "host")]
pub use extract::{Extracted, extract};
pub use fault::FaultOptions;
pub use finding::{CodeInfo, Finding, Policy, Severity, finding_codes};
#[cfg(feature = "host")]
pub use fleet::{Fleet, Gathered, Listed, Question, Reply};
pub use format::Format;
pub use info::Info;
#[cfg(feature = "host")]
pub use insert::insert;
pub use limits::Limits;
pub use model::{Model, OpenOptions, open, scan};
pub use open::parsed::Keep;
pub use open::setting::Storage;
pub use open::source::Source;
pub use open::spool::Life;
#[cfg(feature = "host")]
pub use output::Written;
#[cfg(feature = "host")]
pub use pack::{Choice, PackOptions, Packed, pack};
#[cfg(feature = "host")]
pub use prelink::prelink;
pub use profile::ProfileOptions;
pub use recipe::Recipe;
pub use report::ReportOptions;
#[cfg(feature = "host")]
pub use run::RunOptions;
pub use run::{Simulator, SimulatorOptions};
#[cfg(feature = "host")]
pub use strip::strip;
pub use tensor::Tensor;
#[cfg(feature = "host")]
pub use unpack::unpack;
pub use verdict::{Place, TimeCheck, Verdict};
pub use verify::VerifyOptions;
#[cfg(feature = "host")]
pub use weights::{export_weights, replace_weights};

/// The `schema` field of every report. Fields are added under the same number, never removed.
pub const SCHEMA: u32 = 1;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/rust.md")]
struct Guide;
