//! Reads a block at two places at once, since one reader mostly waits for its look-ups.
//!
//! The far reader starts at an arbitrary bit. A Huffman code that is read out of step soon falls
//! into step, so after a run-up it is nearly always at a real symbol. What it reads from there
//! counts only if the near reader arrives at that very bit.

use std::array::from_mut;

use super::batch::{Batch, MAX_OUTPUT_BYTES};
use super::bits::Bits;
use super::output::Output;
use super::steps::Steps;

/// What each reader takes. With more, more is wasted at the end of each block.
const SPAN_BITS: usize = 8192;
const RUN_UP_BITS: usize = 384;
const WORD_BYTES: usize = size_of::<u64>();
/// The most that a pair writes.
pub const SLACK_BYTES: usize = 2 * MAX_OUTPUT_BYTES;

pub struct Pair {
    /// The near reader and the far one.
    batches: [Batch; 2],
}

impl Pair {
    pub const EMPTY: Self = Self { batches: [Batch::EMPTY; _] };

    /// Decodes some symbols before the bit `stop`, or none. It leaves the end of a block, the end
    /// of the input and a bad code to the caller, and returns what [`Batch::write`] does.
    pub fn decode(
        &mut self,
        steps: &Steps,
        bits: &mut Bits<'_>,
        stop: usize,
        output: &mut Output,
    ) -> Result<Option<usize>, &'static str> {
        // A batch counts bits from this one.
        let origin = bits.position / 8 * 8;
        let bytes = bits.rest();
        let stop = (stop - origin).min(8 * bytes.len().saturating_sub(WORD_BYTES));
        self.batches[0].start(bits.position - origin);
        let have_met = stop >= 2 * SPAN_BITS && self.read_both(steps, bytes);
        let [near, far] = &mut self.batches;
        if have_met {
            near.write(output)?;
        } else {
            Batch::read(from_mut(near), [stop.min(2 * SPAN_BITS)], steps, bytes);
        }
        let last = if have_met { far } else { near };
        bits.position = origin + last.position();
        last.write(output)
    }

    /// Says whether the far batch goes on from the near one.
    fn read_both(&mut self, steps: &Steps, bytes: &[u8]) -> bool {
        const STOP: usize = 2 * SPAN_BITS;
        let both = &mut self.batches;
        both[1].start(SPAN_BITS - RUN_UP_BITS);
        Batch::read(both, [SPAN_BITS - RUN_UP_BITS, SPAN_BITS], steps, bytes);
        if both[1].totals.is_within_match() {
            both[1].read_symbol(STOP, steps, bytes);
        }
        let meeting = both[1].position();
        both[1].start(meeting);
        Batch::read(both, [meeting, STOP], steps, bytes);

        let near = &mut both[0];
        Batch::read(from_mut(near), [meeting], steps, bytes);
        while near.read_symbol(meeting, steps, bytes) {}
        near.position() == meeting && !near.totals.is_within_match()
    }
}
