//! Each rule, shown by planting one fault in a valid file and getting one code.

use serde_json::{Value, json};

use crate::prelink;
use crate::support::{Outcome, Sandbox, gzip, neff_around, tar};

/// The example as a cayman file that has one of everything.
pub fn rich() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, pointer, value) in [
        ("kelf-a.json", "/target", json!("cayman")),
        (
            "sg00/def.json",
            "/var/w",
            json!({"type": "file", "var_id": 5, "size": 8, "file_name": "w.npy", "alignment": 64}),
        ),
        (
            "sg00/def.json",
            "/var/raw",
            json!({"type": "file", "var_id": 6, "size": 3, "file_name": "raw.bin"}),
        ),
        ("sg00/def.json", "/ucode_lib", json!("ucode_lib.json")),
        (
            "sg00/def.json",
            "/runtime_statebuffer_reservation",
            json!([{"type": "evtaccel", "offset": 229368, "size": 8, "base_partition": 0, "partitions": 128}]),
        ),
        ("sg00/act.json", "/act_info", json!("act_info.json")),
        ("sg00/act.json", "/activation_function_sets", json!(["exp"])),
        ("sg00/dve.json", "/dve_tables", json!([{"opcode_table": "opcodes.bin"}])),
    ] {
        set(&sandbox, name, pointer, value);
    }
    let library = |core| {
        json!({
            "library": format!("cpu{core}.so"), "cpu_id": core, "total_cpus": 8, "is_builtin": true,
            "ulib_to_ucode_version": "1.x.x.x", "ulib_to_isa_version": "1.0.2520.0", "functions": functions(2),
        })
    };
    sandbox.write(
        "allreduce/sg00/ucode_lib.json",
        json!({"ucode_lib": Vec::from_iter((0..8).map(library))}).to_string(),
    );
    for core in 0..8 {
        sandbox.write(&format!("allreduce/sg00/cpu{core}.so"), prelink::fixed());
    }
    for name in ["act_info.json", "exp.json", "exp_bkt.bin", "exp_ctrl.bin", "opcodes.bin"] {
        sandbox.write(&format!("allreduce/sg00/{name}"), "{}");
    }
    sandbox.write("allreduce/sg00/w.npy", npy("|V2", &[4], &[1; 8]));
    sandbox.write("allreduce/sg00/raw.bin", [1, 2, 3]);
    sandbox
}

pub fn npy(descr: &str, shape: &[u64], data: &[u8]) -> Vec<u8> {
    [&npy::header_bytes(descr, shape), data].concat()
}

/// With programs as text, `pack` itself would refuse a broken manifest.
pub fn assembled() -> Sandbox {
    let sandbox = rich();
    sandbox.ok("pack allreduce -o m.neff");
    std::fs::remove_dir_all(sandbox.path("allreduce")).unwrap();
    sandbox.ok("unpack m.neff -o allreduce");
    std::fs::remove_file(sandbox.path("allreduce/neff-header.json")).unwrap();
    sandbox
}

fn functions(count: usize) -> Value {
    (0..count)
        .map(|index| json!({"name": format!("f{index}"), "opcode": 133, "sub_opcode": index}))
        .collect()
}

/// Sets a key in one of the example's manifests; null removes it.
pub fn set(sandbox: &Sandbox, name: &str, pointer: &str, value: Value) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    sandbox.edit(&format!("allreduce/{name}"), |json| {
        let object = json.pointer_mut(parent).unwrap().as_object_mut().unwrap();
        _ = if value.is_null() { object.remove(key) } else { object.insert(key.into(), value) };
    });
}

pub fn codes(sandbox: &Sandbox) -> Vec<String> {
    sandbox.ok("pack allreduce -o m.neff");
    sandbox.codes("verify m.neff --load-only")
}

#[test]
fn the_file_that_the_faults_go_into_is_clean() {
    assert_eq!(codes(&rich()), [""; 0]);
}

