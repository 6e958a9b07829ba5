//! A sliding window, cut into pieces in which no tap falls on padding.

use super::Context;
use crate::import::view::{Axis, Lowered, View, ensure};

/// The window along one axis.
#[derive(Clone, Copy)]
pub struct Window {
    pub taps: i64,
    pub stride: i64,
    pub dilation: i64,
    pub is_padded: bool,
    /// Whether it slides over the output, as in a transposed convolution.
    pub is_transposed: bool,
}

/// Outputs that all use the same taps. Each field has a first index, a count and a step.
#[derive(Clone, Copy)]
pub struct Piece {
    outputs: [i64; 3],
    taps: [i64; 3],
    first_input: i64,
    /// From one output to the next, and from one tap to the next.
    input_steps: [i64; 2],
}

impl Window {
    pub fn new(taps: i64, stride: i32, dilation: i32, padding: i8) -> Self {
        let stride = stride.into();
        let dilation = dilation.into();
        Self { taps, stride, dilation, is_padded: padding == 0, is_transposed: false }
    }

    /// The padding before an axis of this length.
    fn padding(self, length: i64) -> i64 {
        let reach = (self.taps - 1) * self.dilation + 1;
        let last_start = (length - 1) / self.stride * self.stride;
        if self.is_padded { (last_start + reach - length).max(0) / 2 } else { 0 }
    }

    fn piece_at(self, output: i64, inputs: i64, outputs: i64) -> Piece {
        let Self { taps, stride, dilation, .. } = self;
        let ceiling = |a: i64, b: i64| -(-a).div_euclid(b);
        if self.is_transposed {
            // Inputs ascend, and so taps descend: floats are added in the reference's order.
            let place = output + self.padding(outputs);
            let first_input = ceiling(place - taps + 1, stride).max(0);
            let count = ((place / stride + 1).min(inputs) - first_input).max(0);
            let taps = [place - first_input * stride, count, -stride];
            Piece { outputs: [output, 1, stride], taps, first_input, input_steps: [1, 1] }
        } else {
            let origin = output * stride - self.padding(inputs);
            let first = ceiling(-origin, dilation).max(0);
            let count = (ceiling(inputs - origin, dilation).min(taps) - first).max(0);
            let first_input = origin + first * dilation;
            let input_steps = [stride, dilation];
            Piece { outputs: [output, 1, 1], taps: [first, count, 1], first_input, input_steps }
        }
    }

    fn pieces(self, inputs: i64, outputs: i64) -> Vec<Piece> {
        let period = if self.is_transposed { self.stride } else { 1 };
        let mut pieces = Vec::new();
        for phase in 0..period.min(outputs) {
            let mut piece = self.piece_at(phase, inputs, outputs);
            for output in (phase..outputs).step_by(period as usize).skip(1) {
                match self.piece_at(output, inputs, outputs) {
                    next if next.taps == piece.taps => piece.outputs[1] += 1,
                    next => pieces.push(std::mem::replace(&mut piece, next)),
                }
            }
            pieces.push(piece);
        }
        pieces
    }
}

/// Calls `emit` for each piece of the rows with each of the columns, which are axes 1 and 2.
pub fn each_piece(
    op: &mut Context<'_, '_>,
    windows: [Window; 2],
    (input, output): (&View, &View),
    mut emit: impl FnMut(&mut Context<'_, '_>, [Piece; 2]) -> Lowered,
) -> Lowered {
    let mut pieces = |axis: usize| {
        let window = windows[axis - 1];
        let outputs = output.axes[axis].length;
        let is_positive = window.taps.min(window.stride).min(window.dilation) > 0;
        ensure(is_positive, "its window or a stride is empty")?;
        op.storage.spend(outputs as u64 * size_of::<Piece>() as u64)?;
        Lowered::Ok(window.pieces(input.axes[axis].length, outputs))
    };
    let rows = pieces(1)?;
    let columns = pieces(2)?;
    op.storage.spend(rows.len() as u64 * columns.len() as u64)?;
    rows.iter().try_for_each(|&row| columns.iter().try_for_each(|&column| emit(op, [row, column])))
}

pub fn has_taps(pieces: [Piece; 2]) -> bool {
    pieces.iter().all(|piece| piece.taps[1] > 0)
}

/// The part of the output that they write.
pub fn outputs(pieces: [Piece; 2], output: &View) -> Lowered<View> {
    slice_both(pieces.map(|piece| piece.outputs), output)
}

/// The part of a filter that they use, if its axes 1 and 2 are the rows and the columns.
pub fn taps(pieces: [Piece; 2], filter: &View) -> Lowered<View> {
    slice_both(pieces.map(|piece| piece.taps), filter)
}

fn slice_both(
    [[top, rows, down], [left, columns, right]]: [[i64; 3]; 2],
    view: &View,
) -> Lowered<View> {
    view.slice(1, top, rows, down)?.slice(2, left, columns, right)
}

/// The input with axes 1 and 2 running over the outputs, and two more at the end over the taps.
pub fn inputs(pieces: [Piece; 2], input: &View) -> Lowered<View> {
    let mut view = slice_both(pieces.map(|piece| [piece.first_input, 1, 1]), input)?;
    for (axis, Piece { outputs, taps, input_steps, .. }) in [1, 2].into_iter().zip(pieces) {
        let along = |length, step| Axis { length, stride: step * input.axes[axis].stride };
        view.axes[axis] = along(outputs[1], input_steps[0]);
        view.axes.push(along(taps[1], input_steps[1]));
    }
    Ok(view)
}
