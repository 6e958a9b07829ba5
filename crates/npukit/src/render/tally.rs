//! The last line about the verdicts on several files.

use super::Block;
use crate::text::count;
use crate::{Finding, Format, Verdict};

/// Counts verdicts by kind.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    files: u64,
    intact: u64,
    /// Among the intact ones.
    not_proved: u64,
    damaged: u64,
    failed_compiles: u64,
    /// Undamaged, but refused for what is in them.
    unloadable: u64,
    /// Not a model by content or by name.
    unknown: u64,
    empty_modules: u64,
    /// Those on which npukit itself failed.
    unfinished: u64,
}

impl Tally {
    /// Counts one more.
    pub fn add(&mut self, verdict: &Verdict) {
        let has = |kind: fn(&Finding) -> bool| verdict.findings.iter().any(kind);
        self.files += 1;
        if verdict.is_empty_module() {
            self.empty_modules += 1;
        } else if has(Finding::is_bug) {
            self.unfinished += 1;
        } else if has(Finding::is_failed_compile) {
            self.failed_compiles += 1;
        } else if verdict.format == Format::Unknown && has(Finding::is_unknown_format) {
            self.unknown += 1;
        } else if has(|finding| finding.is_damage() && (finding.is_error() || finding.allowed)) {
            self.damaged += 1;
        } else if verdict.ok {
            self.intact += 1;
            self.not_proved += u64::from(verdict.not_proved.is_some());
        } else {
            self.unloadable += 1;
        }
    }

    /// `None` for a single file, whose own line says it all.
    pub fn total(&self) -> Option<Block> {
        if self.files < 2 {
            return None;
        }
        let mut text = format!("{} intact", self.intact);
        if self.not_proved > 0 {
            text += &format!(" ({} not proved)", self.not_proved);
        }
        text += &format!(", {} damaged", self.damaged);
        for (files, rare_kind) in [
            (self.unloadable, "undamaged but failing a check"),
            (self.unknown, "of unknown format"),
            (self.unfinished, "not finished"),
        ] {
            if files > 0 {
                text += &format!(", {files} {rare_kind}");
            }
        }
        text += &format!(", {}", count(self.failed_compiles, "failed compile"));
        text += &format!(", {} with no NEFF", count(self.empty_modules, "module"));
        Some(Block::Total(text))
    }
}
