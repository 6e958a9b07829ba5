//! Copies 8-bit feature maps between the device's layouts and dense ones.

use std::ops::Range;

use super::lanes::LANES;
use super::room;
use crate::sim::bus::Bus;
use crate::stream::operation::{Compute, Kind, Pool, Scaling, Upscale, Window};
use crate::stream::{FeatureMap, Memory, Shape, Storage, Tiles};

/// Bytes from pixel to pixel and from row to row, in a dense plane.
#[derive(Clone, Copy)]
pub struct Pitch {
    pub pixel: usize,
    pub row: usize,
}

impl Pitch {
    pub fn new(pixel: usize, width: usize) -> Self {
        Self { pixel, row: pixel * width }
    }
}

pub struct Plane {
    pub map: FeatureMap,
    /// How far it reaches into its region.
    end: usize,
}

impl Plane {
    /// `None` unless it is a tensor of bytes.
    pub fn of(map: &FeatureMap) -> Option<Self> {
        let is_tensor = matches!(map.storage, Storage::Tiles(_) | Storage::Chained(_));
        if !is_tensor || map.element.bytes != 1 || map.shape.elements() == 0 {
            return None;
        }
        let end =
            map.spans().try_fold(0, |end, span| (span.start >= 0).then_some(span.end.max(end)))?;
        Some(Self { map: map.clone(), end: end.try_into().ok()? })
    }

    /// The mask whose exclusive or turns a stored byte into a count up from the type's lowest
    /// value.
    pub fn flip(&self) -> u8 {
        if self.map.element.signed { 0x80 } else { 0 }
    }

    /// Its zero point as such a count, if it is one of its values.
    pub fn zero(&self) -> Option<u8> {
        (i64::from(self.map.zero_point) - self.map.element.range().0).try_into().ok()
    }

    /// Bytes between the pixels of `dense` stay as they are.
    #[inline(always)]
    pub fn load(&self, dense: &mut [u8], pitch: Pitch, bus: &Bus<'_>) -> Option<()> {
        let shape = self.map.shape;
        match &self.map.storage {
            Storage::Tiles(tiles) => {
                let region = bus.memory(Memory::Region(tiles.region))?.get(..self.end)?;
                load_tiles(tiles, shape, region, dense, pitch);
            }
            &Storage::Chained(buffer) => {
                let values = bus.chained(buffer);
                if values.len() as u64 != shape.elements() {
                    return None;
                }
                for (pixel, values) in pixels(shape, pitch).zip(values.chunks(shape.depth)) {
                    dense[pixel]
                        .iter_mut()
                        .zip(values)
                        .for_each(|(byte, &value)| *byte = value as u8);
                }
            }
            Storage::Scalar(_) | Storage::Absent => return None,
        }
        Some(())
    }

    pub fn store(&self, dense: &[u8], pitch: Pitch, bus: &mut Bus<'_>) -> Option<()> {
        let FeatureMap { shape, element, .. } = self.map;
        match &self.map.storage {
            Storage::Tiles(tiles) => {
                let region = bus.region_mut(tiles.region)?.get_mut(..self.end)?;
                each_run(tiles, shape, pitch, &mut Storing { region, dense });
            }
            &Storage::Chained(buffer) => {
                let values = bus.chained_mut(buffer);
                values.clear();
                for pixel in pixels(shape, pitch) {
                    values.extend(dense[pixel].iter().map(|&byte| element.wrap(byte.into())));
                }
            }
            Storage::Scalar(_) | Storage::Absent => return None,
        }
        Some(())
    }

    /// Whether [`Plane::load_field`] gives what the window sees.
    pub fn fills_window(&self, Compute { window, shape, .. }: &Compute) -> bool {
        let field = window.field(*shape);
        let own = [self.map.shape.height, self.map.shape.width];
        (0..2).all(|axis| {
            let inner = field[axis].checked_sub(window.pad_before[axis] + window.pad_after[axis]);
            let scale = if window.upscale == Upscale::None { 1 } else { 2 };
            inner.is_some_and(|inner| inner.div_ceil(scale) == own[axis])
        })
    }

