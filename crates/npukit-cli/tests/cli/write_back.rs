//! `strip`, `weights replace` and `insert` on a framework's file or an archive.

use std::io::{Cursor, Read, Write};

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use crate::neff_rules::{npy, rich, set};
use crate::support::{Outcome, Sandbox, flipped, gzip, patched, with_corpus};
use crate::wrappers::{tar_gz, zip};

/// With `a.neff`, `b.neff` with another `w`, and what stripping makes of each as `a.s` and `b.s`.
pub fn with_neffs() -> Sandbox {
    let sandbox = rich();
    // It is long enough for the lengths of a protobuf to lose a byte.
    let noise = (0..20_000_u64).flat_map(|n| (n.wrapping_pow(5) % 1_000_003).to_le_bytes());
    sandbox.write("allreduce/sg00/debug_info_asm_PE.dbg", Vec::from_iter(noise));
    for (name, value) in [("a", 1), ("b", 2)] {
        sandbox.write("allreduce/sg00/w.npy", npy("<f4", &[2], &[value; 8]));
        sandbox.ok(&format!("pack allreduce -o {name}.neff"));
        sandbox.ok(&format!("strip {name}.neff -o {name}.s"));
    }
    assert!(sandbox.read("a.s").len() < 1 << 14 && sandbox.read("a.neff").len() > 1 << 14);
    sandbox
}

pub fn pickle(neffs: &[&[u8]]) -> Vec<u8> {
    let string =
        |neff: &&[u8]| [b"X", &(neff.len() as u32).to_le_bytes()[..], neff, b"q\x01"].concat();
    [b"\x80\x02(".to_vec(), neffs.iter().flat_map(string).collect(), b"t.".to_vec()].concat()
}

fn saved_model(neffs: &[&[u8]]) -> Vec<u8> {
    let field = |tag: u8, parts: &[&[u8]]| {
        let mut bytes = vec![tag << 3 | 2];
        let mut length = parts.concat().len();
        while length > 0x7F {
            bytes.push(length as u8 | 0x80);
            length >>= 7;
        }
        [bytes, vec![length as u8], parts.concat()].concat()
    };
    let node = |neff: &&[u8]| {
        let attribute = field(5, &[&field(1, &[b"executable"]), &field(2, &[&field(2, &[neff])])]);
        field(1, &[&field(2, &[b"NeuronOp"]), &attribute, b"\x35fixd"])
    };
    let graph = field(2, &[&Vec::from_iter(neffs.iter().flat_map(node))]);
    [&b"\x08\x01"[..], &field(2, &[&graph, &field(5, &[b"signature"])])].concat()
}

fn parameters(neffs: &[&[u8]]) -> Vec<u8> {
    let array = |neff: &&[u8]| {
        let words = [0xF993_FAC9, 0, 1, neff.len() as u32, 0, 1, 0, 3].map(u32::to_le_bytes);
        [words.as_flattened(), neff].concat()
    };
    let start = [0x112, 0, neffs.len() as u64].map(u64::to_le_bytes).concat();
    [start, neffs.iter().flat_map(array).collect(), vec![0; 8]].concat()
}

pub struct Entry {
    pub name: String,
    pub data: Vec<u8>,
    pub data_start: u64,
}

/// As the `zip` crate reads them.
pub fn entries(archive: &[u8]) -> Vec<Entry> {
    let mut archive = zip::ZipArchive::new(Cursor::new(archive)).unwrap();
    let indices = 0..archive.len();
    let entry = |index| {
        let mut entry = archive.by_index(index).unwrap();
        let mut data = Vec::new();
        entry.read_to_end(&mut data).unwrap();
        let name = String::from_utf8_lossy(entry.name_raw()).into();
        Entry { name, data, data_start: entry.data_start().unwrap() }
    };
    indices.map(entry).collect()
}

pub fn gunzip(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(bytes).read_to_end(&mut plain).unwrap();
    plain
}

