//! What has been decoded, and the copying of matches within it.

use std::ops::Range;

/// How far back a match can reach.
pub const WINDOW_BYTES: usize = 32 << 10;
/// Short runs are copied as this many bytes, so that no branch depends on their length.
pub const COPY_BYTES: usize = 32;

/// There is always a window's length before `end`.
pub struct Output {
    pub bytes: Vec<u8>,
    /// No match may reach before this.
    pub floor: usize,
    pub end: usize,
}

/// Appends a match, which may overlap itself, to the `known` bytes. Returns their new end.
#[inline(always)]
pub fn repeat(
    bytes: &mut [u8],
    known: Range<usize>,
    distance: usize,
    length: usize,
) -> Result<usize, &'static str> {
    let mut from = known.end - distance;
    let mut to = known.end;
    let end = known.end + length;
    if from < known.start {
        return Err("invalid distance too far back");
    }
    bytes.copy_within(from..from + COPY_BYTES, to);
    while length > distance.min(COPY_BYTES) && to < end {
        // Where it overlaps, only a period's worth was right, and now there is twice as much.
        match to - from {
            period @ ..COPY_BYTES => to += period,
            _ => (from, to) = (from + COPY_BYTES, to + COPY_BYTES),
        }
        if to < end {
            bytes.copy_within(from..from + COPY_BYTES, to);
        }
    }
    Ok(end)
}
