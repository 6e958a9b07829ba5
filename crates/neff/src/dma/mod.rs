//! The one reader of the DMA blocks in an engine's JSON.
//!
//! The checks, the listings and the lowering all take their blocks from here. A block borrows from
//! the text, so a list of any length can be read one block at a time.

mod skim;

use std::borrow::Cow;
use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use self::skim::Skimmer;
use crate::survey::{BYTE_ORDER_MARK, front, items};

/// Transfers that one instruction triggers together.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, expecting = "a DMA block")]
pub struct Block<'a> {
    /// Unique in its queue.
    pub id: u32,
    #[serde(borrow)]
    queue: Cow<'a, str>,
    /// Wins over `queue`.
    #[serde(borrow)]
    instance_name: Cow<'a, str>,
    pub function_start: Option<IgnoredAny>,
    #[serde(borrow, rename = "desc", deserialize_with = "one_or_many")]
    pub descriptors: Vec<Descriptor<'a>>,
    /// Raised when the block is done.
    #[serde(borrow)]
    pub semaphore: Deferred<'a>,
    /// The JSON that it was read from.
    #[serde(skip)]
    pub text: &'a [u8],
}

/// One strided transfer. One that only signals an event or a semaphore names no variable.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, expecting = "a DMA descriptor")]
pub struct Descriptor<'a> {
    /// `copy` if absent.
    #[serde(borrow)]
    pub op: Option<Text<'a>>,
    #[serde(borrow, deserialize_with = "not_null")]
    from: Option<Text<'a>>,
    from_off: i64,
    #[serde(deserialize_with = "not_null")]
    from_sizes: Option<Numbers<u64>>,
    #[serde(deserialize_with = "not_null")]
    from_steps: Option<Numbers<i64>>,
    /// The sources of a sum, each with the `from` keys and a `scale`.
    #[serde(borrow)]
    pub from_arr: Vec<Descriptor<'a>>,
    #[serde(borrow, deserialize_with = "not_null")]
    to: Option<Text<'a>>,
    to_off: i64,
    #[serde(deserialize_with = "not_null")]
    to_sizes: Option<Numbers<u64>>,
    #[serde(deserialize_with = "not_null")]
    to_steps: Option<Numbers<i64>>,
    #[serde(borrow)]
    from_dtype: Deferred<'a>,
    #[serde(borrow)]
    to_dtype: Deferred<'a>,
    #[serde(borrow)]
    pub scale: Deferred<'a>,
    #[serde(borrow)]
    pub transpose_op: Deferred<'a>,
    #[serde(borrow)]
    pub transpose_shape: Deferred<'a>,
    #[serde(borrow)]
    pub transpose_element_size: Deferred<'a>,
}

/// One for each dimension. Real descriptors have at most four.
type Numbers<T> = SmallVec<[T; 4]>;

/// A string that is borrowed unless it has an escape. Serde would copy a bare `Cow` in an `Option`.
#[derive(Debug, Default, PartialEq, Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The JSON of a value that only lowering needs, or `None` if its key is absent.
///
/// Nothing says that the runtime refuses such a value for its type. So a wrong one keeps a program
/// from being proved or run, but is no fault in the manifest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Deferred<'a>(Option<&'a [u8]>);

/// One side of a descriptor. Dimensions come innermost first. The steps and the first size are
/// bytes, and the other sizes are counts.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    /// Empty if the descriptor has no such side.
    pub variable: &'a str,
    pub offset: i64,
    pub sizes: &'a [u64],
    pub steps: &'a [i64],
    pub dtype: Deferred<'a>,
}

/// The blocks of an engine's JSON. Any that cannot be read are left out; the survey reports those.
pub fn blocks(json: &[u8]) -> serde_json::Result<impl Iterator<Item = Block<'_>>> {
    #[derive(Deserialize)]
    struct EngineJson<'a> {
        #[serde(borrow)]
        dma: Option<&'a RawValue>,
    }
    let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(json);
    let EngineJson { dma } = serde_json::from_slice(json)?;
    let with_length = |text| {
        let block = Block::front(text)?;
        let length = block.text.len();
        Ok((block, length))
    };
    Ok(dma.into_iter().flat_map(move |list| items(list, with_length)))
}

