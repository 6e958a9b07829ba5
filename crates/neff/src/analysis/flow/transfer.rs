//! What a transfer needs, given what is needed of its result.

use std::ops::Range;

use indexmap::IndexMap;

use super::super::span::Span;
use super::Flow;
use super::bytes::Coverage;
use super::wanted::Wanted;
use crate::executable::control::Collective;
use crate::executable::movement::{Base, Movement, Operation, Side};
use crate::executable::operand::OnChip;
use crate::executable::step::Lowered;
use crate::executable::strided::Strided;
use crate::executable::variables::Content;

/// What looking up one run off the chip costs, in offsets on the chip.
const RUN_WORK: u64 = 64;

/// Places in the stream that a transfer moves, in order.
type Parts = Vec<Range<u64>>;

/// A side of a transfer that lies at a fixed place within its buffer.
struct Fixed {
    buffer: usize,
    bytes: Strided,
    /// The same bytes, if they are in SBUF.
    spans: Vec<Span>,
}

impl Flow<'_> {
    pub(super) fn transfer(&mut self, movement: &Movement) -> Lowered<()> {
        let Movement { sources, destination, operation } = movement;
        let length = destination.bytes.bytes();
        if length == 0 {
            return Ok(());
        }
        let parts = match destination.base {
            Base::Variable(variable) => match self.fixed(variable, &destination.bytes)? {
                Some(written) => {
                    let is_exact = sources.iter().any(|source| self.follows_parts_of(source));
                    self.take_parts(&written, is_exact)?
                }
                None => Parts::new(),
            },
            _ => Parts::from([0..length; 1]),
        };
        for (side, _) in movement.sides() {
            if let Some(pointers) = side.pointers() {
                self.need_elements(pointers, |_| Wanted::EVERY_CHANNEL)?;
            }
        }
        if parts.is_empty() {
            return Ok(());
        }
        self.is_slot_needed = true;
        for (index, source) in sources.iter().enumerate() {
            let parts = match operation {
                Operation::Copy => parts.clone(),
                Operation::Sum { terms, dtype } => {
                    converted(&parts, dtype.width()? as u64, terms[index].dtype.width()? as u64)
                }
                Operation::Transpose { .. } => Parts::from([0..length; 1]),
            };
            self.need_side(source, &parts)?;
        }
        Ok(())
    }

    /// Another rank may need any part of the source.
    pub(super) fn collective(&mut self, collective: &Collective) -> Lowered<()> {
        let Collective { source, destination, .. } = collective;
        if let Base::Variable(variable) = destination.base
            && let Some(written) = self.fixed(variable, &destination.bytes)?
        {
            self.take_parts(&written, false)?;
        }
        self.is_slot_needed = true;
        self.need_side(source, &[0..source.bytes.bytes(); 1])
    }

    pub(super) fn need_word(&mut self, variable: usize, offset: u32) -> Lowered<()> {
        match self.fixed(variable, &Strided::new(offset.into(), 4, []))? {
            Some(word) => self.need_parts(&word, &[0..4; 1]),
            None => Ok(()),
        }
    }

    fn need_side(&mut self, side: &Side, parts: &[Range<u64>]) -> Lowered<()> {
        match side.base {
            Base::Variable(variable) => match self.fixed(variable, &side.bytes)? {
                Some(read) => self.need_parts(&read, parts),
                None => Ok(()),
            },
            Base::Register { variable, .. } | Base::Indices { variable, .. } => {
                self.need_variable(variable)
            }
            // A program learns an address only from a `pointer` variable.
            Base::Addresses(_) => {
                let buffers = &self.core.variables.buffers;
                self.spend(buffers.len() as u64)?;
                buffers.iter().try_for_each(|buffer| match buffer.content {
                    Content::AddressOf(variable) => self.need_variable(variable),
                    _ => Ok(()),
                })
            }
        }
    }

    /// `None` for bytes outside their variable or the chip, which the proof names by itself.
    fn fixed(&mut self, variable: usize, bytes: &Strided) -> Lowered<Option<Fixed>> {
        let placed = self.core.variables.placed(variable);
        if !placed.holds(bytes) {
            return Ok(None);
        }
        let start = bytes.start + placed.offset.cast_signed();
        let bytes = Strided { start, ..bytes.merged() };
        let mut spans = Vec::new();
        if placed.buffer == OnChip::Sbuf.buffer() {
            spans = Span::of_state_buffer(&bytes).unwrap_or_default();
            if spans.is_empty() || !spans.iter().all(Span::is_addressable) {
                return Ok(None);
            }
            spans.iter().try_for_each(|span| self.spend(span.work()))?;
        }
        Ok(Some(Fixed { buffer: placed.buffer, bytes, spans }))
    }

    /// Whether it matters which bytes of a source are needed. Of an input or a constant it does not.
    fn follows_parts_of(&self, source: &Side) -> bool {
        let Base::Variable(variable) = source.base else { return false };
        self.sought.is_some() || self.is_followed[self.core.variables.placed(variable).buffer]
    }

    /// The parts of what is written that are needed; unless `is_exact`, that may be all if any is.
    /// What was there before is not needed.
    fn take_parts(&mut self, written: &Fixed, is_exact: bool) -> Lowered<Parts> {
        let whole = Parts::from([0..written.bytes.bytes(); 1]);
        if !self.is_followed[written.buffer] {
            return Ok(whole);
        }
        if written.spans.is_empty() {
            let parts = self.needed_parts(written, Coverage { present: 1, absent: 1 })?;
            written.bytes.each_run(|run| self.needed.remove(written.buffer, 1, run));
            return Ok(parts);
        }
        let parts = match self.needed.coverage(&written.spans) {
            Coverage { present: 0, .. } => return Ok(Parts::new()),
            Coverage { absent, .. } if absent == 0 || !is_exact => whole,
            coverage => self.needed_parts(written, coverage)?,
        };
        written.spans.iter().for_each(|span| self.needed.remove_span(span));
        Ok(parts)
    }

    fn needed_parts(&mut self, side: &Fixed, coverage: Coverage) -> Lowered<Parts> {
        self.spend(side.work_by_runs())?;
        let mut parts = Parts::new();
        // Every partition has the same few runs.
        let mut stretches = foldhash::HashMap::default();
        side.each_run(|position, partition, run| {
            let mut add = |part: Range<i64>| {
                let start = position + (part.start - run.start) as u64;
                let end = position + (part.end - run.start) as u64;
                match parts.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => parts.push(start..end),
                }
            };
            // Nearly always, some partitions are needed whole and the others not at all.
            if coverage.absent >> partition & 1 == 0 {
                add(run.clone());
            } else if coverage.present >> partition & 1 == 1 {
                if !OnChip::has_buffer(side.buffer) {
                    return self.needed.each_part(side.buffer, run.clone(), add);
                }
                let find = || self.needed.stretches(side.buffer, run.clone());
                let all: &Vec<_> = stretches.entry(run.clone()).or_insert_with(find);
                let own = all.iter().filter(|(_, partitions)| partitions >> partition & 1 == 1);
                own.for_each(|(part, _)| add(part.clone()));
            }
        });
        Ok(parts)
    }

    fn need_parts(&mut self, side: &Fixed, mut parts: &[Range<u64>]) -> Lowered<()> {
        if !self.is_followed[side.buffer] && self.sought.is_none() {
            return Ok(());
        }
        if !side.spans.is_empty() && parts == [0..side.bytes.bytes(); 1] {
            for span in &side.spans {
                span.bytes().each_run(|run| self.need(span.buffer, span.partitions, run));
            }
            return Ok(());
        }
        self.spend(side.work_by_runs())?;
        // On the chip, the same offsets of many partitions are marked in one go.
        let mut gathered = IndexMap::<_, u128, foldhash::fast::RandomState>::default();
        side.each_run(|position, partition, run| {
            let end = position + side.bytes.run;
            for part in parts.iter().take_while(|part| part.start < end) {
                let first = run.start + part.start.saturating_sub(position).cast_signed();
                let last = run.end - end.saturating_sub(part.end).cast_signed();
                if side.spans.is_empty() {
                    self.need(side.buffer, 1, first..last);
                } else {
                    *gathered.entry(first..last).or_default() |= 1 << partition;
                }
            }
            let finished = parts.iter().take_while(|part| part.end <= end).count();
            parts = &parts[finished..];
        });
        gathered.into_iter().for_each(|(run, partitions)| self.need(side.buffer, partitions, run));
        Ok(())
    }
}

impl Fixed {
    fn work_by_runs(&self) -> u64 {
        let on_chip = if self.spans.is_empty() { 0 } else { self.bytes.bytes() };
        self.bytes.pieces().saturating_mul(RUN_WORK).saturating_add(on_chip)
    }

    /// Calls `visit` with each run's position in the stream, its partition and its offsets there.
    fn each_run(&self, mut visit: impl FnMut(u64, u32, Range<i64>)) {
        let mut position = 0;
        self.bytes.each_run(|run| {
            if self.spans.is_empty() {
                visit(position, 0, run);
            } else {
                let stride = OnChip::Sbuf.stride();
                let partition = run.start / stride;
                let base = partition * stride;
                visit(position, partition as u32, run.start - base..run.end - base);
            }
            position += self.bytes.run;
        });
    }
}

/// The same elements in a stream whose elements have another width.
fn converted(parts: &[Range<u64>], from_width: u64, to_width: u64) -> Parts {
    let mut result = Parts::new();
    for part in parts {
        let start = part.start / from_width * to_width;
        let end = part.end.div_ceil(from_width) * to_width;
        match result.last_mut() {
            Some(last) if last.end >= start => last.end = end,
            _ => result.push(start..end),
        }
    }
    result
}