#[test]
fn faults_in_manifests() {
    let def = "sg00/def.json";
    let pool = "sg00/pool.json";
    let ucode = "sg00/ucode_lib.json";
    let fma = json!([{"from": "input", "from_off": 1, "from_sizes": [128], "from_steps": [1]}]);
    for (name, pointer, value, code) in [
        ("neff.json", "/heads", json!(null), "graph"),
        ("neff.json", "/nodes/1/attrs/func_name", json!("host"), "graph"),
        ("neff.json", "/nodes/1/attrs/kelf", json!("other.json"), "member-missing"),
        ("neff.json", "/attrs/shape", json!(["list_shape", [[33], [32]]]), "io-size"),
        ("kelf-a.json", "/target", json!("v9"), "target-unknown"),
        ("kelf-a.json", "/graphs", json!([]), "graph"),
        (def, "/var/w/var_id", json!(7), "variable-ids"),
        (def, "/var/w/var_id", json!(6), "variable-ids"),
        (def, "/var/output/type", json!("tmp-buf"), "no-output"),
        (def, "/var/gradient_in/type", json!(null), "variable-type"),
        (def, "/var/gradient_in/type", json!("hose"), "unknown-type"),
        (def, "/var/w/alignment", json!(48), "alignment"),
        (def, "/var/w/size", json!(9), "constant-size"),
        (def, "/var/raw/size", json!(2), "constant-size"),
        (def, "/var/raw/size", json!("three"), "json"),
        (def, "/dma_queue/q_gradient_in/type", json!(null), "queue-type"),
        (def, "/dma_queue/q_gradient_in", json!(null), "dma-queue"),
        (def, "/runtime_statebuffer_reservation", json!(null), "reservation-missing"),
        (def, "/runtime_statebuffer_reservation/0/size", json!(16), "reservation"),
        (def, "/sp", json!(null), "engine-missing"),
        (pool, "/dma/0/desc/0/from", json!("nowhere"), "dma-variable"),
        (pool, "/dma/0/desc/0/to_off", json!(1), "dma-bounds"),
        (pool, "/dma/0/desc/0/to_steps", json!([-1, 128]), "dma-bounds"),
        (pool, "/dma/0/desc/0/to_sizes", json!([128, u64::MAX]), "dma-bounds"),
        (pool, "/dma/0/desc/0/from_arr", fma, "dma-bounds"),
        (
            pool,
            "/dma/0/desc",
            json!({"to": "SB", "to_off": 32 << 20, "to_sizes": [1], "to_steps": [1]}),
            "dma-bounds",
        ),
        (pool, "/dma/0/desc/0/to_steps", json!([1]), "dma-shape"),
        (pool, "/dma/1/id", json!(1), "trigger"),
        (
            "sg00/pe.json",
            "/dma",
            json!(vec![json!({"id": 0, "queue": "q_gradient_in"}); 2]),
            "dma-block-id",
        ),
        (ucode, "/ucode_lib/3/ulib_to_ucode_version", json!("2.0.0.0"), "ucode-version"),
        (ucode, "/ucode_lib/3/total_cpus", json!(4), "ucode-cores"),
        (ucode, "/ucode_lib/3/library", json!("cpu0.so"), "ucode-duplicate"),
        (ucode, "/ucode_lib/3/functions", functions(29), "ucode-limit"),
        (ucode, "/ucode_lib/3/functions/0/name", json!("n".repeat(65)), "ucode-limit"),
    ] {
        let sandbox = assembled();
        set(&sandbox, name, pointer, value);
        assert_eq!(codes(&sandbox), [format!("neff.{code}")], "{name} {pointer}");
    }
}

#[test]
fn at_most_97_functions_in_all() {
    let sandbox = rich();
    for core in 0..8 {
        set(
            &sandbox,
            "sg00/ucode_lib.json",
            &format!("/ucode_lib/{core}/functions"),
            functions(12),
        );
    }
    for (count, expected) in [(13, 0), (14, 1)] {
        set(&sandbox, "sg00/ucode_lib.json", "/ucode_lib/0/functions", functions(count));
        assert_eq!(codes(&sandbox), vec!["neff.ucode-limit"; expected]);
    }
}

#[test]
fn every_needed_member_must_exist() {
    let needed = "def.json pool.json act.json w.npy raw.bin opcodes.bin ucode_lib.json cpu5.so exp.json exp_bkt.bin exp_ctrl.bin";
    for name in needed.split(' ').chain(["act_info.json"]) {
        let sandbox = rich();
        std::fs::remove_file(sandbox.path(&format!("allreduce/sg00/{name}"))).unwrap();
        let code =
            if name == "act_info.json" { "neff.act-info-missing" } else { "neff.member-missing" };
        assert_eq!(codes(&sandbox), [code], "{name}");
    }
    let sandbox = rich();
    set(&sandbox, "sg00/pe.json", "/instr", json!("absent.bin"));
    assert_eq!(codes(&sandbox), ["neff.member-missing"]);
}

#[test]
fn faults_in_members() {
    let header = "{'descr': '|u1', 'fortran_order': False, 'shape': (8,)}";
    let version_2 =
        [b"\x93NUMPY\x02\0", &[header.len() as u8, 0, 0, 0][..], header.as_bytes(), &[0; 8]]
            .concat();
    for (name, bytes, code, status) in [
        ("w.npy", vec![0; 136], "neff.npy", 1),
        ("w.npy", version_2, "neff.npy-version", 1),
        ("pe.bin", vec![0x10; 72], "neff.program-size", 1),
        ("sp.bin", vec![0x10; 70], "neff.program-size", 1),
        ("sp.bin", [0x20, 0, 0, 0, 0, 0, 0, 0].repeat(3), "neff.program-sp-slots", 0),
        ("sp.bin", [0x20, 0, 0, 0, 0, 0, 0, 0].repeat(8), "neff.program-sp-slots", 0),
        ("pool.json", b"{\"dma\": [{]}".to_vec(), "neff.json", 1),
    ] {
        let sandbox = assembled();
        sandbox.write(&format!("allreduce/sg00/{name}"), bytes);
        assert_eq!(codes(&sandbox), [code]);
        sandbox.run("verify m.neff").exits(status);
    }
}

