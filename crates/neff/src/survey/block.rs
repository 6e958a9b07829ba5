//! One block of a `dma` list, as far as it is checked.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use smallvec::SmallVec;

use super::skim::Skimmer;

/// The few keys of a [`Block`](crate::manifest::Block) that are checked, borrowed from the text.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(expecting = "a DMA block")]
pub struct SkimmedBlock<'a> {
    #[serde(default)]
    pub id: u32,
    #[serde(default, borrow)]
    queue: Cow<'a, str>,
    #[serde(default, borrow)]
    instance_name: Cow<'a, str>,
    pub function_start: Option<IgnoredAny>,
    #[serde(default, borrow, deserialize_with = "crate::manifest::one_or_many")]
    pub desc: Vec<SkimmedDescriptor<'a>>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, expecting = "a DMA descriptor")]
pub struct SkimmedDescriptor<'a> {
    #[serde(borrow)]
    pub op: Option<Cow<'a, str>>,
    #[serde(borrow)]
    from: Cow<'a, str>,
    from_off: i64,
    from_sizes: SmallVec<[u64; 4]>,
    from_steps: SmallVec<[i64; 4]>,
    #[serde(borrow)]
    pub from_arr: Vec<SkimmedDescriptor<'a>>,
    #[serde(borrow)]
    to: Cow<'a, str>,
    to_off: i64,
    to_sizes: SmallVec<[u64; 4]>,
    to_steps: SmallVec<[i64; 4]>,
}

/// One side of a descriptor.
pub struct Access<'a> {
    pub variable: &'a str,
    pub offset: i64,
    pub sizes: &'a [u64],
    pub steps: &'a [i64],
}

impl Access<'_> {
    pub fn bytes(&self) -> u64 {
        self.sizes.iter().copied().fold(1, u64::saturating_mul)
    }

    /// Its contiguous runs.
    pub fn pieces(&self) -> u64 {
        self.sizes.iter().skip(1).copied().fold(1, u64::saturating_mul)
    }
}

impl<'a> SkimmedBlock<'a> {
    /// The block at the front of `text`, and its length.
    pub fn front(text: &'a [u8]) -> serde_json::Result<(Self, usize)> {
        Self::skim(text).map_or_else(|| super::window::front(text), Ok)
    }

    fn skim(text: &'a [u8]) -> Option<(Self, usize)> {
        let (mut json, mut block) = (Skimmer::new(text), Self::default());
        json.fields(|json, key| match key {
            b"id" => json.integer(&mut block.id),
            b"queue" => json.text(&mut block.queue),
            b"instance_name" => json.text(&mut block.instance_name),
            b"desc" => SkimmedDescriptor::skim_list(json, &mut block.desc),
            b"function_start" => None,
            _ => json.skip(),
        })?;
        Some((block, json.position()))
    }

    pub fn name(&self) -> &str {
        if self.instance_name.is_empty() { &self.queue } else { &self.instance_name }
    }

    /// The variables that its first descriptor reads and writes.
    pub fn route(&self) -> Option<[&str; 2]> {
        let first = self.desc.first()?;
        Some([&first.from_arr.first().unwrap_or(first).from, &first.to])
    }
}

impl<'a> SkimmedDescriptor<'a> {
    fn skim_list(json: &mut Skimmer<'a>, list: &mut Vec<Self>) -> Option<()> {
        // Most have one, and so small an allocation is the quick kind.
        list.reserve_exact(1);
        json.items(|json| {
            list.push(Self::default());
            list.last_mut()?.skim(json)
        })
    }

    fn skim(&mut self, json: &mut Skimmer<'a>) -> Option<()> {
        json.fields(|json, key| match key {
            b"op" => json.text(self.op.insert(Cow::default())),
            b"from" => json.text(&mut self.from),
            b"from_off" => json.integer(&mut self.from_off),
            b"from_sizes" => json.integers(&mut self.from_sizes),
            b"from_steps" => json.integers(&mut self.from_steps),
            b"from_arr" => Self::skim_list(json, &mut self.from_arr),
            b"to" => json.text(&mut self.to),
            b"to_off" => json.integer(&mut self.to_off),
            b"to_sizes" => json.integers(&mut self.to_sizes),
            b"to_steps" => json.integers(&mut self.to_steps),
            _ => json.skip(),
        })
    }

    pub fn source(&self) -> Access<'_> {
        Access {
            variable: &self.from,
            offset: self.from_off,
            sizes: &self.from_sizes,
            steps: &self.from_steps,
        }
    }

    pub fn destination(&self) -> Access<'_> {
        Access {
            variable: &self.to,
            offset: self.to_off,
            sizes: &self.to_sizes,
            steps: &self.to_steps,
        }
    }
}

#[test]
fn skimming_agrees_with_serde_whatever_byte_is_changed() {
    let valid = br##"{"#c": {"a": [1.5, true, null, false, {}], "b": ""}, "desc": [{"from": "in",
        "from_off": -64, "from_sizes": [4, 2], "from_steps": [1, -4], "op": "copy", "to": "SB",
        "from_arr": [{"from": "x"}, {}], "to_off": 10, "to_sizes": [8], "to_steps": [], "tp": "a"}],
        "id": 429496729, "ie": 0, "instance_name": "i", "queue": "q"}       "##;
    let (length, mut skimmed) = (valid.trim_ascii_end().len(), 0);
    assert_eq!(SkimmedBlock::skim(valid).unwrap().1, length);
    for at in 0..valid.len() {
        for &byte in b"{}[],:\"\\-.019deo \x0C\n\x7F\xC3" {
            for kept in [at, at + 1] {
                let text = [&valid[..at], &[byte], &valid[kept..]].concat();
                let Some(block) = SkimmedBlock::skim(&text) else { continue };
                assert_eq!(
                    Some(block),
                    super::window::front(&text).ok(),
                    "{}",
                    text.escape_ascii()
                );
                skimmed += 1;
            }
        }
        assert!(at >= length || SkimmedBlock::skim(&valid[..at]).is_none());
    }

    assert!(skimmed > 1000);
}
