//! Intel HEX and Motorola's S-records.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::Range;

use super::{Image, Map};
use crate::finding::code;
use crate::open::spool::{Life, ReadSeek, Spool};
use crate::{Context, Error, Finding};

/// Longer than any record.
const MAX_LINE_BYTES: usize = 1024;

pub fn resembles(text: &[u8]) -> bool {
    match text.trim_ascii_start() {
        [b':', digits @ ..] | [b'S' | b's', b'0'..=b'3', digits @ ..] => {
            digits.get(..8).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
        }
        _ => false,
    }
}

/// Reads the memory that the records describe. Damaged lines are left out, and give a finding.
pub fn read(text: impl BufRead, context: &Context) -> Result<(Image, Option<Finding>), Error> {
    let mut records = Records { text, most: context.limits.members, decoder: Decoder::default() };
    let data = Spool::copy(&mut records, Life::Brief)?.open()?;
    let Decoder { mut pieces, mut fault, damaged_lines, .. } = records.decoder;
    if let Some(fault) = &mut fault
        && damaged_lines > 1
    {
        *fault += &format!(" (and {} more lines)", damaged_lines - 1);
    }

    pieces.sort_by_key(|piece| piece.address);
    let mut runs = Vec::<(Range<u64>, u64)>::new();
    let mut length = 0;
    for piece in &mut pieces {
        let reached = runs.last().map(|(run, address)| address + run.end - run.start);
        if reached.is_some_and(|reached| reached > piece.address) {
            fault.get_or_insert(format!("address {:#x} is given twice", piece.address));
        }
        piece.position = length;
        length += piece.bytes;
        match runs.last_mut() {
            Some((run, _)) if reached == Some(piece.address) => run.end = length,
            _ => runs.push((piece.position..length, piece.address)),
        }
    }
    let image = Image::new(Box::new(Sorted { data, pieces, position: 0 }), Map::Runs(runs));
    Ok((image, fault.map(|fault| code::IMAGE_RECORD.found(fault))))
}

/// Intel HEX that puts `bytes` at `address`. `None` if they would pass 4 GiB.
pub fn write(bytes: &[u8], address: u32) -> Option<String> {
    const LINE_BYTES: usize = 16;
    address.checked_add(u32::try_from(bytes.len()).ok()?.saturating_sub(1))?;
    let mut records = Vec::new();
    for (address, line) in (address..=u32::MAX).step_by(LINE_BYTES).zip(bytes.chunks(LINE_BYTES)) {
        let offset = address as u16;
        if offset == 0 || records.is_empty() {
            records.push(ihex::Record::ExtendedLinearAddress((address >> 16) as u16));
        }
        records.push(ihex::Record::Data { offset, value: line.into() });
    }
    records.push(ihex::Record::EndOfFile);
    ihex::create_object_file_representation(&records).ok()
}

/// Bytes that follow each other both in the file and in memory.
struct Piece {
    address: u64,
    bytes: u64,
    /// Where it starts among all the data, in the order of the file.
    offset: u64,
    /// Where it starts among all the data, in the order of addresses.
    position: u64,
}

/// Reads as the data of every record, in the file's order.
struct Records<R> {
    text: R,
    most: u64,
    decoder: Decoder,
}

#[derive(Default)]
struct Decoder {
    pending: VecDeque<u8>,
    pieces: Vec<Piece>,
    base: u64,
    line_breaks: usize,
    damaged_lines: usize,
    fault: Option<String>,
}

impl<R: BufRead> Read for Records<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut line = Vec::new();
        while self.decoder.pending.len() < buffer.len() {
            let ahead = self.text.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', ahead);
            let taken = end.map_or(ahead.len(), |end| end + 1);
            let is_last = ahead.is_empty();
            line.extend(ahead[..taken].iter().take(MAX_LINE_BYTES - line.len()));
            self.text.consume(taken);
            if end.is_some() || is_last {
                self.decoder.line(&std::mem::take(&mut line));
            }
            if self.decoder.pieces.len() as u64 > self.most {
                let message = format!("its data is in more than {} pieces", self.most);
                return Err(Error::from(neff::Code::LimitMembers.found(message)).into());
            } else if is_last {
                break;
            }
        }
        self.decoder.pending.read(buffer)
    }
}

impl Decoder {
    fn line(&mut self, line: &[u8]) {
        // DOS ends a file with 0x1A.
        let text = line.trim_ascii().escape_ascii().to_string().to_ascii_uppercase();
        if let Err(fault) = self.record(text.trim_end_matches("\\X1A")) {
            self.damaged_lines += 1;
            self.fault.get_or_insert(format!("line {}: {fault}", self.line_breaks + 1));
        }
        self.line_breaks += usize::from(line.ends_with(b"\n"));
    }

    fn record(&mut self, text: &str) -> Result<(), String> {
        use ihex::Record::*;
        use srec::Record::*;
        match text.bytes().next() {
            // Some tools write comments.
            None | Some(b'#' | b';' | b'/') => {}
            // The header holds a file's name in any encoding, cut at any byte, and the `srec` crate
            // panics on one that is short or is not UTF-8.
            Some(b'S') if text.starts_with("S0") => {}
            Some(b'S') => {
                match text.parse().map_err(|error: srec::ReaderError| error.to_string())? {
                    S1(record) => self.add(u32::from(record.address).into(), record.data),
                    S2(record) => self.add(u32::from(record.address).into(), record.data),
                    S3(record) => self.add(u32::from(record.address).into(), record.data),
                    _ => {}
                }
            }
            Some(_) => match text.parse().map_err(|error: ihex::ReaderError| error.to_string())? {
                Data { offset, value } => self.add(self.base + u64::from(offset), value),
                ExtendedSegmentAddress(segment) => self.base = u64::from(segment) << 4,
                ExtendedLinearAddress(high) => self.base = u64::from(high) << 16,
                EndOfFile => self.base = 0,
                StartSegmentAddress { .. } | StartLinearAddress(_) => {}
            },
        }
        Ok(())
    }

    fn add(&mut self, address: u64, data: Vec<u8>) {
        let bytes = data.len() as u64;
        let offset = self.pieces.last().map_or(0, |last| last.offset + last.bytes);
        match self.pieces.last_mut() {
            Some(last) if last.address + last.bytes == address => last.bytes += bytes,
            _ if bytes == 0 => {}
            _ => self.pieces.push(Piece { address, bytes, offset, position: 0 }),
        }
        self.pending.extend(data);
    }
}

/// The pieces, end to end in the order of their addresses.
struct Sorted {
    data: Box<dyn ReadSeek>,
    pieces: Vec<Piece>,
    position: u64,
}

impl Read for Sorted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let index =
            self.pieces.partition_point(|piece| piece.position + piece.bytes <= self.position);
        let Some(piece) = self.pieces.get(index) else { return Ok(0) };
        let within = self.position - piece.position;
        self.data.seek(SeekFrom::Start(piece.offset + within))?;
        let count = self.data.by_ref().take(piece.bytes - within).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Sorted {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
            SeekFrom::End(distance) => self
                .pieces
                .last()
                .map_or(0, |piece| piece.position + piece.bytes)
                .checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
