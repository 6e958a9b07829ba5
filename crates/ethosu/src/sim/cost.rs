//! What simulating a stream asks of the host, counted before it starts.

use super::Limits;
use super::kernel::Geometry;
use super::vector::{self, Packed};
use crate::stream::operation::{Compute, Work};
use crate::stream::{Cause, Shape, Storage};

/// The steps that one element counts for when it is moved, and one row of a strided transfer.
const ELEMENT_STEPS: u64 = 16;
const ROW_STEPS: u64 = 256;
/// What an operation takes however small it is. Only a loop can make that add up.
const OPERATION_STEPS: u64 = 20_000;

#[derive(Default)]
pub struct Cost {
    work: u64,
    weight_bytes: u64,
    /// What the next operation needs for a while, to decode its weights.
    decoding_bytes: u64,
    /// The most that each chaining buffer has held.
    chained_bytes: [u64; 8],
}

pub fn of_repeating(operations: usize) -> u64 {
    operations as u64 * OPERATION_STEPS
}

impl Cost {
    pub fn total(&self) -> Limits {
        Limits { memory_bytes: self.weight_bytes, work: self.work }
    }

    /// For a kernel that no earlier operation used.
    pub fn add_weights(&mut self, geometry: &Geometry) {
        // In plain order, and again for the vector code.
        let inputs = geometry.input_depth as u64;
        let outputs = geometry.output_depth as u64;
        let packed = Packed::bytes(geometry.len() / (inputs * outputs).max(1), inputs, outputs);
        let bytes = geometry.len().saturating_mul(size_of::<i16>() as u64).saturating_add(packed);
        self.weight_bytes = self.weight_bytes.saturating_add(bytes);
        self.decoding_bytes = geometry.padded_len().saturating_mul(size_of::<i16>() as u64);
        self.work = self.work.saturating_add(geometry.padded_len());
    }

    pub fn add(&mut self, work: &Work, limits: &Limits) -> Result<(), Cause> {
        let (steps, buffer_bytes) = match work {
            Work::Branch { .. } => (0, 0),
            Work::Dma(transfer) => {
                (transfer.bytes().saturating_add((transfer.row_count() - 1) * ROW_STEPS), 0)
            }
            Work::Compute(compute) => {
                let bytes = |elements: u64| elements.saturating_mul(size_of::<i64>() as u64);
                if let Storage::Chained(buffer) = compute.ofm.storage {
                    let most = &mut self.chained_bytes[usize::from(buffer)];
                    *most = bytes(compute.shape.elements()).max(*most);
                }
                self.weight_bytes = self.weight_bytes.saturating_add(vector::plan_bytes(compute));
                let elements = elements_moved(compute);
                (
                    elements.saturating_mul(ELEMENT_STEPS).saturating_add(compute.terms()),
                    bytes(elements),
                )
            }
        };
        self.work = self.work.saturating_add(steps);
        let passing = buffer_bytes.max(std::mem::take(&mut self.decoding_bytes));
        let bytes = self
            .chained_bytes
            .into_iter()
            .fold(self.weight_bytes.saturating_add(passing), u64::saturating_add);
        if bytes > limits.memory_bytes {
            return Err(Cause::MemoryLimit(bytes, limits.memory_bytes));
        }
        if self.work > limits.work {
            return Err(Cause::WorkLimit(self.work, limits.work));
        }
        Ok(())
    }
}

fn elements_moved(Compute { shape, ifm, ifm2, window, .. }: &Compute) -> u64 {
    let [height, width] = window.field(*shape);
    let field = Shape { height, width, ..ifm.shape }.elements().max(ifm.shape.elements());
    let second = ifm2.as_ref().map_or(0, |map| map.shape.elements());
    field.saturating_add(second).saturating_add(shape.elements())
}
