//! A pass of the compute engine, in terms that hold for every product.

use crate::stream::{Element, FeatureMap, Shape, Span};

#[derive(Clone, Debug)]
pub struct Compute {
    pub kind: Kind,
    /// The name of its mode in the command set, if it has modes.
    pub mode: &'static str,
    /// What it computes, before `arrangement`.
    pub shape: Shape,
    pub ifm: FeatureMap,
    /// A second operand, the weights of a product, or what the accumulators start from.
    pub ifm2: Option<FeatureMap>,
    pub ofm: FeatureMap,
    pub window: Window,
    pub start: Start,
    pub output: Output,
    pub arrangement: Arrangement,
    pub tiling: Tiling,
    /// SHRAM up to the last bank that the stream names for input buffers and accumulators.
    pub buffers: Option<Span>,
    /// A mode whose addresses are known, but whose arithmetic no reference has confirmed.
    pub unconfirmed: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Convolution(Weights),
    /// A 1x1 convolution whose weights are `ifm2`, with a column for each output channel.
    Product,
    Pool(Pool),
    Elementwise(Elementwise),
    Resize(Resize),
}

/// How the work is cut up. It decides the time and the order of accesses, and not the result.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// The results that are made together. Blocks go in depth, then across, then down.
    pub block: Shape,
    /// The results that the array works on at once.
    pub micro_block: Shape,
    /// The input channels of one job, where channels are mixed.
    pub slice_depth: usize,
    /// BLOCKDEP: how many jobs may overlap the previous operation's.
    pub overlap: usize,
    pub has_wide_sums: bool,
}

/// What the accumulators hold before the first input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Zero,
    /// What an operation with no output left in them.
    Kept,
    Ifm2,
}

/// How outputs map to inputs. Pairs are vertical, then horizontal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// The extent with its gaps, if it is dilated.
    pub extent: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    pub pad_before: [usize; 2],
    pub pad_after: [usize; 2],
    pub upscale: Upscale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Upscale {
    None,
    Nearest,
    Zeros,
}

impl Window {
    pub const POINT: Self = Self {
        extent: [1; 2],
        stride: [1; 2],
        dilation: [1; 2],
        pad_before: [0; 2],
        pad_after: [0; 2],
        upscale: Upscale::None,
    };

