//! What can be told of JSON without parsing it.

/// What an object or a list takes once parsed, with room for its first few items.
const CONTAINER_BYTES: u64 = 512;
/// What each further item takes.
const ITEM_BYTES: u64 = 160;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// The deepest nesting.
    pub depth: u64,
    /// About the most that it takes once parsed. Tiny values take a hundred times their text.
    pub parsed_bytes: u64,
}

impl Shape {
    pub fn of(text: &[u8]) -> Self {
        let mut shape = Self { depth: 0, parsed_bytes: text.len() as u64 };
        let mut bytes = text.iter();
        let mut depth = 0_u64;
        let mut in_string = false;
        while let Some(byte) = bytes.next() {
            match (byte, in_string) {
                (b'"', _) => in_string = !in_string,
                (b'\\', true) => _ = bytes.next(),
                (b'[' | b'{', false) => {
                    depth += 1;
                    shape.depth = shape.depth.max(depth);
                    shape.parsed_bytes += CONTAINER_BYTES;
                }
                (b']' | b'}', false) => depth = depth.saturating_sub(1),
                (b',', false) => shape.parsed_bytes += ITEM_BYTES,
                _ => {}
            }
        }
        shape
    }

    /// Whether text of this length fits in `room` whatever its shape.
    pub fn always_fits(length: usize, room: u64) -> bool {
        (length as u64).saturating_mul(CONTAINER_BYTES + 1) <= room
    }
}

#[test]
fn strings_count_only_for_their_length() {
    let text = br#"{"a": ["[{,\",", 1]}"#;
    let parsed_bytes = text.len() as u64 + 2 * CONTAINER_BYTES + ITEM_BYTES;
    assert_eq!(Shape::of(text), Shape { depth: 2, parsed_bytes });
}
