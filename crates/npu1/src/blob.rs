use crate::layout::{
    ALIGNMENT, HEADER_BYTES, MAGIC, MAX_REGIONS, descriptor, header, manifest, span, word,
};
use crate::region::{self, Table};
use crate::{Error, Job, Manifest, Place, Region, checksum};

type Header = [u8; HEADER_BYTES];

/// A blob of version 1 whose header, region table and checksum hold.
#[derive(Clone, Copy, Debug)]
pub struct Blob<'a> {
    bytes: &'a [u8],
    header: &'a Header,
    table: &'a Table,
    stream: &'a [u8],
}

impl<'a> Blob<'a> {
    /// Checks a buffer that is exactly one blob. The buffer may have any alignment.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::parse_with(bytes, checksum)
    }

    /// Like [`Blob::parse`], with another implementation of [`checksum`], such as a faster one.
    pub fn parse_with(bytes: &'a [u8], checksum: impl FnOnce(&[u8]) -> u32) -> Result<Self, Error> {
        Self::parse_up_to(header::STREAM_VERSION, bytes, checksum)
    }

    pub(crate) fn parse_up_to(
        version: u32,
        bytes: &'a [u8],
        checksum: impl FnOnce(&[u8]) -> u32,
    ) -> Result<Self, Error> {
        let blob = Self::parse_frame(version, bytes, checksum)?;
        for (index, region) in blob.regions().enumerate() {
            blob.baked_data(index, region)?;
        }
        Ok(blob)
    }

    /// Checks the blob at the front of a larger buffer, such as a flash partition.
    pub fn parse_prefix(partition: &'a [u8]) -> Result<Self, Error> {
        Self::parse(front(partition, header::STREAM_VERSION)?)
    }

    /// Checks and binds in one pass, which is the least code. Each region's entry in `bases`
    /// becomes what `locate` makes of its [`Place`], given an arena's address and length.
    #[inline(always)]
    pub fn parse_and_place<T>(
        bytes: &'a [u8],
        arena: (usize, usize),
        bases: &mut [T; MAX_REGIONS],
        locate: impl Fn(Place<'a>) -> T,
    ) -> Result<Self, Error> {
        let blob = Self::parse_frame(header::STREAM_VERSION, bytes, checksum)?;
        blob.place(arena, None, bases, locate)?;
        Ok(blob)
    }

    #[inline(always)]
    pub(crate) fn place<T>(
        &self,
        (address, available): (usize, usize),
        skipped: Option<usize>,
        bases: &mut [T; MAX_REGIONS],
        locate: impl Fn(Place<'a>) -> T,
    ) -> Result<(), Error> {
        let mut used = 0_usize;
        #[expect(clippy::needless_range_loop, reason = "zipped iterators compile to more code")]
        for index in 0..self.table.len().min(MAX_REGIONS) {
            let region = Region::read(&self.table[index]);
            bases[index] = match self.baked_data(index, region)? {
                Some(data) => locate(Place::Baked(data)),
                None if skipped == Some(index) => continue,
                None => {
                    let start = used.wrapping_add(padding(address.wrapping_add(used)));
                    let Some(end) =
                        start.checked_add(region.size as usize).filter(|&end| end <= available)
                    else {
                        let needed =
                            padding(address) as u64 + region::arena_bytes(self.table, skipped);
                        return Err(Error::ArenaTooSmall { needed, available });
                    };
                    used = end;
                    locate(Place::Arena(start))
                }
            };
        }
        Ok(())
    }

    /// Every check but that of the regions themselves.
    #[inline(always)]
    fn parse_frame(
        version: u32,
        bytes: &'a [u8],
        checksum: impl FnOnce(&[u8]) -> u32,
    ) -> Result<Self, Error> {
        let header = identify(bytes, version)?;
        let payload = bytes.get(HEADER_BYTES..).unwrap_or_default();

        let total_bytes = word(header, header::TOTAL_BYTES);
        if total_bytes as usize != bytes.len() {
            return Err(Error::LengthMismatch { total_bytes, length: bytes.len() });
        }

        let count = word(header, header::REGION_COUNT);
        if count as usize > MAX_REGIONS {
            return Err(Error::TooManyRegions { count });
        }
        let table = payload.as_chunks().0.get(..count as usize);
        let table = table.ok_or(Error::TableOutOfBounds { count, total_bytes })?;

        let offset = word(header, header::CMD_OFFSET);
        let size = word(header, header::CMD_BYTES);
        if size == 0 {
            return Err(Error::EmptyStream);
        }
        let stream = span(bytes, offset, size);
        let stream = stream.ok_or(Error::StreamOutOfBounds { offset, size, total_bytes })?;

        let stored = word(header, header::CHECKSUM);
        let computed = checksum(payload);
        if stored != computed {
            return Err(Error::ChecksumMismatch { stored, computed });
        }
        check_header_copy(header, payload)?;
        Ok(Self { bytes, header, table, stream })
    }

    /// The data of a baked region; `None` for a runtime one.
    #[inline(always)]
    fn baked_data(&self, index: usize, region: Region) -> Result<Option<&'a [u8]>, Error> {
        let Region { size, baked_at: Some(offset), .. } = region else { return Ok(None) };
        let total_bytes = word(self.header, header::TOTAL_BYTES);
        span(self.bytes, offset, size).map(Some).ok_or(Error::BakedOutOfBounds {
            region: index,
            offset,
            size,
            total_bytes,
        })
    }

    pub(crate) fn has_steps(&self) -> bool {
        word(self.header, header::VERSION) == header::STEPS_VERSION
    }

    pub(crate) fn table(&self) -> &'a Table {
        self.table
    }

    /// The whole blob.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The raw command stream, for QBASE and QSIZE.
    pub fn stream(&self) -> &'a [u8] {
        self.stream
    }

    /// Where the stream starts in the blob.
    pub fn stream_offset(&self) -> u32 {
        word(self.header, header::CMD_OFFSET)
    }

    /// The NPU's MAC count as the header gives it. [`Manifest::config`] identifies the NPU fully.
    pub fn accel(&self) -> u32 {
        word(self.header, header::ACCEL)
    }

    /// The checksum, which has been found to hold.
    pub fn checksum(&self) -> u32 {
        word(self.header, header::CHECKSUM)
    }

    /// The region table, in base-pointer order.
    pub fn regions(&self) -> impl ExactSizeIterator<Item = Region> + use<'a> {
        self.table.iter().map(Region::read)
    }

    /// The data of region `index`, if it exists and is baked.
    pub fn baked(&self, index: usize) -> Option<&'a [u8]> {
        self.baked_data(index, Region::read(self.table.get(index)?)).ok()?
    }

    /// How large an arena at a 16-byte address must be. Elsewhere it needs up to 15 bytes more.
    #[inline(always)]
    pub fn arena_bytes(&self) -> u64 {
        region::arena_bytes(self.table, None)
    }

    /// The tensor manifest, if the producer wrote one.
    pub fn manifest(&self) -> Result<Option<Manifest<'a>>, Error> {
        let front = self.bytes.get(..self.stream_offset() as usize).unwrap_or_default();
        Manifest::after_table(front, self.table)
    }

    /// Binds every region: baked ones in place, runtime ones at 16-byte addresses in `arena`.
    pub fn load(self, arena: &'a mut [u8]) -> Result<Job<'a>, Error> {
        Job::bind(self, arena, None)
    }

    /// Likewise, with region 2 in `fast`, as Vela's `Dedicated_Sram` mode expects.
    pub fn load_with_fast(self, arena: &'a mut [u8], fast: &'a mut [u8]) -> Result<Job<'a>, Error> {
        Job::bind(self, arena, Some(fast))
    }
}

