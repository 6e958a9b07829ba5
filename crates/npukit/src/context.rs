use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::{Error, Limits};

/// The limits of a piece of work, and the means to watch and stop it from another thread.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Context {
    /// What a file may ask for.
    pub limits: Limits,
    /// Set this to make the work end with [`Error::Interrupted`], leaving no output.
    pub cancel: Arc<AtomicBool>,
    /// Counts the input bytes read so far.
    pub bytes_read: Arc<AtomicU64>,
}

impl Context {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.cancel.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn watch<R>(&self, path: &str, reader: R) -> Watched<R> {
        Watched { reader, path: path.into(), context: self.clone() }
    }

    /// For a second pass over bytes that have been counted already.
    pub(crate) fn watch_quietly<R>(&self, path: &str, reader: R) -> Watched<R> {
        Self { bytes_read: Arc::default(), ..self.clone() }.watch(path, reader)
    }
}

/// An input that counts its bytes, obeys cancellation and names itself in its errors.
pub(crate) struct Watched<R> {
    reader: R,
    path: String,
    context: Context,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.context.check()?;
            match self.reader.read(buffer) {
                Ok(count) => {
                    self.context.bytes_read.fetch_add(count as u64, Ordering::Relaxed);
                    return Ok(count);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Error::reading(&self.path)(error).into()),
            }
        }
    }
}
