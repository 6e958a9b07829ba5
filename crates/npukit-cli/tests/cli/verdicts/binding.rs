//! Which file goes to which input, and the inputs that are made up.

use neff::isa::Isa;
use neff::manifest::Descriptor;
use neff::{Builder, Engine, SubgraphBuilder, Target};

use crate::neff_rules::npy;
use crate::run_neff::array;
use crate::support::Sandbox;
use crate::wrappers::zip;

/// With `m.neff`, which copies each of `inputs` to the output at the same position; and for each
/// input a `NAME.npy` that is filled with that position.
fn copier(inputs: &[&str], outputs: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut core = SubgraphBuilder::default();
    let mut copies = Vec::new();
    for (position, (&input, &output)) in inputs.iter().zip(outputs).enumerate() {
        core.input(input, "uint8", &[4]);
        core.output(output, "uint8", &[4]);
        copies.push(Descriptor::copy((input, 0), (output, 0), 4));
        sandbox.write(&format!("{input}.npy"), npy("|u1", &[4], &[position as u8; 4]));
    }
    core.queue("copy", "data", Engine::Sp);
    core.block(Engine::Sp, "copy", copies);
    let (_, program) =
        Isa::NeuronCore.assemble("PSEUDO_DMA_TRIGGER copy\nNOP $S[8]>=1", &[]).unwrap();
    core.program(Engine::Sp, program);
    sandbox.write("m.neff", Builder::new(Target::Sunda).subgraph(core).build().unwrap());
    sandbox
}

/// The first byte of each output, after a run with the given inputs.
fn results(sandbox: &Sandbox, inputs: &str) -> Vec<u8> {
    sandbox.ok(&format!("run m.neff -i {inputs} -o out --force"));
    sandbox
        .tree("out")
        .keys()
        .map(|name| array(sandbox, &format!("out/{name}")).data()[0])
        .collect()
}

#[test]
fn a_file_goes_to_the_input_of_its_name() {
    let sandbox = copier(&["q", "k", "v"], &["a", "b", "c"]);
    sandbox.write("saved/Q.NPY", sandbox.read("q.npy"));
    sandbox.write("x.npy", sandbox.read("k.npy"));
    let arrays = ["v.npy", "q.npy", "k.npy"].map(|name| (name, sandbox.read(name)));
    sandbox.write("all.npz", zip(&arrays.each_ref().map(|(name, file)| (*name, &file[..]))));
    for inputs in ["q.npy k.npy v.npy", "v.npy saved/Q.NPY k.npy", "q.npy x.npy v.npy", "all.npz"] {
        assert_eq!(results(&sandbox, inputs), [0, 1, 2], "{inputs}");
    }
    assert_eq!(results(&sandbox, "q=k.npy k=all.npz#q v.npy"), [1, 0, 2]);
    sandbox.ok("run m.neff -i all.npz -o right");
    sandbox.ok("run m.neff -i all.npz --expect right/c.npy right/a.npy right/b.npy");
}

#[test]
fn an_order_that_would_be_a_guess_is_refused() {
    let sandbox = copier(&["q", "k", "v"], &["a", "b", "c"]);
    sandbox.write("x.npy", sandbox.read("q.npy"));
    sandbox.write("y.npy", sandbox.read("k.npy"));
    for arguments in ["-i x.npy y.npy v.npy", "-i x.npy --random 1", "--random 1 --expect x.npy"] {
        sandbox.fails(&format!("run m.neff {arguments} -o out"), 2).says("NAME=FILE");
    }
}

#[test]
fn numbered_inputs_keep_their_natural_order() {
    let sandbox = copier(&["input1", "input2", "input10"], &["a", "b", "c"]);
    for (name, from) in [("x", "input1"), ("y", "input2"), ("z", "input10"), ("input3", "input10")]
    {
        sandbox.write(&format!("{name}.npy"), sandbox.read(&format!("{from}.npy")));
    }
    assert_eq!(results(&sandbox, "x.npy y.npy z.npy"), [0, 1, 2]);
    assert_eq!(results(&sandbox, "input1.npy input10.npy input2.npy"), [0, 1, 2]);
    // These are numbered otherwise than the inputs, so their order is what counts.
    assert_eq!(results(&sandbox, "input2.npy input3.npy input1.npy"), [1, 2, 0]);
}

#[test]
fn a_files_name_holds_no_control_character_and_is_its_outputs_alone() {
    let sandbox = copier(&["x", "y", "z"], &["h/0", "h_0", "\u{1b}[2J\n"]);
    sandbox.ok("run m.neff -i . -o out");
    assert!(sandbox.tree("out").keys().eq(["_[2J_.npy", "h_0-2.npy", "h_0.npy"]));
    sandbox.ok("run m.neff -i . --expect out").says("every output is as expected");
}

#[test]
fn inputs_that_are_made_up_are_named_and_saved() {
    let sandbox = copier(&["q", "k", "v"], &["a", "b", "c"]);
    sandbox.ok("run m.neff -i k.npy --random 7 -o out").says("q, v: made up from seed 7");
    assert!(sandbox.tree("out").keys().eq(["a.npy", "b.npy", "c.npy", "q.npy", "v.npy"]));
    sandbox.ok("run m.neff -i k.npy out --expect out");

    sandbox
        .ok("run shapes/shapes_vela.tflite --random 7 -o own")
        .says("image: made up from seed 7");
    sandbox.ok("run shapes/shapes_vela.tflite -i own --expect own").says("own/input0.npy");
}

#[test]
fn one_seed_gives_a_model_with_float_ends_and_its_blob_the_same_input() {
    let sandbox = Sandbox::new();
    sandbox.write("m.tflite", include_bytes!("../../models/float_ends_vela.tflite"));
    sandbox.ok("pack m.tflite -o m.npub");
    sandbox.write("source.tflite", include_bytes!("../../models/float_ends.tflite"));
    sandbox.ok("run source.tflite --on-cpu --random 3 -o model");
    sandbox.ok("run m.npub --random 3 --dequantize -o blob");
    assert_eq!(sandbox.read("model/output0.npy"), sandbox.read("blob/output0.npy"));
}

#[test]
fn a_run_never_writes_over_what_it_compares_with() {
    let sandbox = Sandbox::packed();
    sandbox.ok("run m.npub --random 1 -o out --trace good");
    sandbox.fails("run m.npub --random 2 --expect out/output0.npy -o out -f", 2);
    sandbox.fails("run m.npub --random 2 --reference good --trace good -f", 2);
    sandbox.fails("run m.npub --random 2 --reference out --trace ./out -f", 2);

    let sandbox = copier(&["x"], &["y"]);
    sandbox.ok("run m.neff -i x.npy -o out");
    sandbox.fails("run m.neff --random 1 --expect out -o out -f", 2);
}
