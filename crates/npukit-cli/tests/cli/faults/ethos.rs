//! Wrong results and misleading answers for Ethos-U models.

use std::path::Path;

use npukit::{Context, OpenOptions};
use serde_json::{Value, json};

use crate::neff_rules::npy;
use crate::support::{Outcome, Sandbox, flipped, with_corpus};

fn with_models() -> Sandbox {
    let sandbox = Sandbox::packed();
    sandbox.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models"), "models");
    sandbox
}

/// Packs with a stand-in for Vela, which writes `raw` unless its last format is `tflite`.
#[cfg(unix)]
fn pack_raw(sandbox: &Sandbox, raw: &str, tflite: &str) -> Outcome {
    let script = format!(
        "#!/bin/sh\nfor out; do :; done\nmkdir \"$out\"\n\
         case \"$*\" in *'format tflite'*) cp models/{tflite} \"$out\";; *) cp models/{raw} \"$out\";; esac\n"
    );
    sandbox.write("script", script);
    // Copied by a child, so that no descriptor of ours can make the script busy.
    let mut install = std::process::Command::new("sh");
    install.args(["-c", "mkdir -p bin; cp script bin/vela; chmod +x bin/vela"]);
    Outcome::of(install.current_dir(sandbox.path("."))).exits(0);
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let mut pack = sandbox.command("pack shapes/shapes.tflite -o raw.npub -- --output-format raw");
    Outcome::of(pack.env("PATH", path))
}

#[cfg(unix)]
#[test]
fn raw_output_in_the_operators_order_gives_the_models_result() {
    let sandbox = with_models();
    pack_raw(&sandbox, "swapped_vela.npz", "swapped_vela.tflite").exits(0).says("raw-replaced");
    sandbox.write("a", [1, 2, 3, 4]);
    sandbox.write("b", [10, 20, 30, 40]);
    sandbox.write("difference", [9, 18, 27, 36]);
    sandbox.ok("run raw.npub -i a -i b --expect difference");
}

#[cfg(unix)]
#[test]
fn the_first_part_is_never_packed_as_the_model() {
    let sandbox = with_models();
    // The second has no weights, and so shows nothing amiss by itself.
    for raw in ["first_part_vela.npz", "swapped_vela.npz"] {
        pack_raw(&sandbox, raw, "two_parts_vela.tflite").exits(1).says("cpu_operators: [GATHER]");
    }
    sandbox.fails("pack models/first_part_vela.npz -o raw.npub", 1).says("vela.missing-parts");
    assert!(!sandbox.path("raw.npub").exists());
}

#[test]
fn raw_output_that_cannot_be_checked_says_so() {
    let sandbox = with_models();
    sandbox.write("a", [0; 4]);
    for command in ["info", "verify", "pack -o raw.npub", "run -i a -i a --"] {
        sandbox
            .ok(&format!("{command} models/swapped_vela.npz"))
            .says("warning[vela.one-operator]");
    }
}

#[test]
fn stale_offsets_are_refused() {
    let sandbox = with_models();
    sandbox.write("x", [0; 128]);
    for command in ["verify", "pack -o twice.npub", "unpack -o twice", "run -i x --"] {
        sandbox.fails(&format!("{command} models/twice_vela.tflite"), 1).says("vela.stale-offsets");
    }
}

#[test]
fn real_files_from_a_second_pass_and_an_old_vela() {
    let Some(sandbox) = with_corpus("faults") else { return };
    assert_eq!(sandbox.codes("verify corpus/compiled_twice_vela.tflite"), ["vela.stale-offsets"]);
    let info = sandbox.json("pack corpus/vela_3.12_raw.npz -o m.npub");
    assert!(info["arena_bytes"].as_u64() >= info["inputs"][0]["bytes"].as_u64());
    sandbox.ok("verify m.npub");
}

#[test]
fn with_dedicated_sram_only_the_fast_scratch_must_fit() {
    let sandbox = with_models();
    sandbox.ok("pack models/u65_vela.tflite -o u65.npub");
    for file in ["models/u65_vela.tflite", "u65.npub"] {
        let info = sandbox.json(&format!("info {file}"));
        let memories: Value =
            (0..3).map(|index| info["regions"][index]["memory"].clone()).collect();
        assert_eq!(memories, json!(["flash", "dram", "sram"]));
        assert_eq!(json!([info["sram_bytes"], info["dram_bytes"]]), json!([496, 128]));
        sandbox.ok(&format!("verify {file} --sram 496"));
        sandbox.fails(&format!("verify {file} --sram 495"), 1).says("fast scratch needs 496");
    }
    let shared = sandbox.json("info m.npub");
    assert_eq!(
        json!([shared["sram_bytes"], shared["dram_bytes"]]),
        json!([shared["arena_bytes"], 0])
    );
}

