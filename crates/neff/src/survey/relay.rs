//! Reads on this thread while another parses, so that inflating and parsing overlap.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_IN_FLIGHT: usize = 8;
/// Below this, starting a thread costs more than it saves.
const THREAD_THRESHOLD: u64 = 1 << 20;

/// Has `parse` read `source`, which has `size` bytes. It may be read further than `parse` goes.
pub fn relay<T: Send>(
    mut source: impl Read,
    size: u64,
    parse: impl FnOnce(&mut dyn Read) -> io::Result<T> + Send,
) -> io::Result<T> {
    if size < THREAD_THRESHOLD {
        return parse(&mut source);
    }
    thread::scope(|scope| {
        let (sender, chunks) = sync_channel(CHUNKS_IN_FLIGHT);
        let parser = scope.spawn(|| parse(&mut Relayed { chunks, current: Cursor::default() }));
        loop {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            let count = source.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
            if count == 0 || sender.send(chunk).is_err() {
                break;
            }
        }
        drop(sender);
        parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

struct Relayed {
    chunks: Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl Read for Relayed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::new(self.chunks.recv().unwrap_or_default());
        }
        self.current.read(buffer)
    }
}

#[test]
fn the_parser_sees_every_byte_or_stops_early() {
    let data: Vec<u8> = (0..5_000_001_u32).map(|n| (n % 251) as u8).collect();
    for wanted in [10, data.len()] {
        let seen = relay(&data[..], data.len() as u64, |source| {
            let mut seen = Vec::new();
            source.take(wanted as u64).read_to_end(&mut seen).map(|_| seen)
        });
        assert!(seen.unwrap() == data[..wanted]);
    }
}
