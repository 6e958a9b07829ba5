//! Reads gzip: any number of members, and then padding.
//!
//! The bytes and the faults are zlib-rs's, on every input. The decoder is npukit's own for speed on
//! weights, and so that other threads can start in the middle of a stream.

mod batch;
mod bits;
mod block;
mod codes;
mod deflate;
mod guess;
mod guessers;
mod input;
pub mod judge;
mod member;
mod output;
mod readers;
mod steps;
#[cfg(test)]
mod tests;

use std::io::{self, Read};

use bits::Bits;
pub use bits::with_quick_shifts;
use deflate::{Decoder, Fault, Next};
use flate2::Crc;
use guess::Guess;
use guessers::Pace;
use input::Input;
use output::{Output, WINDOW_BYTES};
use readers::SLACK_BYTES;

use crate::Workers;

/// What a gzip member starts with.
pub const MAGIC: [u8; 2] = [0x1F, 0x8B];
/// Small files may expand by any ratio.
const FREE_BYTES: u64 = 16 << 20;
/// What is decoded at a time.
const PIECE_BYTES: usize = 64 << 10;
/// The output is moved back to its start once it is this long.
const OUTPUT_BYTES: usize = WINDOW_BYTES + 3 * PIECE_BYTES;

/// Inflates a gzip stream. One that is cut short ends in [`io::ErrorKind::UnexpectedEof`].
pub struct Gunzip<R: ?Sized> {
    stage: Stage,
    decoder: Decoder,
    output: Output,
    /// How much of the output has been read.
    delivered: usize,
    /// Of the member so far.
    content: Crc,
    /// Last, so that a `Gunzip<R>` can be used as a `Gunzip<dyn Read>`.
    input: Input<R>,
}

#[derive(Clone, Copy)]
enum Stage {
    Header,
    Blocks,
    /// It waits until the bytes that came before it have been delivered.
    Failed(Fault),
    Ended,
}

/// What follows the last member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Padding {
    /// Its length.
    pub bytes: u64,
    /// Whether any byte of it is not zero.
    pub has_data: bool,
}

impl<R: Read> Gunzip<R> {
    /// `source` is at the first byte of a member, and is read ahead. Threads start only once a
    /// stream turns out to be long, and of a kind that they help with.
    pub fn new(source: R, workers: Workers) -> Self {
        Self::at_pace(source, Pace::usual(workers))
    }

    fn at_pace(source: R, pace: Pace) -> Self {
        let bytes = vec![0; OUTPUT_BYTES + PIECE_BYTES + SLACK_BYTES];
        Self {
            input: Input::new(source, pace),
            stage: Stage::Header,
            decoder: Decoder::new(),
            output: Output { bytes, floor: 0, end: WINDOW_BYTES },
            delivered: WINDOW_BYTES,
            content: Crc::new(),
        }
    }

    /// The compressed bytes decoded so far.
    pub fn bytes_in(&self) -> u64 {
        self.input.consumed()
    }

    /// Reads what is left of the source once the stream has ended.
    pub fn padding(mut self) -> io::Result<Padding> {
        Gunzip::<dyn Read>::read_padding(&mut self)
    }
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Gunzip::<dyn Read>::inflate(self, buffer)
    }
}

/// These are compiled once, whatever the source is. It is read in large chunks.
impl Gunzip<dyn Read + '_> {
    fn read_padding(&mut self) -> io::Result<Padding> {
        let mut padding = Padding::default();
        loop {
            let rest = self.input.bytes();
            let count = rest.len();
            if count == 0 {
                return self.input.failure.take().map_or(Ok(padding), Err);
            }
            padding.has_data |= rest.iter().any(|&byte| byte != 0);
            padding.bytes += count as u64;
            self.input.position += 8 * count;
        }
    }

    fn start_member(&mut self) -> Result<Stage, Fault> {
        member::skip_header(&mut self.input)?;
        self.decoder.next = Next::Header;
        self.output.floor = self.output.end;
        self.content.reset();
        Ok(Stage::Blocks)
    }

    fn end_member(&mut self) -> Result<Stage, Fault> {
        member::check_trailer(&mut self.input, &self.content)?;
        let has_failed = self.input.bytes().is_empty() && self.input.failure.is_some();
        let next = self.input.bytes();
        let goes_on = has_failed || next.starts_with(&MAGIC) || next == &MAGIC[..1];
        Ok(if goes_on { Stage::Header } else { Stage::Ended })
    }

    /// Jumps to the end of the chunk's guess, if that has been confirmed.
    fn take_guess(&mut self) -> Option<()> {
        self.delivered = self.input.guess.as_ref()?.confirmed_from(&self.output)?;
        let Guess { stop, decoder, output, .. } = self.input.guess.take()?;
        self.input.position = stop;
        self.decoder = decoder;
        let old = std::mem::replace(&mut self.output, output);
        self.input.guessers.reward(self.output.end - self.delivered, old.bytes);
        Some(())
    }

    fn decode_piece(&mut self) -> Result<(), Fault> {
        let Self { input, decoder, output, .. } = self;
        if output.end > OUTPUT_BYTES {
            let passed = output.end - WINDOW_BYTES;
            output.bytes.copy_within(passed..output.end, 0);
            output.floor = output.floor.saturating_sub(passed);
            output.end = WINDOW_BYTES;
        }
        self.delivered = output.end;

        // The decoder stops where a guess starts, to see whether a block starts there too.
        let mut stop = input.chunk.stop();
        if let Some(guess) = &mut input.guess {
            if guess.start > input.position {
                stop = guess.start;
            } else if guess.start == input.position && decoder.next == Next::Header {
                guess.followed = Some(0);
            }
        }
        let mut bits = Bits { bytes: &input.chunk.bytes, position: input.position };
        let result = decoder.run(&mut bits, stop, output, output.end + PIECE_BYTES);
        input.position = bits.position;
        if let Some(followed) = input.guess.as_mut().and_then(|guess| guess.followed.as_mut()) {
            *followed += output.end - self.delivered;
        }
        result
    }

    fn inflate(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.delivered == self.output.end {
            let next = match self.stage {
                Stage::Header => self.start_member(),
                Stage::Blocks if self.decoder.next == Next::Nothing => self.end_member(),
                Stage::Blocks => {
                    self.input.settle();
                    let before = self.input.consumed();
                    let result = self.take_guess().map_or_else(|| self.decode_piece(), Ok);
                    let piece = &self.output.bytes[self.delivered..self.output.end];
                    self.input.guess_ahead(before, piece.len())?;
                    self.content.update(piece);
                    result.map(|()| Stage::Blocks)
                }
                Stage::Failed(fault) => {
                    let failure = self.input.failure.take_if(|_| matches!(fault, Fault::CutShort));
                    return Err(failure.unwrap_or(fault.into()));
                }
                Stage::Ended => break,
            };
            self.stage = next.unwrap_or_else(Stage::Failed);
        }
        let count = (&self.output.bytes[self.delivered..self.output.end]).read(buffer)?;
        self.delivered += count;
        Ok(count)
    }
}

/// Fails, with the figures, once `stored` bytes have inflated by more than `limit` to 1.
pub fn check_expansion(stored: u64, inflated: u64, limit: u64) -> Result<(), String> {
    if inflated <= stored.saturating_mul(limit).saturating_add(FREE_BYTES) {
        return Ok(());
    }
    Err(format!(
        "{stored} stored bytes inflate to {inflated}, past the expansion limit of {limit} to 1"
    ))
}
