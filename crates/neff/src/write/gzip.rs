//! One gzip member made of chunks that are compressed side by side.
//!
//! A chunk's bytes depend on that chunk alone, so the output does not depend on the thread count.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::panic::AssertUnwindSafe;

use base::{Lane, Workers};
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Strategy};

use super::huffman;

const CHUNK_BYTES: usize = 1 << 20;
/// Each costs up to 6 MiB, and more would only wait for the thread that reads and hashes.
const MAX_CHUNKS_IN_FLIGHT: usize = 6;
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

/// A gzip writer.
pub struct ParallelGzip<W> {
    output: W,
    compressor: Compressor,
}

/// All that does not depend on the output's type, and so is compiled once.
struct Compressor {
    chunk: Vec<u8>,
    /// Each has one chunk, the oldest first. Lanes share no state that a panic could break.
    in_flight: AssertUnwindSafe<VecDeque<Lane<(), Job, io::Result<Job>>>>,
    workers: Workers,
    crc: crc32fast::Hasher,
    length: u64,
}

impl<W: Write> ParallelGzip<W> {
    /// Starts a stream.
    pub fn new(output: W) -> io::Result<Self> {
        Self::with_workers(output, Workers::available())
    }

    fn with_workers(mut output: W, workers: Workers) -> io::Result<Self> {
        output.write_all(&GZIP_HEADER)?;
        Ok(Self { output, compressor: Compressor::new(workers) })
    }

    /// Ends the stream.
    pub fn finish(mut self) -> io::Result<W> {
        self.compressor.finish(&mut self.output)?;
        Ok(self.output)
    }
}

impl<W: Write> Write for ParallelGzip<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.compressor.write(bytes, &mut self.output)
    }

    /// Flushing early would make the compressed bytes depend on when it was done.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Compressor {
    fn new(workers: Workers) -> Self {
        Self {
            chunk: Vec::with_capacity(CHUNK_BYTES),
            in_flight: AssertUnwindSafe::default(),
            workers,
            crc: crc32fast::Hasher::new(),
            length: 0,
        }
    }

    fn finish(mut self, output: &mut dyn Write) -> io::Result<()> {
        let mut last = Vec::new();
        compress(&self.chunk, &mut last)?;
        for lane in self.in_flight.iter_mut() {
            let job = lane.receive()??;
            output.write_all(&job.compressed)?;
            self.crc.combine(&job.crc);
        }
        self.crc.update(&self.chunk);
        let crc = self.crc.finalize();
        let length = self.length as u32;
        let tail = [&last[..], &LAST_BLOCK, &crc.to_le_bytes(), &length.to_le_bytes()].concat();
        output.write_all(&tail)
    }

    fn send_chunk(&mut self, output: &mut dyn Write) -> io::Result<()> {
        let is_full = self.in_flight.len() == MAX_CHUNKS_IN_FLIGHT.min(2 * self.workers.count());
        let (mut lane, mut job) = match is_full.then(|| self.in_flight.pop_front()).flatten() {
            Some(mut oldest) => oldest.receive()?.map(|job| (oldest, job))?,
            None => (self.workers.lane(1, (), |(), job: Job| job.run())?, Job::new()),
        };
        output.write_all(&job.compressed)?;
        self.crc.combine(&job.crc);
        job.chunk.clear();
        std::mem::swap(&mut job.chunk, &mut self.chunk);
        self.chunk.reserve_exact(CHUNK_BYTES);
        lane.send(job);
        self.in_flight.push_back(lane);
        Ok(())
    }

    fn write(&mut self, bytes: &[u8], output: &mut dyn Write) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(CHUNK_BYTES - self.chunk.len())];
        self.chunk.extend_from_slice(bytes);
        self.length += bytes.len() as u64;
        if self.chunk.len() == CHUNK_BYTES {
            self.send_chunk(output)?;
        }
        Ok(bytes.len())
    }
}

/// Buffers go round and round: having fresh ones paged in took a tenth of the time.
struct Job {
    chunk: Vec<u8>,
    compressed: Vec<u8>,
    /// Of the chunk. The thread that reads and hashes is the slowest, so it is spared this.
    crc: crc32fast::Hasher,
}

impl Job {
    /// With room for any output, since a buffer that grows leaves holes in its thread's heap.
    fn new() -> Self {
        let compressed = Vec::with_capacity(2 * CHUNK_BYTES);
        Self { chunk: Vec::new(), compressed, crc: crc32fast::Hasher::new() }
    }

    fn run(mut self) -> io::Result<Self> {
        self.crc.reset();
        self.crc.update(&self.chunk);
        compress(&self.chunk, &mut self.compressed).map(|()| self)
    }
}

fn compress(chunk: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
    if lacks_repeats(chunk, output)? {
        huffman::deflate(chunk, output);
        return Ok(());
    }
    deflate(chunk, Strategy::Default, output)?;
    if output.len() * MAX_RATIO < chunk.len() {
        deflate(chunk, Strategy::Fixed, output)?;
    }
    Ok(())
}

/// Whether a trial on samples shows that searching for matches gains nothing, as with weights.
fn lacks_repeats(chunk: &[u8], scratch: &mut Vec<u8>) -> io::Result<bool> {
    if chunk.len() < CHUNK_BYTES {
        return Ok(false);
    }
    let pieces = chunk.chunks(CHUNK_BYTES / 4).map(|part| &part[..TRIAL_BYTES]);
    let sample = pieces.collect::<Vec<_>>().concat();
    huffman::deflate(&sample, scratch);
    let without_matches = scratch.len();
    deflate(&sample, Strategy::Default, scratch)?;
    Ok(without_matches <= scratch.len() + TRIAL_SLACK_BYTES)
}

/// Replaces `output` with raw deflate blocks that end on a byte boundary, none of them final.
fn deflate(data: &[u8], strategy: Strategy, output: &mut Vec<u8>) -> io::Result<()> {
    let config = DeflateConfig {
        level: LEVEL,
        mem_level: 9,
        strategy,
        window_bits: -15,
        ..DeflateConfig::default()
    };
    let mut stream = Deflate::new_with_config(config);
    output.resize(zlib_rs::compress_bound(data.len()) + 64, 0);
    stream
        .compress(data, output, DeflateFlush::SyncFlush)
        .map_err(|error| io::Error::other(error.as_str()))?;
    if stream.total_in() != data.len() as u64 || stream.total_out() == output.len() as u64 {
        return Err(io::Error::other("deflate outgrew its bound"));
    }
    output.truncate(stream.total_out() as usize);
    Ok(())
}

#[test]
fn any_thread_count_gives_the_same_valid_stream() {
    use std::io::Read;

    let noise = (0..CHUNK_BYTES as u64 + 9).map(|n| (n.wrapping_pow(5) % 1_000_003) as u8);
    let data: Vec<u8> = noise.chain(std::iter::repeat_n(0, 3 * CHUNK_BYTES)).collect();
    let [one, many] = [1, 8].map(|threads| {
        let mut gzip = ParallelGzip::with_workers(Vec::new(), Workers::new(threads)).unwrap();
        gzip.write_all(&data).unwrap();
        gzip.finish().unwrap()
    });
    assert!(one == many);
    let mut back = Vec::new();
    flate2::read::GzDecoder::new(&one[..]).read_to_end(&mut back).unwrap();
    assert!(back == data);
    compress(&[0; CHUNK_BYTES], &mut back).unwrap();
    assert!(back.len() * MAX_RATIO >= CHUNK_BYTES);
}
