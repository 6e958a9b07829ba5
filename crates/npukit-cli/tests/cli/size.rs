use std::io::Read;

use serde_json::Value;

use crate::support::{Sandbox, gzip, neff_around, tar, with_corpus};

/// The sum of a view's parts, which must be the total that it states.
fn sum(view: &Value) -> u64 {
    let parts = view["parts"].as_array().unwrap();
    let sum = parts.iter().map(|part| part["bytes"].as_u64().unwrap()).sum::<u64>();
    assert_eq!(view["total_bytes"], sum);
    sum
}

fn part(view: &Value, name: &str) -> Value {
    let parts = view["parts"].as_array().unwrap();
    parts.iter().find(|part| part["name"] == name).unwrap()["bytes"].clone()
}

#[test]
fn totals_are_exact_for_every_corpus_file() {
    for folder in ["neff", "ethos-u"] {
        let Some(sandbox) = with_corpus(folder) else { return };
        let mut checked = 0;
        for report in sandbox.run("--json size corpus").lines() {
            let path = report["path"].as_str().unwrap();
            if report["stored"].is_null() || !sandbox.path(path).is_file() {
                continue;
            }
            let file = sandbox.read(path);
            assert_eq!(sum(&report["stored"]), file.len() as u64, "{path}");
            if !report["unpacked"].is_null() {
                let mut tar = Vec::new();
                flate2::read::GzDecoder::new(&file[1024..]).read_to_end(&mut tar).unwrap();
                assert_eq!(sum(&report["unpacked"]), tar.len() as u64, "{path}");
            }
            checked += 1;
        }
        assert!(checked > 20, "only {checked} files in {folder}");
    }
}

#[test]
fn a_compressed_neff_has_two_exact_views() {
    let sandbox = Sandbox::new();
    let members = sandbox.tree("allreduce");
    let member_bytes: usize = members.values().map(Vec::len).sum();
    let tar = tar(members.into_iter().map(|(name, data)| (name, tar::EntryType::Regular, data)));
    let stream = gzip(&tar);
    let payload = [&stream[..], &[0; 7]].concat();
    sandbox.write("m.neff", [neff_around(&payload), vec![1; 3]].concat());

    let report = sandbox.run("--json size m.neff").lines().remove(0);
    let parts = [("header", 1024), ("gzip stream", stream.len()), ("padding", 7)];
    for (name, bytes) in parts.into_iter().chain([("trailing bytes", 3)]) {
        assert_eq!(part(&report["stored"], name), bytes, "{name}");
    }
    assert_eq!(sum(&report["unpacked"]), tar.len() as u64);
    assert_eq!(report["tar_bytes"], tar.len());
    assert_eq!(report["member_bytes"], member_bytes);
}

#[test]
fn a_blob_and_its_vela_file_agree() {
    let sandbox = Sandbox::packed();
    let blob = sandbox.json("size m.npub");
    let vela = sandbox.json("size shapes/shapes_vela.tflite");
    assert_eq!(sum(&blob["stored"]), sandbox.read("m.npub").len() as u64);
    assert_eq!(part(&blob["stored"], "region 0 (weights)"), part(&vela["stored"], "weights"));
    assert_eq!(part(&blob["stored"], "command stream"), part(&vela["stored"], "command stream"));
    let arena = sandbox.json("info m.npub")["arena_bytes"].as_u64().unwrap();
    assert_eq!(sum(&blob["memory"]), sum(&blob["stored"]) + arena);
}

#[test]
fn text_folds_labels_estimates_and_ends_with_a_total() {
    let sandbox = Sandbox::packed();
    sandbox.ok("size m.neff m.npub").says("others; -v lists them").says("in 2 models");
    sandbox.ok("size -v m.neff").says("sg00/def.json");
    sandbox.ok("size --memory m.neff").says("code (estimate)");
}
