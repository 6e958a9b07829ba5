//! The last line of `verify` over several files.

use std::io::{self, Write};

use npukit::{Finding, Format, Verdict};

use super::Screen;
use super::text::count;

#[derive(Default)]
pub struct Summary {
    intact: usize,
    damaged: usize,
    failed_compiles: usize,
    /// Whole, but refused for what is in them.
    unloadable: usize,
    /// Not a model by content or by name.
    unknown: usize,
    empty_modules: usize,
    /// Those on which npukit itself failed.
    unfinished: usize,
    /// Among the intact ones.
    not_proved: usize,
}

impl Summary {
    pub fn add(&mut self, verdict: &Verdict) {
        let has = |kind: fn(&Finding) -> bool| verdict.findings.iter().any(kind);
        *match () {
            () if verdict.is_empty_module() => &mut self.empty_modules,
            () if has(Finding::is_bug) => &mut self.unfinished,
            () if has(Finding::is_failed_compile) => &mut self.failed_compiles,
            () if verdict.format == Format::Unknown && has(Finding::is_unknown_format) => {
                &mut self.unknown
            }
            () if has(|finding| finding.is_damage() && (finding.is_error() || finding.allowed)) => {
                &mut self.damaged
            }
            () if verdict.ok => {
                self.not_proved += usize::from(verdict.not_proved.is_some());
                &mut self.intact
            }
            () => &mut self.unloadable,
        } += 1;
    }

    pub fn print(&self, screen: &mut Screen) -> io::Result<()> {
        let Self {
            intact,
            damaged,
            failed_compiles,
            unloadable,
            unknown,
            empty_modules,
            unfinished,
            not_proved,
        } = *self;
        let others = damaged + failed_compiles + unloadable + unknown + unfinished;
        if intact + others + empty_modules < 2 {
            return Ok(());
        }
        let (failed, empty) =
            (count(failed_compiles, "failed compile"), count(empty_modules, "module"));
        let rare = [
            (unloadable, "undamaged but failing a check"),
            (unknown, "of unknown format"),
            (unfinished, "not finished"),
        ];
        let rare = rare.iter().filter(|(files, _)| *files > 0);
        let rare: String = rare.map(|(files, kind)| format!(", {files} {kind}")).collect();
        let not_proved = match not_proved {
            0 => String::new(),
            count => format!(" ({count} not proved)"),
        };
        writeln!(
            screen,
            "\n{intact} intact{not_proved}, {damaged} damaged{rare}, {failed}, {empty} with no NEFF"
        )
    }
}
