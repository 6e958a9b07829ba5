//! The `dma` list of an engine's JSON, as the [`Builder`](crate::Builder) writes it.

use serde::Serialize;

use super::Extra;

/// Transfers that one instruction triggers together.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Block {
    /// Unique in its queue.
    pub id: u32,
    pub queue: String,
    /// Raised when the block is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub semaphore: Option<u32>,
    pub desc: Vec<Descriptor>,
}

/// One strided transfer, as its JSON keys.
///
/// | Keys | Hold |
/// |---|---|
/// | `op` | `copy` if absent; also `cast`, `fma`, `add`, `min`, `max` or `transpose` |
/// | `from`, `from_off`, `from_dtype` | The source's variable, its offset in bytes, and its type |
/// | `from_sizes`, `from_steps` | Its dimensions, innermost first. The steps and the first size are bytes, and the other sizes are counts |
/// | `to`, `to_off` and so on | The same for the destination |
/// | `from_arr` | The sources of an `fma`, each with the `from` keys and a `scale` |
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Descriptor(pub Extra);

impl Descriptor {
    /// A copy of `bytes` contiguous bytes between two variables, each given with an offset.
    pub fn copy(from: (&str, i64), to: (&str, i64), bytes: u64) -> Self {
        let mut keys = Extra::new();
        keys.insert("op".into(), "copy".into());
        for (side, (variable, offset)) in [("from", from), ("to", to)] {
            keys.insert(side.into(), variable.into());
            keys.insert(format!("{side}_off"), offset.into());
            keys.insert(format!("{side}_sizes"), [bytes].into());
            keys.insert(format!("{side}_steps"), [1].into());
        }
        Self(keys)
    }
}