fn programs(sandbox: &Sandbox, file: &str) -> Vec<[Value; 2]> {
    let reports = sandbox.ok(&format!("--json info {file}")).lines();
    Vec::from_iter(
        reports.iter().map(|report| [report["path"].clone(), report["fingerprint"].clone()]),
    )
}

#[test]
fn each_framing_becomes_what_its_framework_would_have_written() {
    let sandbox = with_neffs();
    let [a, b, a_stripped, b_stripped] =
        ["a.neff", "b.neff", "a.s", "b.s"].map(|name| sandbox.read(name));
    for frame in [pickle, saved_model, parameters] {
        sandbox.write("model", frame(&[&a, &b]));
        assert_eq!(sandbox.json("strip model#1 -o one")["changed"], json!(["model#1"]));
        assert!(sandbox.read("one") == frame(&[&a, &b_stripped]));
        sandbox.ok("strip model -o model").says("2 NEFFs changed");
        assert!(sandbox.read("model") == frame(&[&a_stripped, &b_stripped]));
        sandbox.ok("insert model#0 b.neff -o model");
        assert!(sandbox.read("model") == frame(&[&b, &b_stripped]));
    }
}

#[test]
fn a_tar_keeps_every_header_and_what_holds_no_model() {
    let sandbox = with_neffs();
    let whole = tar_gz(&[("notes.txt", b"no model")]);
    let archive = |neff: &[u8]| {
        let mut tar = tar::Builder::new(Vec::new());
        let long = "long/".repeat(30) + "m.pkl";
        let mut add = |name: &str, data: &[u8], has_pax_size: bool| {
            let mut header = tar::Header::new_gnu();
            let size = data.len().to_string();
            let records = [("mtime", &b"1.5"[..]), ("size", size.as_bytes())];
            if has_pax_size {
                tar.append_pax_extensions(records).unwrap();
            }
            header.set_size(data.len() as u64);
            header.set_mtime(77);
            tar.append_data(&mut header, name, data).unwrap();
        };
        add("cut.tar.gz", &whole[..whole.len() - 4], false);
        add(&long, &pickle(&[neff]), true);
        add("failed.neff", b"ERROR", true);
        add("twice", neff, false);
        add("twice", b"text", false);
        add("twice", &saved_model(&[neff]), false);
        tar.into_inner().unwrap()
    };
    sandbox.write("m.tar.gz", gzip(&archive(&sandbox.read("a.neff"))));
    let codes = ["file.copied-unchanged", "file.archive-skipped"];
    assert_eq!(sandbox.codes("strip m.tar.gz -o m.tar.gz"), codes);
    assert!(gunzip(&sandbox.read("m.tar.gz")) == archive(&sandbox.read("a.s")));
}

#[test]
fn a_zip_keeps_its_order_and_alignment_at_any_depth() {
    let sandbox = with_neffs();
    let archive = |neff: &[u8]| {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let stored =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        for (name, data, options) in [
            ("m/data.pkl", &pickle(&[neff])[..], stored.with_alignment(64)),
            ("m/code.py", b"text text text", SimpleFileOptions::default()),
            ("m/data/0", b"tensor", stored.with_alignment(4096)),
            (
                "m/extra/large.pb",
                &saved_model(&[neff]),
                SimpleFileOptions::default().large_file(true),
            ),
            ("m/data/1", b"tensor", stored.with_alignment(64)),
        ] {
            zip.start_file(name, options).unwrap();
            zip.write_all(data).unwrap();
        }
        zip.finish().unwrap().into_inner()
    };
    let inner = archive(&sandbox.read("a.neff"));
    sandbox.write("outer.zip", zip(&[("inner.tgz", &tar_gz(&[("m.pt", &inner)]))]));
    let before = programs(&sandbox, "outer.zip");
    let input = std::fs::File::open(sandbox.path("outer.zip")).unwrap();
    Outcome::of(sandbox.command("strip - -o outer.zip").stdin(input)).exits(0);
    assert_eq!(programs(&sandbox, "outer.zip"), before);

    let found = entries(&gunzip(&entries(&sandbox.read("outer.zip"))[0].data)[512..]);
    let expected = entries(&archive(&sandbox.read("a.s")));
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(&expected) {
        assert!(found.name == expected.name && found.data == expected.data);
    }
    assert_eq!(
        [found[0].data_start % 64, found[2].data_start % 4096, found[4].data_start % 64],
        [0; 3]
    );
}

