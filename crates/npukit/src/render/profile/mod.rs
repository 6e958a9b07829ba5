//! Where the time goes.

mod ethos;
mod neuron;

use super::{Block, Length, Table};
use crate::profile::{Profile, ProfileDetails};
use crate::text::duration;

const SHORT_TABLE: usize = 8;

/// The time of a run, tables of where it goes, and advice.
pub fn profile(profile: &Profile, length: Length) -> Vec<Block> {
    let head = vec![Block::title(&profile.path, summary(profile)), Block::Table(facts(profile))];
    [head, details(profile, length)].concat()
}

pub(super) fn details(profile: &Profile, length: Length) -> Vec<Block> {
    let mut blocks = Vec::new();
    match &profile.details {
        ProfileDetails::Ethos(details) => {
            blocks.extend(ethos::tables(details, length));
            blocks.extend(advice(profile));
        }
        ProfileDetails::Neff(details) => {
            // The slowest core comes first, and the advice is about that one.
            for (rank, core) in details.cores.iter().enumerate() {
                blocks.extend(neuron::engines(core));
                blocks.extend(neuron::places(core, length));
                if rank == 0 {
                    blocks.extend(advice(profile));
                }
                blocks.extend(neuron::memory(core));
                if length != Length::Full {
                    break;
                }
            }
        }
    }
    blocks
}

pub(super) fn summary(profile: &Profile) -> String {
    let how = if profile.measured { "measured" } else { "estimated" };
    let bound = if profile.at_least { "at least " } else { "" };
    let board = match &profile.details {
        ProfileDetails::Ethos(details) if details.system.board.is_some() => {
            format!(" on {}", details.system.system_config)
        }
        _ => String::new(),
    };
    format!("{bound}{}, {how} for {}{board}", duration(profile.microseconds), profile.target)
}

pub(super) fn facts(profile: &Profile) -> Table {
    let mut table = Table::default();
    if !profile.not_modelled.is_empty() {
        table.row(&["not modelled", &profile.not_modelled.join("; ")]);
    }
    match &profile.details {
        ProfileDetails::Ethos(details) => ethos::facts(&mut table, details),
        ProfileDetails::Neff(details) => neuron::facts(&mut table, details, profile.microseconds),
    }
    table
}

fn advice(profile: &Profile) -> Vec<Block> {
    if profile.advice.is_empty() {
        return Vec::new();
    }
    let (heading, column) = match profile.details {
        ProfileDetails::Neff(_) => {
            ("What to change, with the time that each change saves", "saves")
        }
        ProfileDetails::Ethos(_) => {
            ("What to change, with the most time that each change could save", "up to")
        }
    };
    let mut table = Table::headed(&[column, "change"], &[0]);
    for advice in &profile.advice {
        table.row(&[&duration(advice.microseconds), &advice.message]);
    }
    section(heading, table)
}

fn section(heading: &str, table: Table) -> Vec<Block> {
    vec![Block::Heading(heading.into()), Block::Table(table)]
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.0}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}