/// Bytes from `address` to the next aligned one.
#[inline(always)]
pub(crate) fn padding(address: usize) -> usize {
    address.wrapping_neg() % ALIGNMENT
}

/// As much of a buffer as its header claims.
pub(crate) fn front(partition: &[u8], newest: u32) -> Result<&[u8], Error> {
    let total_bytes = word(identify(partition, newest)?, header::TOTAL_BYTES);
    Ok(span(partition, 0, total_bytes).unwrap_or(partition))
}

#[inline(always)]
pub(crate) fn identify(bytes: &[u8], newest: u32) -> Result<&Header, Error> {
    let header = bytes.first_chunk().ok_or(Error::TooShort { length: bytes.len() })?;
    let magic = word(header, header::MAGIC);
    if magic != u32::from_le_bytes(MAGIC) {
        return Err(Error::BadMagic { found: magic });
    }
    match word(header, header::VERSION) {
        known if (header::STREAM_VERSION..=newest).contains(&known) => Ok(header),
        found => Err(Error::UnknownVersion { found }),
    }
}

/// Compares the header words that the checksum misses with the manifest's copy of them.
///
/// The region count is one of those words, so the manifest is sought wherever a table could end.
#[inline(always)]
fn check_header_copy(header: &Header, payload: &[u8]) -> Result<(), Error> {
    let reach = MAX_REGIONS * descriptor::BYTES + HEADER_BYTES;
    let mut rest = payload.get(..reach).unwrap_or(payload);
    while let Some(copy) = rest.first_chunk::<HEADER_BYTES>() {
        if word(copy, 0) == u32::from_le_bytes(manifest::MAGIC) {
            for byte in header::REGION_COUNT..header::CHECKSUM {
                if header[byte] != copy[byte] {
                    let offset = byte & !3;
                    return Err(Error::HeaderDamaged {
                        offset,
                        found: word(header, offset),
                        copy: word(copy, offset),
                    });
                }
            }
            break;
        }
        rest = rest.get(descriptor::BYTES..).unwrap_or_default();
    }
    Ok(())
}
