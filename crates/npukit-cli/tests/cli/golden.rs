//! What each command prints and writes. A file in `tests/golden` is one case: a transcript whose
//! `$` lines are run again. `BLESS=1 cargo test --test cli` rewrites the rest.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{ROOT, Sandbox};

fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

/// Each case's path and text.
fn cases() -> BTreeMap<PathBuf, String> {
    let entries = fs::read_dir(tests_folder().join("golden")).unwrap();
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "txt"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn prompts(transcript: &str) -> impl Iterator<Item = &str> {
    transcript.lines().filter_map(|line| line.strip_prefix("$ "))
}

fn replay(transcript: &str) -> String {
    let sandbox = Sandbox::new();
    for (from, to) in [("frozen", "."), ("models", "models"), ("golden/inputs", "inputs")] {
        sandbox.copy(&tests_folder().join(from), to);
    }
    sandbox.copy(&Path::new(ROOT).join("examples/softmax"), "softmax");
    let mut replayed = String::new();
    for prompt in prompts(transcript) {
        writeln!(replayed, "$ {prompt}").unwrap();
        match prompt.split_once(' ') {
            Some(("npukit", line)) => replayed += &effects(&sandbox, line),
            Some(("cat", name)) => replayed += &sandbox.text(name),
            _ => panic!("`{prompt}` is neither npukit nor cat"),
        }
    }
    replayed
}

/// Standard output, then standard error, the exit status and the files that changed.
fn effects(sandbox: &Sandbox, line: &str) -> String {
    let before = sandbox.tree(".");
    let outcome = sandbox.run(line);
    let mut text = outcome.stdout;
    if !outcome.stderr.is_empty() {
        write!(text, "[stderr]\n{}", outcome.stderr).unwrap();
    }
    if outcome.status != 0 {
        writeln!(text, "[exit {}]", outcome.status).unwrap();
    }
    for (name, bytes) in sandbox.tree(".") {
        if before.get(&name) != Some(&bytes) {
            let digest = u128::from_be_bytes(fast_md5::digest(&bytes));
            writeln!(text, "[wrote {name}, {} bytes, MD5 {digest:032x}]", bytes.len()).unwrap();
        }
    }
    text
}

#[test]
fn every_case_gives_its_transcript() {
    let mut stale = String::new();
    for (path, expected) in cases() {
        let found = replay(&expected);
        if std::env::var_os("BLESS").is_some() {
            fs::write(path, found).unwrap();
        } else if found != expected {
            let difference = similar::TextDiff::from_lines(&expected, &found);
            write!(stale, "{}\n{}", path.display(), difference.unified_diff()).unwrap();
        }
    }
    assert!(stale.is_empty(), "{stale}\nif that is intended, run this test with BLESS=1");
}

#[test]
fn every_command_has_its_help_text_and_json() {
    let cases = cases();
    let lines: Vec<_> = cases.values().flat_map(|case| prompts(case)).collect();
    for name in Sandbox::new().subcommands() {
        let own = lines.iter().filter(|line| line.starts_with(&format!("npukit {name}")));
        let forms: Vec<_> = own
            .map(|line| ["--help", "--json"].into_iter().find(|flag| line.contains(flag)))
            .collect();
        let is_document = ["completions", "man"].contains(&name.as_str());
        assert!(forms.contains(&Some("--help")) && forms.contains(&None), "{name}");
        assert!(forms.contains(&Some("--json")) || is_document, "{name}");
    }
}
