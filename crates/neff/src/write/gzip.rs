//! One gzip member made of chunks that are compressed side by side.
//!
//! A chunk's bytes depend on that chunk alone, so the output does not depend on the thread count.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::thread::{self, JoinHandle};

use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Strategy};

use super::huffman;

const CHUNK_BYTES: usize = 1 << 20;
/// Each chunk in flight holds about 2.5 MiB.
const MAX_CHUNKS_IN_FLIGHT: usize = 12;
/// No name, no time, "Unix".
const GZIP_HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 3];
/// An empty final block with fixed codes.
const LAST_BLOCK: [u8; 2] = [3, 0];

/// zlib-rs's level 1 has fixed codes only, and expands bfloat16 weights.
const LEVEL: i32 = 2;
const TRIAL_BYTES: usize = 4 << 10;
/// zlib writes a block's table more tightly, which matters in a trial and not in a whole chunk.
const TRIAL_SLACK_BYTES: usize = 100;
/// Staying below this keeps a file of zeros inside the readers' default expansion limit.
const MAX_RATIO: usize = 250;

pub struct ParallelGzip<W> {
    output: W,
    chunk: Vec<u8>,
    in_flight: VecDeque<JoinHandle<io::Result<Vec<u8>>>>,
    max_in_flight: usize,
    crc: crc32fast::Hasher,
    length: u64,
}

impl<W: Write> ParallelGzip<W> {
    pub fn new(output: W) -> io::Result<Self> {
        Self::with_threads(output, 2 * thread::available_parallelism().map_or(1, usize::from))
    }

    fn with_threads(mut output: W, threads: usize) -> io::Result<Self> {
        output.write_all(&GZIP_HEADER)?;
        Ok(Self {
            output,
            chunk: Vec::with_capacity(CHUNK_BYTES),
            in_flight: VecDeque::new(),
            max_in_flight: threads.min(MAX_CHUNKS_IN_FLIGHT),
            crc: crc32fast::Hasher::new(),
            length: 0,
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(CHUNK_BYTES - self.chunk.len())];
        self.chunk.extend_from_slice(bytes);
        self.crc.update(bytes);
        self.length += bytes.len() as u64;
        if self.chunk.len() == CHUNK_BYTES {
            self.drain_to(self.max_in_flight - 1)?;
            let chunk = std::mem::replace(&mut self.chunk, Vec::with_capacity(CHUNK_BYTES));
            self.in_flight.push_back(thread::Builder::new().spawn(move || compress(&chunk))?);
        }
        Ok(bytes.len())
    }

    pub fn finish(mut self) -> io::Result<W> {
        let last = compress(&self.chunk)?;
        self.drain_to(0)?;
        let (crc, length) = (self.crc.finalize(), self.length as u32);
        let tail = [&last[..], &LAST_BLOCK, &crc.to_le_bytes(), &length.to_le_bytes()].concat();
        self.output.write_all(&tail)?;
        Ok(self.output)
    }

    fn drain_to(&mut self, left: usize) -> io::Result<()> {
        for thread in self.in_flight.drain(..self.in_flight.len().saturating_sub(left)) {
            let compressed = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            self.output.write_all(&compressed?)?;
        }
        Ok(())
    }
}

fn compress(chunk: &[u8]) -> io::Result<Vec<u8>> {
    if lacks_repeats(chunk)? {
        return Ok(huffman::deflate(chunk));
    }
    let compressed = deflate(chunk, Strategy::Default)?;
    if compressed.len() * MAX_RATIO < chunk.len() {
        return deflate(chunk, Strategy::Fixed);
    }
    Ok(compressed)
}

/// Whether a trial on samples shows that searching for matches gains nothing, as with weights.
fn lacks_repeats(chunk: &[u8]) -> io::Result<bool> {
    let pieces = chunk.chunks(CHUNK_BYTES / 4).map(|part| &part[..part.len().min(TRIAL_BYTES)]);
    let sample = pieces.collect::<Vec<_>>().concat();
    Ok(chunk.len() == CHUNK_BYTES
        && huffman::deflate(&sample).len()
            <= deflate(&sample, Strategy::Default)?.len() + TRIAL_SLACK_BYTES)
}

/// Raw deflate blocks that end on a byte boundary, none of them final.
fn deflate(data: &[u8], strategy: Strategy) -> io::Result<Vec<u8>> {
    let config = DeflateConfig {
        level: LEVEL,
        mem_level: 9,
        strategy,
        window_bits: -15,
        ..DeflateConfig::default()
    };
    let mut stream = Deflate::new_with_config(config);
    let mut output = vec![0; zlib_rs::compress_bound(data.len()) + 64];
    stream
        .compress(data, &mut output, DeflateFlush::SyncFlush)
        .map_err(|error| io::Error::other(error.as_str()))?;
    if stream.total_in() != data.len() as u64 || stream.total_out() == output.len() as u64 {
        return Err(io::Error::other("deflate outgrew its bound"));
    }
    output.truncate(stream.total_out() as usize);
    Ok(output)
}

#[test]
fn any_thread_count_gives_the_same_valid_stream() {
    use std::io::Read;

    let noise = (0..CHUNK_BYTES as u64 + 9).map(|n| (n.wrapping_pow(5) % 1_000_003) as u8);
    let data: Vec<u8> = noise.chain(std::iter::repeat_n(0, 3 * CHUNK_BYTES)).collect();
    let [one, many] = [1, 8].map(|threads| {
        let mut gzip = ParallelGzip::with_threads(Vec::new(), threads).unwrap();
        let mut rest = &data[..];
        while !rest.is_empty() {
            rest = &rest[gzip.write(rest).unwrap()..];
        }
        gzip.finish().unwrap()
    });
    assert!(one == many);
    let mut back = Vec::new();
    flate2::read::GzDecoder::new(&one[..]).read_to_end(&mut back).unwrap();
    assert!(back == data);
    assert!(compress(&[0; CHUNK_BYTES]).unwrap().len() * MAX_RATIO >= CHUNK_BYTES);
}
