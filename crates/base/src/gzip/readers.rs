//! Reads a block at several places at once, since one reader mostly waits for its look-ups.
//!
//! All but the first start at an arbitrary bit. A Huffman code that is read out of step soon falls
//! into step, so after a run-up a reader is nearly always at a real symbol. What it reads from there
//! counts only if the one before it arrives at that very bit.

use std::array::{from_fn, from_mut};

use super::batch::{Batch, MAX_OUTPUT_BYTES};
use super::bits::Bits;
use super::output::Output;
use super::steps::Steps;

/// What each reader takes. With more, more is wasted at the end of each block.
const SPAN_BITS: usize = 8192;
/// A fourth would not fit x86-64's registers.
const READERS: usize = 3;
const RUN_UP_BITS: usize = 384;
const WORD_BYTES: usize = size_of::<u64>();
/// The most that they write at a time.
pub const SLACK_BYTES: usize = READERS * MAX_OUTPUT_BYTES;

pub struct Readers {
    /// In the order of the stream.
    batches: [Batch; READERS],
}

impl Readers {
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
        let count = if stop >= READERS * SPAN_BITS {
            self.read_all(steps, bytes)
        } else {
            Batch::read(from_mut(&mut self.batches[0]), [stop.min(SPAN_BITS)], steps, bytes);
            1
        };
        bits.position = origin + self.batches[count - 1].position();
        self.batches[..count].iter().try_fold(None, |_, batch| batch.write(output))
    }

    /// Returns how many batches go on from one another.
    fn read_all(&mut self, steps: &Steps, bytes: &[u8]) -> usize {
        const END: usize = READERS * SPAN_BITS;
        let all = &mut self.batches;
        for (number, batch) in all.iter_mut().enumerate().skip(1) {
            batch.start(number * SPAN_BITS - RUN_UP_BITS);
        }
        let mut stops = from_fn(|number| number * SPAN_BITS);
        stops[0] = SPAN_BITS - RUN_UP_BITS;
        Batch::read(all, stops, steps, bytes);

        // Each now stops where the next one has come to.
        stops[READERS - 1] = END;
        for (batch, meeting) in all[1..].iter_mut().zip(&mut stops) {
            if batch.totals.is_within_match() {
                batch.read_symbol(END, steps, bytes);
            }
            *meeting = batch.position();
            batch.start(*meeting);
        }
        Batch::read(all, stops, steps, bytes);

        let mut count = 1;
        for (batch, meeting) in all[..READERS - 1].iter_mut().zip(stops) {
            Batch::read(from_mut(batch), [meeting], steps, bytes);
            while batch.read_symbol(meeting, steps, bytes) {}
            if batch.position() != meeting || batch.totals.is_within_match() {
                break;
            }
            count += 1;
        }
        count
    }
}
