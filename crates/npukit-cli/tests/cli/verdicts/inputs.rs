//! How an Ethos-U model's inputs and expected outputs are read.

use super::floats;
use crate::neff_rules::npy;
use crate::run_neff::array;
use crate::support::{Sandbox, with_corpus};
use crate::wrappers::zip;

/// The example's first image as a camera would give it; and in `scores`, its right result.
fn frame(sandbox: &Sandbox) -> Vec<u8> {
    sandbox.write("scores", &array(sandbox, "shapes/scores.npy").data()[..4]);
    array(sandbox, "shapes/images.npy").data()[..256].iter().map(|byte| byte ^ 0x80).collect()
}

fn c_array(declared: &str, values: impl Iterator<Item = i32>) -> String {
    let values = Vec::from_iter(values.map(|value| value.to_string()));
    format!("const {declared} x[] = {{{}}};", values.join(", "))
}

#[test]
fn bytes_are_the_tensors_own_unless_they_are_called_pixels() {
    let sandbox = Sandbox::packed();
    let frame = frame(&sandbox);
    sandbox.write("frame.bin", &frame);
    sandbox.write("frame.h", c_array("uint8_t", frame.iter().copied().map(i32::from)));
    sandbox.write("wide.h", c_array("int", frame.iter().copied().map(i32::from)));
    sandbox.write("frame.npy", npy("|u1", &[16, 16, 1], &frame));
    for file in ["frame.bin", "frame.h"] {
        let plain = sandbox.ok(&format!("run m.npub -i {file}"));
        assert_eq!(plain.says("the tensor's own bytes, int8; --pixels").stderr, "");
    }
    sandbox.fails("run m.npub -i frame.npy", 1).says("--pixels");
    sandbox.fails("run m.npub -i wide.h", 1).says("is no int8");
    for file in ["frame.bin", "frame.h", "wide.h", "frame.npy", "frame.npy --pixel-range 0,1"] {
        sandbox.ok(&format!("run m.npub --pixels --expect scores -i {file}")).says("pixel values");
    }
    assert_eq!(sandbox.json("run m.npub -i frame.bin --pixels")["inputs"][0]["form"], "pixels");
}

#[test]
fn no_guess_is_made_at_the_sign_of_bytes() {
    let sandbox = Sandbox::packed();
    // It is smooth only as uint8.
    sandbox.write("in", Vec::from_iter((0..256).map(|at| 70 + 8 * (at % 16) as u8)));
    assert!(sandbox.codes("run m.npub -i in").is_empty());
}

#[test]
fn a_c_array_with_an_integer_for_each_element_gives_those_values() {
    let sandbox = Sandbox::packed();
    let stored = Vec::from_iter(frame(&sandbox).into_iter().map(|pixel| i32::from(pixel) - 128));
    for declared in ["int8_t", "short", "int", "int64_t"] {
        sandbox.write("x.h", c_array(declared, stored.iter().copied()));
        sandbox.ok("run m.npub -i x.h --expect scores");
    }
}

#[test]
fn an_npz_gives_its_arrays() {
    let sandbox = Sandbox::packed();
    let [images, scores] =
        ["images", "scores"].map(|name| sandbox.read(&format!("shapes/{name}.npy")));
    sandbox.write("one.npz", zip(&[("arr_0.npy", &images)]));
    sandbox.write("both.npz", zip(&[("scores.npy", &scores), ("image.npy", &images)]));
    sandbox.write("other.npz", zip(&[("x.npy", &images), ("y.npy", &scores)]));
    for files in [
        "one.npz --expect both.npz",
        "both.npz --expect both.npz",
        "other.npz#x --expect other.npz#y",
    ] {
        sandbox.ok(&format!("run m.npub -i {files}")).says("every output is as expected");
    }
    sandbox.fails("run m.npub -i other.npz", 2).says("other.npz#y");
    sandbox.write("cut.npz", &sandbox.read("one.npz")[..256]);
    sandbox.fails("run m.npub -i cut.npz", 1).says("the .npz is damaged");
    sandbox.write("large.npz", zip(&[("x.npy", &vec![0; 2 << 20])]));
    sandbox.fails("run m.npub -i large.npz --max-simulator-memory 1M", 1).says("its arrays pass");
}

#[test]
fn floats_that_mostly_saturate_or_vanish_are_an_error() {
    let sandbox = Sandbox::packed();
    let run = |value: fn(f32) -> f32| {
        sandbox.write("in.npy", floats(&[16, 16, 1], (0..256).map(|at| value(at as f32))));
        (sandbox.run("run m.npub -i in.npy").status, sandbox.codes("run m.npub -i in.npy").concat())
    };
    assert_eq!(run(|at| at / 255.0), (0, "".into()));
    assert_eq!(run(|at| at / 220.0), (0, "run.suspect-input".into()));
    assert_eq!(run(|at| at / 65536.0), (1, "run.input-range".into()));
    // A stroke on black.
    assert_eq!(run(|at| if at < 40.0 { 255.0 } else { 0.0 }), (1, "run.input-range".into()));
    assert_eq!(run(|at| at), (1, "run.input-range".into()));
    sandbox.fails("run m.npub -i in.npy -o out", 1).says("they run from 0 to 255");
    sandbox.ok("run m.npub -i in.npy --allow run.input-range").says("quantised to int8");
}

#[test]
fn an_expected_value_that_the_output_cannot_hold_is_a_mismatch() {
    let sandbox = Sandbox::packed();
    sandbox.ok("run m.npub -i shapes/images.npy --dequantize -o out");
    let scores = array(&sandbox, "out/output0.npy");
    let expect = |highest: f32, lowest: f32| {
        let ends = scores.values().map(|score| match score as f32 {
            0.0 => lowest,
            0.996.. => highest,
            score => score,
        });
        sandbox.write("want.npy", floats(scores.shape(), ends));
        sandbox.run("run m.npub -i shapes/images.npy --expect want.npy")
    };
    expect(1.0, 0.0).exits(0);
    expect(1000.0, 0.0).exits(1).says("outside the output's range");
    expect(1.0, -50.0).exits(1);
}

#[test]
fn the_recorded_cases_are_read_rightly() {
    let Some(sandbox) = with_corpus("cases/inputs") else { return };
    let line = |arguments: &str| {
        format!("run corpus/shapes.npub --labels corpus/labels.txt -i corpus/{arguments}")
    };
    for (arguments, status, text) in [
        ("cut.jpg", 1, "run.picture"),
        ("whole.jpg", 0, "top    [3] cross"),
        ("mixed_formats", 0, "24 of 24 pictures"),
        ("alpha_only.png", 0, "laid on black"),
        ("alpha_only.png", 0, "top    [3] cross"),
        ("in_u8pix.h", 0, "the tensor's own bytes"),
        ("in_u8pix.h --pixels", 0, "top    [0] ring"),
        ("in.npz", 0, "int8[100, 1, 4]"),
        ("images.npy --expect corpus/wild_expect.npy", 1, "run.mismatch"),
    ] {
        sandbox.run(&line(arguments)).exits(status).says(text);
    }
    let [wide, narrow] = ["in_pos_int.h", "in_pos_int8_t.h"].map(|file| sandbox.json(&line(file)));
    assert_eq!(wide["outputs"], narrow["outputs"]);
    sandbox.ok("run corpus/grey_u8.tflite --on-cpu -i corpus/rgb.png -o grey");
    assert_eq!(array(&sandbox, "grey/output0.npy").data()[..3], [76, 150, 29]);
}
