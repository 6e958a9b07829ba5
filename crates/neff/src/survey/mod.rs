//! What one pass keeps of each member.
//!
//! Manifests can come after the members that they explain, so each member is summarised by what it
//! looks like. The model later asks only for the summaries that the manifests lead to.

mod json;
mod window;

use std::io::{self, Read};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use self::json::Json;
use crate::{Code, Finding, Limits};

const SNIFF_BYTES: u64 = 64;

#[derive(Debug)]
enum Content {
    Json(Json),
    Other,
}

#[derive(Debug)]
struct Summary {
    size: u64,
    content: Content,
}

#[derive(Debug)]
pub struct Survey {
    members: IndexMap<String, Summary>,
    limits: Limits,
    kept_bytes: u64,
}

impl Survey {
    pub fn new(limits: &Limits) -> Self {
        Self { members: IndexMap::new(), limits: *limits, kept_bytes: 0 }
    }

    pub fn add(&mut self, name: &str, size: u64, mut data: impl Read) -> io::Result<()> {
        let mut start = Vec::new();
        data.by_ref().take(SNIFF_BYTES).read_to_end(&mut start)?;
        let text = start.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&start).trim_ascii_start();
        let data = start.as_slice().chain(data);
        let content = match text {
            // The runtime skips this debug file too.
            _ if name.ends_with("wavegraph-bin.json") => Content::Other,
            [b'{' | b'[', ..] | [] if size > 0 => {
                let budget = self.limits.manifest_bytes.saturating_sub(self.kept_bytes);
                let json = json::scan(data, budget.try_into().unwrap_or(usize::MAX))?;
                if let Json::Kept(text) = &json {
                    self.kept_bytes += text.len() as u64;
                }
                Content::Json(json)
            }
            _ => Content::Other,
        };
        self.members.insert(name.into(), Summary { size, content });
        Ok(())
    }

    /// Names and sizes, in archive order.
    pub fn members(&self) -> impl Iterator<Item = (&str, u64)> {
        self.members.iter().map(|(name, summary)| (name.as_str(), summary.size))
    }

    pub fn size(&self, name: &str) -> Option<u64> {
        self.members.get(name).map(|summary| summary.size)
    }

    /// Parses a member as a manifest; `None` if there is no such member.
    pub fn manifest<T: DeserializeOwned>(&self, name: &str) -> Option<Result<T, Finding>> {
        let refuse = |code: Code, message: String| code.found(message).in_member(name);
        let text: &[u8] = match &self.members.get(name)?.content {
            Content::Json(Json::Kept(text)) => text,
            Content::Json(Json::Unrelated) => b"{}",
            Content::Json(Json::Invalid { message, offset }) => {
                return Some(Err(
                    refuse(Code::Json, format!("invalid JSON: {message}")).at_offset(*offset)
                ));
            }
            Content::Json(Json::TooLarge) => {
                let limit = self.limits.manifest_bytes;
                let message = format!("the manifests are past the size limit of {limit} bytes");
                return Some(Err(refuse(Code::LimitManifest, message)));
            }
            _ => {
                return Some(Err(
                    refuse(Code::Json, "invalid JSON: expected `{`".into()).at_offset(0)
                ));
            }
        };
        let parsed =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(text));
        Some(parsed.map_err(|error| {
            Code::Json
                .found(window::without_position(error.inner()))
                .at_key(name, error.path().to_string())
        }))
    }
}
