//! Firmware: where in its memory a model starts, and how long it is.

mod elf;
pub mod hex;

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use ethosu::import::extent::{self, EVIDENCE_BYTES};
use memchr::memmem;

use crate::finding::code;
use crate::open::spool::ReadSeek;
use crate::{Context, Error, Finding, Place};

const STEP_BYTES: usize = 256 << 10;
/// Each kind's identifier, and how far into a model it is.
const MAGICS: [(&[u8; 4], usize); 4] =
    [(&npu1::MAGIC, 0), (b"TFL3", 4), (b"ET12", 4), (b"BP08", 4)];
/// A model counts as this many of an archive's members, since its record is that much larger.
const MEMBERS_PER_MODEL: u64 = 25;

pub struct Image {
    pub data: BufReader<Box<dyn ReadSeek>>,
    pub map: Map,
}

/// What the positions in an image's data mean.
pub enum Map {
    /// It starts this far into its file.
    Raw(u64),
    /// An ELF file, or a static library of them.
    Elf,
    /// Stretches with no gap, and the address of each.
    Runs(Vec<(Range<u64>, u64)>),
}

pub struct Found {
    pub start: u64,
    pub place: Place,
    /// Or else why it is not whole.
    pub length: Result<u64, Finding>,
}

/// Where a model may start in `bytes`. One too near their end to judge counts if `goes_on`.
pub fn starts(bytes: &[u8], goes_on: bool) -> Vec<usize> {
    let of_kind = |(magic, offset): (&'static [u8; 4], usize)| {
        let starts = memmem::find_iter(bytes, magic).filter_map(move |at| at.checked_sub(offset));
        starts.filter(move |&start| match &bytes[start..] {
            rest if goes_on && rest.len() < EVIDENCE_BYTES => true,
            rest if offset == 0 => declared_length(rest).is_some(),
            rest => extent::resembles(&rest[..rest.len().min(EVIDENCE_BYTES)]),
        })
    };
    let mut starts = Vec::from_iter(MAGICS.into_iter().flat_map(of_kind));
    starts.sort_unstable();
    starts
}

/// Refuses a file with so many models, if that is past the limit.
pub fn admit(models: usize, context: &Context) -> Result<(), Error> {
    let most = context.limits.members / MEMBERS_PER_MODEL;
    if models as u64 > most {
        let message = format!("it holds more than {most} models, or things that start like one");
        return Err(neff::Code::LimitMembers.found(message).into());
    }
    Ok(())
}

/// That of a blob, if its header is plausible.
pub fn declared_length(start: &[u8]) -> Option<u64> {
    let words: &[[u8; 4]; 6] =
        start.as_chunks().0.first_chunk().filter(|it| it[0] == npu1::MAGIC)?;
    let [_, version, bytes, regions, commands_at, _] = words.map(u32::from_le_bytes);
    ((1..16).contains(&version)
        && regions <= 8
        && (npu1::HEADER_BYTES as u32..bytes).contains(&commands_at))
    .then_some(bytes.into())
}

/// Whether bytes that start with a model go on to another.
pub fn holds_several(bytes: &[u8]) -> bool {
    let own = if bytes.get(4..8) == Some(b"BP08") { 2 } else { 1 };
    let starts = starts(bytes, false);
    starts.len() > own && starts[0] == 0 && {
        let length = measure(&mut BufReader::new(io::Cursor::new(bytes)), 0..bytes.len() as u64);
        // A model may have anything among its weights.
        length.is_none_or(|length| {
            starts.last().is_some_and(|&last| last as u64 >= length)
                || length + 16 <= bytes.len() as u64
        })
    }
}

impl Image {
    pub fn new(data: Box<dyn ReadSeek>, map: Map) -> Self {
        Self { data: BufReader::new(data), map }
    }

    /// In order. None overlaps another, so that reading them all is one more pass.
    pub fn models(&mut self, context: &Context) -> Result<Vec<Found>, Error> {
        let runs = match &self.map {
            Map::Runs(runs) => {
                runs.iter().map(|(run, address)| (run.clone(), Some(*address))).collect()
            }
            _ => vec![(0..self.data.seek(SeekFrom::End(0))?, None)],
        };
        let mut found = Vec::new();
        for (run, address) in runs {
            let starts = self.starts(run.clone(), found.len(), context)?;
            let mut sites = match self.map {
                Map::Elf if !starts.is_empty() => elf::sites(&mut self.data, &starts),
                _ => Vec::new(),
            };
            sites.resize_with(starts.len(), elf::Site::default);
            for (number, (&start, site)) in starts.iter().zip(sites).enumerate() {
                context.check()?;
                let place = match self.map {
                    Map::Raw(skipped) => {
                        Place { file_offset: Some(skipped + start), ..Place::default() }
                    }
                    Map::Elf => Place { file_offset: Some(start), ..site.place },
                    Map::Runs(_) => Place {
                        address: address.map(|it| it + start - run.start),
                        ..Place::default()
                    },
                };
                let end = site.end.map_or(run.end, |end| end.min(run.end));
                let next = starts.get(number + 1).copied().filter(|&next| next < end);
                let room = next.unwrap_or(end) - start;
                let length = measure(&mut self.data, start..start + room).ok_or_else(|| match next {
                    Some(_) => code::IMAGE_OVERLAP.found(format!("it overlaps the next model, which starts {room} bytes into it; or it is damaged")),
                    None => code::IMAGE_CUT_SHORT.found(format!("it is cut short after {room} bytes, or damaged")),
                });
                found.push(Found { start, place, length });
            }
        }
        Ok(found)
    }

    fn starts(
        &mut self,
        run: Range<u64>,
        earlier: usize,
        context: &Context,
    ) -> Result<Vec<u64>, Error> {
        let (mut all, mut chunk, mut is_in_bundle) = (Vec::new(), Vec::new(), false);
        for at in run.clone().step_by(STEP_BYTES) {
            context.check()?;
            self.data.seek(SeekFrom::Start(at))?;
            chunk.clear();
            self.data
                .by_ref()
                .take((run.end - at).min((STEP_BYTES + EVIDENCE_BYTES) as u64))
                .read_to_end(&mut chunk)?;
            for start in starts(&chunk, false).into_iter().filter(|&start| start < STEP_BYTES) {
                let magic = &chunk[start + 4..start + 8];
                if !(std::mem::replace(&mut is_in_bundle, magic == b"BP08") && magic == b"ET12") {
                    all.push(at + start as u64);
                }
            }
            admit(earlier + all.len(), context)?;
        }
        Ok(all)
    }
}

/// The length of the model that starts `room`, if it ends there too.
fn measure(data: &mut BufReader<impl Read + Seek>, room: Range<u64>) -> Option<u64> {
    let (available, mut position) =
        (room.end - room.start, data.seek(SeekFrom::Start(room.start)).ok().map(|_| 0)?);
    let mut read = |at: u64, buffer: &mut [u8]| {
        let end = at.saturating_add(buffer.len() as u64);
        let is_read = end <= available
            && data
                .seek_relative(at as i64 - position as i64)
                .and_then(|()| data.read_exact(buffer))
                .is_ok();
        position = if is_read { end } else { position };
        is_read
    };
    let mut header = [0; 24];
    match read(0, &mut header).then(|| declared_length(&header))? {
        Some(length) => Some(length).filter(|&length| length <= available),
        None => extent::length(&mut read, available),
    }
}
