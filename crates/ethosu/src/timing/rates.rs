//! How fast the array multiplies, and the output stage takes its sums.

use crate::Accelerator;
use crate::stream::operation::{Compute, Function, Kind, Operator, Pool};
use crate::stream::{Shape, Storage};

/// A larger kernel takes a pass for each such square of it.
pub const PASS_SIDE: usize = 8;

/// The results that the array works on at once. A square is laid flat for an output of one row.
pub fn micro_block(compute: &Compute, npu: Accelerator) -> Shape {
    let micro = compute.tiling.micro_block;
    let Shape { height, width, .. } = compute.shape;
    let is_row = height == 1 && width.is_multiple_of(2) && compute.window.extent[0] == 1;
    let is_convolution = compute.kind.weights().is_some_and(|it| !it.depthwise);
    match !npu.is_u85() && micro.height == 2 && is_convolution && is_row {
        true => Shape { height: 1, width: 4, ..micro },
        false => micro,
    }
}

/// The array's cycles for one block of results, which has so many micro-blocks along each axis.
pub fn array_cycles(compute: &Compute, micro_blocks: Shape, npu: Accelerator) -> f64 {
    let pixels = (micro_blocks.height * micro_blocks.width) as f64;
    let layers = micro_blocks.depth as f64;
    let width = compute.ifm.element.bytes;
    let depth = compute.summed_depth();
    let slice = compute.tiling.slice_depth.min(depth);
    let decoders = npu.decoders() as f64;
    // No step is quicker than the loading of its weights.
    let least =
        4.0 * compute.tiling.micro_block.depth as f64 / if npu.is_u85() { decoders } else { 1.0 };

    // The taps that go into a step, the cycles of a step for each layer, and how often all are repeated.
    let (taps_per_step, step, repeats) = match &compute.kind {
        Kind::Convolution(it) if it.depthwise => (4, least.max(4.0 * pixels * width as f64), 1),
        Kind::Convolution(it) if it.part_kernel => {
            (4 / width.min(2), least.max(4.0 * pixels), slice.div_ceil(8))
        }
        kind if kind.mixes_channels() => {
            let per_pixel = if npu.is_u85() { (slice / 8 * width) as f64 } else { 4.0 };
            (1, (per_pixel * pixels).max(least * if npu.is_u85() { width as f64 } else { 1.0 }), 1)
        }
        _ => (0, pixels * if npu.macs() == 32 { 1.0 } else { 4.0 * width as f64 }, 1),
    };
    let step = if compute.kind.is_sparse() { step / 2.0 } else { step };

    let pass = |taps: usize| {
        let (steps, work) = match taps_per_step {
            0 => (1.0, taps.max(4) as f64),
            each => (taps.div_ceil(each) as f64, taps.div_ceil(each) as f64),
        };
        // A lone micro-block must wait for its own sum at each step.
        let stalls = match (pixels, layers) {
            (1.0, 1.0) => steps,
            (1.0, _) => (steps - 1.0) * layers,
            _ => 0.0,
        };
        repeats as f64 * (work * step * layers + stalls * stall_cycles(compute, npu))
    };
    // The whole passes along an axis and the rest, each with how many there are.
    let [rows, columns] =
        compute.window.taps().map(|it| [(PASS_SIDE, it / PASS_SIDE), (it % PASS_SIDE, 1)]);
    let passes = rows
        .into_iter()
        .flat_map(|(height, down)| columns.map(|(width, across)| (height * width, down * across)));
    let cycles: f64 =
        passes.filter(|it| it.0 > 0).map(|(taps, count)| pass(taps) * count as f64).sum();
    cycles * depth.div_ceil(slice) as f64 / if npu.is_u85() { 1.0 } else { decoders }
}

fn stall_cycles(compute: &Compute, npu: Accelerator) -> f64 {
    match (npu.macs(), compute.tiling.has_wide_sums) {
        (32, true) => 7.0,
        (32, false) | (..=128, true) => 3.0,
        _ => 2.0,
    }
}

/// The output stage's cycles for one element.
pub fn output_cycles(compute: &Compute, npu: Accelerator) -> f64 {
    let operator = if let Kind::Elementwise(it) = &compute.kind { Some(it.operator) } else { None };
    match npu.is_u85() {
        true => on_u85(compute, operator, npu.macs()),
        false => on_u55(compute, operator, npu.macs()),
    }
}

fn on_u55(compute: &Compute, operator: Option<Operator>, macs: u32) -> f64 {
    // For 32, 64, 128 and 256 MACs. Two cores take half of the last.
    let own = match (operator, compute.ifm.element.bytes, compute.ofm.element.bytes) {
        (Some(operator), 4, _) if operator.is_unary() => [2.0, 1.0, 0.75, 0.625],
        (Some(_), 4, _) => [3.0, 1.5, 1.25, 1.125],
        (Some(Operator::Mul), _, 4) => [3.0, 1.5, 0.75, 0.5],
        (Some(Operator::Mul), ..) => [3.0, 1.5, 0.75, 0.375],
        (None, ..) if compute.tiling.has_wide_sums => [3.0, 1.5, 0.75, 0.375],
        (Some(Operator::Add | Operator::Sub), ..) => [6.0, 3.0, 1.5, 0.75],
        _ if matches!(compute.kind, Kind::Pool(Pool::Max)) => [1.0, 0.5, 0.25, 0.125],
        _ => [2.0, 1.0, 0.5, 0.25_f64],
    };
    let least = if compute.output.function == Function::None { 0.0 } else { 1.0 };
    own[(macs.min(256) / 32).ilog2() as usize].max(least) / f64::from(macs.div_ceil(256))
}

fn on_u85(compute: &Compute, operator: Option<Operator>, macs: u32) -> f64 {
    let from = compute.ifm.element.bytes;
    let to = compute.output.index.bytes;
    let is_chained = matches!(compute.ofm.storage, Storage::Chained(_));
    let is_wide_pair = from == 4 && operator.is_some_and(|it| !it.is_unary());
    // Elements in a cycle, for each size from 128 MACs up.
    let narrow = [2, 4, 8, 16, 32];
    let rates = match (&compute.kind, to) {
        _ if operator == Some(Operator::Div) => return 33.0,
        (Kind::Resize(_), _) => narrow.map(|rate| rate / from.min(2)),
        _ if is_chained && from.max(to) == 4 => [1, 2, 4, 8, 16],
        (_, 8) => [1, 2, 2, 2, 4],
        (_, 4) if is_wide_pair => [1, 2, 4, 4, 8],
        _ if is_wide_pair => [1, 2, 4, 8, 16],
        (_, 4) => [2, 4, 4, 4, 8],
        (_, 2) => [2, 4, 8, 8, 16],
        _ => narrow,
    };
    let size = (macs / 128).ilog2() as usize;
    let turned = compute.arrangement;
    let swaps_rows_and_columns = matches!(turned.axes, [1, ..] | [2, 1, 0]);
    let most = if swaps_rows_and_columns || turned.reversed == Some(1) {
        narrow[size] / 2
    } else {
        narrow[size]
    };
    1.0 / rates[size].min(most) as f64
}
