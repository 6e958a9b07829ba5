//! The sum over channels, with which Vela ends a matrix product on the U55.

use ethosu::Target;
use ethosu::command::Opcode;
use ethosu::sim::{Limits, Program, Regions};

struct Scratch(Vec<u8>);

impl Regions for Scratch {
    fn region(&self, _: u8) -> Option<&[u8]> {
        Some(&self.0)
    }

    fn region_mut(&mut self, _: u8) -> Option<&mut [u8]> {
        Some(&mut self.0)
    }
}

/// Each command is its name, its parameter and its payload.
fn assemble(commands: &[(&str, u16, u32)]) -> Vec<u8> {
    let words = commands.iter().flat_map(|&(name, parameter, payload)| {
        let code = Opcode::ALL.iter().find(|opcode| opcode.name().ends_with(name)).unwrap().code();
        let first = u32::from(parameter) << 16 | u32::from(code);
        [first].into_iter().chain((code & 0x4000 != 0).then_some(payload))
    });
    words.flat_map(u32::to_le_bytes).collect()
}

#[test]
fn a_sum_of_32_bit_values_is_multiplied_and_then_shifted() {
    let signed = 1;
    let int32_input = 2 << 2;
    let global_scale = 1 << 8;
    let stream = assemble(&[
        ("SET_IFM_REGION", 1, 0),
        ("SET_IFM_DEPTH_M1", 3, 0),
        ("SET_IFM_PRECISION", signed | int32_input, 0),
        ("SET_IFM_STRIDE_C", 0, 4),
        ("SET_OFM_REGION", 1, 0),
        ("SET_OFM_BASE0", 0, 16),
        ("SET_OFM_STRIDE_C", 0, 1),
        ("SET_OFM_PRECISION", signed | global_scale, 0),
        ("SET_ACTIVATION_MIN", (-128_i16).cast_unsigned(), 0),
        ("SET_ACTIVATION_MAX", 127, 0),
        // 0.75 / 16
        ("SET_OFM_SCALE", 35, 3 << 29),
        ("OP_POOL", 2, 0),
        ("OP_STOP", 0xFFFF, 0),
    ]);
    let npu = Target::U55_256.accelerator().unwrap();
    let program = Program::new(&stream, npu, &Limits::default()).unwrap();
    let inputs = [1000_i32, -200, 300, 180, 0];
    let mut scratch = Scratch(inputs.into_iter().flat_map(i32::to_le_bytes).collect());
    program.run(&mut scratch).unwrap();
    assert_eq!(scratch.0[16], 60, "1280 * 0.75 / 16");
}