#[test]
fn a_real_model_fits_the_sram_that_vela_reports() {
    let Some(sandbox) = with_corpus("ethos-u/compiled/u65-256-dedicated-sram") else { return };
    sandbox.ok("verify corpus/vww_vela.tflite --sram 73K");
    sandbox.fails("verify corpus/vww_vela.tflite --sram 72K", 1).says("74480 bytes");
}

#[test]
fn an_empty_batch_is_not_as_expected() {
    let sandbox = Sandbox::packed();
    sandbox.write("none.npy", npy("|i1", &[0, 1, 16, 16, 1], &[]));
    sandbox.write("nothing.npy", npy("|i1", &[0, 1, 4], &[]));
    sandbox.fails("run m.npub -i none.npy --expect nothing.npy", 1).says("nothing was compared");
}

#[test]
fn a_flag_for_another_format_gets_a_note() {
    let sandbox = Sandbox::packed();
    sandbox.ok("extract m.neff -o bare");
    for line in [
        "verify m.neff m.npub --sram 1M",
        "verify m.neff m.npub --container-only --target ra8p1",
        "verify m.neff --hash-only --allow-legacy",
        "verify m.npub m.neff --runtime-features 0",
        "verify m.npub --allow-legacy",
        "verify m.npub m.neff --metaneff bare/m.metaneff",
        "disasm m.neff --operations",
        "disasm m.npub --engine pe",
        "disasm m.npub --stats",
        "strip m.npub --no-compress -o copy.npub",
    ] {
        sandbox.ok(line).says("note[option.unused]");
    }
    assert!(sandbox.codes("verify m.npub --sram 1M --target ra8p1").is_empty());
    let mut verify = sandbox.command("verify m.npub --json");
    let verdict = Outcome::of(verify.env("NEURON_RT_ALLOW_LEGACY_NEFF", "1")).exits(0).lines();
    assert_eq!(verdict[0]["findings"], json!([]));
}

#[test]
fn a_damaged_blob_is_described_but_not_used() {
    let sandbox = Sandbox::packed();
    let blob = sandbox.read("m.npub");
    let sound = sandbox.json("info m.npub");
    let damages = [
        (flipped(blob.clone(), blob.len() - 1), "npu1.checksum"),
        (flipped(blob.clone(), 8), "npu1.length"),
        (flipped(blob.clone(), 15), "npu1.region-table"),
        (flipped(blob.clone(), 16), "npu1.header"),
        (blob[..blob.len() - 100].to_vec(), "npu1.length"),
    ];
    for (bytes, code) in damages {
        sandbox.write("bad.npub", &bytes);
        let answer = |command| {
            sandbox.fails(&format!("{command} bad.npub --json"), 1).says(code).lines().remove(0)
        };
        let info = answer("info");
        assert_eq!((&info["inputs"], &info["regions"]), (&sound["inputs"], &sound["regions"]));
        assert_eq!(info["fingerprint"], Value::Null);
        assert_eq!(answer("size")["stored"]["total_bytes"], bytes.len());
        assert_eq!(answer("disasm")["streams"], sandbox.json("disasm m.npub")["streams"]);
        assert_eq!(sandbox.codes("verify bad.npub"), [code]);
        for command in ["run -i shapes/images.npy --", "unpack -o x", "strip -o x", "diff m.npub"] {
            sandbox.fails(&format!("{command} bad.npub"), 1).says(code);
        }
        sandbox.fails("pack bad.npub -o x.npub", 1).says(code);
    }
}

#[test]
fn a_report_reads_its_input_once() {
    let sandbox = Sandbox::packed();
    for name in ["m.neff", "m.npub", "shapes/shapes_vela.tflite"] {
        let context = Context::default();
        let model = OpenOptions::new().context(context.clone()).open(sandbox.path(name));
        model.unwrap().report().unwrap();
        let read = context.bytes_read.load(std::sync::atomic::Ordering::Relaxed);
        assert_eq!(read, sandbox.read(name).len() as u64, "{name}");
    }
}
