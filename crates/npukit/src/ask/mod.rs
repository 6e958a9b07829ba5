//! The questions. Each gives a plain, serialisable report.

pub mod blob;
pub mod diff;
pub mod disassemble;
pub mod fault;
pub mod fingerprint;
pub mod info;
pub mod library;
pub mod members;
pub mod profile;
pub mod run;
pub mod size;
pub mod statistics;
pub mod verify;
pub mod weights;
