//! A NEFF's instructions as data, which the script shows a page at a time.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::bufread::GzEncoder;
use neff::Program;
use serde_json::{Value, json};

use crate::disasm::neuron::Annotated;
use crate::render::page::html::Html;
use crate::text::clean;

/// The text of all programs together, which a browser holds and searches.
const MAX_TEXT_BYTES: usize = 24 << 20;
/// What that may take in the page. It keeps one small enough to attach to a mail.
const MAX_STORED_BYTES: usize = 3_000_000;

pub fn viewer(html: &mut Html, programs: &[Program<'_>]) {
    let mut budget = MAX_TEXT_BYTES;
    let (stored, omitted) = loop {
        let (listings, omitted) = listings(programs, budget);
        let (stored, bytes) = store(listings);
        if bytes <= MAX_STORED_BYTES || budget == 0 {
            break (stored, omitted);
        }
        budget /= 2;
    };
    html.omitted(omitted, "slots, which `npukit disasm` lists,");
    html.markup(include_str!("disassembly.html"));
    html.json("programs", &stored);
    html.markup(concat!("<script>\n", include_str!("disassembly.js"), "</script>"));
}

/// As it is if that is short, and otherwise as a string of gzip in Base64. With its length.
fn store(listings: Value) -> (Value, usize) {
    let text = listings.to_string();
    // Escaping can make six bytes of one.
    if text.len() <= MAX_STORED_BYTES / 6 {
        return (listings, text.len());
    }
    let mut packed = Vec::new();
    // Reading from memory cannot fail.
    _ = GzEncoder::new(text.as_bytes(), Compression::default()).read_to_end(&mut packed);
    let encoded = BASE64_STANDARD.encode(packed);
    let bytes = encoded.len();
    (encoded.into(), bytes)
}

/// With how many slots do not fit in `budget`.
fn listings(programs: &[Program<'_>], mut budget: usize) -> (Value, usize) {
    // Short programs go first and leave what they do not use to the long ones.
    let mut by_length: Vec<_> = programs.iter().enumerate().collect();
    by_length.sort_by_key(|(_, program)| program.slot_count());
    let mut listings = vec![Value::Null; programs.len()];
    let mut omitted = 0;
    for (done, (index, program)) in by_length.into_iter().enumerate() {
        let (rows, bytes) = rows(program, budget / (programs.len() - done));
        budget -= bytes;
        omitted += program.slot_count() - rows.len();
        listings[index] = json!({"title": clean(&program.to_string()), "rows": rows});
    }
    (listings.into(), omitted)
}

/// The text and comment of as many leading slots as fit in `budget`, and the bytes that they take.
fn rows(program: &Program<'_>, budget: usize) -> (Vec<[String; 2]>, usize) {
    let annotated = Annotated::new(*program);
    let mut rows = Vec::new();
    let mut bytes = 0;
    for index in 0..program.slot_count() {
        let row = [program.instruction(index).to_string(), annotated.comment(index)];
        let row = row.map(|text| clean(&text).into_owned());
        let grown = bytes + row[0].len() + row[1].len();
        if grown > budget {
            break;
        }
        bytes = grown;
        rows.push(row);
    }
    (rows, bytes)
}
