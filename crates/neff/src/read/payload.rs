//! The stored bytes after the header, hashed as they are read.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use base::{Lane, Workers};

use crate::digest::Digest;

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_IN_FLIGHT: usize = 16;

type Chunk = Arc<Vec<u8>>;

pub struct Payload<R> {
    source: io::Take<R>,
    size: u64,
    chunk: Chunk,
    consumed: usize,
    hasher: Lane<Digest, Chunk>,
    /// Kept here so that it is not mistaken for a fault in the archive.
    source_error: Option<io::Error>,
}

impl<R: Read> Payload<R> {
    pub fn new(source: R, size: u64, digest: Digest) -> io::Result<Self> {
        let update = |digest: &mut Digest, chunk: Chunk| digest.update(&chunk);
        let hasher = Workers::for_bytes(size).lane(CHUNKS_IN_FLIGHT, digest, update)?;
        let source = source.take(size);
        let chunk = Chunk::default();
        Ok(Self { source, size, chunk, consumed: 0, hasher, source_error: None })
    }

    /// Reads the rest. Returns how many bytes there were, and their hash.
    pub fn finish(mut self) -> io::Result<(u64, Vec<u8>)> {
        while self.next_chunk() {}
        if let Some(error) = self.source_error {
            return Err(error);
        }
        Ok((self.size - self.source.limit(), self.hasher.finish().finish()))
    }

    /// Whether there was anything more to read.
    fn next_chunk(&mut self) -> bool {
        let mut chunk = Vec::with_capacity(self.source.limit().min(CHUNK_BYTES as u64) as usize);
        if self.source_error.is_none() {
            let read = self.source.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
            self.source_error = read.err();
        }
        self.chunk = Arc::new(chunk);
        self.consumed = 0;
        self.hasher.send(Arc::clone(&self.chunk));
        !self.chunk.is_empty()
    }
}

impl<R: Read> BufRead for Payload<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.chunk.len() {
            self.next_chunk();
        }
        Ok(&self.chunk[self.consumed..])
    }

    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

impl<R: Read> Read for Payload<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
