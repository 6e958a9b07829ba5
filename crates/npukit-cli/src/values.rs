//! Parsers for the values of flags.

use std::time::Duration;

use base::number;
use npukit::{Device, Error};

pub fn size(text: &str) -> Result<u64, String> {
    number::size(text).ok_or_else(|| number::NO_SIZE.into())
}

pub fn time(text: &str) -> Result<Duration, String> {
    number::time(text).ok_or_else(|| number::NO_TIME.into())
}

/// A number of seconds, or a time with its unit.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let plain =
        text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = plain.or(number::time(text)).filter(|time| !time.is_zero());
    time.ok_or_else(|| "expected a time above 0, such as 60, 2.5 or 500ms".into())
}

/// `90%`, or the same as `0.9`.
pub fn share(text: &str) -> Result<f64, String> {
    let share = number::percent(text).map(|percent| percent / 100.0).or(text.trim().parse().ok());
    let share = share.filter(|share| (0.0..=1.0).contains(share));
    share.ok_or_else(|| "expected 0% to 100%, such as 90% or 0.9".into())
}

/// The name of an NPU, a board, a chip or an instance type, or the path of a board's file.
pub fn target(name: &str) -> Result<String, Error> {
    name.parse::<Device>()?;
    Ok(name.into())
}

/// A 32-bit address, as `0x2000380` or in decimal.
pub fn address(text: &str) -> Result<u32, String> {
    number::parse(text).ok_or_else(|| "expected an address such as 0x02000380".into())
}

/// A register's value from a log. Leading zeros suggest hexadecimal that has lost its `0x`.
pub fn register(text: &str) -> Result<u32, String> {
    let text = text.trim().to_ascii_lowercase();
    let is_padded = text.len() > 1 && text.starts_with('0') && !text.starts_with("0x");
    let value = if is_padded { None } else { number::parse(&text) };
    value.ok_or_else(|| "expected 32 bits, in decimal or in hexadecimal after 0x".into())
}

/// `2` or `2.0`, up to the newest major version that a runtime takes.
pub fn neff_version(text: &str) -> Result<(u64, u64), String> {
    let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
    let version = major.parse().ok().zip(minor.parse().ok()).filter(|&(major, _)| major <= 2);
    version.ok_or_else(|| "expected MAJOR.MINOR, from 0.0 to 2.x".into())
}

/// `7`, `10..20`, `10..` or `..20`; a colon may stand for the dots.
pub fn range(text: &str) -> Result<std::ops::Range<usize>, String> {
    let bound = |text: &str, absent| if text.is_empty() { Some(absent) } else { text.parse().ok() };
    let range = match text.split_once("..").or(text.split_once(':')) {
        Some((start, end)) => bound(start, 0).zip(bound(end, usize::MAX)),
        None => text.parse().ok().map(|slot: usize| (slot, slot.saturating_add(1))),
    };
    range
        .filter(|(start, end)| start <= end)
        .map(|(start, end)| start..end)
        .ok_or_else(|| "expected a range such as 7, 10..20, 10.. or ..20".into())
}

/// `LOW,HIGH`.
pub fn pixel_range(text: &str) -> Result<(f64, f64), String> {
    let ends = |(low, high): (&str, &str)| low.trim().parse().ok().zip(high.trim().parse().ok());
    text.split_once(',').and_then(ends).ok_or_else(|| "expected two numbers, such as -1,1".into())
}

#[test]
fn sizes_parse_as_people_write_them() {
    for text in ["1536", "0x600", "1.5K", "1.5 KiB", "1.5kb", "1_536B"] {
        assert_eq!(size(text), Ok(1536), "{text}");
    }
    for text in ["", "K", "-1K", "1.5", "12 parsecs"] {
        assert!(size(text).is_err(), "{text}");
    }
}