#[test]
fn every_finding_is_reported_in_load_order_with_its_place() {
    let sandbox = rich();
    set(&sandbox, "sg00/pool.json", "/dma/1/id", json!(1));
    set(&sandbox, "sg00/pool.json", "/dma/1/desc/0/to_off", json!(4));
    set(&sandbox, "sg00/def.json", "/var/w/alignment", json!(3));
    sandbox.ok("pack allreduce -o m.neff --enable-feature dge");
    let verdict = sandbox
        .run("--json verify m.neff --load-only --target inf2 --runtime-features 0x1f")
        .exits(1)
        .lines()
        .remove(0);
    let findings = verdict["findings"].as_array().unwrap().iter();
    let places = findings
        .map(|finding| json!(["code", "member", "json_path", "offset"].map(|key| &finding[key])));
    assert_eq!(
        Value::from_iter(places),
        json!([
            ["neff.feature-unsupported", null, null, 544],
            ["neff.target-mismatch", "kelf-a.json", "target", null],
            ["neff.alignment", "sg00/def.json", "var.w.alignment", null],
            ["neff.dma-bounds", "sg00/pool.json", "dma[1].desc[0].to", null],
            ["neff.trigger", "sg00/pool.bin", null, 64],
        ])
    );
}

#[test]
fn allow_legacy_relaxes_exactly_two_gates() {
    let sandbox = rich();
    sandbox.ok("pack allreduce -o m.neff");
    for target in ["trn2", "Trn2.48XLarge", "V3", "cayman"] {
        sandbox.ok(&format!("verify m.neff --target {target}"));
    }
    set(&sandbox, "sg00/def.json", "/runtime_statebuffer_reservation", json!(null));
    sandbox.ok("pack allreduce -o m.neff --enable-feature dge");
    sandbox.fails("verify m.neff --target trn1", 1).says("2 errors");
    sandbox.ok("verify m.neff --target trn1 --allow-legacy").says("warning[neff.target-mismatch]");
    Outcome::of(
        sandbox.command("verify m.neff --target trn1").env("NEURON_RT_ALLOW_LEGACY_NEFF", "1"),
    )
    .exits(0);
    sandbox.fails("verify m.neff --allow-legacy --runtime-features 0xff", 1);
    set(&sandbox, "sg00/def.json", "/runtime_statebuffer_reservation", json!([{"type": "other"}]));
    sandbox.ok("pack allreduce -o m.neff");
    sandbox.fails("verify m.neff --allow-legacy", 1).says("status 2");
}

#[test]
fn the_specifications_dialect_passes() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "allreduce/sg00/def.json",
        sandbox
            .text("allreduce/sg00/def.json")
            .replace("\"type\": \"tmp", "\"#transfer-type\": \"tmp"),
    );
    for (pointer, value) in [
        (
            "/var/w",
            json!({"#transfer-type": "weight", "var_id": 5, "file": "w.bin", "prefix": "sg00"}),
        ),
        ("/var/output/#file-name", json!("absent.npy")),
        ("/n_config", json!({"ocp_sat": true})),
        ("/cc_stream", json!({"num_streams": 1})),
        ("/ucode_lib", json!("ucode_lib.json")),
        (
            "/runtime_statebuffer_reservation",
            json!([{"type": "evtaccel", "offset": 229368, "size": 8, "start_partition": 0, "num_partitions": 128}]),
        ),
    ] {
        set(&sandbox, "sg00/def.json", pointer, value);
    }
    sandbox.write("allreduce/sg00/w.bin", [0; 4]);
    sandbox.write("allreduce/sg00/lib.so", prelink::fixed());
    let libraries = json!([{"library": "lib.so", "cpu_id": 0, "total_cpus": 1, "opcode": -123, "ulib_to_ucode_version": "1.21.1.0"}]);
    sandbox.write("allreduce/sg00/ucode_lib.json", libraries.to_string());
    sandbox.ok("pack allreduce -o m.neff");
    sandbox.ok("unpack m.neff -o members");
    let members = sandbox
        .tree("members")
        .into_iter()
        .filter(|(name, _)| name.contains(['/', 'k']) || name == "neff.json");
    sandbox.write(
        "m.neff",
        neff_around(&gzip(&tar(members.map(|(name, data)| (name, tar::EntryType::Regular, data))))),
    );
    assert_eq!(sandbox.json("verify m.neff --target trn2")["findings"], json!([]));
}

#[test]
fn memory_is_planned_by_category() {
    let sandbox = rich();
    set(
        &sandbox,
        "sg00/def.json",
        "/var/v",
        json!({"type": "virtual", "var_id": 7, "size": 100, "backing_variable_off": 900}),
    );
    sandbox.ok("pack allreduce -o m.neff");
    // Four slots, three tables of two bytes and eight libraries of 244; two descriptors of two pieces.
    let memory = json!({"code": 2214, "constants": 11, "io": 256, "temporaries": 256, "scratchpad": 1000, "dma_descriptors": 64, "total": 3801});
    assert_eq!(sandbox.json("info m.neff")["memory"], memory);
    sandbox.ok("info m.neff m.neff").says("estimate").says("q_gradient_out").says("6591 B");
}
