//! The tables of a `.pte`, verified, and the data that lies behind them or in a `.ptd`.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use flatbuffers::{Follow, ForwardsUOffset, Vector, Verifiable};

use super::{Error, Lookup, damaged, key, schema};
use crate::graph::Bytes;
pub use crate::import::flatbuffer::text;
use crate::import::flatbuffer::{self, MAX_EXPANSION};

/// What any program may unfold to, however small it is.
const ALLOWANCE_BYTES: u64 = 16 << 20;

/// A program may have an extended header after its FlatBuffer's identifier. A `.ptd` always has one.
const PROGRAM_HEADER_MAGIC_AT: Range<usize> = 8..12;
/// Where those headers give the offset in the file from which segments count.
const PROGRAM_SEGMENT_BASE_AT: usize = 24;
const PTD_SEGMENT_BASE_AT: usize = 32;

type Tables<'a, T> = Option<Vector<'a, ForwardsUOffset<T>>>;

pub struct File<'a> {
    bytes: &'a Bytes,
    pub program: schema::Program<'a>,
    named: HashMap<&'a [u8], u32>,
    lookup: Lookup<'a>,
    /// The data from outside the file, which counts towards its length.
    fetched: RefCell<HashSet<*const u8>>,
    has_unchecked_data: Cell<bool>,
    budget: Cell<u64>,
}

impl<'a> File<'a> {
    pub fn open(bytes: &'a Bytes, lookup: Lookup<'a>) -> Result<Self, Error> {
        let program = root::<schema::Program<'_>>(bytes)?;
        let budget = Cell::new(ALLOWANCE_BYTES + (bytes.len() * MAX_EXPANSION) as u64);
        let file = Self {
            bytes,
            program,
            named: keys(program.named_data()).collect(),
            lookup,
            fetched: RefCell::default(),
            has_unchecked_data: Cell::default(),
            budget,
        };
        let segments = program.segments().map_or(0, |segments| segments.len());
        (0..segments).try_for_each(|index| file.segment(index as u32).map(drop))?;
        Ok(file)
    }

    pub fn length(&self) -> usize {
        self.bytes.len()
    }

    /// Charges `bytes` to the file's budget. Call it before any work that a small file can ask for
    /// many times.
    pub fn spend(&self, bytes: u64) -> Result<(), Error> {
        let left = self.budget.get().checked_sub(bytes);
        self.budget.set(left.ok_or_else(|| {
            damaged(format!("it unfolds to over {MAX_EXPANSION} times its length"))
        })?);
        Ok(())
    }

    pub fn delegate_data(&self, reference: schema::Reference<'_>) -> Result<Bytes, Error> {
        match reference.is_segment() {
            true => self.segment(reference.index()),
            false => self.inline(self.program.inline_data(), reference.index()),
        }
    }

    /// The bytes from the constant's first to the end of the segment or buffer that holds it.
    pub fn constant(&self, index: u32) -> Result<Bytes, Error> {
        if let Some(table) = self.program.constant_segment()
            && let Some(offsets) = table.offsets()
            && !offsets.is_empty()
        {
            let segment = self.segment(table.segment())?;
            return match offsets.iter().nth(index as usize) {
                Some(offset) if offset <= segment.len() as u64 => {
                    Ok(segment.slice(offset as usize..))
                }
                _ => Err(damaged(format!("constant {index} is outside its segment"))),
            };
        }
        self.inline(self.program.constants(), index)
    }

    pub fn named(&self, key: &[u8]) -> Result<Bytes, Error> {
        if let Some(&index) = self.named.get(key) {
            return self.segment(index);
        }
        let data =
            (self.lookup)(key).ok_or_else(|| Error::MissingData(flatbuffer::clipped_text(key)))?;
        if self.fetched.borrow_mut().insert(data.as_ptr()) {
            self.budget.update(|budget| budget + (data.len() * MAX_EXPANSION) as u64);
        }
        Ok(data)
    }

    /// The data of a delegate's external block, checked against its key if its tag is known.
    pub fn block_data(&self, key: &[u8], tag: Option<&str>) -> Result<Bytes, Error> {
        let data = self.named(key)?;
        let Some(tag) = tag else {
            self.has_unchecked_data.set(true);
            return Ok(data);
        };
        self.spend(data.len() as u64)?;
        if key::of(tag, &data).as_bytes() != key {
            return Err(Error::WrongData(flatbuffer::clipped_text(key)));
        }
        Ok(data)
    }

    pub fn has_unchecked_data(&self) -> bool {
        self.has_unchecked_data.get()
    }

    fn inline(&self, list: Tables<'a, schema::Data<'a>>, index: u32) -> Result<Bytes, Error> {
        let data = list.and_then(|list| list.iter().nth(index as usize));
        let data =
            data.ok_or_else(|| damaged(format!("inline data {index} is named, but absent")))?;
        Ok(data.bytes().map_or_else(Bytes::new, |data| self.bytes.slice_ref(data.bytes())))
    }

    fn segment(&self, index: u32) -> Result<Bytes, Error> {
        let has_header = self.bytes.get(PROGRAM_HEADER_MAGIC_AT) == Some(b"eh00");
        let base = if has_header { long(self.bytes, PROGRAM_SEGMENT_BASE_AT) } else { Some(0) };
        let data = segment(self.bytes, base, self.program.segments(), index);
        data.ok_or_else(|| {
            damaged(format!("segment {index} lies outside the file, which is probably cut short"))
        })
    }
}

/// Reads a `.ptd`, and gives each key with its data.
pub fn external_data(bytes: &Bytes) -> Result<Vec<(Vec<u8>, Bytes)>, Error> {
    if bytes.get(4..12) != Some(b"FT01FH01") {
        return Err(damaged("it is not a .ptd"));
    }
    let file = root::<schema::DataFile<'_>>(bytes)?;
    let entry = |(key, index): (&[u8], u32)| {
        let data = segment(bytes, long(bytes, PTD_SEGMENT_BASE_AT), file.segments(), index);
        Ok((key.into(), data.ok_or_else(|| damaged("it is cut short"))?))
    };
    keys(file.named_data()).map(entry).collect()
}

pub fn root<'a, T: Follow<'a> + Verifiable + 'a>(bytes: &'a [u8]) -> Result<T::Inner, Error> {
    flatbuffer::root::<T>(bytes)
        .map_err(|fault| damaged(format!("it is truncated or damaged ({fault})")))
}

fn keys<'a>(list: Tables<'a, schema::NamedData<'a>>) -> impl Iterator<Item = (&'a [u8], u32)> {
    list.into_iter()
        .flatten()
        .map(|entry| (entry.key().unwrap_or_default().bytes(), entry.segment()))
}

fn segment(
    bytes: &Bytes,
    base: Option<u64>,
    list: Tables<'_, schema::Segment<'_>>,
    index: u32,
) -> Option<Bytes> {
    let segment = list?.iter().nth(index as usize)?;
    let start = usize::try_from(base?.checked_add(segment.offset())?).ok()?;
    let data = if segment.size() == 0 {
        &[]
    } else {
        bytes.get(start..)?.get(..segment.size().try_into().ok()?)?
    };
    Some(bytes.slice_ref(data))
}

fn long(bytes: &[u8], at: usize) -> Option<u64> {
    bytes.get(at..)?.first_chunk().copied().map(u64::from_le_bytes)
}
