//! Exact sets of bytes, and what two of them share.

use std::ops::Range;

use super::flow::Byte;
use crate::executable::operand::{OnChip, Operand, PARTITIONS};
use crate::executable::step::{Lowered, unsupported};
use crate::executable::strided::{Dimension, Strided, walk};

/// By one side of a transfer. Each visit can become a span of its own.
const MAX_PARTITION_VISITS: u64 = 64 * PARTITIONS as u64;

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
        let moving = bytes.dimensions.iter().filter(|dimension| dimension.step != 0);
        sorted.dimensions.extend(
            moving
                .map(|dimension| Dimension { step: dimension.step.saturating_abs(), ..*dimension }),
        );
        sorted.dimensions.sort_unstable_by_key(|dimension| dimension.step);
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
        let memory = OnChip::Sbuf;
        let stride = OnChip::Sbuf.stride();
        let hull = bytes.hull();
        let mut bytes = bytes.merged();
        if let Some(outside) = [hull.start, hull.end - 1]
            .into_iter()
            .find(|address| !(0..memory.address_space()).contains(address))
        {
            let stray = Some(outside.div_euclid(stride));
            return Ok(vec![Self {
                stray,
                ..Self::new(memory.buffer(), 0, &Strided::new(0, 1, []))
            }]);
        }
        let (across, within) =
            bytes.dimensions.into_iter().partition(|dimension| dimension.step.abs() > stride / 2);
        bytes.dimensions = within;
        let across = Strided { start: bytes.start, run: 1, dimensions: across };
        if across.pieces() > MAX_PARTITION_VISITS {
            return unsupported!("a transfer that visits partitions {} times", across.pieces());
        }

        let mut rows = Vec::<(i64, u128)>::new();
        walk(across.start, &across.dimensions, &mut |start| {
            let offset = start % stride;
            let partition = 1 << (start / stride);
            match rows.last_mut() {
                Some((last_offset, partitions)) if *last_offset == offset => {
                    *partitions |= partition
                }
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
        if common.is_empty() {
            return None;
        }
        *budget = budget.checked_sub(1)?;
        let step = |part: Self| part.dimensions.last().map(|outermost| outermost.step);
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
    let mut random = fastrand::Rng::with_seed(1);
    let mut sharing = 0;
    let mut make = || {
        let start = random.i64(200..240);
        let run = random.u64(1..5);
        let dimensions = (0..random.u8(0..4)).map(|_| (random.u8(1..5), random.i8(-20..20)).into());
        let bytes = Strided::new(start, run, Vec::from_iter(dimensions));
        let mut all = Vec::new();
        walk(start, &bytes.dimensions, &mut |at| all.extend(at..at + run as i64));
        (Span::new(0, 1, &bytes), all)
    };
    for _ in 0..20_000 {
        let (a, in_a) = make();
        let (b, in_b) = make();
        match a.shared(&b, &mut { u64::MAX }) {
            Some(mut run) => {
                assert!(
                    !run.is_empty() && run.all(|byte| in_a.contains(&byte) && in_b.contains(&byte))
                );
                sharing += 1;
            }
            None => assert!(in_a.iter().all(|byte| !in_b.contains(byte)), "{a:?} {b:?}"),
        }
    }
    assert!((2000..18_000).contains(&sharing));
}
