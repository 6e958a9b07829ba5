//! Recognises a file by its first bytes.

use ethosu::import::pte;

use crate::file_name::extension;
use crate::finding::code;
use crate::open::name::Promise;
use crate::{Finding, Format};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Model(Format),
    Zip,
    Gzip,
    Tar,
    Other,
}

/// How much of a file [`detect`] wants.
pub(crate) const PROBE_BYTES: u64 = 512;

pub(crate) fn detect(start: &[u8]) -> Content {
    let has = |offset: usize, magic: &[u8]| {
        start.get(offset..).is_some_and(|rest| rest.starts_with(magic))
    };
    match () {
        () if has(0, &npu1::MAGIC) => Content::Model(Format::Npu1),
        // Vela's archive opens with its command stream; the name is at byte 30 of a ZIP entry.
        () if has(4, b"TFL3") || (has(0, b"PK\x03\x04") && has(30, b"cmd_data.npy")) => {
            Content::Model(Format::Vela)
        }
        () if has(4, b"ET12") || has(4, b"BP08") || pte::is_delegate(start) => {
            Content::Model(Format::Pte)
        }
        // The first action gives the NPU, or is padding.
        () if has(0, b"COP1\x01") || has(0, b"COP1\x05") || has(0, b"COP2\x01\0") => {
            Content::Model(Format::Payload)
        }
        () if has(0, b"PK\x03\x04") => Content::Zip,
        () if has(0, b"\x1F\x8B\x08") => Content::Gzip,
        () if has(257, b"ustar") => Content::Tar,
        () if neff::prelink::Outline::resembles(start) => Content::Model(Format::Library),
        () if neff::prelink::Image::resembles(start) => Content::Model(Format::Ucpl),
        () if neff::Header::resembles(start) => Content::Model(Format::Neff),
        () if neff::metaneff::MetaNeff::resembles(start) => Content::Model(Format::Metaneff),
        () if neff::trace::Trace::resembles(start) => Content::Model(Format::Ntff),
        () => Content::Other,
    }
}

/// Whether it is the `._NAME` in which macOS keeps the attributes of `NAME`.
pub(crate) fn is_apple_double(start: &[u8]) -> bool {
    start.starts_with(&[0x00, 0x05, 0x16, 0x07])
}

/// Names what was found in place of a model, in the file called `name`.
pub(crate) fn explain(name: &str, start: &[u8]) -> Finding {
    let text =
        start.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(start).trim_ascii().to_ascii_lowercase();
    let opens_with =
        |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix.as_bytes()));
    if start.is_empty() {
        code::EMPTY.found("the file is empty")
    } else if start.trim_ascii() == b"ERROR" {
        code::FAILED_COMPILE.found("it holds only the word ERROR, which a failed compile leaves")
    } else if opens_with(&["version https://git-lfs"]) {
        code::LFS_POINTER.found("this is a Git LFS pointer, not the file itself")
    } else if opens_with(&["<!doctype", "<html", "<head", "<body", "<?xml", "<error", "<!--"]) {
        code::WEB_PAGE.found("this is an HTML or XML page, probably a server's error message")
    } else if is_apple_double(start) {
        code::UNKNOWN_FORMAT.found("this is where macOS keeps another file's attributes")
    } else if start.get(4..8) == Some(b"FT01") {
        code::UNKNOWN_FORMAT.found("this is a .ptd, which holds only data; give the .pte beside it")
    } else if start.starts_with(b"\x7FELF") && Promise::of(name) != Promise::Model {
        code::UNKNOWN_FORMAT.found("this ELF file holds no model")
    } else if super::image::hex::resembles(&text) {
        code::UNKNOWN_FORMAT.found("this firmware image holds no model")
    } else if matches!(
        extension(name).as_str(),
        "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "inc"
    ) {
        code::UNKNOWN_FORMAT.found("this source file holds no model")
    } else {
        let shown = start.get(..16).unwrap_or(start).escape_ascii();
        code::UNKNOWN_FORMAT.found(match start.len() {
            ..16 => format!("too short for any model, so probably truncated: \"{shown}\""),
            _ if Promise::of(name) == Promise::Model => {
                format!("named like a model, but its format is unknown: it starts with \"{shown}\"")
            }
            _ => {
                format!("its format is unknown, and it holds no model: it starts with \"{shown}\"")
            }
        })
    }
}
