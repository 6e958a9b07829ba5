//! Walks ZIP, gzip and tar wrappers.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::rc::Rc;

use super::{Question, Walk};
use crate::finding::code;
use crate::open::format::Content;
use crate::open::source::Opened;
use crate::{CodeInfo, Error, Finding};

/// Small files may expand by any ratio.
const FREE_BYTES: u64 = 16 << 20;
/// Each level of nesting takes stack, so no limit may allow more.
const DEEPEST: u64 = 100;

/// What was wrong with a wrapper.
pub enum Damage {
    CutOff(String),
    Corrupt(String),
}

impl From<io::Error> for Damage {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::UnexpectedEof => Self::CutOff(error.to_string()),
            _ => Self::Corrupt(error.to_string()),
        }
    }
}

/// Bytes taken from the source and bytes that all its layers together inflated to.
#[derive(Clone, Default)]
pub struct Expansion(Rc<(Cell<u64>, Cell<u64>)>);

impl Expansion {
    pub fn add_stored(&self, bytes: u64) {
        self.0.0.set(self.0.0.get() + bytes);
    }

    fn add_inflated(&self, bytes: u64, limit: u64) -> Result<(), Error> {
        let (stored, inflated) = (self.0.0.get(), self.0.1.get() + bytes);
        self.0.1.set(inflated);
        if inflated <= stored.saturating_mul(limit).saturating_add(FREE_BYTES) {
            return Ok(());
        }
        let message = format!(
            "{stored} stored bytes inflate to {inflated}, past the expansion limit of {limit} to 1"
        );
        Err(CodeInfo::from(neff::Code::LimitExpansion).found(message).into())
    }
}

/// Ends quietly at an error and keeps it, so that inner layers see only that their data stops.
pub struct Layer<R, F> {
    source: R,
    meter: F,
    fault: Option<io::Error>,
}

impl<R: Read, F: FnMut(u64) -> Result<(), Error>> Layer<R, F> {
    pub fn new(source: R, meter: F) -> Self {
        Self { source, meter, fault: None }
    }

    /// Our own errors end the work; any other is damage.
    pub fn finish(self) -> Result<Option<Damage>, Error> {
        self.fault
            .map(|fault| fault.downcast::<Error>().map_or_else(|damage| Ok(damage.into()), Err))
            .transpose()
    }
}

impl<R: Read, F: FnMut(u64) -> Result<(), Error>> Read for Layer<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.fault.is_some() {
            return Ok(0);
        }
        let read = self
            .source
            .read(buffer)
            .and_then(|count| Ok((self.meter)(count as u64).map(|()| count)?));
        Ok(read.map_err(|fault| self.fault = Some(fault)).unwrap_or(0))
    }
}

