//! AVX2 and AVX-512, each with and without the dot products of VNNI.

// An intrinsic is unsafe where its feature may be missing. Each type here is made only once its
// features have been detected, which is what "`self` proves it" means.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::Task;
use super::finish::{Half, Scales};
use super::lanes::{LANES, Lanes, Quads, look_up_each};

macro_rules! proof {
    ($name:ident: $($feature:tt),*; $pixels:literal by $groups:literal) => {
        #[derive(Clone, Copy)]
        pub struct $name(());

        impl $name {
            pub fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&*).then_some(Self(()))
            }

            pub(super) fn run<T: Task>(self, task: T) -> T::Output {
                $(#[target_feature(enable = $feature)])*
                fn with_features<T: Task>(lanes: $name, task: T) -> T::Output {
                    task.run::<_, $pixels, $groups>(lanes)
                }
                // SAFETY: `self` proves it.
                unsafe { with_features(self, task) }
            }
        }
    };
}

proof!(Avx2: "avx2"; 4 by 1);
proof!(AvxVnni: "avx2", "avxvnni"; 6 by 1);
proof!(Avx512: "avx512f", "avx512bw", "avx512dq", "avx512vl"; 8 by 2);
proof!(Avx512Vnni: "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"; 8 by 2);

type Halves = [__m256i; 2];

impl Lanes for Avx2 {
    type Register = Halves;

    #[inline(always)]
    fn dot_pairs(self, [low, high]: Halves, inputs: i32, weights: Halves) -> Halves {
        // SAFETY: `self` proves it.
        unsafe {
            let inputs = _mm256_set1_epi32(inputs);
            [
                _mm256_add_epi32(low, _mm256_madd_epi16(inputs, weights[0])),
                _mm256_add_epi32(high, _mm256_madd_epi16(inputs, weights[1])),
            ]
        }
    }

    #[inline(always)]
    fn multiply_add(self, [low, high]: Halves, inputs: &[u8; LANES], weights: Halves) -> Halves {
        let inputs: [i64; 2] = cast(*inputs);
        // SAFETY: `self` proves it.
        unsafe {
            let first = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(inputs[0]));
            let second = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(inputs[1]));
            [
                _mm256_add_epi32(low, _mm256_madd_epi16(first, weights[0])),
                _mm256_add_epi32(high, _mm256_madd_epi16(second, weights[1])),
            ]
        }
    }

    /// Like AVX-512's. With no signed shift of 64 bits, a negative number is inverted around it.
    #[inline(always)]
    fn scale(self, scales: &Scales, values: [i32; LANES]) -> [i32; LANES] {
        const SWAP: i32 = 0b10_11_00_01;
        const ODD_LANES: i32 = 0xAA;
        let Scales { bias, halves, limits: [low, high], zero_point } = scales;
        let mut results: Halves = cast(values);
        for (side, result) in results.iter_mut().enumerate() {
            let own = |lanes: [i64; LANES / 2]| cast::<_, Halves>(lanes)[side];
            // SAFETY: `self` proves it.
            unsafe {
                let biased = _mm256_add_epi32(*result, cast::<_, Halves>(*bias)[side]);
                let swapped = _mm256_shuffle_epi32::<SWAP>(biased);
                let mut scaled = [biased, swapped];
                for (half, signs) in [swapped, biased].into_iter().enumerate() {
                    let Half { multiplier, nudges: [above, below], shift } = halves[half];
                    let nudge = _mm256_blendv_pd(cast(own(above)), cast(own(below)), cast(signs));
                    let product = _mm256_mul_epi32(scaled[half], own(multiplier));
                    let sum = _mm256_add_epi64(product, cast(nudge));
                    let sign = _mm256_cmpgt_epi64(_mm256_setzero_si256(), sum);
                    let shifted = _mm256_srlv_epi64(_mm256_xor_si256(sum, sign), own(shift));
                    scaled[half] = _mm256_xor_si256(shifted, sign);
                }
                let odd = _mm256_shuffle_epi32::<SWAP>(scaled[1]);
                let scaled = _mm256_blend_epi32::<ODD_LANES>(scaled[0], odd);
                let clamped = _mm256_min_epi32(
                    _mm256_max_epi32(scaled, _mm256_set1_epi32(*low)),
                    _mm256_set1_epi32(*high),
                );
                *result = _mm256_add_epi32(clamped, _mm256_set1_epi32(*zero_point));
            }
        }
        cast(results)
    }

    /// Like AVX-512's. Adding to a byte of another row sets its top bit, for which a shuffle gives 0.
    #[inline(always)]
    fn look_up(self, table: &[u8; 256], bytes: &mut [u8]) {
        let (vectors, rest) = bytes.as_chunks_mut::<32>();
        // SAFETY: `self` proves it.
        unsafe {
            for vector in vectors {
                let mut result = _mm256_setzero_si256();
                for (row, entries) in table.as_chunks::<16>().0.iter().enumerate() {
                    let within =
                        _mm256_xor_si256(cast(*vector), _mm256_set1_epi8((row << 4) as i8));
                    let index = _mm256_adds_epu8(within, _mm256_set1_epi8(0x70));
                    let entries = _mm256_broadcastsi128_si256(cast(*entries));
                    result = _mm256_or_si256(result, _mm256_shuffle_epi8(entries, index));
                }
                *vector = cast(result);
            }
        }
        look_up_each(table, rest);
    }
}

