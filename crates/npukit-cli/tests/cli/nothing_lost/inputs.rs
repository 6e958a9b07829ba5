//! No output takes the place of a file that the command read.

use npukit::{Context, Source};

use super::copy_model;
use crate::support::{Outcome, Sandbox, flipped};

const REPLACES: &str = "would replace the model, or another input";

/// With an `out/output0.npy` that the model does not give.
fn with_wrong_output() -> Sandbox {
    let sandbox = Sandbox::packed();
    sandbox.ok("run m.npub -i shapes/images.npy -o out");
    let right = sandbox.read("out/output0.npy");
    sandbox.write("out/output0.npy", flipped(right.clone(), right.len() - 1));
    sandbox
}

#[test]
fn a_failing_test_does_not_pass_on_its_second_try() {
    let sandbox = with_wrong_output();
    let line = "run m.npub -i shapes/images.npy --expect out/output0.npy";
    sandbox.fails(&format!("{line} -o out --force"), 2).says(REPLACES);
    sandbox.fails(&format!("{line} -o out --force --trace trace"), 2).says(REPLACES);
    sandbox.fails(line, 1);
}

#[test]
fn a_run_spares_its_inputs_and_references() {
    let sandbox = Sandbox::packed();
    sandbox.write("out/output0.npy", sandbox.read("shapes/images.npy"));
    sandbox.fails("run m.npub -i out/output0.npy -o out --force", 2).says(REPLACES);

    sandbox.ok("run m.npub --random 1 --trace good");
    let line = "run m.npub --random 2 --reference good --trace good --force -o results";
    sandbox.fails(line, 2).says(REPLACES);
}

#[cfg(unix)]
#[test]
fn an_input_is_known_under_any_name() {
    let sandbox = with_wrong_output();
    std::fs::hard_link(sandbox.path("out/output0.npy"), sandbox.path("hard.npy")).unwrap();
    std::os::unix::fs::symlink("out/output0.npy", sandbox.path("soft.npy")).unwrap();
    for name in ["hard.npy", "soft.npy", "shapes/../out/output0.npy"] {
        let line = format!("run m.npub -i shapes/images.npy --expect {name} -o out --force");
        sandbox.fails(&line, 2).says(REPLACES);
    }

    sandbox.ok("run m.npub --random 1 --trace good");
    std::os::unix::fs::symlink("../good/layers", sandbox.path("out/layers")).unwrap();
    sandbox.fails("run m.npub --random 2 --reference out --trace out --force", 2).says(REPLACES);
}

#[test]
fn the_files_beside_a_model_are_spared() {
    let sandbox = Sandbox::packed();
    copy_model(&sandbox, "dense.pte");
    copy_model(&sandbox, "dense.ptd");
    sandbox.write("shapes/shapes_debug.xml", "<debug/>");
    sandbox.write("vela.ini", "[System_Config.Board]");
    for line in [
        "profile m.npub --config vela.ini --timeline vela.ini",
        "report dense.pte -o dense.ptd",
        "profile dense.pte --timeline dense.ptd",
        "profile shapes/shapes_vela.tflite --timeline shapes/shapes_debug.xml",
    ] {
        sandbox.fails(line, 2).says(REPLACES);
    }
}

#[cfg(unix)]
#[test]
fn pack_spares_the_files_that_vela_reads() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    sandbox.write("board.bin", "[System_Config.Board]");
    // The folder for its output is its last argument.
    let vela =
        "#!/bin/sh\nfor out; do :; done\nmkdir \"$out\"\ncp shapes/shapes_vela.tflite \"$out\"\n";
    sandbox.write("bin/vela", vela);
    std::fs::set_permissions(sandbox.path("bin/vela"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", sandbox.path("bin").display());
    for flags in ["--config board.bin", "--config=board.bin"] {
        let line = format!("pack shapes/shapes.tflite -o board.bin -- {flags}");
        Outcome::of(sandbox.command(&line).env("PATH", &path)).exits(2).says(REPLACES);
    }
}

#[test]
fn pack_spares_the_files_of_its_folder() {
    let sandbox = Sandbox::packed();
    sandbox.ok("unpack m.npub -o blob");
    sandbox.fails("pack blob -o blob/stream.bin", 2).says(REPLACES);
    sandbox.ok("pack blob -o blob/whole.bin");
}

#[cfg(unix)]
#[test]
fn pack_spares_what_a_link_leads_to() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink("allreduce/sg00/def.json", sandbox.path("link.neff")).unwrap();
    sandbox.fails("pack allreduce -o link.neff", 2).says(REPLACES);
}

#[test]
fn one_context_may_read_a_file_and_write_it_in_a_later_call() {
    let sandbox = Sandbox::packed();
    let context = Context::default();
    let [first, second] = ["m.neff", "second.neff"].map(|name| sandbox.path(name));
    let model = Source::path(&first);
    npukit::OpenOptions::new().context(context.clone()).open(&model).unwrap().info().unwrap();
    npukit::strip(&model, &second, true, &context).unwrap();
    npukit::strip(&second, &first, false, &context).unwrap();
    npukit::strip(&model, &first, true, &context).unwrap();
    npukit::strip(&model, &first, true, &context).unwrap();
}
