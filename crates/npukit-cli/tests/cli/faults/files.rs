//! Inputs, outputs, wrappers and signals.

use std::fs::File;

use tar::EntryType;

use crate::support::{Outcome, Sandbox, flipped, gzip, tar, with_corpus};
use crate::wrappers::{tar_gz, with_torchscript, zip};

const REPLACES: &str = "would replace the model, or another input";

#[test]
fn a_wrapper_is_never_replaced_by_what_is_in_it() {
    let (sandbox, torchscript) = with_torchscript();
    sandbox.write("m.tar.gz", tar_gz(&[("m.pt", &torchscript)]));
    sandbox.write("m.pb", [b"\x08\x01".to_vec(), sandbox.read("m.neff")].concat());
    sandbox.write("m.pt", torchscript);
    for name in ["m.pt", "m.pb", "m.tar.gz"] {
        for command in [format!("weights export {name}"), format!("report {name}")] {
            sandbox.fails(&format!("{command} -o ./{name}"), 2).says(REPLACES);
        }
    }
}

#[test]
fn an_input_is_replaced_only_by_its_own_kind() {
    let (sandbox, torchscript) = with_torchscript();
    sandbox.ok("weights export m.neff -o w.safetensors");
    let members = sandbox.tree("allreduce");
    let members = Vec::from_iter(members.iter().map(|(name, data)| (&name[..], &data[..])));
    sandbox.write("tarball.neff", tar_gz(&members));
    sandbox.write("vela.npub", sandbox.read("shapes/shapes_vela.tflite"));
    sandbox.write("blob.h", sandbox.read("shapes/shapes_vela.tflite"));
    sandbox.write("out/wrapper.neff", torchscript);
    sandbox.write("out/neff.json", sandbox.read("m.neff"));
    sandbox.write("out/output0.npy", sandbox.read("m.npub"));
    for command in [
        "weights export m.neff -o m.neff",
        "strip out/wrapper.neff -o out/wrapper.neff",
        "weights replace m.neff w.safetensors -o w.safetensors",
        "pack tarball.neff -o tarball.neff",
        "pack vela.npub -o vela.npub",
        "pack blob.h -o blob.h",
        "extract out/wrapper.neff -o out --force",
        "unpack out/neff.json -o out --force",
        "disasm out/neff.json -o out --force",
        "run out/output0.npy -i shapes/images.npy -o out --force",
    ] {
        sandbox.fails(command, 2).says(REPLACES);
    }
    sandbox.ok("weights replace m.neff w.safetensors -o m.neff");
    sandbox.ok("strip m.neff -o m.neff");
    sandbox.ok("extract m.neff -o . --force");
}

#[cfg(unix)]
#[test]
fn an_input_is_known_behind_a_link_and_on_standard_input() {
    let (sandbox, torchscript) = with_torchscript();
    sandbox.write("m.pt", &torchscript);
    std::os::unix::fs::symlink("m.pt", sandbox.path("link")).unwrap();
    sandbox.fails("report m.pt -o link", 2).says(REPLACES);
    sandbox.fails("report link -o m.pt", 2).says(REPLACES);
    let input = File::open(sandbox.path("m.pt")).unwrap();
    Outcome::of(sandbox.command("report - -o m.pt").stdin(input)).exits(2).says(REPLACES);
    assert!(sandbox.read("m.pt") == torchscript);
}

/// With the example's NEFF, and a damaged copy.
fn with_good_and_bad() -> (Sandbox, Vec<u8>, Vec<u8>) {
    let sandbox = Sandbox::packed();
    let good = sandbox.read("m.neff");
    (sandbox, good.clone(), flipped(good, 1100))
}

#[test]
fn an_entry_is_checked_whatever_its_name() {
    let (sandbox, good, bad) = with_good_and_bad();
    for name in ["a.neff", "/b.neff", "../b.neff", "x//b.neff", "x/./b.neff", "b.neff/"] {
        let entry = |name: &str, data: &[u8]| (name.into(), EntryType::Regular, data.into());
        sandbox.write("bad.tar", tar([entry("a.neff", &good), entry(name, &bad)]));
        assert_eq!(sandbox.codes("verify bad.tar"), ["neff.hash"], "{name}");
        sandbox.write("good.tar", tar([entry(name, &good)]));
        sandbox.ok("extract good.tar -o out --force");
        assert_eq!(Vec::from_iter(sandbox.tree("out").keys()), ["good.neff"]);
    }
    sandbox.write("bad.zip", zip(&[("a.neff", &good), ("b.neff/", &bad)]));
    assert_eq!(sandbox.codes("verify bad.zip"), ["neff.hash"]);
}

