//! Deflate's Huffman codes, and what their symbols stand for.

use super::bits::Bits;

pub const END_OF_BLOCK: usize = 256;
const MAX_CODE_BITS: usize = 15;
const MAX_SYMBOLS: usize = 288;

/// The least length that a symbol stands for, and how many bits follow to add to it.
pub fn length_of(symbol: usize) -> Option<(usize, u32)> {
    match symbol.checked_sub(END_OF_BLOCK + 1)? {
        index @ 0..4 => Some((3 + index, 0)),
        index @ 4..28 => Some((3 + ((4 + index % 4) << (index / 4 - 1)), index as u32 / 4 - 1)),
        28 => Some((258, 0)),
        _ => None,
    }
}

/// The same for a distance.
pub fn distance_of(symbol: usize) -> Option<(usize, u32)> {
    match symbol {
        0..2 => Some((1 + symbol, 0)),
        2..30 => Some((1 + ((2 + symbol % 2) << (symbol / 2 - 1)), symbol as u32 / 2 - 1)),
        _ => None,
    }
}

/// A canonical code.
pub struct HuffmanCode {
    /// How many symbols have each length.
    counts: [u16; MAX_CODE_BITS + 1],
    /// In the order of their codes.
    symbols: [u16; MAX_SYMBOLS],
}

impl HuffmanCode {
    pub const EMPTY: Self = Self { counts: [0; _], symbols: [0; _] };

    /// `None` unless it is complete, empty, or a single code of one bit where `may_be_single`.
    pub fn new(lengths: &[u8], may_be_single: bool) -> Option<Self> {
        let mut counts = [0_u16; MAX_CODE_BITS + 1];
        lengths.iter().for_each(|&length| counts[usize::from(length)] += 1);
        let used = lengths.len() - usize::from(std::mem::take(&mut counts[0]));
        let unused = counts[1..]
            .iter()
            .try_fold(1, |left: u32, &count| (2 * left).checked_sub(count.into()))?;
        if unused > 0 && used > 0 && !(may_be_single && used == 1 && counts[1] == 1) {
            return None;
        }
        let mut places = [0; MAX_CODE_BITS + 1];
        let mut symbols = [0; MAX_SYMBOLS];
        (1..MAX_CODE_BITS).for_each(|length| places[length + 1] = places[length] + counts[length]);
        for (symbol, &length) in (0..).zip(lengths).filter(|&(_, &length)| length > 0) {
            let place = &mut places[usize::from(length)];
            symbols[usize::from(*place)] = symbol;
            *place += 1;
        }
        Some(Self { counts, symbols })
    }

    /// Takes a symbol, bit by bit. What is no code takes one bit.
    pub fn read(&self, bits: &mut Bits<'_>) -> Option<usize> {
        let ahead = bits.peek();
        let mut rank = 0;
        let mut first = 0;
        for (place, count) in self.counts[1..].iter().map(|&count| usize::from(count)).enumerate() {
            rank = 2 * rank + (ahead >> place & 1) as usize;
            if rank < count {
                bits.position += place + 1;
                return Some(self.symbols[first + rank].into());
            }
            rank -= count;
            first += count;
        }
        bits.position += 1;
        None
    }

    /// Fills a table, whose length is a power of two, to be indexed by the next bits of a stream.
    /// `entry` is given a symbol and its code's length. Longer codes are left `absent`.
    pub fn tabulate<T: Copy>(&self, table: &mut [T], absent: T, entry: impl Fn(usize, u32) -> T) {
        let mut code = 0_u32;
        let mut symbols = self.symbols.iter();
        table[0] = absent;
        for length in 1..=table.len().ilog2() {
            // A shorter code is there whichever bit follows it.
            let half = 1 << (length - 1);
            table.copy_within(..half, half);
            for &symbol in symbols.by_ref().take(self.counts[length as usize].into()) {
                table[code.reverse_bits() as usize] = entry(symbol.into(), length);
                code = code.wrapping_add(1 << (u32::BITS - length));
            }
        }
    }
}
