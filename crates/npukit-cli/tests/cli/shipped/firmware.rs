use std::process::Command;

use serde_json::{Value, json};

use super::{SHAPES, c_array, column, fingerprint, sandbox};
use crate::support::{Outcome, Sandbox, flipped};

const MODELS: [&str; 3] = [SHAPES, "subtract.pte", "m.npub"];

/// Code, and then each file at a multiple of 8 KiB, in erased flash.
fn flash(files: &[Vec<u8>]) -> Vec<u8> {
    let mut image = b"\0\x80\0\x20 TFL3 ET12 NPU1 is in a message".to_vec();
    for file in files {
        image.resize(image.len().next_multiple_of(8192), 0xFF);
        image.extend(file);
    }
    image
}

/// S3 records of 32 bytes.
pub fn s_records(image: &[u8], address: u32) -> Vec<String> {
    let record = |(address, data): (u32, &[u8])| {
        let mut bytes = [&[data.len() as u8 + 5], &address.to_be_bytes()[..], data].concat();
        bytes.push(!bytes.iter().fold(0, |sum, &byte| byte.wrapping_add(sum)));
        format!("S3{}\r\n", String::from_iter(bytes.iter().map(|byte| format!("{byte:02X}"))))
    };
    (address..).step_by(32).zip(image.chunks(32)).map(record).collect()
}

/// Each path that `info` prints opens, and is the model that went in.
fn assert_holds(sandbox: &Sandbox, image: &str, models: &[&str]) {
    let expected = Value::from_iter(models.iter().map(|model| fingerprint(sandbox, model)));
    assert_eq!(column(sandbox, &format!("info {image}"), "fingerprint"), expected, "{image}");
    let paths = column(sandbox, &format!("info {image}"), "path");
    for (path, model) in paths.as_array().unwrap().iter().zip(models) {
        let listing = |path: &str| sandbox.ok(&format!("disasm {path}")).stdout;
        assert_eq!(listing(path.as_str().unwrap()), listing(model));
    }
    sandbox.ok(&format!("verify {image}"));
}

