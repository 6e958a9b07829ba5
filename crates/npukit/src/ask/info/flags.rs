//! The flags that a NEFF was compiled with. The file has none, but its folder may.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;

/// Far more than any command line.
const MAX_BYTES: u64 = 1 << 20;

/// A compile cache writes either.
#[derive(Deserialize)]
#[serde(untagged)]
enum Flags {
    List(Vec<String>),
    Line(String),
}

/// From the `compile_flags.json` of a cache's module, as one line.
pub fn beside(neff: &Path) -> Option<String> {
    let path = Some(neff.with_file_name("compile_flags.json")).filter(|path| path.is_file())?;
    let text = io::read_to_string(File::open(path).ok()?.take(MAX_BYTES)).ok()?;
    let line = match serde_json::from_str(text.trim_start_matches('\u{FEFF}')) {
        Ok(Flags::List(flags)) => flags.join(" "),
        Ok(Flags::Line(line)) => line,
        Err(_) => text,
    };
    Some(line.trim().into())
}
