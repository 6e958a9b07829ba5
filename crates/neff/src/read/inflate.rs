//! Undoes gzip if the bytes have it, as the runtime does whatever the package version says.

use std::cell::Cell;
use std::io::{self, BufRead, Read};

use base::Workers;
use base::gzip::{self, Gunzip, Padding};

use crate::Code;

enum Stream<R> {
    Plain(R),
    Gzip(Box<Gunzip<R>>),
}

pub struct Inflate<'a, R> {
    stream: Stream<R>,
    max_expansion: u64,
    bytes_out: u64,
    /// How many of those do not count as expansion.
    exempt_bytes: &'a Cell<u64>,
}

impl<'a, R: BufRead> Inflate<'a, R> {
    pub fn new(mut source: R, max_expansion: u64, exempt_bytes: &'a Cell<u64>) -> io::Result<Self> {
        let is_gzip = source.fill_buf()?.starts_with(&gzip::MAGIC[..1]);
        let stream = if is_gzip {
            Stream::Gzip(Gunzip::new(source, Workers::available()).into())
        } else {
            Stream::Plain(source)
        };
        Ok(Self { stream, max_expansion, bytes_out: 0, exempt_bytes })
    }

    pub fn is_compressed(&self) -> bool {
        matches!(self.stream, Stream::Gzip(_))
    }

    pub fn bytes_out(&self) -> u64 {
        self.bytes_out
    }

    /// What follows the gzip stream, once all of that is read.
    pub fn padding(self) -> io::Result<Padding> {
        match self.stream {
            Stream::Plain(_) => Ok(Padding::default()),
            Stream::Gzip(gunzip) => gunzip.padding(),
        }
    }
}

impl<R: BufRead> Read for Inflate<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.stream {
            Stream::Plain(source) => source.read(buffer),
            Stream::Gzip(gunzip) => gunzip.read(buffer),
        }?;
        self.bytes_out += count as u64;
        if let Stream::Gzip(gunzip) = &self.stream {
            let counted = self.bytes_out.saturating_sub(self.exempt_bytes.get());
            gzip::check_expansion(gunzip.bytes_in(), counted, self.max_expansion)
                .map_err(|message| io::Error::other(Code::LimitExpansion.found(message)))?;
        }
        Ok(count)
    }
}
