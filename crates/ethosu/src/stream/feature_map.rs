//! How a tensor lies in memory.

use std::fmt;

use super::{Memory, Span};

/// Channels are stored in bricks of this many, in the brick layout.
pub const BRICK: usize = 16;

/// The dimensions of a feature map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub depth: usize,
}

impl Shape {
    pub(crate) fn elements(self) -> u64 {
        (self.height as u64 * self.width as u64).saturating_mul(self.depth as u64)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.height, self.width, self.depth)
    }
}

/// An integer type of 1, 2 or 4 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Element {
    /// Whether it is signed.
    pub signed: bool,
    /// Its width.
    pub bytes: usize,
}

impl Element {
    pub(crate) fn range(self) -> (i64, i64) {
        let count = 1 << (8 * self.bytes);
        if self.signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// A 16-bit register's value, extended as this type would be.
    pub(crate) fn extend(self, register: u64) -> i32 {
        if self.signed { (register as i16).into() } else { (register as u16).into() }
    }
}

/// NumPy's name.
impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}int{}", if self.signed { "" } else { "u" }, 8 * self.bytes)
    }
}

/// Up to four tiles, as a rolling buffer needs: 0 and 1 above, 2 and 3 below.
#[derive(Clone, Debug)]
pub struct FeatureMap {
    pub region: u8,
    pub shape: Shape,
    pub element: Element,
    pub zero_point: i32,
    pub bricks: bool,
    pub bases: [i64; 4],
    /// The width of the left tiles.
    pub split_x: usize,
    /// The heights of the upper left and the upper right tile.
    pub split_y: [usize; 2],
    /// Bytes between columns (in bricks, the register is ignored), rows and bricks.
    pub stride_x: i64,
    pub stride_y: i64,
    pub stride_c: i64,
}

impl FeatureMap {
    /// The address of a pixel's first channel.
    pub fn pixel(&self, y: usize, x: usize) -> i64 {
        let right = usize::from(x >= self.split_x);
        let below = usize::from(y >= self.split_y[right]);
        let (y, x) = (y - below * self.split_y[right], x - right * self.split_x);
        self.bases[2 * below + right] + y as i64 * self.stride_y + x as i64 * self.stride_x
    }

    /// How far a channel is from its pixel's first.
    pub fn channel(&self, channel: usize) -> i64 {
        let (brick, lane) =
            if self.bricks { (channel / BRICK, channel % BRICK) } else { (0, channel) };
        brick as i64 * self.stride_c + (lane * self.element.bytes) as i64
    }

    /// One span for each tile in use. Addresses are linear in a tile, so its corners bound it.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        let Shape { height, width, depth } = self.shape;
        let last = depth - 1;
        let channels = [
            0,
            last.min(BRICK - 1),
            (last - last % BRICK).saturating_sub(1),
            last - last % BRICK,
            last,
        ];
        let channels = channels.map(|channel| self.channel(channel));
        let halves = |size: usize, split: usize| [0..size.min(split), split..size];
        let columns = halves(width, self.split_x).into_iter().zip(self.split_y);
        let tiles = columns.flat_map(move |(columns, split)| {
            halves(height, split).map(|rows| (rows, columns.clone()))
        });
        tiles.filter(|(rows, columns)| !rows.is_empty() && !columns.is_empty()).map(
            move |(rows, columns)| {
                let corners = [rows.start, rows.end - 1]
                    .map(|y| [columns.start, columns.end - 1].map(|x| self.pixel(y, x)));
                let (pixels, channels) = (extremes(corners.as_flattened()), extremes(&channels));
                let end = pixels.1 + channels.1 + self.element.bytes as i64;
                Span { memory: Memory::Region(self.region), start: pixels.0 + channels.0, end }
            },
        )
    }
}

fn extremes(values: &[i64]) -> (i64, i64) {
    values
        .iter()
        .fold((i64::MAX, i64::MIN), |(low, high), &value| (low.min(value), high.max(value)))
}
