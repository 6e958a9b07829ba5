//! An Ethos-U model as a checked blob, in memory. `pack` and the viewer both make theirs here.

pub mod c_header;
mod checked;

pub use checked::checked;
