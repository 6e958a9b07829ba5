//! A block's codes as tables, in which one look-up can take two symbols.

use std::hint::select_unpredictable;

use super::codes::{Code, END_OF_BLOCK, distance_of, length_of};

/// A wider table takes longer to fill than it saves on a block of 16,000 symbols, as zlib's are.
const INDEX_BITS: u32 = 12;
const MIN_LENGTH: usize = 3;

/// One or two literals, a length with up to one literal before it, or a distance.
///
/// From the lowest bit up: all its bits (6), its literals' count (2), its codes' bits without the
/// extra ones (5), flags (3), and two bytes. They are the literals, or a literal and the least
/// length, or the least distance.
#[derive(Clone, Copy)]
pub struct Step(u32);

impl Step {
    /// A table's size in bytes, so that finding the next table is one mask and one addition.
    const DISTANCE_FOLLOWS: u32 = 4 << INDEX_BITS;
    const IS_HALF_MATCH: u32 = 1 << 15;

    /// For what a table does not have. It takes no bits, and leads back to itself.
    pub const ABSENT: Self = Self(0);
    const ABSENT_DISTANCE: Self = Self(Self::DISTANCE_FOLLOWS);

    fn new(code_bits: u32, extra_bits: u32, flags: u32, value: usize) -> Self {
        Self((code_bits + extra_bits) | code_bits << 8 | flags | (value as u32) << 16)
    }

    fn of_symbol(symbol: usize, bits: u32) -> Self {
        const FLAGS: u32 = Step::IS_HALF_MATCH | Step::DISTANCE_FOLLOWS;
        match length_of(symbol) {
            Some((least, extra)) => Self::new(bits, extra, FLAGS, (least - MIN_LENGTH) << 8),
            // Twice, for either place in a pair.
            None if symbol < END_OF_BLOCK => Self::new(bits, 0, 1 << 6, symbol << 8 | symbol),
            None => Self::ABSENT,
        }
    }

    fn of_distance(symbol: usize, bits: u32) -> Self {
        let step = |(least, extra)| Self::new(bits, extra, Self::IS_HALF_MATCH, least);
        distance_of(symbol).map_or(Self::ABSENT_DISTANCE, step)
    }

    /// `self` is one literal.
    fn then(self, next: Self) -> Self {
        Self((self.0 & 0x00FF_FFFF) + (next.0 & 0xFF00_FFFF))
    }

    pub fn bits(self) -> u32 {
        self.0 & 63
    }

    fn code_bits(self) -> u32 {
        self.0 >> 8 & 31
    }

    pub fn literal_count(self) -> usize {
        (self.0 >> 6 & 3) as usize
    }

    pub fn literals(self) -> [u8; 2] {
        ((self.0 >> 16) as u16).to_le_bytes()
    }

    /// Whether it is a length or a distance.
    pub fn is_half_match(self) -> bool {
        self.0 & Self::IS_HALF_MATCH != 0
    }

    /// `ahead` starts with the step's bits, here and below.
    pub fn length(self, ahead: u32) -> usize {
        MIN_LENGTH + (self.0 >> 24) as usize + self.extra(ahead)
    }

    pub fn distance(self, ahead: u32) -> usize {
        (self.0 >> 16) as usize + self.extra(ahead)
    }

    fn extra(self, ahead: u32) -> usize {
        ((u64::from(ahead) & ((1 << self.bits()) - 1)) >> self.code_bits()) as usize
    }
}

/// For literals and lengths, and for distances.
pub struct Steps([[Step; 1 << INDEX_BITS]; 2]);

impl Steps {
    pub const EMPTY: Self = Self([[Step::ABSENT; _]; 2]);

    pub fn set(&mut self, literals: &Code, distances: &Code) {
        let [table, distance_table] = &mut self.0;
        distances.tabulate(distance_table, Step::ABSENT_DISTANCE, Step::of_distance);
        literals.tabulate(table, Step::ABSENT, Step::of_symbol);
        // What follows a code has a lower index, so it is still one symbol when it is looked at.
        for index in (0..table.len()).rev() {
            let first = table[index];
            let both = first.then(table[index >> first.bits()]);
            let fits = (first.literal_count() == 1) & (both.code_bits() <= INDEX_BITS);
            table[index] = select_unpredictable(fits, both, first);
        }
    }

    /// What the bits `ahead` start with, when they follow `last`.
    pub fn after(&self, last: Step, ahead: u64) -> Step {
        let table = &self.0[usize::from(last.0 & Step::DISTANCE_FOLLOWS != 0)];
        table[ahead as usize % table.len()]
    }
}
