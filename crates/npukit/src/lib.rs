//! What a user asks of an NPU executable. Each question is a function that takes a [`Source`] and
//! returns a plain, serialisable report.
//!
//! | Function | Answers |
//! |---|---|
//! | [`info`] | What is this, and what goes in and out? |
//! | [`verify`] | Will it load? |
//! | [`size`] | Where do its bytes go? |
//! | [`report`] | All of that and more, as one HTML page |
//! | [`pack`], [`unpack`] | Build it, or take it apart |
//! | [`extract`] | Get the NEFFs out of a framework's file |
//! | [`list`], [`models`] | Which files are in this folder, and which models in this file? |
//! | [`disassemble`] | What are its instructions? |
//! | [`prelink`], [`library_info`] | Place an Xtensa library on a Neuron core, or describe it |
//! | [`diff`] | What changed? |
//! | [`strip`], [`weights`] | Drop debug data; list, export or replace constants |
//! | [`run`], [`Simulator`] | What does an Ethos-U model compute? |
//!
//! Files are recognised by content. Nothing here prints, exits or panics on bad input.
//!
//! ```
//! use npukit::{Context, Source, VerifyOptions};
//!
//! let source = Source::bytes("model.neff", b"ERROR".to_vec());
//! let verdicts = npukit::verify(&source, &VerifyOptions::default(), &Context::default())?;
//! assert_eq!(verdicts[0].findings[0].code, "file.failed-compile");
//! # Ok::<(), npukit::Error>(())
//! ```

mod array;
mod context;
mod description;
mod device;
mod diff;
mod disassemble;
mod error;
mod ethos;
mod extract;
mod finding;
mod format;
mod info;
mod limits;
mod neuron;
mod output;
mod pack;
mod prelink;
mod report;
mod scan;
mod size;
mod source;
mod strip;
mod tensor;
#[doc(hidden)]
pub mod text;
mod unpack;
mod verify;
mod weights;

pub use array::Array;
pub use context::Context;
pub use device::Device;
pub use diff::{Change, CodeDiff, Diff, DiffOptions, diff};
pub use disassemble::{DisassembleOptions, Grouping, ImageOptions, disassemble, disassemble_into};
pub use error::Error;
#[doc(hidden)]
pub use ethos::checksum;
pub use ethos::{EthosInfo, OutputSummary, RegionInfo, Run, RunOptions, Simulator, run};
pub use extract::{Extracted, extract};
pub use finding::{CodeInfo, Finding, Severity, finding_codes};
pub use format::Format;
pub use info::{Details, Info, info};
pub use limits::Limits;
pub use neuron::constants::Weight;
pub use neuron::{
    MemberInfo, Memory, MetaneffInfo, NeffInfo, QueueInfo, SubgraphInfo, VariableInfo, feature_mask,
};
pub use output::Written;
pub use pack::{PackOptions, Packed, pack};
pub use prelink::{Kernel, LibraryInfo, Segment, UcplInfo, library_info, prelink};
pub use report::{report, write_report};
pub use scan::{Listing, Model, list, models};
pub use size::{Breakdown, Part, Size, SizeTotal, size};
pub use source::Source;
pub use strip::strip;
pub use tensor::Tensor;
pub use unpack::{read_members, unpack};
pub use verify::{Depth, Verdict, VerifyOptions, verify};
pub use weights::{Weights, export_weights, read_weights, replace_weights, weights};

/// The `schema` field of every report. Fields are added under the same number, never removed.
pub const SCHEMA: u32 = 1;
