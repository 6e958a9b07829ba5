//! CPU operators at the edges of what the reference kernels define.

use super::{sandbox, vectors, with_cases};
use crate::support::Sandbox;

const WITHOUT_A_RIGHT_RESULT: [(&str, &str); 4] = [
    ("concat8_scales", "differ in scale"),
    ("conv_weights_zp", "weights have a zero point"),
    ("fc_sparse", "is sparse"),
    ("bmm8_to32", "takes int8 and gives int32"),
];

#[track_caller]
fn assert_give_their_vectors(sandbox: &Sandbox, names: &[&str]) {
    for name in names {
        sandbox.ok(&format!("run {name}.tflite --on-cpu {}", vectors(name)));
    }
}

#[track_caller]
fn assert_are_refused(sandbox: &Sandbox, folder: &str) {
    for (name, reason) in WITHOUT_A_RIGHT_RESULT {
        let line = format!("run {folder}/{name}.tflite --on-cpu --random 1");
        sandbox.fails(&line, 1).says("run.unsupported-operator").says(reason);
    }
}

#[test]
fn int16_with_no_bias_sums_in_64_bits_unless_its_options_say_32() {
    let names = ["fc16_no_bias", "fc16_narrow_sums", "conv16_no_bias", "conv16_narrow_sums"];
    assert_give_their_vectors(&sandbox(), &names);
}

#[test]
fn int32_wraps() {
    let names = ["add_int32", "sub_int32", "mul_int32", "squared_difference_int32"];
    assert_give_their_vectors(&sandbox(), &names);
}

#[test]
fn a_relu6_of_uint8_rescales() {
    assert_give_their_vectors(&sandbox(), &["relu6_uint8"]);
}

#[test]
fn what_has_no_right_result_is_refused() {
    assert_are_refused(&sandbox(), ".");
}

#[test]
fn the_cases_of_the_corpus() {
    let Some(sandbox) = with_cases() else { return };
    let names = [
        "corpus/fc16_nobias",
        "corpus/fc16_nobias_overflow",
        "corpus/mul_int32_overflow",
        "corpus/relu6_uint8_rescale",
    ];
    assert_give_their_vectors(&sandbox, &names);
    assert_are_refused(&sandbox, "corpus");
}
