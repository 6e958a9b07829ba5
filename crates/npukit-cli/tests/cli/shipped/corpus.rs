use serde_json::json;

use super::{column, fingerprint};
use crate::support::{Sandbox, with_corpus};

/// The arguments that give a folder's inputs and expect its outputs.
fn vectors(sandbox: &Sandbox, folder: &str) -> String {
    let files = sandbox.tree(folder).into_keys().filter(|name| !name.contains('/'));
    let flag = |name: &str| if name.starts_with("input") { "-i" } else { "--expect" };
    Vec::from_iter(files.map(|name| format!("{} {folder}/{name}", flag(&name)))).join(" ")
}

#[test]
fn every_export_for_the_u55_gives_its_vectors_as_it_is_and_packed() {
    check_exports("ethos-u55-128", 19);
}

#[test]
fn every_export_for_the_u85_gives_its_vectors_as_it_is_and_packed() {
    check_exports("ethos-u85-256", 29);
}

fn check_exports(target: &str, count: usize) {
    let Some(sandbox) = with_corpus("ethos-u/pte") else { return };
    let files = sandbox.tree(&format!("corpus/{target}")).into_keys();
    let programs = Vec::from_iter(files.filter(|name| name.ends_with("pte")));
    assert_eq!(programs.len(), count);
    for file in programs {
        let name = file.split('.').next().unwrap();
        let file = format!("corpus/{target}/{file}");
        let parts: &[_] = if name == "cpu_between" { &["delegate0", "delegate1"] } else { &[""] };
        for part in parts {
            let model = format!("{file}#{part}");
            let model = model.trim_end_matches('#');
            assert!(sandbox.codes(&format!("verify {model}")).is_empty(), "{model}");
            sandbox.ok(&format!("pack {model} -o m.npub"));
            for case in 0..3 {
                let vectors =
                    vectors(&sandbox, &format!("corpus/vectors/{target}/{name}/{case}/{part}"));
                sandbox.ok(&format!("run {model} {vectors}"));
                sandbox.ok(&format!("run m.npub {vectors}"));
            }
        }
    }
}

#[test]
fn the_miscompiled_export_differs_from_its_vectors() {
    let Some(sandbox) = with_corpus("ethos-u/pte/miscompiled") else { return };
    for target in ["ethos-u55-128", "ethos-u85-256"] {
        let model = format!("corpus/{target}/mlp_int16.pte");
        let vectors = vectors(&sandbox, &format!("corpus/vectors/{target}/mlp_int16/0"));
        sandbox.fails(&format!("run {model} {vectors}"), 1).says("run.mismatch");
        sandbox.fails(&format!("verify {model}"), 1).says("never reads 160 of the 320 bytes");
    }
}

#[test]
fn every_model_that_a_vendor_ships_verifies_and_runs() {
    let Some(sandbox) = with_corpus("ethos-u/as-shipped") else { return };
    let models = sandbox.ok("--json info corpus").lines();
    assert_eq!(models.len(), 8);
    sandbox.ok("verify --allow-cpu corpus");
    for info in models {
        let mut line = format!("run {}", info["path"].as_str().unwrap());
        for (index, input) in info["inputs"].as_array().unwrap().iter().enumerate() {
            sandbox
                .write(&format!("{index}.bin"), vec![0; input["bytes"].as_u64().unwrap() as usize]);
            line += &format!(" -i {index}.bin");
        }
        sandbox.ok(&line);
    }
    let kws = "corpus/alif_kws_u85";
    sandbox.ok(&format!("run {kws}/model.h -i {kws}/input.h --expect {kws}/output.h"));
    sandbox.ok("pack corpus/renesas_face -o face.npub --target ra8p1");
    assert_eq!(
        fingerprint(&sandbox, "corpus/arm_model_pte.h"),
        fingerprint(&sandbox, "corpus/arm_minimal.pte")
    );
}

#[test]
fn every_real_model_is_cut_out_of_an_image_at_its_length() {
    let Some(sandbox) = with_corpus("ethos-u") else { return };
    let is_model = |name: &str| name.ends_with("_vela.tflite") || name.ends_with("pte");
    let files = sandbox.tree("corpus").into_iter();
    let files =
        Vec::from_iter(files.filter(|(name, _)| is_model(name) && !name.contains("external")));
    let mut image = vec![0; 16];
    for (_, bytes) in &files {
        image.extend(bytes);
        image.resize(image.len().next_multiple_of(16) + 16, 0xFF);
    }
    sandbox.write("flash.bin", image);
    sandbox.ok("extract flash.bin -o out");
    let found = sandbox.tree("out");
    assert_eq!(found.len(), files.len());
    for ((name, bytes), own) in files.iter().zip(found.values()) {
        assert!(own == bytes, "{name}: {} of {} bytes", own.len(), bytes.len());
    }
}

#[test]
fn every_path_into_a_wrapper_opens() {
    let Some(sandbox) = with_corpus("neff") else { return };
    let wrappers = sandbox.tree("corpus").into_keys().filter(|name| name.starts_with("wrapper_"));
    let models =
        wrappers.flat_map(|name| sandbox.ok(&format!("--json info corpus/{name}")).lines());
    let models = Vec::from_iter(models);
    assert!(models.len() >= 7);
    for info in models {
        let path = info["path"].as_str().unwrap();
        sandbox.ok(&format!("disasm {path}"));
        assert_eq!(
            column(&sandbox, &format!("info {path}"), "fingerprint"),
            json!([info["fingerprint"]])
        );
    }
}
