//! Undoes gzip if the bytes have it, as the runtime does whatever the package version says.

use std::io::{self, BufRead, Read};

use flate2::{Decompress, FlushDecompress, Status};

use crate::Code;

const GZIP_FIRST_BYTE: u8 = 0x1F;
/// Small archives may expand by any ratio.
const FREE_BYTES: u64 = 16 << 20;

enum State {
    Plain,
    Gzip(Decompress),
    /// The last gzip member has ended; what follows should be padding.
    Ended,
}

pub struct Inflate<R> {
    source: R,
    state: State,
    max_expansion: u64,
    bytes_in: u64,
    bytes_out: u64,
}

impl<R: BufRead> Inflate<R> {
    pub fn new(mut source: R, max_expansion: u64) -> io::Result<Self> {
        let state = match source.fill_buf()? {
            [GZIP_FIRST_BYTE, ..] => State::Gzip(Decompress::new_gzip(15)),
            _ => State::Plain,
        };
        Ok(Self { source, state, max_expansion, bytes_in: 0, bytes_out: 0 })
    }

    pub fn is_compressed(&self) -> bool {
        !matches!(self.state, State::Plain)
    }

    pub fn bytes_out(&self) -> u64 {
        self.bytes_out
    }

    /// Once all is read: the length of what follows the gzip stream, and whether it is all zeros.
    pub fn padding(mut self) -> io::Result<(u64, bool)> {
        let (mut length, mut zeros) = (0, true);
        loop {
            let rest = self.source.fill_buf()?;
            let count = rest.len();
            if count == 0 {
                return Ok((length, zeros));
            }
            zeros &= rest.iter().all(|&byte| byte == 0);
            length += count as u64;
            self.source.consume(count);
        }
    }

    fn step(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let stream = match &mut self.state {
                State::Plain => return self.source.read(buffer),
                State::Gzip(stream) if !buffer.is_empty() => stream,
                _ => return Ok(0),
            };
            let input = self.source.fill_buf()?;
            let before = (stream.total_in(), stream.total_out());
            let status = stream.decompress(input, buffer, FlushDecompress::None)?;
            let (taken, made) = (stream.total_in() - before.0, stream.total_out() - before.1);
            self.source.consume(taken as usize);
            self.bytes_in += taken;
            if status == Status::StreamEnd {
                self.state = match self.source.fill_buf()? {
                    [GZIP_FIRST_BYTE] | [GZIP_FIRST_BYTE, 0x8B, ..] => {
                        State::Gzip(Decompress::new_gzip(15))
                    }
                    _ => State::Ended,
                };
            } else if taken + made == 0 {
                return Err(io::Error::other("the gzip stream is cut short"));
            }
            if made > 0 {
                return Ok(made as usize);
            }
        }
    }
}

impl<R: BufRead> Read for Inflate<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.step(buffer)?;
        self.bytes_out += count as u64;
        let allowed = self.bytes_in.saturating_mul(self.max_expansion).saturating_add(FREE_BYTES);
        if self.is_compressed() && self.bytes_out > allowed {
            return Err(io::Error::other(Code::LimitExpansion.found(format!(
                "{} stored bytes inflate to {}, past the expansion limit of {} to 1",
                self.bytes_in, self.bytes_out, self.max_expansion
            ))));
        }
        Ok(count)
    }
}
