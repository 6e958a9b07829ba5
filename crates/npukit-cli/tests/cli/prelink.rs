//! Xtensa libraries and UCPL images.

use std::process::Command;

use neff::prelink::{Image, Windows, prelink};
use serde_json::json;

use crate::support::{Outcome, Sandbox, patched};

const CODE: u32 = 0x0100_0000;
const DATA: u32 = 0x0200_0000;
const SCRATCH: u32 = 0x0300_0000;
const LINK: &str = "prelink lib.so -o lib.ucpl --target trn2";

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A relocatable library whose data is followed by five bytes of `.bss`.
fn library(code: &[u8], data: &[u8], relocations: &[[u32; 3]]) -> Vec<u8> {
    let table = words(relocations.as_flattened());
    let tags = words(&[7, SCRATCH, 8, table.len() as u32, 12, CODE, 13, CODE + 4, 0, 0]);
    let segments = [
        (1, CODE, 5, code, 0),
        (1, DATA, 7, data, 5),
        (1, SCRATCH, 3, &table, 0),
        (2, 0, 6, &tags, 0),
    ];
    let mut file = b"\x7FELF\x01\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    file.extend(words(&[94 << 16 | 2, 1, CODE + 2, 52, 0, 0, 32 << 16 | 52, 4, 0]));
    let mut body = Vec::<u8>::new();
    for (kind, address, flags, bytes, zeros) in segments {
        let offset = 180 + body.len() as u32;
        let size = bytes.len() as u32;
        file.extend(words(&[kind, offset, address, address, size, size + zeros, flags, 0x80]));
        body.extend(bytes);
    }
    [file, body].concat()
}

fn plain() -> Vec<u8> {
    library(&[0; 8], &words(&[0x7E01_0000, CODE + 4, 1, 1]), &[])
}

/// Without its DYNAMIC header.
pub fn fixed() -> Vec<u8> {
    patched(plain(), 44, &[3])
}

#[test]
fn a_const16_pair_gets_the_halves_of_the_address() {
    let code = patched(vec![0; 0x22], 0x1B, &[0x24, 0, 0, 0x24, 0, 0, 0x77]);
    let pair = [[CODE + 0x1B, 35, DATA + 0x25C], [CODE + 0x1E, 20, DATA + 0x25C], [0; 3]];
    let image = prelink(&library(&code, &[], &pair), Windows::CAYMAN).unwrap();
    assert_eq!(image.code()[0x1B..], [0x24, 0x0B, 0, 0x24, 0x5C, 0xE2, 0x77, 0xA5, 0xA5]);
}

#[test]
fn an_unaligned_word_moves_and_its_neighbours_stay() {
    let library = library(&[0; 8], &[0x11, 4, 0, 0, 1, 0x22], &[[DATA + 1, 5, 2]]);
    let image = prelink(&library, Windows::SUNDA).unwrap();
    assert_eq!(image.data(), [0x11, 0x06, 0x55, 0, 0, 0x22, 0, 0, 0, 0, 0, 0xA5]);
}

#[test]
fn each_refusal_has_its_code_and_status() {
    let one = |first, site, info| library(&[first, 0, 0, 0], &[], &[[site, info, 0]]);
    let sandbox = Sandbox::new();
    for (bytes, code, status) in [
        (patched(plain(), 4, &[2]), "not-elf", Some(1)),
        (patched(fixed(), 16, &[3]), "no-dynamic", Some(4)),
        (one(4, CODE, 0x105), "symbol", Some(5)),
        (patched(plain(), 76, &[7]), "shape", Some(7)),
        (one(4, CODE, 1), "relocation", Some(8)),
        (one(4, CODE + 0x7FFD, 5), "relocation", Some(8)),
        (one(8, CODE, 20), "instruction", Some(12)),
        (library(&[0; 0x8001], &[], &[]), "window", Some(13)),
        (one(0xE, CODE, 49), "flix", None),
        (fixed(), "fixed-address", None),
    ] {
        sandbox.write("lib.so", bytes);
        let outcome = sandbox.fails(&format!("--json {LINK}"), 1);
        let finding = &outcome.lines()[0]["findings"][0];
        assert_eq!(finding["code"], format!("prelink.{code}"));
        assert_eq!(finding["status"].as_u64(), status);
        if let Some(status) = status {
            outcome.says(&format!("(prelinker status {status})"));
        }
    }
}

