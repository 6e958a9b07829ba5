//! One level of wrapping: what it may inflate to, and what was wrong with it.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};

use crate::Error;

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

/// Bytes taken from the source, and bytes that all its layers together inflated to.
#[derive(Default)]
pub struct Expansion {
    stored: Cell<u64>,
    inflated: Cell<u64>,
}

impl Expansion {
    pub fn add_stored(&self, bytes: u64) {
        self.stored.update(|stored| stored + bytes);
    }

    pub fn add_inflated(&self, bytes: u64, limit: u64) -> Result<(), Error> {
        self.inflated.update(|inflated| inflated + bytes);
        base::gzip::check_expansion(self.stored.get(), self.inflated.get(), limit)
            .map_err(|message| neff::Code::LimitExpansion.found(message).into())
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
        match read {
            Ok(count) => Ok(count),
            Err(fault) => {
                self.fault = Some(fault);
                Ok(0)
            }
        }
    }
}
