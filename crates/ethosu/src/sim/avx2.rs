//! Convolution of 8-bit input with AVX2. `convolution` has the portable path, which gives the same.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::bus::Bus;
use super::convolution::{tap_offsets, window_origins};
use super::kernel::Kernel;
use crate::stream::operation::{Compute, Kind};
use crate::stream::{Cause, FeatureMap};

/// Output channels in a vector.
const LANES: usize = 8;
/// Pixels that share each load of weights.
const PIXELS: usize = 4;
/// With inputs and weights of up to 9 bits and a sign, this many products fit a 32-bit sum.
const MAX_PRODUCTS: usize = 1 << 13;

/// For each lane, its weights for two neighbouring input channels; for depthwise, its one and 0.
pub type Pair = [[i16; 2]; LANES];

/// `None` if the processor or the operation does not suit.
pub fn run(compute: &Compute, kernel: &Kernel, bus: &Bus<'_>) -> Option<Result<Vec<i64>, Cause>> {
    let matrix = compute.ifm2.as_ref().filter(|_| matches!(compute.kind, Kind::Product));
    let is_narrow = |map: &FeatureMap| map.element.bytes == 1 && map.zero_point.abs() < 256;
    let suits = is_narrow(&compute.ifm)
        && matrix.is_none_or(is_narrow)
        && kernel.weights.len() / compute.shape.depth <= MAX_PRODUCTS
        && compute.ifm.shape.elements() > 0;
    #[allow(unsafe_code)]
    // SAFETY: the processor has AVX2.
    (suits && is_x86_feature_detected!("avx2")).then(|| unsafe { convolve(compute, kernel, bus) })
}

/// By group of output channels, then tap, then pair of input channels.
fn pair_up(kernel: &Kernel, inputs: usize, outputs: usize) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for group in (0..outputs).step_by(LANES) {
        for rows in kernel.weights.chunks(inputs * outputs).flat_map(|tap| tap.chunks(2 * outputs))
        {
            let weight = |row: usize, output| {
                rows.get(row * outputs + output).copied().filter(|_| output < outputs).unwrap_or(0)
            };
            pairs.push(std::array::from_fn(|lane| {
                [weight(0, group + lane), weight(1, group + lane)]
            }));
        }
    }
    pairs
}

#[target_feature(enable = "avx2")]
fn convolve(compute: &Compute, kernel: &Kernel, bus: &Bus<'_>) -> Result<Vec<i64>, Cause> {
    let (inputs, outputs) = (compute.summed_depth(), compute.shape.depth);
    let pairs = kernel.pairs.get_or_init(|| pair_up(kernel, inputs, outputs));
    let mut field = bus.load_field::<i16>(compute, 0)?;
    // Loads run past the last channel, into lanes whose weights are zero.
    field.extend([0; LANES]);

    let (taps, origins) = (tap_offsets(compute), Vec::from_iter(window_origins(compute)));
    let mut results = vec![0; origins.len() * outputs];
    for (origins, results) in origins.chunks(PIXELS).zip(results.chunks_mut(PIXELS * outputs)) {
        let origins: [usize; PIXELS] =
            std::array::from_fn(|pixel| origins[pixel.min(origins.len() - 1)]);
        for (first, weights) in
            (0..outputs).step_by(LANES).zip(pairs.chunks(taps.len() * inputs.div_ceil(2)))
        {
            let sums = match compute.kind.mixes_channels() {
                true => sums(&field, origins, &taps, weights),
                false => depthwise_sums(&field[first..], origins, &taps, weights),
            };
            for (sums, results) in sums.into_iter().zip(results.chunks_mut(outputs)) {
                let sums = cast::<_, [i32; LANES]>(sums).map(i64::from);
                match results[first..].first_chunk_mut() {
                    Some(whole) => *whole = sums,
                    None => results[first..].copy_from_slice(&sums[..outputs - first]),
                }
            }
        }
    }
    Ok(results)
}

#[inline]
#[target_feature(enable = "avx2")]
fn sums(
    field: &[i16],
    origins: [usize; PIXELS],
    taps: &[usize],
    weights: &[Pair],
) -> [__m256i; PIXELS] {
    let mut sums = [_mm256_setzero_si256(); PIXELS];
    for (tap, weights) in taps.iter().zip(weights.chunks(weights.len() / taps.len())) {
        let pixels =
            origins.map(|origin| &field[origin + tap..].as_chunks::<2>().0[..weights.len()]);
        for (pair, &weights) in weights.iter().enumerate() {
            for (sum, pixel) in sums.iter_mut().zip(pixels) {
                *sum = _mm256_add_epi32(
                    *sum,
                    _mm256_madd_epi16(_mm256_set1_epi32(cast(pixel[pair])), cast(weights)),
                );
            }
        }
    }
    sums
}

#[inline]
#[target_feature(enable = "avx2")]
fn depthwise_sums(
    field: &[i16],
    origins: [usize; PIXELS],
    taps: &[usize],
    weights: &[Pair],
) -> [__m256i; PIXELS] {
    let mut sums = [_mm256_setzero_si256(); PIXELS];
    for (tap, &weights) in taps.iter().zip(weights) {
        for (sum, origin) in sums.iter_mut().zip(origins) {
            let channels: [i16; LANES] = field[origin + tap..].as_chunks().0[0];
            *sum = _mm256_add_epi32(
                *sum,
                _mm256_madd_epi16(_mm256_cvtepi16_epi32(cast(channels)), cast(weights)),
            );
        }
    }
    sums
}

#[test]
fn it_agrees_with_the_portable_path() {
    struct Memory(Vec<u8>, Vec<u8>);

    impl super::Regions for Memory {
        fn region(&self, index: u8) -> Option<&[u8]> {
            Some(if index == 0 { &self.0 } else { &self.1 })
        }
        fn region_mut(&mut self, _: u8) -> Option<&mut [u8]> {
            None
        }
    }

    if !base::testing::has_avx2("the convolution comparison") {
        return;
    }
    let model = crate::vela::Model::from_tflite(
        &std::fs::read("../../examples/shapes/shapes_vela.tflite").unwrap(),
    );
    let job = model.unwrap().program.unwrap();
    let program = super::Program::new(&job.stream, job.accelerator, &Default::default()).unwrap();
    let noise = (0..job.runtime_regions[0]).map(|n| (n.wrapping_pow(3) >> 7) as u8);
    let mut memory = Memory(job.weights, noise.collect());
    let bus = Bus::new(&mut memory, 0);
    let mut compared = 0;
    for step in &program.steps {
        let Some(compute) = step.operation.compute() else { continue };
        let Kind::Convolution(weights) = &compute.kind else { continue };
        // As it is, and with its first weights taken for a depthwise kernel.
        let whole = program.kernels[step.kernel].get(&bus).unwrap();
        let mut depthwise = compute.clone();
        depthwise.kind = Kind::Convolution(crate::stream::operation::Weights {
            depthwise: true,
            ..weights.clone()
        });
        depthwise.ifm.shape.depth = compute.ofm.shape.depth;
        let part =
            Kernel::new(whole.weights[..whole.weights.len() / compute.ifm.shape.depth].into());
        for (compute, kernel) in [(compute, &*whole), (&depthwise, &part)] {
            let portable = super::convolution::run_portably(compute, kernel, &bus).unwrap();
            assert!(run(compute, kernel, &bus) == Some(Ok(portable)));
            compared += 1;
        }
    }
    assert_eq!(compared, 6);
}
