//! Replaces entries of a tar. Of their headers only the size changes.

use std::io::{self, Read, Write};
use std::ops::Range;

use tar::Header;

use super::{Edit, Wrapper, copy_exactly, edits_at, is_removal, unwritable};
use crate::Error;
use crate::open::opened::Opened;

const BLOCK_BYTES: u64 = 512;

impl Wrapper<'_> {
    pub(super) fn tar(
        &self,
        file: &mut Opened<'_>,
        mut edits: &[Edit<'_>],
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        // PAX records and long names wait for their entry, since the records may hold its size.
        let mut position = 0;
        let mut preamble = Vec::<(Header, Vec<u8>)>::new();
        while !edits.is_empty() {
            let mut header = Header::new_old();
            file.read_exact(header.as_mut_bytes())?;
            let own = edits_at(edits, position);
            let kind = header.entry_type();
            let is_preamble =
                kind.is_pax_local_extensions() || kind.is_gnu_longname() || kind.is_gnu_longlink();
            let records = if is_preamble { None } else { pax_records(&mut preamble) };
            let stated = records.as_ref().and_then(|records| size_record(records));
            let size = match stated {
                Some((_, size)) => size,
                None => header.entry_size()?,
            };
            position += BLOCK_BYTES + padded(size);

            if is_preamble {
                let mut data = Vec::new();
                copy_exactly(&mut *file, padded(size), &mut data)?;
                data.truncate(size as usize);
                preamble.push((header, data));
            } else if own.is_empty() {
                write_preamble(&mut preamble, out)?;
                out.write_all(header.as_bytes())?;
                position += copy_sparse_map(&header, file, out)?;
                copy_exactly(&mut *file, padded(size), out)?;
            } else if kind.is_gnu_sparse() {
                return Err(unwritable("it is in a sparse entry"));
            } else if is_removal(own) {
                preamble.clear();
                copy_exactly(&mut *file, padded(size), &mut io::sink())?;
                edits = &edits[own.len()..];
            } else {
                let path =
                    format!("{}!{}", file.path, String::from_utf8_lossy(&header.path_bytes()));
                let mut old = file.take(padded(size));
                let (new, new_size) = self.rewrite_entry(path, old.by_ref().take(size), own)?;
                io::copy(&mut old, &mut io::sink())?;
                if let Some((records, (range, _))) = records.zip(stated) {
                    records.splice(range, record(&format!("size={new_size}")).into_bytes());
                }
                write_preamble(&mut preamble, out)?;
                write_entry(header, new, new_size, out)?;
                edits = &edits[own.len()..];
            }
        }
        Ok(io::copy(file, out).map(drop)?)
    }
}

/// Returns the PAX records among the headers that come before an entry.
fn pax_records(preamble: &mut [(Header, Vec<u8>)]) -> Option<&mut Vec<u8>> {
    let (_, records) =
        preamble.iter_mut().find(|(header, _)| header.entry_type().is_pax_local_extensions())?;
    Some(records)
}

fn padded(size: u64) -> u64 {
    size.div_ceil(BLOCK_BYTES).saturating_mul(BLOCK_BYTES)
}

fn write_preamble(preamble: &mut Vec<(Header, Vec<u8>)>, out: &mut dyn Write) -> io::Result<()> {
    for (header, data) in preamble.drain(..) {
        write_entry(header, &data[..], data.len() as u64, out)?;
    }
    Ok(())
}

fn write_entry(
    mut header: Header,
    data: impl Read,
    size: u64,
    out: &mut dyn Write,
) -> io::Result<()> {
    if header.entry_size()? != size {
        header.set_size(size);
        header.set_cksum();
    }
    out.write_all(header.as_bytes())?;
    copy_exactly(data.take(size).chain(io::repeat(0)), padded(size), out)
}

/// Copies the blocks in which a GNU sparse entry lists further holes, and returns their length.
fn copy_sparse_map(header: &Header, file: &mut impl Read, out: &mut dyn Write) -> io::Result<u64> {
    let mut goes_on = header.entry_type().is_gnu_sparse()
        && header.as_gnu().is_some_and(tar::GnuHeader::is_extended);
    let mut length = 0;
    while goes_on {
        let mut block = tar::GnuExtSparseHeader::new();
        file.read_exact(block.as_mut_bytes())?;
        out.write_all(block.as_bytes())?;
        goes_on = block.is_extended();
        length += BLOCK_BYTES;
    }
    Ok(length)
}

/// Where the `size` is among PAX records, and its value.
fn size_record(records: &[u8]) -> Option<(Range<usize>, u64)> {
    let number = |digits| str::from_utf8(digits).ok()?.parse::<u64>().ok();
    let mut start = 0;
    loop {
        let rest = records.get(start..)?;
        let digits = memchr::memchr(b' ', rest)?;
        let length = usize::try_from(number(&rest[..digits])?).ok()?;
        if let Some(value) = rest.get(digits + 1..length)?.strip_prefix(b"size=") {
            return Some((start..start + length, number(value.trim_ascii_end())?));
        }
        start += length;
    }
}

/// A PAX record starts with its own length.
fn record(text: &str) -> String {
    let with = |digits: usize| format!("{} {text}\n", text.len() + digits + 2);
    let fits = |digits: &usize| with(*digits).len() == text.len() + digits + 2;
    with((1..).find(fits).unwrap_or_default())
}

#[test]
fn a_size_record_is_found_after_binary_ones_and_written_with_its_own_length() {
    assert_eq!(size_record(b"12 x=\nsize=\n10 size=7\n"), Some((12..22, 7)));
    assert_eq!(size_record(b"0 size=7\n"), None);
    assert_eq!([record("size=7"), record("size=70")], ["9 size=7\n", "11 size=70\n"]);
}