#[test]
fn every_model_in_an_image_is_found_and_extracted() {
    let sandbox = sandbox();
    let files = MODELS.map(|name| sandbox.read(name));
    sandbox.write("flash.bin", flash(&files));
    // Records may come in any order.
    let records = s_records(&flash(&files), 0x0200_0000).into_iter().rev();
    sandbox.write("flash.srec", String::from_iter(records));
    for image in ["flash.bin", "flash.srec"] {
        assert_holds(&sandbox, image, &MODELS);
        sandbox.ok(&format!("extract {image} -o {image}.d"));
        assert!(sandbox.tree(&format!("{image}.d")).into_values().eq(files.clone()));
    }
    assert_eq!(column(&sandbox, "info flash.bin", "file_offset"), json!([0x2000, 0x4000, 0x6000]));
    assert_eq!(
        column(&sandbox, "info flash.srec", "address"),
        json!([0x0200_2000, 0x0200_4000, 0x0200_6000])
    );
    sandbox.fails("disasm flash.bin", 2).says("holds 3 models");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn models_linked_into_a_program_are_found_in_each_form_of_it() {
    let sandbox = sandbox();
    let tool = |line: &str| {
        let mut words = line.split(' ');
        let mut command = Command::new(format!("arm-none-eabi-{}", words.next().unwrap()));
        Outcome::of(command.args(words).current_dir(sandbox.path("."))).exits(0)
    };
    let array = |name, file| format!("const _Alignas(16) {}", c_array(name, &sandbox.read(file)));
    let main = "const void *volatile used; void _start(void) { used = first; used = second; }";
    sandbox.write(
        "main.c",
        [array("first", MODELS[0]), array("second", MODELS[1]), main.into()].concat(),
    );
    tool("gcc -mcpu=cortex-m55 -nostdlib -Wl,-Ttext=0x2000000 main.c -o app.elf");
    for (format, file) in [("binary", "app.bin"), ("ihex", "app.hex"), ("srec", "app.srec")] {
        tool(&format!("objcopy -O {format} app.elf {file}"));
        assert_holds(&sandbox, file, &MODELS[..2]);
    }
    assert_holds(&sandbox, "app.elf", &MODELS[..2]);
    assert_eq!(column(&sandbox, "info app.elf", "symbol"), json!(["first", "second"]));
    let symbols = tool("nm app.elf").stdout;
    let addresses = json!(["first", "second"].map(|name| {
        let line = symbols.lines().find(|line| line.ends_with(name)).unwrap();
        u32::from_str_radix(&line[..8], 16).unwrap()
    }));
    for file in ["app.elf", "app.hex", "app.srec"] {
        assert_eq!(column(&sandbox, &format!("info {file}"), "address"), addresses);
    }
}

#[test]
fn damage_belongs_to_one_model_and_the_scan_goes_on() {
    let sandbox = sandbox();
    let [tflite, pte, blob] = MODELS.map(|name| sandbox.read(name));
    let overlapping = [&tflite[..2048], &pte].concat();
    let image = flash(&[flipped(blob.clone(), 1000), overlapping, blob[..1000].into()]);
    sandbox.write("flash.bin", image);
    assert_eq!(column(&sandbox, "verify flash.bin", "ok"), json!([false, false, true, false]));
    assert_eq!(
        sandbox.codes("verify flash.bin"),
        ["npu1.checksum", "image.overlap", "image.cut-short"]
    );

    let mut records = s_records(&flash(&[pte.clone(), tflite]), 0);
    records[260] = records[260].replacen("S325", "S326", 1);
    sandbox.write("flash.srec", records.concat());
    assert_eq!(sandbox.codes("verify flash.srec"), ["image.cut-short", "image.record"]);
    sandbox.ok("verify flash.srec#1");

    sandbox.write("odd.srec", s_records(&pte, 0x1004).concat());
    assert_eq!(sandbox.codes("verify odd.srec"), ["image.misaligned"]);
    sandbox.run("verify odd.srec").exits(1);
}

#[test]
fn a_blob_with_flash_after_it_is_described_and_run_but_does_not_verify() {
    let sandbox = sandbox();
    sandbox.write("dump.bin", [sandbox.read("m.npub"), vec![0xFF; 4096]].concat());
    assert_eq!(fingerprint(&sandbox, "dump.bin"), fingerprint(&sandbox, "m.npub"));
    sandbox.ok("run dump.bin -i shapes/images.npy --expect shapes/scores.npy");
    sandbox.fails("verify dump.bin", 1).says("npu1.length").says("npukit_measure");
}

#[test]
fn pack_writes_a_raw_image_or_intel_hex() {
    let sandbox = sandbox();
    sandbox.ok(&format!("pack {SHAPES} -o m.bin"));
    assert_eq!(sandbox.read("m.bin"), sandbox.read("m.npub"));
    sandbox.fails(&format!("pack {SHAPES} -o m.hex"), 2).says("--address");
    for address in ["0x2000008", "0xFFFFFFF0"] {
        sandbox.fails(&format!("pack {SHAPES} -o m.hex --address {address}"), 2);
    }
    // It crosses into the next 64 KiB.
    sandbox.ok(&format!("pack {SHAPES} -o m.hex --address 0x200fff0"));
    assert!(sandbox.text("m.hex").starts_with(":020000040200F8\n:10FFF0004E505531"));
    assert_eq!(sandbox.json("info m.hex")["address"], 0x0200_FFF0);
    assert_holds(&sandbox, "m.hex", &["m.npub"]);
}

#[test]
fn a_board_passes_a_model_for_any_of_its_npus() {
    let sandbox = sandbox();
    for board in ["RA8P1", "alif-e7", "m55m1"] {
        sandbox.ok(&format!("verify m.npub --target {board}"));
    }
    for board in ["himax-we2", "imx93", "corstone-320"] {
        assert_eq!(sandbox.codes(&format!("verify m.npub --target {board}")), ["ethosu.target"]);
    }
    sandbox.ok("verify u65_vela.tflite --target i.MX93");
}
