//! The layers that a stream's operations are stripes of.
//!
//! Vela cuts a layer into bands of rows, and a band into slices of channels. A stream does not say
//! which belong together, so that is inferred from their weights and from where they write.

use std::collections::HashMap;

use super::operation::{Compute, Function, Kind, Work};
use super::{Element, Memory, Operation, Shape, Span};

/// The operations that together compute one tensor.
#[derive(Clone, Debug)]
pub struct Layer {
    pub element: Element,
    pub shape: Shape,
    pub stripes: Vec<Stripe>,
}

#[derive(Clone, Copy, Debug)]
pub struct Stripe {
    /// Its index among the operations.
    pub operation: usize,
    /// Where its result starts in the layer's.
    pub row: usize,
    pub channel: usize,
}

/// Consecutive operations on the same rows.
struct Band<'a> {
    first: &'a Compute,
    /// Where its weights were before any transfer to a buffer.
    weights: Option<Span>,
    depth: usize,
    /// Each operation, and its first channel.
    slices: Vec<(usize, usize)>,
}

/// In the order in which they start.
pub fn layers(operations: &[&Operation]) -> Vec<Layer> {
    let bands = bands(operations);
    // A first pass finds the cascades, within which a second lets rolling buffers wrap.
    let (_, continues) = join(&bands, &[]);
    join(&bands, &continues).0
}

fn bands<'a>(operations: &[&'a Operation]) -> Vec<Band<'a>> {
    /// Vela has two buffers for weights, and a few places for tables.
    const REMEMBERED: usize = 16;
    let (mut bands, mut transfers) = (Vec::<Band<'_>>::new(), Vec::<(Span, Span)>::new());
    for (index, operation) in operations.iter().enumerate() {
        let compute = match &operation.work {
            Work::Compute(compute) => &**compute,
            &Work::Dma { from, to } => {
                transfers.push((from, to));
                continue;
            }
        };
        if let Some(band) = bands.last_mut().filter(|band| band.goes_on_in_depth(compute)) {
            band.slices.push((index, band.depth));
            band.depth += compute.ofm.shape.depth;
            continue;
        }
        let origin = |span: Span| {
            let covers =
                |to: &Span| to.memory == span.memory && (to.start..to.end).contains(&span.start);
            let transfer = transfers.iter().rev().take(REMEMBERED).find(|(_, to)| covers(to));
            transfer.map_or(span, |(from, to)| {
                let start = from.start + span.start - to.start;
                Span { memory: from.memory, start, end: start + span.end - span.start }
            })
        };
        let weights = match &compute.kind {
            Kind::Convolution(weights) => weights.cores.first().map(|core| origin(core.1)),
            _ => None,
        };
        bands.push(Band {
            first: compute,
            weights,
            depth: compute.ofm.shape.depth,
            slices: vec![(index, 0)],
        });
    }
    bands
}

impl Band<'_> {
    fn goes_on_in_depth(&self, next: &Compute) -> bool {
        let (first, ofm) = (self.first, &self.first.ofm);
        let input_moves_by = match &first.kind {
            Kind::Convolution(weights) if !weights.depthwise => 0,
            _ => first.ifm.channel(self.depth),
        };
        signature(first) == signature(next)
            && ofm.shape.height == next.ofm.shape.height
            && next.ofm.bases[0] == ofm.bases[0] + ofm.channel(self.depth)
            && next.ifm.bases[0] == first.ifm.bases[0] + input_moves_by
            && next.ofm.bases[0] + next.ofm.channel(next.ofm.shape.depth - 1)
                < ofm.bases[0] + row_bytes(first)
    }
}

/// A depth slice stays within the first row, or in the plain layout within the first pixel.
fn row_bytes(Compute { ofm, .. }: &Compute) -> i64 {
    match (ofm.bricks, ofm.shape.height, ofm.shape.width) {
        (false, _, 2..) => ofm.stride_x,
        (_, 2.., _) => ofm.stride_y,
        _ => i64::from(u32::MAX),
    }
}

/// All that the stripes of a layer have in common.
fn signature(Compute { kind, ifm, ofm, window, output, .. }: &Compute) -> String {
    let kind = match kind {
        Kind::Convolution(weights) => format!("{}", weights.depthwise),
        Kind::Pool(pool) => format!("{pool:?}"),
        Kind::Elementwise(it) => format!("{:?}{:?}", it.operator, it.scaling),
    };
    let maps =
        [ifm, ofm].map(|it| (it.element, it.zero_point, it.shape.width, it.stride_y, it.region));
    let has_table = matches!(output.function, Function::Table(_));
    format!(
        "{:?}",
        (kind, maps, window.extent, window.stride, output.scale, output.limits, has_table)
    )
}

/// The layers, and for each band whether it continues one.
fn join(bands: &[Band<'_>], continued: &[bool]) -> (Vec<Layer>, Vec<bool>) {
    let mut layers = Vec::<Layer>::new();
    let mut open = HashMap::<_, (usize, i64)>::new();
    let mut continues = Vec::with_capacity(bands.len());
    for (number, band) in bands.iter().enumerate() {
        let ofm = &band.first.ofm;
        let weights = band.weights.map(|it| (it.memory == Memory::Shram, it.start));
        let key = (signature(band.first), band.depth, weights);
        let is_in_cascade =
            continues.last() == Some(&true) || continued.get(number + 1) == Some(&true);
        let layer = open.get(&key).copied().filter(|&(layer, start)| {
            let (offset, rows) = (ofm.bases[0] - start, layers[layer].shape.height as i64);
            let wraps = (0..rows * ofm.stride_y).contains(&offset) && offset % ofm.stride_y == 0;
            offset == rows * ofm.stride_y || wraps && (weights.is_some() || is_in_cascade)
        });
        continues.push(layer.is_some());
        let index = layer.map_or(layers.len(), |(layer, _)| layer);
        if layer.is_none() {
            let shape = Shape { height: 0, width: ofm.shape.width, depth: band.depth };
            layers.push(Layer { element: ofm.element, shape, stripes: Vec::new() });
            open.insert(key, (index, ofm.bases[0]));
        }
        let Layer { shape, stripes, .. } = &mut layers[index];
        let row = shape.height;
        stripes.extend(band.slices.iter().map(|&(operation, channel)| Stripe {
            operation,
            row,
            channel,
        }));
        shape.height += ofm.shape.height;
    }
    (layers, continues)
}
