//! The few operations that each kind of processor has to supply, on sixteen 32-bit lanes.

use bytemuck::{Pod, Zeroable, cast};

use super::finish::Scales;

pub const LANES: usize = 16;

/// A vector in memory.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Vector(pub [i32; LANES]);

/// The inputs of a dot product of four bytes with four signed weights.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quads {
    /// There is no such instruction.
    None,
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    Unsigned,
    Signed,
}

/// Having one shows that the processor has its instructions.
pub trait Lanes: Copy {
    /// A vector in registers.
    type Register: Pod;

    const QUADS: Quads = Quads::None;

    /// Adds to each lane the dot product of the two 16-bit halves of `inputs` and of its weights.
    fn dot_pairs(
        self,
        sums: Self::Register,
        inputs: i32,
        weights: Self::Register,
    ) -> Self::Register;

    /// The same with four bytes. It is called only where [`Self::QUADS`] allows.
    #[inline(always)]
    fn dot_quads(self, sums: Self::Register, _: i32, _: Self::Register) -> Self::Register {
        sums
    }

    /// Adds to each lane its own byte times its weight, which fits 16 bits.
    fn multiply_add(
        self,
        sums: Self::Register,
        inputs: &[u8; LANES],
        weights: Self::Register,
    ) -> Self::Register;

    /// Adds the bias, multiplies, rounds, shifts and clamps.
    #[inline(always)]
    fn scale(self, scales: &Scales, values: [i32; LANES]) -> [i32; LANES] {
        scales.apply(values)
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 256], bytes: &mut [u8]) {
        look_up_each(table, bytes);
    }
}

#[inline(always)]
pub fn look_up_each(table: &[u8; 256], bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]);
}

/// Arrays, for the compiler to vectorise as it can.
#[derive(Clone, Copy)]
pub struct Plain;

impl Lanes for Plain {
    type Register = [i32; LANES];

    #[inline(always)]
    fn dot_pairs(self, sums: [i32; LANES], inputs: i32, weights: [i32; LANES]) -> [i32; LANES] {
        let [first, second] = cast::<_, [i16; 2]>(inputs).map(i32::from);
        let weights: [[i16; 2]; LANES] = cast(weights);
        std::array::from_fn(|lane| {
            sums[lane] + first * i32::from(weights[lane][0]) + second * i32::from(weights[lane][1])
        })
    }

    #[inline(always)]
    fn multiply_add(
        self,
        sums: [i32; LANES],
        inputs: &[u8; LANES],
        weights: [i32; LANES],
    ) -> [i32; LANES] {
        std::array::from_fn(|lane| sums[lane] + i32::from(inputs[lane]) * weights[lane])
    }
}
