//! Sets of bytes that nested loops visit.

use std::ops::Range;

use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub count: u64,
    /// In bytes.
    pub step: i64,
}

impl Dimension {
    pub const ONE: Self = Self { count: 1, step: 0 };

    /// From the first position to the last.
    pub fn reach(self) -> i64 {
        i64::try_from(self.count.saturating_sub(1)).unwrap_or(i64::MAX).saturating_mul(self.step)
    }
}

impl<C: Into<u64>, S: Into<i64>> From<(C, S)> for Dimension {
    fn from((count, step): (C, S)) -> Self {
        Self { count: count.into(), step: step.into() }
    }
}

/// Runs of bytes, in the order of a stream. Sizes saturate, so check the hull before walking it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strided {
    pub start: i64,
    pub run: u64,
    /// Innermost first.
    pub dimensions: SmallVec<[Dimension; 4]>,
}

impl Strided {
    pub fn new(start: i64, run: u64, dimensions: impl IntoIterator<Item = Dimension>) -> Self {
        Self { start, run, dimensions: dimensions.into_iter().collect() }
    }

    pub fn pieces(&self) -> u64 {
        self.dimensions.iter().fold(1, |pieces, dimension| dimension.count.saturating_mul(pieces))
    }

    pub fn bytes(&self) -> u64 {
        self.run.saturating_mul(self.pieces())
    }

    /// From its lowest byte to past its highest.
    pub fn hull(&self) -> Range<i64> {
        let reaches = self.dimensions.iter().map(|dimension| dimension.reach());
        let first = self.start..self.start.saturating_add_unsigned(self.run);
        reaches.fold(first, |Range { start, end }, reach| {
            start.saturating_add(reach.min(0))..end.saturating_add(reach.max(0))
        })
    }

    /// Calls `visit` with each longest run of bytes, in the order of the stream.
    pub fn each_run(&self, mut visit: impl FnMut(Range<i64>)) {
        let merged = self.merged();
        let length = merged.run.cast_signed();
        walk(merged.start, &merged.dimensions, &mut |start| visit(start..start + length));
    }

    /// The same stream in at most `count` parts, cut along its outermost loop.
    pub fn shares(&self, count: usize) -> Vec<Self> {
        let moves = |dimension: &Dimension| dimension.count > 1;
        let Some(axis) = self.dimensions.iter().rposition(moves) else { return vec![self.clone()] };
        let outer = self.dimensions[axis];
        let length = outer.count.div_ceil(count as u64);
        let share = |first: u64| {
            let mut share = self.clone();
            share.start += first.cast_signed() * outer.step;
            share.dimensions[axis].count = length.min(outer.count - first);
            share
        };
        (0..outer.count).step_by(length as usize).map(share).collect()
    }

    /// The same stream in the fewest loops.
    pub fn merged(&self) -> Self {
        let mut merged = Self::new(self.start, self.run, []);
        for &outer in self.dimensions.iter().filter(|dimension| dimension.count != 1) {
            let continues = |inner: &Dimension| {
                i128::from(inner.count) * i128::from(inner.step) == outer.step.into()
            };
            match merged.dimensions.last_mut() {
                None if u64::try_from(outer.step) == Ok(merged.run) => {
                    merged.run = merged.run.saturating_mul(outer.count);
                }
                Some(inner) if continues(inner) => {
                    inner.count = inner.count.saturating_mul(outer.count);
                }
                _ => merged.dimensions.push(outer),
            }
        }
        merged
    }
}

/// Calls `visit` with each position of the loops, in order.
pub fn walk(start: i64, dimensions: &[Dimension], visit: &mut impl FnMut(i64)) {
    match dimensions {
        [] => visit(start),
        // Skipped, so that the tight loop below gets a dimension that moves.
        [Dimension { count: 1, .. }, outer @ ..] => walk(start, outer, visit),
        [only] => (0..only.count.cast_signed()).for_each(|index| visit(start + index * only.step)),
        [inner @ .., outer] => {
            for index in 0..outer.count.cast_signed() {
                walk(start + index * outer.step, inner, visit);
            }
        }
    }
}
