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
    /// Of the even lanes, and of the odd ones. A processor multiplies every other lane into 64 bits.
    pub halves: [Half; 2],
    /// They come before the zero point.
    pub limits: [i32; 2],
    pub zero_point: i32,
}

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Half {
    /// It fits 31 bits.
    pub multiplier: [i64; LANES / 2],
    /// As in [`Scaler`].
    pub nudges: [[i64; LANES / 2]; 2],
    pub shift: [i64; LANES / 2],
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
            let reach = bias.abs() + reach;
            // Rounding adds less than two.
            let scaled_reach = (reach.saturating_mul(multiplier) >> shift).saturating_add(2);
            if is_ambiguous || reach.max(multiplier).max(scaled_reach) > i32::MAX.into() {
                return None;
            }
            scales.bias[lane] = bias as i32;
            let (half, at) = (&mut scales.halves[lane % 2], lane / 2);
            half.multiplier[at] = multiplier;
            [half.nudges[0][at], half.nudges[1][at]] = nudges;
            half.shift[at] = shift.into();
        }
        Some(scales)
    }

    #[inline(always)]
    pub fn apply(&self, values: [i32; LANES]) -> [i32; LANES] {
        let [low, high] = self.limits;
        std::array::from_fn(|lane| {
            let (Half { multiplier, nudges, shift }, at) = (&self.halves[lane % 2], lane / 2);
            let value = values[lane].wrapping_add(self.bias[lane]);
            let nudge = if value < 0 { nudges[1][at] } else { nudges[0][at] };
            let product = i64::from(value) * i64::from(multiplier[at] as i32);
            let scaled = ((product + nudge) >> (shift[at] & 63)) as i32;
            scaled.max(low).min(high).wrapping_add(self.zero_point)
        })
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
