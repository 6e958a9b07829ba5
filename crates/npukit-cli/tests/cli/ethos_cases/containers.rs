//! Files that look sound and cannot run, and files that look wrong and can.

use serde_json::json;

use super::{find, resealed, sandbox, with_cases};
use crate::support::{Sandbox, patched, with_corpus};

#[test]
fn scratch_of_no_declared_length_is_as_long_as_the_stream_needs() {
    let sandbox = sandbox();
    assert_eq!(sandbox.codes("verify zero_scratch_vela.tflite"), [""; 0]);
    sandbox.ok("diff zero_scratch_vela.tflite declared_scratch_vela.tflite");

    let Some(sandbox) = with_cases() else { return };
    let info = sandbox.json("info corpus/zero_scratch_vela.tflite");
    assert_eq!(info["inputs"].as_array().unwrap().len(), 1);
    assert_eq!(info["arena_bytes"], 15_712);
    sandbox.ok("verify corpus/zero_scratch_vela.tflite");
    sandbox.ok("run corpus/zero_scratch_vela.tflite --random 1");
}

#[track_caller]
fn assert_is_too_much_work(sandbox: &Sandbox, blob: &str) {
    for line in [format!("verify {blob}"), format!("run {blob} --random 1")] {
        sandbox.fails(&line, 1).says("error[limit.simulator-work]");
    }
}

#[test]
fn a_cpu_step_that_repeats_itself_for_hours_is_refused() {
    // The operation `dequantize` with no inner loop, and the count of its outermost loop.
    const DEQUANTIZE_ONCE: [u8; 8] = [0x02, 0x03, 0, 0, 1, 0, 0, 0];
    let sandbox = sandbox();
    sandbox.ok("pack subtract.pte -o m.npub");
    let blob = sandbox.read("m.npub");
    let count = find(&blob, &DEQUANTIZE_ONCE) + 4;
    sandbox.write("endless.npub", resealed(patched(blob, count, &u32::MAX.to_le_bytes())));
    assert_is_too_much_work(&sandbox, "endless.npub");

    let Some(sandbox) = with_cases() else { return };
    assert_is_too_much_work(&sandbox, "corpus/endless_step.npub");
}

#[test]
fn weights_that_the_driver_would_refuse_fail() {
    const FIRST_REGIONS_OFFSET: usize = npu1::HEADER_BYTES + 12;
    let sandbox = Sandbox::packed();
    let blob = sandbox.read("m.npub");
    let offset = u32::from_le_bytes(*blob[FIRST_REGIONS_OFFSET..].first_chunk().unwrap());
    let moved = patched(blob, FIRST_REGIONS_OFFSET, &(offset - 4).to_le_bytes());
    sandbox.write("moved.npub", resealed(moved));
    sandbox.fails("verify moved.npub", 1).says("error[npu1.misaligned]");
    sandbox.ok("verify --container-only moved.npub").says("warning[npu1.misaligned]");
}

#[test]
fn npu_parts_in_another_subgraph_are_never_left_out_of_a_blob() {
    let sandbox = sandbox();
    sandbox.ok("verify nested_vela.tflite --allow-cpu").says("warning[stream.unchecked]");
    sandbox.fails("pack nested_vela.tflite --allow-cpu -o m.npub", 1).says("vela.nested-parts");
}

#[test]
fn every_model_of_a_vendor_verifies() {
    let Some(sandbox) = with_corpus("ethos-u") else { return };
    let verdicts = sandbox.run("--json verify --allow-cpu corpus").lines();
    assert!(verdicts.len() > 120);
    let failed = verdicts.iter().filter(|verdict| verdict["ok"] == false);
    let mut failed = Vec::from_iter(failed.map(|verdict| verdict["path"].as_str().unwrap()));
    failed.sort_unstable();
    let wrong = [
        // Its stream writes past the regions that the file gives it.
        "corpus/compiled/u55-256-separate-io/mnist_lstm_vela.tflite",
        "corpus/pte/miscompiled/ethos-u55-128/mlp_int16.pte",
        "corpus/pte/miscompiled/ethos-u85-256/mlp_int16.pte",
        // A sample of the container, whose stream is a stand-in.
        "corpus/third-party/ra8_sample.npub",
    ];
    assert_eq!(json!(failed), json!(wrong));
}
