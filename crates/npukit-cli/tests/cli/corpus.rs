//! Real compiler output, from the folder that `NPUKIT_CORPUS` names.

use serde_json::{Value, json};

use crate::support::{Sandbox, with_corpus};

/// What a separate reader found in each valid NEFF.
pub fn expected_neffs(sandbox: &Sandbox) -> Vec<(String, Value)> {
    let text = sandbox.text("corpus/expected.jsonl");
    let rows = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let rows: Vec<_> =
        rows.map(|row| (format!("corpus/{}", row["file"].as_str().unwrap()), row)).collect();
    assert!(rows.len() >= 26);
    rows
}

#[test]
fn every_neff_verifies_and_is_described() {
    let Some(sandbox) = with_corpus("neff") else { return };
    for (file, expected) in expected_neffs(&sandbox) {
        assert_eq!(sandbox.json(&format!("verify {file}"))["findings"], json!([]), "{file}");
        let mut info = sandbox.json(&format!("info {file}"));
        // That reader did not look at the metaneff beside a file.
        for input in info["inputs"].as_array_mut().unwrap() {
            input.as_object_mut().unwrap().remove("key");
        }
        for key in ["target", "compiler", "inputs", "outputs"] {
            assert_eq!(info[key], expected[key], "{file}: {key}");
        }
    }
}

#[test]
fn unpack_then_pack_keeps_members_and_header() {
    let Some(sandbox) = with_corpus("neff") else { return };
    for (file, _) in expected_neffs(&sandbox) {
        sandbox.ok(&format!("unpack {file} -o {file}.1"));
        sandbox.ok(&format!("pack {file}.1 -o again.neff"));
        sandbox.ok(&format!("unpack again.neff -o {file}.2"));
        assert!(sandbox.tree(&format!("{file}.1")) == sandbox.tree(&format!("{file}.2")), "{file}");
        let old = sandbox.read(&file);
        let new = sandbox.read("again.neff");
        // All but data_size and the MD5.
        for field in [0..16, 24..172, 188..1024] {
            assert_eq!(old[field.clone()], new[field], "{file}");
        }
        assert_eq!(new[172..188], fast_md5::digest(&new[1024..]));
    }
}

#[test]
fn every_vela_file_converts_or_is_refused_for_its_cause() {
    let Some(sandbox) = with_corpus("ethos-u") else { return };
    let files = sandbox.tree("corpus").into_keys().filter(|name| name.contains("_vela"));
    let mut converted = 0;
    for file in files {
        let pack = format!("pack corpus/{file} -o m.npub");
        sandbox.ok(&format!("info corpus/{file}"));
        if file.contains("keyword_scrambled") {
            sandbox.run(&pack).exits(1).says("cpu_operators: [SVDF, QUANTIZE]");
        } else if file.contains("emza") {
            sandbox.run(&pack).exits(1).says("cpu_operators: [RESIZE_NEAREST_NEIGHBOR]");
        } else if file.starts_with("mixed/") {
            sandbox.run(&pack).exits(1).says("vela.cpu-operators");
        } else if file.contains("separate-io/mnist_lstm") {
            sandbox.run(&pack).exits(1).says("state").says("separate I/O");
        } else {
            let info = sandbox.json(&pack);
            let bytes = sandbox.read("m.npub");
            let mut arena = vec![0; info["arena_bytes"].as_u64().unwrap() as usize + 15];
            let job = npu1::Blob::parse(&bytes).unwrap().load(&mut arena).unwrap();
            assert!(
                job.blob()
                    .manifest()
                    .unwrap()
                    .unwrap()
                    .tensors()
                    .all(|tensor| job.tensor(&tensor).is_some())
            );
            let regions = info["regions"].as_array().unwrap().len();
            let expected = if file.contains("separate-io") {
                5
            } else if file.contains("/u55") || file.contains("tflm") {
                2
            } else {
                3
            };
            assert_eq!(regions, expected, "{file}");
            let has_state = file.contains("lstm") && !file.contains("python-core-raw");
            assert_eq!(
                info["states"].as_array().unwrap().len(),
                if has_state { 2 } else { 0 },
                "{file}"
            );
            converted += 1;
        }
    }
    assert!(converted >= 55);
}

#[test]
fn a_float_boundary_exposes_the_integer_tensors() {
    let Some(sandbox) = with_corpus("ethos-u/compiled/u55-256") else { return };
    let info = sandbox.json("info corpus/toycar_float_io_vela.tflite");
    assert_eq!(info["cpu_operators"], json!(["QUANTIZE", "DEQUANTIZE"]));
    assert_eq!(
        json!([info["inputs"][0]["dtype"], info["inputs"][0]["zero_point"]]),
        json!(["int8", 81])
    );
}

#[test]
fn the_reference_firmwares_blob_loads_with_a_warning() {
    let Some(sandbox) = with_corpus("ethos-u/third-party") else { return };
    sandbox.ok("verify --container-only corpus/ra8_sample.npub").says("warning[npu1.misaligned]");
    assert_eq!(sandbox.json("info corpus/ra8_sample.npub")["arena_bytes"], 64);
}
