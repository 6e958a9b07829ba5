//! Decompresses a weight stream in the standard format.
//!
//! A stream is a series of slices. Each holds Golomb-Rice codes for weights, as indices into a
//! palette, and optionally for the runs of zeros between them. The codes come in chunks: first the
//! unary quotients of up to twelve symbols, then the remainders of the chunk before.

use crate::stream::Cause;

/// In place of the zero runs' divisor.
const NO_ZERO_RUNS: u32 = 6;
const END_OF_STREAM: u32 = 7;
/// In place of the weights' divisor.
const UNCOMPRESSED: u32 = 7;
/// Weights may get this far ahead of zero runs before they wait.
const MAX_LEAD: isize = 8;
/// In a chunk, for each of the two series.
const MAX_SLOTS: u32 = 12;
const MAX_INDICES: usize = 512;

const CORRUPT: Cause = Cause::Weights("are not a valid compressed stream");
pub const TOO_FEW: Cause = Cause::Weights("end before the kernel is full");

/// Bits, least significant first.
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    /// Up to 24 bits.
    fn take(&mut self, count: u32) -> Result<u32, Cause> {
        let rest = &self.bytes[self.position / 8..];
        let skip = self.position % 8;
        self.position += count as usize;
        if self.position > self.bytes.len() * 8 {
            return Err(TOO_FEW);
        }
        let word = match rest.first_chunk() {
            Some(&word) => u32::from_le_bytes(word),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)),
        };
        Ok(word >> skip & ((1 << count) - 1))
    }
}

struct Palette {
    /// By index. Those past the entries count up from an offset.
    weights: Vec<i16>,
    /// How many entries it has.
    size: usize,
    /// The width of an entry; with no entries, of an uncompressed index.
    bits: u32,
}

impl Palette {
    fn read(bits: &mut Bits<'_>) -> Result<Self, Cause> {
        let direct_offset = bits.take(5)?;
        let size = bits.take(5)?;
        let width = bits.take(3)? + 2;
        let entries = (0..size + u32::from(size > 0)).map(|_| bits.take(width));
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        let size = entries.len();
        let values = entries.into_iter().chain(direct_offset..).take(MAX_INDICES);
        Ok(Self { weights: values.map(signed).collect(), size, bits: width })
    }

    fn weight(&self, index: u32) -> Result<i16, Cause> {
        self.weights.get(index as usize).copied().ok_or(CORRUPT)
    }
}

/// A weight has its sign in the lowest bit.
pub fn signed(value: u32) -> i16 {
    (value >> 1) as i16 * if value & 1 == 0 { 1 } else { -1 }
}

/// One of the two interleaved series of symbols in a slice.
#[derive(Default)]
struct Series {
    /// Quotients; the first `finished` have been joined with their remainders.
    symbols: Vec<u32>,
    finished: usize,
    wanted: usize,
    remainder_bits: u32,
    /// The part of a quotient that the last chunk left open.
    open: u32,
}

impl Series {
    /// Each slot adds an amount to a quotient, and may end it. Which it does is as good as random,
    /// so nothing branches on that.
    fn add(&mut self, slots: impl Iterator<Item = (u32, bool)>) {
        let mut quotients = [0; MAX_SLOTS as usize];
        let mut count = 0;
        for (amount, ends_symbol) in slots {
            quotients[count] = self.open.saturating_add(amount);
            self.open = quotients[count] * u32::from(!ends_symbol);
            count += usize::from(ends_symbol);
        }
        let length = self.symbols.len() + count;
        self.symbols.extend_from_slice(&quotients);
        self.symbols.truncate(length);
    }

    fn finish_up_to(&mut self, count: usize, bits: &mut Bits<'_>) -> Result<(), Cause> {
        let end = count.min(self.wanted);
        for symbol in &mut self.symbols[self.finished..end] {
            *symbol =
                symbol.saturating_mul(1 << self.remainder_bits) | bits.take(self.remainder_bits)?;
        }
        self.finished = end;
        Ok(())
    }
}

