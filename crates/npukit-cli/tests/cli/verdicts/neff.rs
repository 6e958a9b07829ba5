//! Deadlocks, races, unwritten memory and NaN.

use neff::metaneff::MetaNeff;
use serde_json::json;

use super::floats;
use crate::neff_rules::npy;
use crate::run_neff::{array, edited, softmax};
use crate::support::{Sandbox, with_corpus};
use crate::wrappers::zip;

#[test]
fn plain_verify_fails_a_deadlock_a_race_and_an_operand_out_of_bounds() {
    for (engine, from, to, code) in [
        ("sp", "$S[11]>=1", "$S[11]>=999", "neff.deadlock"),
        ("act", "$S[5]>=1", "", "neff.race"),
        ("sp", "$S[11]>=1", "", "neff.race"),
        ("dve", "dst=sb0+0x80", "dst=sb0+0x3fff0", "neff.memory-bounds"),
    ] {
        let sandbox = edited(engine, from, to);
        let verdict = sandbox.run("verify --json s.neff").exits(1).lines().remove(0);
        assert!(verdict["findings"][0]["code"] == code && verdict["proved"] == false, "{verdict}");
        sandbox.ok("verify s.neff --load-only").says("s.neff: ok; not checked: deadlock, races");
        sandbox.fails("run s.neff --random 1 -o out", 1).says(code);
        sandbox.run("report s.neff -o page.html");
        assert!(sandbox.text("page.html").contains(">failed, "), "{code}");
    }
    assert_eq!(softmax().json("verify s.neff")["proved"], true);
}

#[test]
fn what_is_not_proved_stands_on_the_verdicts_line_and_fails_if_it_was_asked_for() {
    let sandbox = edited("act", "$S[5]>=1", "$S[5]==1");
    sandbox.ok("verify s.neff").says("s.neff: ok; not proved: npukit cannot follow the wait mode");
    assert!(sandbox.json("verify s.neff")["not_proved"].as_str().unwrap().contains("wait mode"));
    sandbox.run("verify s.neff --prove").exits(1).says("error[neff.unproved]");
    sandbox.ok("report s.neff -o page.html");
    assert!(sandbox.text("page.html").contains("not proved: "));
}

#[test]
fn a_program_past_the_memory_limit_is_not_proved() {
    let sandbox = edited("pe", "; This", &("NOP\n".repeat(20_000) + ";"));
    let verify = "verify s.neff --max-neff-memory 1M";
    sandbox.ok(verify).says("ok; not proved: ").says("memory limit");
    sandbox.run(&format!("{verify} --prove")).exits(1);
}

#[test]
fn what_is_left_out_is_named_and_does_not_fail_a_proof() {
    let sandbox = Sandbox::packed();
    sandbox.ok("verify m.neff --prove").says("out-of-bounds operands; not checked: collectives");
    assert_eq!(sandbox.json("verify m.neff")["not_checked"], json!(["collectives"]));
    sandbox.ok("verify m.npub --hash-only").says("ok; not checked: all but the checksum");
}

#[test]
fn unwritten_memory_in_an_output_fails_the_run_and_leaves_no_outputs() {
    let sandbox = edited("dve", "imm0=0xc8 channels=8", "imm0=0xc8 channels=7");
    sandbox
        .fails("run s.neff -i softmax -o out", 1)
        .says("error[run.unwritten]")
        .says("sp slot 1 (PSEUDO_DMA_TRIGGER) reads byte 0x80 of SBUF in partition 7");
    sandbox.run("run s.neff -i softmax --trace t").exits(1);
    assert!(!sandbox.tree("t").is_empty());
    sandbox.ok("run s.neff -i softmax -o out --allow run.unwritten");
    assert_eq!(
        array(&sandbox, "out/probabilities.npy").values().filter(|value| value.is_nan()).count(),
        16
    );
}

#[test]
fn any_nan_in_an_output_is_found() {
    let sandbox = softmax();
    let row_three_as = |value: f32| {
        floats(&[8, 16], (0..128).map(move |at| if at / 16 == 3 { value } else { 1.0 }))
    };
    sandbox.write("masked.npy", row_three_as(f32::NEG_INFINITY));
    sandbox
        .run("run s.neff -i masked.npy --find-nan")
        .exits(1)
        .says("act slot 0 (ACTIVATE) makes NaN in element 0 of channel 3, from -inf and inf");
    sandbox.write("nan.npy", row_three_as(f32::NAN));
    sandbox.run("run s.neff -i nan.npy --find-nan").exits(1).says("logits has 16 NaN");
    sandbox.ok("run s.neff -i softmax --find-nan").says("no output has a NaN");
}

#[test]
fn each_element_can_be_held_to_its_own_value() {
    let sandbox = softmax();
    let right = array(&sandbox, "softmax/probabilities.npy");
    let small_as_zero = right.values().map(|value| if value < 0.01 { 0.0 } else { value as f32 });
    sandbox.write("want.npy", floats(&[8, 16], small_as_zero));
    let run = |flags: &str| sandbox.run(&format!("run s.neff -i softmax --expect {flags}"));
    run("want.npy --tolerance 2e-2").exits(0);
    let mismatch = run("want.npy --rtol 2e-2").exits(1).says("run.mismatch");
    assert!(!mismatch.stderr.contains("TensorFlow"));
    run("want.npy --rtol 2e-2 --atol 0.01").exits(0).says("within rtol 0.02 and atol 0.01");
    run("want.npy --atol 0.001").exits(1);
    run("softmax --rtol 1e-5").exits(0);
    run("softmax --atol=-1").exits(2);
    sandbox.run("run s.neff -i softmax --rtol 1").exits(2).says("needs expected outputs");

    sandbox.write("nan.npy", floats(&[8, 16], [f32::NAN; 128]));
    sandbox.run("run s.neff -i nan.npy --expect nan.npy --rtol 1").exits(1);
}

