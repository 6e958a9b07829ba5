//! How long a `.tflite` or a `.pte` is, where it lies in other data. Neither says so itself.

use Field::{Bytes, Segment, Table, Tables};

/// Fills the buffer from that offset in the model, or fails if the model cannot reach so far.
pub type ReadAt<'a> = &'a mut dyn FnMut(u64, &mut [u8]) -> bool;

/// The fields of a table that point to something, by slot.
type Layout = &'static [(u64, Field)];

#[derive(Clone, Copy)]
enum Field {
    /// A list of items of this width. That of text is 0, for the NUL that follows it.
    Bytes(u64),
    Table(Layout),
    Tables(Layout),
    /// An offset here and a length in the next slot, of data that follows the tables.
    Segment,
}

const TEXT: Field = Bytes(0);
const INTEGERS: Field = Bytes(4);
const LEAF: Field = Table(&[]);

const TFLITE: Layout = {
    const QUANTIZATION: Layout = &[(0, INTEGERS), (1, INTEGERS), (2, INTEGERS), (3, Bytes(8))];
    const TENSOR: Layout = &[(0, INTEGERS), (3, TEXT), (4, Table(QUANTIZATION)), (7, INTEGERS)];
    const OPERATOR: Layout =
        &[(1, INTEGERS), (2, INTEGERS), (4, LEAF), (5, Bytes(1)), (8, INTEGERS)];
    const SUBGRAPH: Layout =
        &[(0, Tables(TENSOR)), (1, INTEGERS), (2, INTEGERS), (3, Tables(OPERATOR)), (4, TEXT)];
    const NAMED: Field = Tables(&[(0, TEXT)]);
    &[
        (1, Tables(&[(1, TEXT)])),
        (2, Tables(SUBGRAPH)),
        (3, TEXT),
        (4, Tables(&[(0, Bytes(1)), (1, Segment)])),
        (5, INTEGERS),
        (6, NAMED),
        (7, Tables(&[(0, NAMED), (1, NAMED), (2, TEXT)])),
    ]
};

const PTE: Layout = {
    const UNIONS: Field = Tables(&[(1, LEAF)]);
    const DELEGATE: Layout = &[(0, TEXT), (1, LEAF), (2, Tables(&[(0, TEXT), (1, Bytes(1))]))];
    const METHOD: Layout = &[
        (0, TEXT),
        (1, Table(&[(0, TEXT), (1, TEXT)])),
        (2, UNIONS),
        (3, INTEGERS),
        (4, INTEGERS),
        (5, Tables(&[(0, INTEGERS), (1, INTEGERS), (2, UNIONS)])),
        (6, Tables(&[(0, TEXT), (1, TEXT)])),
        (7, Tables(DELEGATE)),
        (8, Bytes(8)),
    ];
    const DATA: Field = Tables(&[(0, Bytes(1))]);
    &[
        (1, Tables(METHOD)),
        (2, DATA),
        (3, DATA),
        (4, Tables(&[(0, Segment)])),
        (5, Table(&[(1, Bytes(8))])),
        (7, Tables(&[(0, TEXT)])),
    ]
};

const BUNDLE: Layout = {
    const SAMPLES: Field = Tables(&[(1, LEAF)]);
    &[(1, Tables(&[(0, TEXT), (1, Tables(&[(0, SAMPLES), (1, SAMPLES)]))])), (2, Bytes(1))]
};

/// How many bytes [`resembles`] looks at.
pub const EVIDENCE_BYTES: usize = 128;

/// Whether a model's root table follows its identifier, unlike that word in a program's text.
pub fn resembles(start: &[u8]) -> bool {
    let word = |at: usize| Some(i32::from_le_bytes(*start.get(at..)?.first_chunk()?));
    let check = || {
        let root = usize::try_from(word(0)?).ok().filter(|&root| root >= 8 && root % 4 == 0)?;
        Some(match word(root)? {
            // A builder puts the list of a table's fields right before it, or shares an earlier one.
            distance @ 6..=64 => {
                let length =
                    word(root.checked_sub(distance as usize).filter(|&at| at >= 8)?)? & 0xFFFF;
                distance % 2 == 0 && length == distance
            }
            distance => {
                (-(1 << 28)..0).contains(&distance)
                    && distance % 2 == 0
                    && root <= 20
                    && start[8..root].iter().all(|&byte| byte == 0)
            }
        })
    };
    check().unwrap_or(false)
}

