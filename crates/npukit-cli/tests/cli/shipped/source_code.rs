use serde_json::json;

use super::{SHAPES, c_array, column, fingerprint, sandbox};
use crate::support::Sandbox;

#[test]
fn a_model_in_an_array_has_the_fingerprint_of_its_bytes() {
    let sandbox = sandbox();
    sandbox.ok(&format!("pack {SHAPES} -o own.h"));
    assert_eq!(fingerprint(&sandbox, "own.h"), fingerprint(&sandbox, SHAPES));
    for file in [SHAPES, "m.npub", "subtract.pte", "two_parts_vela.tflite"] {
        let bytes = sandbox.read(file);
        let text = format!("const int labels[] = {{1, 2}};\n{}", c_array("model", &bytes));
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        let words = String::from_iter(bytes.chunks(4).map(|chunk| format!("{}u,", word(chunk))));
        let escapes = String::from_iter(bytes.iter().map(|byte| format!("\"\\{byte:o}\"\n")));
        let utf16 = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for source in [
            text.replace('\n', "\r\n").into_bytes(),
            utf16,
            format!("// \0\n{text}").into(),
            format!("static const uint32_t model[] = {{{words}}};").into(),
            format!("alignas(16) const char model[] = {escapes};").into(),
        ] {
            // Neither the name nor the extension matters.
            sandbox.write("model.txt", source);
            assert_eq!(fingerprint(&sandbox, "model.txt"), fingerprint(&sandbox, file), "{file}");
        }
    }
}

#[test]
fn a_damaged_array_is_reported_and_the_next_is_read() {
    let sandbox = sandbox();
    let model = sandbox.read(SHAPES);
    let unreadable = c_array("unreadable", &model).replace("\n};", ", PAD\n};");
    let arrays = [unreadable, c_array("cut", &model[..1000]), c_array("sound", &model)];
    sandbox.write("m.cc", arrays.concat());
    assert_eq!(column(&sandbox, "verify m.cc", "symbol"), json!(["unreadable", "cut", "sound"]));
    assert_eq!(column(&sandbox, "verify m.cc", "ok"), json!([false, false, true]));
    sandbox.run("verify m.cc").exits(1).says("`PAD` takes a compiler");
    for path in ["m.cc#2", "m.cc#sound"] {
        sandbox.ok(&format!("verify {path}"));
    }
}

#[test]
fn source_with_no_model_fails_alone_but_not_a_folder() {
    let sandbox = sandbox();
    sandbox.write("src/main.c", "const char text[] = \"TFL3\"; int main(void) { return 0; }");
    sandbox.fails("info src/main.c", 1).says("holds no model");
    sandbox.write("src/model.c", c_array("model", &sandbox.read(SHAPES)));
    assert_eq!(column(&sandbox, "verify src", "path"), json!(["src/model.c#0"]));
    sandbox.ok("verify src");
}

#[test]
fn the_number_of_models_in_a_file_is_limited() {
    let sandbox = sandbox();
    sandbox.write("m.c", c_array("model", &sandbox.read("subtract.pte")).repeat(3));
    sandbox.ok("verify m.c --max-members 75");
    assert_eq!(sandbox.codes("verify m.c --max-members 74"), ["limit.members"]);
}

#[test]
fn an_array_is_an_input_or_an_expected_output() {
    let sandbox = sandbox();
    sandbox.write("x.h", c_array("x", &Vec::from_iter(0..12)));
    sandbox.write("y.h", "static const int8_t y[] = {32, 36, 40, 44, 0, 4, 8, 12};");
    sandbox.ok("run two_parts_vela.tflite -i x.h --expect y.h");
    sandbox.write("y.h", "static const int8_t y[] = {32, 36, 40, 44, 0, 4, 8, -12};");
    sandbox.fails("run two_parts_vela.tflite -i x.h --expect y.h", 1);
}

#[test]
fn a_real_file_wins_over_a_path_into_another() {
    let sandbox = sandbox();
    sandbox.write("m.c", c_array("model", &sandbox.read(SHAPES)));
    assert_eq!(sandbox.json("info m.c#0")["format"], "vela");
    sandbox.write("m.c#0", sandbox.read("m.neff"));
    assert_eq!(sandbox.json("info m.c#0")["format"], "neff");
}

/// The example, in the files of Renesas's compiler.
fn generate_c(sandbox: &Sandbox) {
    sandbox.ok("unpack m.npub -o parts");
    let model = sandbox.read(SHAPES);
    let stream = sandbox.read("parts/stream.bin");
    let start = model.windows(4).position(|window| window == b"COP1").unwrap();
    let payload = &model[start..][..32 + stream.len()];
    assert!(payload.ends_with(&stream));
    let weights = sandbox.read("parts/region0.bin");
    let info = sandbox.json("info m.npub");
    let row = |name, bytes: &dyn std::fmt::Display, kind, offset: &dyn std::fmt::Display| {
        format!("  {{ \"{name}\", 0, {bytes}, \"{kind}\", {offset} }},\r\n")
    };
    let table = [
        row("flash", &weights.len(), "MODEL", &"0xffffffff"),
        row("scratch", &info["arena_bytes"], "ARENA", &"0x0"),
        row("image", &256, "INPUT_TENSOR", &info["inputs"][0]["offset"]),
        row("scores", &4, "OUTPUT_TENSOR", &info["outputs"][0]["offset"]),
    ];
    sandbox.write("c/sub_0000_command_stream.c", c_array("commands", payload));
    sandbox.write("c/sub_0000_model_data.c", c_array("data", &weights));
    sandbox.write(
        "c/sub_0000_tensors.c",
        format!("const TensorInfo t[] = {{\r\n{}}};", table.concat()),
    );
    sandbox.write("payload.bin", payload);
}

#[test]
fn generated_c_is_a_whole_model() {
    let sandbox = sandbox();
    generate_c(&sandbox);
    sandbox.write(
        "x.bin",
        Vec::from_iter((0..=255_u8).map(|at| if at % 16 == 8 { 127 } else { 128 })),
    );
    sandbox.ok("run m.npub -i x.bin -o expected");
    let scores = sandbox.tree("expected").into_values().next().unwrap();
    sandbox.write("y.bin", &scores[128..]);
    sandbox.ok("pack c -o c.npub");
    for model in ["c", "c/sub_0000_command_stream.c", "c.npub"] {
        assert!(sandbox.codes(&format!("verify {model}")).is_empty());
        sandbox.ok(&format!("run {model} -i x.bin --expect y.bin"));
    }
    sandbox.write("c/sub_0000_model_data.c", c_array("data", &[0; 16]));
    sandbox.fails("verify c", 1).says("it has 16 bytes, but the table says");
}

#[test]
fn a_payload_alone_gives_its_target_listing_and_regions() {
    let sandbox = sandbox();
    generate_c(&sandbox);
    let alone = sandbox.json("info payload.bin");
    let whole = sandbox.json("info m.npub");
    assert_eq!(alone["target"], "ethos-u55-256");
    assert_eq!(alone["regions"][1]["bytes"], whole["regions"][1]["bytes"]);
    sandbox.ok("disasm payload.bin").says("conv int8 16x16x1");
    assert_eq!(sandbox.codes("verify payload.bin"), ["payload.alone"]);
    sandbox.fails("pack payload.bin -o p.npub", 1);
}
