//! Writes the container.

mod derive;
mod gzip;
mod huffman;

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};

pub use gzip::ParallelGzip;

use crate::digest::Digest;
use crate::{Code, Error, Header};

const BUFFER_BYTES: usize = 256 << 10;

/// What becomes of the UUID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// Write the one in the header.
    Keep,
    /// Compute it from the payload and the other header fields.
    Derive,
}

/// Streams members into a NEFF. The same members in the same order always give the same bytes.
pub struct Writer<W: Write + Seek> {
    tar: tar::Builder<Body<W>>,
    package_version: u64,
}

impl<W: Write + Seek> Writer<W> {
    /// Starts a file at the front of `output`. `package_version` picks the hash.
    pub fn new(mut output: W, package_version: u64, compress: bool) -> Result<Self, Error> {
        let digest = Digest::for_package(package_version).ok_or_else(|| {
            Code::PackageVersion
                .found(format!("package version {package_version}; 1 and 2 are known"))
        })?;
        output.write_all(&[0; Header::BYTES])?;
        let stored = Hashed { output, digest, length: 0 };
        let body = if compress {
            Body::Gzip(ParallelGzip::new(stored)?)
        } else {
            Body::Plain(BufWriter::with_capacity(BUFFER_BYTES, stored))
        };
        Ok(Self { tar: tar::Builder::new(body), package_version })
    }

    /// Adds a member whose `size` bytes come from `data`.
    pub fn add(&mut self, name: &str, size: u64, mut data: impl Read) -> Result<(), Error> {
        self.add_from(name, size, &mut data)
    }

    fn add_from(&mut self, name: &str, size: u64, data: &mut dyn Read) -> Result<(), Error> {
        if !crate::read::is_plain_path(name) {
            let finding = Code::MemberPath.found("this name is not a plain relative path");
            return Err(finding.in_member(name).into());
        }
        let mut entry = tar::Header::new_ustar();
        entry.set_mode(0o644);
        entry.set_uid(0);
        entry.set_gid(0);
        entry.set_size(size);
        let capacity = size.min(BUFFER_BYTES as u64) as usize;
        let mut data = BufReader::with_capacity(capacity, data.take(size));
        self.tar.append_data(&mut entry, name, &mut data)?;
        match data.get_ref().limit() {
            0 => Ok(()),
            missing => Err(io::Error::other(format!("{name} ended {missing} bytes early")).into()),
        }
    }

    /// Adds a member from memory.
    pub fn add_bytes(&mut self, name: &str, data: &[u8]) -> Result<(), Error> {
        self.add(name, data.len() as u64, data)
    }

    /// Ends the archive and writes `header`, with its package version, size and hash filled in.
    pub fn finish(self, mut header: Header, identity: Identity) -> Result<W, Error> {
        let Hashed { mut output, digest, length } = match self.tar.into_inner()? {
            Body::Gzip(gzip) => gzip.finish()?,
            Body::Plain(plain) => plain.into_inner().map_err(io::Error::from)?,
        };
        let hash = digest.finish();
        header.hash[..hash.len()].copy_from_slice(&hash);
        header.package_version = self.package_version;
        header.data_size = length;

        let encode =
            |header: &Header| header.encode().map_err(|fault| Code::HeaderField.found(fault));
        if identity == Identity::Derive {
            header.uuid = [0; 16];
            header.uuid = fast_md5::digest(&encode(&header)?);
            // Version 3 of RFC 9562: derived through MD5.
            header.uuid[6] = header.uuid[6] & 0x0F | 0x30;
            header.uuid[8] = header.uuid[8] & 0x3F | 0x80;
        }
        output.seek(SeekFrom::Start(0))?;
        output.write_all(&encode(&header)?)?;
        output.flush()?;
        Ok(output)
    }
}

enum Body<W: Write> {
    Gzip(ParallelGzip<Hashed<W>>),
    Plain(BufWriter<Hashed<W>>),
}

impl<W: Write> Write for Body<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Gzip(gzip) => gzip.write(bytes),
            Self::Plain(plain) => plain.write(bytes),
        }
    }

    /// [`Writer::finish`] flushes.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Hashed<W> {
    output: W,
    digest: Digest,
    length: u64,
}

impl<W: Write> Write for Hashed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.output.write(bytes)?;
        self.digest.update(&bytes[..count]);
        self.length += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
