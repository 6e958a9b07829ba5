//! Names that a model supplies, where they become those of files or are cut short.

use serde_json::json;

use crate::neff_rules::rich;
use crate::support::Sandbox;

fn assert_no_control_characters(sandbox: &Sandbox, folder: &str) {
    for name in sandbox.tree(folder).keys() {
        assert!(!name.contains(char::is_control), "{name:?}");
    }
}

#[cfg(unix)]
#[test]
fn members_with_control_characters_get_a_file_each_and_their_names_back() {
    let sandbox = Sandbox::packed();
    sandbox.ok("unpack m.neff -o odd");
    let names = ["a\nb", "a\u{1b}b", "a_b", "x\r/y"];
    for name in names {
        sandbox.write(&format!("odd/{name}"), name);
    }
    let program = "sg00/\u{7}pool.bin";
    std::fs::rename(sandbox.path("odd/sg00/pool.bin"), sandbox.path("odd").join(program)).unwrap();
    sandbox.edit("odd/sg00/pool.json", |engine| engine["instr"] = json!("\u{7}pool.bin"));
    sandbox.edit("odd/neff-header.json", |header| {
        header["members"].as_array_mut().unwrap().extend(names.map(Into::into));
    });
    sandbox.ok("pack odd -o odd.neff");

    for command in ["unpack", "disasm"] {
        sandbox.ok(&format!("{command} odd.neff -o {command}"));
        assert_no_control_characters(&sandbox, command);
        assert_eq!(sandbox.tree(command).len(), sandbox.tree("odd").len());
        sandbox.ok(&format!("pack {command} -o odd.neff --check"));
    }
}

#[cfg(unix)]
#[test]
fn extracted_files_have_no_control_characters() {
    let sandbox = Sandbox::packed();
    sandbox.write("a\u{1b}[2J.neff", sandbox.read("m.neff"));
    sandbox.ok("extract a\u{1b}[2J.neff -o out");
    assert_eq!(Vec::from_iter(sandbox.tree("out").keys()), ["a_[2J.metaneff", "a_[2J.neff"]);
}

#[test]
fn a_constant_is_not_exported_under_a_name_that_would_hide_it() {
    let sandbox = rich();
    sandbox.edit("allreduce/sg00/def.json", |definition| {
        let variables = definition["var"].as_object_mut().unwrap();
        let constant = variables.remove("w").unwrap();
        variables.insert("__metadata__".into(), constant);
    });
    sandbox.ok("pack allreduce -o m.neff");
    sandbox.fails("weights export m.neff -o w.safetensors", 1).says("__metadata__ is taken");
}

#[test]
fn a_long_name_is_cut_between_characters() {
    let sandbox = Sandbox::new();
    sandbox.edit("allreduce/info.json", |info| info["name"] = json!("é".repeat(200)));
    sandbox.ok("pack allreduce -o m.neff");
    assert_eq!(sandbox.json("info m.neff")["name"], "é".repeat(127));
}

#[test]
fn a_name_that_a_compiler_cut_inside_a_character_can_be_stripped() {
    const NAME_OFFSET: usize = 220;
    let sandbox = Sandbox::packed();
    let name = "é".repeat(200);
    let cut = &name.as_bytes()[..255];
    sandbox.write("m.neff", crate::support::patched(sandbox.read("m.neff"), NAME_OFFSET, cut));
    sandbox.ok("strip m.neff -o m.neff");
    assert!(sandbox.read("m.neff")[NAME_OFFSET..].starts_with(cut));
}
