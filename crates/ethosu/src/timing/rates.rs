//! How fast the array multiplies, and how fast the output stage takes its sums.
//!
//! The figures follow Vela's estimator.

use crate::Accelerator;
use crate::stream::operation::{Compute, Function, Kind, Operator, Pool};
use crate::stream::{Shape, Storage};

/// The array takes a kernel in squares with this side, one pass for each.
pub const PASS_SIDE: usize = 8;

/// The cycles of one step of the array for one micro-block.
const STEP_CYCLES: f64 = 4.0;
/// The cycles to load one output channel's weights for a step.
const WEIGHT_LOAD_CYCLES: f64 = 4.0;
/// The taps that a depthwise or a part-kernel convolution of 8-bit input does in one step.
const TAPS_PER_STEP: usize = 4;
/// The input channels that the multipliers take at once.
const INPUT_LANES: usize = 8;
/// A pass of a pool takes as long as if it had at least this many taps.
const LEAST_POOL_TAPS: usize = 4;

/// The cycles for which a step waits for the sum of the step before it.
mod stall {
    pub const WIDE_SUMS_ON_32_MACS: f64 = 7.0;
    /// Narrow sums on 32 MACs, and wide sums on up to 128.
    pub const ON_SMALL_NPUS: f64 = 3.0;
    pub const USUAL: f64 = 2.0;
}

/// The output stage of a U55 or U65, in cycles for one element, with 32, 64, 128 and 256 MACs.
mod u55_cycles {
    pub const UNARY_OF_32_BITS: [f64; 4] = [2.0, 1.0, 0.75, 0.625];
    pub const BINARY_OF_32_BITS: [f64; 4] = [3.0, 1.5, 1.25, 1.125];
    pub const MUL_TO_32_BITS: [f64; 4] = [3.0, 1.5, 0.75, 0.5];
    pub const MUL_OR_WIDE_SUMS: [f64; 4] = [3.0, 1.5, 0.75, 0.375];
    pub const ADD_OR_SUB: [f64; 4] = [6.0, 3.0, 1.5, 0.75];
    pub const MAX_POOL: [f64; 4] = [1.0, 0.5, 0.25, 0.125];
    pub const USUAL: [f64; 4] = [2.0, 1.0, 0.5, 0.25];
    /// The least that an activation function or a table takes, at any size.
    pub const FUNCTION: f64 = 1.0;
}

/// The output stage of a U85, in elements for one cycle, with 128, 256, 512, 1024 and 2048 MACs.
mod u85_rates {
    pub const TO_8_BITS: [usize; 5] = [2, 4, 8, 16, 32];
    pub const TO_16_BITS: [usize; 5] = [2, 4, 8, 8, 16];
    pub const TO_32_BITS: [usize; 5] = [2, 4, 4, 4, 8];
    pub const TO_64_BITS: [usize; 5] = [1, 2, 2, 2, 4];
    pub const CHAINED_32_BITS: [usize; 5] = [1, 2, 4, 8, 16];
    pub const BINARY_OF_32_BITS: [usize; 5] = [1, 2, 4, 8, 16];
    pub const BINARY_OF_32_TO_32_BITS: [usize; 5] = [1, 2, 4, 4, 8];
}

/// The cycles that a U85 of any size takes to divide one element.
const U85_DIVISION_CYCLES: f64 = 33.0;

/// The results that the array works on at once. A square is laid flat for an output of one row.
pub fn micro_block(compute: &Compute, npu: Accelerator) -> Shape {
    let micro_block = compute.tiling.micro_block;
    let Shape { height, width, .. } = compute.shape;
    let is_row = height == 1 && width.is_multiple_of(2) && compute.window.extent[0] == 1;
    let is_convolution = compute.kind.weights().is_some_and(|weights| !weights.depthwise);
    if !npu.is_u85() && micro_block.height == 2 && is_convolution && is_row {
        Shape { height: 1, width: 4, ..micro_block }
    } else {
        micro_block
    }
}

