//! `disasm` on NEFFs, assembly through `pack`, and the checks of instructions.

use serde_json::json;

use crate::corpus::expected_neffs;
use crate::neff_rules::{codes, rich, set};
use crate::support::{Sandbox, with_corpus};

#[test]
fn the_listing_resolves_names_and_transfers() {
    let sandbox = Sandbox::packed();
    sandbox
        .ok("disasm m.neff")
        .says("; input_tensor_id is gradient_in")
        .says("; input -> gradient_in, 128 bytes");
    let part = sandbox
        .ok("disasm m.neff --subgraph 0 --engine Pool --slots 2.. --raw")
        .says("; a0100000 040b0000");
    assert_eq!(
        part.stdout.lines().nth(1),
        Some("     2: EVENT_SEMAPHORE $S[11]>0  ; after the transfer of pool 1")
    );
    assert_eq!(
        sandbox.json("disasm m.neff")["programs"][2]["slots"][2]["mnemonic"],
        "EVENT_SEMAPHORE"
    );
    sandbox
        .ok("disasm m.neff --stats")
        .says("sg00 pe: 1 slots, 0 DMA bytes, 1 ALL_REDUCE")
        .says("256 DMA bytes");
    sandbox
        .ok("disasm m.neff --engine pool --image preamble=4,pseudo_dma_trigger=3,pc=0x200")
        .says("1: PSEUDO_DMA_TRIGGER");
    sandbox.fails("disasm m.neff --engine gpu", 2);
}

#[test]
fn an_unedited_folder_packs_to_the_same_file() {
    let sandbox = Sandbox::new();
    sandbox.write("allreduce/sg00/sp.bin.asm", ".sp8\nWAIT_CYCLES raw=0:a005");
    sandbox.ok("pack allreduce -o m.neff");
    sandbox.ok("disasm m.neff --sp8 -o text");
    assert_eq!(sandbox.text("text/sg00/sp.bin.asm"), ".sp8\nWAIT_CYCLES raw=0:a005\n");
    assert!(!sandbox.path("text/sg00/pool.bin").exists());
    sandbox.write("text/sg00/pool.bin.asm", sandbox.text("text/sg00/pool.bin.asm").to_uppercase());
    sandbox.ok("pack text -o m.neff --check");
    sandbox.write("text/sg00/pool.bin.asm", "NOP\n  NOP cycles=1");
    sandbox.fails("pack text -o m.neff", 1).says("sg00/pool.bin.asm:2:7: unknown operand");
}

#[test]
fn an_edit_that_breaks_a_slot_index_is_refused() {
    for (before, after) in [
        ("PSEUDO_BRANCH_PREFETCH_HINT branch_slot_index=1", "COMPARE_BRANCH target_mode=reg"),
        ("PSEUDO_DMA_DIRECT2D", "PSEUDO_EXTENSION"),
        ("CUSTOM_OP_HEADER num_payloads=1", "CUSTOM_OP_PAYLOAD"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("allreduce/sg00/sp.bin.asm", format!("{before}\n{after}"));
        sandbox.ok("pack allreduce -o m.neff");
        sandbox.ok("disasm m.neff -o text");
        sandbox.write("text/sg00/sp.bin.asm", format!("{before}\n{after}\nNOP"));
        sandbox.ok("pack text -o m.neff");
        sandbox.write("text/sg00/sp.bin.asm", format!("{before}\nNOP\n{after}"));
        sandbox.fails("pack text -o m.neff", 1).says("asm.slot-index");
    }
}

#[test]
fn faults_in_instructions() {
    let transfer = |source| {
        format!("PSEUDO_DMA_DIRECT2D src={source} src_elem_size=32 src_num=4,1 src_step=32,0")
    };
    for (program, expected) in [
        ("TENSOR_TENSOR_ADD_BF16".into(), &["neff.opcode"][..]),
        (format!(".slot 9010{}", "00".repeat(62)), &["neff.opcode"]),
        ("PSEUDO_BRANCH_LABEL label_id=7\nCOMPARE_BRANCH target=7".into(), &[]),
        ("PSEUDO_BRANCH_LABEL label_id=7\nCOMPARE_BRANCH target=8".into(), &["neff.label"]),
        ("PSEUDO_TENSOR_LOAD var_id=8".into(), &["neff.instruction-variable"]),
        (transfer("table1+0x0"), &["neff.instruction-variable"]),
        (transfer("var0+0x0"), &[]),
        (transfer("var0+r1"), &[]),
        (transfer("var0+0x1"), &["neff.instruction-bounds"]),
        (transfer("table0+0x1"), &["neff.instruction-bounds"]),
    ] {
        let sandbox = rich();
        set(
            &sandbox,
            "sg00/def.json",
            "/var/table",
            json!({"type": "dge-table", "var_id": 7, "list": [2]}),
        );
        sandbox.write("allreduce/sg00/sp.bin.asm", &program);
        assert_eq!(codes(&sandbox), expected, "{program}");
    }
}

#[test]
fn every_real_program_has_mnemonics_and_assembles_back() {
    let Some(sandbox) = with_corpus("neff") else { return };
    for (file, _) in expected_neffs(&sandbox) {
        sandbox.ok(&format!("disasm {file} -o {file}.text"));
        let mut texts = sandbox
            .tree(&format!("{file}.text"))
            .into_iter()
            .filter(|(name, _)| name.ends_with(".asm"))
            .peekable();
        assert!(
            texts.peek().is_some()
                && texts.all(|(_, text)| !String::from_utf8(text).unwrap().contains(".slot")),
            "{file}"
        );
        sandbox.ok(&format!("pack {file}.text -o again.neff"));
        sandbox.ok(&format!("unpack {file} -o {file}.old"));
        sandbox.ok(&format!("unpack again.neff -o {file}.new"));
        assert!(
            sandbox.tree(&format!("{file}.old")) == sandbox.tree(&format!("{file}.new")),
            "{file}"
        );
    }
}

#[test]
fn matmuls_show_their_python_line_until_slots_move() {
    let Some(sandbox) = with_corpus("neff") else { return };
    let has_line = |file: &str| {
        let listing = sandbox.ok(&format!("disasm {file} --engine pe --subgraph sg00")).stdout;
        listing
            .lines()
            .any(|line| line.contains(": MATMUL ") && line.ends_with("test_spike_async.py:58"))
    };
    assert!(
        ["small", "large"]
            .iter()
            .all(|size| has_line(&format!("corpus/cayman_cc2.23_matmul_{size}.neff")))
    );
    sandbox.ok("disasm corpus/cayman_cc2.23_matmul_small.neff -o text");
    sandbox.write("text/sg00/PE.bin.asm", sandbox.text("text/sg00/PE.bin.asm") + "NOP");
    sandbox
        .ok("pack text -o longer.neff")
        .says("note[asm.debug-dropped]")
        .says("debug_info_asm_PE.dbg");
    assert!(!has_line("longer.neff") && sandbox.codes("verify longer.neff").is_empty());
}

#[test]
fn an_inf1_operation_without_slots_leaves_the_others_their_names() {
    let Some(sandbox) = with_corpus("neff") else { return };
    sandbox.ok("disasm corpus/inf1_cc1.3_tf_empty_pe.neff --engine pool").says("; I-41-1");
}
