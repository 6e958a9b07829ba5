mod ethos;
mod neuron;

use std::io::{self, Write};

use npukit::profile::{Profile, ProfileDetails};
use npukit::text::duration;

use super::Screen;
use super::screen::BOLD;
use super::table::Table;

/// Without `-v`, a longer table is cut.
const SHORT_TABLE: usize = 8;

pub fn profile(screen: &mut Screen, profile: &Profile, verbose: bool) -> io::Result<()> {
    let how = if profile.measured { "measured" } else { "estimated" };
    screen.title(
        &profile.path,
        &format!("{}, {how} for {}", duration(profile.microseconds), profile.target),
    )?;
    let mut summary = Table::default();
    if !profile.not_modelled.is_empty() {
        summary.row(["not modelled", &profile.not_modelled.join("; ")]);
    }
    match &profile.details {
        ProfileDetails::Neff(details) => neuron::print(screen, profile, details, summary, verbose),
        ProfileDetails::Ethos(details) => ethos::print(screen, profile, details, summary, verbose),
    }
}

fn section(screen: &mut Screen, title: &str, table: &Table) -> io::Result<()> {
    writeln!(screen, "\n{}", screen.paint(BOLD, title))?;
    table.print(screen)
}

fn advice(screen: &mut Screen, profile: &Profile) -> io::Result<()> {
    let mut table = Table::right_aligning(&[0]);
    profile.advice.iter().for_each(|it| table.row([&duration(it.microseconds), &it.message]));
    if profile.advice.is_empty() {
        Ok(())
    } else {
        section(screen, "What to change, with the most time that each change could save", &table)
    }
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.0}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}

/// The rows to show, and a line about the others.
fn cut<T>(rows: &[T], verbose: bool) -> (&[T], Option<String>) {
    let (shown, rest) =
        rows.split_at(if verbose { rows.len() } else { rows.len().min(SHORT_TABLE) });
    (shown, (!rest.is_empty()).then(|| format!("  ... and {} more; -v shows them", rest.len())))
}
