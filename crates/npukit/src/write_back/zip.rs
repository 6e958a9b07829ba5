//! Replaces entries of a ZIP. The others keep their stored bytes, and all keep their alignment.

use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};

use flate2::read::DeflateEncoder;
use flate2::{Compression, CrcReader};

use super::{Edit, Wrapper, copy_exactly, edits_at, is_removal, unwritable};
use crate::Error;
use crate::open::zip_directory::{Directory, Record, TOO_LARGE, ZIP64_FIELD, fields, half, take};

/// The extra field with which PyTorch aligns an entry's data: `FB`.
const PADDING_FIELD: u16 = 0x4246;
/// A page. An offset that is a multiple of more is so by chance.
const MAX_ALIGNMENT: u64 = 4096;
/// The flag that puts an entry's checksum and sizes after its data.
const HAS_DESCRIPTOR: u8 = 8;
const STORED: u16 = 0;
const ZIP64_VERSION: u16 = 45;
/// As for a NEFF's own archive.
const DEFLATE_LEVEL: u32 = 2;

/// The header that comes before an entry's data.
struct Local {
    fixed: [u8; 30],
    name: Vec<u8>,
    extra: Vec<u8>,
    data_start: u64,
}

impl Wrapper<'_> {
    pub(super) fn zip(
        &self,
        path: &str,
        stored: impl BufRead + Seek,
        edits: &[Edit<'_>],
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        let archive = zip::ZipArchive::new(stored).map_err(io::Error::from)?;
        let (directory, comment) = (Directory::of(&archive), archive.comment().to_vec());
        let mut stored = archive.into_inner();
        let mut records = directory.records(&mut stored)?;
        records.sort_by_key(|record| record.start);
        let ends =
            Vec::from_iter(records.iter().skip(1).map(|it| it.start).chain([directory.start]));
        let is_pytorch = records.iter().any(|record| record.name.ends_with(b"/data.pkl"));
        let mut padded_starts = MAX_ALIGNMENT;
        for record in &records {
            let local = Local::read(record, &mut stored)?;
            padded_starts |= if local.is_padded() { local.data_start } else { 0 };
        }

        let mut position = records.first().map_or(0, |record| record.start);
        stored.rewind()?;
        copy_exactly(&mut stored, position, out)?;
        for (record, end) in records.iter_mut().zip(ends) {
            if is_removal(edits_at(edits, record.position)) {
                continue;
            }
            let mut local = Local::read(record, &mut stored)?;
            if local.data_start.saturating_add(record.stored_size) > end {
                return Err(unwritable("entries of the archive overlap"));
            }
            let alignment = match (local.is_padded(), half(&record.fixed, 10)) {
                (true, _) => 1 << padded_starts.trailing_zeros(),
                (false, STORED) => 1 << (local.data_start | MAX_ALIGNMENT).trailing_zeros(),
                (false, _) => 1,
            };
            let (data, length): (Box<dyn Read>, _) = match edits_at(edits, record.position) {
                [] => (Box::new(&mut stored), end - local.data_start),
                [Edit { route: [_], .. }] if is_pytorch && is_storage(&record.name) => {
                    return Err(unwritable("it is a tensor, whose length the pickle also holds"));
                }
                own => {
                    let data = self.zip_entry(path, record, &mut stored, own)?;
                    local.describe(record);
                    (data, record.stored_size)
                }
            };
            record.start = position;
            position += local.write(position, alignment, out)? + length;
            copy_exactly(data, length, out)?;
        }

        records.retain(|record| !is_removal(edits_at(edits, record.position)));
        records.sort_by_key(|record| record.position);
        Ok(write_directory(&records, position, &comment, out)?)
    }

    /// The entry's new stored bytes, which `record` then describes.
    fn zip_entry(
        &self,
        archive: &str,
        record: &mut Record,
        stored: &mut (impl Read + Seek),
        edits: &[Edit<'_>],
    ) -> Result<Box<dyn Read>, Error> {
        let path = format!("{archive}!{}", String::from_utf8_lossy(&record.name));
        let old = record.open(stored).map_err(io::Error::from)?;
        let (mut plain, size) = self.rewrite_entry(path, old, edits)?;
        let mut summed = CrcReader::new(&mut plain);
        let deflated = match half(&record.fixed, 10) {
            STORED => io::copy(&mut summed, &mut io::sink()).map(|_| None)?,
            _ => Some(self.stage(|staged| {
                let mut encoder = DeflateEncoder::new(&mut summed, Compression::new(DEFLATE_LEVEL));
                Ok(io::copy(&mut encoder, staged).map(drop)?)
            })?),
        };
        (record.crc, record.size) = (summed.crc().sum(), size);
        record.stored_size = deflated.as_ref().map_or(size, |it| it.1);
        record.fixed[8] &= !HAS_DESCRIPTOR;
        plain.rewind()?;
        Ok(deflated.map_or(Box::new(plain), |it| Box::new(it.0)))
    }
}

/// Whether PyTorch keeps a tensor's bytes under this name.
fn is_storage(name: &[u8]) -> bool {
    matches!(name.rsplit(|&byte| byte == b'/').nth(1), Some(b"data" | b"constants"))
}

impl Local {
    /// Leaves `stored` at the entry's data.
    fn read(record: &Record, stored: &mut (impl Read + Seek)) -> Result<Self, Error> {
        let mut fixed = [0; 30];
        stored.seek(SeekFrom::Start(record.start))?;
        if stored.read_exact(&mut fixed).is_err() || !fixed.starts_with(b"PK\x03\x04") {
            return Err(unwritable("an entry is not where the directory says"));
        }
        let (name, extra) = (take(stored, half(&fixed, 26))?, take(stored, half(&fixed, 28))?);
        let data_start = record.start + (fixed.len() + name.len() + extra.len()) as u64;
        Ok(Self { fixed, name, extra, data_start })
    }

    fn is_padded(&self) -> bool {
        fields(&self.extra).any(|field| field.0 == PADDING_FIELD)
    }

    fn describe(&mut self, record: &Record) {
        // Here ZIP64 has both sizes or neither.
        let is_large = record.size.max(record.stored_size) >= TOO_LARGE;
        let sizes = [record.size, record.stored_size];
        let [size, stored_size] = if is_large { [TOO_LARGE; 2] } else { sizes };
        self.fixed[6] &= !HAS_DESCRIPTOR;
        put_words(&mut self.fixed[14..], [record.crc.into(), stored_size, size]);
        self.extra = with_zip64(&self.extra, if is_large { &sizes } else { &[] });
        if is_large {
            self.fixed[4..6].copy_from_slice(&ZIP64_VERSION.to_le_bytes());
        }
    }

    /// Returns its length.
    fn write(mut self, position: u64, alignment: u64, out: &mut dyn Write) -> io::Result<u64> {
        let before_extra = (self.fixed.len() + self.name.len()) as u64;
        let data_start = |extra: &[u8]| position + before_extra + extra.len() as u64;
        if !data_start(&self.extra).is_multiple_of(alignment) {
            self.extra = without(&self.extra, PADDING_FIELD);
            let unpadded = data_start(&self.extra) + 4;
            let padding = unpadded.next_multiple_of(alignment) - unpadded;
            self.extra.extend(field(PADDING_FIELD, &vec![b'Z'; padding as usize]));
        }
        self.fixed[28..].copy_from_slice(&length_of(&self.extra)?);
        let header = [&self.fixed[..], &self.name, &self.extra].concat();
        out.write_all(&header).map(|()| header.len() as u64)
    }
}

fn write_directory(
    records: &[Record],
    start: u64,
    comment: &[u8],
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut length = 0;
    for record @ Record { size, stored_size, name, comment, .. } in records {
        let mut large = vec![*size, *stored_size, record.start];
        large.retain(|&value| value >= TOO_LARGE);
        let (mut fixed, extra) = (record.fixed, with_zip64(&record.extra, &large));
        if !large.is_empty() {
            fixed[6..8].copy_from_slice(&ZIP64_VERSION.to_le_bytes());
        }
        put_words(&mut fixed[16..], [record.crc.into(), *stored_size, *size]);
        fixed[30..32].copy_from_slice(&length_of(&extra)?);
        put_words(&mut fixed[42..], [record.start]);
        let bytes = [&fixed[..], name, &extra, comment].concat();
        out.write_all(&bytes)?;
        length += bytes.len() as u64;
    }
    out.write_all(&end_records(records.len() as u64, start, length))?;
    out.write_all(&[&length_of(comment)?, comment].concat())
}

/// What follows the directory, up to the length of the archive's comment.
fn end_records(count: u64, start: u64, length: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut put = |value: u64, width: usize| {
        bytes.extend(&value.min(u64::MAX >> (64 - 8 * width)).to_le_bytes()[..width]);
    };
    let signature = |text: &[u8; 4]| (u32::from_le_bytes(*text).into(), 4);
    let version = (ZIP64_VERSION.into(), 2);
    // The zeros are numbers of disks.
    let zip64 = [
        [signature(b"PK\x06\x06"), (44, 8), version, version],
        [(0, 8), (count, 8), (count, 8), (length, 8)],
        [(start, 8), signature(b"PK\x06\x07"), (0, 4), (start + length, 8)],
    ];
    if count >= u16::MAX.into() || start.max(length) >= TOO_LARGE {
        zip64.into_iter().flatten().chain([(1, 4)]).for_each(|(value, width)| put(value, width));
    }
    let plain = [signature(b"PK\x05\x06"), (0, 4), (count, 2), (count, 2), (length, 4), (start, 4)];
    plain.into_iter().for_each(|(value, width)| put(value, width));
    bytes
}

fn put_words<const N: usize>(place: &mut [u8], values: [u64; N]) {
    let words = values.map(|value| (value.min(TOO_LARGE) as u32).to_le_bytes());
    place[..4 * N].copy_from_slice(words.as_flattened());
}

fn with_zip64(extra: &[u8], values: &[u64]) -> Vec<u8> {
    let values = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    let zip64 = if values.is_empty() { Vec::new() } else { field(ZIP64_FIELD, &values) };
    [zip64, without(extra, ZIP64_FIELD)].concat()
}

fn without(extra: &[u8], id: u16) -> Vec<u8> {
    fields(extra).filter(|field| field.0 != id).flat_map(|field| field.1).copied().collect()
}

fn field(id: u16, data: &[u8]) -> Vec<u8> {
    [&id.to_le_bytes(), &(data.len() as u16).to_le_bytes(), data].concat()
}

fn length_of(bytes: &[u8]) -> io::Result<[u8; 2]> {
    let length = u16::try_from(bytes.len());
    Ok(length.map_err(|_| unwritable("an entry has no room for another field"))?.to_le_bytes())
}
