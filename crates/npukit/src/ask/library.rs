//! Xtensa libraries and UCPL images.

use neff::prelink::{self, Image, Kind, Outline, Windows};
pub use neff::prelink::{Kernel, Segment};
use serde::Serialize;

use crate::open::format::Content;
use crate::{CodeInfo, Context, Details, Device, Error, Finding, Format, Info, Source};

/// An Xtensa library.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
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
        let (kind, segments) = (outline.kind.name(), outline.segments.clone());
        Self { member, kind, entry: outline.entry, segments, kernels: None }
    }
}

/// A UCPL image.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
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

/// The image of a relocatable library, prelinked for `target`.
pub(crate) fn image(source: &Source, target: Device, context: &Context) -> Result<Image, Error> {
    let windows = windows(target)?;
    let (bytes, format) = read(source, context)?;
    link(&bytes, windows).map_err(|error| error.about(source.name(), format))
}

/// Describes a library or a UCPL image. `kernel_table` is the link address of a library's
/// `kernel_info_table`, for when no symbol or section names it.
pub fn library_info(
    source: &Source,
    kernel_table: Option<u32>,
    context: &Context,
) -> Result<Info, Error> {
    let (bytes, format) = read(source, context)?;
    describe(&bytes, source.name(), kernel_table)
        .map_err(|error| error.about(source.name(), format))
}

pub(crate) fn describe(bytes: &[u8], path: &str, table: Option<u32>) -> Result<Info, Error> {
    let info = |format, details| Info::new(path, format, bytes.len() as u64, details);
    if !Image::resembles(bytes) {
        let kernels = prelink::kernels(bytes, table).map_err(refusal)?;
        let library = LibraryInfo { kernels, ..LibraryInfo::of(&outline(bytes)?, None) };
        return Ok(info(Format::Library, Details::Library(library)));
    }
    if table.is_some() {
        return Err(Error::Usage("a UCPL image has no link addresses; give its library".into()));
    }
    let image = Image::parse(bytes).map_err(refusal)?;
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

/// A relocatable library must prelink: by default into the windows that the runtime uses.
pub(crate) fn verify(bytes: &[u8], target: Option<Device>) -> Result<(), Error> {
    if Image::resembles(bytes) {
        return Image::parse(bytes).map(drop).map_err(refusal);
    }
    match outline(bytes)?.kind {
        Kind::FixedAddress => prelink::check_segments(bytes).map_err(refusal),
        _ => link(bytes, target.map_or(Ok(Windows::CAYMAN), windows)?).map(drop),
    }
}

/// Anything unrecognised is let through, so that the prelinker's own gate judges it.
fn read(source: &Source, context: &Context) -> Result<(Vec<u8>, Format), Error> {
    let mut file = source.open(context)?;
    match file.content {
        Content::Model(Format::Library | Format::Ucpl) | Content::Other => {
            Ok((file.read_all()?, file.format()))
        }
        _ => Err(file.unwanted("an Xtensa library")),
    }
}

fn link(bytes: &[u8], windows: Windows) -> Result<Image, Error> {
    if Outline::parse(bytes).is_some_and(|outline| outline.kind == Kind::FixedAddress) {
        let message = "this library is linked at fixed addresses, so it needs no prelinking";
        return Err(CodeInfo::from(neff::Code::PrelinkFixed).found(message).into());
    }
    prelink::prelink(bytes, windows).map_err(refusal)
}

fn outline(bytes: &[u8]) -> Result<Outline, Error> {
    let message = "this is not a linked Xtensa library (prelinker status 7)";
    Outline::parse(bytes)
        .ok_or_else(|| CodeInfo::from(neff::Code::PrelinkShape).found(message).into())
}

fn windows(target: Device) -> Result<Windows, Error> {
    let windows = if let Device::Neuron(chip) = target { Windows::of(chip) } else { None };
    windows.ok_or_else(|| {
        Error::Usage(format!("{target} runs no Xtensa libraries; use sunda, cayman or mariana"))
    })
}

#[expect(clippy::boxed_local, reason = "it is passed to `map_err`")]
fn refusal(finding: Box<neff::Finding>) -> Error {
    Finding::from(*finding).into()
}