    /// The input as the window sees it, with `pixel` bytes to a pixel and the byte `padding` around it.
    #[inline(always)]
    pub fn load_field<'a>(
        &self,
        Compute { window, shape, .. }: &Compute,
        (pixel, padding): (usize, u8),
        [field, spare]: [&'a mut Vec<u8>; 2],
        bus: &Bus<'_>,
    ) -> Option<&'a mut [u8]> {
        let [height, width] = window.field(*shape);
        let [top, left] = window.pad_before;
        let pitch = Pitch::new(pixel, width);
        let field = room(field, height * pitch.row);
        if window.is_padded() {
            field.fill(padding);
        }
        let inside = &mut field[top * pitch.row + left * pixel..];
        if window.upscale == Upscale::None {
            self.load(inside, pitch, bus)?;
        } else {
            let sides = [height - top - window.pad_after[0], width - left - window.pad_after[1]];
            self.load_upscaled(inside, pitch, sides, window.upscale, spare, bus)?;
        }
        Some(field)
    }

    /// Fills `height` rows of `width` pixels with the input at twice its size. It only copies, so
    /// one instance serves every path.
    #[inline(never)]
    fn load_upscaled(
        &self,
        dense: &mut [u8],
        pitch: Pitch,
        [height, width]: [usize; 2],
        upscale: Upscale,
        spare: &mut Vec<u8>,
        bus: &Bus<'_>,
    ) -> Option<()> {
        let pixel = pitch.pixel;
        let plain_pitch = Pitch::new(pixel, self.map.shape.width);
        let plain = room(spare, self.map.shape.height * plain_pitch.row);
        self.load(plain, plain_pitch, bus)?;
        for y in 0..height {
            let row = &mut dense[y * pitch.row..][..width * pixel];
            for (x, into) in row.chunks_exact_mut(pixel).enumerate() {
                if upscale == Upscale::Zeros && (x | y) % 2 == 1 {
                    into.fill(self.zero()? ^ self.flip());
                } else {
                    let source = y / 2 * plain_pitch.row + x / 2 * pixel;
                    into.copy_from_slice(&plain[source..][..pixel]);
                }
            }
        }
        Some(())
    }
}

/// The same work with each brick as a pixel, so that a row is one run in the region and in a plane.
/// `None` unless it treats all elements alike, and each tensor has whole bricks with no gap in a row.
pub fn by_brick(compute: &Compute) -> Option<Compute> {
    let Shape { height, width, depth } = compute.shape;
    let is_alike = matches!(
        compute.kind,
        Kind::Pool(Pool::Max | Pool::Sum | Pool::Average) | Kind::Elementwise(_)
    ) && compute.window == Window::POINT
        && matches!(compute.output.scaling, Scaling::Global(_));
    if !is_alike || !depth.is_multiple_of(LANES) {
        return None;
    }
    let shape = Shape { height, width: width * depth / LANES, depth: LANES };
    let mut reshaped = Compute { shape, ..compute.clone() };
    for map in [&mut reshaped.ifm, &mut reshaped.ofm].into_iter().chain(&mut reshaped.ifm2) {
        match &mut map.storage {
            Storage::Scalar(_) => continue,
            Storage::Tiles(tiles)
                if tiles.bricks
                    && map.shape == compute.shape
                    && tiles.split_x >= width
                    && [tiles.stride_x, tiles.stride_c]
                        == [LANES, width * LANES].map(|bytes| bytes as i64)
                    && tiles.stride_y >= (width * depth) as i64 =>
            {
                tiles.split_x = shape.width;
                map.shape = shape;
            }
            _ => return None,
        }
    }
    Some(reshaped)
}

/// It copies at most 16 bytes at a time or calls `memcpy`, so wider vectors would gain it nothing.
/// One instance serves every path.
#[inline(never)]
fn load_tiles(tiles: &Tiles, shape: Shape, region: &[u8], dense: &mut [u8], pitch: Pitch) {
    each_run(tiles, shape, pitch, &mut Loading { region, dense });
}