impl<'a> Block<'a> {
    /// Reads the block at the front of `text`.
    pub fn front(text: &'a [u8]) -> serde_json::Result<Self> {
        match Self::skim(text) {
            Some(block) => Ok(block),
            None => Self::parse(text),
        }
    }

    /// The slow way, which takes any JSON and has the words for its faults.
    fn parse(text: &'a [u8]) -> serde_json::Result<Self> {
        let (block, length) = front(text)?;
        Ok(Self { text: &text[..length], ..block })
    }

    /// The quick way. `None` if the [`Skimmer`] gives up.
    fn skim(text: &'a [u8]) -> Option<Self> {
        let mut json = Skimmer::new(text);
        let mut block = Self::default();
        json.fields(|json, key| match key {
            b"id" => json.integer(&mut block.id),
            b"queue" => json.text(&mut block.queue),
            b"instance_name" => json.text(&mut block.instance_name),
            b"desc" => Descriptor::skim_list(json, &mut block.descriptors),
            b"semaphore" => json.raw(&mut block.semaphore.0),
            b"function_start" => None,
            _ => json.skip(),
        })?;
        block.text = &text[..json.position()];
        Some(block)
    }

    /// What a trigger calls its queue.
    pub fn queue_name(&self) -> &str {
        if self.instance_name.is_empty() { &self.queue } else { &self.instance_name }
    }

    /// The variables that its first descriptor reads and writes.
    pub fn route(&self) -> Option<[&str; 2]> {
        let first = self.descriptors.first()?;
        let reader = first.from_arr.first().unwrap_or(first);
        Some([reader.source().variable, first.destination().variable])
    }
}

impl<'a> Descriptor<'a> {
    fn skim_list(json: &mut Skimmer<'a>, list: &mut Vec<Self>) -> Option<()> {
        // Most lists have one, and the allocator is quickest with small sizes.
        list.reserve_exact(1);
        json.items(|json| {
            list.push(Self::default());
            list.last_mut()?.skim(json)
        })
    }

    fn skim(&mut self, json: &mut Skimmer<'a>) -> Option<()> {
        json.fields(|json, key| match key {
            b"op" => json.text(&mut self.op.get_or_insert_default().0),
            b"from" => json.text(&mut self.from.get_or_insert_default().0),
            b"from_off" => json.integer(&mut self.from_off),
            b"from_sizes" => json.integers(self.from_sizes.get_or_insert_default()),
            b"from_steps" => json.integers(self.from_steps.get_or_insert_default()),
            b"from_arr" => Self::skim_list(json, &mut self.from_arr),
            b"to" => json.text(&mut self.to.get_or_insert_default().0),
            b"to_off" => json.integer(&mut self.to_off),
            b"to_sizes" => json.integers(self.to_sizes.get_or_insert_default()),
            b"to_steps" => json.integers(self.to_steps.get_or_insert_default()),
            b"from_dtype" => json.raw(&mut self.from_dtype.0),
            b"to_dtype" => json.raw(&mut self.to_dtype.0),
            b"scale" => json.raw(&mut self.scale.0),
            b"transpose_op" => json.raw(&mut self.transpose_op.0),
            b"transpose_shape" => json.raw(&mut self.transpose_shape.0),
            b"transpose_element_size" => json.raw(&mut self.transpose_element_size.0),
            _ => json.skip(),
        })
    }

