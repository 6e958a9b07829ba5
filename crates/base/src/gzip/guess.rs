//! Decodes a chunk from the middle of a stream, before what precedes it is known.
//!
//! A guess starts at what looks like a block, with zeros for a window. Matches carry the wrong bytes
//! along, but in data with many literals they die out. The serial decoder confirms it in two steps.
//! It must reach a block at that very bit, so the guess has read the right symbols. And it goes on
//! until a whole window of its output equals the guess's, from where the two cannot differ.

use super::bits::Bits;
use super::block;
use super::deflate::Decoder;
use super::input::Chunk;
use super::output::{Output, WINDOW_BYTES};
use super::readers::SLACK_BYTES;

/// Data that expands more is mostly matches, which keep wrong bytes alive.
pub const MAX_EXPANSION: usize = 3;
/// Compressors end a block sooner than this.
const SEARCH_BYTES: usize = 256 << 10;
/// The serial decoder goes on in a guess's buffer.
const MIN_ROOM_BYTES: usize = super::OUTPUT_BYTES + super::PIECE_BYTES;

pub struct Guess {
    /// The bits of the chunk that it has decoded.
    pub start: usize,
    pub stop: usize,
    pub decoder: Decoder,
    pub output: Output,
    /// What the serial decoder has made since it met the start.
    pub followed: Option<usize>,
}

impl Guess {
    /// `spare` is a buffer to use again.
    pub fn of(chunk: &Chunk, spare: Vec<u8>) -> Option<Self> {
        let start =
            block::find(&chunk.bytes, chunk.stop().min(8 * SEARCH_BYTES.min(chunk.bytes.len())))?;
        let limit = WINDOW_BYTES + (MAX_EXPANSION * chunk.bytes.len()).max(MIN_ROOM_BYTES);
        let mut bytes =
            if spare.len() < limit + SLACK_BYTES { vec![0; limit + SLACK_BYTES] } else { spare };
        bytes[..WINDOW_BYTES].fill(0);
        let mut output = Output { bytes, floor: 0, end: WINDOW_BYTES };
        let mut decoder = Decoder::new();
        let mut bits = Bits { bytes: &chunk.bytes, position: start };
        decoder.run(&mut bits, chunk.stop(), &mut output, limit).ok()?;
        Some(Self { start, stop: bits.position, decoder, output, followed: None })
    }

    /// Where in its output the serial decoder is, if all from there on is right.
    pub fn confirmed_from(&self, serial: &Output) -> Option<usize> {
        let start = serial.end - WINDOW_BYTES;
        let end = WINDOW_BYTES + self.followed?;
        let window = self.output.bytes[..self.output.end].get(end - WINDOW_BYTES..end)?;
        (start >= serial.floor && *window == serial.bytes[start..serial.end]).then_some(end)
    }
}
