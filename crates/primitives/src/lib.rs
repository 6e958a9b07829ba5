//! The few loops to which npukit reduces a model's CPU operators.
//!
//! A [`Primitive`] is one [`Operation`] inside a nest of loops, with every stride and multiplier
//! worked out. Its addresses are affine in the loop counters, so [`Primitive::check`] proves its
//! bounds without running it. Nothing here allocates.
//!
//! ```
//! use npukit_primitives::{Element, Home, Operand, Operation, Primitive};
//!
//! // Transposes a 2 x 3 matrix of bytes, from a baked region into the arena.
//! let mut transpose = Primitive::new(Operation::Copy);
//! transpose.counts = [1, 1, 1, 1, 3, 2];
//! transpose.operands[0] = Operand::new(1, 0, Element::Uint8, [0, 0, 0, 0, 2, 1]);
//! transpose.operands[1] = Operand::new(0, 0, Element::Uint8, [0, 0, 0, 0, 1, 3]);
//! transpose.parameters.set_extra(1);
//!
//! let mut arena = [0; 6];
//! transpose.run(&[Home::Baked(&[1, 2, 3, 4, 5, 6]), Home::Arena(0..6)], &mut arena)?;
//! assert_eq!(arena, [1, 4, 2, 5, 3, 6]);
//! # Ok::<(), npukit_primitives::Fault>(())
//! ```

#![cfg_attr(not(feature = "std"), no_std)]
#![forbid(unsafe_code)]

mod bounds;
mod fault;
pub mod fixed;
mod kernels;
mod machine;
mod operation;
mod record;

pub use fault::Fault;
pub use fixed::Scale;
pub use machine::Home;
pub use operation::{FAMILIES, Operation};
pub use record::{Axis, Element, LOOPS, Operand, Parameters, Primitive, RECORD_BYTES};
