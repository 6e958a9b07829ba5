use core::ops::Range;

use crate::blob::identify;
use crate::layout::{HEADER_BYTES, MAX_REGIONS, descriptor, header, manifest, word};
use crate::region::Table;
use crate::{Error, Manifest, Region, StepTable, checksum};

/// What the front of a blob says, whether or not the rest bears it out. It is for tools that
/// describe a damaged file: only a [`Blob`](crate::Blob) can be loaded.
#[derive(Clone, Copy, Debug)]
pub struct Outline<'a> {
    bytes: &'a [u8],
    has_step_table: bool,
    /// The header, or the manifest's copy of its middle.
    words: &'a [u8; HEADER_BYTES],
    table: &'a Table,
}

impl<'a> Outline<'a> {
    /// Needs only the magic, a known version and a region table that fits.
    ///
    /// If the header differs from its copy in the manifest, and the checksum holds, the copy counts.
    pub fn read(bytes: &'a [u8]) -> Result<Self, Error> {
        let header = identify(bytes)?;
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
            has_step_table: word(header, header::VERSION) == header::STEPS_VERSION,
            words,
            table: table.ok_or(Error::TableOutOfBounds { count, total_bytes })?,
        })
    }

    /// The NPU's MAC count.
    pub fn accel(&self) -> u32 {
        word(self.words, header::ACCEL)
    }

    /// The step table. `None` for version 1.
    pub fn steps(&self) -> Result<Option<StepTable<'a>>, Error> {
        if !self.has_step_table {
            return Ok(None);
        }
        let Range { start, end } = self.commands();
        let clip = |offset: u64| offset.min(self.bytes.len() as u64) as usize;
        let section = self.bytes.get(clip(start)..clip(end)).unwrap_or_default();
        StepTable::parse(section, self.table).map(Some)
    }

    /// Where the header puts the command stream of version 1, or the step table of version 2.
    pub fn commands(&self) -> Range<u64> {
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
        let commands_at = word(self.words, header::CMD_OFFSET) as usize;
        Manifest::after_table(self.bytes.get(..commands_at).unwrap_or(self.bytes), self.table)
    }
}
