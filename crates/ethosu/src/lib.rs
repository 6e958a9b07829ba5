//! The Arm Ethos-U NPU.
//!
//! | Module | Does | Needs `std` |
//! |---|---|---|
//! | [`Accelerator`], [`Target`] | Which NPU a stream is for | no |
//! | [`command`] | Splits a stream into commands | no |
//! | [`driver`] | Starts a job through the registers | no |
//! | [`stream`] | Groups commands into operations, and proves that they stay in bounds | yes |
//! | [`sim`] | Executes a stream | yes |
//! | [`vela`] | Reads the Vela compiler's `.tflite` and `.npz` output | yes |

#![cfg_attr(not(feature = "std"), no_std)]

mod accelerator;
pub mod command;
pub mod driver;
// The hidden ones are npukit's own, and change with it. `vela` is their stable face.
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod graph;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod import;
#[cfg(feature = "std")]
pub mod sim;
#[cfg(feature = "std")]
pub mod stream;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod timing;
#[cfg(feature = "std")]
pub mod vela;

pub use accelerator::{Accelerator, Product, Target};
