//! What a NEFF declares, and what it can make npukit hold.

use std::fmt::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::neff_rules::{assembled, codes, npy, rich, set};
use crate::prelink;
use crate::support::{Outcome, Sandbox, patched};

const DEF: &str = "sg00/def.json";
const NONE: [&str; 0] = [];

/// Runs a command that may take `mebibytes` of memory, where the system can enforce that.
fn within(mebibytes: u64, sandbox: &Sandbox, line: &str) -> Outcome {
    if !cfg!(target_os = "linux") {
        return sandbox.run(line);
    }
    let binary = env!("CARGO_BIN_EXE_npukit");
    let script = format!("ulimit -d {}; exec '{binary}' {line}", mebibytes << 10);
    Outcome::of(Command::new("sh").args(["-c", &script]).current_dir(sandbox.path(".")))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        writeln!(text, "{}", line(index)).unwrap();
        text
    })
}

#[test]
fn the_last_of_many_labels_is_checked() {
    let sandbox = Sandbox::new();
    let good = lines(66_000, |id| {
        format!("PSEUDO_BRANCH_LABEL label_id={id}\nCOMPARE_BRANCH target={id}")
    });
    sandbox.write("allreduce/sg00/sp.bin.asm", good + "COMPARE_BRANCH target=99999");
    assert_eq!(codes(&sandbox), ["neff.label"]);
    assert_eq!(sandbox.codes("verify m.neff --max-neff-memory 1M"), ["limit.neff-memory"]);
}

#[test]
fn the_last_of_many_queues_is_checked() {
    let sandbox = Sandbox::new();
    sandbox.edit("allreduce/sg00/def.json", |def| {
        (0..300).for_each(|id| def["dma_queue"][format!("q{id}")] = json!({"type": "data"}));
    });
    let blocks = (0..299).map(|id| json!({"id": 0, "queue": format!("q{id}")}));
    set(&sandbox, "sg00/sp.json", "/dma", blocks.collect());
    let triggers = lines(300, |id| format!("PSEUDO_DMA_TRIGGER q{id} block_id=0"));
    sandbox.write("allreduce/sg00/sp.bin.asm", triggers);
    assert_eq!(codes(&sandbox), ["neff.trigger"]);
    sandbox.fails("verify m.neff", 1).says("q299").says("19136");
}

#[test]
fn findings_that_are_not_listed_are_counted() {
    let sandbox = Sandbox::new();
    let program = lines(70_005, |id| format!("PSEUDO_TENSOR_LOAD var_id={id}"));
    sandbox.write("allreduce/sg00/sp.bin.asm", program);
    assert_eq!(codes(&sandbox), ["neff.instruction-variable"; 1000]);
    sandbox.run("--json verify m.neff").exits(1).says("and 69000 more");
}

#[test]
fn a_program_that_looks_like_something_else_is_not_passed_over() {
    for bytes in [format!("{:64}", "{}").into_bytes(), npy("|u1", &[64], &[0; 64])] {
        let sandbox = assembled();
        sandbox.write("allreduce/sg00/pe.bin", bytes);
        assert_eq!(codes(&sandbox), ["neff.opcode"]);
    }
}

#[test]
fn a_library_must_be_a_whole_xtensa_elf() {
    let library = prelink::fixed();
    let for_x86 = patched(library.clone(), 18, &[3]);
    for bytes in [&b""[..], b"not an ELF", &for_x86, &library[..60], &library[..190]] {
        let sandbox = rich();
        sandbox.write("allreduce/sg00/cpu2.so", bytes);
        assert_eq!(codes(&sandbox), ["neff.ucode-library"]);
    }
}

#[test]
fn what_a_manifest_declares_must_make_sense() {
    let variable = |mut keys: Value| {
        keys["var_id"] = 7.into();
        (DEF, "/var/new", keys)
    };
    let pointer = |id| variable(json!({"type": "pointer", "size": 8, "referenced_var_id": id}));
    let operation = |name: &str| ("sg00/pool.json", "/dma/0/desc/0/op", json!(name));
    let cores = |count| ("sg00/ucode_lib.json", "/ucode_lib/3/total_cpus", json!(count));
    for ((name, key, value), expected) in [
        (cores(0), &["neff.ucode-cores"][..]),
        (cores(1), &["neff.ucode-cores"]),
        (pointer(0), &NONE),
        (pointer(8), &["neff.variable-reference"]),
        (pointer(-1), &["neff.variable-reference"]),
        (variable(json!({"type": "dge-table", "list": [0, 8]})), &["neff.variable-reference"]),
        (variable(json!({"type": "tmp-buf"})), &["neff.variable-size"]),
        (variable(json!({"type": "virtual"})), &["neff.variable-size"]),
        (variable(json!({"type": "input"})), &["neff.variable-size"]),
        (variable(json!({"type": "shared", "size": 4})), &NONE),
        (variable(json!({"type": "sharded", "size": 4})), &NONE),
        (variable(json!({"#transfer-type": "pipe"})), &NONE),
        (operation("max"), &NONE),
        (operation("divide"), &["neff.dma-operation"]),
        (operation("c\u{f6}py"), &["neff.dma-operation"]),
    ] {
        let sandbox = rich();
        set(&sandbox, name, key, value.clone());
        assert_eq!(codes(&sandbox), expected, "{key} {value}");
    }
}

/// Puts `items` first in the object that a manifest is.
fn prepend(sandbox: &Sandbox, name: &str, items: &str) {
    let name = format!("allreduce/{name}");
    sandbox.write(&name, sandbox.text(&name).replacen('{', &format!("{{{items},"), 1));
}

#[test]
fn tiny_json_values_are_refused_in_little_memory() {
    let many = |item: &str| format!("{item},").repeat((8 << 20) / (item.len() + 1)) + item;
    for (name, items) in [
        (DEF, format!(r#""x":[{}]"#, many("0"))),
        (DEF, format!(r#""x":[{}]"#, many(r#"{"":0}"#))),
        ("sg00/sp.json", format!(r#""dma":[{{"desc":[{}]}}]"#, many("{}"))),
    ] {
        let sandbox = assembled();
        prepend(&sandbox, name, &items);
        within(128, &sandbox, "pack allreduce -o m.neff").exits(0);
        within(128, &sandbox, "verify m.neff").exits(1).says("limit.neff-memory");
        within(128, &sandbox, "info m.neff").says("limit.neff-memory");
    }
}

#[test]
fn a_manifest_counts_each_time_that_it_is_named() {
    let sandbox = assembled();
    prepend(&sandbox, "sg00/sp.json", &format!(r#""x":[{}0]"#, "0,".repeat(4000)));
    sandbox.ok("pack allreduce -o m.neff");
    sandbox.ok("verify m.neff --max-neff-memory 1M");
    set(&sandbox, DEF, "/dve", json!("sp.json"));
    sandbox.ok("pack allreduce -o m.neff");
    assert_eq!(sandbox.codes("verify m.neff --max-neff-memory 1M"), ["limit.neff-memory"]);
}
