//! Help, generated documents and terminal manners.

use std::fmt::Write;
use std::process::Stdio;

use crate::support::{Outcome, ROOT, Sandbox};

#[test]
fn every_command_has_examples_a_completion_and_a_man_entry() {
    let sandbox = Sandbox::new();
    for name in &sandbox.subcommands() {
        sandbox.ok(&format!("{name} --help")).says(&format!("  npukit {name} "));
        sandbox.ok("completions bash").says(name);
        sandbox.ok("man").says(&format!("npukit\\-{name}"));
    }
}

#[test]
fn names_from_a_file_cannot_command_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.edit("allreduce/info.json", |info| info["tool_version"] = "\u{1b}]0;x\u{7}".into());
    sandbox.ok("pack allreduce -o m.neff");
    assert!(!sandbox.ok("info -v m.neff").says("\\u{1b}]0;x").stdout.contains('\u{1b}'));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = Sandbox::packed();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Outcome::of(sandbox.command("info -v m.neff").stdout(Stdio::from(writer))).exits(0).stderr,
        ""
    );
}

/// `BLESS=1` rewrites the table.
#[test]
fn the_docs_list_every_finding_code() {
    let mut table = String::from(
        "| Code | Severity | Status | Meaning | What to do |\n|---|---|---|---|---|\n",
    );
    for npukit::CodeInfo { code, severity, status, meaning, advice, .. } in npukit::finding_codes()
    {
        let status = status.map(|status| status.to_string()).unwrap_or_default();
        writeln!(table, "| `{code}` | {severity} | {status} | {meaning} | {advice} |").unwrap();
    }
    let path = format!("{ROOT}/docs/findings.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let expected = format!("{}{table}", page.split("| Code |").next().unwrap());
    match std::env::var_os("BLESS") {
        Some(_) => std::fs::write(path, expected).unwrap(),
        None => assert!(page == expected, "docs/findings.md is stale; run this test with BLESS=1"),
    }
}

#[test]
fn a_limit_goes_before_or_after_the_command_whose_help_leaves_it_out() {
    let sandbox = Sandbox::packed();
    let help = sandbox.ok("--help").stdout;
    let flags = Vec::from_iter(help.split_whitespace().filter(|word| word.starts_with("--max-")));
    assert_eq!(flags.len(), 8);
    let all = Vec::from_iter(flags.iter().map(|flag| format!("{flag} 1"))).join(" ");
    for command in ["info", "weights", "weights list"] {
        assert!(!sandbox.ok(&format!("{command} --help")).stdout.contains("--max-"), "{command}");
        for limits in ["--max-members 1", "--max-manifest-size 1", &all] {
            sandbox.fails(&format!("{limits} {command} m.neff"), 1).says("limit.");
            sandbox.fails(&format!("{command} m.neff {limits}"), 1).says("limit.");
        }
    }
}