/// `None` if it points beyond the `available` bytes, or has more parts than those could hold.
pub fn length(read: ReadAt<'_>, available: u64) -> Option<u64> {
    let mut walk = Walk {
        read,
        budget: available,
        tables_end: 0,
        segment_base: 0,
        segments_end: 0,
        aligned: [0; 2],
    };
    let layout = match &walk.bytes::<4>(4)? {
        b"TFL3" => TFLITE,
        b"BP08" => BUNDLE,
        _ => PTE,
    };
    if walk.bytes(8)? == *b"eh00" {
        walk.segment_base = u64::from_le_bytes(walk.bytes(24)?);
        walk.segments_end = u64::from_le_bytes(walk.bytes(16)?);
    }
    let root = walk.follow(0)?;
    walk.table(root, layout)?;

    // A builder pads the whole to the widest alignment that it was asked for.
    let [loose, strict] = walk.aligned;
    let unit = if strict > 0 && loose == 0 { 16 } else { 4 };
    let is_padding = |walk: &mut Walk<'_>, at: u64| walk.bytes(at) == Some([0]);
    let used = walk.tables_end;
    let padded = walk.tables_end.next_multiple_of(unit);
    let end = if (used..padded).all(|at| is_padding(&mut walk, at)) {
        padded
    } else {
        used.next_multiple_of(4)
    };
    Some(end.max(walk.segments_end)).filter(|&end| end <= available)
}

struct Walk<'a> {
    read: ReadAt<'a>,
    /// Tables may be shared, so a small model could otherwise be a long walk.
    budget: u64,
    tables_end: u64,
    segment_base: u64,
    segments_end: u64,
    /// How many buffers of data are not aligned to 16 bytes, and how many are.
    aligned: [u64; 2],
}

impl Walk<'_> {
    fn bytes<const N: usize>(&mut self, at: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.budget = self.budget.checked_sub(1)?;
        (self.read)(at, &mut bytes).then_some(bytes)
    }

    fn word(&mut self, at: u64) -> Option<u64> {
        self.bytes(at).map(u32::from_le_bytes).map(u64::from)
    }

    fn half(&mut self, at: u64) -> Option<u64> {
        self.bytes(at).map(u16::from_le_bytes).map(u64::from)
    }

    fn follow(&mut self, at: u64) -> Option<u64> {
        Some(at + self.word(at)?)
    }

    fn table(&mut self, at: u64, layout: Layout) -> Option<()> {
        let slots = at.checked_add_signed(-i64::from(i32::from_le_bytes(self.bytes(at)?)))?;
        let slots_bytes = self.half(slots)?;
        let table_bytes = self.half(slots + 2)?;
        self.tables_end = self.tables_end.max(slots + slots_bytes).max(at + table_bytes);
        let field_at = |walk: &mut Self, slot: u64| match 4 + 2 * slot {
            entry if entry < slots_bytes => {
                walk.half(slots + entry).map(|offset| (offset > 0).then_some(at + offset))
            }
            _ => Some(None),
        };
        for &(slot, field) in layout {
            if let Segment = field {
                let mut long = |slot| {
                    field_at(self, slot)?
                        .map_or(Some(0), |at| self.bytes(at).map(u64::from_le_bytes))
                };
                let offset = long(slot)?;
                let bytes = long(slot + 1)?;
                let end = self.segment_base.checked_add(offset)?.checked_add(bytes)?;
                self.segments_end = self.segments_end.max(if bytes > 0 { end } else { 0 });
            } else if let Some(pointer) = field_at(self, slot)? {
                let target = self.follow(pointer)?;
                self.field(target, field, slot == 0)?;
            }
        }
        Some(())
    }

    fn field(&mut self, at: u64, field: Field, is_first: bool) -> Option<()> {
        if let Table(layout) = field {
            return self.table(at, layout);
        }
        let count = self.word(at)?;
        let items = at + 4;
        let bytes = match field {
            Bytes(0) => count + 1,
            Bytes(width) => count * width,
            _ => count * 4,
        };
        self.tables_end = self.tables_end.max(items + bytes);
        match field {
            Bytes(1) if is_first && count > 0 => {
                self.aligned[usize::from(items.is_multiple_of(16))] += 1
            }
            Tables(layout) => {
                for pointer in (items..items + bytes).step_by(4) {
                    let target = self.follow(pointer)?;
                    self.table(target, layout)?;
                }
            }
            _ => {}
        }
        Some(())
    }
}
