use std::io::{self, Read, Write};

use fastrand::Rng;
use flate2::{Compression, GzBuilder};

use super::judge::compare;
use super::{Gunzip, Padding};
use crate::Workers;

fn gzip(content: &[u8], level: u32) -> Vec<u8> {
    let builder = GzBuilder::new().filename("name").comment("comment").extra([1, 2, 3]);
    let mut encoder = builder.write(Vec::new(), Compression::new(level));
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// Like bfloat16: a byte of noise, then one of a few values.
fn weights(random: &mut Rng, length: usize) -> Vec<u8> {
    let mut weight = |_| [random.u8(..), 0x3C + random.u8(..3) * random.u8(..3)];
    Vec::from_iter((0..length / 2).flat_map(&mut weight))
}

/// Weights, noise, runs and repeats of every length and distance.
fn mixture(random: &mut Rng, length: usize) -> Vec<u8> {
    let mut content = vec![0];
    while content.len() < length {
        let count = random.usize(1..2 + length / 8) >> random.u32(..12);
        let distance = 1 + (random.usize(..content.len()) >> random.u32(..16));
        match random.u8(..4) {
            0 => content.extend(weights(random, count)),
            1 => content.extend((0..count).map(|_| random.u8(..))),
            _ => (0..count).for_each(|_| content.push(content[content.len() - distance])),
        }
    }
    content
}

#[test]
fn members_are_joined_and_a_fault_comes_after_the_data() {
    let mut member = gzip(b"abc", 1);
    let padded = [&member[..], &member, &[0; 5]].concat();
    let mut gunzip = Gunzip::new(&padded[..], Workers::INLINE);
    assert_eq!(io::read_to_string(&mut gunzip).unwrap(), "abcabc");
    assert_eq!(gunzip.padding().unwrap(), Padding { bytes: 5, has_data: false });

    let checksum = member.len() - 8;
    member[checksum] ^= 1;
    let mut gunzip = Gunzip::new(&member[..], Workers::INLINE);
    let mut data = Vec::new();
    assert!(gunzip.read_to_end(&mut data).is_err() && data == b"abc");
    assert!(gunzip.read(&mut [0]).is_err());
}

#[test]
fn a_source_that_fails_is_not_taken_for_a_short_one() {
    struct Failing;

    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::TimedOut.into())
        }
    }

    let member = gzip(b"abc", 1);
    for length in 0..=member.len() {
        let gunzip = Gunzip::new(member[..length].chain(Failing), Workers::INLINE);
        assert_eq!(io::read_to_string(gunzip).unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}

#[test]
fn most_of_a_stream_of_weights_comes_from_guesses() {
    let content = weights(&mut Rng::with_seed(1), 16 << 20);
    let stream = gzip(&content, 2);
    let mut gunzip = Gunzip::new(&stream[..], Workers::new(3));
    let mut found = Vec::new();
    gunzip.read_to_end(&mut found).unwrap();
    assert!(found == content && gunzip.input.guessers.gained > content.len() / 2);
}

#[test]
fn long_streams_inflate_as_with_zlib_whether_damaged_or_not() {
    let random = &mut Rng::with_seed(2);
    let mut gained = 0;
    for case in 0..40 {
        let member = |make: fn(&mut Rng, usize) -> Vec<u8>| {
            let length = random.usize(..1 << 20);
            gzip(&make(random, length), random.u32(..7))
        };
        let mut stream = [mixture, weights].map(member).concat();
        let place = random.usize(..stream.len());
        match case % 3 {
            0 => stream[place] ^= 1 << random.u32(..8),
            1 => stream.truncate(place),
            _ => {}
        }
        gained += compare(&stream, Workers::new(1 + case % 2), random.usize(1..400_000));
    }
    assert!(gained > 1 << 20, "{gained}");
}

#[test]
fn every_cut_and_every_flipped_bit_gives_the_fault_of_zlib() {
    let random = &mut Rng::with_seed(3);
    for level in [0, 1, 6] {
        let stream = gzip(
            &[mixture(random, 150), Vec::from_iter((0..400).map(|_| random.u8(..5)))].concat(),
            level,
        );
        for bit in 0..8 * stream.len() {
            let mut damaged = stream.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            compare(&damaged, Workers::INLINE, 7);
            compare(&damaged[..stream.len().min(bit / 8 + bit % 8 * 2)], Workers::INLINE, 7);
        }
    }
}
