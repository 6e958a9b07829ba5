//! Where an Ethos-U model's bytes go.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use ethosu::vela::Model;
use memchr::memmem;
use npu1::{Blob, HEADER_BYTES, Region};

use super::convert;
use crate::{Breakdown, Error, Format, Part, Size};

const TABLE_ROW_BYTES: usize = 16;
/// Each stream costs a search of the file, so those past this many stay unattributed.
const MAX_STREAMS: usize = 256;

/// A range of the file, and what it is for.
type Claim = (String, Range<usize>);

pub fn size(bytes: &[u8], path: &str) -> Result<Size, Error> {
    let crate::Info { findings, fingerprint, .. } = super::describe(bytes, path)?;
    let (format, stored, memory) = if super::is_blob(bytes) {
        let blob = super::parse(bytes)?;
        (Format::Npu1, blob_parts(&blob), blob_memory(&blob))
    } else {
        let model = convert::read(bytes)?;
        let memory = match model.program {
            Ok(_) => blob_memory(&super::parse(&convert::to_blob(&model)?)?),
            Err(_) => Breakdown::of([
                Part::exact("flash: the model file", bytes.len() as u64),
                Part {
                    estimate: true,
                    ..Part::exact("arena: an interpreter's", model.planned_arena_bytes)
                },
            ]),
        };
        (Format::Vela, vela_parts(bytes, &model), memory)
    };
    Ok(Size { memory: Some(memory), findings, fingerprint, ..Size::new(path, format, stored) })
}

pub(super) fn region_name(index: usize, region: Region) -> String {
    format!("region {index} ({})", region.role.name().unwrap_or("unknown role"))
}

fn claim(name: impl Into<String>, start: usize, length: usize) -> Claim {
    (name.into(), start..start.saturating_add(length))
}

fn blob_parts(blob: &Blob<'_>) -> Breakdown {
    let table = blob.regions().len() * TABLE_ROW_BYTES;
    let manifest = blob.manifest().ok().flatten().map_or(0, |manifest| manifest.size());
    let mut claims = vec![
        claim("header", 0, HEADER_BYTES),
        claim("region table", HEADER_BYTES, table),
        claim("manifest", HEADER_BYTES + table, manifest),
        claim("command stream", blob.stream_offset() as usize, blob.stream().len()),
    ];
    claims.extend(blob.regions().enumerate().filter_map(|(index, region)| {
        Some(claim(region_name(index, region), region.baked_at? as usize, region.size as usize))
    }));
    attribute(claims, blob.as_bytes().len(), "padding")
}

/// The reader keeps no offsets, so the streams and the weights are found by their content.
fn vela_parts(bytes: &[u8], model: &Model) -> Breakdown {
    let (streams, weights) = match &model.program {
        Ok(program) => (std::slice::from_ref(&program.stream), Some(&program.weights)),
        Err(_) => (&model.partial_streams[..], None),
    };
    let streams = streams.iter().take(MAX_STREAMS).map(|stream| ("command stream", stream));
    let wanted = streams.chain(weights.map(|weights| ("weights", weights)));
    let (mut claims, mut taken, mut found_all) = (Vec::new(), HashSet::new(), true);
    for (name, content) in wanted.filter(|(_, content)| !content.is_empty()) {
        match memmem::find_iter(bytes, content).find(|&start| taken.insert(start)) {
            Some(start) => claims.push(claim(name, start, content.len())),
            None => found_all = false,
        }
    }
    let rest = match (bytes.starts_with(b"PK"), found_all && weights.is_some()) {
        (true, true) => "other arrays and zip structure",
        (true, false) => "arrays and zip structure",
        (false, true) => "TensorFlow Lite structure",
        (false, false) => "weights and TensorFlow Lite structure",
    };
    attribute(claims, bytes.len(), rest)
}

/// Gives each byte to the first claim on it, so that the total is exact even if claims overlap.
fn attribute(mut claims: Vec<Claim>, length: usize, rest: &str) -> Breakdown {
    claims.sort_by_key(|(_, range)| range.start);
    let (mut parts, mut reached, mut claimed) = (BTreeMap::<_, u64>::new(), 0, 0);
    for (name, range) in claims {
        let fresh = range.start.max(reached)..range.end.min(length);
        *parts.entry(name).or_default() += fresh.len() as u64;
        claimed += fresh.len();
        reached = reached.max(fresh.end);
    }
    parts.insert(rest.into(), (length - claimed) as u64);
    Breakdown::of(parts.into_iter().map(|(name, bytes)| Part::exact(name, bytes)))
}

fn blob_memory(blob: &Blob<'_>) -> Breakdown {
    let in_arena = blob.regions().enumerate().filter(|(_, region)| region.baked_at.is_none());
    let mut parts: Vec<_> = in_arena
        .map(|(index, region)| {
            Part::exact(format!("arena: {}", region_name(index, region)), region.size.into())
        })
        .collect();
    let alignment = blob.arena_bytes().saturating_sub(parts.iter().map(|part| part.bytes).sum());
    parts.push(Part::exact("arena: alignment", alignment));
    parts.push(Part::exact("flash: the blob", blob.as_bytes().len() as u64));
    Breakdown::of(parts)
}

#[test]
fn overlapping_claims_count_each_byte_once() {
    let claims = vec![claim("b", 4, 6), claim("a", 0, 8), claim("c", 15, usize::MAX)];
    let parts = attribute(claims, 16, "rest").parts;
    let parts: Vec<_> = parts.iter().map(|part| (&*part.name, part.bytes)).collect();
    assert_eq!(parts, [("a", 8), ("rest", 5), ("b", 2), ("c", 1)]);
}
