//! Finds NEFFs inside other data: a pickle, a protobuf or a list of arrays, none of which is
//! parsed. On the way it watches for Ethos-U models.

use crate::open::magic;
use std::io::{self, Read};

use memchr::memmem::Finder;
use neff::Header;
use neff::metaneff::MetaNeff;

use crate::open::image;
use crate::open::opened::Followed;

const STEP_BYTES: usize = 256 << 10;
/// `header_size`, which is the header's second field.
const NEEDLE: [u8; 8] = (Header::BYTES as u64).to_le_bytes();
const NEEDLE_OFFSET: usize = 8;
/// The header, and the body up to the end of a tar's magic.
const EVIDENCE_BYTES: usize = Header::BYTES + magic::TAR_END;
/// Enough for the opcodes before a pickled string, and for the start of a metaneff.
const METANEFF_PROBE_BYTES: usize = 64;

/// A stream that can be searched ahead. Reading it goes on from the last match.
pub struct Haystack<R> {
    source: R,
    buffer: Vec<u8>,
    start: usize,
    /// The bytes before the buffer, and those that were read past it.
    drained: u64,
    /// Whether the buffer has bytes that have not been watched.
    is_fresh: bool,
}

pub enum Sighting {
    /// A NEFF of this length starts here.
    Neff(u64),
    /// An Ethos-U model may start somewhere ahead.
    Ethos,
}

/// Reads the stream for as long as it is text.
struct Text<'a, R>(&'a mut Haystack<R>);

impl<R: Read> Haystack<R> {
    pub fn new(source: R) -> Self {
        Self { source, buffer: Vec::new(), start: 0, drained: 0, is_fresh: false }
    }

    /// For a source that is the rest of a stream.
    pub fn after(skipped: u64, source: R) -> Self {
        Self { drained: skipped, ..Self::new(source) }
    }

    pub fn position(&self) -> u64 {
        self.drained + self.start as u64
    }

    pub fn text(&mut self) -> impl Read {
        Text(self)
    }

    /// What is buffered, which is at least `wanted` bytes unless the stream ends first.
    fn peek(&mut self, wanted: usize) -> io::Result<&[u8]> {
        if self.buffer.len() - self.start < wanted {
            self.drained = self.position();
            self.is_fresh = true;
            self.buffer.drain(..std::mem::take(&mut self.start));
            self.source.by_ref().take(STEP_BYTES as u64).read_to_end(&mut self.buffer)?;
        }
        Ok(&self.buffer[self.start..])
    }

    /// Moves to the next NEFF. With `watches`, it stops early if an Ethos-U model may lie ahead.
    pub fn next(&mut self, watches: bool) -> io::Result<Option<Sighting>> {
        let finder = Finder::new(&NEEDLE);
        loop {
            self.peek(EVIDENCE_BYTES)?;
            let ahead = &self.buffer[self.start..];
            if std::mem::take(&mut self.is_fresh)
                && watches
                && !image::starts(ahead, true).is_empty()
            {
                return Ok(Some(Sighting::Ethos));
            }
            if ahead.len() < Header::PROBE_BYTES {
                return Ok(None);
            }
            if let Some(length) = Header::embedded_length(ahead)
                && is_neff(ahead)
            {
                return Ok(Some(Sighting::Neff(length)));
            }
            let last = ahead.len() - NEEDLE_OFFSET - NEEDLE.len();
            self.start += 1 + finder.find(&ahead[NEEDLE_OFFSET + 1..]).unwrap_or(last);
        }
    }

