//! Bytes that are kept so that they can be read again.

use std::fs::File;
use std::io::{self, BufWriter, Cursor, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use tempfile::{NamedTempFile, TempPath};

use crate::Error;

const BUFFER_BYTES: usize = 256 << 10;

pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

/// The bytes go with the last clone.
#[derive(Clone)]
pub enum Spool {
    Memory(Arc<[u8]>),
    /// It has no name, so nothing is left of it however the process ends.
    File(Arc<Mutex<File>>),
    /// It holds no file descriptor, so there can be thousands.
    Closed(Arc<TempPath>),
}

impl Spool {
    /// A copy for the length of one question.
    pub fn brief(source: &mut impl Read) -> Result<Self, Error> {
        Ok(Self::File(Mutex::new(fill(source, tempfile::tempfile())?).into()))
    }

    /// A copy that the caller may keep, beside any number of others.
    pub fn lasting(source: &mut impl Read) -> Result<Self, Error> {
        Ok(Self::Closed(fill(source, NamedTempFile::new())?.into_temp_path().into()))
    }

    /// A reader of its own, at the first byte.
    pub fn open(&self) -> Result<Box<dyn ReadSeek>, Error> {
        Ok(match self {
            Self::Memory(bytes) => Box::new(Cursor::new(Arc::clone(bytes))),
            Self::File(file) => Box::new(SharedFile { file: Arc::clone(file), position: 0 }),
            Self::Closed(path) => Box::new(File::open(&**path).map_err(Error::reading(&**path))?),
        })
    }

    pub fn size(&self) -> Option<u64> {
        self.open().ok()?.seek(SeekFrom::End(0)).ok()
    }
}

fn fill<W: Write>(source: &mut impl Read, file: io::Result<W>) -> Result<W, Error> {
    let copy = || {
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, file?);
        io::copy(source, &mut writer)?;
        Ok(writer.into_inner()?)
    };
    copy().map_err(Error::writing(std::env::temp_dir()))
}

/// One of several readers of a file, each at its own position.
struct SharedFile {
    file: Arc<Mutex<File>>,
    position: u64,
}

impl SharedFile {
    fn with<T>(&mut self, act: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let result = act(&mut file)?;
        self.position = file.stream_position()?;
        Ok(result)
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with(|file| file.read(buffer))
    }
}

impl Seek for SharedFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.with(|file| file.seek(position))
    }
}

#[test]
fn readers_do_not_disturb_each_other() {
    for spool in [Spool::brief(&mut &b"abc"[..]), Spool::lasting(&mut &b"abc"[..])] {
        let spool = spool.unwrap();
        let mut first = spool.open().unwrap();
        first.read_exact(&mut [0]).unwrap();
        assert_eq!(io::read_to_string(spool.open().unwrap()).unwrap(), "abc");
        assert_eq!((io::read_to_string(first).unwrap(), spool.size()), ("bc".into(), Some(3)));
    }
}
