//! Exact sets of bytes, and what two of them share.

use std::ops::Range;

use super::flow::Byte;
use crate::executable::operand::{OnChip, Operand, PARTITIONS};
use crate::executable::step::{Lowered, unsupported};
use crate::executable::strided::{Dimension, Strided, walk};

/// The same bytes in each of some partitions of a buffer. One off the chip has a single partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub buffer: usize,
    /// A bit for each.
    pub partitions: u128,
    /// A partition that it names and the chip lacks.
    pub stray: Option<i64>,
    /// With steps that are positive and ascending.
    bytes: Strided,
}

impl Span {
    pub fn new(buffer: usize, partitions: u128, bytes: &Strided) -> Self {
        let mut sorted = Strided::new(bytes.hull().start, bytes.run, []);
        let moving = bytes.dimensions.iter().filter(|it| it.step != 0);
        sorted
            .dimensions
            .extend(moving.map(|it| Dimension { step: it.step.saturating_abs(), ..*it }));
        sorted.dimensions.sort_unstable_by_key(|it| it.step);
        Self { buffer, partitions, stray: None, bytes: sorted.merged() }
    }

    pub fn of_operand(operand: &Operand) -> Self {
        let partitions = operand.live.checked_shl(operand.partition as u32).unwrap_or(0);
        let end = operand.partition + operand.channels;
        let stray = (end > PARTITIONS).then_some(end as i64 - 1);
        Self { stray, ..Self::new(operand.memory.buffer(), partitions, &operand.row()) }
    }

    /// Those of a transfer, which sees the state buffer as one range of addresses.
    pub fn of_state_buffer(bytes: &Strided) -> Lowered<Vec<Self>> {
        let (memory, stride) = (OnChip::Sbuf, OnChip::Sbuf.stride());
        let (mut bytes, hull) = (bytes.merged(), bytes.hull());
        if let Some(outside) = [hull.start, hull.end - 1]
            .into_iter()
            .find(|it| !(0..memory.address_space()).contains(it))
        {
            let stray = Some(outside.div_euclid(stride));
            return Ok(vec![Self {
                stray,
                ..Self::new(memory.buffer(), 0, &Strided::new(0, 1, []))
            }]);
        }
        let (across, within) =
            bytes.dimensions.into_iter().partition(|it| it.step.abs() > stride / 2);
        bytes.dimensions = within;
        let across = Strided { start: bytes.start, run: 1, dimensions: across };
        if across.pieces() > 64 * PARTITIONS as u64 {
            return unsupported!("a transfer that visits partitions {} times", across.pieces());
        }

        let mut rows = Vec::<(i64, u128)>::new();
        walk(across.start, &across.dimensions, &mut |start| {
            let (offset, partition) = (start % stride, 1 << (start / stride));
            match rows.last_mut() {
                Some(last) if last.0 == offset => last.1 |= partition,
                _ => rows.push((offset, partition)),
            }
        });
        let row = |(start, partitions)| {
            Self::new(memory.buffer(), partitions, &Strided { start, ..bytes.clone() })
        };
        Ok(rows.into_iter().map(row).collect())
    }

    pub fn of_byte(Byte { buffer, partition, offset }: Byte) -> Self {
        Self::new(buffer, 1 << partition, &Strided::new(offset, 1, []))
    }

    /// Within a partition.
    pub fn bytes(&self) -> &Strided {
        &self.bytes
    }

    /// Whether it keeps to the addresses that its memory has, which are more than any chip fills.
    pub fn is_addressable(&self) -> bool {
        let Some(memory) = OnChip::ALL.get(self.buffer) else { return true };
        let hull = self.hull();
        self.stray.is_none() && hull.start >= 0 && hull.end <= memory.stride()
    }

    /// The steps that visiting it takes: one for each byte on the chip, or for each run off it.
    pub fn work(&self) -> u64 {
        if OnChip::has_buffer(self.buffer) { self.bytes.bytes() } else { self.bytes.pieces() }
    }

    /// Within a partition.
    pub fn hull(&self) -> Range<i64> {
        self.bytes.hull()
    }

    /// A run of bytes that both have, in the partitions that both have. Each comparison uses up one of
    /// `budget`, and the answer means nothing once that is 0.
    pub fn shared(&self, other: &Self, budget: &mut u64) -> Option<Range<i64>> {
        *budget = budget.saturating_sub(1);
        if self.partitions & other.partitions == 0 {
            return None;
        }
        Part::of(&self.bytes).shared(Part::of(&other.bytes), budget)
    }
}

/// Some inner loops of a span, at one position of the outer ones.
#[derive(Clone, Copy)]
struct Part<'a> {
    start: i64,
    length: i64,
    dimensions: &'a [Dimension],
}

impl<'a> Part<'a> {
    fn of(bytes: &'a Strided) -> Self {
        let Range { start, end } = bytes.hull();
        Self { start, length: end - start, dimensions: &bytes.dimensions }
    }

    fn end(self) -> i64 {
        self.start + self.length
    }

    /// Splits whichever has the longer step, and visits only the pieces within the other's hull.
    fn shared(self, other: Self, budget: &mut u64) -> Option<Range<i64>> {
        let common = self.start.max(other.start)..self.end().min(other.end());
        *budget = budget.checked_sub(1).filter(|_| !common.is_empty())?;
        let step = |part: Self| part.dimensions.last().map(|it| it.step);
        let (split, whole) = if step(self) >= step(other) { (self, other) } else { (other, self) };
        let Some((outer, dimensions)) = split.dimensions.split_last() else { return Some(common) };

        let length = split.length - outer.reach();
        let first = ((common.start - split.start - length).div_euclid(outer.step) + 1).max(0);
        let last = ((common.end - 1 - split.start) / outer.step).min(outer.count.cast_signed() - 1);
        for start in (first..=last).map(|index| split.start + index * outer.step) {
            match (Part { start, length, dimensions }).shared(whole, budget) {
                None if *budget > 0 => {}
                found => return found,
            }
        }
        None
    }
}

#[test]
fn sharing_agrees_with_a_list_of_every_byte() {
    let (mut random, mut sharing) = (fastrand::Rng::with_seed(1), 0);
    let mut make = || {
        let (start, run) = (random.i64(200..240), random.u64(1..5));
        let dimensions = (0..random.u8(0..4)).map(|_| (random.u8(1..5), random.i8(-20..20)).into());
        let (bytes, mut all) = (Strided::new(start, run, Vec::from_iter(dimensions)), Vec::new());
        walk(start, &bytes.dimensions, &mut |at| all.extend(at..at + run as i64));
        (Span::new(0, 1, &bytes), all)
    };
    for _ in 0..20_000 {
        let ((a, in_a), (b, in_b)) = (make(), make());
        match a.shared(&b, &mut { u64::MAX }) {
            Some(mut run) => {
                assert!(!run.is_empty() && run.all(|it| in_a.contains(&it) && in_b.contains(&it)));
                sharing += 1;
            }
            None => assert!(in_a.iter().all(|byte| !in_b.contains(byte)), "{a:?} {b:?}"),
        }
    }
    assert!((2000..18_000).contains(&sharing));
}
