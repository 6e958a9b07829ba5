//! The flags that a NEFF was compiled with. The file has none, but its folder may.

use std::io::{self, Read};

use serde::Deserialize;

use crate::Model;
use crate::open::c_source;

/// Older caches have the `.txt` file, with the flags as plain text.
const FILE_NAMES: [&str; 2] = ["compile_flags.json", "compile_flags.txt"];
/// Far more than any command line.
const MAX_BYTES: u64 = 1 << 20;

/// A compile cache writes the flags in either of these forms.
#[derive(Deserialize)]
#[serde(untagged)]
enum Flags {
    List(Vec<String>),
    Line(String),
}

/// Reads the flags from the file beside the NEFF, and joins them into one line.
pub fn beside(neff: &Model) -> Option<String> {
    let file = FILE_NAMES.iter().find_map(|name| neff.neighbour(|own| own.with_file_name(name)))?;
    let text = io::read_to_string(c_source::decoded(file.take(MAX_BYTES))).ok()?;
    let line = match serde_json::from_str(&text) {
        Ok(Flags::List(flags)) => flags.join(" "),
        Ok(Flags::Line(line)) => line,
        Err(_) => Vec::from_iter(text.lines().map(str::trim)).join(" "),
    };
    Some(line.trim().into())
}
