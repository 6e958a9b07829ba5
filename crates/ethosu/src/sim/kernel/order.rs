//! The order in which the hardware wants a convolution's weights.

use std::ops::Range;

use crate::stream::operation::{Compute, Kind, Packing, Weights};

/// Input channels that the multipliers take at once.
const INPUT_LANES: usize = 8;
/// Larger kernels are cut into pieces of this extent.
const SUBKERNEL: usize = 8;
/// A U85 deals output channels to its decoders in groups of this many.
const DEALT: usize = 4;
/// A U85 takes this many positions of a depthwise kernel between two gaps.
const DEPTHWISE_POSITIONS: usize = 10;

/// All that decides what a weight stream's bytes mean.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    pub weights: Weights,
    pub taps: [usize; 2],
    dilation: [usize; 2],
    stride: [usize; 2],
    /// 1 for depthwise.
    pub input_depth: usize,
    pub output_depth: usize,
    is_16_bit: bool,
}

/// Consecutive weights of a stream. Those with no tap, or past the last channel, are padding.
pub struct Run {
    pub tap: Option<usize>,
    pub output: usize,
    pub inputs: Range<usize>,
}

/// How many input channels go together.
struct Inputs {
    /// Through the whole kernel.
    block: usize,
    /// At each position of a piece of the kernel, before the next position.
    group: usize,
    /// For each output channel, before the next channel.
    lanes: usize,
    /// The positions of a piece are padded to a multiple of this.
    positions: usize,
}

impl Geometry {
    pub fn of(compute: &Compute) -> Option<Self> {
        let Kind::Convolution(weights) = &compute.kind else { return None };
        let is_depth_first = !weights.depthwise && !weights.part_kernel;
        let follows_stride = weights.packing != Packing::U55 && !is_depth_first;
        Some(Self {
            weights: weights.clone(),
            taps: compute.window.taps(),
            dilation: compute.window.dilation,
            stride: if follows_stride { compute.window.stride } else { [1; 2] },
            input_depth: compute.summed_depth(),
            output_depth: compute.shape.depth,
            is_16_bit: compute.ifm.element.bytes == 2,
        })
    }

    /// The weights in the kernel.
    pub fn len(&self) -> u64 {
        product([self.taps[0], self.taps[1], self.input_depth, self.output_depth])
    }

    /// A bound on the weights in all of its streams, padding included.
    pub fn padded_len(&self) -> u64 {
        let Weights { block_depth, micro_block_depth, streams, .. } = &self.weights;
        let inputs = self.inputs();
        let cores = if self.weights.packing == Packing::U55 { streams.len() } else { 1 };
        let block = self.output_depth.min(*block_depth).next_multiple_of(micro_block_depth * cores);
        let [rows, columns] = [0, 1].map(|axis| self.pieces(axis).len());
        let most_taps = self.taps[0].min(SUBKERNEL) * self.taps[1].min(SUBKERNEL);
        let positions = most_taps.div_ceil(inputs.positions) * (inputs.positions + self.gap());
        let blocks = self.output_depth.div_ceil((block_depth / cores).max(1) * cores);
        product([
            blocks,
            block,
            self.input_depth.next_multiple_of(inputs.group),
            rows,
            columns,
            positions,
        ])
    }

    /// Fast weights interleave all streams in one. This is how many weights each has in its turn.
    pub fn turn(&self) -> usize {
        let Inputs { group, positions, .. } = self.inputs();
        self.weights.micro_block_depth * group * positions / self.weights.streams.len()
    }

    fn inputs(&self) -> Inputs {
        let Weights { depthwise, part_kernel, micro_block_depth, packing, .. } = self.weights;
        let depth_first = |block, lanes| Inputs { block, group: block, lanes, positions: 1 };
        let kernel_first = |group, lanes, positions| Inputs { block: 16, group, lanes, positions };
        let one_channel = |positions| Inputs { block: 1, group: 1, lanes: 1, positions };
        match packing {
            Packing::U55 if depthwise => one_channel(4),
            Packing::U55 if part_kernel => {
                kernel_first(INPUT_LANES, INPUT_LANES, if self.is_16_bit { 2 } else { 4 })
            }
            Packing::U55 if self.is_16_bit => depth_first(16, INPUT_LANES),
            Packing::U55 => depth_first(32, INPUT_LANES),
            Packing::U85 { .. } if depthwise => one_channel(DEPTHWISE_POSITIONS),
            Packing::U85 { macs, sparse, .. } => {
                let lanes = if sparse { 2 * INPUT_LANES } else { INPUT_LANES };
                let is_narrow = macs <= 256 && micro_block_depth == 16;
                match part_kernel {
                    true if sparse => kernel_first(16, lanes, 10),
                    true if self.is_16_bit => kernel_first(8, lanes, 10),
                    true => kernel_first(16, lanes, 5),
                    false if sparse && !self.is_16_bit => depth_first(128, lanes),
                    false if !sparse && is_narrow => depth_first(32, lanes),
                    false => depth_first(64, lanes),
                }
            }
        }
    }

