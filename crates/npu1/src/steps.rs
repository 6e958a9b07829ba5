//! The steps of a model, and the table in which version 2 stores them.

use crate::layout::{PRIMITIVE_BYTES, record, span, step, steps, word};
use crate::manifest::text;
use crate::region::Table;
use crate::{Error, Region, Tensor};

type Row = [u8; step::BYTES];
type Record = [u8; record::BYTES];

/// One step of a model.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// Who does it, and with what.
    pub action: Action<'a>,
    section: &'a [u8],
    inputs: &'a [Record],
    outputs: &'a [Record],
}

/// The work of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action<'a> {
    /// A job for the NPU.
    Npu {
        /// For QBASE and QSIZE.
        stream: &'a [u8],
        /// How many base pointers it needs. Each is the region of that index.
        bases: u8,
        /// Base pointer 0 is this far into region 0.
        weights_offset: u32,
        /// The bytes from there that are this part's.
        weight_bytes: u32,
    },
    /// An operator that has been lowered.
    Cpu {
        /// Such as `TRANSPOSE`.
        operator: &'a str,
        /// To run in order. The crate `npukit-primitives` reads them.
        primitives: &'a [[u8; PRIMITIVE_BYTES]],
    },
    /// An operator that the application must supply.
    Application {
        /// Such as `SVDF`, or a custom operator's name.
        operator: &'a str,
        /// A custom operator's options, as the model has them.
        options: &'a [u8],
    },
}

impl<'a> Step<'a> {
    /// In the operator's order; `None` for an optional one that is left out. They have no names.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Option<Tensor<'a>>> + use<'a> {
        let section = self.section;
        self.inputs.iter().map(move |record| Tensor::read(record, section))
    }

    /// In the operator's order.
    pub fn outputs(&self) -> impl Iterator<Item = Tensor<'a>> + use<'a> {
        let section = self.section;
        self.outputs.iter().filter_map(move |record| Tensor::read(record, section))
    }
}

/// The steps of a blob, in the order in which they run. [`Iterator::nth`] takes constant time.
#[derive(Clone, Debug)]
pub struct Steps<'a> {
    source: Source<'a>,
    next: usize,
}

#[derive(Clone, Copy, Debug)]
enum Source<'a> {
    /// The one step of version 1, which lists no tensors.
    Only(Action<'a>),
    Table(StepTable<'a>),
}

impl<'a> Steps<'a> {
    pub(crate) fn only(action: Action<'a>) -> Self {
        Self { source: Source::Only(action), next: 0 }
    }
}

impl<'a> Iterator for Steps<'a> {
    type Item = Step<'a>;

    fn next(&mut self) -> Option<Step<'a>> {
        let index = self.next;
        self.next = index.saturating_add(1);
        match self.source {
            Source::Only(action) if index == 0 => {
                Some(Step { action, section: &[], inputs: &[], outputs: &[] })
            }
            Source::Only(_) => None,
            Source::Table(table) => table.read(table.rows.get(index)?),
        }
    }

    fn nth(&mut self, skipped: usize) -> Option<Step<'a>> {
        self.next = self.next.saturating_add(skipped);
        self.next()
    }
}

/// The checked step table of a blob of version 2.
#[derive(Clone, Copy, Debug)]
pub struct StepTable<'a> {
    section: &'a [u8],
    rows: &'a [Row],
    records: &'a [Record],
}

impl<'a> StepTable<'a> {
    pub(crate) fn parse(section: &'a [u8], table: &Table) -> Result<Self, Error> {
        let this = Self::split(section).ok_or(Error::StepTableMalformed)?;
        // No two steps share their data or tensors, so a small blob cannot be a long job.
        let mut data_end = 0;
        let mut tensors_end = 0;
        for (index, row) in this.rows.iter().enumerate() {
            let data_at = word(row, step::DATA_OFFSET);
            let first = word(row, step::FIRST_TENSOR);
            let is_in_order = data_at >= data_end && first as usize == tensors_end;
            let step = this.read(row).filter(|step| is_in_order && fits(step, table));
            let step = step.ok_or(Error::StepMalformed { step: index })?;
            data_end = data_at.saturating_add(word(row, step::DATA_BYTES));
            tensors_end += step.inputs.len() + step.outputs.len();
        }
        Ok(this)
    }

    fn split(section: &'a [u8]) -> Option<Self> {
        let (head, rest) = section.split_first_chunk::<{ steps::HEAD_BYTES }>()?;
        let (rows, rest) =
            rest.as_chunks().0.split_at_checked(word(head, steps::STEP_COUNT) as usize)?;
        let records = rest.get(..word(head, steps::TENSOR_COUNT) as usize)?;
        head.starts_with(&steps::MAGIC).then_some(Self { section, rows, records })
    }

    /// Each step, in order.
    pub fn iter(self) -> Steps<'a> {
        Steps { source: Source::Table(self), next: 0 }
    }

    /// For each step: where its stream, its primitives or its options lie in the table's bytes.
    pub fn data(self) -> impl Iterator<Item = core::ops::Range<usize>> {
        let words = |row| [step::DATA_OFFSET, step::DATA_BYTES].map(|at| word(row, at) as usize);
        self.rows.iter().map(words).map(|[start, bytes]| start..start + bytes)
    }

    fn read(&self, row: &Row) -> Option<Step<'a>> {
        let field = |at| word(row, at);
        let data = span(self.section, field(step::DATA_OFFSET), field(step::DATA_BYTES))?;
        let offset = field(step::SUBJECT_OFFSET);
        let bytes = field(step::SUBJECT_BYTES);
        let name =
            || if bytes <= step::MAX_NAME_BYTES { text(self.section, offset, bytes) } else { None };
        let action = match (row[step::KIND], data.as_chunks()) {
            (step::NPU, _) if !data.is_empty() => {
                let bases = row[step::BASES];
                Action::Npu { stream: data, bases, weights_offset: offset, weight_bytes: bytes }
            }
            (step::CPU, (primitives, [])) => Action::Cpu { operator: name()?, primitives },
            (step::APPLICATION, _) => Action::Application { operator: name()?, options: data },
            _ => return None,
        };
        let records = self.records.get(field(step::FIRST_TENSOR) as usize..)?;
        let (inputs, rest) = records.split_at_checked(field(step::INPUT_COUNT) as usize)?;
        let outputs = rest.get(..field(step::OUTPUT_COUNT) as usize)?;
        Some(Step { action, section: self.section, inputs, outputs })
    }
}

/// Whether its weights and its tensors lie inside their regions.
fn fits(step: &Step<'_>, table: &Table) -> bool {
    let is_sound = |record: &Record| {
        let is_brief =
            word(record, record::NAME_BYTES) == 0 && record[record::RANK] <= step::MAX_RANK;
        is_brief && Tensor::read(record, step.section).is_some_and(|tensor| tensor.fits(table))
    };
    let has_room = match step.action {
        Action::Npu { bases, weights_offset, weight_bytes, .. } => {
            let room =
                table.first().and_then(|row| Region::read(row).size.checked_sub(weights_offset));
            usize::from(bases) <= table.len() && room.is_some_and(|room| weight_bytes <= room)
        }
        Action::Cpu { .. } | Action::Application { .. } => true,
    };
    let is_absent = |record: &Record| record[record::KIND] == record::ABSENT;
    has_room
        && step.inputs.iter().all(|record| is_absent(record) || is_sound(record))
        && step.outputs.iter().all(is_sound)
}
