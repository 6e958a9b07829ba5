//! The `npukit` binary, used as a user would.

mod assembly;
mod bad_input;
mod blob;
mod corpus;
mod everyday;
mod faults;
mod frozen;
mod golden;
mod hostile;
mod interface;
mod neff_container;
mod neff_rules;
mod prelink;
mod profile;
mod report;
mod run_inputs;
mod run_neff;
mod shipped;
mod simulate;
mod size;
mod stopped;
mod support;
mod u85;
mod whole_models;
mod wrappers;
