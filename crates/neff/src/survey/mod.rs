//! What one pass keeps of each member.
//!
//! Manifests can come after the members that they explain, so each member is summarised by what it
//! looks like. The model later asks only for the summaries that the manifests lead to.

mod canonical;
mod dma;
mod json;
mod program;
mod shape;
mod window;

use std::io::{self, Read};

use base::Workers;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

pub use self::canonical::Canonical;
pub use self::dma::{DmaSummary, QueueUse, Reach};
use self::json::{Json, Manifest, Room};
pub use self::program::{ProgramSummary, SLOT_BYTES, starts_with_slot};
pub use self::shape::Shape;
pub use self::window::{BYTE_ORDER_MARK, front, items, without_position};
use crate::observed::Observed;
use crate::prelink::Outline;
use crate::{Code, Finding, Limits};

/// How much of a member's start decides what it looks like.
const SNIFF_BYTES: u64 = 64;
const DIGEST_BUFFER_BYTES: u64 = 256 << 10;

/// Whether what starts so may be an object or a list.
pub fn starts_with_json(start: &[u8]) -> bool {
    let text = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start).trim_ascii_start();
    matches!(text, [b'{' | b'[', ..] | []) && !starts_with_slot(start)
}

/// What a member looks like, with what is kept of it.
#[derive(Debug)]
enum Scanned {
    Json(Json),
    Npy(Result<npy::Header, String>),
    Program(Box<ProgramSummary>),
    /// It may be a program, but names too much to keep track of.
    HugeProgram,
    Library(Outline),
    Other,
}

/// The data of a constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constant {
    /// The member that holds it.
    pub member: String,
    /// Where the data starts in that member.
    pub offset: u64,
    /// The data's length.
    pub bytes: u64,
    /// From a `.npy` header: the type, which is NumPy's type string if it is opaque, and the shape.
    pub layout: Option<(String, Vec<u64>)>,
}

#[derive(Debug)]
struct Summary {
    size: u64,
    content: Scanned,
    /// Of its bytes; for a `.npy`, of those after the header.
    digest: Option<u128>,
}

#[derive(Debug)]
pub struct Survey {
    members: IndexMap<String, Summary>,
    limits: Limits,
    /// Counts towards the limit on manifest text.
    kept_bytes: u64,
    /// Counts towards the limit on memory.
    spent_bytes: u64,
    /// Whether to digest members, which about doubles the cost of a DMA list.
    pub digests: bool,
}

impl Survey {
    pub fn new(limits: &Limits) -> Self {
        Self {
            members: IndexMap::new(),
            limits: *limits,
            kept_bytes: 0,
            spent_bytes: 0,
            digests: false,
        }
    }

    pub fn add(&mut self, name: &str, size: u64, data: &mut dyn Read) -> io::Result<()> {
        let mut start = Vec::new();
        data.take(SNIFF_BYTES).read_to_end(&mut start)?;
        let mut whole = start.as_slice().chain(data);
        let mut digest = self.digests.then(Xxh3::new);
        let observe = |bytes: &[u8]| digest.iter_mut().for_each(|digest| digest.update(bytes));
        let data = &mut Observed { source: &mut whole, observe };
        let content = self.summarize(name, size, &start, data)?;
        if let Some(digest) = &mut digest {
            if matches!(content, Scanned::Npy(Ok(_))) {
                digest.reset();
            }
            io::copy(
                &mut io::BufReader::with_capacity(size.min(DIGEST_BUFFER_BYTES) as usize, whole),
                digest,
            )?;
        }
        let digest = digest.map(|digest| digest.digest128());
        self.members.insert(name.into(), Summary { size, content, digest });
        Ok(())
    }

    /// `start` is a copy of the first bytes of `data`.
    fn summarize(
        &mut self,
        name: &str,
        size: u64,
        start: &[u8],
        data: &mut dyn Read,
    ) -> io::Result<Scanned> {
        // The runtime skips the wavegraph too: it is debug data.
        Ok(if size == 0 || name.ends_with("wavegraph-bin.json") {
            Scanned::Other
        } else if start.starts_with(npy::MAGIC) {
            Scanned::Npy(match npy::Header::read(data) {
                Err(npy::Error::Io(error)) => return Err(error),
                header => header.map_err(|error| error.to_string()),
            })
        } else if Outline::resembles(start) {
            Outline::read(data, size)?.map_or(Scanned::Other, Scanned::Library)
        } else if starts_with_json(start) {
            Scanned::Json(self.scan_json(data, size)?)
        } else if size.is_multiple_of(SLOT_BYTES) {
            self.scan_program(data, size)?
        } else {
            Scanned::Other
        })
    }

    fn scan_json(&mut self, data: &mut dyn Read, size: u64) -> io::Result<Json> {
        let text = self.limits.manifest_bytes.saturating_sub(self.kept_bytes);
        let room = Room { text: text.try_into().unwrap_or(usize::MAX), block: self.room() };
        let dma = DmaSummary::new(self.digests);
        let json = Workers::for_bytes(size).relay(data, |data| json::scan(data, room, dma))?;
        if let Json::Kept(manifest) = &json {
            self.kept_bytes += (manifest.text.len() + manifest.dma.held_bytes()) as u64;
        }
        Ok(json)
    }