    /// The empty positions after each [`DEPTHWISE_POSITIONS`].
    fn gap(&self) -> usize {
        match self.weights.packing {
            _ if !self.weights.depthwise => 0,
            Packing::U55 => 0,
            Packing::U85 { macs: ..=256, .. } if !self.is_16_bit => 0,
            Packing::U85 { macs: ..=512, .. } => 2,
            Packing::U85 { .. } => 6,
        }
    }

    /// Visits one stream in order.
    pub fn walk(&self, stream: usize, mut visit: impl FnMut(Run)) {
        let inputs = self.inputs();
        let subkernels = self.subkernels();
        let mut input_blocks = Vec::from_iter((0..self.input_depth).step_by(inputs.block));
        for micro_blocks in self.output_blocks(stream) {
            for (&block, taps) in pairs(&input_blocks, &subkernels) {
                for group in
                    (block..self.input_depth.min(block + inputs.block)).step_by(inputs.group)
                {
                    for (outputs, &tap) in pairs(&micro_blocks, taps) {
                        for first in (group..group + inputs.group).step_by(inputs.lanes) {
                            for &output in outputs {
                                visit(Run { tap, output, inputs: first..first + inputs.lanes });
                            }
                        }
                    }
                }
            }
            // A U85 starts each block with the inputs that it still holds from the last.
            if self.weights.packing != Packing::U55 {
                input_blocks.reverse();
            }
        }
    }

    /// For each block, and each micro-block in it: the output channels that one stream holds.
    fn output_blocks(&self, stream: usize) -> impl Iterator<Item = Vec<Vec<usize>>> {
        let Weights { block_depth, micro_block_depth: micro, packing, .. } = self.weights;
        let streams = self.weights.streams.len();
        // The cores of a U65 take every second channel, and each has blocks of its own.
        let share = |total: usize| (total + streams - 1 - stream) / streams;
        let (depth, block_depth) = match packing {
            Packing::U55 => (share(self.output_depth), share(block_depth).max(1)),
            Packing::U85 { .. } => (self.output_depth, block_depth),
        };
        let channels = move |first: usize| match packing {
            Packing::U55 => (first..first + micro).map(|own| own * streams + stream).collect(),
            Packing::U85 { .. } => (0..micro)
                .filter(|lane| lane / DEALT % streams == stream)
                .map(|lane| first + lane)
                .collect(),
        };
        let micro_blocks =
            move |first: usize| (first..depth.min(first + block_depth)).step_by(micro);
        (0..depth)
            .step_by(block_depth)
            .map(move |first| micro_blocks(first).map(channels).collect())
    }

    fn pieces(&self, axis: usize) -> Vec<Range<usize>> {
        let taps = self.taps[axis];
        let step = SUBKERNEL / self.dilation[axis];
        (0..taps).step_by(step).map(|start| start..taps.min(start + step)).collect()
    }

    /// The taps of each piece of the kernel, with the empty positions among them.
    fn subkernels(&self) -> Vec<Vec<Option<usize>>> {
        let [rows, columns] = [0, 1].map(|axis| self.pieces(axis));
        let multiple = self.inputs().positions;
        let padded = |mut taps: Vec<_>| {
            taps.resize(taps.len().next_multiple_of(multiple), None);
            let gap = vec![None; self.gap()];
            taps.chunks(multiple).flat_map(|taps| [taps, &gap].concat()).collect()
        };
        match self.weights.packing {
            Packing::U55 => pairs(&rows, &columns)
                .map(|(rows, columns)| padded(self.raster(rows, columns)))
                .collect(),
            Packing::U85 { .. } => pairs(&columns, &rows)
                .map(|(columns, rows)| padded(self.serpentine(rows, columns)))
                .collect(),
        }
    }

    fn raster(&self, rows: &Range<usize>, columns: &Range<usize>) -> Vec<Option<usize>> {
        rows.clone()
            .flat_map(|y| columns.clone().map(move |x| Some(y * self.taps[1] + x)))
            .collect()
    }

    /// Phase by phase of the stride, with every second row of a phase from right to left.
    fn serpentine(&self, rows: &Range<usize>, columns: &Range<usize>) -> Vec<Option<usize>> {
        let [down, across] = self.stride;
        let mut taps = Vec::new();
        for (top, left) in (0..down).flat_map(|top| (0..across).map(move |left| (top, left))) {
            let mut columns = Vec::from_iter(columns.clone().skip(left).step_by(across));
            for y in rows.clone().skip(top).step_by(down) {
                taps.extend(columns.iter().map(|x| Some(y * self.taps[1] + x)));
                columns.reverse();
            }
        }
        taps
    }
}

fn pairs<'a, A, B>(outer: &'a [A], inner: &'a [B]) -> impl Iterator<Item = (&'a A, &'a B)> {
    outer.iter().flat_map(move |a| inner.iter().map(move |b| (a, b)))
}

fn product<const N: usize>(factors: [usize; N]) -> u64 {
    factors.into_iter().fold(1, |product, factor| product.saturating_mul(factor as u64))
}
