//! All of a model's instructions as rows, which the page gets a screen at a time.

mod screen;
mod search;

use std::fmt::{Display, Write};
use std::ops::Range;

use ethosu::command;
use ethosu::graph::Step;
use neff::{Executable, Program as EngineProgram};

pub use self::screen::{Screen, View};
pub use self::search::place_of;
use self::search::{Filter, Found};
use crate::disasm::cpu_step;
use crate::disasm::ethos::Steps;
use crate::disasm::neuron::{Annotated, Waits};
use crate::open::parsed::Parsed;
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
    /// The last search, and what it found.
    found: Option<(Filter, Found)>,
}

/// An engine's program, or a step of an Ethos-U model.
struct Program {
    title: String,
    /// A NEFF's subgraph.
    core: Option<String>,
    /// The engine's number, or the step's position.
    stream: usize,
    rows: Range<usize>,
    /// The row of each operation, if those have other rows between them.
    operations: Vec<usize>,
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
        for programs in programs.chunk_by(|a, b| a.subgraph.member == b.subgraph.member) {
            let waits = Waits::of(executable, programs[0].subgraph);
            programs
                .iter()
                .try_for_each(|&program| self.add_engine(program, waits.as_ref(), context))?;
        }
        Ok(())
    }

    fn add_engine<'a>(
        &mut self,
        program: EngineProgram<'a>,
        waits: Option<&'a Waits<'a>>,
        context: &Context,
    ) -> Result<(), Error> {
        let annotated = Annotated::new(program).with_waits(waits);
        let start = self.ends.len();
        for slot in 0..program.slot_count() {
            if slot % SLOTS_PER_STEP == 0 {
                context.step()?;
            }
            self.add_row(slot, &program.instruction(slot).to_string(), &annotated.comment(slot));
        }
        self.programs.push(Program {
            title: program.to_string(),
            core: Some(program.subgraph.name.clone()),
            stream: program.entry.engine as usize,
            rows: start..self.ends.len(),
            operations: Vec::new(),
        });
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

    fn program_of(&self, row: usize) -> &Program {
        &self.programs[self.programs.partition_point(|program| program.rows.end <= row)]
    }

    /// Its number, text and comment.
    fn cells(&self, row: usize) -> [&str; 3] {
        let mut cells = self.line(row).split(SEPARATOR);
        std::array::from_fn(|_| cells.next().unwrap_or_default())
    }
}
