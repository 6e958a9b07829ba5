//! Decodes deflate's blocks, and can stop between any two symbols.

use std::io::{self, ErrorKind};

use super::bits::Bits;
use super::block;
use super::codes::{Codes, Distance, END_OF_BLOCK, distance_of, length_of};

/// How far back a match can reach.
pub const WINDOW_BYTES: usize = 32 << 10;
/// A match is copied in pieces of this size, whatever its length.
const COPY_BYTES: usize = 32;
/// How far past its limit the output may be written.
pub const SLACK_BYTES: usize = 2 + 258 + COPY_BYTES;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    CutShort,
    Invalid(&'static str),
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::CutShort => Self::new(ErrorKind::UnexpectedEof, "the gzip stream is cut short"),
            Fault::Invalid(cause) => Self::other(format!("deflate decompression error: {cause}")),
        }
    }
}

/// What has been decoded. There is always a window's length before `end`.
pub struct Output {
    pub bytes: Vec<u8>,
    /// No match may reach before this.
    pub floor: usize,
    pub end: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Header,
    /// With the bytes that are left.
    Stored(usize),
    Symbol,
    Nothing,
}

pub struct Decoder {
    pub next: Next,
    is_last_block: bool,
    codes: Box<Codes>,
    are_codes_fixed: bool,
}

impl Decoder {
    pub fn new() -> Self {
        let codes = Box::new(Codes::EMPTY);
        Self { next: Next::Header, is_last_block: false, codes, are_codes_fixed: false }
    }

    /// Goes on until the stream ends, the input reaches the bit `stop` or the output reaches `limit`.
    pub fn run(
        &mut self,
        bits: &mut Bits<'_>,
        stop: usize,
        output: &mut Output,
        limit: usize,
    ) -> Result<(), Fault> {
        while bits.position < stop && output.end < limit {
            if self.next == Next::Symbol {
                usual_symbols(&self.codes, bits, stop, output, limit);
            }
            let end = output.end;
            let step = match self.next {
                Next::Header => self.header(bits),
                Next::Stored(_) if bits.rest().is_empty() => return Err(Fault::CutShort),
                Next::Stored(left) => {
                    let count = left.min(bits.rest().len()).min(limit - end);
                    output.bytes[end..][..count].copy_from_slice(&bits.rest()[..count]);
                    (bits.position, output.end) = (bits.position + 8 * count, end + count);
                    Ok(self.stored(left - count))
                }
                Next::Symbol if end >= limit => break,
                Next::Symbol => self.any_symbol(bits, output),
                Next::Nothing => break,
            };
            if bits.is_overrun() {
                output.end = end;
                return Err(Fault::CutShort);
            }
            self.next = step.map_err(Fault::Invalid)?;
        }
        Ok(())
    }

    fn header(&mut self, bits: &mut Bits<'_>) -> Result<Next, &'static str> {
        self.is_last_block = bits.take(1) == 1;
        let kind = bits.take(2);
        match kind {
            0 => return Ok(self.stored(block::stored_length(bits)?)),
            1 if self.are_codes_fixed => {}
            1 => self.codes.set(block::fixed_codes()),
            2 => self.codes.set(block::dynamic_codes(bits)?),
            _ => return Err("invalid block type"),
        }
        self.are_codes_fixed = kind == 1;
        Ok(Next::Symbol)
    }

    fn stored(&self, left: usize) -> Next {
        if left > 0 { Next::Stored(left) } else { self.after_block() }
    }

    fn after_block(&self) -> Next {
        if self.is_last_block { Next::Nothing } else { Next::Header }
    }

    fn any_symbol(&self, bits: &mut Bits<'_>, output: &mut Output) -> Result<Next, &'static str> {
        match self.codes.literals.read(bits) {
            Some(END_OF_BLOCK) => return Ok(self.after_block()),
            Some(literal @ ..END_OF_BLOCK) => {
                output.bytes[output.end] = literal as u8;
                output.end += 1;
            }
            symbol => {
                let (least, extra) =
                    symbol.and_then(length_of).ok_or("invalid literal/length code")?;
                let length = least + bits.take(extra);
                let symbol = self.codes.distances.read(bits);
                let (least, extra) = symbol.and_then(distance_of).ok_or("invalid distance code")?;
                let from =
                    Some(output.end - (least + bits.take(extra))).filter(|&it| it >= output.floor);
                repeat(
                    &mut output.bytes,
                    from.ok_or("invalid distance too far back")?,
                    output.end,
                    length,
                );
                output.end += length;
            }
        }
        Ok(Next::Symbol)
    }
}

/// Decodes for as long as the tables have what comes next, it is sound, and no end is near.
///
/// In weights, literals and short matches alternate at random, and a branch between them is
/// mispredicted every few bytes. So each step writes both, and the length of either may be zero.
fn usual_symbols(
    codes: &Codes,
    bits: &mut Bits<'_>,
    stop: usize,
    output: &mut Output,
    limit: usize,
) {
    const NO_MATCH: Distance = Distance::new(WINDOW_BYTES, 0, 0);
    let input = &bits.bytes[..bits.bytes.len().min(stop / 8)];
    let (bytes, floor, mut end) =
        (&mut output.bytes[..limit + SLACK_BYTES], output.floor, output.end);
    // The `held` bits of `ahead` come just before the byte `next`.
    let (mut next, mut held) = (bits.position / 8 + 1, 8 - bits.position as u32 % 8);
    let mut ahead = bits.peek();
    while let Some(word) = input.get(next..).and_then(<[u8]>::first_chunk).filter(|_| end < limit) {
        ahead |= u64::from_le_bytes(*word) << held;
        (next, held) = (next + (63 - held as usize) / 8, held | 56);

        let step = codes.step(ahead);
        let (rest, length) = (ahead >> step.bits(), step.length());
        let code = std::hint::select_unpredictable(length == 0, NO_MATCH, codes.distance(rest));
        let (to, distance) = (end + step.literal_count(), code.value(rest));
        let from = to - distance;
        if step.bits() == 0 || distance == 0 || from < floor && length > 0 {
            break;
        }
        bytes[end..end + 2].copy_from_slice(&step.literals());
        match length <= distance.min(COPY_BYTES) {
            true => bytes.copy_within(from..from + COPY_BYTES, to),
            false => repeat(bytes, from, to, length),
        }
        (ahead, held, end) = (rest >> code.bits(), held - step.bits() - code.bits(), to + length);
    }
    (bits.position, output.end) = (8 * next - held as usize, end);
}

/// Copies a match, which may overlap itself.
#[inline(always)]
fn repeat(bytes: &mut [u8], mut from: usize, mut to: usize, length: usize) {
    let end = to + length;
    while to < end {
        bytes.copy_within(from..from + COPY_BYTES, to);
        // Where it overlaps, only a period's worth was right, and now there is twice as much.
        match to - from {
            period @ ..COPY_BYTES => to += period,
            _ => (from, to) = (from + COPY_BYTES, to + COPY_BYTES),
        }
    }
}