/// The first `count` weights of a stream.
pub fn decode(bytes: &[u8], count: usize) -> Result<Vec<i16>, Cause> {
    let mut bits = Bits { bytes, position: 0 };
    let mut weights = Vec::new();
    let mut palette = None;
    while weights.len() < count {
        let zero_bits = match bits.take(3)? {
            END_OF_STREAM => {
                bits.position = bits.position.next_multiple_of(8);
                palette = None;
                continue;
            }
            NO_ZERO_RUNS => None,
            divisor @ 0..4 => Some(divisor),
            _ => return Err(CORRUPT),
        };
        let length = bits.take(15)? as usize + 1;
        let divisor = bits.take(3)?;
        let truncated = bits.take(1)? == 1;
        let new_palette = bits.take(1)? == 1;
        if new_palette {
            palette = Some(Palette::read(&mut bits)?);
        }
        let palette = palette.as_ref().ok_or(CORRUPT)?;
        let remainder_bits = match (divisor, palette.size) {
            (UNCOMPRESSED, 0) => palette.bits,
            (UNCOMPRESSED, size) => size.next_power_of_two().ilog2(),
            (0..=5, _) => divisor,
            _ => return Err(CORRUPT),
        };

        let mut indices = Series { wanted: length, remainder_bits, ..Series::default() };
        // A slice with a new palette may also start with zeros.
        let wanted = zero_bits.map_or(0, |_| length + usize::from(new_palette));
        let mut runs =
            Series { wanted, remainder_bits: zero_bits.unwrap_or(0), ..Series::default() };
        read_chunks(&mut bits, &mut indices, &mut runs, divisor == UNCOMPRESSED, truncated)?;

        let mut runs = runs.symbols[..wanted].iter();
        let mut add_zeros = |weights: &mut Vec<i16>| {
            let run = runs.next().map_or(0, |&run| run as usize);
            weights.resize(weights.len().saturating_add(run).min(count), 0);
        };
        if new_palette {
            add_zeros(&mut weights);
        }
        for &index in &indices.symbols[..length] {
            weights.push(palette.weight(index)?);
            if zero_bits.is_some() {
                add_zeros(&mut weights);
            }
        }
    }
    weights.truncate(count);
    Ok(weights)
}

fn read_chunks(
    bits: &mut Bits<'_>,
    indices: &mut Series,
    runs: &mut Series,
    uncompressed: bool,
    truncated: bool,
) -> Result<(), Cause> {
    let index_slots = if uncompressed && indices.remainder_bits > 5 { 8 } else { MAX_SLOTS };
    let run_slots = if runs.remainder_bits < 3 { MAX_SLOTS } else { 8 };
    loop {
        let known_indices = indices.symbols.len();
        let known_runs = runs.symbols.len();
        let lead = if runs.wanted == 0 { 0 } else { known_indices as isize - known_runs as isize };
        let more_indices = lead < MAX_LEAD && known_indices < indices.wanted;
        let more_runs = lead >= 0 && known_runs < runs.wanted;

        // An index's quotient grows by 0, 1 or 2 in each slot: one bit here, and if set one later.
        let first_bits = if more_indices && !uncompressed { bits.take(MAX_SLOTS)? } else { 0 };
        if more_runs {
            let unary = bits.take(run_slots)?;
            runs.add((0..run_slots).map(|slot| (unary >> slot & 1, unary >> slot & 1 == 0)));
        }
        if more_indices {
            let mut second_bits = bits.take(first_bits.count_ones())?;
            indices.add((0..index_slots).map(|slot| {
                let first = first_bits >> slot & 1;
                let amount = first + (first & second_bits);
                second_bits >>= first;
                (amount, (amount < 2) | truncated)
            }));
        }
        indices.finish_up_to(known_indices, bits)?;
        runs.finish_up_to(known_runs, bits)?;
        if !more_indices && !more_runs {
            let is_whole = indices.finished == indices.wanted && runs.finished == runs.wanted;
            return if is_whole { Ok(()) } else { Err(CORRUPT) };
        }
    }
}
