const OFFSET_BASIS: u32 = 0x811C_9DC5;
const PRIME: u32 = 0x0100_0193;

/// The 32-bit FNV-1a hash that a blob's header holds of everything after it.
///
/// It catches accidents, such as a cut-off flash write. Anyone can recompute it.
#[inline]
pub fn checksum(payload: &[u8]) -> u32 {
    payload.iter().fold(OFFSET_BASIS, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(PRIME))
}
