//! The operands that only the U85 has, or that it lays out differently.

use super::Style::{Decimal, Hex, Named, Signed};
use super::{
    BROADCAST_AXES, DMA_DIMENSIONS, Field, GLOBAL_SCALE, IFM_WIDTH, INTERNAL, IS_SIGNED, LAYOUT,
    OFM_WIDTH, REGION, SHIFT, flag, parameter, payload,
};

/// An empty name is no mode.
const ELEMENTWISE_NAMES: [&str; 43] = {
    let mut names = [""; 43];
    names.split_at_mut(10).0.copy_from_slice(&super::ELEMENTWISE_NAMES);
    [names[10], names[11]] = ["lsr", "div"];
    [names[16], names[17], names[18], names[19]] = ["cmp_eq", "cmp_ne", "cmp_ge", "cmp_gt"];
    [names[33], names[34], names[35], names[36], names[42]] =
        ["and", "or", "xor", "not", "and_not"];
    names
};
const POOL_NAMES: [&str; 8] =
    ["max", "average", "reduce_sum", "sum", "none", "min", "argmax_x", "argmax_y"];
#[rustfmt::skip]
const FUNCTION_NAMES: [&str; 12] =
    ["none", "u8_u8", "", "", "s8_s8", "s8_s16", "", "s8_s32", "s16_s16", "s16_s32", "tanh", "sigmoid"];
const ROUNDING_NAMES: [&str; 6] =
    ["double", "natural", "double_asymmetric", "symmetric", "towards_zero", "down"];

pub const POOL_MODE: Field = parameter("", 0, 16, Named(&POOL_NAMES));
pub const ELEMENTWISE_MODE: Field = parameter("", 0, 16, Named(&ELEMENTWISE_NAMES));
pub const RESIZE_MODE: Field = parameter("", 0, 16, Named(&["bilinear", "replicate", "nearest"]));
pub const WEIGHTS_FROM_IFM2: Field = flag("weights_from_ifm2", 0);
pub const IF_FLAG: Field = flag("if_result", 0);
pub const TARGET: Field = payload("to", 32, Hex);

pub const STORAGE: Field =
    parameter("storage", 14, 2, Named(&["tiles", "three_tiles", "chained", "none"]));
pub const REVERSE: Field = parameter("reverse", 9, 2, Named(&["none", "h", "w", "c"]));
pub const TRANSPOSE: Field =
    parameter("axes", 11, 3, Named(&["hwc", "whc", "hcw", "wch", "", "", "chw", "cwh"]));
pub const IS_SCALAR: Field = flag("scalar", 3);

pub const MULTIPLIER: Field = payload("multiplier", 31, Decimal);
pub const EARLIER_ROUNDING: Field = parameter("dbl_rnd", 6, 5, Decimal);
pub const IFM_ROUNDING: Field = parameter("round", 13, 1, Named(&ROUNDING_NAMES));
pub const OFM_ROUNDING: Field = parameter("round", 13, 3, Named(&ROUNDING_NAMES));

pub const ACCUMULATOR_WIDTH: Field = parameter("", 0, 2, Named(&["int32", "int48"]));
pub const ACCUMULATOR_START: Field = parameter("start", 4, 2, Named(&["zero", "keep", "ifm2"]));
pub const NO_OUTPUT: Field = flag("no_output", 6);
pub const MICRO_BLOCK: Field =
    parameter("micro_block", 8, 3, Named(&["1x1", "1x2", "1x4", "2x2", "2x4", "4x4"]));
pub const FUNCTION: Field = parameter("function", 0, 5, Named(&FUNCTION_NAMES));
pub const TABLE: Field = parameter("table", 5, 3, Decimal);
pub const NO_CLAMP: Field = flag("no_clamp", 12);
pub const IS_FAST: Field = flag("fast", 0);
pub const IS_SPARSE: Field = flag("sparse", 4);

pub const IS_INDEXED: Field = flag("indexed", 11);
#[cfg(feature = "std")]
pub const LAST_INDEX: Field = payload("", 31, Decimal);
#[cfg(feature = "std")]
pub const RESIZE_UNITS: Field = parameter("", 0, 11, Decimal);
pub const RESIZE_OFFSET: Field = parameter("", 0, 12, Signed);
pub const STEP_WHOLE: Field = parameter("step_int", 0, 4, Decimal);
pub const STEP_PART: Field = payload("step_mod", 11, Decimal);

// What each kind of command shows.
pub const CONV: &[Field] = &[WEIGHTS_FROM_IFM2];
pub const POOL: &[Field] = &[POOL_MODE];
pub const ELEMENTWISE: &[Field] = &[ELEMENTWISE_MODE];
pub const RESIZE: &[Field] = &[RESIZE_MODE];
pub const BRANCH: &[Field] = &[IF_FLAG, TARGET];
pub const IFM_PRECISION: &[Field] = &[IS_SIGNED, IFM_WIDTH, LAYOUT, STORAGE];
pub const OFM_PRECISION: &[Field] =
    &[IS_SIGNED, OFM_WIDTH, LAYOUT, GLOBAL_SCALE, REVERSE, TRANSPOSE, STORAGE];
pub const BROADCAST: &[Field] =
    &[BROADCAST_AXES[0], BROADCAST_AXES[1], BROADCAST_AXES[2], IS_SCALAR];
pub const IFM_SCALE: &[Field] = &[MULTIPLIER, SHIFT, EARLIER_ROUNDING, IFM_ROUNDING];
pub const OFM_SCALE: &[Field] = &[MULTIPLIER, SHIFT, EARLIER_ROUNDING, OFM_ROUNDING];
pub const SCALAR: &[Field] = &[payload("", 32, Signed)];
pub const ACCUMULATOR: &[Field] = &[ACCUMULATOR_WIDTH, ACCUMULATOR_START, NO_OUTPUT, MICRO_BLOCK];
pub const ACTIVATION: &[Field] = &[FUNCTION, TABLE, NO_CLAMP];
pub const WEIGHT_FORMAT: &[Field] = &[IS_FAST, IS_SPARSE];
pub const DMA_SOURCE: &[Field] = &[REGION, INTERNAL, DMA_DIMENSIONS, IS_INDEXED];
pub const DMA_TARGET: &[Field] = &[REGION, INTERNAL, IS_INDEXED];
pub const OFFSET: &[Field] = &[RESIZE_OFFSET];
pub const STEP: &[Field] = &[
    STEP_WHOLE,
    STEP_PART,
    parameter("block_step_int", 4, 11, Decimal),
    Field { name: "block_step_mod", low: 16, width: 11, style: Decimal },
];
