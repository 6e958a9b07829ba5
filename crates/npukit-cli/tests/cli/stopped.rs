//! `fault`, on what a board would log.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{ROOT, Sandbox};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let tests = Path::new(ROOT).join("crates/npukit-cli/tests");
    sandbox.copy(&tests.join("frozen/v1"), "v1");
    sandbox.copy(&tests.join("models"), "models");
    sandbox
}

fn each<'a>(list: &'a Value, key: &'a str) -> impl Iterator<Item = &'a Value> {
    list.as_array().unwrap().iter().map(move |item| &item[key])
}

#[test]
fn the_channel_picks_the_access() {
    let sandbox = sandbox();
    // The first convolution is at 0x120, and the lookup table's transfer at 0x334.
    for (channel, qread, operands) in [
        (0, 0x124, &[][..]),
        (1, 0x124, &["ifm"]),
        (2, 0x124, &["weights"]),
        (3, 0x124, &["scales"]),
        (8, 0x124, &["ofm"]),
        (4, 0x124, &[]),
        (4, 0x3EC, &["dma"]),
        (4, 0x3F4, &[]),
    ] {
        let status = channel << 12 | 0x806;
        let report =
            sandbox.json(&format!("fault v1/shapes.npub --status {status} --qread {qread}"));
        let accesses = each(&report["places"][0]["operations"], "accesses");
        let suspects = accesses
            .flat_map(|list| list.as_array().unwrap())
            .filter(|access| access["suspect"] == true);
        assert_eq!(
            json!(Vec::from_iter(suspects.map(|access| &access["operand"]))),
            json!(operands)
        );
        assert_eq!(report["port"], "AXI1");
    }
}

#[test]
fn every_fault_bit_and_state_is_named() {
    let sandbox = sandbox();
    for (status, kinds) in [
        (0x396, json!(["bus", "parse", "weights", "ecc", "branch"])),
        (0x08, json!(["resetting"])),
        (0x01, json!(["running"])),
        (0xFFFF_0022_u32, json!(["ended"])),
        (0, json!(["stopped"])),
    ] {
        let line = format!("fault models/u85/shapes_vela.tflite --status {status:#X} --qread 0");
        let report = sandbox.json(&line);
        assert_eq!(json!(Vec::from_iter(each(&report["causes"], "kind"))), kinds);
        assert_eq!(report["port"], json!((status & 4 != 0).then_some("SRAM")));
    }
}

#[test]
fn what_cannot_be_this_models_is_refused() {
    let sandbox = sandbox();
    let line = |rest| format!("fault models/two_parts_vela.tflite {rest}");
    let steps = |rest| json!(Vec::from_iter(each(&sandbox.json(&line(rest))["places"], "step")));
    assert_eq!(steps("--status 6 --qread 8"), json!([0, 2]));
    assert_eq!(steps("--status 6 --qread 8 --step 2"), json!([2]));
    sandbox.fails(&line("--status 6 --qread 8 --step 1"), 2).says("not one of the NPU's");
    sandbox.fails(&line("--status 6 --qread 344"), 2).says("up to 340");
    sandbox.fails(&line("--status 00001006 --qread 8"), 2).says("after 0x");
}

#[test]
fn a_u85_has_two_more_channels() {
    let sandbox = sandbox();
    let gather = "models/u85/gather/model_vela.tflite";
    let report = |model: &str, channel: u32, qread: u64| {
        let status = channel << 12 | 0x6;
        sandbox.json(&format!("fault {model} --status {status} --qread {qread}"))
    };
    assert_eq!(report(gather, 5, 0)["channel"], "input stream read");
    assert_eq!(report("v1/shapes.npub", 6, 0)["channel"], "undefined channel 6");

    let end = report(gather, 6, 0)["places"][0]["stream_bytes"].as_u64().unwrap();
    let stopped = report(gather, 6, end - 4);
    assert_eq!(stopped["channel"], "DMA index read");
    let accesses = each(&stopped["places"][0]["operations"], "accesses");
    let mut suspects = Vec::from_iter(accesses.flat_map(|list| list.as_array().unwrap()));
    suspects.retain(|access| access["suspect"] == true);
    assert!(!suspects.is_empty() && suspects.iter().all(|access| access["operand"] == "indices"));
}
