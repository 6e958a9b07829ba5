//! An operation, with the register values that it uses.

use std::fmt;

use super::{Access, Element, FeatureMap, Shape, Span};
use crate::command::field::{ELEMENTWISE_NAMES, POOL_NAMES};

/// A DMA transfer or a pass of the compute engine. It displays as a one-line summary.
#[derive(Clone, Debug)]
pub struct Operation {
    pub(crate) offset: usize,
    pub(crate) work: Work,
}

#[derive(Clone, Debug)]
pub enum Work {
    Dma { from: Span, to: Span },
    Compute(Box<Compute>),
}

#[derive(Clone, Debug)]
pub struct Compute {
    pub kind: Kind,
    pub ifm: FeatureMap,
    pub ofm: FeatureMap,
    pub window: Window,
    pub output: Output,
    /// SHRAM up to the last bank that the stream names for input buffers and accumulators.
    pub buffers: Span,
    pub float_accumulators: bool,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Convolution(Weights),
    Pool(Pool),
    Elementwise(Elementwise),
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
    pub small_subkernels: bool,
    /// Output channels that are computed together.
    pub block_depth: usize,
    /// For each core, its compressed weights and its scale records.
    pub cores: Vec<(Span, Span)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    Max,
    Average,
    ReduceSum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Mul,
    Add,
    Sub,
    Min,
    Max,
    LeakyRelu,
    Abs,
    LeadingZeros,
    ShiftRight,
    ShiftLeft,
}

#[derive(Clone, Debug)]
pub struct Elementwise {
    pub operator: Operator,
    pub second: Second,
    /// The second feature map is operand A.
    pub swapped: bool,
    pub scaling: OperandScaling,
}

#[derive(Clone, Debug)]
pub enum Second {
    None,
    /// Less its zero point.
    Scalar(i32),
    /// A broadcast axis has size 1.
    Map(FeatureMap),
}

/// How ADD and SUB bring their operands to one scale.
#[derive(Clone, Copy, Debug)]
pub enum OperandScaling {
    Both([u16; 2]),
    /// Operand A (0) or B (1) is rescaled, and the other only shifted.
    One(usize, Scale, Rounding),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scale {
    pub multiplier: u32,
    pub shift: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Double,
    Truncate,
    Natural,
}

/// What happens between the accumulator and memory.
#[derive(Clone, Debug)]
pub struct Output {
    pub scale: Option<Scale>,
    pub rounding: Rounding,
    /// The type whose range is clamped to, if the stream forces one.
    pub forced: Option<Element>,
    pub limits: (i32, i32),
    pub function: Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    None,
    Tanh,
    Sigmoid,
    Table(Span),
}

impl Operation {
    /// The byte offset of the command that starts it.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Such as `dma`, `conv`, `depthwise`, `pool_max` or `add`.
    pub fn kind(&self) -> String {
        let Work::Compute(compute) = &self.work else { return "dma".into() };
        match &compute.kind {
            Kind::Convolution(weights) => {
                if weights.depthwise { "depthwise" } else { "conv" }.into()
            }
            Kind::Pool(pool) => format!("pool_{}", POOL_NAMES[*pool as usize]),
            Kind::Elementwise(elementwise) => {
                ELEMENTWISE_NAMES[elementwise.operator as usize].into()
            }
        }
    }

    /// The type and shape of what it computes; `None` for a DMA transfer.
    pub fn result(&self) -> Option<(Element, Shape)> {
        let Work::Compute(compute) = &self.work else { return None };
        Some((compute.ofm.element, compute.ofm.shape))
    }

    /// The multiply-accumulates of a convolution, with those on padding. Anything else has none.
    pub fn macs(&self) -> u64 {
        let Work::Compute(compute) = &self.work else { return 0 };
        let Compute { kind: Kind::Convolution(weights), ifm, ofm, window, .. } = &**compute else {
            return 0;
        };
        let ([rows, columns], depth) =
            (window.taps(), if weights.depthwise { 1 } else { ifm.shape.depth });
        let factors = [rows, columns, depth].map(|factor| factor as u64);
        factors.into_iter().fold(ofm.shape.elements(), u64::saturating_mul)
    }

    /// All the memory that it touches.
    pub fn accesses(&self) -> Vec<Access> {
        let mut accesses = Vec::new();
        let mut add = |operand, writes, span: Span| {
            accesses.extend((span.start != span.end).then_some(Access { operand, writes, span }));
        };
        match &self.work {
            Work::Dma { from, to } => {
                add("dma", false, *from);
                add("dma", true, *to);
            }
            Work::Compute(compute) => {
                compute.ifm.spans().for_each(|span| add("ifm", false, span));
                match &compute.kind {
                    Kind::Convolution(weights) => {
                        weights.cores.iter().for_each(|core| add("weights", false, core.0));
                        weights.cores.iter().for_each(|core| add("scales", false, core.1));
                    }
                    Kind::Elementwise(Elementwise { second: Second::Map(ifm2), .. }) => {
                        ifm2.spans().for_each(|span| add("ifm2", false, span));
                    }
                    _ => {}
                }
                if let Function::Table(span) = compute.output.function {
                    add("table", false, span);
                }
                add("buffers", true, compute.buffers);
                compute.ofm.spans().for_each(|span| add("ofm", true, span));
            }
        }
        accesses
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Compute { kind, ifm, ofm, window, output, .. } = match &self.work {
            Work::Dma { from, .. } => return write!(f, "dma {} bytes", from.end - from.start),
            Work::Compute(compute) => &**compute,
        };
        write!(f, "{} {} {}", self.kind(), ifm.element, ifm.shape)?;
        match kind {
            Kind::Elementwise(Elementwise { second: Second::Map(ifm2), .. }) => {
                write!(f, ", {}", ifm2.shape)?
            }
            Kind::Elementwise(Elementwise { second: Second::Scalar(value), .. }) => {
                write!(f, ", {value}")?
            }
            _ => {}
        }
        write!(f, " -> {} {}", ofm.element, ofm.shape)?;
        if !matches!(kind, Kind::Elementwise(_)) {
            write!(f, ", kernel {}x{}", window.taps()[0], window.taps()[1])?;
        }
        for (name, [y, x]) in [("stride", window.stride), ("dilation", window.dilation)] {
            if [y, x] != [1, 1] {
                write!(f, ", {name} {y}x{x}")?;
            }
        }
        if window.is_padded() {
            write!(f, ", pad {:?}", [window.pad_before, window.pad_after].as_flattened())?;
        }
        f.write_str(["", ", upscale nearest", ", upscale with zeros"][window.upscale as usize])?;
        f.write_str(match output.function {
            Function::None => "",
            Function::Tanh => ", tanh",
            Function::Sigmoid => ", sigmoid",
            Function::Table(_) => ", table",
        })
    }
}