    /// In a TorchScript pickle, the string after a NEFF is its metaneff. Moves to it, if it is
    /// there, and returns its length.
    fn next_metaneff(&mut self) -> io::Result<Option<u64>> {
        let ahead = self.peek(METANEFF_PROBE_BYTES)?;
        // BINPUT, LONG_BINPUT or MEMOIZE; then BINUNICODE or BINBYTES, or their 8-byte forms.
        let ([b'q', _, string @ ..]
        | [b'r', _, _, _, _, string @ ..]
        | [0x94, string @ ..]
        | string) = ahead;
        let (length, content) = match string {
            [b'X' | b'B', rest @ ..] => rest.split_at_checked(4),
            [0x8D | 0x8E, rest @ ..] => rest.split_at_checked(8),
            _ => None,
        }
        .unwrap_or_default();
        if !MetaNeff::resembles(content) {
            return Ok(None);
        }
        let length = length.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        self.start += ahead.len() - content.len();
        Ok(Some(length))
    }
}

/// A NEFF that has been sighted.
pub struct Embedded<'a, R> {
    pub rest: io::Take<&'a mut Haystack<R>>,
}

impl<R: Read> Read for Embedded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.rest.read(buffer)
    }
}

impl<R: Read> Followed for Embedded<'_, R> {
    fn metaneff(&mut self) -> io::Result<Option<Box<dyn Read + '_>>> {
        io::copy(&mut self.rest, &mut io::sink())?;
        let haystack = self.rest.get_mut();
        let Some(length) = haystack.next_metaneff()? else { return Ok(None) };
        Ok(Some(Box::new(haystack.take(length))))
    }
}

/// Finds where text ends, which is at two NULs in a row. A compiler lets a single one pass.
pub fn end_of_text(bytes: &[u8]) -> Option<usize> {
    memchr::memmem::find(bytes, &[0, 0])
}

/// Confirms a sighting, since an integer tensor can look like the first fields of a header. Either
/// an archive after the header or a plausible name will do, so one damaged byte cannot hide a NEFF.
fn is_neff(bytes: &[u8]) -> bool {
    // Where the header has its name, and its reserved bytes.
    const NAME: usize = 220;
    const RESERVED: usize = 556;

    let body = bytes.get(Header::BYTES..).unwrap_or_default();
    if body.starts_with(magic::GZIP) || magic::is_tar(body) {
        return true;
    }
    let is_named = bytes.get(NAME).is_some_and(u8::is_ascii_graphic);
    let reserved = bytes.get(RESERVED..Header::BYTES);
    is_named && reserved.is_some_and(|reserved| reserved.iter().all(|&byte| byte == 0))
}

impl<R: Read> Read for Haystack<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.start == self.buffer.len() {
            return self.source.read(buffer).inspect(|&count| self.drained += count as u64);
        }
        let count = (&self.buffer[self.start..]).read(buffer)?;
        self.start += count;
        Ok(count)
    }
}

impl<R: Read> Read for Text<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        /// Any model shows that it is not text this near its start.
        const MARGIN: usize = 16;
        let ahead = self.0.peek(2 * MARGIN)?;
        let ahead = &ahead[..ahead.len().min(buffer.len() + 2 * MARGIN)];
        let end = match end_of_text(ahead) {
            None if ahead.len() < 2 * MARGIN => ahead.len(),
            end => end.unwrap_or(ahead.len()).saturating_sub(MARGIN),
        };
        let count = (&ahead[..end]).read(buffer)?;
        self.0.start += count;
        Ok(count)
    }
}

#[test]
fn a_neff_is_found_at_any_offset_and_a_lookalike_is_not() {
    let lookalike = [2_u64, 1024, 768, 1, 0].map(u64::to_le_bytes).concat();
    let mut neff = lookalike.clone();
    neff.resize(Header::BYTES, 0);
    neff.extend(b"\x1F\x8B\x08");
    for offset in
        (0..20).chain(STEP_BYTES - 1400..STEP_BYTES - 1260).chain(STEP_BYTES - 110..STEP_BYTES)
    {
        let data = [&lookalike[..], &vec![9; offset], &neff].concat();
        let mut haystack = Haystack::new(&data[..]);
        assert!(matches!(haystack.next(true).unwrap(), Some(Sighting::Neff(1792))));
        assert_eq!(io::copy(&mut haystack, &mut io::sink()).unwrap(), neff.len() as u64);
    }
}