#[test]
fn a_zip_entry_is_not_hidden_by_a_later_one_of_its_name() {
    let (sandbox, good, bad) = with_good_and_bad();
    for (first, codes) in [(&bad, &["neff.hash"][..]), (&good, &[])] {
        // The writer refuses a repeated name.
        let mut archive = zip(&[("1.neff", first), ("notes", b"-"), ("2.neff", &good)]);
        while let Some(at) = archive.windows(6).position(|name| name == b"2.neff") {
            archive[at] = b'1';
        }
        sandbox.write("twice.zip", archive);
        assert_eq!(sandbox.codes("verify twice.zip"), codes);
        assert_eq!(sandbox.run("--json verify twice.zip").lines().len(), 2);
    }
}

#[test]
fn a_sparse_entry_is_checked_within_the_limit() {
    let (sandbox, _, bad) = with_good_and_bad();
    for (hole, code) in [(0, "neff.hash"), (1 << 60, "limit.expansion")] {
        let mut header = tar::Header::new_gnu();
        let size = bad.len() as u64;
        header.set_entry_type(EntryType::GNUSparse);
        header.set_size(size);
        let gnu = header.as_gnu_mut().unwrap();
        gnu.set_real_size(hole + size);
        gnu.sparse[0].set_offset(hole);
        gnu.sparse[0].set_length(size);
        let mut archive = tar::Builder::new(Vec::new());
        archive.append_data(&mut header, "sparse", &bad[..]).unwrap();
        sandbox.write("sparse.tar", archive.into_inner().unwrap());
        assert_eq!(sandbox.codes("verify sparse.tar"), [code]);
    }
}

#[test]
fn real_archives_with_odd_names_or_padding() {
    let Some(sandbox) = with_corpus("faults") else { return };
    for name in ["repeated_name.tar", "absolute_name.tar"] {
        sandbox.fails(&format!("verify corpus/{name}"), 1).says("neff.hash");
    }
    sandbox.ok("verify corpus/dot_in_path.tar corpus/zero_padded.tar.gz");
}

