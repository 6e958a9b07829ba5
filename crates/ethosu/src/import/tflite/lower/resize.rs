//! Resizing. Tables, which are worked out here, say which rows and columns each output comes from.

use primitives::{Element, Operation, Primitive};

use super::context::{ensure_alike, unsupported};
use super::indexing::choosing;
use super::{Context, options_type};
use crate::import::tflite::schema::{BilinearOptions, NearestOptions};
use crate::import::view::{Lowered, ensure, misfit};

const ROWS: usize = 1;
const COLUMNS: usize = 2;

/// The options of both operators, which say where a pixel's centre is.
#[derive(Clone, Copy)]
struct Grid {
    aligns_corners: bool,
    has_half_pixels: bool,
}

/// How an axis of the output lies over that of the input.
#[derive(Clone, Copy)]
struct Sampling {
    input_length: i64,
    output_length: i64,
    grid: Grid,
}

pub fn nearest(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<NearestOptions>(options_type::RESIZE_NEAREST_NEIGHBOR)?;
    let grid = Grid {
        aligns_corners: options.aligns_corners(),
        has_half_pixels: options.has_half_pixels(),
    };
    resample(op, Operation::Nearest, grid, Sampling::nearest)
}

pub fn bilinear(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<BilinearOptions>(options_type::RESIZE_BILINEAR)?;
    let grid = Grid {
        aligns_corners: options.aligns_corners(),
        has_half_pixels: options.has_half_pixels(),
    };
    let input = op.input(0)?;
    let output = op.output(0)?;
    ensure_alike(&[&input, &output])?;
    let sample = match input.view.element {
        Element::Float32 => Sampling::between_floats,
        Element::Int8 | Element::Int16 => Sampling::between_integers,
        _ => return Err(unsupported(&input)),
    };
    resample(op, Operation::Bilinear, grid, sample)
}

/// `sample` gives the table's entry for one row or one column of the output.
fn resample<const WORDS: usize>(
    op: &mut Context<'_, '_>,
    operation: Operation,
    grid: Grid,
    sample: fn(Sampling, i64) -> [i32; WORDS],
) -> Lowered {
    let (input, output) = op.ends()?;
    let from @ [batch, _, _, depth] = input.dimensions()?;
    let to @ [output_batch, _, _, output_depth] = output.dimensions()?;
    ensure(batch == output_batch && depth == output_depth && input.count() > 0, &misfit())?;
    let mut table = |axis: usize| {
        let sampling = Sampling { input_length: from[axis], output_length: to[axis], grid };
        op.storage.spend(size_of::<[i32; WORDS]>() as u64 * to[axis] as u64)?;
        let words = (0..to[axis]).flat_map(|index| sample(sampling, index));
        let bytes = words.flat_map(i32::to_le_bytes).collect();
        op.table(Element::Int32, to[axis] as usize, bytes)
    };
    // Axes of length 1 after a table's own line it up with the output's rows or columns.
    let rows = table(ROWS)?.arrange([Some(0), None, None]);
    let columns = table(COLUMNS)?.arrange([Some(0), None]);
    let primitive = choosing(Primitive::new(operation), &input.axes[ROWS..=COLUMNS])?;
    let first_pixel = input.arrange([Some(0), None, None, Some(3)]);
    op.emit(primitive, &[&output, &first_pixel, &rows, &columns])
}

impl Sampling {
    /// The distances in the input and in the output that are laid over each other.
    fn spans(self) -> (i64, i64) {
        let shortening = i64::from(self.grid.aligns_corners && self.output_length > 1);
        (self.input_length - shortening, self.output_length - shortening)
    }

    /// How far one output moves through the input.
    fn step(self) -> f32 {
        let (input_span, output_span) = self.spans();
        input_span as f32 / output_span as f32
    }

    /// How far into a pixel its centre is.
    fn centre(self) -> f32 {
        if self.grid.has_half_pixels { 0.5 } else { 0.0 }
    }

    fn inside(self, index: i64) -> i32 {
        index.clamp(0, self.input_length - 1) as i32
    }

    /// The input that the output at `index` is a copy of.
    fn nearest(self, index: i64) -> [i32; 1] {
        let position = (index as f32 + self.centre()) * self.step();
        let nearest = if self.grid.aligns_corners { position.round() } else { position.floor() };
        [self.inside(nearest as i64)]
    }

    /// The two inputs around the output at `index`, and the bits of the second one's weight.
    fn between_floats(self, index: i64) -> [i32; 3] {
        let position = (index as f32 + self.centre()) * self.step() - self.centre();
        let first = self.inside(position.floor() as i64);
        let second = self.inside(position.ceil() as i64);
        let weight = position - first as f32;
        [first, second, weight.to_bits().cast_signed()]
    }

    /// The same in the reference's fixed point, which has 10 bits of fraction.
    fn between_integers(self, index: i64) -> [i32; 3] {
        const ONE: i64 = 1 << 10;
        let (input_span, output_span) = self.spans();
        let step = (ONE * input_span + output_span / 2) / output_span;
        let start = if self.grid.has_half_pixels { step / 2 - ONE / 2 } else { 0 };
        let position = start + index * step;
        let first = (position / ONE).max(0);
        let second = (position + ONE - 1) / ONE;
        let weight = position - first * ONE;
        [self.inside(first), self.inside(second), weight as i32]
    }
}
