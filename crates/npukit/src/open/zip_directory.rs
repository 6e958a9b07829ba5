//! A ZIP's directory, record by record. The `zip` crate shows only the last entry of each name, and
//! its writer cannot copy an entry with its alignment.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use zip::read::{ZipFile, ZipReadOptions};
use zip::result::{ZipError, ZipResult};

const SIGNATURE: [u8; 4] = *b"PK\x01\x02";
/// The extra field that holds each value that is [`TOO_LARGE`] for its own place.
pub const ZIP64_FIELD: u16 = 1;
pub const TOO_LARGE: u64 = u32::MAX as u64;

/// What the directory says of an entry.
pub struct Record {
    /// Where the record itself is.
    pub position: u64,
    pub fixed: [u8; 46],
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
        let (mut position, mut records) = (stored.seek(SeekFrom::Start(self.start))?, Vec::new());
        loop {
            let mut fixed = [0; 46];
            stored.read_exact(&mut fixed[..4])?;
            if !fixed.starts_with(&SIGNATURE) {
                return Ok(records);
            }
            stored.read_exact(&mut fixed[4..])?;
            let [name, extra, comment] = [28, 30, 32].map(|at| take(stored, half(&fixed, at)));
            let (name, extra, comment) = (name?, extra?, comment?);

            let word = |at| u32::from(half(&fixed, at)) | u32::from(half(&fixed, at + 2)) << 16;
            let zip64 = fields(&extra).find(|field| field.0 == ZIP64_FIELD).unwrap_or_default().1;
            let mut large = zip64.get(4..).unwrap_or_default().as_chunks().0.iter();
            let [size, stored_size, offset] = [24, 20, 42].map(|at| match word(at).into() {
                TOO_LARGE => large.next().map_or(TOO_LARGE, |&it| u64::from_le_bytes(it)),
                small => small,
            });
            let (crc, start) = (word(16), self.base.saturating_add(offset));
            let length = fixed.len() + name.len() + extra.len() + comment.len();
            let record =
                Record { position, fixed, name, extra, comment, crc, size, stored_size, start };
            records.push(record);
            position += length as u64;
        }
    }
}

impl Record {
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

/// Each whole extra field, with its id. The first four bytes of a field are that id and its length.
pub fn fields(mut extra: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let length = 4 + usize::from(half(extra.get(..4)?, 2));
        extra.split_off(..length).map(|field| (half(field, 0), field))
    })
}

pub fn half(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

pub fn take(source: &mut impl Read, length: u16) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length.into()];
    source.read_exact(&mut bytes).map(|()| bytes)
}
