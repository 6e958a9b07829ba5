//! A block's codes as tables, in which one look-up can take two symbols.

use std::hint::select_unpredictable;

use super::bits::Bits;
use super::codes::{END_OF_BLOCK, HuffmanCode, distance_of, length_of};

/// Wider tables take longer to fill than they save on a block of 16,000 symbols, as zlib's are.
const LITERAL_INDEX_BITS: u32 = 11;
const DISTANCE_INDEX_BITS: u32 = 9;
const LITERAL_ENTRIES: usize = 1 << LITERAL_INDEX_BITS;
const DISTANCE_ENTRIES: usize = 1 << DISTANCE_INDEX_BITS;
/// The longest steps in the tables. A distance, a length and a distance fit one [`Bits::peek`].
const MAX_LENGTH_BITS: usize = 15;
const MAX_DISTANCE_BITS: usize = 21;
const MIN_LENGTH: usize = 3;

/// One or two literals, a length with up to one literal before it, or a distance.
///
/// Its low fields count what it takes and gives, so one addition keeps a reader's totals. A step
/// that has been [added](Self::after) has those totals in their place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Step(u64);

impl Step {
    // Where each field starts, after the count of all bits.
    const LITERALS: u32 = 16;
    /// Lengths and distances, so it is odd within a match.
    const HALVES: u32 = 28;
    /// The bits of its codes, and then those that follow them.
    const CODE_BITS: u32 = 38;
    const EXTRA_BITS: u32 = 44;
    /// Two bytes: the literals, or a literal and the least length, or the least distance.
    const VALUE: u32 = 48;

    /// For what a table does not have. It takes no bits.
    pub const NONE: Self = Self(0);

    /// Totals of nothing but `bits`.
    pub fn skip(bits: u16) -> Self {
        Self(bits.into())
    }

    fn new(counted: u32, code_bits: u32, extra_bits: u32, value: usize) -> Self {
        let code = u64::from(code_bits);
        let extra = u64::from(extra_bits);
        let widths = (code + extra) | code << Self::CODE_BITS | extra << Self::EXTRA_BITS;
        Self(widths | 1 << counted | (value as u64) << Self::VALUE)
    }

    fn of_symbol(symbol: usize, bits: u32) -> Self {
        match length_of(symbol) {
            Some((least, extra)) => Self::new(Self::HALVES, bits, extra, (least - MIN_LENGTH) << 8),
            // Twice, for either place in a pair.
            None if symbol < END_OF_BLOCK => {
                Self::new(Self::LITERALS, bits, 0, symbol << 8 | symbol)
            }
            None => Self::NONE,
        }
    }

    fn of_distance(symbol: usize, bits: u32) -> Self {
        let step = |(least, extra)| Self::new(Self::HALVES, bits, extra, least);
        distance_of(symbol).map_or(Self::NONE, step)
    }

    /// `self` is one literal.
    fn then(self, next: Self) -> Self {
        const FIRST_BYTE: u64 = 0xFF << Step::VALUE;
        Self((self.0 & !(FIRST_BYTE << 8)) + (next.0 & !FIRST_BYTE))
    }

    fn at_most(self, bits: usize) -> Self {
        if self.bits() <= bits { self } else { Self::NONE }
    }

    pub fn after(self, totals: Self) -> Self {
        Self(self.0 + totals.field(0, Self::CODE_BITS))
    }

    fn field(self, start: u32, end: u32) -> u64 {
        self.0 >> start & ((1 << (end - start)) - 1)
    }

    pub fn bits(self) -> usize {
        self.field(0, Self::LITERALS) as usize
    }

    pub fn literal_count(self) -> usize {
        self.field(Self::LITERALS, Self::HALVES) as usize
    }

    pub fn half_count(self) -> usize {
        self.field(Self::HALVES, Self::CODE_BITS) as usize
    }

    pub fn is_within_match(self) -> bool {
        self.half_count() % 2 == 1
    }

    fn code_bits(self) -> u64 {
        self.field(Self::CODE_BITS, Self::EXTRA_BITS)
    }

    fn value(self) -> u16 {
        (self.0 >> Self::VALUE) as u16
    }

    pub fn literals(self) -> [u8; 2] {
        self.value().to_le_bytes()
    }

    /// `ahead` starts with the step's bits, here and below.
    pub fn length(self, ahead: u32) -> usize {
        MIN_LENGTH + usize::from(self.value() >> 8) + self.extra(ahead)
    }

    pub fn distance(self, ahead: u32) -> usize {
        usize::from(self.value()) + self.extra(ahead)
    }

    fn extra(self, ahead: u32) -> usize {
        let count = self.field(Self::EXTRA_BITS, Self::VALUE);
        (u64::from(ahead) >> self.code_bits() & ((1 << count) - 1)) as usize
    }
}

/// What [`Steps::decode`] found in place of a literal, a length or a distance.
pub enum NoStep {
    EndOfBlock,
    InvalidCode,
}

pub struct Steps {
    /// For literals and lengths, and then for distances.
    table: [Step; LITERAL_ENTRIES + DISTANCE_ENTRIES],
    literals: HuffmanCode,
    distances: HuffmanCode,
}

impl Steps {
    pub const EMPTY: Self = Self {
        table: [Step::NONE; _],
        literals: HuffmanCode::EMPTY,
        distances: HuffmanCode::EMPTY,
    };

    pub fn set(&mut self, [literals, distances]: [HuffmanCode; 2]) {
        let (table, distance_table) = self.table.split_at_mut(LITERAL_ENTRIES);
        let distance = |symbol, bits| Step::of_distance(symbol, bits).at_most(MAX_DISTANCE_BITS);
        distances.tabulate(distance_table, Step::NONE, distance);
        let symbol = |symbol, bits| Step::of_symbol(symbol, bits).at_most(MAX_LENGTH_BITS);
        literals.tabulate(table, Step::NONE, symbol);
        // What follows a code has a lower index, so it is still one symbol when it is looked at.
        for index in (0..table.len()).rev() {
            let first = table[index];
            let both = first.then(table[index >> first.bits()]);
            let fits = (first.literal_count() == 1)
                & (both.code_bits() <= LITERAL_INDEX_BITS.into())
                & (both.bits() <= MAX_LENGTH_BITS);
            table[index] = select_unpredictable(fits, both, first);
        }
        self.literals = literals;
        self.distances = distances;
    }

    /// What the bits `ahead` start with, for a reader that has these `totals`.
    pub fn look_up(&self, totals: Step, ahead: u64) -> Step {
        let ahead = ahead as usize;
        let literal = ahead % LITERAL_ENTRIES;
        let distance = LITERAL_ENTRIES + ahead % DISTANCE_ENTRIES;
        self.table[select_unpredictable(totals.is_within_match(), distance, literal)]
    }

    /// Takes exactly one symbol with its extra bits. Its code may be too long for the tables.
    pub fn decode(&self, is_distance: bool, bits: &mut Bits<'_>) -> Result<Step, NoStep> {
        let start = bits.position;
        let code = if is_distance { &self.distances } else { &self.literals };
        let symbol = code.read(bits);
        let code_bits = (bits.position - start) as u32;
        let step = match symbol {
            Some(symbol) if is_distance => Step::of_distance(symbol, code_bits),
            Some(END_OF_BLOCK) => return Err(NoStep::EndOfBlock),
            Some(symbol) => Step::of_symbol(symbol, code_bits),
            None => Step::NONE,
        };
        if step == Step::NONE {
            return Err(NoStep::InvalidCode);
        }
        bits.position = start + step.bits();
        Ok(step)
    }
}
