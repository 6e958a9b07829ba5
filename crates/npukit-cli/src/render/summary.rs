//! The last line of `verify` over several files.

use std::io::{self, Write};
use std::path::PathBuf;

use npukit::Verdict;

use super::text::count;
use super::{Screen, clean};

/// The codes that mean that the bytes are not the ones that were written.
const DAMAGE: [&str; 15] = [
    "file.empty",
    "file.lfs-pointer",
    "file.web-page",
    "file.unknown-format",
    "file.archive",
    "neff.header-truncated",
    "neff.header-size",
    "neff.truncated",
    "neff.hash",
    "neff.archive",
    "npu1.length",
    "npu1.checksum",
    "npu1.header",
    "vela.damaged",
    "metaneff.damaged",
];

#[derive(Default)]
pub struct Summary {
    intact: usize,
    damaged: usize,
    failed_compiles: usize,
    /// Whole, but refused for what is in them.
    unloadable: usize,
}

impl Summary {
    pub fn add(&mut self, verdict: &Verdict) {
        let has =
            |codes: &[&str]| verdict.findings.iter().any(|finding| codes.contains(&finding.code));
        *match () {
            () if verdict.ok => &mut self.intact,
            () if has(&["file.failed-compile"]) => &mut self.failed_compiles,
            () if has(&DAMAGE) => &mut self.damaged,
            () => &mut self.unloadable,
        } += 1;
    }

    pub fn print(&self, screen: &mut Screen, empty_modules: &[PathBuf]) -> io::Result<()> {
        for module in empty_modules {
            writeln!(
                screen,
                "{}: no NEFF; its compile is running or was stopped",
                clean(&module.to_string_lossy())
            )?;
        }
        let Self { intact, damaged, failed_compiles, unloadable } = *self;
        if intact + damaged + failed_compiles + unloadable + empty_modules.len() < 2 {
            return Ok(());
        }
        let (failed, empty) =
            (count(failed_compiles, "failed compile"), count(empty_modules.len(), "module"));
        let unloadable = if unloadable > 0 {
            format!(", {unloadable} whole but refused")
        } else {
            String::new()
        };
        writeln!(
            screen,
            "\n{intact} intact, {damaged} damaged{unloadable}, {failed}, {empty} with no NEFF"
        )
    }
}
