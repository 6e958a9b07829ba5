//! The U85's fast weight format: a header, then a field of the same width for each weight.

use super::codec::{TOO_FEW, signed};
use crate::stream::Cause;

const HEADER_BYTES: usize = 32;
/// Where the header has the amount that was added to each raw weight, and then the palette.
const ADJUSTMENT: usize = 13;
const PALETTE_ENTRY_BITS: usize = 9;

/// The weights with these numbers.
pub fn decode(bytes: &[u8], numbers: impl Iterator<Item = usize>) -> Result<Vec<i16>, Cause> {
    let (header, fields) = bytes.split_first_chunk::<HEADER_BYTES>().ok_or(TOO_FEW)?;
    let (bits, values): (usize, Vec<i16>) = match header[0] & 3 {
        1 => {
            let adjustment = i16::from(header[ADJUSTMENT].cast_signed());
            (8, (0..=u8::MAX).map(|raw| i16::from(raw.cast_signed()) - adjustment).collect())
        }
        3 => return Err(Cause::Weights("are marked both as raw and as indices")),
        mode => {
            let entry = |number: usize| {
                let byte = ADJUSTMENT + 1 + number * PALETTE_ENTRY_BITS / 8;
                let bit = number * PALETTE_ENTRY_BITS % 8;
                signed(
                    u32::from(u16::from_le_bytes([header[byte], header[byte + 1]])) >> bit & 0x1FF,
                )
            };
            (if mode == 0 { 4 } else { 2 }, (0..16).map(entry).collect())
        }
    };
    let weight = |number: usize| {
        let byte = fields.get(number * bits / 8).ok_or(TOO_FEW)?;
        Ok(values[usize::from(byte >> (number * bits % 8)) % (1 << bits)])
    };
    numbers.map(weight).collect()
}
