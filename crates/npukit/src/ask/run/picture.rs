//! The shapes that are a picture's.

/// How an input holds a picture.
#[derive(Clone, Copy)]
pub struct Layout {
    pub height: u32,
    pub width: u32,
    pub is_colour: bool,
    /// Whether each channel comes whole, as in PyTorch.
    pub is_planar: bool,
}

impl Layout {
    pub fn of(shape: &[u64]) -> Option<Self> {
        let (height, width, channels, is_planar) = match *shape {
            [1, height, width, channels @ (1 | 3)]
            | [height @ (2..), width, channels @ (1 | 3)] => (height, width, channels, false),
            [1, channels @ (1 | 3), height, width] | [channels @ (1 | 3), height, width] => {
                (height, width, channels, true)
            }
            _ => return None,
        };
        let side = |length: u64| u32::try_from(length).ok().filter(|&length| length > 1);
        Some(Self {
            height: side(height)?,
            width: side(width)?,
            is_colour: channels == 3,
            is_planar,
        })
    }

    /// Elements from one pixel to the next.
    pub fn pixel_step(self) -> usize {
        if self.is_colour && !self.is_planar { 3 } else { 1 }
    }
}
