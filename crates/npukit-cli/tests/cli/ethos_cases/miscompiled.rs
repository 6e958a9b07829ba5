//! Streams that are well formed and compute the wrong thing, and right ones that resemble them.

use ethosu::command::Opcode;

use super::{commands, find, sandbox, with_cases, with_parameters};
use crate::support::{Sandbox, patched, with_corpus};

#[track_caller]
fn assert_is_refused(sandbox: &Sandbox, model: &str, code: &str) {
    let error = format!("error[{code}]");
    sandbox.fails(&format!("verify {model}"), 1).says(&error);
    sandbox.fails(&format!("pack {model} -o m.npub"), 1).says(&error);
    sandbox.fails(&format!("run {model} --random 1"), 1).says(&error);
}

/// As a program, as one delegate of it, as that delegate's data, in firmware, and as a folder.
#[track_caller]
fn assert_is_refused_in_every_form(sandbox: &Sandbox, program: &str) {
    const LAST_BLOCK_BYTES: usize = 32;
    let bytes = sandbox.read(program);
    let start = find(&bytes, b"vela_bin_stream");
    let end = find(&bytes, b"vela_end_stream") + LAST_BLOCK_BYTES;
    sandbox.write("data.bin", &bytes[start..end]);
    sandbox.write("flash.bin", [&[0xFF; 64][..], &bytes].concat());
    for model in [program, &format!("{program}#delegate0"), "data.bin", "flash.bin"] {
        assert_is_refused(sandbox, model, "stream.unread-input");
    }
    for (number, model) in [program, "data.bin"].into_iter().enumerate() {
        let folder = format!("{program}.{number}");
        sandbox.ok(&format!("unpack {model} -o {folder}"));
        sandbox.fails(&format!("pack {folder} -o m.npub"), 1).says("error[stream.unread-input]");
    }
}

#[test]
fn a_delegate_that_ignores_an_input_is_refused() {
    let sandbox = sandbox();
    // The second operand's address becomes the first's.
    let file = sandbox.read("subtract.pte");
    let first = commands(&file, Opcode::IfmBase0)[0].payload.unwrap();
    let second = commands(&file, Opcode::Ifm2Base0)[0].offset + 4;
    sandbox.write("same.pte", patched(file, second, &first.to_le_bytes()));
    assert_is_refused_in_every_form(&sandbox, "same.pte");
}

#[test]
fn a_delegate_that_crops_its_input_is_sound() {
    let sandbox = sandbox();
    assert_eq!(sandbox.codes("verify crop.pte"), [""; 0]);
    sandbox.ok("pack crop.pte -o m.npub").says("reads 64 of the 128 bytes");
    sandbox.ok("run m.npub --random 1");
}

#[test]
fn the_linear_layers_of_vela_5_1_are_refused() {
    let Some(sandbox) = with_corpus("ethos-u/pte/miscompiled") else { return };
    for target in ["ethos-u55-128", "ethos-u85-256"] {
        let program = format!("corpus/{target}/mlp_int16.pte");
        assert_is_refused_in_every_form(&sandbox, &program);

        let bytes = sandbox.read(&program);
        sandbox.write("payload.bin", &bytes[find(&bytes, b"COP1")..]);
        sandbox.fails("verify payload.bin", 1).says("never reads 160 of the 320 bytes");
    }
}

fn with_wide_sum() -> Sandbox {
    const ACCUMULATORS_OF_48_BITS: u16 = 1;
    let sandbox = sandbox();
    let sound = sandbox.read("sum16_vela.tflite");
    let wide = with_parameters(sound, Opcode::AccFormat, |format| format | ACCUMULATORS_OF_48_BITS);
    sandbox.write("wide.tflite", wide);
    sandbox
}

#[test]
fn a_sum_of_int16_in_wide_accumulators_is_refused() {
    let sandbox = with_wide_sum();
    assert_eq!(sandbox.codes("verify sum16_vela.tflite"), [""; 0]);
    assert_is_refused(&sandbox, "wide.tflite", "stream.wide-sum");
}

#[test]
fn the_library_gives_no_result_for_a_miscompiled_model() {
    let sandbox = with_wide_sum();
    let run = |name: &str| {
        let mut simulator = npukit::open(sandbox.path(name))?.simulator()?;
        simulator.run(&[npukit::Array::new(npukit::DType::Int16, vec![1, 1, 4, 16], vec![0; 128])?])
    };
    assert!(run("sum16_vela.tflite").is_ok());
    assert!(run("wide.tflite").unwrap_err().to_string().contains("48-bit accumulators"));
}

#[test]
fn the_sum_of_vela_5_0_is_refused_and_that_of_5_2_is_right() {
    let Some(sandbox) = with_cases() else { return };
    assert_is_refused(&sandbox, "corpus/sum16_u85_vela500.npz", "stream.wide-sum");
    sandbox.ok("verify corpus/sum16_u85_vela520.npz");
    sandbox.ok(
        "run corpus/sum16_u85_vela520.npz -i corpus/sum16_in.npy --expect corpus/sum16_want.npy",
    );
}
