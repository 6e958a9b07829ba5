//! What a NEFF declares, and what it can make npukit hold.

use std::fmt::Write;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::neff_rules::{assembled, codes, npy, rich, set};
use crate::prelink;
use crate::support::{Outcome, Sandbox, patched, with_corpus};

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
        for id in 0..300 {
            def["dma_queue"][format!("q{id}")] = json!({"type": "data"});
        }
    });
    let blocks = (0..299).map(|id| json!({"id": 0, "queue": format!("q{id}")}));
    set(&sandbox, "sg00/sp.json", "/dma", blocks.collect());
    let triggers = lines(300, |id| format!("PSEUDO_DMA_TRIGGER q{id} block_id=0"));
    sandbox.write("allreduce/sg00/sp.bin.asm", triggers);
    assert_eq!(codes(&sandbox), ["neff.trigger"]);
    sandbox.fails("verify m.neff", 1).says("q299").says("19136");
}

#[test]
fn a_trigger_costs_memory_only_as_its_own_chip_reads_it() {
    let sandbox = Sandbox::new();
    // Where later chips have an event's value, Inf1 has the start of the queue's name.
    let trigger = |value: u32| {
        let start = [&[0xC1, 16, 0, 0, 0, 0, 0, 0], &value.to_le_bytes()[..], b"q"].concat();
        patched(vec![0; 64], 0, &start)
    };
    std::fs::remove_file(sandbox.path("allreduce/sg00/sp.bin.asm")).unwrap();
    sandbox.write("allreduce/sg00/sp.bin", Vec::from_iter((0..60_000).flat_map(trigger)));
    sandbox.ok("pack allreduce -o m.neff");
    assert_eq!(sandbox.codes("verify m.neff --max-neff-memory 8M"), ["neff.trigger"]);
    sandbox.ok("unpack m.neff -o inf1");

    sandbox.edit("inf1/kelf-a.json", |kelf| _ = kelf.as_object_mut().unwrap().remove("target"));
    sandbox.ok("pack inf1 -o m.neff");
    sandbox.fails("verify m.neff", 1).says("limit.neff-memory");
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
fn many_faults_of_one_kind_hide_no_other() {
    let sandbox = assembled();
    let repeated = vec![json!({"id": 0, "queue": "q_gradient_in"}); 1501];
    let uneven =
        json!({"id": 1, "queue": "q_gradient_in", "desc": {"to": "input", "to_sizes": [4]}});
    set(&sandbox, "sg00/sp.json", "/dma", repeated.into_iter().chain([uneven]).collect());
    sandbox.ok("pack allreduce -o m.neff");
    sandbox.run("--json verify m.neff").exits(1).says("and 500 more").says("neff.dma-shape");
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

#[test]
fn tiny_values_are_refused_wherever_a_command_parses_them() {
    let tiny = format!(r#"{{"x":[{}0]}}"#, "[0],".repeat(2 << 20));
    for (name, command) in
        [("info.json", "strip m.neff -o s.neff"), ("sg00/tensor_map.json", "weights list m.neff")]
    {
        let sandbox = assembled();
        sandbox.write(&format!("allreduce/{name}"), &tiny);
        sandbox.ok("pack allreduce -o m.neff");
        within(128, &sandbox, command).exits(1).says("limit.neff-memory").says(name);
    }
    let sandbox = Sandbox::new();
    sandbox.write("m.metaneff", [&b"\x0A\x03\x0A\x01x"[..], &b"\x0A\0".repeat(4 << 20)].concat());
    within(128, &sandbox, "info m.metaneff").exits(1).says("4194305 tensors");
}

#[test]
fn the_corpus_faults_have_their_answers() {
    let Some(sandbox) = with_corpus("faults") else { return };
    for command in ["verify", "info", "disasm", "weights list"] {
        let line = format!("{command} corpus/tiny_json_values.neff");
        within(256, &sandbox, &line).exits(1).says("limit.neff-memory");
    }
    sandbox.ok("disasm corpus/queue_name_case.neff -o text");
    sandbox.ok("pack text -o again.neff");
    sandbox.ok("diff corpus/queue_name_case.neff again.neff");
}

/// A protobuf field of under 128 bytes.
fn field(tag: u8, bytes: &[u8]) -> Vec<u8> {
    [&[tag << 3 | 2, bytes.len() as u8], bytes].concat()
}

/// The example, in which the one slot of `pe` is `matmul` of `kernel.py:58`. `padding` follows the
/// records of the debug file that is named.
fn with_debug_data(padded: &str, padding: &[u8]) -> Sandbox {
    let sandbox = assembled();
    let attribute = |key, value| field(7, &[field(1, key), field(2, value)].concat());
    let file = attribute(b"source_file", b"0");
    let line = attribute(b"source_line", b"58");
    let record = [vec![1 << 3, 7], field(2, b"matmul"), file, line].concat();
    for (name, mut bytes) in [
        ("asm.dbg", [field(2, b"backend.dbg"), field(3, &field(3, &[7]))].concat()),
        ("backend.dbg", [field(3, &record), field(5, b"/src/kernel.py")].concat()),
    ] {
        bytes.extend(if name == padded { padding } else { &[] });
        sandbox.write(&format!("allreduce/sg00/{name}"), bytes);
    }
    set(&sandbox, DEF, "/pe_asm_dbg", json!(["asm.dbg"]));
    sandbox.ok("pack allreduce -o m.neff");
    sandbox
}

#[test]
fn tiny_debug_records_take_little_memory() {
    let records = field(3, &[]).repeat(2 << 20);
    let sandbox = with_debug_data("backend.dbg", &records);
    within(128, &sandbox, "disasm m.neff").exits(0).says("matmul, kernel.py:58");
    // Records for another number of slots are not believed.
    let sandbox = with_debug_data("asm.dbg", &records);
    assert!(!within(128, &sandbox, "disasm m.neff").exits(0).stdout.contains("matmul"));
}

#[test]
fn debug_data_past_the_limit_is_refused_before_any_output() {
    let sandbox = with_debug_data("backend.dbg", &field(3, &[]).repeat(1 << 20));
    sandbox.write("allreduce/sg00/raw.bin", [3, 2, 1]);
    sandbox.ok("pack allreduce -o other.neff");
    // The first leaves no room to hold it, the second none to decode it.
    for limit in ["--max-neff-memory 1M", "--max-neff-memory 3M"] {
        for command in ["disasm m.neff", "disasm m.neff -o text", "diff m.neff other.neff"] {
            let refusal = sandbox.fails(&format!("{command} {limit}"), 1).says("limit.neff-memory");
            assert!(!refusal.stdout.contains("sg00 pe"));
        }
        sandbox.ok(&format!("verify m.neff {limit}"));
        sandbox.ok(&format!("report m.neff -o page.html {limit}"));
        assert!(sandbox.text("page.html").contains("memory limit"));
    }
}

#[test]
fn raw_constants_are_not_held_but_odd_programs_are() {
    let sandbox = assembled();
    let constant = std::fs::File::create(sandbox.path("allreduce/sg00/raw.bin")).unwrap();
    constant.set_len((160 << 20) + 1).unwrap();
    sandbox.write("allreduce/sg00/sp.bin", [0xFF; 64]);
    sandbox.ok("pack allreduce -o m.neff");
    within(128, &sandbox, "disasm m.neff --max-expansion 9999").exits(0).says("raw=1:ffff");
}

/// Adds constants of one byte that are named `c0` and so on. Each has the member that `member` names.
fn add_constants(sandbox: &Sandbox, count: usize, member: impl Fn(usize) -> String) {
    sandbox.edit("allreduce/sg00/def.json", |def| {
        for index in 0..count {
            sandbox.write(&format!("allreduce/sg00/{}", member(index)), [0]);
            def["var"][format!("c{index}")] =
                json!({"type": "file", "var_id": 7 + index, "size": 1, "file_name": member(index)});
        }
    });
    sandbox.ok("pack allreduce -o m.neff");
}

#[test]
fn many_constants_are_replaced_about_as_fast_as_they_are_exported() {
    let sandbox = assembled();
    add_constants(&sandbox, 20_000, |index| format!("c{index}.bin"));
    let time = |line| {
        let start = Instant::now();
        sandbox.ok(line);
        start.elapsed()
    };
    let export = time("weights export m.neff -o all.safetensors");
    let replace = time("weights replace m.neff all.safetensors -o same.neff");
    assert!(replace < 5 * export + Duration::from_secs(5), "{replace:?} against {export:?}");
}

#[test]
fn constants_that_share_a_member_cannot_be_given_different_data() {
    let sandbox = assembled();
    add_constants(&sandbox, 2, |_| "shared.bin".into());
    sandbox.write("one.npy", npy("|u1", &[1], &[1]));
    sandbox.write("two.npy", npy("|u1", &[1], &[2]));
    sandbox.ok("weights replace m.neff c0=two.npy c0=one.npy c1=one.npy -o new.neff");
    let line = "weights replace m.neff c0=one.npy c1=two.npy -o new.neff";
    sandbox.fails(line, 1).says("c0 and c1 share sg00/shared.bin");
}

#[test]
fn litter_is_left_out_with_a_note() {
    let sandbox = Sandbox::packed();
    for name in [".DS_Store", ".git/HEAD", "sg00/._pe.json", "sg00/def.json~", "sg00/.pe.json.swp"]
    {
        sandbox.write(&format!("allreduce/{name}"), "litter");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("me@host.1", sandbox.path("allreduce/.#neff.json")).unwrap();
    let packed = sandbox.ok("pack allreduce -o again.neff").says("note[pack.left-out]");
    packed.says(".DS_Store, .git, sg00/._pe.json, sg00/.pe.json.swp, sg00/def.json~");
    assert!(sandbox.read("again.neff") == sandbox.read("m.neff"));
}

#[test]
fn what_a_neff_had_or_needs_is_not_litter() {
    let sandbox = assembled();
    add_constants(&sandbox, 1, |_| "needed~".into());
    sandbox.ok("unpack m.neff -o members");
    sandbox.write("members/.git/HEAD", "had");
    sandbox.write("members/.git/index", "litter");
    sandbox.edit("members/neff-header.json", |header| {
        header["members"].as_array_mut().unwrap().push(".git/HEAD".into());
    });
    sandbox.ok("pack members -o again.neff").says("left out .git/index");
    sandbox.ok("unpack again.neff -o again");
    assert!(
        ["sg00/needed~", ".git/HEAD"].iter().all(|name| sandbox.tree("again").contains_key(*name))
    );
}

#[test]
fn a_program_and_its_text_must_agree() {
    let sandbox = Sandbox::packed();
    sandbox.ok("unpack m.neff -o both");
    let text = sandbox.text("allreduce/sg00/pool.bin.asm");
    sandbox.write("both/sg00/pool.bin.asm", &text);
    sandbox.ok("pack both -o again.neff").says("left out sg00/pool.bin.asm");
    assert!(sandbox.read("again.neff") == sandbox.read("m.neff"));

    sandbox.write("both/sg00/pool.bin.asm", text + "NOP");
    sandbox.fails("pack both -o again.neff", 1).says("error[asm.conflict]");
    // A NEFF that came with both keeps both.
    sandbox.edit("both/neff-header.json", |header| {
        header["members"].as_array_mut().unwrap().push("sg00/pool.bin.asm".into());
    });
    sandbox.ok("pack both -o again.neff").says("warning[asm.conflict]");
}

#[test]
fn a_name_in_another_case_survives_the_round_trip() {
    let sandbox = Sandbox::new();
    let digits: String = "Q_gradient_in".bytes().map(|byte| format!("{byte:02x}")).collect();
    sandbox
        .write("allreduce/sg00/sp.bin.asm", format!("PSEUDO_DMA_TRIGGER queue_name=hex:{digits}"));
    sandbox.ok("pack allreduce -o m.neff");
    sandbox.ok("disasm m.neff").says("Q_gradient_in");
    sandbox.ok("disasm m.neff -o text");
    sandbox.ok("pack text -o m.neff --check");
}
