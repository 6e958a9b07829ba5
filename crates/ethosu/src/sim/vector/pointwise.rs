//! Elementwise operations, copies and max pools.

use super::finish::{Channel, Finish, Scales, narrow};
use super::lanes::{LANES, Lanes};
use super::plane::{Pitch, Plane};
use super::{Scratch, room};
use crate::sim::bus::Bus;
use crate::sim::scaling::Scaler;
use crate::sim::{Regions, elementwise, output};
use crate::stream::operation::{
    Compute, Elementwise, Function, Kind, Operator, Pool, Scale, Scaling, Window,
};
use crate::stream::{FeatureMap, Shape, Storage};

/// An operation whose result depends on one byte: of its only tensor, or the largest of a window.
pub struct Mapping {
    input: Plane,
    /// `None` if each byte stays as it is.
    table: Option<[u8; 256]>,
    is_max_pool: bool,
}

impl Mapping {
    pub fn new(compute: &Compute) -> Option<Self> {
        let Compute { window, kind, .. } = compute;
        let is_scalar = |map: &&FeatureMap| matches!(map.storage, Storage::Scalar(_));
        let mut tensors = compute.inputs().filter(|map| !is_scalar(map));
        let input = Plane::of(tensors.next()?)?;
        if tensors.next().is_some() {
            return None;
        }
        let is_max_pool = matches!(kind, Kind::Pool(Pool::Max)) && *window != Window::POINT;
        let suits = match kind {
            Kind::Elementwise(_) => input.map.shape == compute.shape,
            Kind::Pool(Pool::Max | Pool::Min | Pool::Sum | Pool::Average) => {
                // No window may be all padding.
                let pads = [window.pad_before, window.pad_after];
                (is_max_pool || window.extent == [1, 1] && window.stride == [1, 1])
                    && pads.iter().all(|pads| (0..2).all(|axis| pads[axis] < window.extent[axis]))
                    && compute.ifm2.is_none()
                    && input.map.shape.depth == compute.shape.depth
                    && input.fills_window(compute)
            }
            _ => false,
        };
        let is_global = matches!(compute.output.scaling, Scaling::Global(_));
        if !suits || !is_global {
            return None;
        }
        let table = tabulate(compute, &input.map)?;
        let is_identity = table.iter().copied().eq(0..=255);
        Some(Self { input, table: (!is_identity).then_some(table), is_max_pool })
    }

    /// Its own table and then the operation's, as one.
    pub fn followed_by(&self, second: Option<[u8; 256]>) -> Option<[u8; 256]> {
        match (self.table, second) {
            (Some(own), Some(second)) => Some(own.map(|byte| second[usize::from(byte)])),
            (own, second) => own.or(second),
        }
    }

    /// Leaves the bytes that are to be looked up.
    #[inline(always)]
    pub fn run(
        &self,
        compute: &Compute,
        Scratch { inputs, spare, output }: &mut Scratch,
        bus: &Bus<'_>,
    ) -> Option<Pitch> {
        let Compute { shape, window, .. } = compute;
        let flip = self.input.flip();
        let pixel =
            if self.is_max_pool { shape.depth.next_multiple_of(LANES) } else { shape.depth };
        let pitch = Pitch::new(pixel, shape.width);
        if let Kind::Elementwise(_) = compute.kind {
            self.input.load(room(output, shape.height * pitch.row), pitch, bus)?;
            return Some(pitch);
        }
        if !self.is_max_pool {
            self.input.load_field(compute, (pixel, flip), [output, spare], bus)?;
            return Some(pitch);
        }

        // The padding is the lowest value, and rows are combined before columns.
        let [field, columns] = inputs;
        let field = self.input.load_field(compute, (pixel, flip), [field, spare], bus)?;
        let field_row = window.field(*shape)[1] * pixel;
        let columns = room(columns, field_row);
        let output = room(output, shape.height * pitch.row);
        for (y, results) in output.chunks_exact_mut(pitch.row).enumerate() {
            columns.fill(0);
            for row in
                field.chunks_exact(field_row).skip(y * window.stride[0]).take(window.extent[0])
            {
                columns
                    .iter_mut()
                    .zip(row)
                    .for_each(|(most, byte)| *most = (byte ^ flip).max(*most));
            }
            for (x, results) in results.chunks_exact_mut(pixel).enumerate() {
                let taps = &columns[x * window.stride[1] * pixel..][..window.extent[1] * pixel];
                for (group, result) in results.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    let mut most = [0; LANES];
                    for tap in taps.as_chunks::<LANES>().0[group..].iter().step_by(pixel / LANES) {
                        most = std::array::from_fn(|lane| tap[lane].max(most[lane]));
                    }
                    *result = most.map(|byte| byte ^ flip);
                }
            }
        }
        Some(pitch)
    }
}

/// What the portable code makes of each byte of `input`, up to the operation's table.
fn tabulate(compute: &Compute, input: &FeatureMap) -> Option<[u8; 256]> {
    struct Nothing;

    impl Regions for Nothing {
        fn region(&self, _: u8) -> Option<&[u8]> {
            None
        }
        fn region_mut(&mut self, _: u8) -> Option<&mut [u8]> {
            None
        }
    }

    let shape = Shape { height: 1, width: 1, depth: 256 };
    let every_byte = FeatureMap { shape, storage: Storage::Chained(0), ..input.clone() };
    let mut probe = Compute { shape, ..compute.clone() };
    probe.output.function = Function::None;
    match compute.ifm.storage {
        Storage::Scalar(_) => probe.ifm2 = Some(every_byte.clone()),
        _ => probe.ifm = every_byte.clone(),
    }
    let mut nothing = Nothing;
    let mut bus = Bus::new(&mut nothing, Default::default());
    bus.chained_mut(0).extend(0..256);
    let values = match &compute.kind {
        Kind::Elementwise(operation) => elementwise::run(&probe, operation, &bus),
        _ => bus.load("ifm", &every_byte),
    };
    let results = output::finish(&probe, values.ok()?, &bus).ok()?;
    Some(results.first_chunk()?.map(|value| value as u8))
}

