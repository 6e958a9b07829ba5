//! The threads that guess at the chunks ahead, and when that is worth their while.

use std::collections::VecDeque;
use std::io;

use super::guess::{Guess, MAX_EXPANSION};
use super::input::Chunk;
use super::output::WINDOW_BYTES;
use crate::{Lane, Workers};

/// With more, the thread that confirms their guesses is the slowest.
const MAX_THREADS: usize = 6;

/// How the input is cut up. Nothing but the speed depends on it.
#[derive(Clone, Copy)]
pub struct Pace {
    pub workers: Workers,
    pub serial_bytes: usize,
    pub guess_bytes: usize,
    /// Whether to guess even where that will not pay.
    pub is_eager: bool,
}

impl Pace {
    pub fn usual(workers: Workers) -> Self {
        let workers = workers.at_most(MAX_THREADS);
        Self { workers, serial_bytes: 128 << 10, guess_bytes: 2 << 20, is_eager: false }
    }
}

/// A job is a chunk and a buffer to use again.
type Guesser = Lane<(), (Chunk, Vec<u8>), Option<Guess>>;

/// A chunk that is being guessed at.
struct Sent {
    chunk: Chunk,
    lane: usize,
}

pub struct Guessers {
    pub pace: Pace,
    lanes: Vec<Guesser>,
    ahead: VecDeque<Sent>,
    /// Guesses since the last one that was of use. Each doubles the pause before the next.
    unused: u32,
    /// An offset in the stream.
    resumes_at: u64,
    spare: Vec<u8>,
    /// The bytes of output that were taken from guesses.
    pub gained: usize,
}

impl Guessers {
    pub fn new(pace: Pace) -> Self {
        Self {
            pace,
            lanes: Vec::new(),
            ahead: VecDeque::new(),
            unused: 0,
            resumes_at: pace.guess_bytes as u64 / 4,
            spare: Vec::new(),
            gained: 0,
        }
    }

    /// Whether they want another chunk, now that `taken` bytes up to `offset` have given `made`.
    /// Stored blocks are copied faster than a guess is found, and a short piece says little.
    pub fn want_more(&self, offset: u64, taken: usize, made: usize) -> bool {
        let pays = offset >= self.resumes_at
            && made >= WINDOW_BYTES
            && (taken + taken / 64..MAX_EXPANSION * taken).contains(&made);
        let Pace { workers, is_eager, .. } = self.pace;
        (pays && workers != Workers::INLINE || is_eager) && self.ahead.len() <= workers.count()
    }

    pub fn newest(&self) -> Option<&Chunk> {
        self.ahead.back().map(|last| &last.chunk)
    }

    pub fn push(&mut self, chunk: Chunk) -> io::Result<()> {
        let lane = self.ahead.back().map_or(0, |last| (last.lane + 1) % self.pace.workers.count());
        if lane == self.lanes.len() {
            let guess = |(): &mut (), (chunk, spare)| Guess::of(&chunk, spare);
            self.lanes.push(self.pace.workers.lane(2, (), guess)?);
        }
        self.lanes[lane].send((chunk.clone(), std::mem::take(&mut self.spare)));
        self.ahead.push_back(Sent { chunk, lane });
        Ok(())
    }

    /// Waits for the oldest chunk, which starts at `offset`.
    pub fn pop(&mut self, offset: u64) -> Option<(Chunk, Option<Guess>)> {
        let Sent { chunk, lane } = self.ahead.pop_front()?;
        self.unused = (self.unused + 1).min(u32::BITS);
        self.resumes_at = offset + ((self.pace.guess_bytes as u64) << self.unused);
        Some((chunk, self.lanes[lane].receive().ok().flatten()))
    }

    /// Notes that a guess gave `gained` bytes, and keeps a buffer for the next.
    pub fn reward(&mut self, gained: usize, spare: Vec<u8>) {
        self.unused = 0;
        self.resumes_at = 0;
        self.spare = spare;
        self.gained += gained;
    }
}
