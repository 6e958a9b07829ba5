//! `strip` leaves nothing of the build in the file around a NEFF.

use crate::support::{Sandbox, flipped, gzip, with_corpus};
use crate::wrappers::{tar_gz, zip};
use crate::write_back::{entries, gunzip, pickle, with_neffs};

const HOME: &[u8] = b"/home/builder/model.py";

fn torchscript(neffs: &[&[u8]], has_source_maps: bool) -> Vec<u8> {
    let data = pickle(neffs);
    let mut files = vec![("m/data.pkl", &data[..]), ("m/code/__torch__.py", b"class M")];
    if has_source_maps {
        files.push(("m/code/__torch__.py.debug_pkl", HOME));
    }
    files.push(("m/version", b"3"));
    zip(&files)
}

fn tar_entries(archive: &[u8]) -> Vec<(String, Vec<u8>)> {
    let plain = gunzip(archive);
    let read = |entry: std::io::Result<tar::Entry<'_, &[u8]>>| {
        let entry = entry.unwrap();
        let data = &plain[entry.raw_file_position() as usize..][..entry.size() as usize];
        (entry.path().unwrap().display().to_string(), data.to_vec())
    };
    tar::Archive::new(&plain[..]).entries().unwrap().map(read).collect()
}

fn contents(archive: &[u8]) -> Vec<(String, Vec<u8>)> {
    entries(archive).into_iter().map(|entry| (entry.name, entry.data)).collect()
}

#[test]
fn source_maps_go_from_every_torchscript_file() {
    let sandbox = with_neffs();
    let traced = torchscript(&[&sandbox.read("a.neff")], true);
    sandbox.write("m.tgz", tar_gz(&[("cpu.pt", &torchscript(&[], true)), ("m.pt", &traced)]));
    sandbox.ok("strip m.tgz -o m.tgz").says("note[strip.removed]");
    let stripped = tar_entries(&sandbox.read("m.tgz"));
    let [(_, on_cpu), (_, on_npu)] = &stripped[..] else { panic!() };
    assert!(contents(on_cpu) == contents(&torchscript(&[], false)));
    assert!(contents(on_npu) == contents(&torchscript(&[&sandbox.read("a.s")], false)));

    sandbox.write("m.pt", traced);
    sandbox.ok("insert m.pt b.neff -o m.pt");
    assert!(contents(&sandbox.read("m.pt")).iter().any(|(_, data)| data == HOME));
}

#[test]
fn a_cut_off_copy_of_the_archive_goes_with_its_debug_data() {
    let sandbox = with_neffs();
    let neff = sandbox.read("a.neff");
    let copy = tar_gz(&[("m.neff", &neff)]);
    let files = [("m.neff", &neff[..]), ("m.tgz", &copy[..copy.len() - 99]), ("last", b"text")];
    sandbox.write("m.tgz", tar_gz(&files));
    sandbox.ok("strip m.tgz -o out.tgz").says("left out m.tgz!m.tgz");
    let expected = [("m.neff".into(), sandbox.read("a.s")), ("last".into(), b"text".into())];
    assert!(tar_entries(&sandbox.read("out.tgz")) == expected);
}

#[test]
fn an_entry_that_may_hide_a_neff_is_not_copied_unstripped() {
    let sandbox = with_neffs();
    let neff = sandbox.read("a.neff");
    let packed = gzip(&neff);
    let zipped = zip(&[("m.neff", &neff)]);
    for (name, data) in [
        ("damaged.gz", flipped(packed.clone(), packed.len() - 6)),
        ("cut.zip", zipped[..zipped.len() - 99].into()),
        ("headless.neff", neff[100..].into()),
    ] {
        sandbox.write("m.tgz", tar_gz(&[("m.neff", &neff), (name, &data)]));
        sandbox.fails("strip m.tgz -o m.tgz", 1).says(name);
        sandbox.ok("strip m.tgz!m.neff -o m.tgz");
    }
}

#[test]
fn no_home_folder_is_left_in_a_real_torchscript_file() {
    let Some(sandbox) = with_corpus("neff") else { return };
    let has_home = |sandbox: &Sandbox, file: &str| {
        let contents = contents(&sandbox.read(file));
        contents.iter().any(|(_, data)| data.windows(6).any(|text| text == b"/home/"))
    };
    for file in ["corpus/wrapper_sunda_distilbert.pt", "corpus/wrapper_llama_three_neffs.pt"] {
        assert!(has_home(&sandbox, file));
        sandbox.ok(&format!("strip {file} -o out.pt"));
        assert!(!has_home(&sandbox, "out.pt"), "{file}");
    }
}
