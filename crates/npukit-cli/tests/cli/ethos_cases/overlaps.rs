//! A BLOCKDEP that is too large: `verify` warns, and `pack` lowers it.

use ethosu::command::Opcode;

use super::{find, resealed, sandbox, with_cases, with_parameters};
use crate::support::{Sandbox, patched};

const SHAPES: &str = "shapes/shapes_vela.tflite";
const SCORES: &str = "-i shapes/images.npy --expect shapes/scores.npy";

fn with_hasty_model() -> Sandbox {
    let sandbox = sandbox();
    sandbox.write("hasty.tflite", with_parameters(sandbox.read(SHAPES), Opcode::Blockdep, |_| 3));
    sandbox
}

/// `verify` only warns of the model, and has nothing to say of its blob.
#[track_caller]
fn assert_is_mended(sandbox: &Sandbox, model: &str) {
    sandbox.ok(&format!("verify {model}")).says("warning[stream.overlap]").says("npukit pack");
    sandbox.ok(&format!("pack {model} -o mended.npub")).says("lowered the BLOCKDEP");
    assert_eq!(sandbox.codes("verify mended.npub"), [""; 0]);
}

#[test]
fn pack_lowers_a_blockdep_and_the_results_stay() {
    let sandbox = with_hasty_model();
    assert_is_mended(&sandbox, "hasty.tflite");
    sandbox.ok(&format!("run mended.npub {SCORES}"));

    let again = sandbox.ok("pack mended.npub -o again.npub");
    assert!(!again.stderr.contains("lowered"));
    assert_eq!(sandbox.read("again.npub"), sandbox.read("mended.npub"));
}

#[test]
fn a_stored_blob_and_its_folder_are_mended_too() {
    let sandbox = with_hasty_model();
    sandbox.ok("unpack hasty.tflite -o folder");
    sandbox.ok("pack folder -o from_folder.npub").says("lowered the BLOCKDEP");

    // The blob as a release that did not look for overlaps wrote it.
    sandbox.ok(&format!("pack {SHAPES} -o sound.npub"));
    let sound = sandbox.read("sound.npub");
    let stream = sandbox.read("folder/stream.bin");
    let start = find(&sound, &stream[..64]);
    sandbox.write("old.npub", resealed(patched(sound, start, &stream)));
    assert_is_mended(&sandbox, "old.npub");
    assert_eq!(sandbox.read("mended.npub"), sandbox.read("from_folder.npub"));
}

#[test]
fn a_blob_with_no_manifest_is_mended_and_gains_none() {
    let sandbox = with_hasty_model();
    sandbox.ok("unpack hasty.tflite -o folder");
    sandbox.edit("folder/npub.json", |blob| _ = blob.as_object_mut().unwrap().remove("manifest"));
    sandbox.ok("pack folder -o bare.npub").says("lowered the BLOCKDEP");
    sandbox.ok("verify bare.npub --target ethos-u55-256").says("npu1.no-manifest");
    assert_eq!(sandbox.codes("verify bare.npub"), [""; 0]);
}

#[test]
fn a_missing_wait_is_not_mended() {
    let sandbox = with_hasty_model();
    // A wait that leaves 15 transfers unfinished is no wait.
    let model = with_parameters(sandbox.read("hasty.tflite"), Opcode::DmaWait, |_| 15);
    sandbox.write("racing.tflite", model);
    sandbox.fails("verify racing.tflite", 1).says("error[stream.hazard]");
    sandbox.fails("pack racing.tflite -o m.npub", 1).says("error[stream.hazard]");
}

#[test]
fn what_vela_4_5_writes_is_mended() {
    let Some(sandbox) = with_cases() else { return };
    for model in ["corpus/softmax1000_vela450.tflite", "corpus/resize_vela450.tflite"] {
        assert_is_mended(&sandbox, model);
        sandbox.ok(&format!("run {model} --random 1 -o {model}.out"));
        sandbox.ok(&format!("run mended.npub --random 1 --expect {model}.out/output0.npy"));
    }
}

#[test]
fn what_vela_5_2_writes_for_a_u85_is_mended() {
    let sandbox = sandbox();
    assert_is_mended(&sandbox, "residual_vela.tflite");
    sandbox.ok("run residual_vela.tflite --random 1 -o before");
    sandbox.ok("run mended.npub --random 1 --expect before/output0.npy");
}