impl<Q: Question> Walk<'_, Q> {
    /// Visits what an archive holds. `on_disk` is the same bytes as a file, if there is one.
    pub(super) fn archive(
        &mut self,
        file: &mut Opened<'_>,
        on_disk: Option<File>,
        depth: u64,
    ) -> Result<(), Error> {
        let limit = self.context.limits.nesting.min(DEEPEST);
        if self.layers >= limit {
            return Err(code::LIMIT_NESTING
                .found(format!("archives are nested past the limit of {limit}"))
                .into());
        }
        let known = self.answers.len();
        self.layers += 1;
        let damage = match file.content {
            Content::Zip => self.zip(file, on_disk, depth),
            Content::Gzip => self.gzip(file, depth),
            _ => self.tar(file, depth),
        };
        self.layers -= 1;
        match damage? {
            None => {}
            // Packing a folder into a file inside it leaves a cut-off copy of the archive in itself.
            Some(Damage::CutOff(cause)) if depth > 0 => {
                self.answers.truncate(known);
                self.warn(
                    code::ARCHIVE_SKIPPED.found(format!("it is cut off: {cause}")),
                    &file.path,
                );
            }
            Some(Damage::CutOff(cause)) => {
                self.refuse(file, code::ARCHIVE.found(format!("the archive is truncated: {cause}")))
            }
            Some(Damage::Corrupt(cause)) => {
                self.refuse(file, code::ARCHIVE.found(format!("the archive is damaged: {cause}")))
            }
        }
        Ok(())
    }

    /// Visits decompressed data, and reads it to its end so that its checksum is tested.
    fn inflated(
        &mut self,
        path: String,
        data: impl Read,
        depth: u64,
    ) -> Result<Option<Damage>, Error> {
        let (expansion, context) = (self.expansion.clone(), self.context);
        let mut layer = Layer::new(data, |count| {
            context.check().and_then(|()| expansion.add_inflated(count, context.limits.expansion))
        });
        let known = self.answers.len();
        let visited =
            Opened::new(path, &mut layer).and_then(|mut file| self.visit(&mut file, None, depth));
        if visited.is_ok() {
            io::copy(&mut layer, &mut io::sink())?;
        }
        // Data that a limit stopped looks truncated from inside, which would be the wrong reason.
        let damage = layer.finish().inspect_err(|_| self.answers.truncate(known))?;
        visited.map(|()| damage)
    }

    fn gzip(&mut self, file: &mut Opened<'_>, depth: u64) -> Result<Option<Damage>, Error> {
        let (path, known) = (file.path.clone(), self.answers.len());
        let damage = self.inflated(path.clone(), flate2::read::MultiGzDecoder::new(file), depth)?;
        if damage.is_some() {
            // The tar inside has the same name, and has complained of the same damage.
            let inner = self.answers.split_off(known).into_iter();
            self.answers.extend(
                inner.filter(|answer| {
                    answer.as_ref().err().is_none_or(|verdict| verdict.path != path)
                }),
            );
        }
        Ok(damage)
    }

    fn tar(&mut self, file: &mut Opened<'_>, depth: u64) -> Result<Option<Damage>, Error> {
        let path = file.path.clone();
        let findings = neff::read::archive(file, &self.context.limits.neff(), |member| {
            let name = format!("{path}!{}", member.name);
            self.visit(&mut Opened::new(name, member)?, None, depth + 1)
        })?;
        match findings.into_iter().next_back() {
            Some(last) if last.code == neff::Code::Archive => {
                Ok(Some(Damage::CutOff(last.message)))
            }
            Some(last) if last.code == neff::Code::LimitMembers => Err(Finding::from(last).into()),
            // Links and odd names harm nobody, since no entry is written under its own name.
            _ => Ok(None),
        }
    }

    /// A ZIP's directory is at its end, and PyTorch puts the entries' sizes nowhere else. So one
    /// that is not a file of its own goes through a temporary file.
    fn zip(
        &mut self,
        file: &mut Opened<'_>,
        on_disk: Option<File>,
        depth: u64,
    ) -> Result<Option<Damage>, Error> {
        let stored = match on_disk {
            Some(stored) => {
                self.expansion.add_stored(stored.metadata()?.len());
                stored
            }
            None => {
                let mut spool =
                    tempfile::tempfile().map_err(Error::writing(std::env::temp_dir()))?;
                io::copy(file, &mut spool).map_err(Error::writing(std::env::temp_dir()))?;
                spool.rewind().map(|()| spool)?
            }
        };
        let mut archive = match zip::ZipArchive::new(BufReader::new(stored)) {
            Ok(archive) => archive,
            Err(error) => return Ok(Some(Damage::CutOff(error.to_string()))),
        };
        let limit = self.context.limits.members;
        if archive.len() as u64 > limit {
            let message = format!("the archive is past the limit of {limit} members");
            return Err(CodeInfo::from(neff::Code::LimitMembers).found(message).into());
        }
        let mut first_damage = None;
        for index in 0..archive.len() {
            let damage = match archive.by_index(index) {
                Ok(entry) if entry.is_dir() => None,
                Ok(entry) => {
                    let (name, stored) = (
                        String::from_utf8_lossy(entry.name_raw()).into_owned(),
                        entry.compressed_size(),
                    );
                    let damage =
                        self.inflated(format!("{}!{name}", file.path), entry, depth + 1)?;
                    self.context.bytes_read.fetch_add(
                        stored * u64::from(depth == 0),
                        std::sync::atomic::Ordering::Relaxed,
                    );
                    damage.map(|(Damage::CutOff(cause) | Damage::Corrupt(cause))| {
                        format!("{name}: {cause}")
                    })
                }
                Err(error) => Some(error.to_string()),
            };
            first_damage = first_damage.or(damage);
        }
        Ok(first_damage.map(Damage::Corrupt))
    }
}
