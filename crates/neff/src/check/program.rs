use std::collections::HashMap;

use roaring::RoaringBitmap;

use super::Checker;
use crate::isa::Reference;
use crate::survey::{ProgramSummary, SLOT_BYTES};
use crate::{Code, Engine, EngineEntry, Target};

const SP_SLOT_BYTES: u64 = 8;

impl Checker<'_> {
    pub(super) fn program(&mut self, entry: &EngineEntry) {
        let Some(member) = &entry.program else {
            let finding = Code::EngineMissing.found("no program is named");
            return self.findings.push(finding.at_key(&entry.member, "instr"));
        };
        let Some(size @ 1..) = self.require(member, &entry.member, "instr") else { return };
        let summary = match self.model.survey.program(member).transpose() {
            Ok(summary) => summary,
            Err(limit) => return self.findings.push(limit),
        };
        let is_usual = summary.is_some_and(|summary| summary.starts_with_slot);
        if entry.engine == Engine::Sp && !is_usual && size.is_multiple_of(SP_SLOT_BYTES) {
            let message = format!("{size} bytes that are not 64-byte slots, but fit 8-byte ones");
            self.findings.push(Code::ProgramSpSlots.found(message).in_member(member));
        } else if let extra @ 1.. = size % SLOT_BYTES {
            let message = format!("{size} bytes: {extra} are left over after the last whole slot");
            self.findings
                .push(Code::ProgramSize.found(message).in_member(member).at_offset(size - extra));
        } else if let Some(summary) = summary {
            self.opcodes(member, summary);
            self.triggers(entry, member, summary);
            if self.subgraph.target != Some(Target::Inf1) {
                self.references(member, summary);
            }
        } else {
            let message = "this is JSON, an array or a library, not instructions";
            self.findings.push(Code::Opcode.found(message).in_member(member).at_offset(0));
        }
    }

    fn report_slot(&mut self, code: Code, member: &str, offset: u64, message: String) {
        let message = format!("slot {} {message}", offset / SLOT_BYTES);
        self.findings.push(code.found(message).in_member(member).at_offset(offset));
    }

    fn opcodes(&mut self, member: &str, summary: &ProgramSummary) {
        let target = self.subgraph.target.unwrap_or(Target::Any);
        for (&byte, &offset) in &summary.opcodes {
            let (has, mnemonic) = target.has_opcode(byte);
            let opcode = format!("has opcode {byte:#04x} ({})", mnemonic.unwrap_or("unknown"));
            match has {
                Some(true) => {}
                Some(false) => self.report_slot(
                    Code::Opcode,
                    member,
                    offset,
                    format!("{opcode}, which {target} lacks"),
                ),
                None => self.report_slot(Code::OpcodeUnknown, member, offset, opcode),
            }
        }
    }

    fn references(&mut self, member: &str, summary: &ProgramSummary) {
        for (label, &offset) in
            summary.branches.iter().filter(|(label, _)| !summary.labels.contains(**label))
        {
            self.report_slot(
                Code::Label,
                member,
                offset,
                format!("branches to label {label}, which does not exist"),
            );
        }
        let variables = self.subgraph.variables_by_reference();
        let count = self.subgraph.definition.var.len();
        let table = self.subgraph.longest_table();
        for (reference, reach) in &summary.references {
            let missing = match *reference {
                Reference::Variable(id) if id as usize >= count => {
                    Some(format!("names variable {id}, but there are {count}"))
                }
                Reference::TableEntry(entry) if entry as usize >= table => {
                    Some(format!("names entry {entry} of the dge-table, which has {table}"))
                }
                _ => None,
            };
            if let Some(message) = missing {
                self.report_slot(Code::InstructionVariable, member, reach.first, message);
            } else if let Some((message, offset)) = variables
                .get(reference)
                .and_then(|(name, variable)| self.overreach(name, variable, reach))
            {
                self.report_slot(Code::InstructionBounds, member, offset, message);
            }
        }
    }

    fn triggers(&mut self, entry: &EngineEntry, member: &str, summary: &ProgramSummary) {
        let is_inf1 = self.subgraph.target == Some(Target::Inf1);
        let triggers =
            if is_inf1 { summary.inf1_triggers.as_ref() } else { Some(&summary.triggers) };
        let Some(triggers) = triggers else {
            return self.findings.push(self.model.survey.huge_program(member));
        };
        // A trigger may name an instance, or the queue that has it.
        let mut defined = HashMap::<_, RoaringBitmap>::new();
        for (name, queue) in self.model.queue_uses(entry) {
            for name in [name].into_iter().chain(self.queue_sets.get(name).copied()) {
                *defined.entry(name).or_default() |= &queue.ids;
            }
        }
        for (index, (name, blocks)) in triggers.queues.iter().enumerate() {
            let name = String::from_utf8_lossy(name);
            let missing = defined.get(&*name).map_or_else(|| blocks.clone(), |ids| blocks - ids);
            for block in missing {
                let message = format!(
                    "triggers block {block} of queue '{name}', which {} lacks",
                    entry.member
                );
                let mut finding = Code::Trigger.found(message).in_member(member);
                finding.offset = triggers.offset(index, block);
                self.findings.push(finding);
            }
        }
    }
}
