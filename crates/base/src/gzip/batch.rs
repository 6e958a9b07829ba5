//! Decodes the usual symbols in two passes, neither of which branches on a symbol's kind.
//!
//! In weights, literals and short matches alternate at random, and a branch between them would be
//! mispredicted every few bytes. So the first pass writes every step down both as literals and as
//! half a match, and counts only what it was. The second joins the two lists.

use super::bits::Bits;
use super::output::{self, COPY_BYTES, Output};
use super::steps::{Step, Steps};

const LITERALS: usize = 2048;
const HALVES: usize = 256;
/// Two steps take up to 40 bits, which leaves enough of 56 to look the next one up.
const STEPS_TO_A_REFILL: usize = 2;
const MAX_LENGTH: usize = 258;
/// The most that a batch writes.
pub const SLACK_BYTES: usize = LITERALS + HALVES / 2 * MAX_LENGTH + COPY_BYTES;

/// A length or a distance, not yet worked out.
#[derive(Clone, Copy)]
struct Half {
    step: Step,
    ahead: u32,
    literals_before: usize,
}

pub struct Batch {
    literals: [u8; LITERALS + COPY_BYTES],
    literal_count: usize,
    halves: [Half; HALVES],
    half_count: usize,
}

impl Batch {
    pub const EMPTY: Self = Self {
        literals: [0; _],
        literal_count: 0,
        halves: [Half { step: Step::ABSENT, ahead: 0, literals_before: 0 }; _],
        half_count: 0,
    };

    /// Takes symbols while the tables have them and the bit `stop` is not near. Says if it is full.
    pub fn read(&mut self, steps: &Steps, bits: &mut Bits<'_>, stop: usize) -> bool {
        let input = &bits.bytes[..bits.bytes.len().min(stop / 8)];
        // The `held` bits of `ahead` come just before the byte `next`.
        let (mut next, mut held) = (bits.position / 8 + 1, 8 - bits.position as u32 % 8);
        let mut ahead = bits.peek();
        let mut step = Step::ABSENT;
        let (mut literals, mut halves) = (0, 0);
        let is_full = loop {
            if literals > LITERALS - 2 * STEPS_TO_A_REFILL || halves > HALVES - STEPS_TO_A_REFILL {
                break true;
            }
            let Some(word) = input.get(next..).and_then(<[u8]>::first_chunk) else { break false };
            // The first look-up need not wait for the refill.
            let mut index = ahead;
            ahead |= u64::from_le_bytes(*word) << held;
            (next, held) = (next + (63 - held as usize) / 8, held | 56);
            for _ in 0..STEPS_TO_A_REFILL {
                step = steps.after(step, index);
                self.literals[literals..][..2].copy_from_slice(&step.literals());
                literals += step.literal_count();
                self.halves[halves] = Half { step, ahead: ahead as u32, literals_before: literals };
                halves += usize::from(step.is_half_match());
                (ahead, held) = (ahead >> step.bits(), held - step.bits());
                index = ahead;
            }
            if step.bits() == 0 {
                break false;
            }
        };
        (self.literal_count, self.half_count) = (literals, halves);
        bits.position = 8 * next - held as usize;
        is_full
    }

    /// Returns the length of a match whose distance has not been read, if it ends with one.
    pub fn write(&self, output: &mut Output) -> Result<Option<usize>, &'static str> {
        let (matches, unfinished) = self.halves[..self.half_count].as_chunks();
        let (bytes, floor, mut end, mut used) =
            (&mut output.bytes[..], output.floor, output.end, 0);
        for [length, distance] in matches {
            let count = length.literals_before - used;
            bytes[end..end + COPY_BYTES].copy_from_slice(&self.literals[used..used + COPY_BYTES]);
            if count > COPY_BYTES {
                bytes[end..end + count].copy_from_slice(&self.literals[used..used + count]);
            }
            (end, used) = (end + count, used + count);
            let (length, distance) =
                (length.step.length(length.ahead), distance.step.distance(distance.ahead));
            end = output::repeat(bytes, floor..end, distance, length)
                .inspect_err(|_| output.end = end)?;
        }
        let rest = &self.literals[used..self.literal_count];
        bytes[end..][..rest.len()].copy_from_slice(rest);
        output.end = end + rest.len();
        Ok(unfinished.first().map(|half| half.step.length(half.ahead)))
    }
}
