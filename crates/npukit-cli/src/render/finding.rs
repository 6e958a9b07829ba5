use std::io::{self, Write};

use npukit::{Finding, Severity, Verdict};

use super::screen::{BOLD, CYAN, DIM, GREEN, RED, YELLOW};
use super::text::count;
use super::{Screen, clean, place};

pub fn error(screen: &mut Screen, message: &str) -> io::Result<()> {
    writeln!(screen, "{}: {}", screen.paint(RED, "error"), clean(message))
}

/// Findings that accompany or replace a command's result.
pub fn diagnostics(screen: &mut Screen, path: &str, findings: &[Finding]) -> io::Result<()> {
    list(screen, findings, "", &format!("{}: ", clean(path)))
}

pub fn verdict(screen: &mut Screen, verdict: &Verdict) -> io::Result<()> {
    let errors = verdict.findings.iter().filter(|finding| finding.is_error()).count();
    let outcome = match errors {
        0 if verdict.proved == Some(true) => {
            screen.paint(GREEN, "ok, and proved free of deadlock, races and out-of-bounds operands")
        }
        0 if verdict.is_empty_module() => screen.paint(YELLOW, "no NEFF"),
        0 => screen.paint(GREEN, "ok"),
        _ => screen.paint(RED, &format!("failed, {}", count(errors, "error"))),
    };
    let path = screen.paint(BOLD, &verdict.path);
    let caveats = if verdict.ok { verdict.caveats() } else { String::new() };
    writeln!(screen, "{path}: {outcome}{}{}", place(&verdict.place), clean(&caveats))?;
    list(screen, &verdict.findings, "  ", "")
}

fn list(screen: &mut Screen, findings: &[Finding], indent: &str, subject: &str) -> io::Result<()> {
    // Advice follows the last of a run of findings that share it.
    for run in findings.chunk_by(|a, b| a.code == b.code) {
        for finding in run {
            let style = match finding.severity {
                Severity::Error => RED,
                Severity::Warning => YELLOW,
                Severity::Note => CYAN,
            };
            let label = screen.paint(style, &format!("{}[{}]", finding.severity, finding.code));
            let status = match finding.status {
                Some(2) => " (runtime status 2, NRT_INVALID)",
                Some(10) => " (runtime status 10, NRT_UNSUPPORTED_NEFF_VERSION)",
                _ => "",
            };
            writeln!(screen, "{indent}{label}: {subject}{}{status}", clean(&finding.to_string()))?;
        }
        writeln!(screen, "{indent}  {} {}", screen.paint(DIM, "help:"), run[0].advice)?;
    }
    Ok(())
}
