//! The bytes that a primitive can touch, whatever its data.

use core::ops::Range;

use crate::kernels::{CHANNEL_BYTES, SAMPLE_BYTES, TABLE16_BYTES};
use crate::machine::{A, B, C, OUT};
use crate::{Fault, LOOPS, Operation, Primitive};

const NAMES: [&str; 4] = ["out", "a", "b", "c"];

impl Primitive {
    /// The name, the region and the bytes of each operand, `out` first.
    pub fn reaches(&self) -> impl Iterator<Item = (&'static str, u8, Range<i64>)> {
        let used = self.operands.iter().take(self.operation.operand_count());
        used.enumerate().map(|(slot, operand)| {
            let mut start = i64::from(operand.offset);
            let mut last = i64::from(operand.offset);
            for (&count, &stride) in self.counts.iter().zip(&operand.strides) {
                let travel = i64::from(count.saturating_sub(1)) * i64::from(stride);
                start = start.saturating_add(travel.min(0));
                last = last.saturating_add(travel.max(0));
            }
            (NAMES[slot], operand.region, start..last.saturating_add_unsigned(self.extent(slot)))
        })
    }

    /// Proves that it stays inside its regions. `region` gives one's length, and whether it may
    /// be written.
    pub fn check(&self, region: impl Fn(u8) -> Option<(u64, bool)>) -> Result<(), Fault> {
        let lacks_axes = matches!(self.operation, Operation::Nearest | Operation::Bilinear)
            && self.parameters.axes().count() != 2;
        if self.counts.contains(&0) || usize::from(self.inner) > LOOPS || lacks_axes {
            return Err(Fault::Malformed);
        }
        for (operand, index, Range { start, end }) in self.reaches() {
            let available = region(index).map(|(bytes, _)| bytes);
            if start < 0 || available.is_none_or(|bytes| end.unsigned_abs() > bytes) {
                let available = available.unwrap_or(0);
                return Err(Fault::OutOfBounds { operand, region: index, start, end, available });
            }
        }
        let written = self.operands[OUT].region;
        let is_writable = region(written).is_some_and(|(_, writable)| writable);
        if is_writable { Ok(()) } else { Err(Fault::ReadOnly(written)) }
    }

    /// The bytes that an operand touches at one point of the loops.
    fn extent(&self, slot: usize) -> u64 {
        use Operation::*;
        let axes = self.parameters.axes();
        let width = self.operands[slot].element.width() as u64;
        let own = match (self.operation, slot) {
            (operation, OUT | A) if operation.copies_runs() => self.parameters.extra().into(),
            (Gather, B) => width * axes.clone().count() as u64,
            (Bilinear, B | C) => SAMPLE_BYTES,
            (Logistic16 | Tanh16, B) => size_of::<[u16; 256]>() as u64,
            (Dot | WideDot, C) => CHANNEL_BYTES,
            (Softmax8, B) => size_of::<[i32; 256]>() as u64,
            (Softmax16, B | C) => TABLE16_BYTES,
            _ => width,
        };
        if slot != A || !self.operation.has_axes() {
            return own;
        }
        // The data may choose the last place on each axis.
        let farthest = axes.map(|axis| u64::from(axis.length - 1) * u64::from(axis.stride));
        farthest.fold(own, u64::saturating_add)
    }
}
