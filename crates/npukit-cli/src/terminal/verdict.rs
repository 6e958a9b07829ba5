//! Verdicts, findings and errors.

use std::io::{self, Write};

use npukit::render::{self, FindingRow, Outcome, VerdictLine};
use npukit::text::clean;
use npukit::{Finding, Severity, Verdict};

use super::Screen;
use super::screen::{BOLD, CYAN, DIM, GREEN, RED, YELLOW};

impl Screen {
    pub fn error(&mut self, message: &str) -> io::Result<()> {
        writeln!(self, "{}: {}", self.paint(RED, "error"), clean(message))
    }

    /// Findings that accompany or replace a command's result.
    pub fn diagnostics(&mut self, path: &str, findings: &[Finding]) -> io::Result<()> {
        self.findings(findings, "", &format!("{}: ", clean(path)))
    }

    pub fn verdict(&mut self, verdict: &Verdict) -> io::Result<()> {
        let VerdictLine { outcome, summary, remarks } = render::verdict(verdict);
        let style = match outcome {
            Outcome::Passed => GREEN,
            Outcome::Empty => YELLOW,
            Outcome::Failed => RED,
        };
        let path = self.paint(BOLD, &verdict.path);
        writeln!(self, "{path}: {}{}", self.paint(style, &summary), clean(&remarks))?;
        self.findings(&verdict.findings, "  ", "")
    }

    fn findings(&mut self, findings: &[Finding], indent: &str, subject: &str) -> io::Result<()> {
        for FindingRow { severity, code, text, advice } in render::findings(findings) {
            let style = match severity {
                Severity::Error => RED,
                Severity::Warning => YELLOW,
                Severity::Note => CYAN,
            };
            let label = self.paint(style, &format!("{severity}[{code}]"));
            writeln!(self, "{indent}{label}: {subject}{}", clean(&text))?;
            if let Some(advice) = advice {
                writeln!(self, "{indent}  {} {advice}", self.paint(DIM, "help:"))?;
            }
        }
        Ok(())
    }
}
