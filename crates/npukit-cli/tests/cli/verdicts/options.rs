//! `--allow` and `--deny`, and checks that were asked for in vain.

use crate::run_neff::{edited, softmax};
use crate::support::{Sandbox, flipped};

#[test]
fn an_allowed_error_is_a_warning_that_the_verdict_names() {
    let sandbox = edited("sp", "$S[11]>=1", "");
    for flags in
        ["--allow neff.race", "--allow NEFF.Race,neff.hash", "--deny warnings --allow neff.race"]
    {
        sandbox
            .ok(&format!("verify s.neff {flags}"))
            .says("ok; allowed: neff.race")
            .says("warning[neff.race]");
        sandbox.ok(&format!("run s.neff -i softmax {flags}")).says("warning[neff.race]");
    }
    let verdict = sandbox.json("verify s.neff --allow neff.race");
    assert!(verdict["proved"] == false && verdict["findings"][0]["allowed"] == true, "{verdict}");
    sandbox.run("verify s.neff --allow neff.deadlock").exits(1);
}

#[test]
fn allowing_damage_does_not_vouch_for_what_lies_behind_it() {
    let sandbox = softmax();
    sandbox.write("bad.neff", flipped(sandbox.read("s.neff"), 172));
    sandbox.write("failed.neff", "ERROR");
    sandbox.ok("verify bad.neff --allow neff.hash").says("not checked: the rest of the file");
    sandbox.run("verify bad.neff --allow neff.hash --prove").exits(1);
    sandbox.ok("verify failed.neff --allow file.failed-compile").says("not checked: the rest");
    sandbox.run("run bad.neff -i softmax --allow neff.hash").exits(1).says("cannot be allowed");
}

#[test]
fn an_allowed_mismatch_is_not_called_a_match() {
    let sandbox = softmax();
    let run = sandbox.ok("run s.neff --random 1 --expect softmax --allow run.mismatch");
    assert!(!run.says("warning[run.mismatch]").stdout.contains("as expected"));
}

#[test]
fn a_denied_warning_or_note_is_an_error() {
    let sandbox = Sandbox::packed();
    sandbox.write("long.neff", [sandbox.read("m.neff"), vec![1]].concat());
    sandbox.ok("verify long.neff");
    sandbox.run("verify long.neff --deny warnings").exits(1).says("error[neff.trailing-data]");
    sandbox.run("verify long.neff --deny neff.trailing-data").exits(1);
    sandbox.ok("verify m.neff --deny warnings");
    sandbox.run("verify m.neff --deny neff.unchecked").exits(1);
    sandbox.run("run m.npub --random 1 --pixels --deny option.unused").exits(1);
    sandbox.write("allreduce/notes.txt", "no member");
    sandbox.fails("pack allreduce -o new.neff --deny pack.left-out", 1).says("notes.txt");
    sandbox.ok("pack allreduce -o new.neff").says("not checked: whether it loads and runs");
}

#[test]
fn an_unknown_code_is_wrong_usage() {
    let sandbox = Sandbox::packed();
    for command in ["verify m.neff", "run m.npub --random 1 -o out", "pack allreduce -o new.neff"] {
        sandbox.fails(&format!("{command} --allow neff.rase"), 2).says("the nearest is neff.race");
        sandbox.fails(&format!("{command} --deny warning"), 2);
        sandbox.fails(&format!("{command} --allow neff.race --deny neff.race"), 2).says("both");
    }
}

#[test]
fn a_mistyped_instance_or_an_sdks_version_is_wrong_usage() {
    let sandbox = Sandbox::packed();
    sandbox.fails("verify m.neff --target trn2.48xlarg", 2).says("the nearest is trn2.48xlarge");
    sandbox.ok("verify m.neff --target ml.TRN2n.48xlarge --deny warnings");
    sandbox.fails("verify m.neff --runtime 2.31.0", 2).says("a release of the Neuron SDK?");
    sandbox.ok("verify m.neff --runtime 2.31.24.0");
}

#[test]
fn a_check_that_applies_to_no_file_is_wrong_usage() {
    let sandbox = Sandbox::packed();
    sandbox.ok("pack shapes/shapes_vela.tflite -o other.npub");
    for line in [
        "verify m.neff --sram 1K",
        "verify m.neff --target trn2 --container-only",
        "verify m.npub --prove",
        "verify m.npub --runtime 2.31",
        "verify m.npub --metaneff m.neff",
        "verify m.npub --require-neff",
        "verify m.npub other.npub --ranks",
        "run m.npub --random 1 --find-nan -o out",
    ] {
        sandbox.fails(line, 2);
    }
    softmax()
        .fails("run s.neff -i softmax --reference softmax -o out", 2)
        .says("works only on an Ethos-U model");
    sandbox.ok("verify m.neff m.npub --sram 1M --prove");
    sandbox.ok("verify m.neff --allow-cpu");
    sandbox.write("empty.npub", "");
    sandbox.fails("verify empty.npub --sram 1M", 1);
}

#[test]
fn a_profile_promises_no_factor_against_silicon() {
    let sandbox = Sandbox::packed();
    sandbox.ok("report m.npub -o page.html");
    let texts = sandbox.ok("profile m.npub").says("estimated").stdout + &sandbox.text("page.html");
    assert!(!texts.contains("factor of 2"));
}