#[test]
fn an_entry_with_a_repeated_name_or_an_unknown_method_stays_in_a_zip() {
    let sandbox = with_neffs();
    let neff = sandbox.read("a.neff");
    let mut archive = zip(&[("odd", b"data"), ("x1", &neff), ("x2", &neff)]);
    let find = |bytes: &[u8], text: &[u8]| {
        Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at..].starts_with(text)))
    };
    let records = find(&archive, b"PK\x01\x02");
    for (at, value) in [(8, 95), (records[0] + 10, 95), (records[2] + 47, b'1')] {
        archive = patched(archive, at, &[value]);
    }
    sandbox.write("m.zip", &archive);
    sandbox.fails("strip m.zip -o m.zip", 1).says("file.archive");
    assert_eq!(sandbox.codes("strip m.zip!x1 -o m.zip"), ["file.copied-unchanged"]);
    assert!(sandbox.read("m.zip").starts_with(&archive[..find(&archive, b"PK\x03\x04")[1]]));
    let sizes = sandbox.run("--json info m.zip").lines();
    let length = json!(sandbox.read("a.s").len());
    assert_eq!(sizes.iter().filter(|size| size["file_bytes"] == length).count(), 2);
}

#[test]
fn what_cannot_be_written_back_is_refused_and_loses_nothing() {
    let sandbox = with_neffs();
    let neff = sandbox.read("a.neff");
    let good = tar_gz(&[("a.neff", &neff), ("b.neff", &neff)]);
    let in_a_tensor = patched(saved_model(&[&neff]), 41, &[4 << 3 | 2]);
    for (bytes, code) in [
        (tar_gz(&[("a.neff", &neff), ("b.neff", &flipped(neff.clone(), 2000))]), "neff.hash"),
        (good[..good.len() - 9].to_vec(), "file.archive"),
        (
            tar_gz(&[("a.neff", &neff), ("b.bin", &[b"prefix", &neff[..]].concat())]),
            "file.unwritable",
        ),
        (patched(pickle(&[&neff]), 1, &[4]), "file.unwritable"),
        (patched(parameters(&[&neff]), 36, &[0]), "file.unwritable"),
        (zip(&[("m/data.pkl", b"."), ("m/data/0", &neff)]), "file.unwritable"),
        (in_a_tensor, "file.unwritable"),
    ] {
        sandbox.write("model", bytes);
        sandbox.fails("strip model -o model", 1).says(code);
    }
    sandbox.write("m.tgz", good);
    sandbox.fails("strip m.tgz -o m.pt", 2).says("has another extension");
    sandbox.fails("strip m.tgz -o m.neff", 2).says("holds 2 models");
    sandbox.ok("strip m.tgz!b.neff -o m.NEFF");
    assert!(sandbox.read("m.NEFF") == sandbox.read("a.s"));
}

#[test]
fn a_weight_is_replaced_in_each_neff_that_shares_it() {
    let sandbox = with_neffs();
    let [a, b] = ["a.neff", "b.neff"].map(|name| sandbox.read(name));
    let other = Sandbox::packed().read("m.neff");
    sandbox.write("w.npy", npy("<f4", &[2], &[2; 8]));
    sandbox.write("m.pt", zip(&[("m/data.pkl", &pickle(&[&a, &other, &a]))]));
    sandbox.fails("weights replace m.pt nobody=w.npy -o m.pt", 1).says("weights.name");
    sandbox.fails("weights replace m.pt w.npy -o w.npy", 2).says("would replace");
    sandbox.ok("weights replace m.pt w.npy -o m.pt").says("2 NEFFs changed");
    assert!(entries(&sandbox.read("m.pt"))[0].data == pickle(&[&b, &other, &b]));

    sandbox.write("m.pkl", pickle(&[&b, &a]));
    sandbox.fails("weights replace m.pkl w.npy -o m.pkl", 2).says("with different data");
    sandbox.ok("weights replace m.pkl#1 w.npy -o m.pkl");
    assert!(sandbox.read("m.pkl") == pickle(&[&b, &b]));
}

