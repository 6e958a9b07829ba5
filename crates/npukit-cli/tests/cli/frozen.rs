//! Files that users stored must open in every later release. Never regenerate `tests/frozen`.

use std::path::Path;

use serde_json::json;

use crate::support::Sandbox;

fn frozen() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen"), ".");
    sandbox
}

#[test]
fn a_blob_and_its_folder() {
    let sandbox = frozen();
    sandbox.ok("verify v1/shapes.npub --target ethos-u55-256");
    let scores = json!([{"name": "scores", "dtype": "int8", "shape": [1, 4], "bytes": 4,
        "scale": 0.00390625, "zero_point": -128, "region": 1, "offset": 0}]);
    assert_eq!(sandbox.json("info v1/shapes.npub")["outputs"], scores);
    sandbox.ok("pack v1/shapes -o v1/shapes.npub --check");
}

#[test]
fn blobs_of_version_2_and_their_folders() {
    let sandbox = frozen();
    for name in ["steps", "application"] {
        sandbox.ok(&format!("pack v2/{name} -o v2/{name}.npub --check"));
    }
    assert_eq!(sandbox.codes("verify v2/application.npub"), ["cpu.application-step"]);
    sandbox.ok("run v2/primitives.npub -i v2/primitives_input.npy --expect v2/primitives_output.npy --tolerance 1e-8");
}

#[test]
fn a_neff_and_its_folder() {
    let sandbox = frozen();
    sandbox.ok("verify v1/allreduce.neff");
    sandbox.ok("pack v1/allreduce -o again.neff");
    for (file, folder) in [("v1/allreduce.neff", "old"), ("again.neff", "new")] {
        sandbox.ok(&format!("unpack {file} -o {folder}"));
    }
    assert!(sandbox.tree("old") == sandbox.tree("new"));
}

#[test]
fn assembly_text() {
    let sandbox = frozen();
    sandbox.ok("pack v1/allreduce-text -o again.neff");
    sandbox.ok("unpack again.neff -o new");
    assert!(sandbox.tree("v1/allreduce/sg00") == sandbox.tree("new/sg00"));
}

/// Users keep fingerprints to find duplicates, so no release may change one.
#[test]
fn fingerprints() {
    let sandbox = frozen();
    sandbox.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models"), "models");
    for (file, fingerprint) in [
        ("v1/shapes.npub", "d1ec21c7be5ae16ca99841c121440f9c"),
        ("shapes/shapes_vela.tflite", "d1ec21c7be5ae16ca99841c121440f9c"),
        ("v2/steps.npub", "02adfe88e6f5066b9a55894ffb783d73"),
        ("v2/application.npub", "10e31e57416d5b0e73f365661389e8b7"),
        ("v2/primitives.npub", "3c63cdea9f8616973bfb10fa8c46af54"),
        ("v1/allreduce.neff", "b97d6bafd8bbc2411c24d3cb65fca1fb"),
        ("models/unread_input_vela.tflite", "13f91293cf939d7f3f52f344f83914ac"),
        ("models/float_ends_vela.tflite", "dbb366e00837a4fb9e8e71d7cf283850"),
        ("models/two_parts_vela.tflite", "ce281e89ce7342cf8f44486c33b492a6"),
    ] {
        assert_eq!(sandbox.json(&format!("info {file}"))["fingerprint"], fingerprint, "{file}");
    }
}
