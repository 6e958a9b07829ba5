//! A digest of what JSON means: white space, the order of keys and `#` comments do not count.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use xxhash_rust::xxh3::xxh3_128_with_seed;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Canonical(pub u128);

impl Canonical {
    /// `tag` keeps values of different types apart.
    fn of(tag: u8, bytes: &[u8]) -> Self {
        Self(xxh3_128_with_seed(bytes, tag.into()))
    }

    /// This digest followed by another.
    pub fn then(self, next: Self) -> Self {
        Self::of(b',', [self.0.to_le_bytes(), next.0.to_le_bytes()].as_flattened())
    }
}

impl<'de> Deserialize<'de> for Canonical {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

/// The digest of a key that starts with `#`.
const COMMENT: Canonical = Canonical(1);

struct Key(Canonical);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_str(COMMENT).map(Self)
    }
}

/// As a visitor, [`COMMENT`] reads a key and any other value reads a value.
impl<'de> Visitor<'de> for Canonical {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(Self::of(b'n', &[]))
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Self, E> {
        Ok(Self::of(b'b', &[value.into()]))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self, E> {
        Ok(Self::of(b'u', &value.to_le_bytes()))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self, E> {
        Ok(Self::of(b'i', &value.to_le_bytes()))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self, E> {
        Ok(Self::of(b'f', &value.to_le_bytes()))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        // `#transfer-type` is the one such key that can have meaning.
        let is_comment = self == COMMENT && text.starts_with('#') && text != "#transfer-type";
        Ok(if is_comment { COMMENT } else { Self::of(b's', text.as_bytes()) })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        let mut digest = Self::of(b'[', &[]);
        while let Some(item) = items.next_element()? {
            digest = digest.then(item);
        }
        Ok(digest)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut sum = 0_u128;
        while let Some(Key(key)) = entries.next_key()? {
            match key {
                COMMENT => _ = entries.next_value::<IgnoredAny>()?,
                _ => sum = sum.wrapping_add(key.then(entries.next_value()?).0),
            }
        }
        Ok(Self::of(b'{', &sum.to_le_bytes()))
    }
}

#[test]
fn only_meaning_counts() {
    let of = |text| serde_json::from_str::<Canonical>(text).unwrap();
    assert_eq!(of(r##"{"a": [1, "x"], "b": null}"##), of(r##"{"b":null,"#c":3,"a":[1,"x"]}"##));
    assert_ne!(of(r#"{"a": 1, "b": 2}"#), of(r#"{"a": 2, "b": 1}"#));
    assert_ne!(of(r##"["#x", 1]"##), of(r##"["#y", 1]"##));
}
