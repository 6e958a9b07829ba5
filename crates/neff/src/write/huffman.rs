//! Deflate blocks of literals alone, for data without repeats.
//!
//! zlib-rs has this as a strategy, but queues each byte as a symbol and builds a tree every 16 KiB.
//! That took two thirds of the time to pack bfloat16 weights.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use base::gzip::with_quick_shifts;

/// A block's table takes 140 bytes.
const BLOCK_BYTES: usize = 128 << 10;
/// More than that table, and the bytes that the last store writes past the end.
const OVERHEAD_BYTES: usize = 256;
/// The 256 literals, and the end of the block.
const SYMBOLS: usize = 257;
const MAX_CODE_BITS: u8 = 15;

/// Replaces `output` with raw deflate blocks that end on a byte boundary, none of them final.
pub fn deflate(data: &[u8], output: &mut Vec<u8>) {
    let mut bits = Bits { bytes: output, length: 0, pending: 0, count: 0 };
    for block in data.chunks(BLOCK_BYTES) {
        bits = with_quick_shifts(
            #[inline(always)]
            || write_block(block, bits),
        );
    }
    // An empty stored block, whose lengths start at the next byte.
    bits.make_room(0);
    bits.push(0, 3);
    bits.push(0, (8 - bits.count) % 8);
    bits.push(0xFFFF_0000, 32);
    bits.bytes.truncate(bits.length);
}

/// `bits` comes by value, so that its fields can stay in registers.
#[inline(always)]
fn write_block<'a>(block: &[u8], mut bits: Bits<'a>) -> Bits<'a> {
    let counts = histogram(block);
    let lengths = code_lengths(counts);
    let sizes = counts.iter().zip(lengths).map(|(&count, bits)| count as usize * usize::from(bits));
    bits.make_room(sizes.sum::<usize>() / 8);
    // Not final, dynamic codes; 257 literal codes, 2 distance codes, 19 code-length codes.
    bits.push(0b100 | 1 << 8 | 15 << 13, 17);
    // The three run-length codes come first and are unused. Each length then takes four bits.
    (0..19).for_each(|index| bits.push(if index < 3 { 0 } else { 4 }, 3));
    for length in lengths.into_iter().chain([1, 1]) {
        bits.push((length.reverse_bits() >> 4).into(), 4);
    }

    let codes = canonical_codes(&lengths);
    let code = |symbol: usize| (u64::from(codes[symbol]), u32::from(lengths[symbol]));
    let (triples, rest) = block.as_chunks::<3>();
    for triple in triples {
        let [(a, a_bits), (b, b_bits), (c, c_bits)] = triple.map(|byte| code(byte.into()));
        bits.push(a | b << a_bits | c << (a_bits + b_bits), a_bits + b_bits + c_bits);
    }
    for (value, count) in rest.iter().map(|&byte| byte.into()).chain([SYMBOLS - 1]).map(code) {
        bits.push(value, count);
    }
    bits
}

fn histogram(block: &[u8]) -> [u32; SYMBOLS] {
    // Separate tables, so that a run of one value does not wait on one counter.
    let mut tables = [[0_u32; 256]; 4];
    let (quads, rest) = block.as_chunks::<4>();
    for quad in quads {
        tables.iter_mut().zip(quad).for_each(|(table, &byte)| table[usize::from(byte)] += 1);
    }
    rest.iter().for_each(|&byte| tables[0][usize::from(byte)] += 1);
    std::array::from_fn(|symbol| tables.iter().map(|table| table.get(symbol).unwrap_or(&1)).sum())
}

/// Huffman's algorithm, with the counts flattened until no code is too long.
fn code_lengths(counts: [u32; SYMBOLS]) -> [u8; SYMBOLS] {
    let used = (0..SYMBOLS).filter(|&symbol| counts[symbol] > 0);
    let mut heap: BinaryHeap<_> = used.map(|symbol| Reverse((counts[symbol], symbol))).collect();
    let mut merges = Vec::new();
    while let Some(Reverse((left_count, left))) = heap.pop()
        && let Some(Reverse((right_count, right))) = heap.pop()
    {
        heap.push(Reverse((left_count + right_count, SYMBOLS + merges.len())));
        merges.push([left, right]);
    }
    let mut depths = [0; 2 * SYMBOLS];
    for (index, children) in merges.into_iter().enumerate().rev() {
        children.into_iter().for_each(|child| depths[child] = depths[SYMBOLS + index] + 1);
    }
    if depths.iter().all(|&depth| depth <= MAX_CODE_BITS) {
        std::array::from_fn(|symbol| depths[symbol])
    } else {
        code_lengths(counts.map(|count| count.div_ceil(4)))
    }
}

/// Each code with its first bit lowest, as it is written.
fn canonical_codes(lengths: &[u8; SYMBOLS]) -> [u16; SYMBOLS] {
    let mut codes = [0; SYMBOLS];
    let mut next = 0_u32;
    for length in 1..=MAX_CODE_BITS {
        next <<= 1;
        for symbol in (0..SYMBOLS).filter(|&symbol| lengths[symbol] == length) {
            codes[symbol] = (next.reverse_bits() >> (32 - length)) as u16;
            next += 1;
        }
    }
    codes
}

struct Bits<'a> {
    /// Past `length` it has room, with whatever was there before.
    bytes: &'a mut Vec<u8>,
    length: usize,
    pending: u64,
    /// Bits in `pending`: fewer than eight between calls.
    count: u32,
}

impl Bits<'_> {
    /// For so many bytes of codes, and what goes around them.
    fn make_room(&mut self, bytes: usize) {
        self.bytes.resize(self.bytes.len().max(self.length + bytes + OVERHEAD_BYTES), 0);
    }

    /// Takes at most 56 bits.
    #[inline(always)]
    fn push(&mut self, value: u64, count: u32) {
        self.pending |= value << self.count;
        self.count += count;
        let whole = self.count / 8;
        // Storing all eight bytes and keeping some needs no branch.
        self.bytes[self.length..self.length + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.length += whole as usize;
        self.pending >>= 8 * whole;
        self.count %= 8;
    }
}

#[test]
fn any_distribution_inflates_back() {
    use std::io::Read;
    let noise = |n: u32| n.wrapping_pow(3).wrapping_mul(0x9E37_79B9);
    let even: Vec<_> = (0..300_001).map(|n| (noise(n) >> 24) as u8).collect();
    // Unflattened, its rarest symbols would take 17 bits.
    let skewed = (1..1_u32 << 17).map(|n| n.trailing_zeros() as u8).collect();
    for data in [even, skewed, vec![7; 1000], vec![0], vec![]] {
        let mut stream = Vec::new();
        let mut back = Vec::new();
        deflate(&data, &mut stream);
        stream.extend([3, 0]);
        flate2::read::DeflateDecoder::new(&stream[..]).read_to_end(&mut back).unwrap();
        assert!(back == data);
    }
}
