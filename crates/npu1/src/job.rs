use core::ops::Range;

use crate::layout::{ALIGNMENT, MAX_REGIONS};
use crate::{Blob, Error, Location, Tensor};

/// A loaded blob: every region has an address that the NPU can be given.
#[derive(Debug)]
pub struct Job<'a> {
    blob: Blob<'a>,
    arena: &'a mut [u8],
    /// Where each runtime region starts in the arena.
    starts: [usize; MAX_REGIONS],
}

impl<'a> Job<'a> {
    pub(crate) fn bind(blob: Blob<'a>, arena: &'a mut [u8]) -> Result<Self, Error> {
        let address = arena.as_ptr().addr();
        let mut starts = [0; MAX_REGIONS];
        let mut used = 0;
        for (region, start) in blob.regions().zip(&mut starts) {
            if region.baked_at.is_none() {
                let carved = carve(address, arena.len(), used, region.size).ok_or_else(|| {
                    let needed = padding(address) as u64 + blob.arena_bytes();
                    Error::ArenaTooSmall { needed, available: arena.len() }
                })?;
                (*start, used) = (carved.start, carved.end);
            }
        }
        Ok(Self { blob, arena, starts })
    }

    /// The blob that was loaded.
    pub fn blob(&self) -> Blob<'a> {
        self.blob
    }

    /// The memory behind base pointer `index`.
    pub fn region(&self, index: usize) -> Option<&[u8]> {
        self.blob.baked(index).or_else(|| self.arena.get(self.arena_range(index)?))
    }

    /// The memory behind base pointer `index`, unless it is baked.
    pub fn region_mut(&mut self, index: usize) -> Option<&mut [u8]> {
        let range = self.arena_range(index)?;
        self.arena.get_mut(range)
    }

    /// A tensor's bytes; `None` for an input that the NPU never reads.
    pub fn tensor(&self, tensor: &Tensor<'_>) -> Option<&[u8]> {
        let Location { region, offset } = tensor.location?;
        self.region(region.into())?.get(offset as usize..)?.get(..tensor.size as usize)
    }

    /// A tensor's bytes, to fill before a run.
    pub fn tensor_mut(&mut self, tensor: &Tensor<'_>) -> Option<&mut [u8]> {
        let Location { region, offset } = tensor.location?;
        self.region_mut(region.into())?.get_mut(offset as usize..)?.get_mut(..tensor.size as usize)
    }

    fn arena_range(&self, index: usize) -> Option<Range<usize>> {
        let region = self.blob.regions().nth(index).filter(|region| region.baked_at.is_none())?;
        let start = *self.starts.get(index)?;
        Some(start..start + region.size as usize)
    }
}

/// Bytes from `address` to the next aligned one.
#[inline(always)]
fn padding(address: usize) -> usize {
    address.wrapping_neg() % ALIGNMENT
}

/// The offsets of the next `size` bytes at an aligned address, in an arena with `used` bytes taken.
#[inline(always)]
fn carve(address: usize, length: usize, used: usize, size: u32) -> Option<Range<usize>> {
    let start = used.wrapping_add(padding(address.wrapping_add(used)));
    (size as usize <= length.checked_sub(start)?).then(|| start..start + size as usize)
}