#[test]
fn only_a_whole_neff_with_the_same_tensors_is_inserted() {
    let sandbox = with_neffs();
    let neff = sandbox.read("a.neff");
    sandbox.write("m.pkl", pickle(&[&neff, &neff]));
    sandbox.write("bad.neff", flipped(neff, 2000));
    set(&sandbox, "neff.json", "/attrs/shape", json!(["list_shape", [[4, 8], [32]]]));
    sandbox.ok("pack allreduce -o reshaped.neff");
    sandbox.fails("insert m.pkl b.neff -o m.pkl", 2).says("such as m.pkl#0");
    sandbox.fails("insert a.neff b.neff -o c", 2).says("framework's file");
    sandbox.fails("insert m.pkl#0 bad.neff -o m.pkl", 1).says("neff.hash");
    sandbox.fails("insert m.pkl#0 reshaped.neff -o m.pkl", 1).says("input input, float32[4, 8]");
    sandbox.fails("insert m.pkl#0 b.neff -o ./b.neff", 2);
}

#[test]
fn real_wrappers_strip_over_themselves() {
    let Some(sandbox) = with_corpus("neff") else { return };
    let mut wrappers = sandbox.tree("corpus");
    wrappers.retain(|name, _| name.starts_with("wrapper_"));
    assert_eq!(wrappers.len(), 5);
    for (name, bytes) in wrappers {
        let packed = tar_gz(&[("notes.txt", b"before"), (&name, &bytes), ("more.txt", b"after")]);
        for (file, bytes) in [(&*name, &bytes), ("model.tar.gz", &packed)] {
            sandbox.write(file, bytes);
            let before = programs(&sandbox, file);
            sandbox.ok(&format!("strip {file} -o {file}"));
            assert!(programs(&sandbox, file) == before && sandbox.read(file) != *bytes, "{name}");
            assert_eq!(sandbox.codes(&format!("verify --load-only {file}")), [""; 0], "{name}");
        }
        if name.ends_with(".pt") {
            let mut kept = entries(&bytes);
            kept.retain(|entry| !entry.name.ends_with(".debug_pkl"));
            let stripped = entries(&sandbox.read(&name));
            assert_eq!(stripped.len(), kept.len());
            for (old, new) in kept.into_iter().zip(stripped) {
                assert_eq!(old.name, new.name);
                assert_eq!(old.data != new.data, old.name.ends_with("/data.pkl"), "{}", old.name);
                assert_eq!(new.data_start % 64, 0, "{}", new.name);
            }
        }
    }
}

#[test]
fn a_real_weight_comes_back_changed() {
    let Some(sandbox) = with_corpus("neff") else { return };
    for name in ["inf1_mxnet.params", "sunda_distilbert.pt", "sunda_saved_model.pb"] {
        sandbox
            .write("m.tar.gz", tar_gz(&[(name, &sandbox.read(&format!("corpus/wrapper_{name}")))]));
        sandbox.ok("weights export m.tar.gz -o w.safetensors");
        let weights = sandbox.read("w.safetensors");
        let changed = flipped(weights.clone(), weights.len() - 1);
        sandbox.write("w.safetensors", &changed);
        sandbox.ok("weights replace m.tar.gz w.safetensors -o m.tar.gz");
        sandbox.ok("weights export m.tar.gz -o again.safetensors");
        assert!(sandbox.read("again.safetensors") == changed, "{name}");
    }
}
