//! A sliding window, cut into pieces in which no tap falls on padding.

use super::Context;
use crate::import::view::{Axis, Lowered, View, ensure};

/// `Padding::SAME` in TensorFlow Lite's schema. The other value, `VALID`, means no padding.
const SAME_PADDING: i8 = 0;

/// The axes that a window slides along, in a feature map and in a filter.
const ROWS: usize = 1;
const COLUMNS: usize = 2;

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

/// Evenly spaced indices along one axis.
#[derive(Clone, Copy, PartialEq)]
struct Indices {
    first: i64,
    count: i64,
    step: i64,
}

/// Outputs along one axis that all use the same taps.
#[derive(Clone, Copy)]
pub struct Piece {
    outputs: Indices,
    taps: Indices,
    /// The input under the first tap of the first output.
    first_input: i64,
    /// How far the input moves from one output to the next.
    inputs_per_output: i64,
    /// How far it moves from one tap to the next.
    inputs_per_tap: i64,
}

impl Window {
    pub fn new(taps: i64, stride: i32, dilation: i32, padding: i8) -> Self {
        Self {
            taps,
            stride: stride.into(),
            dilation: dilation.into(),
            is_padded: padding == SAME_PADDING,
            is_transposed: false,
        }
    }

    /// The padding before an axis of this length.
    fn padding(self, length: i64) -> i64 {
        let reach = (self.taps - 1) * self.dilation + 1;
        let last_start = (length - 1) / self.stride * self.stride;
        if self.is_padded { (last_start + reach - length).max(0) / 2 } else { 0 }
    }

    /// The piece that holds only this output.
    fn piece_at(self, output: i64, input_length: i64, output_length: i64) -> Piece {
        let Self { taps, stride, dilation, .. } = self;
        let divide_up = |dividend: i64, divisor: i64| -(-dividend).div_euclid(divisor);
        if self.is_transposed {
            // Inputs ascend, and so taps descend: floats are added in the reference's order.
            let position = output + self.padding(output_length);
            let first_input = divide_up(position - taps + 1, stride).max(0);
            let count = ((position / stride + 1).min(input_length) - first_input).max(0);
            Piece {
                outputs: Indices { first: output, count: 1, step: stride },
                taps: Indices { first: position - first_input * stride, count, step: -stride },
                first_input,
                inputs_per_output: 1,
                inputs_per_tap: 1,
            }
        } else {
            let origin = output * stride - self.padding(input_length);
            let first_tap = divide_up(-origin, dilation).max(0);
            let count = (divide_up(input_length - origin, dilation).min(taps) - first_tap).max(0);
            Piece {
                outputs: Indices { first: output, count: 1, step: 1 },
                taps: Indices { first: first_tap, count, step: 1 },
                first_input: origin + first_tap * dilation,
                inputs_per_output: stride,
                inputs_per_tap: dilation,
            }
        }
    }

    fn pieces(self, input_length: i64, output_length: i64) -> Vec<Piece> {
        // In a transposed convolution, the outputs that share their taps are a stride apart.
        let period = if self.is_transposed { self.stride } else { 1 };
        let mut pieces = Vec::new();
        for phase in 0..period.min(output_length) {
            let mut piece = self.piece_at(phase, input_length, output_length);
            for output in (phase..output_length).step_by(period as usize).skip(1) {
                let next = self.piece_at(output, input_length, output_length);
                if next.taps == piece.taps {
                    piece.outputs.count += 1;
                } else {
                    pieces.push(piece);
                    piece = next;
                }
            }
            pieces.push(piece);
        }
        pieces
    }
}

/// Cuts the rows and the columns into pieces, and calls `emit` for each pair of them.
pub fn each_piece(
    op: &mut Context<'_, '_>,
    [row_window, column_window]: [Window; 2],
    input: &View,
    output: &View,
    mut emit: impl FnMut(&mut Context<'_, '_>, [Piece; 2]) -> Lowered,
) -> Lowered {
    let mut cut = |window: Window, axis: usize| {
        let is_positive = window.taps > 0 && window.stride > 0 && window.dilation > 0;
        ensure(is_positive, "its window or a stride is empty")?;
        let output_length = output.axes[axis].length;
        op.storage.spend(output_length as u64 * size_of::<Piece>() as u64)?;
        Lowered::Ok(window.pieces(input.axes[axis].length, output_length))
    };
    let row_pieces = cut(row_window, ROWS)?;
    let column_pieces = cut(column_window, COLUMNS)?;
    op.storage.spend(row_pieces.len() as u64 * column_pieces.len() as u64)?;
    for &rows in &row_pieces {
        for &columns in &column_pieces {
            emit(op, [rows, columns])?;
        }
    }
    Ok(())
}

pub fn has_taps(pieces: [Piece; 2]) -> bool {
    pieces.iter().all(|piece| piece.taps.count > 0)
}

/// The part of the output that the pieces write.
pub fn outputs(pieces: [Piece; 2], output: &View) -> Lowered<View> {
    slice_both(pieces.map(|piece| piece.outputs), output)
}

/// The part of a filter that the pieces use.
pub fn taps(pieces: [Piece; 2], filter: &View) -> Lowered<View> {
    slice_both(pieces.map(|piece| piece.taps), filter)
}

fn slice_both([rows, columns]: [Indices; 2], view: &View) -> Lowered<View> {
    let view = view.slice(ROWS, rows.first, rows.count, rows.step)?;
    view.slice(COLUMNS, columns.first, columns.count, columns.step)
}

/// The input as the pieces read it. Its rows and columns step from one output to the next, and
/// two new axes at the end step from one tap to the next.
pub fn inputs(pieces: [Piece; 2], input: &View) -> Lowered<View> {
    let corner = pieces.map(|piece| Indices { first: piece.first_input, count: 1, step: 1 });
    let mut view = slice_both(corner, input)?;
    for (axis, piece) in [ROWS, COLUMNS].into_iter().zip(pieces) {
        let along = |length, step| Axis { length, stride: step * input.axes[axis].stride };
        view.axes[axis] = along(piece.outputs.count, piece.inputs_per_output);
        view.axes.push(along(piece.taps.count, piece.inputs_per_tap));
    }
    Ok(view)
}
