//! The key by which a delegate names data in a `.ptd`. It is also that data's checksum.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

/// The compile spec that gives each external block a tag, in JSON.
const TAGS_SPEC: &str = "external_block_placements";

/// The tag of a block, if the delegate's specs record it.
pub fn tag(specs: &[(String, String)], block: &str) -> Option<String> {
    let (_, json) = specs.iter().find(|(name, _)| name == TAGS_SPEC)?;
    serde_json::from_str::<HashMap<String, String>>(json).ok()?.remove(block)
}

/// The SHA-256 of the tag, a NUL and the data, in hexadecimal.
pub fn of(tag: &str, data: &[u8]) -> String {
    let digest = Sha256::new().chain_update(tag).chain_update([0]).chain_update(data).finalize();
    format!("{digest:x}")
}
