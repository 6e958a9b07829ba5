//! From an accumulator to the stored element: scale, zero point, clamp and activation function.

use base::kernels::bulk;

use super::bus::Bus;
use super::scaling::{Scaler, rescale, rescale_channels};
use super::sigmoid;
use crate::stream::operation::{Arrangement, Compute, Function, Output, Scale, Scaling};
use crate::stream::{Cause, Element, Shape, Span};

const SCALE_RECORD_BYTES: usize = 10;

/// Gives the output's elements, in the order in which they are stored.
pub fn finish(compute: &Compute, mut values: Vec<i64>, bus: &Bus<'_>) -> Result<Vec<i64>, Cause> {
    let Compute { shape, output, .. } = compute;
    match &output.scaling {
        Scaling::Global(scale) => rescale(&mut values, *scale, output.rounding)?,
        Scaling::PerChannel { .. } => rescale_channels(&mut values, &channels(compute, bus)?)?,
    }
    activate(compute, &mut values, bus)?;
    Ok(arrange(values, *shape, compute.arrangement))
}

/// Each channel's bias and scale.
pub fn channels(
    Compute { shape, output, .. }: &Compute,
    bus: &Bus<'_>,
) -> Result<Vec<(i64, Scaler)>, Cause> {
    Ok(match &output.scaling {
        Scaling::Global(scale) => vec![(0, Scaler::of(*scale, output.rounding)); shape.depth],
        Scaling::PerChannel { streams, bias_bytes, multiplier_bytes } => {
            Vec::from_iter(records(streams, shape.depth, bus)?.into_iter().map(|record| {
                let (bias, scale) = parse_record(record, *bias_bytes, *multiplier_bytes);
                (bias, Scaler::new(scale, output.rounding))
            }))
        }
    })
}

fn records(
    streams: &[Span],
    depth: usize,
    bus: &Bus<'_>,
) -> Result<Vec<[u8; SCALE_RECORD_BYTES]>, Cause> {
    let streams = streams.iter().map(|&span| Ok(bus.read("scales", span)?.as_chunks().0));
    let streams = streams.collect::<Result<Vec<_>, Cause>>()?;
    let record =
        |channel: usize| streams[channel % streams.len()].get(channel / streams.len()).copied();
    let records = (0..depth).map(record).collect::<Option<_>>();
    records.ok_or(Cause::Weights("have fewer scales than output channels"))
}

/// A record is a signed bias, a multiplier and a shift, least significant byte first.
fn parse_record(
    record: [u8; SCALE_RECORD_BYTES],
    bias_bytes: usize,
    multiplier_bytes: usize,
) -> (i64, Scale) {
    let mut padded = [0; 16];
    padded[..SCALE_RECORD_BYTES].copy_from_slice(&record);
    let bits = u128::from_le_bytes(padded);
    let multiplier = (bits >> (8 * bias_bytes)) as u32 & u32::MAX >> (32 - 8 * multiplier_bytes);
    let shift = u32::from(record[bias_bytes + multiplier_bytes] & 63);
    (Element { signed: true, bytes: bias_bytes }.wrap(bits as i64), Scale { multiplier, shift })
}

fn activate(compute: &Compute, values: &mut [i64], bus: &Bus<'_>) -> Result<(), Cause> {
    let Output { index, limits, function, .. } = compute.output;
    let table = function.table().map_or(Ok(&[][..]), |span| bus.read("table", span))?;
    let pairs = table.as_chunks().0;
    match function {
        Function::Tanh(None) => map(values, |x| sigmoid::tanh(saturate(x)).into()),
        Function::Sigmoid(None) => map(values, |x| sigmoid::sigmoid(saturate(x)).into()),
        Function::Tanh(Some(_)) => map(values, |x| halves_away(interpolate(pairs, x, 8), 8)),
        Function::Sigmoid(Some(_)) => {
            map(values, |x| halves_away(interpolate(pairs, x, 9), 10) + (1 << 14))
        }
        Function::None | Function::Table(_) => {}
    }

    let zero_point = i64::from(compute.ofm.zero_point);
    let (low, high) = index.range();
    match limits.map(|(least, most)| (least.clamp(low, high), most.clamp(low, high))) {
        Some((least, most)) => {
            bulk::update(values, move |x| x.saturating_add(zero_point).max(least).min(most))
        }
        None => bulk::update(values, move |x| index.wrap(x.wrapping_add(zero_point))),
    }

    let element = compute.ofm.element;
    match (function, index.bytes, element.bytes) {
        (Function::Table(_), 1, _) => {
            let entries = table.chunks(element.bytes).map(|entry| {
                element.wrap(entry.iter().rfold(0, |value, &byte| value << 8 | i64::from(byte)))
            });
            let entries = Vec::from_iter(entries);
            map(values, |x| entries[(x - low) as usize]);
        }
        (Function::Table(_), _, 2) => {
            map(values, |x| ((interpolate(pairs, x, 7) + 64) >> 7).clamp(low, high))
        }
        (Function::Table(_), ..) => map(values, |x| interpolate(pairs, x, 7)),
        _ => {}
    }
    Ok(())
}

/// Each of the 512 entries is a 16-bit base and the 16-bit rise to the next, and entry 256 is at
/// zero. `x` and the result have `bits` bits of fraction.
fn interpolate(entries: &[[u8; 4]], x: i64, bits: u32) -> i64 {
    let x = x.clamp(-256 << bits, (256 << bits) - 1);
    let [b0, b1, s0, s1] = entries[((x >> bits) + 256) as usize];
    let [base, slope] = [[b0, b1], [s0, s1]].map(i16::from_le_bytes).map(i64::from);
    (base << bits) + slope * (x & ((1 << bits) - 1))
}

fn halves_away(value: i64, shift: u32) -> i64 {
    (value + (1 << (shift - 1)) - i64::from(value < 0)) >> shift
}

fn saturate(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

fn map(values: &mut [i64], function: impl Fn(i64) -> i64) {
    values.iter_mut().for_each(|value| *value = function(*value));
}

fn arrange(values: Vec<i64>, shape: Shape, arrangement: Arrangement) -> Vec<i64> {
    if arrangement == Arrangement::PLAIN {
        return values;
    }
    let sides = shape.sides();
    let strides = [shape.width * shape.depth, shape.depth, 1];
    let [rows, columns, channels] = arrangement.axes.map(|axis| {
        let is_reversed = arrangement.reversed == Some(axis);
        let place = |step| if is_reversed { sides[axis] - 1 - step } else { step };
        Vec::from_iter((0..sides[axis]).map(|step| place(step) * strides[axis]))
    });
    let mut stored = Vec::with_capacity(values.len());
    for pixel in rows.iter().flat_map(|row| columns.iter().map(move |column| row + column)) {
        stored.extend(channels.iter().map(|channel| values[pixel + channel]));
    }
    stored
}
