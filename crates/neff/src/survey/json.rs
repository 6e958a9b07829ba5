//! Reads a JSON member before it is known what, if anything, the member is for.

use std::io::{self, Read};

use super::dma::DmaSummary;
use super::shape::Shape;
use super::window::{JsonFault, Window, front, front_length};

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
    Kept(Box<Manifest>),
    /// Valid, but with none of the keys of a manifest.
    Unrelated,
    Invalid {
        message: String,
        offset: u64,
    },
    TooLarge,
    OutOfMemory,
}

#[derive(Debug)]
pub struct Manifest {
    /// Less any `dma` list.
    pub text: Vec<u8>,
    pub shape: Shape,
    pub dma: DmaSummary,
}

/// What a scan may hold.
#[derive(Clone, Copy)]
pub struct Room {
    /// For text, and the names in a `dma` list.
    pub text: usize,
    /// For one DMA block while it is parsed.
    pub block: u64,
}

impl Json {
    fn kept(text: Vec<u8>, dma: DmaSummary) -> Self {
        Self::Kept(Box::new(Manifest { shape: Shape::of(&text), text, dma }))
    }
}

/// Reads a member that starts with `{` or `[`. Its DMA blocks are added to `dma`.
pub fn scan(source: impl Read, room: Room, dma: DmaSummary) -> io::Result<Json> {
    let mut window = Window::new(source)?;
    let scanned = if window.eat(b'{')? {
        object(&mut window, room, dma)
    } else {
        let list = window.raw(room.text.min(MAX_ARRAY_BYTES));
        list.map(|text| Json::kept(text.into(), DmaSummary::default()))
    };
    match scanned.and_then(|json| window.expect_end().map(|()| json)) {
        Ok(json) => Ok(json),
        Err(JsonFault::Syntax { message, offset }) => Ok(Json::Invalid { message, offset }),
        Err(JsonFault::TooLarge) => Ok(Json::TooLarge),
        Err(JsonFault::OutOfMemory) => Ok(Json::OutOfMemory),
        Err(JsonFault::Io(error)) => Err(error),
    }
}

fn object<R: Read>(
    window: &mut Window<R>,
    room: Room,
    mut dma: DmaSummary,
) -> Result<Json, JsonFault> {
    let mut kept = Vec::new();
    let mut is_manifest = false;
    window.items(b'}', |window| {
        let room = Room { text: room.text.saturating_sub(kept.len()), ..room };
        let mut key = String::new();
        let quoted = window.parse(room.text, |text| {
            let length;
            (key, length) = front(text)?;
            Ok(length)
        })?;
        let quoted = quoted.to_vec();
        window.expect(b':')?;
        is_manifest |= MANIFEST_KEYS.contains(&key.as_str());
        if key == "dma" {
            window.expect(b'[')?;
            return window.items(b']', |window| block(window, room, &mut dma));
        }
        kept.push(if kept.is_empty() { b'{' } else { b',' });
        kept.extend(quoted);
        kept.push(b':');
        kept.extend_from_slice(window.raw(room.text)?);
        Ok(())
    })?;
    kept.extend_from_slice(if kept.is_empty() { b"{}" } else { b"}" });
    Ok(if is_manifest { Json::kept(kept, dma) } else { Json::Unrelated })
}

fn block<R: Read>(
    window: &mut Window<R>,
    room: Room,
    dma: &mut DmaSummary,
) -> Result<(), JsonFault> {
    let max_bytes = room.text.checked_sub(dma.held_bytes()).ok_or(JsonFault::TooLarge)?;
    let mut fits = true;
    window.parse(max_bytes, |text| {
        // The window is this long only after a huge value, so the usual block is read once.
        if !Shape::always_fits(text.len(), room.block) {
            let length = front_length(text)?;
            fits = Shape::of(&text[..length]).parsed_bytes <= room.block;
            if !fits {
                return Ok(length);
            }
        }
        dma.add_block(text)
    })?;
    if fits { Ok(()) } else { Err(JsonFault::OutOfMemory) }
}