    /// Weights along each axis.
    pub fn taps(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.extent[axis].div_ceil(self.dilation[axis]))
    }

    /// The rows and columns that the outputs need, after upscaling and with padding.
    pub fn field(&self, ofm: Shape) -> [usize; 2] {
        [0, 1]
            .map(|axis| ([ofm.height, ofm.width][axis] - 1) * self.stride[axis] + self.extent[axis])
    }

    pub fn is_padded(&self) -> bool {
        [self.pad_before, self.pad_after] != [[0; 2]; 2]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Weights {
    pub depthwise: bool,
    pub part_kernel: bool,
    /// Output channels that are computed together, and how many of those at once.
    pub block_depth: usize,
    pub micro_block_depth: usize,
    pub packing: Packing,
    /// One for each decoder.
    pub streams: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    U55,
    /// Fast weights are all in the first stream.
    U85 {
        macs: u32,
        fast: bool,
        sparse: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    Max,
    Min,
    Sum,
    /// The sum, divided by the number of elements that are not padding.
    Average,
    /// The sum over channels.
    ReduceSum,
    /// The position of the first maximum along this axis, times 65536.
    ArgMax(usize),
    /// Leaves the accumulators as they start.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Mul,
    Add,
    Sub,
    Min,
    Max,
    /// Takes the first scale for a positive input, and the second for a negative one.
    LeakyRelu,
    Abs,
    LeadingZeros,
    ShiftRight,
    ShiftLeft,
    ShiftRightLogically,
    Div,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
    And,
    Or,
    Xor,
    Not,
    AndNot,
}

impl Operator {
    pub fn is_unary(self) -> bool {
        matches!(self, Self::LeakyRelu | Self::Abs | Self::LeadingZeros | Self::Not)
    }
}

#[derive(Clone, Debug)]
pub struct Elementwise {
    pub operator: Operator,
    /// `ifm2` is the first operand.
    pub swapped: bool,
    /// What is applied to each operand first.
    pub scales: [(Scale, Rounding); 2],
}

#[derive(Clone, Copy, Debug)]
pub struct Resize {
    pub is_bilinear: bool,
    /// Vertical, then horizontal.
    pub axes: [Sampling; 2],
}

/// Output `i` lies at `i * step + offset` in the input, whose elements are `units` apart.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub units: i64,
    pub step: i64,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scale {
    pub multiplier: u32,
    pub shift: u32,
}

impl Scale {
    pub const UNIT: Self = Self { multiplier: 1, shift: 0 };

    pub fn is_unit(self) -> bool {
        u64::from(self.multiplier) == 1 << self.shift
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// As TensorFlow Lite does: once at bit 31, less this number, and again at the end.
    Double(u32),
    /// Halves go up.
    Natural,
    /// Halves go away from zero.
    Symmetric,
    Down,
    /// The U55's, which is either down or towards zero.
    Truncate,
}

/// What happens between the accumulator and memory, in this order.
#[derive(Clone, Debug)]
pub struct Output {
    pub scaling: Scaling,
    pub rounding: Rounding,
    /// The type that a result has before a table, or else that of the output.
    pub index: Element,
    /// With none, a result wraps.
    pub limits: Option<(i64, i64)>,
    pub function: Function,
}

#[derive(Clone, Debug)]
pub enum Scaling {
    Global(Scale),
    /// A bias and a scale for each channel. Channels are dealt to the streams in turn.
    PerChannel {
        streams: Vec<Span>,
        bias_bytes: usize,
        multiplier_bytes: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    None,
    /// These two come before the zero point and the limits. A U55 has their table built in.
    Tanh(Option<Span>),
    Sigmoid(Option<Span>),
    /// An 8-bit index picks one of 256 outputs; a wider one interpolates over 512 pairs.
    Table(Span),
}

impl Function {
    pub fn table(self) -> Option<Span> {
        match self {
            Self::None => None,
            Self::Tanh(span) | Self::Sigmoid(span) => span,
            Self::Table(span) => Some(span),
        }
    }
}

/// How a result is turned as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrangement {
    /// For each stored axis, the computed one.
    pub axes: [usize; 3],
    pub reversed: Option<usize>,
}

impl Arrangement {
    pub const PLAIN: Self = Self { axes: [0, 1, 2], reversed: None };
}

impl Compute {
    /// The input channels that go into one result.
    pub fn summed_depth(&self) -> usize {
        if self.kind.mixes_channels() { self.ifm.shape.depth } else { 1 }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &FeatureMap> {
        [&self.ifm].into_iter().chain(&self.ifm2)
    }

    /// The elements of input that go into all of its results.
    pub fn terms(&self) -> u64 {
        let [rows, columns] = self.window.taps();
        let factors = [rows, columns, self.summed_depth()].map(|factor| factor as u64);
        factors.into_iter().fold(self.shape.elements(), u64::saturating_mul)
    }
}

impl Kind {
    pub fn weights(&self) -> Option<&Weights> {
        if let Self::Convolution(weights) = self { Some(weights) } else { None }
    }

    pub fn is_part_kernel(&self) -> bool {
        self.weights().is_some_and(|weights| weights.part_kernel)
    }

    pub fn is_sparse(&self) -> bool {
        self.weights()
            .is_some_and(|weights| matches!(weights.packing, Packing::U85 { sparse: true, .. }))
    }

    pub fn mixes_channels(&self) -> bool {
        matches!(
            self,
            Self::Convolution(Weights { depthwise: false, .. })
                | Self::Product
                | Self::Pool(Pool::ReduceSum)
        )
    }

    pub fn has_window(&self) -> bool {
        !matches!(self, Self::Elementwise(_) | Self::Resize(_) | Self::Pool(Pool::None))
    }
}
