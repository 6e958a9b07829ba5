//! Firmware: where in its memory a model starts, and how long it is.

mod elf;
pub mod hex;

use crate::open::magic;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use ethosu::import::extent::{self, EVIDENCE_BYTES};
use memchr::memmem;

use crate::finding::code;
use crate::open::spool::ReadSeek;
use crate::{Context, Error, Finding, Place};

const STEP_BYTES: usize = 256 << 10;
/// Each kind's identifier, and how far into a model it is.
const MAGICS: [(&[u8; 4], usize); 4] = [
    (&npu1::MAGIC, 0),
    (magic::TFLITE, magic::IDENTIFIER_OFFSET),
    (magic::PROGRAM, magic::IDENTIFIER_OFFSET),
    (magic::BUNDLE, magic::IDENTIFIER_OFFSET),
];
/// The start of a blob's header that [`declared_length`] reads: six words.
const BLOB_PROBE_BYTES: usize = 24;
/// The versions that a blob's header may claim. Those still to come should be found too.
const PLAUSIBLE_VERSIONS: Range<u32> = 1..16;
/// An Ethos-U has this many base pointers.
const MAX_REGIONS: u32 = 8;
/// Fewer bytes than this after a model are taken for its padding.
const PADDING_BYTES: u64 = 16;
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

pub struct ModelInImage {
    pub start: u64,
    pub place: Place,
    /// Its length, or why it is not whole.
    pub length: Result<u64, Finding>,
}

/// Returns each offset in `bytes` where a model may start. If more bytes follow (`goes_on`), a
/// start that is too near the end to judge counts too.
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

/// Fails if this many models in one file are past the limit.
pub fn admit(models: usize, context: &Context) -> Result<(), Error> {
    let most = context.limits.members / MEMBERS_PER_MODEL;
    if models as u64 > most {
        let message = format!("it holds more than {most} models, or things that start like one");
        return Err(neff::Code::LimitMembers.found(message).into());
    }
    Ok(())
}

/// Returns the length that a blob's header declares, if `start` is a plausible header.
pub fn declared_length(start: &[u8]) -> Option<u64> {
    if !start.starts_with(&npu1::MAGIC) {
        return None;
    }
    let (words, _) = start.as_chunks();
    let [_, version, bytes, regions, commands_at, _] = words.first_chunk()?.map(u32::from_le_bytes);
    let is_plausible = PLAUSIBLE_VERSIONS.contains(&version)
        && regions <= MAX_REGIONS
        && (npu1::HEADER_BYTES as u32..bytes).contains(&commands_at);
    is_plausible.then_some(bytes.into())
}

/// Whether bytes that start with a model go on to another.
pub fn holds_several(bytes: &[u8]) -> bool {
    // A bundle has its program inside it.
    let own_starts = if magic::identifier(bytes) == Some(magic::BUNDLE) { 2 } else { 1 };
    let starts = starts(bytes, false);
    if starts.len() <= own_starts || starts[0] != 0 {
        return false;
    }
    let all = bytes.len() as u64;
    let Some(length) = measure(&mut BufReader::new(io::Cursor::new(bytes)), 0..all) else {
        return true;
    };
    // A model may have anything among its weights, so a start inside it does not count.
    starts.last().is_some_and(|&last| last as u64 >= length) || length + PADDING_BYTES <= all
}

impl Image {
    pub fn new(data: Box<dyn ReadSeek>, map: Map) -> Self {
        Self { data: BufReader::new(data), map }
    }

    /// Finds the models, in order. None overlaps another, so reading them all takes one more pass.
    pub fn models(&mut self, context: &Context) -> Result<Vec<ModelInImage>, Error> {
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
                        address: address.map(|first_address| first_address + start - run.start),
                        ..Place::default()
                    },
                };
                let end = site.end.map_or(run.end, |end| end.min(run.end));
                let next = starts.get(number + 1).copied().filter(|&next| next < end);
                let room = next.unwrap_or(end) - start;
                let length = measure(&mut self.data, start..start + room)
                    .ok_or_else(|| not_whole(room, next.is_some()));
                found.push(ModelInImage { start, place, length });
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
        let mut all = Vec::new();
        let mut chunk = Vec::new();
        let mut is_in_bundle = false;
        for at in run.clone().step_by(STEP_BYTES) {
            context.check()?;
            self.data.seek(SeekFrom::Start(at))?;
            chunk.clear();
            self.data
                .by_ref()
                .take((run.end - at).min((STEP_BYTES + EVIDENCE_BYTES) as u64))
                .read_to_end(&mut chunk)?;
            for start in starts(&chunk, false).into_iter().filter(|&start| start < STEP_BYTES) {
                let identifier = magic::identifier(&chunk[start..]);
                let is_program_of_bundle = is_in_bundle && identifier == Some(magic::PROGRAM);
                is_in_bundle = identifier == Some(magic::BUNDLE);
                if !is_program_of_bundle {
                    all.push(at + start as u64);
                }
            }
            admit(earlier + all.len(), context)?;
        }
        Ok(all)
    }
}

/// The finding for a model that does not end within the `room` bytes that it has.
fn not_whole(room: u64, has_next_model: bool) -> Finding {
    if has_next_model {
        let message = format!(
            "it overlaps the next model, which starts {room} bytes into it; or it is damaged"
        );
        code::IMAGE_OVERLAP.found(message)
    } else {
        code::IMAGE_CUT_SHORT.found(format!("it is cut short after {room} bytes, or damaged"))
    }
}

/// Returns the length of the model at the start of `room`, if the model ends within `room`.
fn measure(data: &mut BufReader<impl Read + Seek>, room: Range<u64>) -> Option<u64> {
    let available = room.end - room.start;
    data.seek(SeekFrom::Start(room.start)).ok()?;
    let mut position = 0;
    let mut read = |at: u64, buffer: &mut [u8]| {
        let end = at.saturating_add(buffer.len() as u64);
        let is_read = end <= available
            && data.seek_relative(at as i64 - position as i64).is_ok()
            && data.read_exact(buffer).is_ok();
        if is_read {
            position = end;
        }
        is_read
    };

    let mut header = [0; BLOB_PROBE_BYTES];
    if !read(0, &mut header) {
        return None;
    }
    match declared_length(&header) {
        Some(length) => (length <= available).then_some(length),
        None => extent::length(&mut read, available),
    }
}
