//! Small programs in assembly, run and proved. Each expected value is worked out by hand or by a
//! plain loop.

mod matmul;
mod mutations;
mod order;
mod prove;
mod refusals;
mod support;
mod transfers;
mod unwritten;
mod vector;
