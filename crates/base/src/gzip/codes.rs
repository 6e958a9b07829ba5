//! Deflate's Huffman codes, and the tables that take several symbols at a step.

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
pub struct Code {
    /// How many symbols have each length.
    counts: [u16; MAX_CODE_BITS + 1],
    /// In the order of their codes.
    symbols: [u16; MAX_SYMBOLS],
}

impl Code {
    pub const EMPTY: Self = Self { counts: [0; _], symbols: [0; _] };

    /// `None` unless it is complete, empty, or a single code of one bit where `may_be_single`.
    pub fn new(lengths: &[u8], may_be_single: bool) -> Option<Self> {
        let mut counts = [0_u16; MAX_CODE_BITS + 1];
        lengths.iter().for_each(|&length| counts[usize::from(length)] += 1);
        let used = lengths.len() - usize::from(std::mem::take(&mut counts[0]));
        let unused =
            counts[1..].iter().try_fold(1, |left: u32, &it| (2 * left).checked_sub(it.into()))?;
        if unused > 0 && used > 0 && !(may_be_single && used == 1 && counts[1] == 1) {
            return None;
        }
        let (mut places, mut symbols) = ([0; MAX_CODE_BITS + 1], [0; MAX_SYMBOLS]);
        (1..MAX_CODE_BITS).for_each(|length| places[length + 1] = places[length] + counts[length]);
        for (symbol, &length) in (0..).zip(lengths).filter(|it| *it.1 > 0) {
            let place = &mut places[usize::from(length)];
            symbols[usize::from(*place)] = symbol;
            *place += 1;
        }
        Some(Self { counts, symbols })
    }

    /// Takes a symbol, bit by bit. What is no code takes one bit.
    pub fn read(&self, bits: &mut Bits<'_>) -> Option<usize> {
        let (ahead, mut rank, mut first) = (bits.peek(), 0, 0);
        for (place, count) in self.counts[1..].iter().map(|&it| usize::from(it)).enumerate() {
            rank = 2 * rank + (ahead >> place & 1) as usize;
            if rank < count {
                bits.position += place + 1;
                return Some(self.symbols[first + rank].into());
            }
            (rank, first) = (rank - count, first + count);
        }
        bits.position += 1;
        None
    }

    /// Gives each symbol of up to `most` bits, with its code as the stream has it and its length.
    fn each(&self, most: u32, mut visit: impl FnMut(usize, usize, u32)) {
        let (mut code, mut symbols) = (0_u32, self.symbols.iter());
        for length in 1..=most {
            for &symbol in symbols.by_ref().take(self.counts[length as usize].into()) {
                visit(symbol.into(), (code.reverse_bits() >> (32 - length)) as usize, length);
                code += 1;
            }
            code *= 2;
        }
    }
}

/// Up to two literals, or a length with up to one literal before it.
#[derive(Clone, Copy)]
pub struct Step(u32);

impl Step {
    const INDEX_BITS: u32 = 12;

    fn new(bits: u32, literal: Option<u8>, length: u8) -> Self {
        Self(bits | literal.map_or(0, |it| 1 << 6 | u32::from(it) << 16) | u32::from(length) << 8)
    }

    /// `self` is one literal.
    fn then(self, Self(next): Self) -> Self {
        Self(self.0 + (next & 0xFFFF) + ((next & 0xFF_0000) << 8))
    }

    /// None if the table does not have what comes next.
    pub fn bits(self) -> u32 {
        self.0 & 63
    }

    pub fn literal_count(self) -> usize {
        (self.0 >> 6 & 3) as usize
    }

    pub fn literals(self) -> [u8; 2] {
        ((self.0 >> 16) as u16).to_le_bytes()
    }

    /// Zero if there is none.
    pub fn length(self) -> usize {
        (self.0 >> 8 & 255) as usize
    }
}

/// A distance's code. It is all zero if the table does not have what comes next.
#[derive(Clone, Copy)]
pub struct Distance(u32);

impl Distance {
    const INDEX_BITS: u32 = 10;

    pub const fn new(least: usize, code_bits: u32, extra_bits: u32) -> Self {
        Self((least as u32) << 16 | code_bits << 8 | (code_bits + extra_bits))
    }

    pub fn bits(self) -> u32 {
        self.0 & 63
    }

    /// `ahead` starts with its code.
    pub fn value(self, ahead: u64) -> usize {
        (self.0 >> 16) as usize
            + ((ahead & ((1 << self.bits()) - 1)) >> (self.0 >> 8 & 63)) as usize
    }
}

/// The codes of a block.
pub struct Codes {
    pub literals: Code,
    pub distances: Code,
    step_table: [Step; 1 << Step::INDEX_BITS],
    distance_table: [Distance; 1 << Distance::INDEX_BITS],
}

impl Codes {
    pub const EMPTY: Self = Self {
        literals: Code::EMPTY,
        distances: Code::EMPTY,
        step_table: [Step(0); _],
        distance_table: [Distance(0); _],
    };

    pub fn set(&mut self, [literals, distances]: [Code; 2]) {
        let steps = &mut self.step_table;
        steps.fill(Step(0));
        literals.each(Step::INDEX_BITS, |symbol, code, bits| match length_of(symbol) {
            Some((least, extra)) if bits + extra <= Step::INDEX_BITS => {
                for (more, length) in (least..=255).take(1 << extra).enumerate() {
                    let step = Step::new(bits + extra, None, length as u8);
                    spread(steps, code | more << bits, bits + extra, step);
                }
            }
            _ if symbol < END_OF_BLOCK => {
                spread(steps, code, bits, Step::new(bits, Some(symbol as u8), 0))
            }
            _ => {}
        });
        // What follows a code has a lower index, so it is still one symbol when it is looked at.
        for index in (0..steps.len()).rev() {
            let first = steps[index];
            let both = first.then(steps[index >> first.bits()]);
            let fits = (first.literal_count() == 1) & (both.bits() <= Step::INDEX_BITS);
            steps[index] = std::hint::select_unpredictable(fits, both, first);
        }

        self.distance_table.fill(Distance(0));
        distances.each(Distance::INDEX_BITS, |symbol, code, bits| {
            if let Some((least, extra)) = distance_of(symbol) {
                spread(&mut self.distance_table, code, bits, Distance::new(least, bits, extra));
            }
        });
        (self.literals, self.distances) = (literals, distances);
    }

    pub fn step(&self, ahead: u64) -> Step {
        self.step_table[ahead as usize % self.step_table.len()]
    }

    pub fn distance(&self, ahead: u64) -> Distance {
        self.distance_table[ahead as usize % self.distance_table.len()]
    }
}

/// Puts `entry` at each index that starts with the `bits` of `code`.
fn spread<T: Copy>(table: &mut [T], code: usize, bits: u32, entry: T) {
    table[code..].iter_mut().step_by(1 << bits).for_each(|slot| *slot = entry);
}
