//! For firmware that has its blob at compile time.

use crate::layout::{HEADER_BYTES, MAGIC, MAX_REGIONS, header, word};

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
/// assert_eq!(job.blob().stream().as_ptr().addr() % 16, 0);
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
    let (head, rest) = blob.split_first_chunk::<HEADER_BYTES>().expect("not an NPU1 blob");
    let count = word(head, header::REGION_COUNT) as usize;
    assert!(
        word(head, header::MAGIC) == u32::from_le_bytes(MAGIC) && count <= MAX_REGIONS,
        "not an NPU1 blob"
    );
    let bytes = crate::region::arena_bytes(rest.as_chunks().0.split_at(count).0);
    assert!(bytes <= usize::MAX as u64, "the arena is larger than the address space");
    bytes as usize
}
