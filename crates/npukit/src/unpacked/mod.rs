//! The files of an unpacked folder, which `unpack` writes and `pack` reads.

pub mod assembly;
pub mod blob;
pub mod description;
pub mod header_file;