impl Lanes for AvxVnni {
    type Register = Halves;

    const QUADS: Quads = Quads::Unsigned;

    #[inline(always)]
    fn dot_pairs(self, sums: Halves, inputs: i32, weights: Halves) -> Halves {
        Avx2(()).dot_pairs(sums, inputs, weights)
    }

    #[inline(always)]
    fn dot_quads(self, [low, high]: Halves, inputs: i32, weights: Halves) -> Halves {
        // SAFETY: `self` proves it.
        unsafe {
            let inputs = _mm256_set1_epi32(inputs);
            [
                _mm256_dpbusd_avx_epi32(low, inputs, weights[0]),
                _mm256_dpbusd_avx_epi32(high, inputs, weights[1]),
            ]
        }
    }

    #[inline(always)]
    fn multiply_add(self, sums: Halves, inputs: &[u8; LANES], weights: Halves) -> Halves {
        Avx2(()).multiply_add(sums, inputs, weights)
    }

    #[inline(always)]
    fn scale(self, scales: &Scales, values: [i32; LANES]) -> [i32; LANES] {
        Avx2(()).scale(scales, values)
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 256], bytes: &mut [u8]) {
        Avx2(()).look_up(table, bytes);
    }
}

impl Lanes for Avx512 {
    type Register = __m512i;

    #[inline(always)]
    fn dot_pairs(self, sums: __m512i, inputs: i32, weights: __m512i) -> __m512i {
        // SAFETY: `self` proves it.
        unsafe { _mm512_add_epi32(sums, _mm512_madd_epi16(_mm512_set1_epi32(inputs), weights)) }
    }

    #[inline(always)]
    fn multiply_add(self, sums: __m512i, inputs: &[u8; LANES], weights: __m512i) -> __m512i {
        // SAFETY: `self` proves it.
        unsafe {
            _mm512_add_epi32(sums, _mm512_madd_epi16(_mm512_cvtepu8_epi32(cast(*inputs)), weights))
        }
    }

