//! Between real values and the integers that a tensor stores.

use crate::Tensor;

/// How a tensor stores real values.
#[derive(Clone, Copy)]
pub struct Quantizer {
    pub scale: f32,
    pub zero: i64,
    pub range: (i64, i64),
}

impl Quantizer {
    pub fn of(tensor: &Tensor) -> Option<Self> {
        let range = tensor.dtype.range()?;
        Some(Self { scale: tensor.scale?, zero: tensor.zero_point?.into(), range })
    }

    /// Quantises as TensorFlow Lite's QUANTIZE does: in single precision, with halves rounded away
    /// from zero.
    pub fn unclamped(self, real: f64) -> i64 {
        ((real as f32 / self.scale).round() as i64).saturating_add(self.zero)
    }

    /// Whether `real` is out of range. One step past an end does not count, since a softmax gives 1
    /// and its tensor ends at 255/256.
    pub fn saturates(self, real: f64) -> bool {
        let (low, high) = self.range;
        !(low.saturating_sub(1)..=high.saturating_add(1)).contains(&self.unclamped(real))
    }

    /// Returns the least and the greatest real value that the tensor can hold.
    pub fn real_range(self) -> [f64; 2] {
        let (low, high) = self.range;
        [self.real(low as f64), self.real(high as f64)]
    }

    pub fn real(self, stored: f64) -> f64 {
        f64::from(self.scale) * (stored - self.zero as f64)
    }
}
