//! Reads on this thread while another parses or writes, so that inflating does not wait for it.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::thread;

use super::{Workers, joined};

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_IN_FLIGHT: usize = 8;

impl Workers {
    /// Has `consume` read `source`, which may be read further than `consume` goes.
    pub fn relay<T: Send>(
        self,
        mut source: impl Read,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<T> + Send,
    ) -> io::Result<T> {
        if self == Self::INLINE {
            return consume(&mut source);
        }
        let mut result = None;
        feed(&mut source, Box::new(|relayed| result = Some(consume(relayed))))?;
        result.expect("the consumer has run to its end")
    }
}

type Consumer<'a> = Box<dyn FnOnce(&mut dyn Read) + Send + 'a>;

/// Not generic, so that the threads and channels are compiled once for all callers.
fn feed(source: &mut dyn Read, consume: Consumer<'_>) -> io::Result<()> {
    thread::scope(|scope| {
        let (sender, chunks) = sync_channel(CHUNKS_IN_FLIGHT);
        let (used, spare) = channel();
        let relayed = Relayed { chunks, used, current: Cursor::default() };
        let consumer = thread::Builder::new().spawn_scoped(scope, || consume(&mut { relayed }))?;
        loop {
            let mut chunk = spare.try_recv().unwrap_or_default();
            chunk.resize(CHUNK_BYTES, 0);
            let count = fill(source, &mut chunk)?;
            chunk.truncate(count);
            if count == 0 || sender.send(chunk).is_err() {
                break;
            }
        }
        drop(sender);
        joined(consumer.join());
        Ok(())
    })
}

/// Reads until `buffer` is full or `source` has ended. Unlike `read_to_end`, it zeroes nothing.
fn fill(source: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match source.read(&mut buffer[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}

struct Relayed {
    chunks: Receiver<Vec<u8>>,
    used: Sender<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl Read for Relayed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            let next = Cursor::new(self.chunks.recv().unwrap_or_default());
            _ = self.used.send(std::mem::replace(&mut self.current, next).into_inner());
        }
        self.current.read(buffer)
    }
}

#[test]
fn the_consumer_sees_every_byte_or_stops_early() {
    let data: Vec<u8> = (0..5_000_001_u32).map(|n| (n % 251) as u8).collect();
    for wanted in [10, data.len()] {
        let seen = Workers::new(2).relay(&data[..], |source| {
            let mut seen = Vec::new();
            source.take(wanted as u64).read_to_end(&mut seen).map(|_| seen)
        });
        assert!(seen.unwrap() == data[..wanted]);
    }
}
