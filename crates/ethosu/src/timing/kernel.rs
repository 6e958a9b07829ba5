//! What one pass of the compute engine costs, or one chain of them.

use super::rates::{self, PASS_SIDE};
use super::traffic::{Bus, Channel, Traffic};
use crate::stream::operation::{Compute, Kind, Packing, Scaling, Upscale};
use crate::stream::{BRICK, FeatureMap, Shape};

/// Commands reach four processing units in turn.
const UNITS: f64 = 4.0;
/// For each channel and each cycle of latency: fetching ten bytes of bias and scale, 256 at a time.
const BIAS_CYCLES: f64 = 10.0 / 256.0;

pub struct Cost {
    /// While blocks follow each other with no pause.
    pub steady: f64,
    /// Before the first block of a layer, and after its last.
    pub fill: f64,
    pub drain: f64,
    pub is_bound_by_array: bool,
    pub traffic: Traffic,
}

/// `chain` has at least one operation. All but the first are elementwise.
pub fn price(chain: &[&Compute], bus: Bus<'_>) -> Cost {
    let head = chain[0];
    let last = chain[chain.len() - 1];
    let block = head.tiling.block;
    let input = input_block(head, bus);
    let per_element: f64 = chain.iter().map(|it| rates::output_cycles(it, bus.npu)).sum();
    let fill =
        head.inputs().map(|map| bus.block_cycles(map, input, Channel::Input)).fold(0.0, f64::max);
    let store = bus.block_cycles(&last.ofm, block, Channel::Write);
    let mut traffic = Traffic::default();
    chain.iter().for_each(|it| add_traffic(&mut traffic, it, [input, block], bus));

    if matches!(head.kind, Kind::Elementwise(_) | Kind::Resize(_)) {
        let issue = (fill.max(store) / block.elements() as f64 + per_element) / UNITS;
        let steady = stored_elements(&head.ofm, head.shape) * per_element.max(issue);
        return Cost { steady, fill: 0.0, drain: 0.0, is_bound_by_array: false, traffic };
    }
    let block = block.within(head.shape);
    let micro = rates::micro_block(head, bus.npu);
    let blocks =
        head.shape.cut_into(micro).elements() as f64 / block.cut_into(micro).elements() as f64;
    let array = rates::array_cycles(head, block.cut_into(micro), bus.npu);
    let biases = head.kind.weights().and_then(|it| bus.port(it.streams.first()?.memory));
    let biases = biases
        .map_or(0.0, |port| BIAS_CYCLES * block.depth as f64 * bus.latency(port, Channel::Scales));
    let output = (per_element * block.elements() as f64).ceil().max(biases);
    let issue = (array + output + if blocks > 1.0 { (store - fill).abs() } else { 0.0 }) / UNITS;
    // The two stages overlap, so the quicker one shows only once.
    let array = array.max(issue);
    let output = output.max(issue);
    let steady = blocks * array.max(output);
    let drain = array.min(output) + store;
    Cost { steady, fill, drain, is_bound_by_array: array > output, traffic }
}

/// What one job reads.
fn input_block(compute: &Compute, bus: Bus<'_>) -> Shape {
    let Compute { window, tiling, kind, ifm, .. } = compute;
    if !kind.has_window() {
        return tiling.block;
    }
    let depth = match kind.mixes_channels() {
        true if bus.npu.is_u85() => tiling.slice_depth,
        true => tiling.slice_depth.min(ifm.shape.depth.next_multiple_of(8)),
        false => tiling.block.depth,
    };
    let is_packed = !bus.npu.is_u85() || depth * ifm.element.bytes <= BRICK;
    let side = |axis: usize| {
        let reach = (tiling.block.sides()[axis] - 1) * window.stride[axis]
            + window.extent[axis].min(PASS_SIDE);
        let reach = reach.div_ceil(if window.upscale == Upscale::None { 1 } else { 2 });
        reach.next_multiple_of(if is_packed { tiling.micro_block.sides()[axis] } else { 1 })
    };
    Shape { height: side(0), width: side(1), depth }
}

/// Bricks are moved whole.
fn stored_elements(map: &FeatureMap, shape: Shape) -> f64 {
    let lanes = if map.tiles().is_some_and(|it| it.bricks) { BRICK } else { 1 };
    Shape { depth: shape.depth.next_multiple_of(lanes), ..shape }.elements() as f64
}

fn add_traffic(traffic: &mut Traffic, compute: &Compute, [input, block]: [Shape; 2], bus: Bus<'_>) {
    let Compute { kind, ifm, ofm, shape, window, output, .. } = compute;
    let mut add_map = |map: &FeatureMap, block, channel, elements: f64| {
        if let Some(route) = bus.waste(map, block, channel) {
            traffic.add(route, channel, elements * map.element.bytes as f64);
        }
    };
    let blocks = shape.cut_into(block);
    let positions = (blocks.height * blocks.width) as f64;
    add_map(ofm, block, Channel::Write, stored_elements(ofm, ofm.shape));
    // A U55 fetches a broadcast operand anew for each result.
    let streamed = |map: &FeatureMap| match bus.npu.is_u85() || map.shape.elements() == 1 {
        true => stored_elements(map, map.shape),
        false => stored_elements(map, *shape),
    };
    compute.ifm2.iter().for_each(|map| add_map(map, input, Channel::Stream, streamed(map)));
    if !kind.has_window() {
        return add_map(ifm, input, Channel::Stream, streamed(ifm));
    }
    // Each block reads its input again, with its halo, in each pass.
    let passes = window.taps().map(|taps| taps.div_ceil(PASS_SIDE)).iter().product::<usize>();
    let repeats = passes * if kind.mixes_channels() { blocks.depth } else { 1 };
    let column = stored_elements(ifm, Shape { depth: ifm.shape.depth, ..input.within(ifm.shape) });
    add_map(ifm, input, Channel::Input, column * positions * repeats as f64);

    let Some(weights) = kind.weights() else { return };
    let is_fast = matches!(weights.packing, Packing::U85 { fast: true, .. });
    for span in &weights.streams {
        let channel = if is_fast { Channel::FastWeights } else { Channel::Weights };
        bus.port(span.memory)
            .into_iter()
            .for_each(|port| traffic.add((port, 1.0), channel, positions * span.bytes() as f64));
    }
    // Vela counts scales as read from the constants, even where it has buffered them.
    if let Scaling::PerChannel { streams, .. } = &output.scaling {
        let bytes: f64 = streams.iter().map(|span| span.bytes() as f64).sum();
        traffic.add((bus.system.placement[0], 1.0), Channel::Scales, positions * bytes);
    }
}
