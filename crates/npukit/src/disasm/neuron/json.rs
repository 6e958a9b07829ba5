//! The listing as one line of JSON, written as it is decoded.

use std::collections::BTreeMap;
use std::io::{self, Write};

use neff::timing::Route;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Annotated, Listed, shown_slots};
use crate::Format;
use crate::disasm::DisassembleOptions;
use crate::disasm::statistics::Statistics;

#[derive(Serialize)]
struct ListingJson<'a> {
    schema: u32,
    path: &'a str,
    format: Format,
    programs: Vec<ProgramJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    statistics: Option<&'a Statistics>,
}

struct ProgramJson<'a> {
    program: Listed<'a>,
    options: &'a DisassembleOptions,
}

struct SlotsJson<'a> {
    annotated: Annotated<'a>,
    options: &'a DisassembleOptions,
}

#[derive(Serialize)]
struct SlotJson<'a, V> {
    index: usize,
    mnemonic: &'static str,
    text: String,
    comment: String,
    name: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
    #[serde(flatten)]
    values: V,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    variables: BTreeMap<&'static str, &'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waits_for: Vec<AwaitedJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transfer: Option<TransferJson<'a>>,
}

#[derive(Serialize)]
struct TransferJson<'a> {
    bytes: u64,
    /// The variables of a block's first descriptor.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<&'a str>,
    semaphore: Option<u8>,
    /// Empty if they are not understood.
    descriptors: Vec<Route<'a>>,
}

impl<'a> TransferJson<'a> {
    fn of(annotated: &'a Annotated<'a>, slot: usize) -> Option<Self> {
        let instruction = annotated.program.instruction(slot);
        let block = annotated.transfers.triggered_by(instruction);
        let routes = annotated.routes(slot);
        let stated = block.map(|block| block.bytes).or(instruction.transfer_bytes());
        let moved = |route: &Route<'_>| route.pieces.saturating_mul(route.piece_bytes);
        let routed = routes
            .as_ref()
            .map(|(routes, _)| routes.iter().map(moved).fold(0, u64::saturating_add));
        let (from, to) = block.map(|block| (&*block.from, &*block.to)).unzip();
        let (descriptors, semaphore) = routes.unwrap_or_default();
        Some(Self { bytes: stated.or(routed)?, from, to, semaphore, descriptors })
    }
}

#[derive(Serialize)]
struct AwaitedJson {
    semaphore: u8,
    engine: &'static str,
    slot: usize,
    transfer: bool,
}

pub fn write(
    path: &str,
    programs: &[Listed<'_>],
    statistics: Option<&Statistics>,
    options: &DisassembleOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let programs = programs.iter().map(|&program| ProgramJson { program, options }).collect();
    let listing =
        ListingJson { schema: crate::SCHEMA, path, format: Format::Neff, programs, statistics };
    serde_json::to_writer(&mut *out, &listing)?;
    writeln!(out)
}

impl Serialize for ProgramJson<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { program: Listed { program, waits, lengths }, options } = *self;
        let mut object = out.serialize_map(None)?;
        object.serialize_entry("subgraph", &program.subgraph.name)?;
        object.serialize_entry("engine", program.entry.engine.key())?;
        object.serialize_entry("member", program.member)?;
        if let Some(lengths) = lengths {
            let image = lengths.image(&program);
            let pc = options.image.as_ref().and_then(|image| image.pc);
            let patches = image.patches.iter();
            let patches = patches
                .map(|patch| (patch.offset, patch.count, patch.change as u8, patch.section as u8));
            object.serialize_entry("patches", &Vec::from_iter(patches))?;
            object.serialize_entry("slot_at_pc", &pc.and_then(|pc| image.source_slot(pc)))?;
        } else {
            let annotated = Annotated::new(program).with_waits(waits);
            object.serialize_entry("slots", &SlotsJson { annotated, options })?;
        }
        object.end()
    }
}

impl Serialize for SlotsJson<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { annotated, options } = self;
        out.collect_seq(shown_slots(&annotated.program, options).map(|index| {
            let instruction = annotated.program.instruction(index);
            let origin = annotated.sources.origin(index);
            let (file, line) = origin.source.unzip();
            SlotJson {
                index,
                mnemonic: instruction.mnemonic(),
                text: instruction.to_string(),
                comment: annotated.comment(index),
                name: origin.name,
                file,
                line,
                bytes: options.raw_bytes.then(|| hex::encode(instruction.bytes())),
                values: instruction.structured(),
                variables: annotated.variables(index).collect(),
                transfer: TransferJson::of(annotated, index),
                waits_for: Vec::from_iter(annotated.awaited(index).map(|awaited| AwaitedJson {
                    semaphore: awaited.semaphore,
                    engine: awaited.by.engine.key(),
                    slot: awaited.by.slot,
                    transfer: awaited.is_transfer,
                })),
            }
        }))
    }
}
