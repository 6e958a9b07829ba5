//! How reports show text and sizes.

use std::borrow::Cow;

/// Escapes what a terminal would obey: control characters, and marks that reorder text.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(is_obeyed) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_obeyed(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

pub(crate) fn is_obeyed(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Text as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    text.into_owned()
}

/// Formats a number of bytes: exactly below 10 KiB, and to one decimal above.
pub fn size(bytes: u64) -> String {
    const EXACT_BELOW: u64 = 10 << 10;
    let units = [("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1_u64 << 10)];
    match units.into_iter().find(|&(_, unit)| bytes >= unit.max(EXACT_BELOW)) {
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / unit as f64),
        None => format!("{bytes} B"),
    }
}

/// Formats a time to a tenth of a microsecond, and in larger units from ten milliseconds on.
pub fn duration(microseconds: f64) -> String {
    const MILLISECOND: f64 = 1e3;
    const SECOND: f64 = 1e6;
    if microseconds >= 10.0 * SECOND {
        format!("{:.1} s", microseconds / SECOND)
    } else if microseconds >= 10.0 * MILLISECOND {
        format!("{:.1} ms", microseconds / MILLISECOND)
    } else {
        format!("{:.1} µs", microseconds.abs())
    }
}

/// Such as `1 piece` or `2 pieces`.
pub fn count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub(crate) fn listed(names: &[String]) -> String {
    const SHOWN: usize = 8;
    match names.len() {
        0 => "none".into(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}

/// Sorts `input2` before `input10`, and `2_conv` before `10_conv`.
pub fn natural_key(name: &str) -> Vec<(Option<u64>, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (str::from_utf8(run).ok().and_then(|run| run.parse().ok()), run.into()))
        .collect()
}

/// Returns the known name that is the fewest edits away from a mistyped one.
pub(crate) fn nearest<T: AsRef<str>>(name: &str, known: impl Iterator<Item = T>) -> Option<T> {
    known.min_by_key(|candidate| strsim::damerau_levenshtein(name, candidate.as_ref()))
}

/// Like [`clean`], for text with lines and tabs of its own.
pub fn clean_lines(text: &str) -> String {
    text.lines().map(|line| clean(&line.replace('\t', "    ")).into_owned() + "\n").collect()
}

#[test]
fn terminal_commands_become_text() {
    assert_eq!(clean("a\x1b[2J\n\u{9b}\u{202E}é"), r"a\u{1b}[2J\n\u{9b}\u{202e}é");
}
