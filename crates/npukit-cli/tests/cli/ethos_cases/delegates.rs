//! The ways in which ExecuTorch stores a delegate and its data.

use serde_json::{Value, json};

use super::{find, sandbox, vectors, with_cases};
use crate::support::{Sandbox, flipped, patched, with_corpus};

#[track_caller]
fn assert_gives_its_vector(sandbox: &Sandbox, name: &str) {
    assert_eq!(sandbox.codes(&format!("verify {name}.pte")), [""; 0]);
    sandbox.ok(&format!("pack {name}.pte -o m.npub"));
    sandbox.ok(&format!("run {name}.pte {}", vectors(name)));
    sandbox.ok(&format!("run m.npub {}", vectors(name)));
}

/// The bytes of one part of what `size --memory` shows.
fn memory(sandbox: &Sandbox, model: &str, name: &str) -> Value {
    let size = sandbox.json(&format!("size {model}"));
    let mut parts = size["memory"]["parts"].as_array().unwrap().iter();
    parts.find(|part| part["name"] == name).map_or(Value::Null, |part| part["bytes"].clone())
}

#[test]
fn version_0_7_has_its_channels_last_on_the_npu() {
    assert_gives_its_vector(&sandbox(), "nchw_0_7");
    let Some(sandbox) = with_cases() else { return };
    assert_gives_its_vector(&sandbox, "corpus/nchw_0_7");
}

#[test]
fn direct_drive_has_its_tensors_in_regions_of_their_own() {
    assert_gives_its_vector(&sandbox(), "direct_drive");
    let Some(sandbox) = with_cases() else { return };
    assert_gives_its_vector(&sandbox, "corpus/direct_drive");
}

#[test]
fn state_counts_as_memory() {
    let sandbox = sandbox();
    assert_eq!(memory(&sandbox, "state_zero.pte", "state"), 1024);
    sandbox.ok("verify state_zero.pte --sram 2K");
    sandbox.fails("verify state_zero.pte --sram 1K", 1).says("ethosu.arena");
    let Some(sandbox) = with_cases() else { return };
    sandbox.ok("verify corpus/persistent.pte");
    sandbox.fails("verify corpus/persistent.pte --sram 4K", 1).says("ethosu.arena");
}

#[test]
fn state_starts_with_its_contents_or_does_not_run() {
    let sandbox = sandbox();
    // Each program gives its input less its state.
    sandbox.write("x", [10, 20, 30, 40]);
    sandbox.write("less_three", [7, 17, 27, 37]);
    sandbox.ok("run state_zero.pte -i x --expect x");
    sandbox.ok("pack state_three.pte -o m.npub");
    for model in ["state_three.pte", "m.npub"] {
        sandbox.ok(&format!("run {model} -i x --expect less_three"));
    }
    assert_eq!(sandbox.codes("verify state_noise.pte"), ["pte.state"]);
    sandbox.fails("run state_noise.pte -i x", 1).says("error[pte.state]");
    sandbox.fails("pack state_noise.pte -o noise.npub", 1).says("error[pte.state]");
}

#[test]
fn planned_scratch_counts_once() {
    let sandbox = sandbox();
    let runner = &sandbox.json("info planned_scratch.pte")["runner_memory"];
    assert_eq!(runner["total_bytes"], runner["planned_bytes"][0]);
    assert_ne!(memory(&sandbox, "planned_scratch.pte#delegate0", "scratch"), Value::Null);
}

#[test]
fn what_the_runtime_refuses_fails() {
    const BLOCK_HEAD_BYTES: usize = 32;
    let sandbox = sandbox();
    let program = sandbox.read("state_zero.pte");
    let first_size = find(&program, b"inputs\0") + BLOCK_HEAD_BYTES + 4;
    let edits: [(usize, &[u8], &str); 4] = [
        (find(&program, b"persistent_size"), b"persistent_next", "block named persistent_next"),
        (find(&program, b"vela_bin_stream"), b"inputs\0", "does not start with"),
        (find(&program, b"weight_data") + 20, &[2], "unknown flag 2"),
        (first_size, &[2], "4 bytes for input 0, which has 8"),
    ];
    for (offset, bytes, message) in edits {
        sandbox.write("odd.pte", patched(program.clone(), offset, bytes));
        sandbox.fails("verify odd.pte", 1).says("pte.damaged").says(message);
    }
    let Some(sandbox) = with_cases() else { return };
    sandbox.fails("verify corpus/unknown_block.pte", 1).says("block named bogus");
}

#[test]
fn a_delegates_data_alone_is_a_model() {
    let sandbox = sandbox();
    sandbox.ok("pack delegate.bin -o m.npub").says("pte.delegate-alone");
    for model in ["delegate.bin", "m.npub"] {
        sandbox.ok(&format!("run {model} {}", vectors("direct_drive")));
    }
    let Some(sandbox) = with_cases() else { return };
    let info = sandbox.json("info corpus/bare_delegate.bin");
    assert_eq!(json!([info["target"], info["inputs"][1]["bytes"]]), json!(["ethos-u55-128", 256]));
    sandbox.ok("verify corpus/bare_delegate.bin");
    sandbox.ok("run corpus/bare_delegate.bin --random 1");
}

#[test]
fn a_delegates_data_cut_anywhere_is_refused() {
    let sandbox = sandbox();
    let data = sandbox.read("delegate.bin");
    for length in (16..data.len()).step_by(29) {
        sandbox.write(&format!("cut/{length}.pte"), &data[..length]);
    }
    assert_eq!(sandbox.codes("verify cut"), vec!["pte.damaged"; sandbox.tree("cut").len()]);
}

#[track_caller]
fn assert_data_file_is_checked(sandbox: &Sandbox, stem: &str) {
    let name = format!("{}.ptd", stem.rsplit('/').next().unwrap());
    let data = sandbox.read(&format!("{stem}.ptd"));
    assert_eq!(sandbox.json(&format!("verify {stem}.pte"))["findings"], json!([]));
    assert_eq!(memory(sandbox, &format!("{stem}.pte"), &format!("flash: {name}")), data.len());

    let in_the_weights = data.len() - 100;
    sandbox.write(&format!("{stem}.ptd"), flipped(data, in_the_weights));
    for line in ["verify {}.pte", "pack {}.pte -o m.npub", "run {}.pte --random 1"] {
        sandbox.fails(&line.replace("{}", stem), 1).says("pte.data-checksum").says(&name);
    }
}

#[test]
fn a_data_file_is_checked_and_counted() {
    assert_data_file_is_checked(&sandbox(), "dense");
    let Some(sandbox) = with_corpus("ethos-u/pte/ethos-u85-256") else { return };
    assert_data_file_is_checked(&sandbox, "corpus/convnet_external");
}

#[test]
fn a_data_file_that_cannot_be_checked_is_named_so() {
    let sandbox = sandbox();
    let program = sandbox.read("dense.pte");
    let spec = find(&program, b"external_block_placements");
    sandbox.write("untagged.pte", patched(program, spec, b"internal"));
    sandbox.ok("verify untagged.pte").says("pte.unchecked-data");
}
