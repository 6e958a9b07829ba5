//! A convolution's weights and scales, taken out of the order in which the hardware wants them.

use std::sync::{Arc, Mutex, PoisonError};

use super::bus::Bus;
use super::codec;
use crate::Accelerator;
use crate::stream::Cause;
use crate::stream::operation::{Compute, Kind, Scale, Weights};

/// Input channels that the multipliers take at once.
const INPUT_LANES: usize = 8;
/// Larger kernels are cut into pieces of this extent.
const SUBKERNEL: usize = 8;
const SCALE_RECORD_BYTES: usize = 10;
/// Buffers are refilled by DMA with a few sets of weights; more than this are decoded each time.
const MAX_CACHED: usize = 256;

/// All that decides what a weight stream's bytes mean.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    weights: Weights,
    taps: [usize; 2],
    dilation: [usize; 2],
    /// 1 for depthwise.
    input_depth: usize,
    output_depth: usize,
    is_16_bit: bool,
    output_lanes: usize,
}

#[derive(Default)]
pub struct Kernel {
    /// By tap, then input channel, then output channel.
    pub weights: Vec<i16>,
    pub biases: Vec<i64>,
    pub scales: Vec<Scale>,
    /// The bytes that this was decoded from.
    pub source: Vec<Vec<u8>>,
    /// The weights as the vector code wants them.
    #[cfg(target_arch = "x86_64")]
    pub pairs: std::sync::OnceLock<Vec<super::avx2::Pair>>,
}

impl Geometry {
    pub fn of(compute: &Compute, npu: Accelerator) -> Option<Self> {
        let Kind::Convolution(weights) = &compute.kind else { return None };
        Some(Self {
            weights: weights.clone(),
            taps: compute.window.taps(),
            dilation: compute.window.dilation,
            input_depth: if weights.depthwise { 1 } else { compute.ifm.shape.depth },
            output_depth: compute.ofm.shape.depth,
            is_16_bit: compute.ifm.element.bytes == 2,
            output_lanes: if npu.macs() == 32 { 4 } else { 8 },
        })
    }

    /// A bound on the memory that decoding takes, with the stream's padding.
    pub fn decoded_bytes(&self) -> u64 {
        let inputs = if self.weights.depthwise { 4 } else { self.input_depth.next_multiple_of(32) };
        let sizes = [
            self.taps[0],
            self.taps[1],
            inputs,
            self.output_depth.next_multiple_of(8),
            2 * size_of::<i16>(),
        ];
        sizes.into_iter().fold(1, |bytes, size| bytes.saturating_mul(size as u64))
    }

