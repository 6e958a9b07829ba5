use crate::layout::{ALIGNMENT, FAST_REGION, descriptor, word};

pub type Table = [[u8; descriptor::BYTES]];

/// What a region is for. It is a label only: the stream addresses regions by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role(pub u32);

impl Role {
    /// Weights, scales and tables.
    pub const WEIGHTS: Self = Self(0);
    /// Working memory.
    pub const SCRATCH: Self = Self(1);
    /// Input tensors.
    pub const INPUT: Self = Self(2);
    /// Output tensors.
    pub const OUTPUT: Self = Self(3);
    /// Anything else.
    pub const OTHER: Self = Self(4);

    const NAMES: [&str; 5] = ["weights", "scratch", "input", "output", "other"];

    /// The role's name, if the format defines one.
    pub fn name(self) -> Option<&'static str> {
        Self::NAMES.get(self.0 as usize).copied()
    }

    /// The inverse of [`Role::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        (0..).zip(Self::NAMES).find_map(|(code, known)| (known == name).then_some(Self(code)))
    }
}

/// One row of the region table. Its index is the base pointer that it fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// What the producer says it is for.
    pub role: Role,
    /// Length in bytes.
    pub size: u32,
    /// Where its bytes are in the blob; `None` for a region carved from the arena.
    pub baked_at: Option<u32>,
}

impl Region {
    #[inline(always)]
    pub(crate) const fn read(row: &[u8; descriptor::BYTES]) -> Self {
        let baked = word(row, descriptor::FLAGS) & descriptor::FLAG_BAKED != 0;
        Self {
            role: Role(word(row, descriptor::ROLE)),
            size: word(row, descriptor::SIZE),
            baked_at: if baked { Some(word(row, descriptor::DATA_OFFSET)) } else { None },
        }
    }
}

/// Without region `skipped`, which has a buffer of its own.
#[inline(always)]
pub(crate) const fn arena_bytes(table: &Table, skipped: Option<usize>) -> u64 {
    let mut index = 0;
    let mut end = 0_u64;
    while index < table.len() {
        if let Region { size, baked_at: None, .. } = Region::read(&table[index])
            && !matches!(skipped, Some(skipped) if skipped == index)
        {
            end = end.next_multiple_of(ALIGNMENT as u64) + size as u64;
        }
        index += 1;
    }
    end
}

/// `None` if there is no such region, or it is baked.
pub(crate) const fn fast_bytes(table: &Table) -> Option<u32> {
    match table.split_at_checked(FAST_REGION) {
        Some((_, [row, ..])) => match Region::read(row) {
            Region { size, baked_at: None, .. } => Some(size),
            _ => None,
        },
        _ => None,
    }
}