#[test]
fn a_float_that_overflows_its_input_is_an_error() {
    let sandbox = softmax();
    sandbox.write("huge.npy", npy("<f8", &[8, 16], &[1e39_f64.to_le_bytes(); 128].concat()));
    sandbox.fails("run s.neff -i huge.npy -o out", 1).says("1e39 overflows float32");
    sandbox.write(
        "masked.npy",
        npy("<f8", &[8, 16], &[f64::NEG_INFINITY.to_le_bytes(); 128].concat()),
    );
    sandbox.ok("run s.neff -i masked.npy").says("float64 values, rounded to float32");
}

#[test]
fn a_constant_may_shrink_as_far_as_gzip_goes() {
    let sandbox = softmax();
    let bytes = 48 << 20;
    sandbox.write("softmax/sg00/mask.npy", npy("|u1", &[bytes], &vec![0; bytes as usize]));
    sandbox.edit("softmax/sg00/def.json", |definition| {
        definition["var"]["mask"] =
            json!({"type": "file", "var_id": 3, "size": bytes, "file_name": "mask.npy"});
    });
    sandbox.ok("pack softmax -o s.neff");
    sandbox.ok("verify s.neff --max-expansion 10");
}

#[test]
fn more_replica_groups_than_the_runtime_allows_get_a_warning() {
    for (count, on_2_31, on_any) in [(12, 0, 0), (13, 1, 0), (17, 1, 1)] {
        let sandbox = Sandbox::new();
        sandbox.edit("allreduce/sg00/def.json", |definition| {
            definition["replica_groups"] = json!(vec![[[0, 1]]; count]);
        });
        sandbox.ok("pack allreduce -o m.neff");
        assert_eq!(
            sandbox.codes("verify m.neff --runtime 2.31"),
            vec!["neff.group-count"; on_2_31]
        );
        assert_eq!(sandbox.codes("verify m.neff"), vec!["neff.group-count"; on_any]);
    }
}

#[test]
fn a_frameworks_file_fails_if_its_metaneff_gives_a_tensor_another_size() {
    let sandbox = softmax();
    sandbox.ok("extract s.neff -o bare");
    let save_with = |change: fn(&mut MetaNeff)| {
        let mut metaneff = MetaNeff::parse(&sandbox.read("bare/s.metaneff")).unwrap();
        change(&mut metaneff);
        let string = |bytes: Vec<u8>| {
            [b"X", &(bytes.len() as u32).to_le_bytes()[..], &bytes, b"q\x01"].concat()
        };
        let pickle =
            [b"\x80\x02(".into(), string(sandbox.read("s.neff")), string(metaneff.to_bytes())];
        sandbox.write("s.pt", zip(&[("model/data.pkl", &pickle.concat())]));
    };
    save_with(|metaneff| metaneff.input_tensors[0].shape[0] += 1);
    sandbox.run("verify s.pt").exits(1).says("error[metaneff.size]");
    save_with(|metaneff| metaneff.input_tensors[0].name = b"other".to_vec());
    sandbox.ok("verify s.pt").says("not checked: whether it fits its framework's file");
}

#[test]
fn every_real_neff_passes() {
    for part in ["neff", "llm"] {
        let Some(sandbox) = with_corpus(part) else { return };
        let verdicts = sandbox.ok("--json verify corpus --allow file.failed-compile").lines();
        assert!(verdicts.len() >= 4);
        for verdict in verdicts.iter().filter(|verdict| verdict["proved"] == false) {
            let reason = verdict["not_proved"].as_str().unwrap();
            assert!(reason.contains("Inf1") || reason.contains("barrier"), "{verdict}");
        }
    }
}

#[test]
fn the_recorded_cases_get_their_right_verdicts() {
    let Some(sandbox) = with_corpus("cases/neff") else { return };
    for name in ["harmless_gather", "harmless_spill", "causal_mask"] {
        assert!(sandbox.codes(&format!("verify --prove corpus/{name}.neff")).is_empty(), "{name}");
    }
    for (line, status, text) in [
        ("verify C/deadlock.neff", 1, "neff.deadlock"),
        ("verify C/race.neff", 1, "neff.race"),
        ("run C/race.neff -i C/logits.npy", 1, "neff.race"),
        ("run C/unwritten.neff -i C/logits.npy", 1, "sp slot 1 (PSEUDO_DMA_TRIGGER) reads"),
        ("run C/softmax.neff -i C/masked_row.npy --find-nan", 1, "from -inf and inf"),
        (
            "run C/softmax.neff -i C/logits.npy --expect C/want_small0.npy --rtol 2e-2",
            1,
            "75 of 128",
        ),
        ("verify C/ranks32.neff --target inf2.xlarg", 2, "the nearest is inf2.xlarge"),
        ("verify C/groups20.neff --runtime 2.31", 0, "warning[neff.group-count]"),
        (
            "run C/gather_transpose.neff -i C/logits.npy",
            1,
            "DMA_GATHER_TRANSPOSE, which is not supported",
        ),
        ("run C/output_names_collide.neff --random 1 -o out", 0, "h/0"),
        ("run C/output_names_collide.neff -i out --expect out", 0, "every output is as expected"),
    ] {
        sandbox.run(&line.replace("C/", "corpus/")).exits(status).says(text);
    }
    assert_eq!(array(&sandbox, "out/h_0.npy").shape(), [24, 16]);
    assert_eq!(array(&sandbox, "out/h_0-2.npy").shape(), [16, 8]);
}
