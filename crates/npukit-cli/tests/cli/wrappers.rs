//! Files as users have them: framework files, archives, caches and metaneffs.

use std::io::{Cursor, Write};

use neff::metaneff::MetaNeff;
use serde_json::json;

use crate::corpus::expected_neffs;
use crate::support::{Sandbox, flipped, gzip, tar, with_corpus};

pub fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, data) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(data).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn tar_gz(entries: &[(&str, &[u8])]) -> Vec<u8> {
    gzip(&tar(entries
        .iter()
        .map(|(name, data)| (name.to_string(), tar::EntryType::Regular, data.to_vec()))))
}

/// Also leaves the example's metaneff in `bare/m.metaneff`.
pub fn with_torchscript() -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::packed();
    sandbox.ok("extract m.neff -o bare");
    let string = |name| {
        let bytes = sandbox.read(name);
        [b"X", &(bytes.len() as u32).to_le_bytes()[..], &bytes, b"q\x01"].concat()
    };
    let pickle =
        [b"\x80\x02(".to_vec(), string("m.neff"), string("bare/m.metaneff"), b"t.".to_vec()]
            .concat();
    (sandbox, zip(&[("model/data.pkl", &pickle), ("model/version", b"3")]))
}

#[test]
fn nested_archives_are_searched_and_copies_of_themselves_passed_over() {
    let (sandbox, torchscript) = with_torchscript();
    let copy = tar_gz(&[("model.pt", &torchscript), ("m.npub", &sandbox.read("m.npub"))]);
    let cut_tar = &copy[..copy.len() - 999];
    let cut_zip = &torchscript[..999];
    let entries = [
        ("a.tar.gz", cut_tar),
        ("b.zip", cut_zip),
        ("c.tar.gz", &[][..]),
        ("./model.pt", &torchscript),
    ];
    sandbox.write("model.tar.gz", tar_gz(&entries));
    assert_eq!(sandbox.codes("verify model.tar.gz"), ["file.archive-skipped"; 3]);
    assert_eq!(sandbox.json("info model.tar.gz")["path"], "model.tar.gz!model.pt!model/data.pkl#0");
    sandbox.ok("extract model.tar.gz -o out");
    assert!(sandbox.tree("out").into_values().eq(sandbox.tree("bare").into_values()));
}

#[test]
fn damaged_wrappers_are_refused_whole() {
    let (sandbox, torchscript) = with_torchscript();
    let archive = tar_gz(&[("model.pt", &torchscript)]);
    for (bytes, code) in [
        (torchscript[..999].to_vec(), "file.archive"),
        (archive[..archive.len() - 4].to_vec(), "file.archive"),
        (
            zip(&[
                ("good.neff", &sandbox.read("m.neff")),
                ("bad.neff", &flipped(sandbox.read("m.neff"), 1100)),
            ]),
            "neff.hash",
        ),
        (zip(&[("notes.txt", b"nothing")]), "file.no-model"),
    ] {
        sandbox.write("bad.pt", bytes);
        assert_eq!(sandbox.codes("verify bad.pt"), [code]);
        sandbox.fails("extract bad.pt -o out", 1).says(code);
    }
}

#[test]
fn a_cache_is_summed_up_in_a_stable_order() {
    let sandbox = Sandbox::packed();
    let neff = sandbox.read("m.neff");
    for index in 10..40 {
        sandbox.write(&format!("cache/MODULE_{index}/model.neff"), &neff);
    }
    sandbox.write("cache/MODULE_11/model.neff", &neff[..1100]);
    sandbox.write("cache/MODULE_12/model.neff", "ERROR");
    sandbox.write("cache/MODULE_99/model.hlo.pb", "graph");
    sandbox
        .fails("verify cache", 1)
        .says("28 intact, 1 damaged, 1 failed compile, 1 module with no NEFF");
    let paths: Vec<_> = sandbox
        .run("--json verify cache")
        .lines()
        .iter()
        .map(|line| line["path"].to_string())
        .collect();
    assert!(paths.len() == 31 && paths.is_sorted());
}

#[test]
fn a_metaneff_is_joined_by_name() {
    let (sandbox, _) = with_torchscript();
    assert_eq!(sandbox.json("info bare/m.metaneff")["inputs"][0]["role"], "user");
    let mut keyed = MetaNeff::parse(&sandbox.read("bare/m.metaneff")).unwrap();
    keyed.input_tensors[0].checkpoint_key = Some(b"layer.weight".into());
    sandbox.write("keyed", keyed.to_bytes());
    assert_eq!(sandbox.json("info keyed")["inputs"][0]["key"], "layer.weight");
    let with = |change: fn(&mut MetaNeff)| {
        let mut metaneff = MetaNeff::parse(&sandbox.read("bare/m.metaneff")).unwrap();
        change(&mut metaneff);
        sandbox.write("edited", metaneff.to_bytes());
        sandbox.codes("verify m.neff --metaneff edited")
    };
    assert_eq!(with(|meta| _ = meta.output_aliases_to.insert(0, 0)), [""; 0]);
    assert_eq!(with(|meta| _ = meta.output_aliases_to.insert(0, 1)), ["metaneff.alias"]);
    assert_eq!(with(|meta| meta.input_tensors[0].shape.push(2)), ["metaneff.size"]);
    assert_eq!(with(|meta| meta.input_tensors.clear()), ["metaneff.name"]);
    assert_eq!(
        with(|meta| meta.input_tensors.append(&mut meta.output_tensors)),
        ["metaneff.direction"]
    );
    assert_eq!(sandbox.codes("verify m.neff --metaneff m.npub"), ["metaneff.damaged"]);
}

#[test]
fn real_pairs_and_derived_metaneffs_agree() {
    let Some(sandbox) = with_corpus("neff") else { return };
    for (file, _) in expected_neffs(&sandbox) {
        sandbox.ok(&format!("extract {file} -o derived --force"));
        let real = file.replace(".neff", ".metaneff");
        for metaneff in [real.replace("corpus", "derived"), real]
            .iter()
            .filter(|name| sandbox.path(name).exists())
        {
            assert_eq!(
                sandbox.json(&format!("verify {file} --metaneff {metaneff}"))["findings"],
                json!([]),
                "{metaneff}"
            );
        }
    }
    sandbox.fails("verify corpus/sunda_cc2.14_reduce.neff --metaneff corpus/standalone_weight_layout.metaneff", 1);
}

#[test]
fn real_wrappers_give_the_loose_files() {
    let Some(sandbox) = with_corpus("neff") else { return };
    let loose = sandbox.tree("corpus");
    for (wrapper, files, also_loose) in [
        ("inf1_mxnet.params", 1, 1),
        ("inf1_saved_model.pb", 1, 1),
        ("sunda_saved_model.pb", 1, 1),
        ("sunda_distilbert.pt", 2, 2),
        ("llama_three_neffs.pt", 6, 4),
    ] {
        assert_eq!(sandbox.codes(&format!("verify corpus/wrapper_{wrapper}")), [""; 0]);
        sandbox.ok(&format!("extract corpus/wrapper_{wrapper} -o {wrapper}"));
        let found = sandbox.tree(wrapper);
        let equal = found.values().filter(|bytes| loose.values().any(|other| other == *bytes));
        assert_eq!((found.len(), equal.count()), (files, also_loose), "{wrapper}");
    }
}