    #[inline(always)]
    fn scale(self, scales: &Scales, values: [i32; LANES]) -> [i32; LANES] {
        const ODD_LANES: __mmask16 = 0xAAAA;
        let Scales { bias, halves, limits: [low, high], zero_point } = scales;
        // SAFETY: `self` proves it.
        unsafe {
            let biased = _mm512_add_epi32(cast(values), cast(*bias));
            let swapped = _mm512_shuffle_epi32::<_MM_PERM_CDAB>(biased);
            // Each has its values in the low words, and their signs are the other's top bits.
            let mut results = [biased, swapped];
            for (half, signs) in [swapped, biased].into_iter().enumerate() {
                let Half { multiplier, nudges, shift } = halves[half];
                let is_negative = _mm512_movepi64_mask(signs);
                let nudge = _mm512_mask_blend_epi64(is_negative, cast(nudges[0]), cast(nudges[1]));
                let product = _mm512_mul_epi32(results[half], cast(multiplier));
                results[half] = _mm512_srav_epi64(_mm512_add_epi64(product, nudge), cast(shift));
            }
            let [even, odd] = results;
            let scaled = _mm512_mask_shuffle_epi32::<_MM_PERM_CDAB>(even, ODD_LANES, odd);
            let clamped = _mm512_min_epi32(
                _mm512_max_epi32(scaled, _mm512_set1_epi32(*low)),
                _mm512_set1_epi32(*high),
            );
            cast(_mm512_add_epi32(clamped, _mm512_set1_epi32(*zero_point)))
        }
    }

    /// A shuffle reaches sixteen entries, so each byte takes the one that its high half chooses.
    #[inline(always)]
    fn look_up(self, table: &[u8; 256], bytes: &mut [u8]) {
        let (vectors, rest) = bytes.as_chunks_mut::<64>();
        // SAFETY: `self` proves it.
        unsafe {
            for vector in vectors {
                let mut result = cast(*vector);
                let low = _mm512_and_si512(result, _mm512_set1_epi8(0x0F));
                let high = _mm512_xor_si512(result, low);
                for (row, entries) in table.as_chunks::<16>().0.iter().enumerate() {
                    let is_in_row =
                        _mm512_cmpeq_epi8_mask(high, _mm512_set1_epi8((row << 4) as i8));
                    let entries = _mm512_broadcast_i32x4(cast(*entries));
                    result = _mm512_mask_shuffle_epi8(result, is_in_row, entries, low);
                }
                *vector = cast(result);
            }
        }
        look_up_each(table, rest);
    }
}

impl Lanes for Avx512Vnni {
    type Register = __m512i;

    const QUADS: Quads = Quads::Unsigned;

    #[inline(always)]
    fn dot_pairs(self, sums: __m512i, inputs: i32, weights: __m512i) -> __m512i {
        // SAFETY: `self` proves it.
        unsafe { _mm512_dpwssd_epi32(sums, _mm512_set1_epi32(inputs), weights) }
    }

    #[inline(always)]
    fn dot_quads(self, sums: __m512i, inputs: i32, weights: __m512i) -> __m512i {
        // SAFETY: `self` proves it.
        unsafe { _mm512_dpbusd_epi32(sums, _mm512_set1_epi32(inputs), weights) }
    }

    #[inline(always)]
    fn multiply_add(self, sums: __m512i, inputs: &[u8; LANES], weights: __m512i) -> __m512i {
        // SAFETY: `self` proves it.
        unsafe { _mm512_dpwssd_epi32(sums, _mm512_cvtepu8_epi32(cast(*inputs)), weights) }
    }

    #[inline(always)]
    fn scale(self, scales: &Scales, values: [i32; LANES]) -> [i32; LANES] {
        Avx512(()).scale(scales, values)
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 256], bytes: &mut [u8]) {
        #[target_feature(enable = "avx512bw,avx512vbmi")]
        fn permute([a, b, c, d]: [__m512i; 4], vectors: &mut [[u8; 64]]) {
            for vector in vectors {
                let index = cast(*vector);
                let low = _mm512_permutex2var_epi8(a, index, b);
                let high = _mm512_permutex2var_epi8(c, index, d);
                *vector = cast(_mm512_mask_blend_epi8(_mm512_movepi8_mask(index), low, high));
            }
        }

        if !is_x86_feature_detected!("avx512vbmi") {
            return Avx512(()).look_up(table, bytes);
        }
        let (vectors, rest) = bytes.as_chunks_mut();
        // SAFETY: `self` proves the one feature, and the other has just been detected.
        unsafe { permute(cast(*table), vectors) };
        look_up_each(table, rest);
    }
}
