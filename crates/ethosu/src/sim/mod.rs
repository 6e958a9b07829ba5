//! Executes a U55 or U65 command stream, one operation after another.
//!
//! It models values, not time: waits and block dependencies have no effect. Its arithmetic is
//! checked against TensorFlow Lite Micro's reference kernels, not against silicon.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod bus;
mod codec;
mod convolution;
mod elementwise;
mod kernel;
mod npu;
mod output;
mod pool;
mod scaling;
pub(crate) mod sigmoid;

use std::collections::HashMap;

use bus::Bus;
use kernel::KernelCache;
pub use npu::Npu;

use crate::Accelerator;
use crate::stream::operation::{Compute, Kind, Work};
use crate::stream::{self, Cause, Fault, Operation};

/// The memory behind the base pointers.
pub trait Regions {
    /// A region's bytes, if it exists.
    fn region(&self, index: u8) -> Option<&[u8]>;
    /// A region's bytes, if it exists and may be written.
    fn region_mut(&mut self, index: u8) -> Option<&mut [u8]>;
}

/// Caps on what a stream can ask of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes for the largest operation's buffers and all decoded weights.
    pub memory_bytes: u64,
    /// Steps in one run: a multiply-accumulate is one, and an element moved is sixteen.
    pub work: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_bytes: 1 << 30, work: 100_000_000_000 }
    }
}

/// A decoded stream. Weights are decoded at first use and kept; threads may share one program.
pub struct Program {
    /// Each operation, with the index of its weights if it has any.
    steps: Vec<(Operation, usize)>,
    kernels: Vec<KernelCache>,
    shram_bytes: usize,
    cost: Limits,
}

impl Program {
    /// Decodes a stream, and refuses one that uses an unconfirmed mode or passes a limit.
    pub fn new(stream: &[u8], npu: Accelerator, limits: &Limits) -> Result<Self, Fault> {
        let (mut steps, mut kernels, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        let (mut work, mut weight_bytes) = (0_u64, 0_u64);
        for operation in stream::operations(stream, npu) {
            let operation = operation?;
            let fault = |cause: Cause| cause.at(operation.offset);
            let (mut kernel, mut buffer_bytes) = (0, 0);
            match &operation.work {
                Work::Dma { from, .. } => work = work.saturating_add(from.end.abs_diff(from.start)),
                Work::Compute(compute) => {
                    confirm(compute).map_err(|mode| fault(Cause::Unsupported(mode.into())))?;
                    let (elements, products) = cost(compute);
                    work =
                        work.saturating_add(elements.saturating_mul(16)).saturating_add(products);
                    buffer_bytes = elements.saturating_mul(size_of::<i64>() as u64);
                    if let Some(geometry) = kernel::Geometry::of(compute, npu) {
                        kernel = *known.entry(geometry).or_insert_with_key(|geometry| {
                            weight_bytes = weight_bytes.saturating_add(geometry.decoded_bytes());
                            kernels.push(KernelCache::new(geometry.clone()));
                            kernels.len() - 1
                        });
                    }
                }
            }
            let bytes = weight_bytes.saturating_add(buffer_bytes);
            if bytes > limits.memory_bytes {
                return Err(fault(Cause::MemoryLimit(bytes, limits.memory_bytes)));
            } else if work > limits.work {
                return Err(fault(Cause::WorkLimit(work, limits.work)));
            }
            steps.push((operation, kernel));
        }
        let cost = Limits { memory_bytes: weight_bytes, work };
        Ok(Self { steps, kernels, shram_bytes: npu.shram_bytes() as usize, cost })
    }

    /// The memory that it keeps between runs, and the work of one. They add up over several parts.
    pub fn cost(&self) -> Limits {
        self.cost
    }

    /// The operations, in order.
    pub fn operations(&self) -> impl DoubleEndedIterator<Item = &Operation> {
        self.steps.iter().map(|(operation, _)| operation)
    }

    /// Runs the stream once.
    pub fn run(&self, regions: &mut dyn Regions) -> Result<(), Fault> {
        self.run_observed(regions, |_, _| Ok(()))
    }

    /// Runs the stream once. `observe` gets each operation's index and its result, dense and in
    /// height, width, depth order; for a DMA transfer the result is empty.
    pub fn run_observed<E: From<Fault>>(
        &self,
        regions: &mut dyn Regions,
        mut observe: impl FnMut(usize, &[i32]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut bus = Bus { regions, shram: vec![0; self.shram_bytes] };
        for (index, (operation, kernel)) in self.steps.iter().enumerate() {
            let result = match &operation.work {
                Work::Dma { from, to } => bus.copy(*from, *to).map(|()| Vec::new()),
                Work::Compute(compute) => self.compute(compute, *kernel, &mut bus),
            };
            observe(index, &result.map_err(|cause| cause.at(operation.offset))?)?;
        }
        Ok(())
    }

    fn compute(
        &self,
        compute: &Compute,
        kernel: usize,
        bus: &mut Bus<'_>,
    ) -> Result<Vec<i32>, Cause> {
        let mut values = match &compute.kind {
            Kind::Convolution(_) => {
                convolution::run(compute, &*self.kernels[kernel].get(bus)?, bus)?
            }
            Kind::Pool(mode) => pool::run(compute, *mode, bus)?,
            Kind::Elementwise(elementwise) => elementwise::run(compute, elementwise, bus)?,
        };
        output::activate(compute, &mut values, bus)?;
        bus.store(&compute.ofm, &values)?;
        Ok(values)
    }
}

/// Names the mode of an operation that no reference has confirmed, if it has one.
fn confirm(compute: &Compute) -> Result<(), &'static str> {
    if compute.float_accumulators {
        return Err("float16 accumulation");
    }
    if [compute.ifm.element, compute.ofm.element]
        .iter()
        .any(|element| element.bytes == 4 && !element.signed)
    {
        return Err("the type uint32");
    }
    output::confirm(compute)?;
    match &compute.kind {
        Kind::Convolution(weights) => convolution::confirm(compute, weights),
        Kind::Pool(mode) => pool::confirm(compute, *mode),
        Kind::Elementwise(elementwise) => elementwise::confirm(compute, elementwise),
    }
}

/// Elements that an operation moves, and products or comparisons that it makes.
fn cost(compute: &Compute) -> (u64, u64) {
    let Compute { ifm, ofm, window, .. } = compute;
    let [height, width] = window.field(ofm.shape);
    let field = stream::Shape { height, width, depth: ifm.shape.depth }.elements();
    let depth = if matches!(&compute.kind, Kind::Convolution(weights) if !weights.depthwise) {
        ifm.shape.depth
    } else {
        1
    };
    let taps =
        stream::Shape { height: window.taps()[0], width: window.taps()[1], depth }.elements();
    (field.saturating_add(ofm.shape.elements()), ofm.shape.elements().saturating_mul(taps))
}
