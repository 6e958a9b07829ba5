//! Programs as text in an unpacked folder.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufWriter, Write};

use neff::debug::SourceMap;
use neff::isa::Isa;
use neff::{Engine, Model, Subgraph};
use serde_json::Value;

use super::header_file;
use super::pack::neuron::Entry;
use super::unpack::neuron as unpack;
use crate::finding::code;
use crate::host::description;
use crate::host::output::OutputFolder;
use crate::open::loaded::Loaded;
use crate::render::listing::neuron as listing;
use crate::{Context, Error, Finding, Source};

const SUFFIX: &str = ".asm";

pub fn disassemble_into(
    source: &Source,
    folder: &OutputFolder,
    short_sp: bool,
    context: &Context,
) -> Result<(), Error> {
    let neff = Loaded::read(&mut source.open(context)?, context)?;
    let mut header = unpack::write_members(source.open(context)?, folder, context)?;
    // A program that is not whole slots has no text, and stays as it is.
    for program in neff
        .programs(short_sp)
        .filter(|program| program.bytes.len().is_multiple_of(program.isa.slot_bytes()))
    {
        if header.programs.insert(program.member.into(), program.bytes.len()).is_some() {
            continue;
        }
        std::fs::remove_file(folder.staged().join(program.member))?;
        folder.add(&format!("{}{SUFFIX}", program.member), |file| {
            let mut text = BufWriter::new(file);
            if program.isa == Isa::ShortSp {
                writeln!(text, "{}", Isa::SHORT_SP_DIRECTIVE)?;
            }
            for index in 0..program.slot_count() {
                context.check()?;
                listing::write_slot(&program, index, &mut text)?;
            }
            text.flush()
        })?;
    }
    description::write(folder, header_file::NAME, &header)
}

/// Turns `X.asm` into `X` wherever a manifest names `X` and it is absent. `original_bytes` has the
/// lengths that the programs had when they were disassembled.
pub fn assemble_entries(
    entries: &mut Vec<Entry>,
    original_bytes: &BTreeMap<String, usize>,
    context: &Context,
) -> Result<Vec<Finding>, Error> {
    if !entries.iter().any(|entry| entry.name.ends_with(SUFFIX)) {
        return Ok(Vec::new());
    }
    let manifests = entries
        .iter()
        .filter(|entry| ![SUFFIX, ".npy"].iter().any(|suffix| entry.name.ends_with(suffix)));
    let manifests =
        manifests.map(|entry| Ok((entry.name.clone(), entry.size, entry.open(context)?)));
    let model = Model::from_members(manifests, &context.limits.neff())?;
    // Without its manifest a program would be packed as text.
    let is_unreadable =
        |finding: &&neff::Finding| finding.code == neff::Code::Json || finding.code.is_limit();
    if let Some(finding) = model.findings.iter().find(is_unreadable) {
        return Err(Finding::from(finding.clone()).into());
    }

    let mut findings = Vec::new();
    for (subgraph, engine) in model
        .subgraphs
        .iter()
        .flat_map(|subgraph| subgraph.engines.iter().map(move |engine| (subgraph, engine)))
    {
        let Some(member) =
            engine.program.as_ref().filter(|member| model.member_size(member).is_none())
        else {
            continue;
        };
        let Some(entry) =
            entries.iter_mut().find(|entry| entry.name.strip_suffix(SUFFIX) == Some(member))
        else {
            continue;
        };
        let queues = subgraph
            .definition
            .dma_queue
            .keys()
            .chain(engine.manifest.activation_function_sets.iter().flatten());
        let names: Vec<_> = queues
            .map(String::as_str)
            .chain(model.queue_uses(engine).map(|(name, _)| name))
            .collect();
        let (isa, program) = Isa::of(subgraph.target)
            .assemble(&description::decode(&entry.read()?), &names)
            .map_err(|error| code::ASSEMBLY.found(format!("{}:{error}", entry.name)))?;

        let has_moved = original_bytes.get(member).is_some_and(|&bytes| bytes != program.len());
        if let Some((index, fault)) = has_moved.then(|| isa.broken_position(&program)).flatten() {
            return Err(code::SLOT_INDEX
                .found(format!("slot {index}, {fault}"))
                .in_member(&entry.name)
                .into());
        }
        let slots = program.len() / isa.slot_bytes();
        entry.name.clone_from(member);
        entry.replace(program);
        let dropped = drop_stale_debug_data(entries, subgraph, engine.engine, slots, has_moved)?;
        if !dropped.is_empty() {
            let message = format!(
                "it now has {slots} slots, so its debug data was dropped: {}",
                dropped.join(", ")
            );
            findings.push(code::DEBUG_DROPPED.found(message).in_member(member));
        }
    }
    Ok(findings)
}

/// Removes the members that describe an engine's slots one by one, and the keys that name them.
fn drop_stale_debug_data(
    entries: &mut Vec<Entry>,
    subgraph: &Subgraph,
    engine: Engine,
    slots: usize,
    has_moved: bool,
) -> Result<Vec<String>, Error> {
    let mut names: HashSet<_> = subgraph.slot_debug_members(engine).into_iter().collect();
    let present = entries.iter().filter(|entry| names.contains(&entry.name));
    let members: HashMap<_, _> = present
        .map(|entry| Ok((entry.name.clone(), entry.read()?)))
        .collect::<Result<_, Error>>()?;
    let described = SourceMap::new(subgraph, engine, &members).slot_count();
    if !has_moved && (described == 0 || described == slots) {
        return Ok(Vec::new());
    }
    // Inf1 has byte offsets for all engines in one file.
    names.extend(subgraph.wavegraph_member());
    let dropped: Vec<_> = entries
        .extract_if(.., |entry| names.contains(&entry.name))
        .map(|entry| entry.name)
        .collect();

    if let Some(entry) =
        entries.iter_mut().find(|entry| entry.name == subgraph.member && !dropped.is_empty())
    {
        let mut definition: serde_json::Map<_, _> =
            serde_json::from_str(&description::decode(&entry.read()?)).map_err(io::Error::from)?;
        definition.shift_remove(&format!("{engine}_asm_dbg"));
        if let Some(Value::Object(info)) = definition.get_mut("debug_info") {
            info.shift_remove("wavegraph");
        }
        entry.replace(Value::from(definition).to_string().into());
    }
    Ok(dropped)
}