/// How the array steps through the taps of one pass.
struct Steps {
    /// The taps that go into one step. `None` for a pool, whose taps all count as one step.
    taps: Option<usize>,
    /// The cycles of one step, for each layer of micro-blocks in depth.
    cycles: f64,
    /// How often the pass is made for one slice of the input's channels.
    repeats: usize,
}

impl Steps {
    /// `pixels` counts the micro-blocks in one layer. `slice` is the input channels of one job.
    fn of(compute: &Compute, pixels: f64, slice: usize, npu: Accelerator) -> Self {
        let width = compute.ifm.element.bytes;
        // No step is quicker than the loading of its weights. A U85's decoders share that work.
        let mut loading = WEIGHT_LOAD_CYCLES * compute.tiling.micro_block.depth as f64;
        if npu.is_u85() {
            loading /= npu.decoders() as f64;
        }
        match &compute.kind {
            Kind::Convolution(weights) if weights.depthwise => Self {
                taps: Some(TAPS_PER_STEP),
                cycles: loading.max(STEP_CYCLES * pixels * width as f64),
                repeats: 1,
            },
            Kind::Convolution(weights) if weights.part_kernel => Self {
                taps: Some(TAPS_PER_STEP / width.min(2)),
                cycles: loading.max(STEP_CYCLES * pixels),
                repeats: slice.div_ceil(INPUT_LANES),
            },
            kind if kind.mixes_channels() && npu.is_u85() => {
                let per_pixel = (slice / INPUT_LANES * width) as f64;
                let cycles = (per_pixel * pixels).max(loading * width as f64);
                Self { taps: Some(1), cycles, repeats: 1 }
            }
            kind if kind.mixes_channels() => {
                Self { taps: Some(1), cycles: loading.max(STEP_CYCLES * pixels), repeats: 1 }
            }
            _ => {
                let per_pixel = if npu.macs() == 32 { 1.0 } else { STEP_CYCLES * width as f64 };
                Self { taps: None, cycles: pixels * per_pixel, repeats: 1 }
            }
        }
    }
}

/// The array's cycles for one block of results. `micro_blocks` counts them along each axis.
pub fn array_cycles(compute: &Compute, micro_blocks: Shape, npu: Accelerator) -> f64 {
    let pixels = (micro_blocks.height * micro_blocks.width) as f64;
    let layers = micro_blocks.depth as f64;
    let depth = compute.summed_depth();
    let slice = compute.tiling.slice_depth.min(depth);
    let steps = Steps::of(compute, pixels, slice, npu);
    let step_cycles = if compute.kind.is_sparse() { steps.cycles / 2.0 } else { steps.cycles };

    let pass_cycles = |taps: usize| {
        let step_count = steps.taps.map_or(1, |each| taps.div_ceil(each)) as f64;
        let work = if steps.taps.is_some() { step_count } else { taps.max(LEAST_POOL_TAPS) as f64 };
        // A lone micro-block must wait for its own sum at each step.
        let stalls = match (pixels, layers) {
            (1.0, 1.0) => step_count,
            (1.0, _) => (step_count - 1.0) * layers,
            _ => 0.0,
        };
        steps.repeats as f64 * (work * step_cycles * layers + stalls * stall_cycles(compute, npu))
    };
    let [row_taps, column_taps] = compute.window.taps();
    let mut slice_cycles = 0.0;
    for rows in Passes::along(row_taps) {
        for columns in Passes::along(column_taps) {
            let taps = rows.taps * columns.taps;
            if taps > 0 {
                slice_cycles += pass_cycles(taps) * (rows.count * columns.count) as f64;
            }
        }
    }
    let cycles = slice_cycles * depth.div_ceil(slice) as f64;
    // The cores of a U65 share the output channels.
    if npu.is_u85() { cycles } else { cycles / npu.decoders() as f64 }
}

/// Passes of one size along one axis of a kernel.
struct Passes {
    taps: usize,
    count: usize,
}

impl Passes {
    /// The whole passes, and one for the taps that are left.
    fn along(taps: usize) -> [Self; 2] {
        [
            Self { taps: PASS_SIDE, count: taps / PASS_SIDE },
            Self { taps: taps % PASS_SIDE, count: 1 },
        ]
    }
}

