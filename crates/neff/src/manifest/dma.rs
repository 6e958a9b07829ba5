//! The `dma` list of an engine's JSON.

use serde::{Deserialize, Deserializer};

use super::manifest;

manifest! {
    /// Transfers that one instruction triggers together.
    Block {
        /// Unique in its queue.
        id: u32,
        queue: Option<String>,
        /// Wins over `queue`.
        instance_name: Option<String>,
        /// Incremented when the block is done.
        semaphore: Option<u32>,
        #[serde(deserialize_with = "one_or_many")]
        desc: Vec<Descriptor>,
    }
}

manifest! {
    /// One strided transfer. Dimensions come innermost first. Steps and the first size are bytes;
    /// the other sizes are counts.
    Descriptor {
        /// `copy` if absent; also `cast`, `fma`, `add`, `min`, `max` or `transpose`.
        op: Option<String>,
        from: Option<String>,
        from_off: Option<i64>,
        from_sizes: Option<Vec<u64>>,
        from_steps: Option<Vec<i64>>,
        from_dtype: Option<String>,
        /// The sources of an `fma`, each with the `from` keys and a `scale`.
        from_arr: Option<Vec<Descriptor>>,
        scale: Option<f64>,
        to: Option<String>,
        to_off: Option<i64>,
        to_sizes: Option<Vec<u64>>,
        to_steps: Option<Vec<i64>>,
        to_dtype: Option<String>,
    }
}

impl Descriptor {
    /// A copy of `bytes` contiguous bytes between two variables, each given with an offset.
    pub fn copy(from: (&str, i64), to: (&str, i64), bytes: u64) -> Self {
        Self {
            op: Some("copy".into()),
            from: Some(from.0.into()),
            from_off: Some(from.1),
            from_sizes: Some(vec![bytes]),
            from_steps: Some(vec![1]),
            to: Some(to.0.into()),
            to_off: Some(to.1),
            to_sizes: Some(vec![bytes]),
            to_steps: Some(vec![1]),
            ..Self::default()
        }
    }
}

/// Compilers write a list of descriptors; AWS's documentation shows a single object.
pub(crate) fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Vec<T>, D::Error> {
    use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
    use serde::de::{MapAccess, SeqAccess, Visitor};

    struct Either<T>(std::marker::PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a list of descriptors")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }

        fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Vec<T>, A::Error> {
            Ok(vec![T::deserialize(MapAccessDeserializer::new(object))?])
        }
    }

    input.deserialize_any(Either(std::marker::PhantomData))
}
