//! The flags that a NEFF was compiled with. The file has none, but its folder may.

use std::io::{self, Read};

use serde::Deserialize;

use crate::open::source::Opened;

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
pub fn beside(neff: &Opened<'_>) -> Option<String> {
    let file = neff.setting.open(&neff.own_file()?.with_file_name("compile_flags.json"))?.ok()?;
    let text = io::read_to_string(file.take(MAX_BYTES)).ok()?;
    let line = match serde_json::from_str(text.trim_start_matches('\u{FEFF}')) {
        Ok(Flags::List(flags)) => flags.join(" "),
        Ok(Flags::Line(line)) => line,
        Err(_) => text,
    };
    Some(line.trim().into())
}