    /// Visits one core's stream in order, giving for each weight its tap, input channel and the
    /// core's own output channel; `None` for padding.
    fn walk(&self, outputs: usize, block_depth: usize, mut visit: impl FnMut(Option<[usize; 3]>)) {
        let Weights { depthwise, part_kernel, .. } = self.weights;
        let input_block = if part_kernel || self.is_16_bit { 16 } else { 32 };
        let input_lanes = if depthwise { 1 } else { INPUT_LANES };
        for first_output in (0..outputs).step_by(block_depth) {
            let output_groups =
                (first_output..outputs.min(first_output + block_depth)).step_by(self.output_lanes);
            for first_input in (0..self.input_depth).step_by(input_block) {
                // Part-kernel order finishes a group of inputs before the next; depth-first
                // order goes through the whole block at each tap.
                let (outer_end, inner_depth) = match (depthwise, part_kernel) {
                    (true, _) => (1, 1),
                    (_, true) => (self.input_depth.min(first_input + input_block), INPUT_LANES),
                    _ => (first_input + 1, input_block),
                };
                for taps in self.subkernels() {
                    for outer in (first_input..outer_end).step_by(INPUT_LANES) {
                        for (group, tap) in output_groups
                            .clone()
                            .flat_map(|group| taps.iter().map(move |&tap| (group, tap)))
                        {
                            for inner in (outer..outer + inner_depth).step_by(INPUT_LANES) {
                                for output in group..group + self.output_lanes {
                                    for input in inner..inner + input_lanes {
                                        let is_real = output < outputs && input < self.input_depth;
                                        visit(
                                            tap.filter(|_| is_real).map(|tap| [tap, input, output]),
                                        );
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }

    /// The taps of each piece of the kernel, padded to what the multipliers take at once.
    fn subkernels(&self) -> impl Iterator<Item = Vec<Option<usize>>> {
        let multiple = match (self.weights.depthwise, self.weights.part_kernel) {
            (false, false) => 1,
            (false, true) if self.is_16_bit => 2,
            _ => 4,
        };
        let pieces = |axis: usize| {
            let (taps, step) = (self.taps[axis], SUBKERNEL / self.dilation[axis]);
            (0..taps).step_by(step).map(move |start| start..taps.min(start + step))
        };
        pieces(0).flat_map(move |rows| {
            pieces(1).map(move |columns| {
                let taps = rows
                    .clone()
                    .flat_map(|y| columns.clone().map(move |x| Some(y * self.taps[1] + x)));
                let mut taps: Vec<_> = taps.collect();
                taps.resize(taps.len().next_multiple_of(multiple), None);
                taps
            })
        })
    }

    /// `source` holds each core's weights, then its scales.
    fn decode(&self, source: &[&[u8]]) -> Result<Kernel, Cause> {
        let (cores, depth) = (self.weights.cores.len(), self.output_depth);
        let mut kernel = Kernel {
            weights: vec![0; self.taps[0] * self.taps[1] * self.input_depth * depth],
            biases: vec![0; depth],
            scales: vec![Scale { multiplier: 0, shift: 0 }; depth],
            source: source.iter().map(|bytes| bytes.to_vec()).collect(),
            ..Kernel::default()
        };
        // Output channels are dealt to the cores in turn.
        for (core, &[weights, scales]) in source.as_chunks().0.iter().enumerate() {
            let share = |total: usize| (total + cores - 1 - core) / cores;
            let (outputs, block_depth) = (share(depth), share(self.weights.block_depth).max(1));
            let mut count = 0;
            self.walk(outputs, block_depth, |_| count += 1);
            let mut stream = codec::decode(weights, count)?.into_iter();
            self.walk(outputs, block_depth, |place| {
                if let (Some(weight), Some([tap, input, output])) = (stream.next(), place) {
                    kernel.weights
                        [(tap * self.input_depth + input) * depth + output * cores + core] = weight;
                }
            });

            let records = scales.as_chunks::<SCALE_RECORD_BYTES>().0.get(..outputs);
            let records =
                records.ok_or(Cause::Weights("have fewer scales than output channels"))?;
            for (output, &[b0, b1, b2, b3, b4, multiplier @ .., shift]) in
                records.iter().enumerate()
            {
                let channel = output * cores + core;
                kernel.biases[channel] = i64::from_le_bytes([0, 0, 0, b0, b1, b2, b3, b4]) >> 24;
                kernel.scales[channel] = Scale {
                    multiplier: u32::from_le_bytes(multiplier),
                    shift: u32::from(shift & 63),
                };
            }
        }
        Ok(kernel)
    }
}

/// The kernels that have been seen at one address with one geometry.
pub struct KernelCache {
    geometry: Geometry,
    seen: Mutex<Vec<Arc<Kernel>>>,
}

impl KernelCache {
    pub fn new(geometry: Geometry) -> Self {
        Self { geometry, seen: Mutex::default() }
    }

    /// Weights may arrive by DMA, so it is the bytes now in memory that identify a kernel.
    pub fn get(&self, bus: &Bus<'_>) -> Result<Arc<Kernel>, Cause> {
        let spans = self
            .geometry
            .weights
            .cores
            .iter()
            .flat_map(|core| [("weights", core.0), ("scales", core.1)]);
        let source =
            spans.map(|(operand, span)| bus.read(operand, span)).collect::<Result<Vec<_>, _>>()?;
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = seen.iter().find(|kernel| kernel.source == source) {
            return Ok(Arc::clone(kernel));
        }
        let kernel = Arc::new(self.geometry.decode(&source)?);
        if seen.len() < MAX_CACHED {
            seen.push(Arc::clone(&kernel));
        }
        Ok(kernel)
    }
}
