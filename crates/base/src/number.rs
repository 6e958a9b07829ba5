//! Integers as people write them.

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

#[test]
fn a_number_must_fit_its_type() {
    assert_eq!(["255", "0xff", "0xFF"].map(parse::<u8>), [Some(255); 3]);
    assert_eq!(["256", "0x100", "-1", "ff", "0x", ""].map(parse::<u8>), [None; 6]);
    assert_eq!(parse("-128"), Some(i8::MIN));
}