    fn scan_program(&mut self, data: &mut dyn Read, size: u64) -> io::Result<Scanned> {
        let room = self.room();
        let Some(summary) =
            Workers::for_bytes(size).relay(data, |data| program::scan(data, room))?
        else {
            return Ok(Scanned::HugeProgram);
        };
        self.spent_bytes += summary.held_bytes();
        Ok(Scanned::Program(summary.into()))
    }

    /// What is left of the limit on memory.
    fn room(&self) -> u64 {
        self.limits.memory_bytes.saturating_sub(self.spent_bytes)
    }

    /// Names and sizes, in archive order.
    pub fn members(&self) -> impl Iterator<Item = (&str, u64)> {
        self.members.iter().map(|(name, summary)| (name.as_str(), summary.size))
    }

    pub fn size(&self, name: &str) -> Option<u64> {
        self.members.get(name).map(|summary| summary.size)
    }

    pub fn digest(&self, name: &str) -> Option<u128> {
        self.members.get(name)?.digest
    }

    fn kept(&self, name: &str) -> Option<&Manifest> {
        match &self.members.get(name)?.content {
            Scanned::Json(Json::Kept(manifest)) => Some(manifest),
            _ => None,
        }
    }

    pub fn dma(&self, name: &str) -> Option<&DmaSummary> {
        self.kept(name).map(|manifest| &manifest.dma)
    }

    /// The refusal of a program that names too much to keep track of.
    pub fn huge_program(&self, name: &str) -> Finding {
        self.limits.out_of_memory("checking its labels, queues and variables").in_member(name)
    }

    /// The summary of a member that may be a program, or the limit that left it without one.
    pub fn program(&self, name: &str) -> Option<Result<&ProgramSummary, Finding>> {
        match &self.members.get(name)?.content {
            Scanned::Program(program) => Some(Ok(program)),
            Scanned::HugeProgram => Some(Err(self.huge_program(name))),
            _ => None,
        }
    }

    pub fn library(&self, name: &str) -> Option<&Outline> {
        match &self.members.get(name)?.content {
            Scanned::Library(outline) => Some(outline),
            _ => None,
        }
    }

    /// The header of a member whose name says that it has one, or why it has none.
    pub fn npy(&self, name: &str) -> Option<Result<&npy::Header, String>> {
        if !name.ends_with(".npy") {
            return None;
        }
        Some(match &self.members.get(name)?.content {
            Scanned::Npy(header) => header.as_ref().map_err(String::clone),
            _ => Err(npy::Error::BadMagic.to_string()),
        })
    }

    pub fn constant(&self, name: &str) -> Option<Constant> {
        let header = self.npy(name).transpose().ok()?;
        let offset = header.map_or(0, |header| header.data_offset);
        let layout = header
            .map(|header| (header.dtype().unwrap_or(&header.descr).into(), header.shape.clone()));
        Some(Constant {
            member: name.into(),
            offset,
            bytes: self.size(name)?.saturating_sub(offset),
            layout,
        })
    }

    /// Like [`Survey::manifest`], for a value that will be kept and so counts towards the limit.
    pub fn keep<T: DeserializeOwned>(&mut self, name: &str) -> Option<Result<T, Finding>> {
        let cost = self.kept(name).map_or(0, |manifest| manifest.shape.parsed_bytes);
        if cost > self.room() {
            return Some(Err(self.limits.too_many_values(name)));
        }
        Some(self.manifest(name)?.inspect(|_| self.spent_bytes += cost))
    }

    /// Parses a member as a manifest; `None` if there is no such member.
    pub fn manifest<T: DeserializeOwned>(&self, name: &str) -> Option<Result<T, Finding>> {
        let parse = |text| {
            let mut json = serde_json::Deserializer::from_slice(text);
            serde_path_to_error::deserialize(&mut json).map_err(|error| misfit(name, &error))
        };
        Some(self.manifest_text(name, &self.members.get(name)?.content).and_then(parse))
    }

    /// The JSON of a member, or why it cannot be a manifest.
    fn manifest_text<'a>(&self, name: &str, content: &'a Scanned) -> Result<&'a [u8], Finding> {
        let Limits { json_depth, manifest_bytes, memory_bytes, .. } = self.limits;
        let finding = match content {
            Scanned::Json(Json::Kept(kept)) if kept.shape.depth > json_depth => {
                Code::LimitJsonDepth
                    .found(format!("the JSON is nested past the depth limit of {json_depth}"))
            }
            Scanned::Json(Json::Kept(kept)) if kept.shape.parsed_bytes <= memory_bytes => {
                return Ok(&kept.text);
            }
            Scanned::Json(Json::Kept(_) | Json::OutOfMemory) => self.limits.too_many_values(name),
            Scanned::Json(Json::Unrelated) => return Ok(b"{}"),
            Scanned::Json(Json::Invalid { message, offset }) => {
                Code::Json.found(format!("invalid JSON: {message}")).at_offset(*offset)
            }
            Scanned::Json(Json::TooLarge) => Code::LimitManifest
                .found(format!("the manifests are past the size limit of {manifest_bytes} bytes")),
            _ => Code::Json.found("invalid JSON: expected `{`").at_offset(0),
        };
        Err(finding.in_member(name))
    }
}

/// The finding for valid JSON that does not fit its manifest's type.
fn misfit(member: &str, error: &serde_path_to_error::Error<serde_json::Error>) -> Finding {
    Code::Json.found(without_position(error.inner())).at_key(member, error.path().to_string())
}
