use core::ops::Range;

use crate::blob::identify;
use crate::layout::{HEADER_BYTES, MAX_REGIONS, descriptor, header, manifest, word};
use crate::region::Table;
use crate::steps::Steps;
use crate::{Error, Manifest, Region};

/// What the front of a blob says, whether or not the rest bears it out. It is for tools that
/// describe a damaged file: only a [`Blob`](crate::Blob) can be loaded.
#[derive(Clone, Copy, Debug)]
pub struct Outline<'a> {
    bytes: &'a [u8],
    /// The header, or the manifest's copy of its middle.
    words: &'a [u8; HEADER_BYTES],
    table: &'a Table,
}

impl<'a> Outline<'a> {
    /// Where the header differs from its copy, `checksum` tells which of them to believe.
    pub fn read(bytes: &'a [u8], checksum: impl FnOnce(&[u8]) -> u32) -> Result<Self, Error> {
        let header = identify(bytes, header::STEPS_VERSION)?;
        let payload = bytes.get(HEADER_BYTES..).unwrap_or_default();
        let copied = header::REGION_COUNT..header::CHECKSUM;
        let starts = (0..=MAX_REGIONS).filter_map(|rows| payload.get(rows * descriptor::BYTES..));
        let copy = starts
            .filter_map(<[u8]>::first_chunk::<HEADER_BYTES>)
            .find(|copy| copy.starts_with(&manifest::MAGIC));
        let mut words = header;
        if let Some(copy) = copy
            && copy[copied.clone()] != header[copied]
            && checksum(payload) == word(header, header::CHECKSUM)
        {
            words = copy;
        }

        let count = word(words, header::REGION_COUNT);
        if count as usize > MAX_REGIONS {
            return Err(Error::TooManyRegions { count });
        }
        let total_bytes = word(header, header::TOTAL_BYTES);
        let table = payload.as_chunks().0.get(..count as usize);
        Ok(Self {
            bytes,
            words,
            table: table.ok_or(Error::TableOutOfBounds { count, total_bytes })?,
        })
    }

    /// The NPU's MAC count.
    pub fn accel(&self) -> u32 {
        word(self.words, header::ACCEL)
    }

    /// The step table, in version 2.
    pub fn steps(&self) -> Result<Option<Steps<'a>>, Error> {
        let has_steps =
            self.bytes.first_chunk::<HEADER_BYTES>().map(|head| word(head, header::VERSION));
        let [start, end] = [self.stream().start, self.stream().end]
            .map(|at| at.min(self.bytes.len() as u64) as usize);
        let section = self.bytes.get(start..end).unwrap_or_default();
        (has_steps == Some(header::STEPS_VERSION))
            .then(|| Steps::parse(section, self.table))
            .transpose()
    }

    /// Where the command stream or the step table should be.
    pub fn stream(&self) -> Range<u64> {
        let start = u64::from(word(self.words, header::CMD_OFFSET));
        start..start + u64::from(word(self.words, header::CMD_BYTES))
    }

    /// The region table, in base-pointer order.
    pub fn regions(&self) -> impl ExactSizeIterator<Item = Region> + use<'a> {
        self.table.iter().map(Region::read)
    }

    /// Where the region table ends, and a manifest starts.
    pub fn table_end(&self) -> usize {
        HEADER_BYTES + size_of_val(self.table)
    }

    /// The tensor manifest, if the producer wrote one.
    pub fn manifest(&self) -> Result<Option<Manifest<'a>>, Error> {
        let stream_at = word(self.words, header::CMD_OFFSET) as usize;
        Manifest::after_table(self.bytes.get(..stream_at).unwrap_or(self.bytes), self.table)
    }
}
