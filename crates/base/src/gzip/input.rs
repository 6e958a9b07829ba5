//! The compressed bytes, in chunks that overlap.

use std::io::{self, Read};
use std::sync::Arc;

use super::guess::Guess;
use super::guessers::{Guessers, Pace};

/// A chunk starts with this much of the one before it, which is more than a block's header takes.
const OVERLAP_BYTES: usize = 1024;

#[derive(Clone, Default)]
pub struct Chunk {
    pub bytes: Arc<Vec<u8>>,
    is_last: bool,
}

impl Chunk {
    /// The bit from which the next chunk takes over.
    pub fn stop(&self) -> usize {
        if self.is_last { usize::MAX } else { 8 * self.bytes.len().saturating_sub(OVERLAP_BYTES) }
    }
}

pub struct Input<R: ?Sized> {
    /// What ended the source early. It waits until the bytes before it have been used.
    pub failure: Option<io::Error>,
    pub chunk: Chunk,
    /// In bits, within the chunk.
    pub position: usize,
    /// Where the chunk starts in the stream.
    offset: u64,
    /// For the chunk, if one was made.
    pub guess: Option<Guess>,
    pub guessers: Guessers,
    source: R,
}

impl<R> Input<R> {
    pub fn new(source: R, pace: Pace) -> Self {
        let chunk = Chunk::default();
        let guessers = Guessers::new(pace);
        Self { source, failure: None, chunk, position: 0, offset: 0, guess: None, guessers }
    }
}

impl<R: ?Sized> Input<R> {
    /// The bytes of the stream before the position.
    pub fn consumed(&self) -> u64 {
        self.offset + self.position.div_ceil(8).min(self.chunk.bytes.len()) as u64
    }
}

impl Input<dyn Read + '_> {
    /// Moves on to the chunk that is in charge of the position.
    pub fn settle(&mut self) {
        while self.position >= self.chunk.stop() {
            let passed = self.chunk.stop();
            self.position -= passed;
            self.offset += passed as u64 / 8;
            let guessed = self.guessers.pop(self.offset);
            (self.chunk, self.guess) =
                guessed.unwrap_or_else(|| (self.read_chunk(self.guessers.pace.serial_bytes), None));
        }
    }

    /// Some of what comes next, from a whole byte. It is empty only at the end.
    pub fn bytes(&mut self) -> &[u8] {
        self.position = self.position.next_multiple_of(8);
        self.settle();
        &self.chunk.bytes[self.position / 8..]
    }

    /// Keeps the guessers busy, if what came since `before`, and has `made` so much, suits them.
    pub fn guess_ahead(&mut self, before: u64, made: usize) -> io::Result<()> {
        let now = self.consumed();
        while !self.newest().is_last && self.guessers.want_more(now, (now - before) as usize, made)
        {
            let chunk = self.read_chunk(self.guessers.pace.guess_bytes);
            self.guessers.push(chunk)?;
        }
        Ok(())
    }

    fn newest(&self) -> &Chunk {
        self.guessers.newest().unwrap_or(&self.chunk)
    }

    fn read_chunk(&mut self, count: usize) -> Chunk {
        let mut bytes = Vec::with_capacity(OVERLAP_BYTES + count);
        let before = self.newest();
        bytes.extend_from_slice(&before.bytes[before.stop() / 8..]);
        let read = (&mut self.source).take(count as u64).read_to_end(&mut bytes);
        let is_last = !read.as_ref().is_ok_and(|&read| read == count);
        self.failure = read.err();
        Chunk { bytes: bytes.into(), is_last }
    }
}
