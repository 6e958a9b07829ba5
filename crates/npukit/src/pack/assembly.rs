//! Turns the programs that a folder has as text back into members.

use std::collections::{HashMap, HashSet};
use std::io;

use neff::debug::SourceMap;
use neff::isa::Isa;
use neff::{Engine, EngineEntry, Model, Subgraph};
use serde_json::Value;

use super::entry::{MemberFile, model_of};
use super::selection::is_unread;
use crate::finding::code;
use crate::unpacked::assembly::{SUFFIX, declared_names};
use crate::unpacked::header_file::HeaderFile;
use crate::{Context, Error, Finding, Severity};

/// Turns `X.asm` into `X` wherever a manifest names `X`. If `X` is there too, the two must agree.
/// `unpacked` is the header file, if the folder came from a NEFF.
pub fn assemble_entries(
    entries: &mut Vec<MemberFile>,
    unpacked: Option<&HeaderFile>,
    context: &Context,
) -> Result<Vec<Finding>, Error> {
    if !entries.iter().any(|entry| entry.name.ends_with(SUFFIX)) {
        return Ok(Vec::new());
    }
    let model = model_of(entries, context)?;
    // Without its manifest a program would be packed as text.
    if let Some(finding) = model.findings.iter().find(|finding| is_unread(finding)) {
        return Err(finding.clone().into());
    }

    let mut assembler = Assembler { entries, model: &model, unpacked, context };
    let mut findings = Vec::new();
    for subgraph in &model.subgraphs {
        for engine in &subgraph.engines {
            context.check()?;
            findings.extend(assembler.engine(subgraph, engine)?);
        }
    }
    Ok(findings)
}

struct Assembler<'a> {
    entries: &'a mut Vec<MemberFile>,
    model: &'a Model,
    unpacked: Option<&'a HeaderFile>,
    context: &'a Context,
}

impl Assembler<'_> {
    fn engine(
        &mut self,
        subgraph: &Subgraph,
        engine: &EngineEntry,
    ) -> Result<Option<Finding>, Error> {
        let Some(member) = &engine.program else { return Ok(None) };
        let name = format!("{member}{SUFFIX}");
        let Some(text) = self.position(&name) else { return Ok(None) };
        let source = crate::text::decode(&self.entries[text].read(self.context)?);
        let names = declared_names(self.model, subgraph, engine);
        let assembled = Isa::of(subgraph.target)
            .assemble(&source, &names)
            .map_err(|error| code::ASSEMBLY.found(format!("{name}:{error}")));

        if let Some(binary) = self.position(member) {
            let assembled = assembled.map(|(_, program)| program);
            return self.reconcile(text, binary, assembled);
        }
        let (isa, program) = assembled?;
        let original = self.unpacked.and_then(|header| header.programs.get(member));
        let has_moved = original.is_some_and(|&bytes| bytes != program.len());
        if has_moved && let Some((index, fault)) = isa.broken_position(&program) {
            let finding = code::SLOT_INDEX.found(format!("slot {index}, {fault}"));
            return Err(finding.in_member(&name).into());
        }
        let slots = program.len() / isa.slot_bytes();
        self.entries[text].name.clone_from(member);
        self.entries[text].replace(program);

        let dropped = self.drop_stale_debug_data(subgraph, engine.engine, slots, has_moved)?;
        if dropped.is_empty() {
            return Ok(None);
        }
        let dropped = dropped.join(", ");
        let message = format!("it now has {slots} slots, so its debug data was dropped: {dropped}");
        Ok(Some(code::DEBUG_DROPPED.found(message).in_member(member)))
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.name == name)
    }

    /// Handles a program that is there both as text and as bytes.
    fn reconcile(
        &mut self,
        text: usize,
        binary: usize,
        assembled: Result<Vec<u8>, Finding>,
    ) -> Result<Option<Finding>, Error> {
        let [name, member] = [text, binary].map(|index| self.entries[index].name.clone());
        let stored = self.entries[binary].read(self.context)?;
        let conflict = code::ASSEMBLY_CONFLICT
            .found(format!("it does not assemble to {member}, which is beside it"))
            .in_member(&name);
        // A NEFF that had both gets both back, unless an edit to the text would be lost that way.
        if let Some(header) = self.unpacked
            && header.members.contains(&name)
        {
            let agrees = assembled.is_ok_and(|program| program == stored);
            if !agrees && header.is_edited(&name, &self.entries[text].read(self.context)?) {
                return Err(conflict.into());
            }
            return Ok((!agrees).then_some(Finding { severity: Severity::Warning, ..conflict }));
        }
        if assembled? != stored {
            return Err(conflict.into());
        }
        self.entries.remove(text);
        Ok(Some(code::LEFT_OUT.found(format!("left out {name}, which assembles to {member}"))))
    }

    /// Removes the members that describe an engine's slots one by one, and the keys that name them.
    fn drop_stale_debug_data(
        &mut self,
        subgraph: &Subgraph,
        engine: Engine,
        slots: usize,
        has_moved: bool,
    ) -> Result<Vec<String>, Error> {
        let entries = &mut *self.entries;
        let mut names: HashSet<_> = subgraph.slot_debug_members(engine).into_iter().collect();
        let present = entries.iter().filter(|entry| names.contains(&entry.name));
        let members: HashMap<_, _> = present
            .map(|entry| Ok((entry.name.clone(), entry.read(self.context)?)))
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

        if !dropped.is_empty() {
            self.forget_debug_data(subgraph, engine)?;
        }
        Ok(dropped)
    }

    /// Removes the keys of the subgraph's `def.json` that name an engine's debug data.
    fn forget_debug_data(&mut self, subgraph: &Subgraph, engine: Engine) -> Result<(), Error> {
        let Some(index) = self.position(&subgraph.member) else { return Ok(()) };
        let entry = &mut self.entries[index];
        let text = entry.read(self.context)?;
        self.context.limits.neff().check_json(&entry.name, &text)?;
        let mut definition: serde_json::Map<_, _> =
            serde_json::from_str(&crate::text::decode(&text)).map_err(io::Error::from)?;
        definition.shift_remove(&format!("{engine}_asm_dbg"));
        if let Some(Value::Object(info)) = definition.get_mut("debug_info") {
            info.shift_remove("wavegraph");
        }
        entry.replace(Value::from(definition).to_string().into());
        Ok(())
    }
}
