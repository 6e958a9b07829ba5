//! From sums to bytes, sixteen at a time.

use super::lanes::LANES;
use crate::sim::bus::Bus;
use crate::sim::scaling::Scaler;
use crate::stream::operation::{Compute, Function};

/// A bias and a scale for each lane.
#[derive(Clone, Default)]
#[repr(C, align(64))]
pub struct Scales {
    pub bias: [i32; LANES],
    /// It fits 31 bits.
    pub multiplier: [i64; LANES],
    /// As in [`Scaler`].
    pub nudges: [[i64; LANES]; 2],
    pub shift: [i64; LANES],
    /// They come before the zero point.
    pub limits: [i32; 2],
    pub zero_point: i32,
}

/// One lane's part of [`Scales`].
#[derive(Clone, Copy)]
pub struct Channel {
    pub bias: i64,
    pub scaler: Scaler,
    /// The largest magnitude before the bias.
    pub reach: i64,
}

impl Scales {
    /// With no limits. `None` if some value would not fit its lane.
    pub fn new(channels: &[Channel]) -> Option<Self> {
        let mut scales = Self { limits: [i32::MIN, i32::MAX], ..Self::default() };
        for (lane, &Channel { bias, scaler, reach }) in channels.iter().enumerate() {
            let Scaler { multiplier, shift, nudges, is_ambiguous } = scaler;
            if is_ambiguous || (bias.abs() + reach).max(multiplier) > i32::MAX.into() {
                return None;
            }
            scales.bias[lane] = bias as i32;
            scales.multiplier[lane] = multiplier;
            scales.nudges[0][lane] = nudges[0];
            scales.nudges[1][lane] = nudges[1];
            scales.shift[lane] = shift.into();
        }
        Some(scales)
    }

    #[inline(always)]
    pub fn apply(&self, values: [i32; LANES]) -> [i32; LANES] {
        let [low, high] = self.limits.map(i64::from);
        let mut results = [0; LANES];
        for (lane, result) in results.iter_mut().enumerate() {
            let value = values[lane].wrapping_add(self.bias[lane]);
            let nudge = if value < 0 { self.nudges[1][lane] } else { self.nudges[0][lane] };
            let product = i64::from(value) * i64::from(self.multiplier[lane] as i32);
            let scaled = (product + nudge) >> (self.shift[lane] & 63);
            *result = (scaled.max(low).min(high) as i32).wrapping_add(self.zero_point);
        }
        results
    }
}

/// The scales of an operation's output, for each group of channels.
pub struct Finish(pub Vec<Scales>);

impl Finish {
    /// `None` also for an output that wraps.
    pub fn new(compute: &Compute, channels: &[Channel]) -> Option<Self> {
        let (least, most) = compute.output.limits?;
        let (low, high) = compute.output.index.range();
        let zero_point = compute.ofm.zero_point;
        let limits = [least, most].map(|limit| limit.clamp(low, high) as i32 - zero_point);
        let groups = channels
            .chunks(LANES)
            .map(|group| Some(Scales { limits, zero_point, ..Scales::new(group)? }));
        groups.collect::<Option<_>>().map(Self)
    }
}

/// What the operation's table, if it has one, makes of each byte. `None` if that cannot be read.
pub fn table(compute: &Compute, bus: &Bus<'_>) -> Option<Option<[u8; 256]>> {
    let Function::Table(span) = compute.output.function else { return Some(None) };
    let mut table: [u8; 256] = *bus.read("table", span).ok()?.first_chunk()?;
    // The first entry is for the lowest value.
    table.rotate_left(if compute.output.index.signed { 128 } else { 0 });
    Some(Some(table))
}

#[inline(always)]
pub fn narrow(values: [i32; LANES]) -> [u8; LANES] {
    std::array::from_fn(|lane| values[lane] as u8)
}
