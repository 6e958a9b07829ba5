//! All of a model's instructions as rows, which the page gets a screen at a time.

use std::fmt::{Display, Write};
use std::ops::Range;

use ethosu::command;
use ethosu::graph::Step;
use memchr::memmem::Finder;
use neff::Executable;
use serde::Deserialize;

use super::Reply;
use crate::disasm::cpu_step;
use crate::disasm::ethos::Steps;
use crate::disasm::neuron::Annotated;
use crate::open::parsed::Parsed;
use crate::profile::Span;
use crate::render::page::html::put;
use crate::text::clean;
use crate::{Context, Error};

/// Between the cells of a row. Cleaning leaves none inside a cell.
const SEPARATOR: char = '\t';
/// Progress is counted in steps of this many slots.
const SLOTS_PER_STEP: usize = 1024;

#[derive(Default)]
pub struct Listing {
    text: String,
    /// Where each row ends in the text.
    ends: Vec<usize>,
    programs: Vec<Program>,
    /// The last search, and the rows that it found.
    found: Option<(Filter, Vec<usize>)>,
}

/// An engine's program, or a step of an Ethos-U model.
struct Program {
    title: String,
    /// A NEFF's subgraph.
    core: Option<String>,
    /// As in [`Span::stream`].
    stream: usize,
    rows: Range<usize>,
    /// The row of each operation, if those have other rows between them.
    operations: Vec<usize>,
}

#[derive(Clone, PartialEq, Deserialize)]
struct Filter {
    program: Option<usize>,
    /// A row must have each word, in any case.
    words: String,
}

#[derive(Deserialize)]
pub struct View {
    #[serde(flatten)]
    filter: Filter,
    /// Among the rows that pass the filter.
    first: usize,
    count: usize,
    /// The row to mark.
    chosen: Option<usize>,
}

impl Listing {
    pub fn of(parsed: Option<&Parsed>, context: &Context) -> Result<Self, Error> {
        let mut listing = Self::default();
        match parsed {
            Some(Parsed::Neff(neff)) => listing.add_neff(neff.executable(), context)?,
            Some(Parsed::Ethos(model)) => listing.add_ethos(&Steps::of(model)?),
            _ => {}
        }
        Ok(listing)
    }

    fn add_neff(&mut self, executable: &Executable, context: &Context) -> Result<(), Error> {
        let programs = executable.programs(false)?;
        let steps =
            programs.iter().map(|program| program.slot_count().div_ceil(SLOTS_PER_STEP) as u64);
        context.expect_steps(steps.sum());
        for program in programs {
            let annotated = Annotated::new(program);
            let start = self.ends.len();
            for slot in 0..program.slot_count() {
                if slot % SLOTS_PER_STEP == 0 {
                    context.step()?;
                }
                self.add_row(
                    slot,
                    &program.instruction(slot).to_string(),
                    &annotated.comment(slot),
                );
            }
            self.programs.push(Program {
                title: program.to_string(),
                core: Some(program.subgraph.name.clone()),
                stream: program.entry.engine as usize,
                rows: start..self.ends.len(),
                operations: Vec::new(),
            });
        }
        Ok(())
    }

    fn add_ethos(&mut self, steps: &Steps<'_>) {
        for (position, step) in steps.graph.steps.iter().enumerate() {
            let start = self.ends.len();
            let mut operations = Vec::new();
            match step {
                Step::Cpu(operator) => {
                    self.add_row("CPU", &cpu_step::summary(&steps.graph, operator), "")
                }
                Step::Npu(part) => {
                    let mut coming = steps.operations(part).enumerate().peekable();
                    for command in command::commands(&part.stream).flatten() {
                        let offset = format!("{:06x}", command.offset);
                        self.add_row(offset, &steps.text(command), "");
                        while let Some((number, operation)) =
                            coming.next_if(|(_, next)| next.offset() <= command.offset)
                        {
                            let accesses = Vec::from_iter(
                                operation.accesses().iter().map(ToString::to_string),
                            );
                            operations.push(self.ends.len());
                            self.add_row(
                                format!("operation {number}"),
                                &operation.to_string(),
                                &accesses.join("; "),
                            );
                        }
                    }
                }
            }
            let title = format!("step {position}");
            let rows = start..self.ends.len();
            self.programs.push(Program { title, core: None, stream: position, rows, operations });
        }
    }

    fn add_row(&mut self, number: impl Display, text: &str, comment: &str) {
        // Writing to a string cannot fail.
        _ = write!(self.text, "{number}{SEPARATOR}{}{SEPARATOR}{}", clean(text), clean(comment));
        self.ends.push(self.text.len());
    }

    fn line(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    /// Its program, number, text and comment.
    fn cells(&self, row: usize) -> [&str; 4] {
        let index = self.programs.partition_point(|program| program.rows.end <= row);
        let program = &self.programs[index];
        let mut cells = [&*program.title].into_iter().chain(self.line(row).split(SEPARATOR));
        std::array::from_fn(|_| cells.next().unwrap_or_default())
    }

    /// The row of some work in a lane of `group`.
    pub fn find(&self, group: &str, span: &Span) -> Option<(usize, [&str; 4])> {
        let is_there = |program: &&Program| {
            program.stream == span.stream
                && program.core.as_deref().is_none_or(|core| core == group)
        };
        let program = self.programs.iter().find(is_there)?;
        let row = match program.core {
            Some(_) => program.rows.clone().nth(span.number)?,
            None => *program.operations.get(span.number)?,
        };
        Some((row, self.cells(row)))
    }

    pub fn rows(&mut self, View { filter, first, count, chosen }: View) -> Reply {
        let found = match self.found.take() {
            Some((last, found)) if last == filter => found,
            _ => self.search(&filter),
        };
        let rows = found.get(first..).unwrap_or_default().iter().take(count);
        let reply = Reply { number: Some(found.len()), ..Reply::default() }
            .with("rows", |html| {
                for &row in rows {
                    put!(html, "<tr aria-current='{}'>", chosen == Some(row));
                    for cell in self.cells(row) {
                        put!(html, "<td>{}</td>", cell);
                    }
                    put!(html, "</tr>");
                }
            })
            .with("programs", |html| {
                for (index, program) in self.programs.iter().enumerate() {
                    put!(html, "<option value='{}'>{}</option>", index, program.title);
                }
            });
        self.found = Some((filter, found));
        reply
    }

    fn search(&self, Filter { program, words }: &Filter) -> Vec<usize> {
        let program = program.and_then(|index| self.programs.get(index));
        let rows = program.map_or(0..self.ends.len(), |program| program.rows.clone());
        let words = words.to_ascii_lowercase();
        let mut line = Vec::new();
        let words = Vec::from_iter(words.split_whitespace().map(Finder::new));
        let has_all = |&row: &usize| {
            line.clear();
            line.extend(self.line(row).bytes().map(|byte| byte.to_ascii_lowercase()));
            words.iter().all(|word| word.find(&line).is_some())
        };

        if words.is_empty() { rows.collect() } else { rows.filter(has_all).collect() }
    }
}
