//! A DMA transfer: planes of rows of bytes.

use crate::stream::Span;

const INDEX_BYTES: u64 = 4;

#[derive(Clone, Debug)]
pub struct Transfer {
    /// Planes, and rows in each.
    pub counts: [u64; 2],
    pub from: Side,
    pub to: Side,
    /// A 32-bit number for each row, if one side takes its rows by number.
    pub indices: Option<Side>,
}

#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub first_row: Span,
    /// Bytes between planes, and between rows.
    pub strides: [i64; 2],
    /// The largest, if its rows are taken by number.
    pub last_index: Option<u64>,
}

impl Side {
    pub fn plain(span: Span) -> Self {
        Self { first_row: span, strides: [0; 2], last_index: None }
    }

    /// `skip` is the gap after the indices of each plane.
    pub fn of_indices(Span { memory, start, .. }: Span, rows: u64, skip: i64) -> Self {
        let strides = [(rows * INDEX_BYTES).cast_signed() + skip, INDEX_BYTES.cast_signed()];
        Self { first_row: Span::new(memory, start, INDEX_BYTES), strides, last_index: None }
    }

    pub fn row(&self, plane: u64, row: u64) -> Span {
        let [across, down] = self.distances([plane, row]);
        self.moved([across.saturating_add(down); 2])
    }

    fn distances(&self, steps: [u64; 2]) -> [i64; 2] {
        [0, 1].map(|axis| self.strides[axis].saturating_mul(steps[axis].cast_signed()))
    }

    /// The first row, with its start and its end moved. The distances are clamped far outside any
    /// memory, so that the sums cannot overflow.
    fn moved(&self, distances: [i64; 2]) -> Span {
        let [back, on] = distances.map(|distance| distance.clamp(-1 << 62, 1 << 62));
        Span { start: self.first_row.start + back, end: self.first_row.end + on, ..self.first_row }
    }
}

impl Transfer {
    pub fn plain(from: Span, to: Span) -> Self {
        Self { counts: [1; 2], from: Side::plain(from), to: Side::plain(to), indices: None }
    }

    pub fn rows(&self) -> impl Iterator<Item = (u64, u64)> + use<> {
        let [planes, rows] = self.counts;
        (0..planes).flat_map(move |plane| (0..rows).map(move |row| (plane, row)))
    }

    pub fn row_count(&self) -> u64 {
        self.counts[0] * self.counts[1]
    }

    pub fn bytes(&self) -> u64 {
        self.row_count().saturating_mul(self.from.first_row.bytes())
    }

    /// All that one of its sides may touch.
    pub fn reach(&self, side: &Side) -> Span {
        if side.first_row.bytes() == 0 {
            return side.first_row;
        }
        let [planes, rows] = self.counts;
        let [across, down] = side.distances([planes - 1, side.last_index.unwrap_or(rows - 1)]);
        side.moved([
            across.min(0).saturating_add(down.min(0)),
            across.max(0).saturating_add(down.max(0)),
        ])
    }
}
