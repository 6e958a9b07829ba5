//! The library's `Model` and `Fleet`, as a Rust program uses them.

use std::io::{Cursor, sink};
use std::path::Path;
use std::sync::atomic::Ordering;

use neff::isa::Isa;
use neff::{Builder, Engine, SubgraphBuilder, Target};
use npukit::verify::Depth;
use npukit::{
    Action, Context, DType, DisassembleOptions, Error, Fleet, Keep, Limits, Model, OpenOptions,
    Policy, ProfileOptions, Source, Usage, VerifyOptions,
};

use crate::support::{ROOT, Sandbox, flipped, gzip};

fn with_softmax() -> Sandbox {
    let sandbox = Sandbox::packed();
    sandbox.copy(&Path::new(ROOT).join("examples/softmax"), "softmax");
    sandbox.ok("pack softmax -o softmax.neff");
    sandbox
}

/// The model, and how many times its file has been read so far.
fn watched(
    sandbox: &Sandbox,
    name: &str,
    options: OpenOptions,
) -> (Model, impl Fn() -> u64 + use<>) {
    let bytes_read = options.context.bytes_read.clone();
    let length = sandbox.read(name).len() as u64;
    let model = options.open(sandbox.path(name)).unwrap();
    (model, move || bytes_read.load(Ordering::Relaxed).div_ceil(length))
}

fn usage(error: Error) -> Usage {
    match error {
        Error::Usage(usage) => *usage,
        other => panic!("{other:?}"),
    }
}

#[test]
fn all_questions_together_read_a_neff_twice_and_any_other_model_once() {
    let sandbox = with_softmax();
    for (name, expected) in [("softmax.neff", 2), ("m.npub", 1), ("shapes/shapes_vela.tflite", 1)] {
        let (model, passes) = watched(&sandbox, name, OpenOptions::new());
        for _ in 0..2 {
            model.info().unwrap();
            model.size().unwrap();
            assert!(model.verify(VerifyOptions::new()).unwrap().ok);
            model.profile(ProfileOptions::new()).unwrap();
            model.disassemble(DisassembleOptions::new(), &mut sink()).unwrap();
            model.report().unwrap();
            model.clone().simulator().unwrap();
        }
        assert_eq!(passes(), expected, "{name}");
    }
}

#[test]
fn large_programs_are_read_on_first_use_and_with_the_constants() {
    let sandbox = Sandbox::new();
    let (_, nop) = Isa::NeuronCore.assemble("NOP", &[]).unwrap();
    let mut core = SubgraphBuilder::default();
    core.output("y", "uint8", &[1]);
    core.program(Engine::Sp, nop.repeat((33 << 20) / nop.len()));
    sandbox.write("long.neff", Builder::new(Target::Cayman).subgraph(core).build().unwrap());

    let context = Context::with_limits(Limits::new().expansion(1 << 20));
    let (model, passes) = watched(&sandbox, "long.neff", OpenOptions::new().context(context));
    model.info().unwrap();
    model.verify(VerifyOptions::new().load_only(true)).unwrap();
    assert_eq!(passes(), 1);
    model.verify(VerifyOptions::new()).unwrap();
    assert_eq!(passes(), 2);
    model.simulator().unwrap();
    assert_eq!(passes(), 2);
}

#[test]
fn a_model_answers_as_the_command_does() {
    let sandbox = with_softmax();
    sandbox.write("wrapped.neff.gz", gzip(&sandbox.read("softmax.neff")));
    sandbox.write("damaged.neff", flipped(sandbox.read("softmax.neff"), 1100));
    for name in ["softmax.neff", "wrapped.neff.gz", "damaged.neff", "m.npub"] {
        let path = sandbox.path(name);
        let model = npukit::open(&path).unwrap();
        let depths = [
            ("verify", Depth::Full),
            ("verify --hash-only", Depth::Hash),
            ("verify --container-only", Depth::Container),
            ("verify", Depth::Full),
        ];
        for (command, depth) in depths {
            let printed = sandbox.run(&format!("{command} --json {}", path.display())).lines();
            let verdict = model.verify(VerifyOptions::new().depth(depth)).unwrap();
            assert_eq!([serde_json::to_value(verdict).unwrap()], printed[..], "{command} {name}");
        }
    }
}