    pub fn source(&self) -> Access<'_> {
        Access {
            variable: self.from.as_ref().map_or("", |name| &name.0),
            offset: self.from_off,
            sizes: self.from_sizes.as_deref().unwrap_or_default(),
            steps: self.from_steps.as_deref().unwrap_or_default(),
            dtype: self.from_dtype,
        }
    }

    pub fn destination(&self) -> Access<'_> {
        Access {
            variable: self.to.as_ref().map_or("", |name| &name.0),
            offset: self.to_off,
            sizes: self.to_sizes.as_deref().unwrap_or_default(),
            steps: self.to_steps.as_deref().unwrap_or_default(),
            dtype: self.to_dtype,
        }
    }

    /// The first key that a whole source has and this lacks.
    pub fn missing_source_key(&self) -> Option<&'static str> {
        match self {
            Self { from: None, .. } => Some("from"),
            Self { from_sizes: None, .. } => Some("from_sizes"),
            Self { from_steps: None, .. } => Some("from_steps"),
            _ => None,
        }
    }

    /// The first key that a whole destination has and this lacks.
    pub fn missing_destination_key(&self) -> Option<&'static str> {
        match self {
            Self { to: None, .. } => Some("to"),
            Self { to_sizes: None, .. } => Some("to_sizes"),
            Self { to_steps: None, .. } => Some("to_steps"),
            _ => None,
        }
    }
}

impl Access<'_> {
    pub fn bytes(&self) -> u64 {
        self.sizes.iter().copied().fold(1, u64::saturating_mul)
    }

    /// How many contiguous runs it has.
    pub fn pieces(&self) -> u64 {
        self.sizes.iter().skip(1).copied().fold(1, u64::saturating_mul)
    }
}

impl<'a> Deferred<'a> {
    /// `None` if the key is absent or its value is `null`.
    pub fn parse<T: Deserialize<'a>>(self) -> serde_json::Result<Option<T>> {
        self.0.map_or(Ok(None), serde_json::from_slice)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Deferred<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(input)?;
        Ok(Self(Some(json.get().as_bytes())))
    }
}

/// For a key that may be absent, but may not be `null`.
fn not_null<'de, D, T>(input: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    T::deserialize(input).map(Some)
}

/// Compilers write a list of descriptors; AWS's documentation shows a single object.
fn one_or_many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Descriptor<'de>>, D::Error> {
    struct OneOrMany;

    impl<'de> Visitor<'de> for OneOrMany {
        type Value = Vec<Descriptor<'de>>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list of descriptors")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }

        fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Self::Value, A::Error> {
            Ok(vec![Descriptor::deserialize(MapAccessDeserializer::new(object))?])
        }
    }

    input.deserialize_any(OneOrMany)
}

#[test]
fn skimming_agrees_with_serde_whatever_byte_is_changed() {
    let valid = br##"{"#c": {"a": [1.5, true, null, false, {}], "b": ""}, "desc": [{"from": "in",
        "from_off": -64, "from_sizes": [4, 2], "from_steps": [1, -4], "op": "copy", "to": "SB",
        "from_arr": [{"from": "x", "from_dtype": "int8", "scale": 0.5}, {}], "to_off": 10,
        "to_sizes": [8], "to_steps": [], "tp": "a", "from_dtype": "a", "to_dtype": null,
        "transpose_op": "WZXY", "transpose_shape": [1, 2], "transpose_element_size": 2}],
        "id": 429496729, "ie": 0, "instance_name": "i", "queue": "q", "semaphore": 7}       "##;
    let length = valid.trim_ascii_end().len();
    assert_eq!(Block::skim(valid).unwrap().text.len(), length);

    let mut skimmed = 0;
    for at in 0..valid.len() {
        for &byte in b"{}[],:\"\\-.019deo \x0C\n\x7F\xC3" {
            // The byte is inserted, and then takes another's place.
            for kept in [at, at + 1] {
                let text = [&valid[..at], &[byte], &valid[kept..]].concat();
                let Some(block) = Block::skim(&text) else { continue };
                assert_eq!(Some(block), Block::parse(&text).ok(), "{}", text.escape_ascii());
                skimmed += 1;
            }
        }
        assert!(at >= length || Block::skim(&valid[..at]).is_none());
    }
    assert!(skimmed > 1000);
}

#[test]
fn a_deferred_value_is_held_to_its_type_only_when_it_is_parsed() {
    let block = Block::front(br#"{"id": 3, "semaphore": "nine"}"#).unwrap();
    assert_eq!(block.id, 3);
    assert!(block.semaphore.parse::<u32>().is_err());
    assert!(Block::front(br#"{"id": "three"}"#).is_err());
    assert!(Block::front(br#"{"desc": {"to": null}}"#).is_err());
}
