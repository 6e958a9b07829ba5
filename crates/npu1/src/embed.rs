//! For firmware that has its blob at compile time.

use crate::layout::{
    FAST_REGION, HEADER_BYTES, MAGIC, MAX_REGIONS, PRIMITIVE_BYTES, header, step, steps, word,
};
use crate::region::{self, Table};

/// Bytes at an address that the NPU accepts.
#[derive(Debug)]
#[repr(C, align(16))]
pub struct Aligned<Bytes: ?Sized>(pub Bytes);

/// Includes a blob at a 16-byte address, as a `&'static [u8]`.
///
/// ```
/// const MODEL: &[u8] = npu1::include_blob!("../../npukit-cli/tests/frozen/v1/shapes.npub");
/// let mut arena = npu1::Aligned([0; npu1::arena_bytes(MODEL)]);
///
/// let job = npu1::Blob::parse(MODEL)?.load(&mut arena.0)?;
/// assert_eq!(job.blob().stream()?.as_ptr().addr() % 16, 0);
/// # assert_eq!(npu1::arena_bytes(MODEL), 3712);
/// # Ok::<(), npu1::Error>(())
/// ```
#[macro_export]
macro_rules! include_blob {
    ($path:expr) => {{
        static BLOB: &$crate::Aligned<[u8]> = &$crate::Aligned(*include_bytes!($path));
        &BLOB.0
    }};
}

/// The size of a blob's [`Aligned`] arena, for use in a constant.
///
/// # Panics
///
/// If the bytes do not start with a header and a region table; in a constant, that fails the build.
pub const fn arena_bytes(blob: &[u8]) -> usize {
    in_address_space(region::arena_bytes(split(blob).1, None))
}

/// As [`arena_bytes`], beside a fast buffer.
pub const fn slow_bytes(blob: &[u8]) -> usize {
    in_address_space(region::arena_bytes(split(blob).1, Some(FAST_REGION)))
}

/// As [`arena_bytes`], for the fast buffer.
pub const fn fast_bytes(blob: &[u8]) -> usize {
    match region::fast_bytes(split(blob).1) {
        Some(bytes) => bytes as usize,
        None => 0,
    }
}

/// A bit for each family of primitives that a blob uses, so that firmware links only those.
///
/// # Panics
///
/// If the bytes are not a sound blob; in a constant, that fails the build.
pub const fn families(blob: &[u8]) -> u32 {
    let head = split(blob).0;
    if word(head, header::VERSION) == header::STREAM_VERSION {
        return 0;
    }
    let table = blob.split_at(word(head, header::CMD_OFFSET) as usize).1;
    let (head, rows) = table.split_first_chunk::<{ steps::HEAD_BYTES }>().expect("no step table");
    let rows = rows.as_chunks::<{ step::BYTES }>().0;
    let mut rows = rows.split_at(word(head, steps::STEP_COUNT) as usize).0;
    let mut families = 0;
    while let [row, later @ ..] = rows {
        let data = table.split_at(word(row, step::DATA_OFFSET) as usize).1;
        let data = data.split_at(word(row, step::DATA_BYTES) as usize).0;
        let mut primitives = data.as_chunks::<PRIMITIVE_BYTES>().0;
        // A primitive's second byte is its family.
        while row[step::KIND] == step::CPU
            && let [[_, family, ..], rest @ ..] = primitives
        {
            families |= 1_u32.unbounded_shl(*family as u32);
            primitives = rest;
        }
        rows = later;
    }
    families
}

const fn split(blob: &[u8]) -> (&[u8; HEADER_BYTES], &Table) {
    let (head, rest) = blob.split_first_chunk::<HEADER_BYTES>().expect("not an NPU1 blob");
    let count = word(head, header::REGION_COUNT) as usize;
    assert!(
        word(head, header::MAGIC) == u32::from_le_bytes(MAGIC) && count <= MAX_REGIONS,
        "not an NPU1 blob"
    );
    (head, rest.as_chunks().0.split_at(count).0)
}

const fn in_address_space(bytes: u64) -> usize {
    assert!(bytes <= usize::MAX as u64, "the arena is larger than the address space");
    bytes as usize
}
