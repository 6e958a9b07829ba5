//! `pack DIR` ships the NEFF's own files, and no others.

use serde_json::json;

use crate::neff_rules::{assembled, rich};
use crate::support::{Sandbox, with_corpus};
use crate::wrappers::tar_gz;

const STRAYS: [&str; 5] =
    [".env", "notes.dbg", "results/customer.npy", "results/info.json", "sg00/inputs.npy"];

fn add_strays(sandbox: &Sandbox, folder: &str) {
    for name in STRAYS {
        sandbox.write(&format!("{folder}/{name}"), "private");
    }
}

#[test]
fn other_files_are_left_out_and_listed() {
    let sandbox = rich();
    sandbox.ok("pack allreduce -o m.neff");
    sandbox.ok("unpack m.neff -o members");
    sandbox.ok("disasm m.neff -o text");
    for folder in ["allreduce", "members", "text"] {
        add_strays(&sandbox, folder);
        let packed = sandbox.ok(&format!("pack {folder} -o again.neff"));
        packed.says(&format!("left out {}\n", STRAYS.join(", ")));
        assert!(sandbox.read("again.neff") == sandbox.read("m.neff"), "{folder}");
    }

    let files = sandbox.tree("members");
    let entries = Vec::from_iter(files.iter().map(|(name, data)| (&name[..], &data[..])));
    sandbox.write("members.tgz", tar_gz(&entries));
    sandbox.ok("pack members.tgz -o m.neff --check").says("left out .env");
}

#[test]
fn a_large_folder_is_listed_as_one_and_the_output_is_not_listed() {
    let sandbox = Sandbox::new();
    for index in 0..20 {
        sandbox.write(&format!("allreduce/.venv/lib/{index}.py"), "");
    }
    for _ in 0..2 {
        sandbox.ok("pack allreduce -o allreduce/m.neff").says("left out .venv (20 files)\n");
    }
}

#[test]
fn a_file_is_packed_once_a_manifest_names_it() {
    let sandbox = Sandbox::packed();
    sandbox.ok("unpack m.neff -o members");
    let added = ["w.bin", "sets.json", "exp_table.bin", "dve_table.bin", "pe.dbg", "future.bin"];
    for name in added.iter().chain(&["simulated.npy"]) {
        sandbox.write(&format!("members/sg00/{name}"), "data");
    }
    let sets = json!({"pwp_file_keys": ["bin"], "act_func_sets": [{"name": "exp", "bin": "exp_table.bin"}]});
    sandbox.write("members/sg00/sets.json", sets.to_string());
    sandbox.edit("members/sg00/act.json", |engine| {
        engine["act_info"] = json!("sets.json");
        engine["activation_function_sets"] = json!(["exp"]);
    });
    sandbox.edit("members/sg00/dve.json", |engine| {
        engine["dve_tables"] = json!([{"opcode_table": "dve_table.bin"}]);
    });
    sandbox.edit("members/sg00/def.json", |definition| {
        definition["var"]["w"] = json!({"type": "file", "var_id": 5, "file_name": "w.bin"});
        definition["pe_dbg"] = json!(["pe.dbg"]);
        definition["not_yet_invented"] = json!("future.bin");
        definition["#comment"] = json!("simulated.npy");
    });
    sandbox.ok("pack members -o again.neff").says("left out sg00/simulated.npy\n");
    sandbox.ok("unpack again.neff -o again");
    assert!(added.iter().all(|name| sandbox.path(&format!("again/sg00/{name}")).exists()));
}

#[test]
fn with_no_header_file_a_program_that_its_engine_no_longer_names_is_left_out() {
    let sandbox = Sandbox::packed();
    sandbox.ok("unpack m.neff -o members");
    std::fs::remove_file(sandbox.path("members/neff-header.json")).unwrap();
    sandbox.ok("pack members -o same.neff");
    sandbox.ok("diff m.neff same.neff");

    sandbox.write("members/sg00/new.bin", sandbox.read("members/sg00/act.bin"));
    sandbox.edit("members/sg00/act.json", |engine| engine["instr"] = json!("new.bin"));
    sandbox.ok("pack members -o other.neff").says("left out sg00/act.bin\n");
}

#[test]
fn a_manifest_that_cannot_be_read_is_named_as_the_reason() {
    let sandbox = assembled();
    sandbox.write("allreduce/sg00/def.json", "{");
    let packed = sandbox.ok("pack allreduce -o m.neff");
    packed.says("warning[neff.json]").says("may be among those left out");
    sandbox.fails("verify m.neff", 1).says("error[neff.json]");
}

#[test]
fn debug_data_of_an_earlier_unpacking_does_not_come_back() {
    let sandbox = Sandbox::new();
    sandbox.write("allreduce/debug_info/debug_info_hlo.dbg", "/home/builder/model.py");
    sandbox.ok("pack allreduce -o m.neff");
    sandbox.ok("strip m.neff -o stripped.neff");
    sandbox.ok("unpack m.neff -o members");
    sandbox.ok("unpack stripped.neff -o members --force");
    sandbox.ok("pack members -o stripped.neff --check").says("left out debug_info/");
}

#[cfg(unix)]
#[test]
fn a_link_matters_only_if_the_neff_needs_it() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink("../shapes", sandbox.path("allreduce/data")).unwrap();
    sandbox.ok("pack allreduce -o m.neff").says("left out data\n");
    std::fs::rename(sandbox.path("allreduce/sg00"), sandbox.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink("../elsewhere", sandbox.path("allreduce/sg00")).unwrap();
    sandbox.fails("pack allreduce -o m.neff", 1).says("neff.member-link");
}

#[test]
fn an_edit_to_a_neffs_own_text_is_not_dropped() {
    let sandbox = Sandbox::packed();
    let text = sandbox.text("allreduce/sg00/pool.bin.asm");
    sandbox.ok("unpack m.neff -o both");
    sandbox.write("both/sg00/pool.bin.asm", &text);
    sandbox.edit("both/neff-header.json", |header| {
        header["members"].as_array_mut().unwrap().push("sg00/pool.bin.asm".into());
    });
    sandbox.ok("pack both -o both.neff");
    sandbox.ok("disasm both.neff -o edit");
    sandbox.ok("pack edit -o both.neff --check");
    sandbox.write("edit/sg00/pool.bin.asm", text + "NOP");
    sandbox.fails("pack edit -o edited.neff", 1).says("error[asm.conflict]");
}

#[test]
fn every_member_of_a_real_neff_is_known_without_a_header_file() {
    let Some(sandbox) = with_corpus("neff") else { return };
    let mut neffs = sandbox.tree("corpus");
    neffs
        .retain(|name, bytes| name.ends_with(".neff") && !name.contains('/') && bytes.len() > 1024);
    assert!(neffs.len() > 20);
    for name in neffs.keys() {
        let folder = name.trim_end_matches(".neff");
        sandbox.ok(&format!("unpack corpus/{name} -o {folder}"));
        std::fs::remove_file(sandbox.path(&format!("{folder}/neff-header.json"))).unwrap();
        sandbox.write(&format!("{folder}/.env"), "private");
        sandbox.ok(&format!("pack {folder} -o again.neff")).says("left out .env\n");
    }
}
