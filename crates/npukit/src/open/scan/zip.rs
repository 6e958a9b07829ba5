//! Walks a ZIP wrapper.

use std::collections::HashSet;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::atomic::Ordering;

use zip::ZipArchive;
use zip::read::{ZipFile, ZipReadOptions};
use zip::result::{ZipError, ZipResult};

use super::layer::Damage;
use super::{Depth, Question, Walk};
use crate::open::source::Opened;
use crate::open::spool::{Life, Spool};
use crate::{CodeInfo, Error};

impl<Q: Question> Walk<'_, Q> {
    /// A ZIP's directory is at its end, and PyTorch puts the entries' sizes nowhere else. So one
    /// that can be read only once is spooled.
    pub(super) fn zip(
        &mut self,
        file: &mut Opened<'_>,
        depth: Depth,
    ) -> Result<Option<Damage>, Error> {
        let is_source = depth.archives == 1;
        let stored = match is_source.then(|| self.source.seekable()).flatten() {
            Some(stored) => {
                self.expansion.add_stored(self.source.size().unwrap_or(0));
                stored
            }
            None => Spool::copy(file, Life::Brief)?.open()?,
        };
        let mut archive = match ZipArchive::new(BufReader::new(stored)) {
            Ok(archive) => archive,
            Err(error) => return Ok(Some(Damage::CutOff(error.to_string()))),
        };
        let (count, directory) = (archive.len(), Directory::of(&archive));
        self.check_count(count)?;
        let mut first_damage = None;
        for index in 0..count {
            first_damage = first_damage.or(self.zip_entry(file, archive.by_index(index), depth)?);
        }

        let mut stored = archive.into_inner();
        let hidden = directory.map_or(Ok(Vec::new()), |directory| directory.hidden(&mut stored));
        let hidden = match hidden {
            Ok(hidden) => hidden,
            Err(error) => return Ok(Some(Damage::Corrupt(error.to_string()))),
        };
        self.check_count(count + hidden.len())?;
        for record in hidden {
            first_damage =
                first_damage.or(self.zip_entry(file, record.open(&mut stored), depth)?);
        }
        Ok(first_damage.map(Damage::Corrupt))
    }

    fn check_count(&self, entries: usize) -> Result<(), Error> {
        let limit = self.context.limits.members;
        if entries as u64 <= limit {
            return Ok(());
        }
        let message = format!("the archive is past the limit of {limit} members");
        Err(CodeInfo::from(neff::Code::LimitMembers).found(message).into())
    }

    /// Visits an entry, and returns what was wrong with it.
    fn zip_entry(
        &mut self,
        archive: &Opened<'_>,
        entry: ZipResult<ZipFile<'_, impl Read>>,
        depth: Depth,
    ) -> Result<Option<String>, Error> {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => return Ok(Some(error.to_string())),
        };
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let stored = if depth.is_entry { 0 } else { entry.compressed_size() };
        let damage = self.inflated(format!("{}!{name}", archive.path), entry, depth.entry())?;
        self.context.bytes_read.fetch_add(stored, Ordering::Relaxed);
        Ok(damage
            .map(|(Damage::CutOff(cause) | Damage::Corrupt(cause))| format!("{name}: {cause}")))
    }
}

/// The directory of an archive with repeated names, of which the `zip` crate shows only the last.
struct Directory {
    start: u64,
    /// What the offsets in its records count from.
    base: u64,
    /// Where the records are that the crate shows.
    shown: HashSet<u64>,
}

impl Directory {
    fn of(archive: &ZipArchive<impl Read + Seek>) -> Option<Self> {
        let entries = (0..archive.len()).flat_map(|index| archive.by_index_data(index));
        archive.has_duplicate_names().then(|| Self {
            start: archive.central_directory_start(),
            base: archive.offset(),
            shown: entries.map(|entry| entry.central_header_start()).collect(),
        })
    }

    fn hidden(self, stored: &mut BufReader<impl Read + Seek>) -> io::Result<Vec<Record>> {
        // The very last record is hidden by none.
        let last = self.shown.iter().copied().max().unwrap_or(0);
        let (mut position, mut hidden) = (stored.seek(SeekFrom::Start(self.start))?, Vec::new());
        while position < last {
            let mut fixed = [0; 46];
            stored.read_exact(&mut fixed)?;
            let half = |at: usize| u32::from(u16::from_le_bytes([fixed[at], fixed[at + 1]]));
            let word = |at: usize| half(at) | half(at + 2) << 16;
            if !self.shown.contains(&position) {
                let start = self.base + u64::from(word(42));
                hidden.push(Record { crc: word(16), stored: word(20), size: word(24), start });
            }
            // The name, the extra field and the comment.
            let rest = half(28) + half(30) + half(32);
            stored.seek_relative(rest.into())?;
            position += fixed.len() as u64 + u64::from(rest);
        }
        Ok(hidden)
    }
}

/// What the directory says of an entry.
struct Record {
    crc: u32,
    stored: u32,
    size: u32,
    start: u64,
}

impl Record {
    fn open<R: Read + Seek>(self, stored: &mut R) -> ZipResult<ZipFile<'_, R>> {
        let options = ZipReadOptions::new()
            .override_crc(self.crc)
            .override_compressed_size(self.stored.into())
            .override_uncompressed_size(self.size.into());
        stored.seek(SeekFrom::Start(self.start))?;
        zip::read::read_zipfile_from_stream_with_options(stored, options)?
            .ok_or(ZipError::FileNotFound)
    }
}
