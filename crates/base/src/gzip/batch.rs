//! Decodes the usual symbols in two passes, neither of which branches on a symbol's kind.
//!
//! In weights, literals and short matches alternate at random, and a branch between them would be
//! mispredicted every few bytes. So the first pass writes every step down both as literals and as
//! half a match, and counts only what it was. The second joins the two lists.

use super::bits::{Bits, PEEK_BITS, with_quick_shifts};
use super::output::{self, COPY_BYTES, Output};
use super::steps::{Step, Steps};

/// The lengths of the lists. A [`Step`] can count exactly so far.
const LITERALS: usize = 1 << 12;
const HALVES: usize = 1 << 10;
const STEPS_TO_A_PEEK: usize = 3;
const MAX_LENGTH: usize = 258;
/// The most that a batch writes.
pub const MAX_OUTPUT_BYTES: usize = LITERALS + HALVES / 2 * MAX_LENGTH + COPY_BYTES;

pub struct Batch {
    literals: [u8; LITERALS + COPY_BYTES],
    /// Lengths and distances, not yet worked out: the totals with each, and the bits it starts with.
    halves: [Step; HALVES],
    aheads: [u32; HALVES],
    pub totals: Step,
}

impl Batch {
    pub const EMPTY: Self =
        Self { literals: [0; _], halves: [Step::NONE; _], aheads: [0; _], totals: Step::NONE };

    /// Empties it. A literal or a length is at the bit `position`.
    pub fn start(&mut self, position: usize) {
        self.totals = Step::skip(position as u16);
    }

    pub fn position(&self) -> usize {
        self.totals.bits()
    }

    /// How many steps are sure to fit the lists.
    fn room(&self) -> usize {
        let literals = LITERALS - 1 - self.totals.literal_count();
        (literals / 2).min(HALVES - 1 - self.totals.half_count())
    }

    /// Reads into each batch in turn, so that one's look-up runs while another's waits for its
    /// table. It ends when one is full, is near its stop, or is at the end of a block or at a fault.
    /// `bytes` go on for a word after every stop.
    pub fn read<const N: usize>(
        batches: &mut [Self; N],
        stops: [usize; N],
        steps: &Steps,
        bytes: &[u8],
    ) {
        let peeks = |(batch, stop): (&Self, usize)| {
            (batch.room() / STEPS_TO_A_PEEK).min(stop.saturating_sub(batch.position()) / PEEK_BITS)
        };
        while let Some(peeks @ 1..) = batches.iter().zip(stops).map(peeks).min() {
            let Some(stuck) = with_quick_shifts(
                #[inline(always)]
                || Self::read_from_tables(batches, peeks, steps, bytes),
            ) else {
                continue;
            };
            if !batches[stuck].read_symbol(stops[stuck], steps, bytes) {
                break;
            }
        }
    }

    /// Returns the first batch that comes to something that the tables do not have.
    #[inline(always)]
    fn read_from_tables<const N: usize>(
        batches: &mut [Self; N],
        peeks: usize,
        steps: &Steps,
        bytes: &[u8],
    ) -> Option<usize> {
        // Plain loops, since an iterator's own would not be compiled for the quicker shifts.
        let mut all = batches.each_ref().map(|batch| batch.totals);
        let mut found = [Step::NONE; N];
        for _ in 0..peeks {
            let mut aheads = [0; N];
            for (ahead, totals) in aheads.iter_mut().zip(all) {
                let byte = totals.bits() / 8;
                let word = bytes[byte..byte + 8].try_into().map_or(0, u64::from_le_bytes);
                *ahead = word >> (totals.bits() % 8);
            }
            for _ in 0..STEPS_TO_A_PEEK {
                for index in 0..N {
                    let step = steps.look_up(all[index], aheads[index]);
                    all[index] = batches[index].note(step, all[index], aheads[index]);
                    aheads[index] = aheads[index].wrapping_shr(step.bits() as u32);
                    found[index] = step;
                }
            }
            if found.contains(&Step::NONE) {
                break;
            }
        }
        batches.iter_mut().zip(all).for_each(|(batch, totals)| batch.totals = totals);
        found.iter().position(|&step| step == Step::NONE)
    }

    /// Takes one step, whatever the length of its code, if there is one before `stop` and it fits.
    pub fn read_symbol(&mut self, stop: usize, steps: &Steps, bytes: &[u8]) -> bool {
        let mut bits = Bits { bytes, position: self.position() };
        let ahead = bits.peek();
        let mut step = steps.look_up(self.totals, ahead);
        // A step from the tables may be two symbols, of which only the first is wanted.
        if step == Step::NONE || self.position() + step.bits() > stop {
            let Ok(one) = steps.decode(self.totals.is_within_match(), &mut bits) else {
                return false;
            };
            step = one;
        }
        if self.position() + step.bits() > stop || self.room() == 0 {
            return false;
        }
        self.totals = self.note(step, self.totals, ahead);
        true
    }

    /// Returns the new totals.
    #[inline(always)]
    fn note(&mut self, step: Step, totals: Step, ahead: u64) -> Step {
        let after = step.after(totals);
        let half = totals.half_count();
        self.literals[totals.literal_count()..][..2].copy_from_slice(&step.literals());
        self.halves[half] = after;
        self.aheads[half] = ahead as u32;
        after
    }

    /// Returns the length of a match whose distance has not been read, if it ends with one.
    pub fn write(&self, output: &mut Output) -> Result<Option<usize>, &'static str> {
        with_quick_shifts(
            #[inline(always)]
            || self.join_lists(output),
        )
    }

    #[inline(always)]
    fn join_lists(&self, output: &mut Output) -> Result<Option<usize>, &'static str> {
        let (matches, unfinished) = self.halves[..self.totals.half_count()].as_chunks();
        let bytes = &mut output.bytes[..];
        let floor = output.floor;
        let mut end = output.end;
        let mut used = 0;
        for ([length, distance], &[first, second]) in matches.iter().zip(self.aheads.as_chunks().0)
        {
            let count = length.literal_count() - used;
            bytes[end..end + COPY_BYTES].copy_from_slice(&self.literals[used..used + COPY_BYTES]);
            if count > COPY_BYTES {
                bytes[end..end + count].copy_from_slice(&self.literals[used..used + count]);
            }
            end += count;
            used = length.literal_count();
            end =
                output::repeat(bytes, floor..end, distance.distance(second), length.length(first))
                    .inspect_err(|_| output.end = end)?;
        }
        let rest = &self.literals[used..self.totals.literal_count()];
        bytes[end..][..rest.len()].copy_from_slice(rest);
        output.end = end + rest.len();
        Ok(unfinished.first().map(|half| half.length(self.aheads[2 * matches.len()])))
    }
}
