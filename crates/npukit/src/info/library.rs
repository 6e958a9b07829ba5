//! Xtensa libraries and UCPL images.

use neff::prelink::{self, Image, Outline};
pub use neff::prelink::{Kernel, Segment};
use serde::Serialize;

use crate::info::{Details, Info};
use crate::open::library::{outline, read};
use crate::{Context, Error, Format, Source, Usage};

/// An Xtensa library.
#[derive(Clone, Debug, Serialize)]
pub struct LibraryInfo {
    /// Inside a NEFF, the member that it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// `fixed-address` or `relocatable`.
    pub kind: &'static str,
    /// The link address at which it starts.
    pub entry: u32,
    /// Its LOAD segments.
    pub segments: Vec<Segment>,
    /// Its `kernel_info_table`, if that was located. It is not sought inside a NEFF.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernels: Option<Vec<Kernel>>,
}

impl LibraryInfo {
    pub(crate) fn of(outline: &Outline, member: Option<String>) -> Self {
        let kind = outline.kind.name();
        let segments = outline.segments.clone();
        Self { member, kind, entry: outline.entry, segments, kernels: None }
    }
}

/// A UCPL image.
#[derive(Clone, Debug, Serialize)]
pub struct UcplInfo {
    /// What goes into the code window.
    pub code_bytes: usize,
    /// What goes into the data window.
    pub data_bytes: usize,
    /// The device address of its initialiser.
    pub init: u32,
    /// The device address of its finaliser.
    pub fini: u32,
    /// The device address of its entry point.
    pub start: u32,
    /// The POOL instruction that loads it, in hex, with 0 for the address and library index.
    pub load_slot: String,
}

/// Describes a library or a UCPL image. `kernel_table` is the link address of a library's
/// `kernel_info_table`, for when no symbol or section names it.
pub fn library_info(
    source: impl Into<Source>,
    kernel_table: Option<u32>,
    context: &Context,
) -> Result<Info, Error> {
    let source = &source.into();
    let (bytes, format) = read(source, context)?;
    describe(&bytes, source.name(), kernel_table)
        .map_err(|error| error.about(source.name(), format))
}

pub(crate) fn describe(bytes: &[u8], path: &str, table: Option<u32>) -> Result<Info, Error> {
    let info = |format, details| Info::new(path, format, bytes.len() as u64, details);
    if !Image::resembles(bytes) {
        let kernels = prelink::kernels(bytes, table)?;
        let library = LibraryInfo { kernels, ..LibraryInfo::of(&outline(bytes)?, None) };
        return Ok(info(Format::Library, Details::Library(library)));
    }
    if table.is_some() {
        return Err(Usage::KernelTableOfImage.into());
    }
    let image = Image::parse(bytes)?;
    let details = UcplInfo {
        code_bytes: image.code().len(),
        data_bytes: image.data().len(),
        init: image.init,
        fini: image.fini,
        start: image.start,
        load_slot: hex::encode(image.load_slot(0, 0)),
    };
    Ok(info(Format::Ucpl, Details::Ucpl(details)))
}
