//! Numbers as people write them.

use std::time::Duration;

/// What to tell a user whose text [`size`] cannot read.
pub const NO_SIZE: &str = "expected a size such as 4096, 0x1000, 256K or 1.5M";
/// Likewise for [`time`].
pub const NO_TIME: &str = "expected a time with its unit, such as 250us, 5ms or 1s";

/// An integer in decimal, or in hexadecimal after `0x`, if it fits a `T`.
pub fn parse<T: TryFrom<i128>>(text: &str) -> Option<T> {
    match text.strip_prefix("0x") {
        Some(digits) => hexadecimal(digits)?.into(),
        None => text.parse::<i128>().ok()?,
    }
    .try_into()
    .ok()
}

/// Hexadecimal digits with no prefix.
pub fn hexadecimal(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// Bytes, as `4096`, `0x1000`, `4K`, `4 KiB` or `1.5MB`. Every unit is a power of 1024.
pub fn size(text: &str) -> Option<u64> {
    let lower = text.trim().to_ascii_lowercase().replace('_', "");
    if let Some(bytes) = parse(&lower) {
        return Some(bytes);
    }
    let number = lower.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let shift = match &lower[number.len()..] {
        "" | "b" => return number.trim().parse().ok(),
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0)?;
    Some((number * f64::from(1 << shift)) as u64)
}

/// A time with its unit, as `250us`, `250 µs`, `1.5ms` or `2s`. Only 0 needs no unit.
pub fn time(text: &str) -> Option<Duration> {
    let lower = text.trim().to_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let value = number.trim().parse::<f64>().ok()?;
    let per_second = match &lower[number.len()..] {
        "" if value == 0.0 => 1.0,
        "s" => 1.0,
        "ms" => 1e3,
        // The micro sign, and the Greek letter that looks like it.
        "us" | "\u{b5}s" | "\u{3bc}s" => 1e6,
        _ => return None,
    };
    Duration::try_from_secs_f64(value / per_second).ok()
}

/// The number in `5%` or `2.5 %`, if it is finite and not negative.
pub fn percent(text: &str) -> Option<f64> {
    let number = text.trim().strip_suffix('%')?.trim().parse().ok()?;
    (0.0..f64::INFINITY).contains(&number).then_some(number)
}

#[test]
fn a_time_needs_its_unit() {
    for text in ["1500us", "1500 µs", "1500μs", "1.5ms", " 1.5 MS", "0.0015s", "1.5e-3s"] {
        assert_eq!(time(text), Some(Duration::from_micros(1500)), "{text}");
    }
    assert_eq!(time("0"), Some(Duration::ZERO));
    for text in ["", "5", "ms", "-1ms", "5m", "1,5ms", "inf s", "nan s", "5%"] {
        assert_eq!(time(text), None, "{text}");
    }
}

#[test]
fn a_number_must_fit_its_type() {
    assert_eq!(["255", "0xff", "0xFF"].map(parse::<u8>), [Some(255); 3]);
    assert_eq!(["256", "0x100", "-1", "ff", "0x", ""].map(parse::<u8>), [None; 6]);
    assert_eq!(parse("-128"), Some(i8::MIN));
}
