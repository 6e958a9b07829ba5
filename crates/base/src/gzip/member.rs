//! What gzip puts around a deflate stream.

use std::io::Read;

use flate2::Crc;

use super::MAGIC;
use super::deflate::Fault;
use super::input::Input;

const DEFLATE: u8 = 8;
const HAS_CHECKSUM: u8 = 2;
const HAS_EXTRA: u8 = 4;
const HAS_NAME: u8 = 8;
const HAS_COMMENT: u8 = 16;
const RESERVED: u8 = 0xE0;

pub fn skip_header(input: &mut Input<dyn Read + '_>) -> Result<(), Fault> {
    let seen = &mut Crc::new();
    require(take(input, seen)? == MAGIC, "incorrect header check")?;
    let [method, flags] = take(input, seen)?;
    require(method == DEFLATE, "unknown compression method")?;
    require(flags & RESERVED == 0, "unknown header flags set")?;
    let _time_and_system: [u8; 6] = take(input, seen)?;
    if flags & HAS_EXTRA != 0 {
        for _ in 0..u16::from_le_bytes(take(input, seen)?) {
            take::<1>(input, seen)?;
        }
    }
    for _ in [HAS_NAME, HAS_COMMENT].iter().filter(|&text| flags & text != 0) {
        while take(input, seen)? != [0] {}
    }
    let checksum = (seen.sum() as u16).to_le_bytes();
    require(flags & HAS_CHECKSUM == 0 || take(input, seen)? == checksum, "header crc mismatch")
}

pub fn check_trailer(input: &mut Input<dyn Read + '_>, content: &Crc) -> Result<(), Fault> {
    let seen = &mut Crc::new();
    require(take(input, seen)? == content.sum().to_le_bytes(), "incorrect data check")?;
    require(take(input, seen)? == content.amount().to_le_bytes(), "incorrect length check")
}

fn take<const COUNT: usize>(
    input: &mut Input<dyn Read + '_>,
    seen: &mut Crc,
) -> Result<[u8; COUNT], Fault> {
    let bytes: [u8; COUNT] = *input.bytes().first_chunk().ok_or(Fault::CutShort)?;
    input.position += 8 * COUNT;
    seen.update(&bytes);
    Ok(bytes)
}

fn require(is_so: bool, cause: &'static str) -> Result<(), Fault> {
    if is_so { Ok(()) } else { Err(Fault::Invalid(cause)) }
}
