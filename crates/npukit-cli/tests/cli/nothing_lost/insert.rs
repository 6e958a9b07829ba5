//! `insert` puts in only what the framework's file could load.

use serde_json::json;

use crate::support::{Sandbox, with_corpus};
use crate::write_back::pickle;

fn pack_for(sandbox: &Sandbox, target: &str, name: &str) {
    sandbox.edit("allreduce/kelf-a.json", |kelf| kelf["target"] = json!(target));
    sandbox.ok(&format!("pack allreduce -o {name}"));
}

#[test]
fn a_neff_for_another_chip_is_refused() {
    let sandbox = Sandbox::new();
    for (target, name) in [("sunda", "old"), ("v2", "same"), ("*", "any"), ("mariana", "other")] {
        pack_for(&sandbox, target, &format!("{name}.neff"));
    }
    sandbox.write("m.pkl", pickle(&[&sandbox.read("old.neff")]));
    let refusal = sandbox.fails("insert m.pkl other.neff -o m.pkl", 1).says("insert.target");
    refusal.says("it is for mariana (Trn3), but m.pkl#0 is for sunda");
    sandbox.ok("insert m.pkl same.neff -o new.pkl");
    sandbox.ok("insert m.pkl any.neff -o new.pkl");
}

#[test]
fn a_neff_that_fails_verify_is_refused() {
    let sandbox = Sandbox::packed();
    sandbox.write("m.pkl", pickle(&[&sandbox.read("m.neff")]));
    sandbox.edit("allreduce/sg00/pool.json", |engine| {
        engine["dma"][0]["desc"][0]["from_off"] = json!(4096);
    });
    sandbox.ok("pack allreduce -o bad.neff");
    let codes = sandbox.codes("verify bad.neff");
    assert!(!codes.is_empty());
    sandbox.fails("insert m.pkl bad.neff -o m.pkl", 1).says(&codes[0]).says("bad.neff");
}

#[test]
fn a_neff_that_hangs_or_races_is_refused() {
    let Some(sandbox) = with_corpus("cases/neff") else { return };
    sandbox.write("m.pkl", pickle(&[&sandbox.read("corpus/softmax.neff")]));
    for fault in ["deadlock", "race"] {
        let refusal = sandbox.fails(&format!("insert m.pkl corpus/{fault}.neff -o m.pkl"), 1);
        refusal.says(&format!("error[neff.{fault}]"));
    }
}
