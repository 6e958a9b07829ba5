//! Resizing. Which rows and columns each output comes from is worked out here, into tables.

use primitives::{Element, Operation, Primitive};

use super::Context;
use super::context::{ensure_alike, unsupported};
use super::indexing::choosing;
use crate::import::tflite::schema::{BilinearOptions, NearestOptions};
use crate::import::view::{Lowered, ensure, misfit};

/// How an axis of the output lies over that of the input.
#[derive(Clone, Copy)]
struct Sampling {
    from: i64,
    to: i64,
    aligns_corners: bool,
    has_half_pixels: bool,
}

pub fn nearest(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<NearestOptions>(74)?;
    let flags = (options.aligns_corners(), options.has_half_pixels());
    resample(op, Operation::Nearest, flags, |axis, index| {
        let place = (index as f32 + if axis.has_half_pixels { 0.5 } else { 0.0 }) * axis.ratio();
        [axis.inside(if axis.aligns_corners { place.round() } else { place.floor() } as i64)]
    })
}

pub fn bilinear(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<BilinearOptions>(15)?;
    let input = op.input(0)?;
    let output = op.output(0)?;
    let flags = (options.aligns_corners(), options.has_half_pixels());
    ensure_alike(&[&input, &output])?;
    match input.view.element {
        Element::Float32 => resample(op, Operation::Bilinear, flags, Sampling::between_floats),
        Element::Int8 | Element::Int16 => {
            resample(op, Operation::Bilinear, flags, Sampling::between_integers)
        }
        _ => Err(unsupported(&input)),
    }
}

fn resample<const WORDS: usize>(
    op: &mut Context<'_, '_>,
    operation: Operation,
    (aligns_corners, has_half_pixels): (bool, bool),
    sample: impl Fn(Sampling, i64) -> [i32; WORDS],
) -> Lowered {
    let (input, output) = op.ends()?;
    let from = input.dimensions::<4>()?;
    let to = output.dimensions::<4>()?;
    ensure([from[0], from[3]] == [to[0], to[3]] && input.count() > 0, &misfit())?;
    let mut table = |axis: usize| {
        let sampling = Sampling { from: from[axis], to: to[axis], aligns_corners, has_half_pixels };
        op.storage.spend(4 * WORDS as u64 * to[axis] as u64)?;
        let words = (0..to[axis]).flat_map(|index| sample(sampling, index));
        let table = op.table(
            Element::Int32,
            to[axis] as usize,
            words.flat_map(i32::to_le_bytes).collect(),
        )?;
        Lowered::Ok(table.arrange((axis..4).map(|own| (own == axis).then_some(0))))
    };
    let rows = table(1)?;
    let columns = table(2)?;
    let primitive = choosing(Primitive::new(operation), &input.axes[1..3])?;
    op.emit(primitive, &[&output, &input.arrange([Some(0), None, None, Some(3)]), &rows, &columns])
}

impl Sampling {
    /// The lengths whose ratio is the step through the input.
    fn spans(self) -> (i64, i64) {
        let ends = i64::from(self.aligns_corners && self.to > 1);
        (self.from - ends, self.to - ends)
    }

    fn ratio(self) -> f32 {
        self.spans().0 as f32 / self.spans().1 as f32
    }

    fn inside(self, index: i64) -> i32 {
        index.clamp(0, self.from - 1) as i32
    }

    fn between_floats(self, index: i64) -> [i32; 3] {
        let half = if self.has_half_pixels { 0.5 } else { 0.0 };
        let place = (index as f32 + half) * self.ratio() - half;
        let low = self.inside(place.floor() as i64);
        [low, self.inside(place.ceil() as i64), (place - low as f32).to_bits().cast_signed()]
    }

    fn between_integers(self, index: i64) -> [i32; 3] {
        const ONE: i64 = 1 << 10;
        let (from, to) = self.spans();
        let step = (ONE * from + to / 2) / to;
        let place = index * step + if self.has_half_pixels { step / 2 - ONE / 2 } else { 0 };
        let low = (place / ONE).max(0);
        [self.inside(low), self.inside((place + ONE - 1) / ONE), (place - low * ONE) as i32]
    }
}
