//! The NEFF header and archive.

use serde_json::json;
use tar::EntryType;

use crate::support::{Outcome, Sandbox, gzip, neff_around, patched, tar};

fn example_tar(sandbox: &Sandbox) -> Vec<u8> {
    sandbox.ok("unpack m.neff -o members");
    let files = sandbox.tree("members").into_iter().filter(|(name, _)| name != "neff-header.json");
    let files = files.rev().map(|(name, data)| (format!("./{name}"), EntryType::Regular, data));
    tar([("./sg00/".into(), EntryType::Directory, vec![])].into_iter().chain(files))
}

#[test]
fn the_example_is_described() {
    let info = Sandbox::packed().json("info m.neff");
    assert_eq!(
        json!([info["format"], info["target"], info["name"]]),
        json!(["neff", "*", "allreduce"])
    );
    assert_eq!(
        info["inputs"],
        json!([{"name": "input", "dtype": "float32", "shape": [32], "bytes": 128}])
    );
}

#[test]
fn every_kind_of_body_is_read() {
    let sandbox = Sandbox::packed();
    let archive = example_tar(&sandbox);
    let (front, back) = archive.split_at(3000);
    for body in [
        gzip(&archive),
        [gzip(&archive), vec![0; 5000]].concat(),
        [gzip(front), gzip(back)].concat(),
        archive.clone(),
    ] {
        sandbox.write("other.neff", neff_around(&body));
        assert_eq!(sandbox.json("verify other.neff")["findings"], json!([]));
    }
    sandbox.write("other.neff", [sandbox.read("m.neff"), vec![1]].concat());
    sandbox.ok("verify other.neff").says("warning[neff.trailing-data]");
}

#[test]
fn a_tarball_packs_with_the_packagers_flags() {
    let sandbox = Sandbox::packed();
    sandbox.write("in.tgz", gzip(&example_tar(&sandbox)));
    sandbox.ok("pack in.tgz -o t.neff --name n --header-version 1 --num-nc 4 --enable-feature custom-ops --enable-feature DGE");
    let info = sandbox.json("info t.neff");
    let fields = ["name", "package_version", "compressed", "num_nc", "neff_version", "features"];
    assert_eq!(
        json!(fields.map(|key| &info[key])),
        json!(["n", 1, false, 4, "2.0", ["custom-ops", "dge"]])
    );
    sandbox.ok("pack in.tgz -o t.neff --neff-version 0.6");
    assert_eq!(sandbox.json("info t.neff")["neff_version"], "0.6");
}

#[test]
fn the_uuid_changes_only_with_the_content() {
    let sandbox = Sandbox::packed();
    sandbox.write("m.neff", patched(sandbox.read("m.neff"), 204, &[0xAB; 16]));
    sandbox.ok("unpack m.neff -o parts");
    let uuid = |flags: &str| {
        sandbox.ok(&format!("pack parts -o again.neff{flags}"));
        sandbox.json("info again.neff")["uuid"].as_str().unwrap().to_owned()
    };
    let original = "abababab-abab-abab-abab-abababababab";
    assert_eq!(uuid(""), original);
    assert_eq!(sandbox.read("again.neff"), sandbox.read("m.neff"));
    assert_ne!(uuid(" --name other"), original);
    sandbox.edit("parts/info.json", |info| info["note"] = "new".into());
    assert_ne!(uuid(""), original);
    assert_eq!(uuid(""), uuid(""));
}

#[test]
fn a_new_feature_bit_warns_unless_the_runtime_is_known() {
    let sandbox = Sandbox::new();
    sandbox.ok("pack allreduce -o m.neff --enable-feature bit-28,dge");
    sandbox.ok("verify m.neff").says("warning[neff.feature-unknown]").says("bit-28");
    sandbox.ok("verify m.neff --runtime-features 0x1FFFFFFF");
    sandbox
        .fails("verify m.neff --runtime-features 0x80000000000000ff", 1)
        .says("needs dge, bit-28")
        .says("status 10");
    sandbox.ok("pack allreduce -o old.neff --enable-feature bit-28 --neff-version 1.0");
    assert!(sandbox.codes("verify old.neff --runtime-features 0").is_empty());
}

#[test]
fn standard_input_is_a_path() {
    let sandbox = Sandbox::packed();
    let file = std::fs::File::open(sandbox.path("m.neff")).unwrap();
    Outcome::of(sandbox.command("info -").stdin(file)).exits(0).says("float32[32]");
}

#[cfg(unix)]
#[test]
fn force_keeps_other_files_and_follows_no_link() {
    let sandbox = Sandbox::packed();
    sandbox.write("out/mine", "kept");
    std::os::unix::fs::symlink(sandbox.path("shapes"), sandbox.path("out/sg00")).unwrap();
    sandbox.ok("unpack m.neff -o out --force");
    assert_eq!(sandbox.text("out/mine"), "kept");
    assert!(
        sandbox.path("out/sg00/def.json").exists() && !sandbox.path("shapes/def.json").exists()
    );
}