#[test]
fn an_image_reads_back_and_has_a_load_slot() {
    let sandbox = Sandbox::new();
    sandbox.write("lib.so", plain());
    assert_eq!(sandbox.json(LINK)["format"], "ucpl");
    let bytes = sandbox.read("lib.ucpl");
    assert_eq!(bytes[4..32], words(&[0x20, 8, 0x40, 24, 0x18000, 0x18004, 0x18002]));
    let image = Image::parse(&bytes).unwrap();
    assert_eq!(image, prelink(&plain(), Windows::CAYMAN).unwrap());
    assert!((0..bytes.len()).all(|length| Image::parse(&bytes[..length]).is_err()));
    assert_eq!(sandbox.json("prelink lib.ucpl")["start"], 0x18002);

    let slot = words(&[0x1095, 0, 0, 0xFF01, 0x2000, 1, 3, 0x58, 0, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(image.load_slot(0x1_0000_2000, 3)[..], slot);
}

#[test]
fn the_kernel_table_is_listed_only_where_it_is_said_to_be() {
    let sandbox = Sandbox::new();
    sandbox.write("lib.so", plain());
    assert!(sandbox.json("prelink lib.so")["kernels"].is_null());
    sandbox.ok("prelink lib.so --kernel-table 0x2000000").says("0x7e, spec 1, function 0x01000004");
    sandbox.fails("prelink lib.so --kernel-table 0x2000008", 1).says("prelink.kernel-table");
}

#[test]
fn both_kinds_are_accepted_bare_and_in_a_neff() {
    let sandbox = Sandbox::new();
    let entry = json!({"library": "lib.so", "ulib_to_ucode_version": "1.0.0.0", "functions": []});
    sandbox.write("allreduce/sg00/libs.json", json!({"ucode_lib": [entry]}).to_string());
    sandbox.edit("allreduce/sg00/def.json", |def| def["ucode_lib"] = "libs.json".into());
    for (bytes, kind) in [(plain(), "relocatable"), (fixed(), "fixed-address")] {
        sandbox.write("allreduce/sg00/lib.so", bytes);
        sandbox.ok("pack allreduce -o m.neff");
        sandbox.ok("verify m.neff allreduce/sg00/lib.so");
        sandbox.ok("info m.neff").says(&format!("sg00/lib.so: {kind}, entry 0x01000002"));
        assert_eq!(sandbox.json("info allreduce/sg00/lib.so")["kind"], kind);
        assert!(!sandbox.run("info allreduce").stdout.contains("lib.so"));
    }
}

const SOURCE: &str = r#"
static int counts[9];
static int bump(int x) { return counts[x & 7] += x; }
static int twice(int x) { return 2 * x; }
struct { unsigned key; int (*run)(int); } kernel_info_table[] = {{0x7Eu << 24, bump}, {0xF001u << 16, twice}};
struct __attribute__((packed)) { char tag; int *at; } odd = {1, counts + 3};
int start(int x) { return kernel_info_table[x & 1].run(*odd.at); }
"#;

fn script(code: u32, data: u32) -> String {
    format!(
        "ENTRY(start)
        PHDRS {{ code PT_LOAD FLAGS(5); data PT_LOAD FLAGS(7); host PT_LOAD FLAGS(3);
                 dynamic PT_DYNAMIC FLAGS(6); }}
        SECTIONS {{
            .text {code:#x} : {{ *(.literal* .text*) . = ALIGN(4); }} :code
            .data {data:#x} : {{ *(.rodata* .data* .bss* COMMON) . = ALIGN(4); }} :data
            .dynamic {SCRATCH:#x} : {{ *(.dynamic) }} :host :dynamic
            .rela.dyn : {{ *(.rela*) }} :host
            .got : {{ *(.got*) }} :host
            .hash : {{ *(.hash) }} :host
            .dynsym : {{ *(.dynsym) }} :host
            .dynstr : {{ *(.dynstr) }} :host
        }}"
    )
}

#[test]
#[ignore = "needs xtensa-lx106-elf-gcc"]
fn prelinking_equals_linking_at_the_device_addresses() {
    let sandbox = Sandbox::new();
    let gnu = |tool: &str, line: &str| {
        let mut command = Command::new(format!("xtensa-lx106-elf-{tool}"));
        Outcome::of(command.args(line.split(' ')).current_dir(sandbox.path("."))).exits(0);
    };
    let link = |name: &str, code, data| {
        sandbox.write("link.ld", script(code, data));
        gnu("ld", &format!("-pie --no-relax --no-dynamic-linker -T link.ld lib.o -o {name}"));
    };
    let section = |file: &str, name: &str| {
        gnu("objcopy", &format!("-O binary -j {name} {file} section.bin"));
        sandbox.read("section.bin")
    };
    sandbox.write("lib.c", SOURCE);
    gnu("gcc", "-c -Os -mlongcalls -mtext-section-literals -fvisibility=hidden lib.c");
    link("lib.so", CODE, DATA);
    sandbox.ok("prelink lib.so").says("opcode 0xf0, spec 1");

    for (chip, code, data) in [("sunda", 0x5500, 0x8E000), ("cayman", 0x18000, 0xBE000)] {
        link("placed.so", code, data);
        sandbox.ok(&format!("prelink lib.so -o lib.ucpl --target {chip}"));
        let image = Image::parse(&sandbox.read("lib.ucpl")).unwrap();
        assert_eq!(sandbox.json("info placed.so")["entry"], image.start);
        for (name, prelinked) in [(".text", image.code()), (".data", image.data())] {
            assert_eq!(prelinked, section("placed.so", name), "{name} on {chip}");
            assert_ne!(prelinked, section("lib.so", name), "{name} has no relocation");
        }
    }
}