/// Copies between a dense plane, from `own` on, and a region, from `stored` on.
trait Copier {
    fn run(&mut self, own: usize, stored: usize, length: usize);

    /// Bricks that follow each other in the region, and lie `pixel` bytes apart in the plane.
    fn bricks(&mut self, own: usize, pixel: usize, stored: Range<usize>);
}

struct Loading<'a> {
    region: &'a [u8],
    dense: &'a mut [u8],
}

struct Storing<'a> {
    region: &'a mut [u8],
    dense: &'a [u8],
}

impl Copier for Loading<'_> {
    #[inline(always)]
    fn run(&mut self, own: usize, stored: usize, length: usize) {
        self.dense[own..][..length].copy_from_slice(&self.region[stored..][..length]);
    }

    #[inline(always)]
    fn bricks(&mut self, mut own: usize, pixel: usize, stored: Range<usize>) {
        for brick in self.region[stored].as_chunks::<LANES>().0 {
            self.dense[own..own + LANES].copy_from_slice(brick);
            own += pixel;
        }
    }
}

impl Copier for Storing<'_> {
    #[inline(always)]
    fn run(&mut self, own: usize, stored: usize, length: usize) {
        self.region[stored..][..length].copy_from_slice(&self.dense[own..][..length]);
    }

    #[inline(always)]
    fn bricks(&mut self, mut own: usize, pixel: usize, stored: Range<usize>) {
        for brick in self.region[stored].as_chunks_mut::<LANES>().0 {
            brick.copy_from_slice(&self.dense[own..own + LANES]);
            own += pixel;
        }
    }
}

/// Where each pixel's channels are.
fn pixels(shape: Shape, pitch: Pitch) -> impl Iterator<Item = Range<usize>> {
    let row = move |y| (0..shape.width).map(move |x| y * pitch.row + x * pitch.pixel);
    (0..shape.height).flat_map(row).map(move |start| start..start + shape.depth)
}

/// Copies each run between a dense plane and the region. The usual
/// lengths are constants at their calls, so that copying them takes no call.
#[inline(always)]
fn each_run(tiles: &Tiles, shape: Shape, pitch: Pitch, copy: &mut impl Copier) {
    let Shape { height, width, depth } = shape;
    let brick_step = if tiles.bricks { tiles.stride_c } else { LANES as i64 };
    let step = tiles.stride_x;
    let is_packed =
        pitch.pixel == depth && step == depth as i64 && (depth <= LANES || !tiles.bricks);
    let bricks = depth / LANES;
    let rest = depth % LANES;
    for y in 0..height {
        for columns in [0..width.min(tiles.split_x), tiles.split_x..width] {
            if columns.is_empty() {
                continue;
            }
            let mut own = y * pitch.row + columns.start * pitch.pixel;
            let mut stored = tiles.pixel(y, columns.start);
            if is_packed {
                copy.run(own, stored as usize, columns.len() * depth);
                continue;
            }
            // Where bricks do not overlap their order is free, and the region's is the quickest.
            let row_bytes = columns.len() * LANES;
            let by_row =
                if step == LANES as i64 && brick_step >= row_bytes as i64 { bricks } else { 0 };
            for brick in 0..by_row {
                let first = (stored + brick as i64 * brick_step) as usize;
                copy.bricks(own + brick * LANES, pitch.pixel, first..first + row_bytes);
            }
            if by_row * LANES == depth {
                continue;
            }
            for _ in columns {
                for brick in by_row..bricks {
                    copy.run(
                        own + brick * LANES,
                        (stored + brick as i64 * brick_step) as usize,
                        LANES,
                    );
                }
                let own_rest = own + bricks * LANES;
                let stored_rest = (stored + bricks as i64 * brick_step) as usize;
                match rest {
                    0 => {}
                    1 => copy.run(own_rest, stored_rest, 1),
                    3 => copy.run(own_rest, stored_rest, 3),
                    8 => copy.run(own_rest, stored_rest, 8),
                    _ => copy.run(own_rest, stored_rest, rest),
                }
                own += pitch.pixel;
                stored += step;
            }
        }
    }
}
