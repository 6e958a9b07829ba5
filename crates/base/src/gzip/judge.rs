//! Holds [`Gunzip`] to zlib-rs, for the tests and the fuzzer.

use std::io::{self, Read};

use flate2::{Decompress, FlushDecompress, Status};

use super::deflate::Fault;
use super::{Gunzip, MAGIC, Pace};
use crate::Workers;

const WINDOW_BITS: u8 = 15;

/// Inflates `stream` serially and with a guess at every `chunk_bytes`, and panics unless both give
/// the bytes, the fault and the padding of zlib-rs. Returns how many bytes came from guesses.
pub fn compare(stream: &[u8], workers: Workers, chunk_bytes: usize) -> usize {
    let mut expected = Vec::new();
    let ending = zlib(stream, &mut expected).map_err(|error| error.to_string());
    let eager =
        Pace { workers, serial_bytes: chunk_bytes, guess_bytes: chunk_bytes, is_eager: true };
    let gains = [Pace::usual(Workers::INLINE), eager].map(|pace| {
        let mut gunzip = Gunzip::at_pace(stream, pace);
        let mut found = Vec::new();
        let read = gunzip.read_to_end(&mut found);
        let gained = gunzip.input.guessers.gained;
        let padding = read.and_then(|_| Ok(gunzip.padding()?.bytes));
        assert_eq!(padding.map_err(|error| error.to_string()), ending);
        assert!(found == expected, "{} bytes for {}", found.len(), expected.len());
        gained
    });
    gains[1]
}

/// Returns the length of the padding.
fn zlib(mut stream: &[u8], content: &mut Vec<u8>) -> io::Result<u64> {
    let mut member = Decompress::new_gzip(WINDOW_BITS);
    let mut buffer = vec![0; 1 << 16];
    loop {
        let taken_before = member.total_in();
        let made_before = member.total_out();
        let status = member.decompress(stream, &mut buffer, FlushDecompress::None);
        let taken = member.total_in() - taken_before;
        let made = member.total_out() - made_before;
        stream = &stream[taken as usize..];
        content.extend_from_slice(&buffer[..made as usize]);
        match status? {
            Status::StreamEnd if stream.starts_with(&MAGIC) || stream == &MAGIC[..1] => {
                member = Decompress::new_gzip(WINDOW_BITS);
            }
            Status::StreamEnd => return Ok(stream.len() as u64),
            _ if taken + made == 0 => return Err(Fault::CutShort.into()),
            _ => {}
        }
    }
}
