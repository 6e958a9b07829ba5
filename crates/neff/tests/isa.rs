//! The disassembler, the assembler and the engine image.

use neff::image::{Change, Image, Patch, Section};
use neff::isa::Isa;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

fn text(isa: Isa, program: &[u8]) -> String {
    isa.instructions(program).map(|instruction| format!("{instruction}\n")).collect()
}

fn assemble(text: &str) -> Vec<u8> {
    Isa::NeuronCore.assemble(text, &["q_gradient_in"]).unwrap().1
}

#[test]
fn the_all_reduce_fixture() {
    let pe = assemble(
        "PSEUDO_TRIGGER_COLLECTIVE $S[10]>0 $S[22]++@complete ctype=ALL_REDUCE input_tensor_id=3 \
         output_tensor_id=4 num_elements=32 dtype=fp32 op=ADD group_id=0;",
    );
    assert_eq!(hex::encode(fast_md5::digest(&pe)), "f5c01e499e4e49ac4ef559ce7e673436");
    assert_eq!(
        text(Isa::NeuronCore, &pe),
        "PSEUDO_TRIGGER_COLLECTIVE $S[10]>0 $S[22]++@complete op=ADD dtype=fp32 group_id=0 \
         input_tensor_id=3 output_tensor_id=4 num_elements=32 ctype=ALL_REDUCE\n"
    );
    let pool = "PSEUDO_DMA_TRIGGER q_gradient_in block_id=0\nPSEUDO_DMA_TRIGGER $S[22]>0 q_gradient_out block_id=0\nEVENT_SEMAPHORE $S[11]>0\n";
    assert_eq!(hex::encode(fast_md5::digest(&assemble(pool))), "25daba764d4de4444cbf460a1e52df2f");
    assert_eq!(text(Isa::NeuronCore, &assemble(pool)), pool);
}

#[test]
fn layout_and_case_do_not_matter() {
    let plain = assemble("PSEUDO_DMA_TRIGGER $S[1]>=2 q_gradient_in block_id=10");
    assert_eq!(
        assemble(
            "\u{FEFF}# note\r\n\r\n  7:\tpseudo_dmatrigger\tQ_GRADIENT_IN BLOCK_ID=0XA $s[1]>=2 // x\r\n"
        ),
        plain
    );
}

#[test]
fn errors_give_line_and_column() {
    for (line, column, message) in [
        ("FROB", 1, "unknown instruction"),
        ("COPY  colour=1", 7, "unknown operand"),
        ("COPY channels=256", 15, "8-bit"),
        ("COPY src=sb0+0x0[1*1,1*1,1*1,1*1,1*1]", 10, "up to 4"),
        ("COPY $S[1]>=2 $S[1]+=3@read", 15, "has one value field"),
        ("COPY raw=63:0000", 10, "inside the slot"),
        ("ACTIVATE scale=2", 16, "2.0"),
        (".slot 00", 1, "64 bytes"),
    ] {
        let error = Isa::NeuronCore.assemble(&format!("NOP\n{line}"), &[]).unwrap_err();
        assert!(
            (error.line, error.column) == (2, column) && error.message.contains(message),
            "{error}"
        );
    }
}

#[test]
fn a_worked_patch_table() {
    let program = [1, 0, 3, 1].map(|count| [count; 64]);
    let image =
        Image::assemble(&program, &[[0; 64]; 4], &[[0; 64]; 2], |slot| vec![*slot; slot[0].into()]);
    let rows = [
        (0, 4, Change::Insert, Section::Preamble),
        (0x140, 1, Change::Delete, Section::Main),
        (0x140, 2, Change::Insert, Section::Main),
        (0x240, 2, Change::Insert, Section::Postamble),
    ];
    assert_eq!(
        image.patches,
        rows.map(|(offset, count, change, section)| Patch { offset, count, change, section })
    );
    assert_eq!(
        [0xC0, 0x100, 0x1C0, 0x200, 0x240].map(|pc| image.source_slot(pc)),
        [None, Some(0), Some(2), Some(3), None]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(400) })]

    #[test]
    fn any_slots_assemble_back(
        isa in select(&[Isa::Inf1, Isa::NeuronCore, Isa::NeuronCoreV4, Isa::ShortSp][..]),
        // Zeros, markers and letters are common in real slots, and pick other forms than noise does.
        mut program in vec(prop_oneof![any::<u8>(), Just(0), select(&[0, 1, 5, 0x10, 0x13, 0x28, b'q', 0xD9, 0xDA][..])], 64 * 12),
        opcodes in vec(any::<u8>(), 8),
    ) {
        opcodes.iter().enumerate().for_each(|(slot, &opcode)| program[64 * slot] = opcode);
        prop_assert_eq!(isa.assemble(&text(isa, &program), &[]).unwrap().1, program);
    }

    #[test]
    fn the_pc_map_inverts_any_expansion(source in vec((0..4_u8, prop::bool::weighted(0.1)), 0..30), preamble in 0..4_usize, postamble in 0..4_usize) {
        let slot = |(index, &(count, begins_function))| {
            let mut slot = [0; 64];
            slot[..3].copy_from_slice(&[if begins_function { 0xD1 } else { 1 }, count, index as u8]);
            slot
        };
        let program: Vec<_> = source.iter().enumerate().map(slot).collect();
        let image = Image::assemble(&program, &vec![[0; 64]; preamble], &vec![[0; 64]; postamble], |slot| vec![*slot; slot[1].into()]);
        for (pc, slot) in (0..).step_by(64).zip(&image.slots) {
            prop_assert_eq!(image.source_slot(pc + 5), (slot[0] != 0).then_some(slot[2].into()));
        }
    }
}
