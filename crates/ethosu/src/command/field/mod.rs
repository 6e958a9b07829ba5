//! The operands of commands. The decoder and the printer both read them through these constants.

pub mod u85;

use core::fmt;

use super::Operand;

/// Bits of a command's operand: bits 0 to 31 are its payload, and 32 to 47 its parameter.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    name: &'static str,
    low: u32,
    width: u32,
    style: Style,
}

#[derive(Clone, Copy, Debug)]
enum Style {
    Decimal,
    Signed,
    Hex,
    /// Shown by name when set.
    Flag,
    Named(&'static [&'static str]),
}

const fn parameter(name: &'static str, low: u32, width: u32, style: Style) -> Field {
    Field { name, low: 32 + low, width, style }
}

const fn payload(name: &'static str, width: u32, style: Style) -> Field {
    Field { name, low: 0, width, style }
}

const fn flag(name: &'static str, bit: u32) -> Field {
    parameter(name, bit, 1, Flag)
}

impl Field {
    pub fn of(self, operand: u64) -> u64 {
        operand >> self.low & ((1 << self.width) - 1)
    }

    pub fn signed(self, operand: u64) -> i64 {
        (self.of(operand) << (64 - self.width)).cast_signed() >> (64 - self.width)
    }

    /// The name of its value, if that has one.
    pub fn choice(self, operand: u64) -> Option<&'static str> {
        let Named(names) = self.style else { return None };
        names.get(self.of(operand) as usize).copied().filter(|name| !name.is_empty())
    }

    pub fn read(self, operand: u64) -> (&'static str, Operand) {
        let value = match (self.style, self.choice(operand)) {
            (_, Some(choice)) => Operand::Name(choice),
            (Flag, _) => Operand::Flag(self.of(operand) != 0),
            (Signed, _) => Operand::Number(self.signed(operand)),
            _ => Operand::Number(self.of(operand).cast_signed()),
        };
        (if self.name.is_empty() { "value" } else { self.name }, value)
    }

    pub fn show(self, operand: u64, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name;
        let value = self.of(operand);
        let equals = if name.is_empty() { "" } else { "=" };
        match self.style {
            Flag if value == 0 => Ok(()),
            Flag => write!(f, " {name}"),
            Signed => write!(f, " {name}{equals}{}", self.signed(operand)),
            Hex => write!(f, " {name}{equals}{value:#x}"),
            Named(_) | Decimal => match self.choice(operand) {
                Some(choice) => write!(f, " {name}{equals}{choice}"),
                None => write!(f, " {name}{equals}{value}"),
            },
        }
    }
}

use Style::{Decimal, Flag, Hex, Named, Signed};

const POOL_NAMES: [&str; 3] = ["max", "average", "reduce_sum"];
const ELEMENTWISE_NAMES: [&str; 10] =
    ["mul", "add", "sub", "min", "max", "lrelu", "abs", "clz", "shr", "shl"];
const WIDTHS: Style = Named(&["8", "16", "32", "64"]);

