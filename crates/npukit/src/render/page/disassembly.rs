//! A NEFF's instructions as data, which the script shows a page at a time.

use neff::Program;
use serde_json::{Value, json};

use super::html::Html;
use crate::render::listing::neuron::Annotated;
use crate::text::clean;

/// The text of all programs together. It keeps a page small enough to open and to attach.
const MAX_TEXT_BYTES: usize = 24 << 20;

pub fn viewer(html: &mut Html, programs: &[Program<'_>]) {
    // Short programs go first and leave what they do not use to the long ones.
    let mut by_length: Vec<_> = programs.iter().enumerate().collect();
    by_length.sort_by_key(|(_, program)| program.slot_count());
    let (mut listings, mut budget, mut omitted) =
        (vec![Value::Null; programs.len()], MAX_TEXT_BYTES, 0);
    for (done, (index, program)) in by_length.into_iter().enumerate() {
        let (rows, bytes) = rows(program, budget / (programs.len() - done));
        budget -= bytes;
        omitted += program.slot_count() - rows.len();
        listings[index] = json!({"title": clean(&program.to_string()), "rows": rows});
    }

    html.omitted(omitted, "slots, which `npukit disasm` lists,");
    html.markup(include_str!("disassembly.html"));
    html.json("programs", &listings.into());
    html.markup(concat!("<script>\n", include_str!("disassembly.js"), "</script>"));
}

/// The text and comment of as many leading slots as fit in `budget`, and the bytes that they take.
fn rows(program: &Program<'_>, budget: usize) -> (Vec<[String; 2]>, usize) {
    let (annotated, mut rows, mut bytes) = (Annotated::new(*program), Vec::new(), 0);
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
