//! A set of bytes in any of a core's buffers.

use std::ops::Range;

use foldhash::HashMap;
use rangemap::RangeSet;

use super::super::span::Span;
use crate::executable::operand::OnChip;
use crate::executable::partition_map::PartitionMap;

/// One byte of a buffer. Off the chip its partition is 0.
#[derive(Clone, Copy, Debug)]
pub struct Byte {
    pub buffer: usize,
    pub partition: u32,
    pub offset: i64,
}

/// How much of some spans on the chip is in a set, with a bit for each partition.
#[derive(Clone, Copy, Default)]
pub struct Coverage {
    /// Those in which the set has some of their bytes.
    pub present: u128,
    /// Those in which it lacks some.
    pub absent: u128,
}

/// The caller keeps each offset on the chip within a partition's stride.
#[derive(Default)]
pub struct ByteSet {
    on_chip: [PartitionMap; OnChip::ALL.len()],
    off_chip: HashMap<usize, RangeSet<i64>>,
}

impl ByteSet {
    pub fn on_chip(&self, memory: OnChip) -> &PartitionMap {
        &self.on_chip[memory.buffer()]
    }

    /// The whole of a buffer off the chip.
    pub fn ranges_mut(&mut self, buffer: usize) -> &mut RangeSet<i64> {
        self.off_chip.entry(buffer).or_default()
    }

    pub fn insert(&mut self, buffer: usize, partitions: u128, run: Range<i64>) {
        if OnChip::has_buffer(buffer) {
            self.on_chip[buffer].insert(run, partitions);
        } else if !run.is_empty() {
            self.ranges_mut(buffer).insert(run);
        }
    }

    pub fn remove(&mut self, buffer: usize, partitions: u128, run: Range<i64>) {
        if OnChip::has_buffer(buffer) {
            self.on_chip[buffer].remove(run, partitions);
        } else if !run.is_empty() {
            self.ranges_mut(buffer).remove(run);
        }
    }

    pub fn insert_span(&mut self, span: &Span) {
        span.bytes().each_run(|run| self.insert(span.buffer, span.partitions, run));
    }

    pub fn remove_span(&mut self, span: &Span) {
        span.bytes().each_run(|run| self.remove(span.buffer, span.partitions, run));
    }

    /// Calls `visit` with each part of a run off the chip that is in the set, in order.
    pub fn each_part(&self, buffer: usize, run: Range<i64>, mut visit: impl FnMut(Range<i64>)) {
        let parts = self.off_chip.get(&buffer).into_iter();
        for part in parts.flat_map(|ranges| ranges.overlapping(&run)) {
            visit(part.start.max(run.start)..part.end.min(run.end));
        }
    }

    /// The parts of a run on the chip that are in the set, in order, each with its partitions.
    pub fn stretches(&self, buffer: usize, run: Range<i64>) -> Vec<(Range<i64>, u128)> {
        let mut stretches = Vec::new();
        self.on_chip[buffer].each_stretch(run, |part, partitions| {
            stretches.extend((partitions != 0).then_some((part, partitions)));
        });
        stretches
    }

    /// The first byte of a run, in any of some partitions, that is in the set.
    pub fn first_in(&self, buffer: usize, partitions: u128, run: Range<i64>) -> Option<Byte> {
        if !OnChip::has_buffer(buffer) {
            let part = self.off_chip.get(&buffer)?.overlapping(&run).next()?;
            return Some(Byte { buffer, partition: 0, offset: part.start.max(run.start) });
        }
        let mut first = None;
        self.on_chip[buffer].each_stretch(run, |part, own| {
            if first.is_none() && own & partitions != 0 {
                let partition = (own & partitions).trailing_zeros();
                first = Some(Byte { buffer, partition, offset: part.start });
            }
        });
        first
    }

    /// Of spans on the chip.
    pub fn coverage(&self, spans: &[Span]) -> Coverage {
        let mut coverage = Coverage::default();
        for span in spans {
            span.bytes().each_run(|run| {
                self.on_chip[span.buffer].each_stretch(run, |_, own| {
                    coverage.present |= own & span.partitions;
                    coverage.absent |= !own & span.partitions;
                });
            });
        }
        coverage
    }

    /// Whether a byte of a span is in both sets.
    pub fn meets(&self, other: &Self, span: &Span) -> bool {
        let mut is_found = false;
        span.bytes().each_run(|run| {
            if OnChip::has_buffer(span.buffer) {
                self.on_chip[span.buffer].each_stretch(run, |part, own| {
                    is_found |= other.first_in(span.buffer, own & span.partitions, part).is_some();
                });
            } else {
                self.each_part(span.buffer, run, |part| {
                    is_found |= other.first_in(span.buffer, 1, part).is_some();
                });
            }
        });
        is_found
    }

    pub fn is_empty(&self) -> bool {
        self.on_chip.iter().all(PartitionMap::is_empty)
            && self.off_chip.values().all(RangeSet::is_empty)
    }
}
