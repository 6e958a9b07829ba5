//! Models in the forms that firmware builds make of them.

use std::process::Command;

use super::copy_model;
use crate::shipped::c_array;
use crate::shipped::firmware::s_records;
use crate::support::{Outcome, ROOT, Sandbox, with_corpus};

const SHAPES: &str = "shapes/shapes_vela.tflite";
const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";

fn assert_is_shapes(sandbox: &Sandbox, file: &str) {
    let fingerprint = |file| sandbox.json(&format!("info {file}"))["fingerprint"].take();
    assert_eq!(fingerprint(file), fingerprint(SHAPES), "{file}");
    assert_eq!(sandbox.codes(&format!("verify {file}")), [""; 0], "{file}");
}

fn cc(sandbox: &Sandbox, arguments: &str) {
    let mut command = Command::new("cc");
    command.arg(format!("-I{ROOT}/bindings/c/include")).args(arguments.split(' '));
    Outcome::of(command.current_dir(sandbox.path("."))).exits(0);
}

#[test]
fn an_s_record_header_may_hold_any_bytes() {
    let sandbox = Sandbox::new();
    let records = s_records(&sandbox.read(SHAPES), 0).concat();
    // Two bytes of a character of three; and a header with half an address.
    for header in ["S0050000E38295", "S00200FD"] {
        sandbox.write("m.srec", format!("S0030000FC\r\n{header}\r\n{records}"));
        assert_is_shapes(&sandbox, "m.srec");
    }
}

#[test]
fn each_compiler_may_have_its_own_declaration() {
    let sandbox = Sandbox::new();
    let array = c_array("m", &sandbox.read(SHAPES));
    let (declaration, values) = array.split_once('\n').unwrap();
    let text = format!("#ifdef IAR\n{declaration}\n#else\nALIGNED {declaration}\n#endif\n{values}");
    sandbox.write("m.cc", text);
    assert_is_shapes(&sandbox, "m.cc#m");
}

#[test]
fn a_pointer_in_place_of_a_models_other_file_is_named() {
    let sandbox = Sandbox::new();
    copy_model(&sandbox, "dense.pte");
    sandbox.write("dense.ptd", POINTER);
    sandbox.fails("verify dense.pte", 1).says("error[file.lfs-pointer]").says("dense.ptd");

    sandbox.write("generated/m.tflite", sandbox.read(SHAPES));
    sandbox.write("generated/sub_0000_command_stream.c", POINTER);
    sandbox.write("generated/sub_0001_command_stream.c", POINTER);
    assert_eq!(sandbox.codes("verify generated"), ["file.lfs-pointer"; 2]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_object_is_judged_by_the_alignment_that_it_asks_for() {
    let sandbox = Sandbox::new();
    let array = c_array("model", &sandbox.read(SHAPES));
    for (name, alignment) in [("aligned", 16), ("loose", 4)] {
        let text = format!("__attribute__((aligned({alignment}))) const {array}");
        sandbox.write(&format!("{name}.c"), text);
        cc(&sandbox, &format!("-c {name}.c"));
        let object = sandbox.read(&format!("{name}.o"));
        let header = format!("{:<16}{:<32}{:<10}`\n", "m.o/", 0, object.len());
        sandbox.write(&format!("{name}.a"), [b"!<arch>\n", header.as_bytes(), &object].concat());
    }
    for extension in ["o", "a"] {
        assert_is_shapes(&sandbox, &format!("aligned.{extension}#model"));
        sandbox.ok(&format!("verify loose.{extension}")).says("warning[image.misaligned]");
    }
}

#[cfg(unix)]
#[test]
fn the_setup_of_a_whole_model_compiles_for_one_with_no_cpu_step() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("pack {SHAPES} -o shapes.h"));
    let lines = [
        "#include \"npukit.h\"",
        "#include \"shapes.h\"",
        "const npukit_setup setup = {.kernels = SHAPES_KERNELS};",
        "char steps[SHAPES_STEP_COUNT == 1 ? 1 : -1];\n",
    ];
    sandbox.write("main.c", lines.join("\n"));
    cc(&sandbox, "-std=c99 -pedantic -Werror -fsyntax-only main.c");
}

#[test]
fn real_cases() {
    let Some(sandbox) = with_corpus("cases/ethos-u") else { return };
    for file in ["cut_name.srec", "ifdef_decl.cc", "libmodel.a"] {
        assert_is_shapes(&sandbox, &format!("corpus/{file}"));
    }
    for command in ["verify", "info", "disasm"] {
        let refusal = sandbox.run(&format!("{command} corpus/lfs_weights")).exits(1);
        refusal.says("file.lfs-pointer").says("sub_0000_model_data.c");
    }
}
