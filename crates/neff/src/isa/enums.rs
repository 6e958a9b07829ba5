//! One-byte operands whose values have names. A value with no name is still a value.

use std::fmt;

use super::value::Value;

pub type Names = &'static [(u8, &'static str)];

macro_rules! enums {
    ($($enum:ident: $($value:literal $name:ident $(= $text:literal)?),*;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $enum(pub u8);

        // Each is spelt as in a listing, and only some mean something to more than the printer.
        #[allow(non_upper_case_globals, dead_code)]
        impl $enum {
            $(pub const $name: Self = Self($value);)*
            pub const NAMES: Names = &[$(($value, [$($text,)? stringify!($name)][0])),*];
        }

        impl Value for $enum {
            fn read(bytes: &[u8]) -> Self {
                Self(bytes[0])
            }
        }

        impl fmt::Display for $enum {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                show(Self::NAMES, self.0, f)
            }
        }
    )*};
}

pub fn name(names: Names, value: u8) -> Option<&'static str> {
    names.iter().find(|&&(known, _)| known == value).map(|&(_, name)| name)
}

pub fn show(names: Names, value: u8, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match name(names, value) {
        Some(name) => f.write_str(name),
        None => write!(f, "{value}"),
    }
}

enums! {
    Alu: 0 BYPASS, 1 BITWISE_NOT, 2 ARITH_SHIFT_LEFT, 3 ARITH_SHIFT_RIGHT, 4 ADD, 5 SUBTRACT,
        6 MULT, 7 DIVIDE, 8 MAX, 9 MIN, 10 BITWISE_AND, 11 BITWISE_OR, 12 BITWISE_XOR,
        13 LOGICAL_AND, 14 LOGICAL_OR, 15 LOGICAL_XOR, 16 LOGICAL_SHIFT_LEFT,
        17 LOGICAL_SHIFT_RIGHT, 18 IS_EQ, 19 IS_GT, 20 IS_GE, 21 IS_LE, 22 IS_LT,
        23 ABSOLUTE_DIFF, 24 IS_NE, 25 ABSOLUTE_VALUE, 26 POW, 27 MOD, 28 CRC32, 29 RSQRT,
        32 ABS_MAX, 33 ABS_MIN, 34 RE_LU, 35 SQUARE, 196 ADD_INT, 197 MULT_INT, 198 SUBTRACT_INT,
        199 DIVIDE_INT, 200 MOD_INT, 201 IS_EQUAL_INT, 202 IS_NE_INT, 203 ABS_MAX_INT,
        204 ABS_MIN_INT, 205 ABS_DIFF_INT, 206 ABS_VALUE_INT, 207 MAX_INT, 208 MIN_INT,
        209 IS_GT_INT, 210 IS_GE_INT, 211 IS_LE_INT, 212 IS_LT_INT, 222 ARG_MAX_INT,
        223 ARG_MIN_INT, 213 MAX_UINT, 214 MIN_UINT, 215 IS_GT_UINT, 216 IS_GE_UINT,
        217 IS_LE_UINT, 218 IS_LT_UINT, 219 MULT_UINT, 220 DIVIDE_UINT, 221 MOD_UINT,
        224 ARG_MAX_UINT, 225 ARG_MIN_UINT;
    Ctype: 1 ALL_REDUCE, 2 REDUCE_SCATTER, 3 ALL_GATHER, 4 ALL_TO_ALL, 5 PERMUTE,
        6 PERMUTE_REDUCE, 7 PERMUTE_IMPLICIT, 8 PERMUTE_REDUCE_IMPLICIT, 9 ALL_TO_ALL_V,
        10 ALL_GATHER_V, 11 REDUCE_SCATTER_V;
    DataSrc: 0 register, 1 immediate;
    Accum: 0 idle, 1 zero, 2 accumulate, 3 zero_and_accumulate, 4 load_and_accumulate;
    Fp32: 0 none, 1 low, 2 high, 3 both;
    Perf: 0 none, 1 double_row, 2 double_column, 3 double_pixel;
    Rev: 0 none, 1 first, 2 second, 3 both;
    Dim: 0 unused, 2 X, 3 XY, 4 XYZ, 5 XYZW;
    PoolFunc: 0 none, 1 max, 2 average;
    Reduce: 0 add, 1 average, 2 max, 3 or, 4 and, 5 xor;
    Axis: 0 all, 1 partitions;
    Outcome: 0 likely_taken, 1 likely_not;
    Clear: 0 events, 1 semaphore_range, 2 semaphore_bitmask;
    DgeOp: 0 direct_2d, 1 indirect_1d, 2 transpose, 3 gather_transpose;
    DgeCompute: 0 none, 1 add, 2 multiply, 3 max, 4 min;
    Cce: 0 add, 2 max, 3 min;
    Indirection: 0 source, 1 destination, 2 both;
    Chain: 0 none, 1 initial, 2 body, 3 last = "final";
    PseudoOp: 1 exit, 2 reload_library, 3 rank_id_in_replica_group;
    LibOp: 1 load, 2 unload;
    Dt: 1 uint64, 2 int8, 3 uint8, 4 int16, 5 uint16, 6 bfloat16, 7 fp16, 8 int32, 9 uint32,
        10 fp32, 11 fp32r, 12 int64, 13 fp8_exp3, 14 fp8_exp4, 15 fp8_exp5, 16 fp4_exp2, 25 cptc1,
        26 cptc2, 27 cptc3, 28 cptc4, 29 cptc5, 30 cptc6, 31 cptc7;
    Func: 1 identity, 2 relu, 3 leaky_relu, 4 parametric_relu, 5 sigmoid, 6 tanh, 7 exp, 8 sqrt,
        9 softplus, 10 ln, 11 derivative_identity, 12 derivative_relu, 13 derivative_leaky_relu,
        14 derivative_sigmoid, 15 derivative_tanh, 19 sin, 21 erf, 22 derivative_erf, 23 gelu,
        24 mish, 25 gelu_apprx_tanh, 26 gelu_apprx_sigmoid, 28 arctan, 29 reciprocal_sqrt,
        30 square, 31 sign, 32 derivative_gelu, 33 abs, 34 abs_reciprocal_sqrt, 35 is_finite,
        36 silu, 37 derivative_silu, 38 derivative_gelu_apprx_sigmoid, 128 copy, 129 reciprocal,
        130 memset_zero;
    Cmp: 0 always, 1 lt, 2 le, 3 eq, 4 ne, 5 ge, 6 gt, 9 lt_reg, 10 le_reg, 11 eq_reg, 12 ne_reg,
        13 ge_reg, 14 gt_reg;
    Affine: 0 gt, 1 ge, 2 eq, 3 ne;
    ImmSrc: 0 inline, 1 pointer, 2 reg_pointer, 3 reg;
    BiasSrc: 0 pointer, 1 inline, 2 reg_pointer;
    BranchTarget: 0 immediate, 1 reg, 2 reg_plus_immediate, 3 relative, 4 relative_reg;
    Acc: 0 none, 1 start, 2 end, 3 start_and_end, 4 start_unzeroed, 6 start_unzeroed_and_end;
    Arg: 1 tensor, 2 array;
    Loc: 1 state_buffer, 2 hbm;
    Shape: 0 eight_u16, 1 out_of_line, 2 four_u32;
    WaitMode: 0 none, 1 eq, 2 lt, 3 le, 4 gt, 5 ge, 6 event, 7 event_then_clear, 14 no_event,
        15 no_event_then_set, 129 eq_reg, 130 lt_reg, 131 le_reg, 132 gt_reg, 133 ge_reg,
        254 unordered;
    UpdateMode: 0 none, 1 set_on_read, 2 clear_on_read, 3 increment_on_read, 4 decrement_on_read,
        5 add_on_read, 7 subtract_on_read, 9 write_on_read, 17 set, 18 clear, 19 increment,
        20 decrement, 21 add, 23 subtract, 25 write, 133 add_reg_on_read,
        135 subtract_reg_on_read, 137 write_reg_on_read, 149 add_reg, 151 subtract_reg,
        153 write_reg;
}
