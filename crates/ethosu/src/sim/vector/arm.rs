//! NEON, with its dot product.

// An intrinsic is unsafe where its feature may be missing. `Neon` is made only once its features
// have been detected, which is what "`self` proves it" means.
#![allow(unsafe_code)]

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::cast;

use super::Task;
use super::lanes::{LANES, Lanes, Quads, look_up_each};

#[derive(Clone, Copy)]
pub struct Neon(());

type Quarters = [int32x4_t; 4];

impl Neon {
    pub fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("dotprod").then_some(Self(()))
    }

    pub(super) fn run<T: Task>(self, task: T) -> T::Output {
        #[target_feature(enable = "neon,dotprod")]
        fn with_features<T: Task>(lanes: Neon, task: T) -> T::Output {
            task.run::<_, 6, 1>(lanes)
        }
        // SAFETY: `self` proves it.
        unsafe { with_features(self, task) }
    }
}

/// Its intrinsic is not stable.
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn sdot(mut sums: int32x4_t, inputs: int32x4_t, weights: int32x4_t) -> int32x4_t {
    // SAFETY: the instruction touches only these registers.
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {inputs:v}.16b, {weights:v}.16b",
            sums = inout(vreg) sums,
            inputs = in(vreg) inputs,
            weights = in(vreg) weights,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

impl Lanes for Neon {
    type Register = Quarters;

    const QUADS: Quads = Quads::Signed;

    #[inline(always)]
    fn dot_pairs(self, mut sums: Quarters, inputs: i32, weights: Quarters) -> Quarters {
        let inputs: int16x8_t = cast([inputs; 4]);
        for (sum, weights) in sums.iter_mut().zip(cast::<_, [int16x8_t; 4]>(weights)) {
            // SAFETY: `self` proves it.
            *sum = unsafe {
                let low = vmull_s16(vget_low_s16(inputs), vget_low_s16(weights));
                vaddq_s32(*sum, vpaddq_s32(low, vmull_high_s16(inputs, weights)))
            };
        }
        sums
    }

    #[inline(always)]
    fn dot_quads(self, mut sums: Quarters, inputs: i32, weights: Quarters) -> Quarters {
        for (sum, weights) in sums.iter_mut().zip(weights) {
            // SAFETY: `self` proves it.
            *sum = unsafe { sdot(*sum, vdupq_n_s32(inputs), weights) };
        }
        sums
    }

    #[inline(always)]
    fn multiply_add(self, mut sums: Quarters, inputs: &[u8; LANES], weights: Quarters) -> Quarters {
        let inputs: Quarters = cast(inputs.map(i32::from));
        for quarter in 0..4 {
            // SAFETY: `self` proves it.
            sums[quarter] = unsafe { vmlaq_s32(sums[quarter], inputs[quarter], weights[quarter]) };
        }
        sums
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 256], bytes: &mut [u8]) {
        let quarters = cast::<_, [uint8x16x4_t; 4]>(*table);
        let (vectors, rest) = bytes.as_chunks_mut::<16>();
        for vector in vectors {
            let (mut index, mut found): (uint8x16_t, uint8x16_t) =
                (cast(*vector), cast([0_u8; 16]));
            for quarter in quarters {
                // SAFETY: `self` proves it. An index past a quarter leaves its lane as it is.
                (found, index) =
                    unsafe { (vqtbx4q_u8(found, quarter, index), vsubq_u8(index, vdupq_n_u8(64))) };
            }
            *vector = cast(found);
        }
        look_up_each(table, rest);
    }
}
