//! What needs a file system: folders, output that appears whole or not at all, and running Vela.

pub mod assembly;
pub mod blob_folder;
pub mod debug_database;
pub mod description;
pub mod disassembly;
pub mod extract;
pub mod folder;
pub mod header_file;
pub mod insert;
pub mod output;
pub mod pack;
pub mod prelink;
pub mod profile;
pub mod report;
pub mod rewrite;
pub mod run;
pub mod strip;
pub mod unpack;
pub mod weights;
pub mod write_back;