/// Arithmetic on two tensors.
pub struct Binary {
    operator: Operator,
    /// In the operator's order.
    operands: [Operand; 2],
    finish: Scales,
}

struct Operand {
    plane: Plane,
    /// Its bias takes away the zero point.
    scales: Scales,
    is_scaled: bool,
    /// The largest magnitude that it has once it is scaled.
    reach: i64,
}

impl Binary {
    pub fn new(compute: &Compute) -> Option<Self> {
        let &Kind::Elementwise(Elementwise { operator, swapped, scales }) = &compute.kind else {
            return None;
        };
        let &Scaling::Global(scale) = &compute.output.scaling else { return None };
        let mut maps = [&compute.ifm, compute.ifm2.as_ref()?];
        maps.rotate_left(swapped.into());
        let [first, second] = [0, 1].map(|side| {
            let (scale, rounding) = scales[side];
            Operand::new(maps[side], scale, Scaler::of(scale, rounding))
        });
        let operands = [first?, second?];
        let reach = match (operator, operands.each_ref().map(|operand| operand.reach)) {
            (Operator::Mul, [a, b]) => a * b,
            (Operator::Add | Operator::Sub | Operator::Min | Operator::Max, [a, b]) => a + b,
            _ => return None,
        };
        let channel =
            Channel { bias: 0, scaler: Scaler::of(scale, compute.output.rounding), reach };
        Some(Self { operator, operands, finish: Finish::new(compute, &[channel; LANES])?.0.pop()? })
    }

    #[inline(always)]
    pub fn run(
        &self,
        lanes: impl Lanes,
        compute: &Compute,
        Scratch { inputs, spare, output }: &mut Scratch,
        bus: &Bus<'_>,
    ) -> Option<Pitch> {
        let length = (compute.shape.elements() as usize).next_multiple_of(LANES);
        for (Operand { plane, .. }, dense) in self.operands.iter().zip(&mut *inputs) {
            let own = plane.map.shape;
            let pitch = Pitch::new(own.depth, own.width);
            if own == compute.shape {
                plane.load(room(dense, length), pitch, bus)?;
            } else {
                let loaded = room(spare, own.elements() as usize);
                plane.load(loaded, pitch, bus)?;
                elementwise::broadcast(loaded, own, compute.shape, dense);
                room(dense, length);
            }
        }

        let [first, second] = inputs.each_ref().map(|dense| dense[..length].as_chunks().0);
        let results = room(output, length).as_chunks_mut().0;
        match self.operator {
            Operator::Mul => self.each(lanes, [first, second], results, i32::wrapping_mul),
            Operator::Add => self.each(lanes, [first, second], results, i32::wrapping_add),
            Operator::Sub => self.each(lanes, [first, second], results, i32::wrapping_sub),
            Operator::Min => self.each(lanes, [first, second], results, i32::min),
            _ => self.each(lanes, [first, second], results, i32::max),
        }
        Some(Pitch::new(compute.shape.depth, compute.shape.width))
    }

    #[inline(always)]
    fn each(
        &self,
        lanes: impl Lanes,
        [first, second]: [&[[u8; LANES]]; 2],
        results: &mut [[u8; LANES]],
        operator: impl Fn(i32, i32) -> i32 + Copy,
    ) {
        // Copies stay in registers, since no store can change them.
        let finish = self.finish.clone();
        let flips = self.operands.each_ref().map(|operand| operand.plane.flip());
        for ((result, a), b) in results.iter_mut().zip(first).zip(second) {
            let mut a = self.operands[0].values(lanes, a, flips[0]);
            combine(&mut a, self.operands[1].values(lanes, b, flips[1]), operator);
            *result = narrow(lanes.scale(&finish, a));
        }
    }
}

#[inline(always)]
fn combine(first: &mut [i32; LANES], second: [i32; LANES], operator: impl Fn(i32, i32) -> i32) {
    for lane in 0..LANES {
        first[lane] = operator(first[lane], second[lane]);
    }
}

impl Operand {
    fn new(map: &FeatureMap, scale: Scale, scaler: Scaler) -> Option<Self> {
        let plane = Plane::of(map)?;
        let bias = -i64::from(plane.zero()?);
        let [least, most] = [bias, bias + 255].map(|value| scaler.apply(value).ok());
        let reach = i32::try_from(least?.unsigned_abs().max(most?.unsigned_abs())).ok()?.into();
        let scales = Scales::new(&[Channel { bias, scaler, reach: 255 }; LANES])?;
        Some(Self { plane, scales, is_scaled: !scale.is_unit(), reach })
    }

    #[inline(always)]
    fn values(&self, lanes: impl Lanes, bytes: &[u8; LANES], flip: u8) -> [i32; LANES] {
        let mut values = std::array::from_fn(|lane| i32::from(bytes[lane] ^ flip));
        if self.is_scaled {
            return lanes.scale(&self.scales, values);
        }
        combine(&mut values, self.scales.bias, i32::wrapping_add);
        values
    }
}
