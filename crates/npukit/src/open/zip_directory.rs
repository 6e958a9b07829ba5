//! A ZIP's directory, record by record. The `zip` crate shows only the last entry of each name, and
//! its writer cannot copy an entry with its alignment.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use zip::read::{ZipFile, ZipReadOptions};
use zip::result::{ZipError, ZipResult};

/// Where a directory record has its fields, from section 4.3.12 of PKWARE's APPNOTE.
pub mod central {
    pub const VERSION_NEEDED: usize = 6;
    pub const FLAGS: usize = 8;
    pub const METHOD: usize = 10;
    pub const CRC: usize = 16;
    pub const STORED_SIZE: usize = 20;
    pub const SIZE: usize = 24;
    pub const NAME_LENGTH: usize = 28;
    pub const EXTRA_LENGTH: usize = 30;
    pub const COMMENT_LENGTH: usize = 32;
    pub const HEADER_OFFSET: usize = 42;
    /// The length of a record without its name, extra fields and comment.
    pub const FIXED_BYTES: usize = 46;
}

const SIGNATURE: [u8; 4] = *b"PK\x01\x02";
/// Each extra field starts with its id and its length.
pub const FIELD_HEADER_BYTES: usize = 4;
/// The extra field that holds each value that is [`TOO_LARGE`] for its own place.
pub const ZIP64_FIELD: u16 = 1;
pub const TOO_LARGE: u64 = u32::MAX as u64;

/// What the directory says of an entry.
pub struct Record {
    /// Where the record itself is.
    pub position: u64,
    pub fixed: [u8; central::FIXED_BYTES],
    pub name: Vec<u8>,
    pub extra: Vec<u8>,
    pub comment: Vec<u8>,
    pub crc: u32,
    pub size: u64,
    pub stored_size: u64,
    /// Where the entry's own header is.
    pub start: u64,
}

/// Where the directory is, and what the offsets in its records count from.
#[derive(Clone, Copy)]
pub struct Directory {
    pub start: u64,
    base: u64,
}

impl Directory {
    pub fn of(archive: &zip::ZipArchive<impl Read + Seek>) -> Self {
        Self { start: archive.central_directory_start(), base: archive.offset() }
    }

    pub fn records(self, stored: &mut (impl BufRead + Seek)) -> io::Result<Vec<Record>> {
        let mut position = stored.seek(SeekFrom::Start(self.start))?;
        let mut records = Vec::new();
        while let Some(record) = self.next_record(stored, position)? {
            position += record.length();
            records.push(record);
        }
        Ok(records)
    }

    /// Reads the record at `position`, where `stored` is. Returns `None` at the directory's end.
    fn next_record(self, stored: &mut impl Read, position: u64) -> io::Result<Option<Record>> {
        let mut fixed = [0; central::FIXED_BYTES];
        let (signature, rest) = fixed.split_at_mut(SIGNATURE.len());
        stored.read_exact(signature)?;
        if *signature != SIGNATURE {
            return Ok(None);
        }
        stored.read_exact(rest)?;
        let name = take(stored, half(&fixed, central::NAME_LENGTH))?;
        let extra = take(stored, half(&fixed, central::EXTRA_LENGTH))?;
        let comment = take(stored, half(&fixed, central::COMMENT_LENGTH))?;

        // The ZIP64 field has the values that are too large for their places, in this order.
        let [size, stored_size, offset] = {
            let mut large = zip64_values(&extra);
            [central::SIZE, central::STORED_SIZE, central::HEADER_OFFSET].map(|at| {
                match word(&fixed, at).into() {
                    TOO_LARGE => large.next().unwrap_or(TOO_LARGE),
                    small => small,
                }
            })
        };
        let crc = word(&fixed, central::CRC);
        let start = self.base.saturating_add(offset);
        Ok(Some(Record { position, fixed, name, extra, comment, crc, size, stored_size, start }))
    }
}

impl Record {
    /// The bytes that the record takes in the directory.
    fn length(&self) -> u64 {
        (self.fixed.len() + self.name.len() + self.extra.len() + self.comment.len()) as u64
    }

    pub fn open<'a, R: Read + Seek>(&self, stored: &'a mut R) -> ZipResult<ZipFile<'a, R>> {
        let options = ZipReadOptions::new()
            .override_crc(self.crc)
            .override_compressed_size(self.stored_size)
            .override_uncompressed_size(self.size);
        stored.seek(SeekFrom::Start(self.start))?;
        zip::read::read_zipfile_from_stream_with_options(stored, options)?
            .ok_or(ZipError::FileNotFound)
    }
}

/// Returns each extra field's id, and all its bytes with the header.
pub fn fields(mut extra: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let length = FIELD_HEADER_BYTES + usize::from(half(extra.get(..FIELD_HEADER_BYTES)?, 2));
        extra.split_off(..length).map(|field| (half(field, 0), field))
    })
}

fn zip64_values(extra: &[u8]) -> impl Iterator<Item = u64> {
    let (_, field) = fields(extra).find(|&(id, _)| id == ZIP64_FIELD).unwrap_or_default();
    let (values, _) = field.get(FIELD_HEADER_BYTES..).unwrap_or_default().as_chunks();
    values.iter().copied().map(u64::from_le_bytes)
}

/// Reads the 32-bit number at `at`.
fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from(half(bytes, at)) | u32::from(half(bytes, at + 2)) << 16
}

/// Reads the 16-bit number at `at`.
pub fn half(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

pub fn take(source: &mut impl Read, length: u16) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length.into()];
    source.read_exact(&mut bytes).map(|()| bytes)
}