pub const PARAMETER: Field = parameter("", 0, 16, Decimal);
pub const POOL_MODE: Field = parameter("", 0, 16, Named(&POOL_NAMES));
pub const ELEMENTWISE_MODE: Field = parameter("", 0, 16, Named(&ELEMENTWISE_NAMES));
pub const WORD: Field = payload("", 32, Decimal);
/// The U65 and U85 take eight more bits from the parameter.
pub const WIDE: Field = payload("", 40, Hex);
pub const REGION: Field = parameter("", 0, 3, Decimal);
pub const INTERNAL: Field = flag("shram", 8);
pub const DMA_DIMENSIONS: Field = parameter("extra_dimensions", 9, 2, Decimal);
pub const IS_SIGNED: Field = flag("signed", 0);
pub const IFM_WIDTH: Field = parameter("bits", 2, 2, WIDTHS);
pub const OFM_WIDTH: Field = parameter("bits", 1, 2, WIDTHS);
pub const LAYOUT: Field = parameter("layout", 6, 2, Named(&["nhwc", "bricks"]));
pub const OPERAND_SCALING: Field = parameter("scale", 8, 2, Named(&["both", "a", "b"]));
pub const GLOBAL_SCALE: Field = flag("global_scale", 8);
pub const ROUNDING: Field = parameter("round", 14, 2, Named(&["double", "truncate", "natural"]));
pub const STRIDE_X_LOW: Field = parameter("x_m1", 0, 1, Decimal);
pub const STRIDE_Y_LOW: Field = parameter("y_m1", 1, 1, Decimal);
pub const PART_KERNEL: Field = flag("part_kernel", 2);
pub const DILATE_X: Field = flag("dilate_x", 3);
pub const DILATE_Y: Field = flag("dilate_y", 4);
pub const SMALL_SUBKERNELS: Field = flag("subkernel_4x4", 5);
pub const STRIDE_X_HIGH: Field = flag("x_plus_2", 6);
pub const STRIDE_Y_HIGH: Field = flag("y_plus_2", 9);
pub const FUNCTION: Field = parameter("function", 0, 5, Decimal);
pub const FORCED_RANGE: Field =
    parameter("range", 12, 3, Named(&["ofm", "1", "uint8", "int8", "4", "int16"]));
pub const BROADCAST_AXES: [Field; 3] = [flag("height", 0), flag("width", 1), flag("depth", 2)];
pub const SWAPPED: Field = flag("swapped", 6);
pub const IS_SCALAR: Field = flag("scalar", 7);
pub const MULTIPLIER: Field = payload("multiplier", 32, Decimal);
pub const SHORT_MULTIPLIER: Field = payload("multiplier", 16, Decimal);
pub const SHIFT: Field = parameter("shift", 0, 6, Decimal);

// What each kind of command shows.
pub const NONE: &[Field] = &[];
pub const MASK: &[Field] = &[parameter("mask", 0, 16, Hex)];
pub const POOL: &[Field] = &[POOL_MODE];
pub const ELEMENTWISE: &[Field] = &[ELEMENTWISE_MODE];
pub const VALUE: &[Field] = &[PARAMETER];
pub const SIGNED: &[Field] = &[parameter("", 0, 16, Signed)];
pub const ADDRESS: &[Field] = &[WIDE];
pub const BYTES: &[Field] = &[payload("", 40, Signed)];
pub const LENGTH: &[Field] = &[WORD];
pub const REGION_ONLY: &[Field] = &[REGION];
pub const DMA_REGION: &[Field] = &[REGION, INTERNAL, DMA_DIMENSIONS];
pub const IFM_PRECISION: &[Field] = &[IS_SIGNED, IFM_WIDTH, LAYOUT, OPERAND_SCALING, ROUNDING];
pub const IFM2_PRECISION: &[Field] = &[IS_SIGNED, IFM_WIDTH, LAYOUT];
pub const OFM_PRECISION: &[Field] = &[IS_SIGNED, OFM_WIDTH, LAYOUT, GLOBAL_SCALE, ROUNDING];
pub const UPSCALE: &[Field] = &[parameter("", 0, 16, Named(&["none", "nearest", "zeros"]))];
pub const ACCUMULATOR: &[Field] = &[parameter("", 0, 16, Named(&["int32", "int40", "float16"]))];
pub const KERNEL_STRIDE: &[Field] = &[
    STRIDE_X_LOW,
    STRIDE_X_HIGH,
    STRIDE_Y_LOW,
    STRIDE_Y_HIGH,
    DILATE_X,
    DILATE_Y,
    PART_KERNEL,
    SMALL_SUBKERNELS,
];
pub const ACTIVATION: &[Field] = &[FUNCTION, FORCED_RANGE];
pub const BROADCAST: &[Field] =
    &[BROADCAST_AXES[0], BROADCAST_AXES[1], BROADCAST_AXES[2], SWAPPED, IS_SCALAR];
pub const SCALE: &[Field] = &[MULTIPLIER, SHIFT];
pub const SHORT_SCALE: &[Field] = &[SHORT_MULTIPLIER];
