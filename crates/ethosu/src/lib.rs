//! The Arm Ethos-U NPU.
//!
//! | Module | Does | Needs `std` |
//! |---|---|---|
//! | [`Accelerator`], [`Target`] | Which NPU a stream is for | no |
//! | [`command`] | Splits a U55 or U65 stream into commands | no |
//! | [`driver`] | Starts a job through the registers | no |
//! | [`stream`] | Groups commands into operations, and proves that they stay in bounds | yes |
//! | [`sim`] | Executes a U55 or U65 stream | yes |
//! | [`vela`] | Reads the Vela compiler's `.tflite` and `.npz` output | yes |

#![cfg_attr(not(feature = "std"), no_std)]

mod accelerator;
pub mod command;
pub mod driver;
#[cfg(feature = "std")]
pub mod sim;
#[cfg(feature = "std")]
pub mod stream;
#[cfg(feature = "std")]
pub mod vela;

pub use accelerator::{Accelerator, Product, Target};
