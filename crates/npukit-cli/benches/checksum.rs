//! Prints the median time of the host's checksum and of the plain loop, in seconds.

use std::hint::black_box;
use std::time::Instant;

fn main() {
    let payload: Vec<_> =
        (0..16_u32 << 20).map(|n| (n.wrapping_mul(0x9E37_79B9) >> 24) as u8).collect();
    let time = |checksum: fn(&[u8]) -> u32| {
        let start = Instant::now();
        black_box(checksum(black_box(&payload)));
        start.elapsed().as_secs_f64()
    };
    let mut rounds: Vec<_> =
        (0..15).map(|_| (time(npukit::checksum), time(npu1::checksum))).collect();
    rounds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    println!("{} {}", rounds[7].0, rounds[7].1);
}
