//! What makes two NEFFs the same program.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::survey::Canonical;
use crate::{Model, Neff, Role};

/// Removes the keys of a `def.json` that name debug data. `debug_info` stays, empty, because every
/// compiler writes it.
pub fn remove_debug_references(definition: &mut serde_json::Map<String, Value>) {
    definition.retain(|key, _| !key.ends_with("_dbg"));
    if let Some(info) = definition.get_mut("debug_info") {
        *info = json!({});
    }
}

impl Model {
    /// A digest of a member's meaning: that of JSON rather than its text, and of a constant's data
    /// and layout rather than its header. `None` unless read by [`Neff::read_observed`].
    pub fn digest(&self, name: &str) -> Option<u128> {
        let raw = Canonical(self.survey.digest(name)?);
        let of = |value: &Value| Canonical::deserialize(value).ok();
        let digest = match (self.survey.manifest::<Value>(name), self.survey.dma(name)) {
            (Some(Ok(mut json)), Some(dma)) => {
                let is_definition = self.subgraphs.iter().any(|subgraph| subgraph.member == name);
                if is_definition && let Some(definition) = json.as_object_mut() {
                    remove_debug_references(definition);
                    definition.retain(|key, _| key != "debug_info" && key != "git_version");
                }
                of(&json)?.then(dma.digest.unwrap_or_default())
            }
            _ => {
                let layout = self.survey.constant(name).and_then(|constant| constant.layout);
                raw.then(of(&json!(layout))?)
            }
        };
        Some(digest.0)
    }

    /// The digest of each member that is part of the program.
    pub fn program_digests(&self) -> BTreeMap<&str, Option<u128>> {
        let mut digests = BTreeMap::new();
        for (name, _, role) in self.roles() {
            if !matches!(role, Role::Debug | Role::Metadata) {
                digests.insert(name, self.digest(name));
            }
        }
        digests
    }
}

impl Neff {
    /// Equal for two files that differ only in compression, member order, times, UUID, name, debug
    /// data or the compiler's notes. It is a 128-bit XXH3, so it does not resist forgery.
    /// `None` unless read by [`Neff::read_observed`].
    pub fn fingerprint(&self) -> Option<u128> {
        let header = &self.container.header;
        let members = self
            .model
            .program_digests()
            .into_iter()
            .map(|(name, digest)| Some((name, format!("{:x}", digest?))));
        let summary = json!([
            header.feature_bits,
            header.num_tpb,
            header.lnc_size.max(1),
            members.collect::<Option<Vec<_>>>()?
        ]);
        Canonical::deserialize(&summary).ok().map(|digest| digest.0)
    }
}
