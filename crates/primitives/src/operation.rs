//! What a primitive does at each point of its loops.

macro_rules! operations {
    ($($(#[$doc:meta])* $code:literal $variant:ident $name:literal $operands:literal,)*) => {
        /// Operands are called `out`, `a`, `b` and `c`. A code's high byte is its family: the unit
        /// that firmware links or leaves out.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u16)]
        pub enum Operation {
            $($(#[$doc])* $variant = $code,)*
        }

        impl Operation {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its name in listings and in an unpacked folder.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// How many operands it has, `out` included.
            pub(crate) fn operand_count(self) -> usize {
                match self {
                    $(Self::$variant => $operands,)*
                }
            }
        }
    };
}

operations! {
    /// Copies a run of `extra` bytes.
    0x0000 Copy "copy" 2,
    /// Copies a run from the place that the coordinates at `b` choose, one for each axis.
    0x0100 Gather "gather" 3,
    /// Copies a run from the row that `b` chooses and the column that `c` does.
    0x0200 Nearest "nearest" 4,
    /// Blends two rows and two columns. `b` and `c` each give two indices and the second's weight.
    0x0201 Bilinear "bilinear" 4,

    /// Converts as C does.
    0x0300 Cast "cast" 2,
    /// Divides a float by the step in `extra`, and rounds halves away from zero.
    0x0301 Quantize "quantize" 2,
    /// Multiplies by the step in `extra`.
    0x0302 Dequantize "dequantize" 2,
    /// Applies the output's scale.
    0x0303 Requantize "requantize" 2,
    /// Multiplies a float by the factor in `extra`, and rounds halves to even, as PyTorch does.
    0x0304 QuantizeEven "quantize_even" 2,

    /// Shifts each input left by `extra`, applies its scale, adds, and applies the output's.
    0x0400 ScaledAdd "scaled_add" 3,
    /// Likewise, subtracting.
    0x0401 ScaledSub "scaled_sub" 3,
    /// Likewise, squaring the difference.
    0x0402 ScaledSquaredDifference "scaled_squared_difference" 3,
    /// Multiplies, and applies the output's scale.
    0x0403 ScaledMul "scaled_mul" 3,
    /// Multiplies by a fixed-point reciprocal, and applies the output's scale.
    0x0404 ScaledDiv "scaled_div" 3,
    /// Applies `a`'s scale to `a` or, if that is negative, `b`'s scale to `a * b`.
    0x0405 ScaledPrelu "scaled_prelu" 3,

    /// `a + b`. This family works on floats or on plain integers, as `a`'s type says.
    0x0500 Add "add" 3,
    /// `a - b`
    0x0501 Sub "sub" 3,
    /// `a * b`
    0x0502 Mul "mul" 3,
    /// `a / b`, which for integers rounds towards zero.
    0x0503 Div "div" 3,
    /// `a / b`, rounded down.
    0x0504 FloorDiv "floor_div" 3,
    /// The lesser.
    0x0505 Min "min" 3,
    /// The greater.
    0x0506 Max "max" 3,
    /// `a` or, if that is negative, `a * b`.
    0x0507 Prelu "prelu" 3,
    /// `(a - b)²`
    0x0508 SquaredDifference "squared_difference" 3,
    /// As `add`, but an integer result wraps to 32 bits before it is clamped.
    0x0509 WrappingAdd "wrapping_add" 3,
    /// Likewise for `sub`.
    0x050A WrappingSub "wrapping_sub" 3,
    /// Likewise for `mul`.
    0x050B WrappingMul "wrapping_mul" 3,
    /// Likewise for `squared_difference`.
    0x050C WrappingSquaredDifference "wrapping_squared_difference" 3,

    /// `a`, clamped. This family works on floats.
    0x0600 Clamp "clamp" 2,
    /// The magnitude.
    0x0601 Abs "abs" 2,
    /// Rounds down.
    0x0602 Floor "floor" 2,
    /// The square root.
    0x0603 Sqrt "sqrt" 2,
    /// Its reciprocal.
    0x0604 Rsqrt "rsqrt" 2,
    /// `a * clamp(a + 3, 0, 6) / 6`
    0x0605 HardSwish "hard_swish" 2,
    /// `e^a`. In this family the last bit depends on the C library.
    0x0700 Exp "exp" 2,
    /// `1 / (1 + e^-a)`
    0x0701 Logistic "logistic" 2,
    /// The hyperbolic tangent.
    0x0702 Tanh "tanh" 2,
    /// Softmax of floats over the last loop, with beta in `extra`.
    0x0703 Softmax "softmax" 2,

    /// The logistic function of int16, between the 256 entries of the table `b`.
    0x0800 Logistic16 "logistic16" 3,
    /// The hyperbolic tangent of int16, from the same table.
    0x0801 Tanh16 "tanh16" 3,

    /// Sums over the inner loops; an integer sum then gets the output's scale.
    0x0900 Sum "sum" 2,
    /// Sums over the inner loops, and divides by their count.
    0x0901 Average "average" 2,
    /// The greatest over the inner loops.
    0x0902 Greatest "greatest" 2,
    /// The least.
    0x0903 Least "least" 2,
    /// The position of the first that is greatest.
    0x0904 ArgMax "arg_max" 2,
    /// The position of the first that is least.
    0x0905 ArgMin "arg_min" 2,

    /// Sums `a * b` over the inner loops, in float or 32 bits. `c` has the bias and the scale.
    0x0A00 Dot "dot" 4,
    /// Likewise in 64 bits, with the multiplier cut to 16.
    0x0A01 WideDot "wide_dot" 4,

    /// Softmax of 8-bit values over the last loop. `b` has the exponential of each distance.
    0x0B00 Softmax8 "softmax8" 3,
    /// Softmax of int16. `b` is a table of the exponential, and `c` one of the reciprocal.
    0x0B01 Softmax16 "softmax16" 4,
}

/// The name of each family, by its number.
pub const FAMILIES: [&str; 12] = [
    "copy",
    "gather",
    "resize",
    "convert",
    "scaled",
    "plain",
    "floats",
    "exponential",
    "sigmoid16",
    "reduce",
    "dot",
    "softmax",
];

impl Operation {
    /// Its place in [`FAMILIES`].
    pub const fn family(self) -> u8 {
        (self as u16 >> 8) as u8
    }

    /// The inverse of `operation as u16`.
    pub fn from_code(code: u16) -> Option<Self> {
        Self::ALL.iter().copied().find(|&operation| operation as u16 == code)
    }

    /// The inverse of [`Operation::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|operation| operation.name() == name)
    }

    /// Whether it moves bytes in runs, and does not look at them.
    pub fn copies_runs(self) -> bool {
        matches!(self, Self::Copy | Self::Gather | Self::Nearest)
    }

    /// Whether its parameters are axes that data chooses a place on, and not a clamp and scales.
    pub fn has_axes(self) -> bool {
        matches!(self, Self::Gather | Self::Nearest | Self::Bilinear)
    }
}
