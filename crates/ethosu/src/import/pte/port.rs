//! Where the runtime copies a delegate's tensors to and from.

use super::blocks::words;
use super::value::Layout;
use crate::graph::Location;
use crate::import::MAX_ENDS;

/// A record is a shape, the width of an element, an offset and a region. Up to version 0.7 the
/// shape has four sizes, and since then six.
const OLD_RECORD_WORDS: usize = 4 + 3;
const RECORD_WORDS: usize = 6 + 3;

/// The axes of `[N, C, H, W]` in the order N, H, W, C.
const CHANNELS_LAST: [usize; 4] = [0, 2, 3, 1];

#[derive(Clone)]
pub struct Port {
    pub location: Location,
    /// As Vela has it, which need not be the tensor's shape.
    pub shape: Vec<u32>,
    pub element_bytes: u32,
    /// Whether its record has the layout of versions up to 0.7.
    is_old: bool,
}

impl Port {
    /// A count, and then a record for each. `None` if the table has neither layout.
    pub fn read_table(table: &[u8]) -> Option<Vec<Self>> {
        let words = Vec::from_iter(words(table).take(1 + RECORD_WORDS * MAX_ENDS + 1));
        let (&count, records) = words.split_first()?;
        let fits = |length: &usize| records.len() as u64 == u64::from(count) * *length as u64;
        let length = [RECORD_WORDS, OLD_RECORD_WORDS].into_iter().find(fits)?;
        records.chunks(length).map(Self::read).collect()
    }

    fn read(record: &[u32]) -> Option<Self> {
        let (sizes, &[element_bytes, offset, region]) = record.split_last_chunk()?;
        Some(Self {
            location: Location { region: region.try_into().unwrap_or(u8::MAX), offset },
            // A size of 0 stands for an axis that the tensor lacks.
            shape: sizes.iter().copied().filter(|&size| size != 0).collect(),
            element_bytes,
            is_old: record.len() == OLD_RECORD_WORDS,
        })
    }

    pub fn bytes(&self) -> u64 {
        let sizes = self.shape.iter().copied().map(u64::from);
        sizes.fold(self.element_bytes.into(), u64::saturating_mul)
    }

    /// One past its last byte.
    pub fn end(&self) -> u64 {
        self.bytes().saturating_add(self.location.offset.into())
    }

    /// How the delegate wants a tensor that is planned with this layout.
    ///
    /// Up to version 0.7 a tensor of four axes is compiled with its channels last. Nothing records
    /// that but the port's shape, which is also how the runtime knows to reorder it.
    pub fn layout_of(&self, tensor: &Layout) -> Layout {
        let channels_last = Layout { order: CHANNELS_LAST.into(), ..tensor.clone() };
        let is_reordered = self.is_old
            && tensor.shape.len() == CHANNELS_LAST.len()
            && channels_last.shape_in_memory() == self.shape;
        if is_reordered { channels_last } else { tensor.clone() }
    }
}
