//! One gzip member made of chunks that are compressed side by side.
//!
//! A chunk's bytes depend on that chunk alone, so the output does not depend on the thread count.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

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

pub struct ParallelGzip<W> {
    output: W,
    chunk: Vec<u8>,
    /// Each has one chunk, the oldest first.
    in_flight: VecDeque<Worker>,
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
            self.send_chunk()?;
        }
        Ok(bytes.len())
    }

    pub fn finish(mut self) -> io::Result<W> {
        let mut last = Vec::new();
        compress(&self.chunk, &mut last)?;
        for worker in &self.in_flight {
            self.output.write_all(&worker.wait()?.compressed)?;
        }
        let (crc, length) = (self.crc.finalize(), self.length as u32);
        let tail = [&last[..], &LAST_BLOCK, &crc.to_le_bytes(), &length.to_le_bytes()].concat();
        self.output.write_all(&tail)?;
        Ok(self.output)
    }

    fn send_chunk(&mut self) -> io::Result<()> {
        let is_full = self.in_flight.len() == self.max_in_flight;
        let (worker, mut job) = match is_full.then(|| self.in_flight.pop_front()).flatten() {
            Some(oldest) => oldest.wait().map(|job| (oldest, job))?,
            None => (Worker::spawn()?, Job::default()),
        };
        self.output.write_all(&job.compressed)?;
        job.chunk.clear();
        std::mem::swap(&mut job.chunk, &mut self.chunk);
        self.chunk.reserve_exact(CHUNK_BYTES);
        worker.jobs.send(job).map_err(io::Error::other)?;
        self.in_flight.push_back(worker);
        Ok(())
    }
}

/// Buffers go round and round: having fresh ones paged in took a tenth of the time.
#[derive(Default)]
struct Job {
    chunk: Vec<u8>,
    compressed: Vec<u8>,
}

/// A thread that ends when this is dropped.
struct Worker {
    jobs: Sender<Job>,
    results: Receiver<io::Result<Job>>,
}

impl Worker {
    fn spawn() -> io::Result<Self> {
        let ((jobs, inbox), (outbox, results)) = (channel::<Job>(), channel());
        thread::Builder::new().spawn(move || {
            for mut job in inbox {
                _ = outbox.send(compress(&job.chunk, &mut job.compressed).map(|()| job));
            }
        })?;
        Ok(Self { jobs, results })
    }

    fn wait(&self) -> io::Result<Job> {
        self.results.recv().map_err(io::Error::other)?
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
    compress(&[0; CHUNK_BYTES], &mut back).unwrap();
    assert!(back.len() * MAX_RATIO >= CHUNK_BYTES);
}
