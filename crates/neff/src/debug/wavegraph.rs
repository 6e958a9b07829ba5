//! `wavegraph-bin.json`, in which Inf1 names the slots of all engines.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Engine;
use crate::survey::{SLOT_BYTES, front, items};

#[derive(Deserialize)]
struct Wavegraph<'a> {
    #[serde(borrow)]
    waveops: &'a RawValue,
}

#[derive(Deserialize)]
struct Waveop<'a> {
    #[serde(default, borrow)]
    waveop_name: Cow<'a, str>,
    #[serde(borrow)]
    instr_pcs: ByteOffsets<'a>,
}

/// A list for each engine.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ByteOffsets<'a> {
    pe: Option<&'a RawValue>,
    act: Option<&'a RawValue>,
    pool: Option<&'a RawValue>,
    dve: Option<&'a RawValue>,
    sp: Option<&'a RawValue>,
}

/// The name of each operation that has slots on `engine`, with those slots.
pub fn operations(
    json: &[u8],
    engine: Engine,
) -> impl Iterator<Item = (Cow<'_, str>, impl Iterator<Item = usize>)> {
    let graph = serde_json::from_slice::<Wavegraph<'_>>(json).ok();
    let waveops = graph.into_iter().flat_map(|graph| items(graph.waveops, front::<Waveop<'_>>));
    waveops.filter_map(move |Waveop { waveop_name, instr_pcs }| {
        let offsets = match engine {
            Engine::Pe => instr_pcs.pe,
            Engine::Act => instr_pcs.act,
            Engine::Pool => instr_pcs.pool,
            Engine::Dve => instr_pcs.dve,
            Engine::Sp => instr_pcs.sp,
        };
        let offsets = items(offsets?, front::<usize>);
        Some((waveop_name, offsets.map(|offset| offset / SLOT_BYTES as usize)))
    })
}
