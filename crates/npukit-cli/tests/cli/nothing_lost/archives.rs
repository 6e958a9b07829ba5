//! A model that is lost does not pass because another beside it is whole.

use crate::support::Sandbox;
use crate::wrappers::{tar_gz, with_torchscript};

#[test]
fn a_cut_off_model_fails_the_archive_around_it() {
    let (sandbox, torchscript) = with_torchscript();
    let inner = tar_gz(&[("decoder.pt", &torchscript)]);
    for (name, data, code) in [
        ("decoder.pt", &torchscript[..999], "file.archive"),
        ("decoder.pt", &[], "file.empty"),
        ("decoder.tar.gz", &inner[..inner.len() - 999], "file.archive"),
    ] {
        sandbox.write("m.tar.gz", tar_gz(&[("encoder.pt", &torchscript), (name, data)]));
        sandbox.fails("verify m.tar.gz", 1).says(code).says(name);
        sandbox.ok("verify m.tar.gz!encoder.pt");
    }
}

#[test]
fn a_failed_download_of_a_saved_model_fails_its_folder() {
    let sandbox = Sandbox::packed();
    sandbox.write("models/m.neff", sandbox.read("m.neff"));
    sandbox.write("models/.no_exist/main/model.neuron", "");
    sandbox.ok("verify models");
    for (text, code) in [("", "file.empty"), ("<html>403</html>", "file.web-page")] {
        sandbox.write("models/model.pt", text);
        assert_eq!(sandbox.codes("verify models"), [code]);
    }
}

#[test]
fn an_older_cache_has_its_flags_as_text() {
    let sandbox = Sandbox::packed();
    for text in ["--model-type=cnn-training -O1", "--model-type=cnn-training\r\n-O1\r\n"] {
        sandbox.write("compile_flags.txt", text);
        let flags = &sandbox.json("info m.neff")["compiler_flags"];
        assert_eq!(flags, "--model-type=cnn-training -O1");
    }
    sandbox.write("compile_flags.json", r#"["-O2"]"#);
    assert_eq!(sandbox.json("info m.neff")["compiler_flags"], "-O2");
}
