//! FNV-1a for the host. The firmware's loader keeps the plain loop.
//!
//! A step is `h = (h ^ byte) * PRIME`, and the XOR touches only the low byte: it adds some `d`
//! between -255 and 255. So the result is a dot product of the `d` with powers of the prime, once
//! every low byte is known. Those depend on nothing but earlier low bytes, and bit `k` of each is
//! the previous one's bit `k` XOR something of lower bits only: a prefix XOR, one bit at a time.

/// The same as [`npu1::checksum`], with vector instructions where the processor has them.
pub fn checksum(payload: &[u8]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[allow(unsafe_code)]
        // SAFETY: the processor has AVX2.
        return unsafe { avx2::checksum(payload) };
    }
    npu1::checksum(payload)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_ref};

    const PRIME: u32 = 0x0100_0193;
    const BLOCK: usize = 256;
    /// A block's bit planes wait on each other, so several blocks are mixed side by side.
    const GROUP: usize = 4;

    type Block = [[u8; 32]; 8];

    /// The power of the prime for each byte of a block, as a signed low half and a high half, in
    /// the order in which unpacking a row gives the bytes.
    const POWERS: [[[i16; 16]; 2]; 16] = {
        let mut powers = [[[0; 16]; 2]; 16];
        let mut position = 0;
        while position < BLOCK {
            let power = PRIME.wrapping_pow((BLOCK - position) as u32);
            let (vector, lane) =
                (position / 32 * 2 + position / 8 % 2, position % 32 / 16 * 8 + position % 8);
            powers[vector][0][lane] = power as i16;
            powers[vector][1][lane] = (power.wrapping_add(0x8000) >> 16) as i16;
            position += 1;
        }
        powers
    };

    #[target_feature(enable = "avx2")]
    pub fn checksum(payload: &[u8]) -> u32 {
        let basis = npu1::checksum(&[]);
        let (groups, rest) = payload.as_chunks::<{ GROUP * BLOCK }>();
        // The hash is the sum of the lanes.
        let mut sums: __m256i = cast([basis, 0, 0, 0, 0, 0, 0, 0]);
        let mut low_bits: [u8; 8] =
            std::array::from_fn(|bit| if basis >> bit & 1 == 0 { 0 } else { 0xFF });
        for group in groups {
            let blocks: &[Block; GROUP] = cast_ref(group);
            let mut planes = [
                to_planes(&blocks[0]),
                to_planes(&blocks[1]),
                to_planes(&blocks[2]),
                to_planes(&blocks[3]),
            ];
            mix(&mut planes, &mut low_bits);
            for (bytes, planes) in blocks.iter().zip(&planes) {
                sums = accumulate(sums, bytes, &transpose(*planes));
            }
        }
        let hash = cast::<_, [u32; 8]>(sums).into_iter().fold(0, u32::wrapping_add);
        rest.iter().fold(hash, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(PRIME))
    }

    /// Moves the hash past one block, given each byte and its XOR with the hash's low byte.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn accumulate(sums: __m256i, bytes: &Block, mixed: &[__m256i; 8]) -> __m256i {
        let (mut low, mut high) = (
            _mm256_mullo_epi32(sums, _mm256_set1_epi32(PRIME.wrapping_pow(BLOCK as u32) as i32)),
            _mm256_setzero_si256(),
        );
        for row in 0..8 {
            let before = _mm256_xor_si256(mixed[row], cast(bytes[row]));
            let pairs = [
                _mm256_unpacklo_epi8(mixed[row], before),
                _mm256_unpackhi_epi8(mixed[row], before),
            ];
            for (pairs, [low_powers, high_powers]) in pairs.into_iter().zip(&POWERS[2 * row..]) {
                let added = _mm256_maddubs_epi16(pairs, cast([[1_i8, -1]; 16]));
                low = _mm256_add_epi32(low, _mm256_madd_epi16(added, cast(*low_powers)));
                high = _mm256_add_epi16(high, _mm256_mullo_epi16(added, cast(*high_powers)));
            }
        }
        _mm256_add_epi32(
            low,
            _mm256_slli_epi32::<16>(_mm256_madd_epi16(high, _mm256_set1_epi16(1))),
        )
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn to_planes(block: &Block) -> [__m256i; 8] {
        transpose(cast(*block))
    }

    /// Swaps the index of a vector with the index of a bit in each byte.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn transpose(mut vectors: [__m256i; 8]) -> [__m256i; 8] {
        swap::<1>(&mut vectors, 0x55);
        swap::<2>(&mut vectors, 0x33);
        swap::<4>(&mut vectors, 0x0F);
        vectors
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn swap<const DISTANCE: i32>(vectors: &mut [__m256i; 8], mask: i8) {
        let distance = DISTANCE as usize;
        for pair in 0..4 {
            let first = pair / distance * 2 * distance + pair % distance;
            let (a, b) = (vectors[first], vectors[first + distance]);
            let moved = _mm256_and_si256(
                _mm256_xor_si256(_mm256_srli_epi64::<DISTANCE>(a), b),
                _mm256_set1_epi8(mask),
            );
            vectors[first] = _mm256_xor_si256(a, _mm256_slli_epi64::<DISTANCE>(moved));
            vectors[first + distance] = _mm256_xor_si256(b, moved);
        }
    }

    /// From the bit planes of the input to those of `low byte ^ input`. `low_bits` has each bit of
    /// the hash's low byte, spread over a byte.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn mix(blocks: &mut [[__m256i; 8]; GROUP], low_bits: &mut [u8; 8]) {
        // The mixed bits found so far, times the prime.
        let mut products = [[_mm256_setzero_si256(); 8]; GROUP];
        // Spelt out, because the compiler does not unroll a loop this long.
        macro_rules! planes {
            ($($bit:literal)*) => {$(
                for (planes, product) in blocks.iter_mut().zip(&mut products) {
                    let flips = _mm256_xor_si256(planes[$bit], product[$bit]);
                    let next = prefix_xor(flips, &mut low_bits[$bit]);
                    planes[$bit] = _mm256_xor_si256(next, product[$bit]);
                    add_prime(&mut product[$bit..], planes[$bit]);
                }
            )*};
        }
        planes!(0 1 2 3 4 5 6 7);
    }

    /// Adds the prime wherever `plane` has a bit set, by a ripple through the planes of `sum`.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn add_prime(sum: &mut [__m256i], plane: __m256i) {
        let mut carry = _mm256_setzero_si256();
        for (bit, sum) in sum.iter_mut().enumerate() {
            let addend = if PRIME >> bit & 1 == 0 { _mm256_setzero_si256() } else { plane };
            let half = _mm256_xor_si256(*sum, addend);
            let next =
                _mm256_or_si256(_mm256_and_si256(*sum, addend), _mm256_and_si256(half, carry));
            (*sum, carry) = (_mm256_xor_si256(half, carry), next);
        }
    }

    /// Positions run through the 32 bytes first, and then through the bits of a byte.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn prefix_xor(mut plane: __m256i, state: &mut u8) -> __m256i {
        plane = _mm256_xor_si256(plane, _mm256_slli_epi64::<8>(plane));
        plane = _mm256_xor_si256(plane, _mm256_slli_epi64::<16>(plane));
        plane = _mm256_xor_si256(plane, _mm256_slli_epi64::<32>(plane));
        plane =
            _mm256_xor_si256(plane, _mm256_shuffle_epi8(plane, cast([[[-1_i8; 8], [7; 8]]; 2])));
        let halves = _mm256_shuffle_epi8(plane, _mm256_set1_epi8(15));
        plane = _mm256_xor_si256(plane, _mm256_permute2x128_si256::<0x08>(halves, halves));

        let mut rows = _mm256_extract_epi8::<31>(plane) as u8;
        rows ^= rows << 1;
        rows ^= rows << 2;
        rows ^= rows << 4;
        let before = rows << 1 ^ *state;
        *state ^= (rows.cast_signed() >> 7).cast_unsigned();
        _mm256_xor_si256(plane, _mm256_set1_epi8(before.cast_signed()))
    }
}

#[test]
fn it_agrees_with_the_plain_loop() {
    if !base::testing::has_avx2("the checksum comparison") {
        return;
    }
    let bytes: Vec<_> =
        (0..5000_u32).map(|n| (n.wrapping_pow(3).wrapping_mul(0x9E37_79B9) >> 24) as u8).collect();
    for length in (0..bytes.len()).step_by(85).chain([1024, 2048]) {
        assert_eq!(
            checksum(&bytes[length % 7..length]),
            npu1::checksum(&bytes[length % 7..length]),
            "{length}"
        );
    }
}