#[test]
fn a_file_that_changes_is_read_again() {
    let sandbox = with_softmax();
    let model = npukit::open(sandbox.path("softmax.neff")).unwrap();
    assert!(model.verify(VerifyOptions::new()).unwrap().ok);
    sandbox.write("softmax.neff", &sandbox.read("softmax.neff")[..1100]);
    assert!(!model.verify(VerifyOptions::new()).unwrap().ok);
}

#[test]
fn a_stream_answers_any_question_unless_its_copy_is_declined() {
    let bytes = with_softmax().read("softmax.neff");
    let stream = || Source::stream("piped", Cursor::new(bytes.clone()));
    let model = npukit::open(stream()).unwrap();
    assert_eq!(model.simulator().unwrap().inputs()[0].dtype, DType::Float32);

    let model = OpenOptions::new().keep(Keep::Manifests).copy(None).open(stream()).unwrap();
    let refusal = model.profile(ProfileOptions::new()).unwrap_err();
    assert_eq!(usage(refusal), Usage::ReadOnce { path: "piped".into() });
    assert!(model.info().is_ok());
}

#[test]
fn output_spares_a_file_that_was_read_before_the_question() {
    let sandbox = with_softmax();
    let path = sandbox.path("softmax.neff");
    let before = sandbox.read("softmax.neff");
    let refusal = npukit::open(&path).unwrap().write_report(&path).unwrap_err();
    assert_eq!(usage(refusal), Usage::ReplacesInput { path });
    assert_eq!(sandbox.read("softmax.neff"), before);
}

#[test]
fn what_is_no_model_has_a_verdict_that_a_policy_weighs() {
    let failed = || Source::bytes("model.neff", *b"ERROR");
    assert!(matches!(npukit::open(failed()), Err(Error::Refused(_))));

    let [model] = &npukit::scan(failed()).unwrap()[..] else { panic!() };
    assert!(matches!(model.info(), Err(Error::Refused(_))));
    assert!(!model.verify(VerifyOptions::new()).unwrap().ok);
    let policy = Policy::new(["file.failed-compile"], [""; 0]).unwrap();
    let verdict = model.verify(VerifyOptions::new().policy(policy)).unwrap();
    assert_eq!((verdict.ok, verdict.not_checked), (true, vec!["the rest of the file".into()]));
}

#[test]
fn errors_carry_their_values() {
    let sandbox = Sandbox::packed();
    let missing = sandbox.path("missing.neff");
    let Err(Error::Io { action, .. }) = npukit::open(&missing) else { panic!() };
    assert_eq!(action, Action::Read(missing));

    let two = Source::bytes("two.bin", [vec![0; 2], sandbox.read("m.neff").repeat(2)].concat());
    assert_eq!(
        usage(npukit::open(two).unwrap_err()),
        Usage::SeveralModels { path: "two.bin".into(), count: 2 }
    );

    let neff = npukit::open(sandbox.path("m.neff")).unwrap();
    let refusal = neff.verify(VerifyOptions::new().sram(1024)).unwrap_err();
    assert_eq!(usage(refusal), Usage::CheckNotMade { check: "the size of SRAM" });
}

#[test]
fn a_fleet_names_duplicates_in_the_order_of_its_files() {
    let sandbox = with_softmax();
    for (copy, of) in [("a", "m.neff"), ("b", "softmax.neff"), ("c", "m.neff")] {
        sandbox.write(&format!("cache/{copy}.neff"), sandbox.read(of));
    }
    let mut originals = Vec::new();
    let total = Fleet::new([sandbox.path("cache")], &Context::default()).size(|size| {
        originals.push(size?.duplicate_of);
        Ok(())
    });
    let first = sandbox.path("cache/a.neff").display().to_string();
    assert_eq!(originals, [None, None, Some(first)]);
    assert_eq!(total.unwrap().duplicates, 1);
}