#[test]
fn a_stand_in_for_a_model_fails_its_folder() {
    const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\n";
    let (sandbox, good, _) = with_good_and_bad();
    for (name, text, code) in [
        ("a.tflite", POINTER, "file.lfs-pointer"),
        ("b.pb", POINTER, "file.lfs-pointer"),
        ("c.npz", POINTER, "file.lfs-pointer"),
        ("D.PT", POINTER, "file.lfs-pointer"),
        ("e.tflite", "", "file.empty"),
        ("f.tflite", "<html>404</html>", "file.web-page"),
    ] {
        sandbox.write(&format!("{name}.d/m.neff"), &good);
        sandbox.write(&format!("{name}.d/photo.png"), POINTER);
        sandbox.write(&format!("{name}.d/{name}"), text);
        assert_eq!(sandbox.codes(&format!("verify {name}.d")), [code], "{name}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_nothing_fails_its_folder_if_it_is_named_like_a_model() {
    let (sandbox, good, _) = with_good_and_bad();
    let link = |name| std::os::unix::fs::symlink("gone", sandbox.path(name)).unwrap();
    sandbox.write("cache/m.neff", good);
    link("cache/README.md");
    sandbox.ok("verify cache");
    link("cache/lost.neff");
    for command in ["verify", "info", "size"] {
        sandbox.fails(&format!("{command} cache"), 2).says("cannot read cache/lost.neff");
    }
}

#[test]
fn a_closed_pipe_does_not_end_the_checks() {
    let (sandbox, good, bad) = with_good_and_bad();
    for index in 10..30 {
        sandbox.write(&format!("cache/{index}.neff"), &good);
    }
    sandbox.write("cache/99.neff", bad);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    for line in ["verify cache", "--json verify cache", "info cache", "size cache"] {
        let [stdout, stderr] = [(); 2].map(|()| writer.try_clone().unwrap());
        Outcome::of(sandbox.command(line).stdout(stdout).stderr(stderr)).exits(1);
    }
    assert_eq!(Outcome::of(sandbox.command("disasm m.npub").stdout(writer)).exits(0).stderr, "");
}

#[test]
fn zeros_may_follow_a_gzip_wrapper() {
    let (sandbox, good, _) = with_good_and_bad();
    for wrapper in [gzip(&good), tar_gz(&[("m.neff", &good)])] {
        sandbox.write("padded.gz", [&wrapper[..], &[0; 999]].concat());
        assert_eq!(sandbox.codes("verify padded.gz"), [""; 0]);
        sandbox.write("padded.gz", [&wrapper[..], &[0; 999], b"more"].concat());
        assert_eq!(sandbox.codes("verify padded.gz"), ["file.archive"]);
    }
}

#[test]
fn the_attribute_files_of_macos_are_passed_over() {
    let (sandbox, good, bad) = with_good_and_bad();
    let attributes = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        ";
    let entries = [("._m.neff", &attributes[..]), ("m.neff", &good)];
    for (name, data) in &entries {
        sandbox.write(&format!("cache/{name}"), data);
    }
    sandbox.write("m.tar.gz", tar_gz(&entries));
    sandbox.write("m.zip", zip(&entries));
    sandbox.ok("verify cache m.tar.gz m.zip").says("3 intact, 0 damaged");
    sandbox.ok("strip m.zip -o stripped.neff");
    // The name alone excuses nothing.
    sandbox.write("cache/._m.neff", bad);
    sandbox.fails("verify cache", 1);
}

#[test]
fn a_compressed_tar_is_one_level() {
    let (sandbox, good, _) = with_good_and_bad();
    let nested = |levels| (0..levels).fold(good.clone(), |inner, _| tar_gz(&[("inner", &inner)]));
    sandbox.write("8.tar.gz", nested(8));
    sandbox.ok("verify 8.tar.gz");
    sandbox.write("9.tar.gz", nested(9));
    sandbox.fails("verify 9.tar.gz", 1).says("past the limit of 8");
    // Two files, so that they are read on a worker's small stack.
    sandbox.write("100.tar.gz", nested(100));
    sandbox.ok("verify 100.tar.gz m.neff --max-nesting 100");
}

#[test]
fn an_unknown_format_is_not_called_damaged() {
    let sandbox = Sandbox::packed();
    sandbox.write("model.onnx", "some other tool's idea of a model");
    for command in ["verify", "info", "disasm"] {
        let outcome = sandbox.fails(&format!("{command} model.onnx"), 1).says("format is unknown");
        assert!(!(outcome.stdout + &outcome.stderr).contains("damaged"));
    }
    sandbox.fails("verify m.neff model.onnx", 1).says("0 damaged, 1 of unknown format");
}

/// Sends a signal halfway through the input, and returns the exit status. `setup` is shell code.
#[cfg(unix)]
fn signalled(sandbox: &Sandbox, setup: &str, line: &str, signal: &str) -> Option<i32> {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let file = tar([("big".into(), EntryType::Regular, vec![1; 4 << 20])]);
    // `run` would refuse a NEFF at its first bytes.
    let file = match line.starts_with("run") {
        true => [&npu1::MAGIC[..], &file].concat(),
        false => crate::support::neff_around(&file),
    };
    let mut child = Command::new("sh")
        .args(["-c", &format!("{setup} exec \"$0\" {line}"), env!("CARGO_BIN_EXE_npukit")])
        .current_dir(sandbox.path("."))
        .env("TMPDIR", sandbox.path("."))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    // This returns only once the child is well into its work.
    input.write_all(&file[..2 << 20]).unwrap();
    Outcome::of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]))
        .exits(0);
    _ = input.write_all(&file[2 << 20..]);
    drop(input);
    child.wait().unwrap().code()
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_nothing_behind() {
    // Under `nohup` a child would inherit the signal as ignored. A handler is not inherited.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, std::sync::Arc::default()).unwrap();
    let sandbox = Sandbox::new();
    let files = || std::fs::read_dir(sandbox.path(".")).unwrap().count();
    let before = files();
    for command in ["unpack", "extract", "disasm", "strip", "report", "weights export", "run"] {
        assert_eq!(signalled(&sandbox, "", &format!("{command} - -o out"), "HUP"), Some(130));
        assert_eq!(files(), before, "{command}");
    }
    // A command that only reads just dies, and its copy of the input with it.
    assert_eq!(signalled(&sandbox, "", "weights list -", "TERM"), None);
    assert_eq!(files(), before);
    // As under `nohup`.
    assert_eq!(signalled(&sandbox, "trap '' HUP;", "unpack - -o out", "HUP"), Some(0));
}

#[test]
fn the_one_model_is_found_after_a_cut_off_copy_of_it() {
    let (sandbox, good, _) = with_good_and_bad();
    let copy = tar_gz(&[("m.neff", &good)]);
    let entries = [("m.tar.gz", &copy[..copy.len() - 4]), ("m.neff", &good)];
    sandbox.write("m.tar.gz", tar_gz(&entries));
    for line in ["disasm m.tar.gz", "report m.tar.gz -o page.html", "diff m.tar.gz m.neff"] {
        sandbox.ok(line);
    }
}
