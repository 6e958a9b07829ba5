//! Bytes, read from their lowest bit up.

pub const PEEK_BITS: usize = 57;

pub struct Bits<'a> {
    pub bytes: &'a [u8],
    /// It may pass the end, after which there are zeros.
    pub position: usize,
}

impl Bits<'_> {
    /// At least the next [`PEEK_BITS`].
    pub fn peek(&self) -> u64 {
        let rest = self.rest();
        let word = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|index| *rest.get(index).unwrap_or(&0)));
        u64::from_le_bytes(word) >> (self.position % 8)
    }

    pub fn take(&mut self, count: u32) -> usize {
        let value = self.peek() & ((1 << count) - 1);
        self.position += count as usize;
        value as usize
    }

    /// From the byte that the position is in.
    pub fn rest(&self) -> &[u8] {
        self.bytes.get(self.position / 8..).unwrap_or_default()
    }

    pub fn is_overrun(&self) -> bool {
        self.position > 8 * self.bytes.len()
    }
}

/// Compiles `work` a second time, for processors that shift by any register in one step and copy 32
/// bytes in one. That reaches only what is inlined into it.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
#[inline(never)]
pub fn with_quick_shifts<T, F: FnOnce() -> T>(work: F) -> T {
    work()
}
