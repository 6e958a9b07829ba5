//! What a user asks of an NPU executable. Each question is a function that takes a [`Source`] and
//! returns a plain, serialisable report.
//!
//! | Function | Answers |
//! |---|---|
//! | [`info`] | What is this, and what goes in and out? |
//! | [`verify`], [`verify_ranks`] | Will it load, and can it hang or race? Do its ranks agree? |
//! | [`size`] | Where do its bytes go? |
//! | [`report`] | All of that and more, as one HTML page |
//! | [`pack`], [`unpack`] | Build it, or take it apart |
//! | [`extract`], [`insert`] | Get the NEFFs out of a framework's file, or put one back |
//! | [`list`], [`models`] | Which files are in this folder, and which models in this file? |
//! | [`disassemble`] | What are its instructions? |
//! | [`prelink`], [`library_info`] | Place an Xtensa library on a Neuron core, or describe it |
//! | [`diff`] | What changed? |
//! | [`strip`], [`weights`] | Drop debug data; list, export or replace constants |
//! | [`run`], [`Simulator`] | What does it compute? |
//! | [`profile`] | Where does its time go? |
//! | [`fault`] | Why and where did an Ethos-U stop? |
//!
//! Files are recognised by content. Nothing here prints, exits or panics on bad input.
//!
//! What writes files, lists folders or runs Vela needs the default feature `host`. Without it the
//! crate builds for `wasm32-unknown-unknown`, and keeps its copies of models in memory.
//!
//! ```
//! use npukit::{Context, Source, VerifyOptions};
//!
//! let source = Source::bytes("model.neff", b"ERROR".to_vec());
//! let verdicts = npukit::verify(&source, &VerifyOptions::default(), &Context::default())?;
//! assert_eq!(verdicts[0].findings[0].code, "file.failed-compile");
//! # Ok::<(), npukit::Error>(())
//! ```

// Some helpers and finding codes serve only `host`.
#![cfg_attr(not(feature = "host"), allow(dead_code))]

mod array;
mod ask;
mod board;
mod context;
mod device;
mod error;
mod file_name;
mod finding;
#[cfg(feature = "host")]
mod host;
mod limits;
mod open;
mod read_log;
mod render;
#[doc(hidden)]
pub mod viewer;

pub use array::Array;
pub use ask::diff::{Change, CodeDiff, CostChange, Diff, DiffOptions, diff};
pub use ask::disassemble::{
    DisassembleOptions, Grouping, ImageOptions, disassemble, disassemble_leniently,
};
pub use ask::fault::{
    FaultAccess, FaultCause, FaultOperation, FaultOptions, FaultPlace, FaultReport, fault,
};
pub use ask::info::ethos::{EthosInfo, RegionInfo};
pub use ask::info::metaneff::MetaneffInfo;
pub use ask::info::neuron::{MemberInfo, NeffInfo};
pub use ask::info::program::{DelegateInfo, MethodInfo, ProgramInfo, RunnerMemory};
pub use ask::info::steps::StepInfo;
pub use ask::info::subgraph::{Memory, QueueInfo, SubgraphInfo, VariableInfo};
pub use ask::info::tensor::Tensor;
pub use ask::info::trace::TraceInfo;
pub use ask::info::{Details, Info, info};
pub use ask::library::{Kernel, LibraryInfo, Segment, UcplInfo, library_info};
pub use ask::members::read_members;
pub use ask::profile::ethos::system::{SystemInfo, SystemMemory};
pub use ask::profile::ethos::{EthosProfile, OperationTime, StepTime};
pub use ask::profile::neuron::{CoreProfile, NeffProfile, Occupancy, TimeShare};
pub use ask::profile::{Advice, Profile, ProfileDetails, ProfileOptions, profile};
pub use ask::run::summary::{InputForm, InputSummary, OutputSummary};
pub use ask::run::{Simulator, SimulatorOptions};
pub use ask::size::total::{Duplicates, SizeTotal, TargetTotal};
pub use ask::size::{Breakdown, Part, Size, size};
pub use ask::verify::features::{feature_mask, runtime_features};
pub use ask::verify::ranks::verify_ranks;
pub use ask::verify::{Depth, Verdict, VerifyOptions, verify};
pub use ask::weights::constants::Weight;
pub use ask::weights::{Weights, read_weights, weights};
pub use board::Board;
pub use context::Context;
pub use device::Device;
pub use error::Error;
pub use finding::{CodeInfo, Finding, Policy, Severity, finding_codes};
#[cfg(feature = "host")]
pub use host::{
    disassembly::disassemble_into,
    extract::{Extracted, extract},
    folder::{Listing, list},
    insert::insert,
    output::Written,
    pack::{PackOptions, Packed, pack},
    prelink::prelink,
    profile::profile_with_timeline,
    report::write_report,
    run::{Accuracy, Classified, Run, RunOptions, run},
    strip::strip,
    unpack::unpack,
    weights::export::export_weights,
    weights::replace::replace_weights,
};
pub use limits::Limits;
#[doc(hidden)]
pub use open::ethos::checksum;
pub use open::format::Format;
pub use open::image::Place;
pub use open::scan::{Model, models};
pub use open::source::Source;
pub use render::page::report;
#[doc(hidden)]
pub use render::text;

/// The `schema` field of every report. Fields are added under the same number, never removed.
pub const SCHEMA: u32 = 1;
