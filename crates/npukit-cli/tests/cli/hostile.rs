//! Limits, flipped bits, and work that is cut short.

use npukit::{Source, VerifyOptions};
use serde_json::json;
use tar::EntryType;

use crate::neff_rules::set;
use crate::support::{Outcome, Sandbox, gzip, neff_around, tar};
use crate::wrappers::zip;

#[test]
fn every_flipped_bit_in_a_payload_is_refused() {
    let sandbox = Sandbox::packed();
    sandbox.write("add.tflite", include_bytes!("../models/unread_input_vela.tflite"));
    sandbox.ok("pack add.tflite -o m.npub");
    for (name, payload, code) in [("m.neff", 1024, "neff.hash"), ("m.npub", 32, "npu1.checksum")] {
        let file = sandbox.read(name);
        for bit in 8 * payload..8 * file.len() {
            let mut damaged = file.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            let model = npukit::open(Source::bytes(name, damaged)).unwrap();
            let verdict = model.verify(VerifyOptions::new()).unwrap();
            assert_eq!((verdict.ok, verdict.findings[0].code), (false, code), "bit {bit}");
        }
    }
}

#[test]
fn each_limit_is_named_and_has_a_flag() {
    let sandbox = Sandbox::packed();
    set(&sandbox, "sg00/def.json", "/deep", (0..70).fold(json!("[[["), |inner, _| json!([inner])));
    sandbox.fails("pack allreduce -o deep.neff", 1).says("limit.json-depth");
    sandbox.ok("pack allreduce -o deep.neff --max-json-depth 80");
    sandbox.write(
        "nested.zip",
        (0..9).fold(sandbox.read("m.neff"), |inner, _| zip(&[("inner", &inner)])),
    );
    let bomb = gzip(&tar([("sg00/def.json".into(), EntryType::Regular, vec![b' '; 48 << 20])]));
    sandbox.write("bomb.neff", neff_around(&bomb));
    sandbox.write("bomb.gz", bomb);
    sandbox.write("image", [0; 256]);
    for (command, limit, refused, allowed) in [
        ("verify m.neff", "members", "5", "99"),
        ("verify m.neff", "manifest-size", "600", "1M"),
        ("verify m.neff", "neff-memory", "9000", "1M"),
        ("verify deep.neff", "json-depth", "64", "80"),
        ("verify nested.zip", "nesting", "8", "9"),
        ("verify --container-only bomb.neff", "expansion", "500", "2000"),
        ("run m.npub -i image", "simulator-memory", "3000", "1M"),
        ("run m.npub -i image", "simulator-work", "3000", "9999999"),
    ] {
        sandbox
            .fails(&format!("{command} --max-{limit} {refused}"), 1)
            .says(&format!("limit.{limit}"))
            .says(&format!("--max-{limit}"));
        sandbox.ok(&format!("{command} --max-{limit} {allowed}"));
    }
    sandbox.fails("unpack bomb.neff -o out", 1).says("limit.expansion");
    sandbox.fails("extract bomb.gz -o out", 1).says("limit.expansion");
}

#[test]
fn a_tiny_blob_cannot_ask_for_a_huge_arena() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "m.npub",
        npu1::Writer::new(&[0, 0, 0xFF, 0xFF])
            .runtime(npu1::Role::SCRATCH, u32::MAX)
            .finish()
            .unwrap(),
    );
    sandbox.fails("run m.npub", 1).says("limit.simulator-memory");
}

#[cfg(unix)]
#[test]
fn a_full_disk_or_an_interrupt_leaves_the_old_file() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let sandbox = Sandbox::packed();
    let before = sandbox.tree(".");
    let limited = format!(
        "ulimit -f 1; exec '{}' pack allreduce -o m.neff --name new",
        env!("CARGO_BIN_EXE_npukit")
    );
    Outcome::of(Command::new("sh").args(["-c", &limited]).current_dir(sandbox.path(".")))
        .exits(2)
        .says("cannot write m.neff");

    let file = neff_around(&tar([("big".into(), EntryType::Regular, vec![1; 4 << 20])]));
    let mut child = sandbox
        .command("unpack - -o out")
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    // This returns only once the child is well into its work.
    input.write_all(&file[..2 << 20]).unwrap();
    Outcome::of(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())])).exits(0);
    _ = input.write_all(&file[2 << 20..]);
    drop(input);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(before == sandbox.tree("."));
}
