//! A convolution's weights, decoded and put in plain order.

mod codec;
mod fast;
mod order;

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use order::Geometry;
use order::Run;

use super::bus::Bus;
use super::vector::Packed;
use crate::stream::operation::Packing;
use crate::stream::{Cause, FeatureMap};

/// Buffers are refilled by DMA with a few sets of weights; more than this are decoded each time.
const MAX_CACHED: usize = 256;

#[derive(Default)]
pub struct Kernel {
    /// By tap, then input channel, then output channel.
    pub weights: Vec<i16>,
    /// The bytes that this was decoded from.
    pub source: Vec<Vec<u8>>,
    /// The weights as the vector code wants them.
    pub packed: OnceLock<Packed>,
}

impl Kernel {
    pub fn new(weights: Vec<i16>) -> Self {
        Self { weights, ..Self::default() }
    }

    /// The second operand of a matrix product, which has a pixel for each output channel.
    pub fn of_matrix(matrix: &FeatureMap, bus: &Bus<'_>) -> Result<Self, Cause> {
        let values = bus.load::<i16>("ifm2", matrix)?;
        let inputs = matrix.shape.depth;
        Ok(Self::new(
            (0..inputs).flat_map(|input| values[input..].iter().step_by(inputs).copied()).collect(),
        ))
    }

    fn decode(geometry: &Geometry, source: &[&[u8]]) -> Result<Self, Cause> {
        let mut weights = vec![0; geometry.len() as usize];
        for (stream, bytes) in source.iter().enumerate() {
            let mut count = 0;
            each_stretch(geometry, stream, &mut |stretch| count = stretch.in_stream.end);
            let decoded = match geometry.weights.packing {
                Packing::U85 { fast: true, .. } => {
                    // The first stream has the weights of all, which take turns.
                    let turn = geometry.turn();
                    let interleaved =
                        |own: usize| (own / turn * source.len() + stream) * turn + own % turn;
                    fast::decode(source[0], (0..count).map(interleaved))?
                }
                _ => codec::decode(bytes, count)?,
            };
            each_stretch(geometry, stream, &mut |Stretch { in_stream, in_kernel }| {
                let places = weights[in_kernel..].iter_mut().step_by(geometry.output_depth);
                for (place, &weight) in places.zip(&decoded[in_stream]) {
                    *place = weight;
                }
            });
        }
        Ok(Self {
            source: source.iter().map(|bytes| bytes.to_vec()).collect(),
            ..Self::new(weights)
        })
    }
}

/// The weights of consecutive input channels, for one tap and one output channel.
struct Stretch {
    /// Their indices among the stream's weights.
    in_stream: Range<usize>,
    /// The index of the first in [`Kernel::weights`].
    in_kernel: usize,
}

/// Visits the weights of one stream that are not padding.
fn each_stretch(geometry: &Geometry, stream: usize, visit: &mut dyn FnMut(Stretch)) {
    let Geometry { input_depth, output_depth, .. } = *geometry;
    let mut position = 0;
    geometry.walk(stream, |Run { tap, output, inputs }| {
        if let Some(tap) = tap
            && output < output_depth
            && inputs.start < input_depth
        {
            let length = inputs.end.min(input_depth) - inputs.start;
            visit(Stretch {
                in_stream: position..position + length,
                in_kernel: (tap * input_depth + inputs.start) * output_depth + output,
            });
        }
        position += inputs.len();
    });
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

    /// For an operation with no streams of weights.
    #[cfg(test)]
    pub fn holding(compute: &crate::stream::operation::Compute, weights: Vec<i16>) -> Self {
        Self {
            geometry: Geometry::of(compute).unwrap(),
            seen: vec![Kernel::new(weights).into()].into(),
        }
    }

    /// Weights may arrive by DMA, so it is the bytes now in memory that identify a kernel.
    pub fn get(&self, bus: &Bus<'_>) -> Result<Arc<Kernel>, Cause> {
        let source = self.geometry.weights.streams.iter().map(|&span| bus.read("weights", span));
        let source = source.collect::<Result<Vec<_>, _>>()?;
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = seen.iter().find(|kernel| kernel.source == source) {
            return Ok(Arc::clone(kernel));
        }
        let kernel = Arc::new(Kernel::decode(&self.geometry, &source)?);
        if seen.len() < MAX_CACHED {
            seen.push(Arc::clone(&kernel));
        }
        Ok(kernel)
    }
}
