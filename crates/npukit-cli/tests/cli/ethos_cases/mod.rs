//! Ethos-U models on which a verdict or a result is easy to get wrong.
//!
//! `tools/make_ethos_cases.py` makes the small ones, in `tests/ethos_cases`.

mod containers;
mod delegates;
mod miscompiled;
mod operators;
mod overlaps;

use std::path::Path;

use ethosu::command::{self, Command, Opcode};

use crate::support::{Sandbox, with_corpus};

/// With those models and the other test models.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for folder in ["tests/models", "tests/ethos_cases"] {
        sandbox.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), ".");
    }
    sandbox
}

/// With the corpus's own cases as `corpus/`.
fn with_cases() -> Option<Sandbox> {
    with_corpus("cases/ethos-u")
}

/// The arguments that give `NAME.in.npy` and expect `NAME.want.npy`.
fn vectors(name: &str) -> String {
    format!("-i {name}.in.npy --expect {name}.want.npy")
}

fn find(bytes: &[u8], text: &[u8]) -> usize {
    bytes.windows(text.len()).position(|window| window == text).unwrap()
}

/// The commands of one kind in the first stream of a compiler's file, at their offsets in the file.
fn commands(file: &[u8], opcode: Opcode) -> Vec<Command> {
    const DRIVER_HEADER_BYTES: usize = 32;
    let start = find(file, b"COP1") + DRIVER_HEADER_BYTES;
    let all = command::commands(&file[start..]).flatten();
    let stream = all.take_while(|command| command.code != Opcode::Stop.code());
    let mut chosen = Vec::from_iter(stream.filter(|command| command.code == opcode.code()));
    for command in &mut chosen {
        command.offset += start;
    }
    chosen
}

/// The file with the parameter of each of those commands changed.
fn with_parameters(mut file: Vec<u8>, opcode: Opcode, change: impl Fn(u16) -> u16) -> Vec<u8> {
    for command in commands(&file, opcode) {
        file[command.offset + 2..][..2].copy_from_slice(&change(command.parameter).to_le_bytes());
    }
    file
}

/// A blob whose checksum is right again after an edit.
fn resealed(mut blob: Vec<u8>) -> Vec<u8> {
    let (header, payload) = blob.split_at_mut(npu1::HEADER_BYTES);
    *header.last_chunk_mut().unwrap() = npu1::checksum(payload).to_le_bytes();
    blob
}
