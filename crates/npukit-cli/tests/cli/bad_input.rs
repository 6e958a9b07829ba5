//! Bad input gets status 1, its cause, and no output.

use tar::EntryType;

use crate::support::{Sandbox, flipped, gzip, neff_around, patched, tar};

#[track_caller]
fn refused(sandbox: &Sandbox, bytes: &[u8], code: &str, cause: &str) {
    sandbox.write("bad", bytes);
    for command in ["info bad", "verify bad", "unpack bad -o out/deep"] {
        sandbox.fails(command, 1).says(&format!("error[{code}]")).says(cause);
    }
}

#[test]
fn files_that_are_not_models() {
    let sandbox = Sandbox::new();
    for (bytes, code, cause) in [
        ("", "file.empty", "empty"),
        ("ERROR", "file.failed-compile", "failed compile"),
        (
            "version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
            "file.lfs-pointer",
            "Git LFS",
        ),
        ("\n<!DOCTYPE html><title>404</title>", "file.web-page", "HTML"),
        ("\x1b[2J is not a model at all", "file.unknown-format", "\\x1b[2J"),
    ] {
        refused(&sandbox, bytes.as_bytes(), code, cause);
        sandbox.fails("pack bad -o out.npub", 1).says(cause);
        sandbox.fails("pack bad -o out.neff", 1).says(cause);
    }
}

#[test]
fn damaged_blobs_and_vela_files() {
    let sandbox = Sandbox::packed();
    let blob = sandbox.read("m.npub");
    refused(&sandbox, &blob[..blob.len() - 77], "npu1.length", "truncated by 77 bytes");
    refused(&sandbox, &flipped(blob.clone(), 999), "npu1.checksum", "checksum mismatch");
    refused(&sandbox, &flipped(blob.clone(), 20), "npu1.header", "byte 20");
    refused(&sandbox, &patched(blob, 4, &[7]), "npu1.version", "version 7");
    let model = sandbox.read("shapes/shapes_vela.tflite");
    refused(&sandbox, &model[..model.len() / 2], "vela.damaged", "truncated");
}

#[test]
fn damaged_neffs() {
    let sandbox = Sandbox::packed();
    let neff = sandbox.read("m.neff");
    let missing = format!("truncated by {} bytes", neff.len() - 100);
    refused(&sandbox, &neff[..100], "neff.header-truncated", &missing);
    refused(&sandbox, &neff[..1024], "neff.header-truncated", "truncated");
    refused(&sandbox, &neff[..neff.len() - 77], "neff.truncated", "truncated by 77 bytes");
    refused(&sandbox, &patched(neff.clone(), 0, &[3]), "neff.package-version", "status 10");
    refused(&sandbox, &patched(neff.clone(), 9, &[8]), "neff.header-size", "2048");
    refused(&sandbox, &patched(neff.clone(), 24, &[3]), "neff.version", "version 3.0");
    refused(&sandbox, &flipped(neff, 1200), "neff.hash", "status 2");
}

#[test]
fn damage_is_reported_before_what_it_causes() {
    let sandbox = Sandbox::new();
    sandbox.ok("pack allreduce -o plain.neff --header-version 1");
    let plain = sandbox.read("plain.neff");
    let in_json = plain.windows(7).position(|bytes| bytes == b"\"nodes\"").unwrap();
    for offset in [1024, in_json] {
        sandbox.write("bad", flipped(plain.clone(), offset));
        assert_eq!(sandbox.codes("verify bad")[0], "neff.hash");
    }
}

#[test]
fn a_bad_archive_under_a_good_hash_blames_the_producer() {
    let sandbox = Sandbox::new();
    let archive = tar([("a".into(), EntryType::Regular, vec![7; 2000])]);
    let compressed = gzip(&archive);
    let bad_crc = flipped(compressed.clone(), compressed.len() - 6);
    for payload in [&archive[..1500], &compressed[..40], &bad_crc, &[7; 600]] {
        refused(&sandbox, &neff_around(payload), "neff.archive", "cannot be read");
        sandbox.ok("verify --hash-only bad");
    }
}

#[test]
fn members_that_must_not_be_written() {
    let sandbox = Sandbox::new();
    for (name, kind, code, cause) in [
        ("../escape", EntryType::Regular, "neff.member-path", "outside"),
        ("/escape", EntryType::Regular, "neff.member-path", "outside"),
        ("a/../../escape", EntryType::Regular, "neff.member-path", "outside"),
        ("link", EntryType::Symlink, "neff.member-link", "link"),
        ("link", EntryType::Link, "neff.member-link", "link"),
        ("./first", EntryType::Regular, "neff.member-duplicate", "twice"),
    ] {
        let archive =
            tar([("first".into(), EntryType::Regular, vec![1]), (name.into(), kind, vec![])]);
        refused(&sandbox, &neff_around(&gzip(&archive)), code, cause);
        sandbox.write("bad.tar", archive);
        sandbox.fails("pack bad.tar -o out.neff", 1).says(code);
    }
}

#[test]
fn a_failed_pack_keeps_the_old_output() {
    let sandbox = Sandbox::packed();
    sandbox.fails("pack shapes -o m.neff", 1).says("no neff.json");
    sandbox.fails("pack allreduce -o m.npub", 1).says("npub.json");
}

#[test]
fn wrong_usage_and_unusable_paths_exit_2() {
    let sandbox = Sandbox::packed();
    sandbox.fails("info absent", 2).says("cannot read absent");
    sandbox.fails("pack allreduce -o absent/m.neff", 2).says("cannot write absent/m.neff");
    sandbox.fails("pack allreduce -o m.zip", 2).says(".neff");
    sandbox.fails("verify m.neff --target tpu", 2).says("unknown target");
    sandbox.fails("unpack m.neff -o shapes", 2).says("--force");
}
