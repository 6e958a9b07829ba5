//! What no TensorFlow Lite model makes Vela 5 write for a U85, in streams of a few commands.

use ethosu::Accelerator;
use ethosu::command::u85::Opcode::{self, *};
use ethosu::sim::{Limits, Program, Regions};
use ethosu::stream::{self, Cause, RegionSpec};

const U85_256: Accelerator = Accelerator { config: 0x2000_0118, id: 0x2000_0000 };

/// With its parameter and its payload.
type Command = (Opcode, u16, u32);
const STOP: Command = (Stop, 0xFFFF, 0);
const NATURAL_ROUNDING: u16 = 1 << 13;
const ADD: u16 = 1;
const SUB: u16 = 2;

struct Scratch(Vec<u8>);

impl Regions for Scratch {
    fn region(&self, _: u8) -> Option<&[u8]> {
        Some(&self.0)
    }

    fn region_mut(&mut self, _: u8) -> Option<&mut [u8]> {
        Some(&mut self.0)
    }
}

fn assemble(parts: &[&[Command]]) -> Vec<u8> {
    let words = parts.concat().into_iter().flat_map(|(opcode, parameter, payload)| {
        let first = u32::from(parameter) << 16 | u32::from(opcode.code());
        [first].into_iter().chain((opcode.code() & 0x4000 != 0).then_some(payload))
    });
    words.flat_map(u32::to_le_bytes).collect()
}

/// Sets every register to zero but those that make each map one int32 at the start of region 0.
fn fresh_registers() -> Vec<Command> {
    let int32_in = 0x9;
    let int32_out = 0x5;
    let global_scale = 1 << 8;
    let no_clamp = 1 << 12;
    let scalar = 8;
    let registers = Opcode::ALL.iter().filter(|opcode| opcode.name().starts_with("SET_"));
    let values = [
        (IfmPrecision, int32_in, 0),
        (Ifm2Precision, int32_in, 0),
        (Ifm2Broadcast, scalar, 0),
        (OfmPrecision, int32_out | global_scale, 0),
        (Activation, no_clamp, 0),
        (IfmScale, NATURAL_ROUNDING, 1),
        (Ifm2Scale, NATURAL_ROUNDING, 1),
        (OfmScale, NATURAL_ROUNDING, 1),
    ];
    registers.map(|&opcode| (opcode, 0, 0)).chain(values).collect()
}

/// Changes a word of memory in place.
fn update(word: u32, mode: u16, operand: u32) -> [Command; 4] {
    [
        (IfmBase0, 0, 4 * word),
        (OfmBase0, 0, 4 * word),
        (OpScalar, 0, operand),
        (Elementwise, mode, 0),
    ]
}

fn run(stream: &[u8], words: [i32; 2]) -> Result<[i32; 2], Cause> {
    let limits = Limits { work: 1_000_000, ..Limits::default() };
    let mut memory = Scratch(words.map(i32::to_le_bytes).concat());
    let result =
        Program::new(stream, U85_256, &limits).and_then(|program| program.run(&mut memory));
    result.map_err(|fault| fault.cause)?;
    Ok([0, 1].map(|word| i32::from_le_bytes(memory.0.as_chunks().0[word])))
}

fn objections(stream: &[u8]) -> Vec<String> {
    let faults = stream::prove(stream, U85_256, &[RegionSpec { bytes: 8, writable: true }]);
    faults.iter().map(|fault| fault.cause.to_string()).collect()
}

/// Adds 7 to the second word, and takes 1 from the first, until that is zero.
fn countdown() -> Vec<u8> {
    let again_unless_zero = (Branch, 1, 0);
    assemble(&[
        &fresh_registers(),
        &update(1, ADD, 7),
        &update(0, SUB, 1),
        &[again_unless_zero, STOP],
    ])
}

#[test]
fn a_loop_runs_until_its_result_is_zero() {
    assert_eq!(objections(&countdown()), [""; 0]);
    assert_eq!(run(&countdown(), [6, 0]), Ok([0, 42]));
}

#[test]
fn the_work_limit_stops_a_loop() {
    assert!(matches!(run(&countdown(), [i32::MAX, 0]), Err(Cause::WorkLimit(..))));
    let empty = assemble(&[&[(Branch, 0, 0), STOP]]);
    assert!(matches!(run(&empty, [0; 2]), Err(Cause::WorkLimit(..))));
}

#[test]
fn a_branch_must_lead_to_a_command() {
    // Its own payload, no word's start, and past the STOP.
    for target in [4, 9, 12] {
        let stream = assemble(&[&[(Branch, 0, target), STOP, STOP]]);
        assert!(objections(&stream)[0].contains("where no command"), "{target}");
    }
}

#[test]
fn a_register_that_a_loop_changes_is_not_taken_for_its_first_value() {
    let before = [fresh_registers(), update(0, ADD, 1).into()].concat();
    let target = assemble(&[&before]).len() as u32;
    let body = [(Elementwise, ADD, 0), (OfmBase0, 0, 4096), (Branch, 0, target), STOP];
    assert!(objections(&assemble(&[&before, &body]))[0].contains("from before a branch"));
}

#[test]
fn a_logical_shift_brings_in_zeros_and_does_not_round() {
    let stream = assemble(&[&fresh_registers(), &update(0, 10, 4), &[STOP]]);
    assert_eq!(run(&stream, [-1, 0]), Ok([0x0FFF_FFFF, 0]));
}

fn average_of_four_bytes(change: Command) -> Result<[i32; 2], Cause> {
    let commands = [
        (IfmPrecision, 1, 0),
        (IfmWidth0M1, 3, 0),
        (IfmStrideX, 0, 1),
        (IfmStrideC, 0, 1),
        (KernelWidthM1, 3, 0),
        (OfmBase0, 0, 4),
        change,
        (Pool, 1, 0),
        STOP,
    ];
    run(&assemble(&[&fresh_registers(), &commands]), [i32::from_le_bytes([10, 20, 30, 42]), 0])
}

#[test]
fn an_average_ignores_the_scale_that_vela_4_leaves_for_it() {
    let a_quarter = (OfmScale, NATURAL_ROUNDING | 32, 1 << 30);
    assert_eq!(average_of_four_bytes(a_quarter).unwrap()[1], 26);
}

#[test]
fn a_mode_that_nothing_confirms_is_refused_by_name() {
    for (change, name) in [
        ((IfmUpscale, 1, 0), "upscaling the input on a U85"),
        ((OfmScale, 4 << 13, 1), "rounding towards zero"),
    ] {
        assert_eq!(average_of_four_bytes(change), Err(Cause::Unsupported(name.into())));
    }
}
