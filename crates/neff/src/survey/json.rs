//! Reads a JSON member before it is known what, if anything, the member is for.

use std::io::{self, Read};

use super::dma::DmaSummary;
use super::window::{Fault, Window};

/// An object with one of these keys may be a manifest that we follow.
const MANIFEST_KEYS: [&str; 9] = [
    "nodes",
    "graphs",
    "var",
    "dma_queue",
    "instr",
    "dma",
    "ucode_lib",
    "tool_version",
    "act_func_sets",
];
/// An array is kept only if it is small enough to be a list of libraries.
const MAX_ARRAY_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub enum Json {
    /// The text less any `dma` list, and a summary of that list.
    Kept(Vec<u8>, Box<DmaSummary>),
    /// Valid, but with none of the keys of a manifest.
    Unrelated,
    Invalid {
        message: String,
        offset: u64,
    },
    TooLarge,
}

/// Reads a member that starts with `{` or `[`, holding at most `budget` bytes of it.
pub fn scan(source: impl Read, budget: usize, digests: bool) -> io::Result<Json> {
    let mut window = Window::new(source)?;
    let scanned = match window.eat(b'{')? {
        true => object(&mut window, budget, digests),
        false => window
            .raw(budget.min(MAX_ARRAY_BYTES))
            .map(|text| Json::Kept(text.into(), Box::default())),
    };
    match scanned.and_then(|json| window.expect_end().map(|()| json)) {
        Ok(json) => Ok(json),
        Err(Fault::Syntax { message, offset }) => Ok(Json::Invalid { message, offset }),
        Err(Fault::TooLarge) => Ok(Json::TooLarge),
        Err(Fault::Io(error)) => Err(error),
    }
}

fn object<R: Read>(window: &mut Window<R>, budget: usize, digests: bool) -> Result<Json, Fault> {
    let mut kept = Vec::new();
    let mut dma = DmaSummary::default();
    dma.digest = digests.then(Default::default);
    let mut is_manifest = false;
    window.items(b'}', |window| {
        let room = budget.saturating_sub(kept.len());
        let mut key = String::new();
        let quoted = window.parse(room, |text| {
            let length;
            (key, length) = super::window::front(text)?;
            Ok(length)
        })?;
        let quoted = quoted.to_vec();
        window.expect(b':')?;
        is_manifest |= MANIFEST_KEYS.contains(&key.as_str());
        if key == "dma" {
            window.expect(b'[')?;
            return window.items(b']', |window| {
                let room = room.checked_sub(dma.held_bytes()).ok_or(Fault::TooLarge)?;
                window.parse(room, |text| dma.add_block(text)).map(drop)
            });
        }
        kept.push(if kept.is_empty() { b'{' } else { b',' });
        kept.extend(quoted);
        kept.push(b':');
        kept.extend_from_slice(window.raw(room)?);
        Ok(())
    })?;
    kept.extend_from_slice(if kept.is_empty() { b"{}" } else { b"}" });
    Ok(if is_manifest { Json::Kept(kept, dma.into()) } else { Json::Unrelated })
}

/// The deepest nesting in valid JSON.
pub fn depth(text: &[u8]) -> u64 {
    let (mut depth, mut deepest, mut in_string) = (0_u64, 0, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => (depth, deepest) = (depth + 1, deepest.max(depth + 1)),
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}
