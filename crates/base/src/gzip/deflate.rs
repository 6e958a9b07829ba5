//! Decodes deflate's blocks, and can stop between any two symbols.

use std::io::{self, ErrorKind};

use super::bits::Bits;
use super::block;

use super::output::{self, Output};
use super::readers::Readers;
use super::steps::{NoStep, Steps};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    CutShort,
    Invalid(&'static str),
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::CutShort => Self::new(ErrorKind::UnexpectedEof, "the gzip stream is cut short"),
            Fault::Invalid(cause) => Self::other(format!("deflate decompression error: {cause}")),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Header,
    /// With the bytes that are left.
    Stored(usize),
    Symbol,
    /// Of a match with this length.
    Distance(usize),
    Nothing,
}

pub struct Decoder {
    pub next: Next,
    is_last_block: bool,
    are_codes_fixed: bool,
    steps: Box<Steps>,
    readers: Box<Readers>,
}

impl Decoder {
    pub fn new() -> Self {
        Self {
            next: Next::Header,
            is_last_block: false,
            are_codes_fixed: false,
            steps: Box::new(Steps::EMPTY),
            readers: Box::new(Readers::EMPTY),
        }
    }

    /// Goes on until the stream ends, the input reaches the bit `stop` or the output reaches `limit`.
    pub fn run(
        &mut self,
        bits: &mut Bits<'_>,
        stop: usize,
        output: &mut Output,
        limit: usize,
    ) -> Result<(), Fault> {
        while bits.position < stop && output.end < limit {
            if self.next == Next::Symbol {
                let start = bits.position;
                let length =
                    self.readers.decode(&self.steps, bits, stop, output).map_err(Fault::Invalid)?;
                self.next = length.map_or(Next::Symbol, Next::Distance);
                if bits.position > start {
                    continue;
                }
            }
            let end = output.end;
            let step = match self.next {
                Next::Header => self.header(bits),
                Next::Stored(_) if bits.rest().is_empty() => return Err(Fault::CutShort),
                Next::Stored(left) => {
                    let count = left.min(bits.rest().len()).min(limit - end);
                    output.bytes[end..][..count].copy_from_slice(&bits.rest()[..count]);
                    bits.position += 8 * count;
                    output.end = end + count;
                    Ok(self.stored(left - count))
                }
                Next::Symbol => self.symbol(bits, output),
                Next::Distance(length) => self.distance(bits, output, length),
                Next::Nothing => break,
            };
            if bits.is_overrun() {
                output.end = end;
                return Err(Fault::CutShort);
            }
            self.next = step.map_err(Fault::Invalid)?;
        }
        Ok(())
    }

    fn header(&mut self, bits: &mut Bits<'_>) -> Result<Next, &'static str> {
        self.is_last_block = bits.take(1) == 1;
        let kind = bits.take(2);
        match kind {
            0 => return Ok(self.stored(block::stored_length(bits)?)),
            1 if self.are_codes_fixed => {}
            1 => self.steps.set(block::fixed_codes()),
            2 => self.steps.set(block::dynamic_codes(bits)?),
            _ => return Err("invalid block type"),
        }
        self.are_codes_fixed = kind == 1;
        Ok(Next::Symbol)
    }

    fn stored(&self, left: usize) -> Next {
        if left > 0 { Next::Stored(left) } else { self.after_block() }
    }

    fn after_block(&self) -> Next {
        if self.is_last_block { Next::Nothing } else { Next::Header }
    }

    /// Takes what the readers do not: the end of a block or of the input, or a fault.
    fn symbol(&self, bits: &mut Bits<'_>, output: &mut Output) -> Result<Next, &'static str> {
        let ahead = bits.peek() as u32;
        match self.steps.decode(false, bits) {
            Ok(step) if step.is_within_match() => Ok(Next::Distance(step.length(ahead))),
            Ok(step) => {
                output.bytes[output.end] = step.literals()[0];
                output.end += 1;
                Ok(Next::Symbol)
            }
            Err(NoStep::EndOfBlock) => Ok(self.after_block()),
            Err(NoStep::InvalidCode) => Err("invalid literal/length code"),
        }
    }

    fn distance(
        &self,
        bits: &mut Bits<'_>,
        output: &mut Output,
        length: usize,
    ) -> Result<Next, &'static str> {
        let ahead = bits.peek() as u32;
        let step = self.steps.decode(true, bits).or(Err("invalid distance code"))?;
        let distance = step.distance(ahead);
        output.end = output::repeat(&mut output.bytes, output.floor..output.end, distance, length)?;
        Ok(Next::Symbol)
    }
}
