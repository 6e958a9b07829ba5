//! The bytes by which kinds of file are recognised.

pub const ELF: &[u8] = b"\x7FELF";
pub const GZIP: &[u8] = b"\x1F\x8B\x08";
pub const STATIC_LIBRARY: &[u8] = b"!<arch>\n";
/// The start of each entry of a ZIP, and so of the file.
pub const ZIP: &[u8] = b"PK\x03\x04";

const TAR: &[u8] = b"ustar";
const TAR_OFFSET: usize = 257;
/// How much of a file [`is_tar`] needs.
pub const TAR_END: usize = TAR_OFFSET + TAR.len();

/// Where a FlatBuffer has the four bytes that name its schema.
pub const IDENTIFIER_OFFSET: usize = 4;
pub const TFLITE: &[u8; 4] = b"TFL3";
/// An ExecuTorch program: a `.pte`.
pub const PROGRAM: &[u8; 4] = b"ET12";
/// An ExecuTorch program with its test cases: a `.bpte`.
pub const BUNDLE: &[u8; 4] = b"BP08";
/// An ExecuTorch program's external data: a `.ptd`.
pub const PROGRAM_DATA: &[u8; 4] = b"FT01";

/// Returns the four bytes where a FlatBuffer would name its schema.
pub fn identifier(start: &[u8]) -> Option<&[u8; 4]> {
    start.get(IDENTIFIER_OFFSET..)?.first_chunk()
}

pub fn is_tar(start: &[u8]) -> bool {
    start.get(TAR_OFFSET..TAR_END) == Some(TAR)
}