fn stall_cycles(compute: &Compute, npu: Accelerator) -> f64 {
    match (npu.macs(), compute.tiling.has_wide_sums) {
        (32, true) => stall::WIDE_SUMS_ON_32_MACS,
        (32, false) | (..=128, true) => stall::ON_SMALL_NPUS,
        _ => stall::USUAL,
    }
}

/// The output stage's cycles for one element.
pub fn output_cycles(compute: &Compute, npu: Accelerator) -> f64 {
    let operator = match &compute.kind {
        Kind::Elementwise(elementwise) => Some(elementwise.operator),
        _ => None,
    };
    match npu.is_u85() {
        true => on_u85(compute, operator, npu.macs()),
        false => on_u55(compute, operator, npu.macs()),
    }
}

fn on_u55(compute: &Compute, operator: Option<Operator>, macs: u32) -> f64 {
    const CORE_MACS: u32 = 256;
    let is_wide_input = compute.ifm.element.bytes == 4;
    let is_wide_output = compute.ofm.element.bytes == 4;
    let by_size = match operator {
        Some(operator) if is_wide_input && operator.is_unary() => u55_cycles::UNARY_OF_32_BITS,
        Some(_) if is_wide_input => u55_cycles::BINARY_OF_32_BITS,
        Some(Operator::Mul) if is_wide_output => u55_cycles::MUL_TO_32_BITS,
        Some(Operator::Mul) => u55_cycles::MUL_OR_WIDE_SUMS,
        Some(Operator::Add | Operator::Sub) => u55_cycles::ADD_OR_SUB,
        None if compute.tiling.has_wide_sums => u55_cycles::MUL_OR_WIDE_SUMS,
        None if matches!(compute.kind, Kind::Pool(Pool::Max)) => u55_cycles::MAX_POOL,
        _ => u55_cycles::USUAL,
    };
    let size = (macs.min(CORE_MACS) / 32).ilog2() as usize;
    let mut cycles = by_size[size];
    if compute.output.function != Function::None {
        cycles = cycles.max(u55_cycles::FUNCTION);
    }
    let cores = macs.div_ceil(CORE_MACS);
    cycles / f64::from(cores)
}

fn on_u85(compute: &Compute, operator: Option<Operator>, macs: u32) -> f64 {
    if operator == Some(Operator::Div) {
        return U85_DIVISION_CYCLES;
    }
    let input_bytes = compute.ifm.element.bytes;
    let output_bytes = compute.output.index.bytes;
    let is_resize = matches!(compute.kind, Kind::Resize(_));
    let is_chained = matches!(compute.ofm.storage, Storage::Chained(_));
    let is_wide_pair = input_bytes == 4 && operator.is_some_and(|operator| !operator.is_unary());
    let by_size = match output_bytes {
        _ if is_resize => u85_rates::TO_8_BITS.map(|rate| rate / input_bytes.min(2)),
        _ if is_chained && input_bytes.max(output_bytes) == 4 => u85_rates::CHAINED_32_BITS,
        8 => u85_rates::TO_64_BITS,
        4 if is_wide_pair => u85_rates::BINARY_OF_32_TO_32_BITS,
        _ if is_wide_pair => u85_rates::BINARY_OF_32_BITS,
        4 => u85_rates::TO_32_BITS,
        2 => u85_rates::TO_16_BITS,
        _ => u85_rates::TO_8_BITS,
    };
    let size = u85_size(macs);

    // Writing the columns in another order halves the fastest rate.
    let swaps_rows_and_columns = matches!(compute.arrangement.axes, [1, ..] | [2, 1, 0]);
    let reverses_columns = compute.arrangement.reversed == Some(1);
    let mut fastest = u85_rates::TO_8_BITS[size];
    if swaps_rows_and_columns || reverses_columns {
        fastest /= 2;
    }
    1.0 / by_size[size].min(fastest) as f64
}

/// A U85's place in a table by size, from 0 for 128 MACs to 4 for 2048.
pub fn u85_size(macs: u32) -> usize {
    (macs / 128).ilog2() as usize
}
