//! Xtensa libraries for the GPSIMD cores, and the prelinker that makes a UCPL image of one.
//!
//! [`prelink`] gives the [`Image`] as a value; nothing is written until the caller asks for its
//! bytes. A refusal's [`Finding::status`] is the prelinker's status, which is not an `NRT_STATUS`.

mod elf;
mod kernel;
mod outline;
mod relocate;
mod ucpl;
mod window;

use self::elf::Elf;
pub use self::kernel::{Kernel, kernels};
pub use self::outline::{Kind, Outline, Segment};
pub use self::ucpl::Image;
use self::window::Placement;
pub use self::window::Windows;
use crate::{Code, Finding};

/// Moves a relocatable library into a chip's windows, and applies its relocations.
pub fn prelink(library: &[u8], windows: Windows) -> Result<Image, Box<Finding>> {
    let elf = Elf::parse(library)?;
    let split = elf.split()?;
    let dynamic = elf.dynamic(&split)?;
    let mut placement = Placement::new(&elf, &split, windows)?;
    for relocation in dynamic.relocations {
        relocate::apply(&mut placement, relocation, elf.endian)?;
    }
    let rebase = |address| placement.code.rebase(address);
    let [init, fini] = [dynamic.init, dynamic.fini].map(|address| address.map_or(0, rebase));
    let start = rebase(elf.entry());
    Image::new(placement.code.into_bytes(), placement.data.into_bytes(), [init, fini, start])
}

/// Checks that the file holds every segment whole, which a library of either kind must.
pub fn check_segments(library: &[u8]) -> Result<(), Box<Finding>> {
    let elf = Elf::parse(library)?;
    elf.headers.iter().try_for_each(|header| elf.contents(header).map(drop))
}

fn refuse(code: Code, message: impl Into<String>) -> Box<Finding> {
    let mut finding = code.found(message);
    if let Some(status) = finding.status {
        finding.message += &format!(" (prelinker status {status})");
    }
    finding.into()
}

fn slice(bytes: &[u8], offset: u32, length: u32) -> Option<&[u8]> {
    bytes.get(offset as usize..)?.get(..length as usize)
}
