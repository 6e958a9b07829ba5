//! What the Ethos-U backend stores for one delegate: a row of named blocks.

use std::collections::HashMap;

use super::{Error, damaged};
use crate::graph::Bytes;
use crate::import::flatbuffer::clipped_text;

/// The name of the first block, and so the first bytes of a delegate's data.
pub const FIRST: &str = "vela_bin_stream";
const LAST: &str = "vela_end_stream";
/// Those between, in any version. ExecuTorch's runtime refuses a delegate that has another.
const KNOWN: [&str; 8] = [
    "cmd_data",
    "weight_data",
    "scratch_data",
    "scratch_size",
    "persistent_size",
    "persistent_init",
    "inputs",
    "outputs",
];

const HEAD_BYTES: usize = 32;
const NAME_BYTES: usize = 16;
/// Where a block's head says whether its content is the data, or a key to it.
const IS_EXTERNAL_AT: usize = 20;
const ALIGNMENT: usize = 16;

/// Takes the name of a block and the key that it holds, and gives the data that the key names.
pub type Fetch<'a> = &'a dyn Fn(&str, &[u8]) -> Result<Bytes, Error>;

pub struct Blocks(HashMap<&'static str, Bytes>);

struct Block<'a> {
    name: &'a [u8],
    content: &'a [u8],
    is_external: bool,
}

impl Blocks {
    pub fn read(data: &Bytes, fetch: Fetch<'_>) -> Result<Self, Error> {
        let mut rest = &data[..];
        if Block::take(&mut rest)?.name != FIRST.as_bytes() {
            return Err(damaged(format!("a delegate's data does not start with {FIRST}")));
        }
        let mut blocks = HashMap::new();
        loop {
            let block = Block::take(&mut rest)?;
            if block.name == LAST.as_bytes() {
                break;
            }
            let name = block.known_name()?;
            let content = match block.is_external {
                true => fetch(name, block.content)?,
                false => data.slice_ref(block.content),
            };
            if blocks.insert(name, content).is_some() {
                return Err(damaged(format!("a delegate has two blocks named {name}")));
            }
        }
        if !rest.is_empty() {
            return Err(damaged(format!("a delegate has {} bytes after {LAST}", rest.len())));
        }
        Ok(Self(blocks))
    }

    pub fn get(&self, name: &str) -> Option<&Bytes> {
        self.0.get(name)
    }

    pub fn require(&self, name: &str) -> Result<&Bytes, Error> {
        self.get(name).ok_or_else(|| damaged(format!("a delegate has no {name}")))
    }

    /// The number that a block holds.
    pub fn size(&self, name: &str) -> Result<u64, Error> {
        let size = words(self.require(name)?).next();
        size.map(u64::from).ok_or_else(|| damaged(format!("a delegate's {name} is empty")))
    }
}

impl<'a> Block<'a> {
    /// Reads the block at the start of `rest`, and moves `rest` past it.
    fn take(rest: &mut &'a [u8]) -> Result<Self, Error> {
        let cut_short = || damaged("a delegate's data is cut short");
        let (head, body) = rest.split_first_chunk::<HEAD_BYTES>().ok_or_else(cut_short)?;
        let name = head[..NAME_BYTES].split(|&byte| byte == 0).next().unwrap_or_default();
        let length = words(&head[NAME_BYTES..]).next().unwrap_or(0) as usize;
        let content = body.get(..length).ok_or_else(cut_short)?;
        *rest = body.get(length.next_multiple_of(ALIGNMENT)..).ok_or_else(cut_short)?;
        let is_external = match head[IS_EXTERNAL_AT] {
            0 => false,
            1 => true,
            other => {
                let name = clipped_text(name);
                return Err(damaged(format!("a delegate's {name} has the unknown flag {other}")));
            }
        };
        Ok(Self { name, content, is_external })
    }

    fn known_name(&self) -> Result<&'static str, Error> {
        KNOWN.into_iter().find(|known| known.as_bytes() == self.name).ok_or_else(|| {
            damaged(format!(
                "a delegate has a block named {}, which no ExecuTorch up to 1.6 accepts",
                clipped_text(self.name)
            ))
        })
    }
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}
