//! A convolution's weights, decoded and put in plain order.

mod codec;
mod fast;
mod order;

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
        let inputs = geometry.input_depth;
        let outputs = geometry.output_depth;
        let mut weights = vec![0; geometry.len() as usize];
        for (stream, bytes) in source.iter().enumerate() {
            // Gives each run that is not all padding: its place in the stream and in the kernel, and its length.
            let walk = |visit: &mut dyn FnMut(usize, usize, usize)| {
                let mut position = 0;
                geometry.walk(stream, |Run { tap, output, inputs: lanes }| {
                    if let Some(tap) = tap.filter(|_| output < outputs && lanes.start < inputs) {
                        visit(
                            position,
                            (tap * inputs + lanes.start) * outputs + output,
                            lanes.end.min(inputs) - lanes.start,
                        );
                    }
                    position += lanes.len();
                });
            };
            let mut count = 0;
            walk(&mut |position, _, length| count = position + length);
            let decoded = match geometry.weights.packing {
                Packing::U85 { fast: true, .. } => {
                    let turn = geometry.turn();
                    fast::decode(
                        source[0],
                        (0..count).map(|it| (it / turn * source.len() + stream) * turn + it % turn),
                    )?
                }
                _ => codec::decode(bytes, count)?,
            };
            walk(&mut |position, place, length| {
                let places = weights[place..].iter_mut().step_by(outputs);
                places
                    .zip(&decoded[position..][..length])
                    .for_each(|(place, &weight)| *place = weight);
            });
        }
        Ok(Self {
            source: source.iter().map(|bytes| bytes.to_vec()).collect(),
            ..Self::new(weights)
        })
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
