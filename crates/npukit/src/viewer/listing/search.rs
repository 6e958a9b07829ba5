//! Finds a place in a listing, or the rows that have some words.

use memchr::memmem::Finder;
use neff::Engine;
use serde::Deserialize;

use super::{Listing, Program};
use crate::profile::{Lane, Profile, ProfileDetails, Span};
use crate::render::page::mentions::{self, Mention};

#[derive(Clone, PartialEq, Deserialize)]
pub struct Filter {
    program: Option<usize>,
    /// A place, as the page mentions one. Or else words, which a row must all have, in any case.
    search: String,
}

#[derive(Default)]
pub struct Found {
    /// Those to list.
    pub rows: Vec<usize>,
    /// The row of the place that was sought. Its neighbours are listed too.
    pub chosen: Option<usize>,
    /// What to mark in the rows, in lower case.
    pub words: Vec<String>,
}

/// Where the listing has some work of a lane.
pub fn place_of<'a>(profile: &Profile, lane: &'a Lane, span: &Span) -> Mention<'a> {
    match &profile.details {
        ProfileDetails::Neff(_) => Mention::Slot {
            core: Some(&lane.group),
            engine: Engine::ALL[span.stream],
            slot: span.number,
        },
        ProfileDetails::Ethos(ethos) => Mention::Operation {
            step: Some(span.stream).filter(|_| ethos.steps.len() > 1),
            number: span.number,
        },
    }
}

impl Listing {
    pub(super) fn search(
        &self,
        Filter { program, search }: &Filter,
        profile: Option<&Profile>,
    ) -> Found {
        let program = program.and_then(|index| self.programs.get(index));
        let rows = program.map_or(0..self.ends.len(), |program| program.rows.clone());
        let lower_case = search.to_ascii_lowercase();
        match Mention::typed(&lower_case) {
            Some(Mention::Line(line)) => self.with_line(rows, line),
            Some(place) => match self.row_of(place, profile).filter(|row| rows.contains(row)) {
                Some(row) => Found { rows: rows.collect(), chosen: Some(row), words: Vec::new() },
                None => Found::default(),
            },
            None => {
                let mut found = self.with_words(rows.clone(), &lower_case);
                if let Some(profile) = profile.filter(|_| found.rows.is_empty()) {
                    found.rows = self.with_origin(search, profile);
                    found.rows.retain(|row| rows.contains(row));
                }
                found
            }
        }
    }

    /// A slot with no core is one of the slowest, which is the core that advice is about.
    fn row_of(&self, place: Mention<'_>, profile: Option<&Profile>) -> Option<usize> {
        let step = |position: usize| self.programs.get(position).filter(|it| it.core.is_none());
        match place {
            Mention::Slot { core, engine, slot } => {
                let slowest = profile.and_then(|profile| match &profile.details {
                    ProfileDetails::Neff(neff) => Some(&*neff.cores.first()?.name),
                    ProfileDetails::Ethos(_) => None,
                });
                let core = core.or(slowest);
                let is_meant = |program: &&Program| {
                    let own = program.core.as_deref();
                    program.stream == engine as usize
                        && own.is_some_and(|own| core.is_none_or(|core| own == core))
                };
                self.programs.iter().find(is_meant)?.rows.clone().nth(slot)
            }
            Mention::Step(position) => step(position)?.rows.clone().next(),
            Mention::Operation { step: Some(position), number } => {
                step(position)?.operations.get(number).copied()
            }
            Mention::Operation { step: None, number } => {
                self.programs.iter().find_map(|program| program.operations.get(number).copied())
            }
            Mention::Line(_) => None,
        }
    }

    fn with_words(&self, rows: impl Iterator<Item = usize>, text: &str) -> Found {
        let words = Vec::from_iter(text.split_whitespace().map(String::from));
        let finders = Vec::from_iter(words.iter().map(Finder::new));
        let mut line = Vec::new();
        let has_all = |&row: &usize| {
            line.clear();
            line.extend(self.line(row).bytes().map(|byte| byte.to_ascii_lowercase()));
            finders.iter().all(|word| word.find(&line).is_some())
        };
        let rows = if words.is_empty() { rows.collect() } else { rows.filter(has_all).collect() };
        Found { rows, chosen: None, words }
    }

    /// `kernel.py:4` is not `kernel.py:40`. A listing has no folders in its lines, and advice may.
    fn with_line(&self, rows: impl Iterator<Item = usize>, line: &str) -> Found {
        let line = line.rsplit('/').next().unwrap_or(line);
        let mut found = self.with_words(rows, line);
        found.rows.retain(|&row| {
            let [_, _, comment] = self.cells(row);
            let is_it =
                |(_, own)| matches!(own, Mention::Line(own) if own.eq_ignore_ascii_case(line));
            mentions::find(comment, None).into_iter().any(is_it)
        });
        found
    }

    /// The rows that the table of times counts under a name, which the rows themselves may lack.
    fn with_origin(&self, name: &str, profile: &Profile) -> Vec<usize> {
        let mut rows = Vec::new();
        for lane in &profile.lanes {
            let spans = lane.spans.iter().filter(|span| *span.place == *name);
            rows.extend(spans.filter_map(|span| self.row_of(place_of(profile, lane, span), None)));
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}
