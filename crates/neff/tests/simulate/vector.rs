//! The activation, vector and pooling engines. Sources lie below 0x100, and results from there on.

use neff::Engine::{Act, Dve, Pool};

use crate::support::{F32, Kernel, assert_has, assert_near};

const BOTH_F32: &str = "in0_in1_dtypes=fp32,fp32 out_dtype=fp32";

/// The operands of an instruction from `from` elements to `to`, in each of `channels`.
fn unary(channels: usize, from: usize, to: usize) -> String {
    format!("channels={channels} src=sb0+0x0[{from}*1] dst=sb0+0x100[{to}*1]")
}

/// The second source is at 0x40.
fn binary(count: usize) -> String {
    format!("channels=1 src0=sb0+0x0[{count}*1] src1=sb0+0x40[{count}*1] dst=sb0+0x100[{count}*1]")
}

#[test]
fn activate_scales_adds_a_bias_of_its_own_type_and_sums() {
    let activate = format!(
        "ACTIVATE func=relu scale=2.0 bias=0x40 in_bias_dtypes=fp32,fp16 out_dtype=fp32 {}",
        unary(2, 2, 2)
    );
    let text = format!(
        "ACTIVATION_TABLE_LOAD
         {activate} accumulator=zero_and_accumulate
         {activate} accumulator=accumulate
         {activate}
         ACTIVATION_READ_ACCUMULATOR channels=2 dtype=fp32 dst=sb0+0x200[1*1]"
    );
    let kernel =
        Kernel::new().floats(0, &[[1., -3.], [2., 3.]]).put(0x40, &[[0x3C00_u16], [0xC000]]);
    let state = kernel.on(Act, text).run();
    assert_eq!(state.floats(0x100), [[3., 0.], [2., 4.]]);
    assert_eq!(state.floats(0x200), [[6.], [12.]]);
}

#[test]
fn the_copy_function_has_no_bias_pointer() {
    let text = format!(
        "ACTIVATE func=copy scale=1.0 in_bias_dtypes=fp32,fp32 out_dtype=fp32 {}",
        unary(1, 2, 2)
    );
    assert_eq!(Kernel::new().floats(0, &[[5., 6.]]).on(Act, text).run().floats(0x100), [[5., 6.]]);
}

#[test]
fn functions_have_their_textbook_values() {
    // At -0.5 and at 2.
    let table = [
        ("identity", [-0.5, 2.0]),
        ("sigmoid", [0.377_540_67, 0.880_797_08]),
        ("silu", [-0.188_770_33, 1.761_594_16]),
        ("derivative_silu", [0.260_038_81, 1.090_784_25]),
        ("tanh", [-0.462_117_16, 0.964_027_58]),
        ("exp", [0.606_530_66, 7.389_056_1]),
        ("softplus", [0.474_076_98, 2.126_928_01]),
        ("mish", [-0.220_743_77, 1.943_958_96]),
        ("sin", [-0.479_425_54, 0.909_297_43]),
        ("arctan", [-0.463_647_61, 1.107_148_72]),
        ("erf", [-0.520_499_88, 0.995_322_27]),
        ("derivative_erf", [0.878_782_58, 0.020_666_99]),
        ("gelu", [-0.154_268_77, 1.954_499_74]),
        ("derivative_gelu", [0.132_504_88, 1.085_231_8]),
        ("gelu_apprx_tanh", [-0.154_285_99, 1.954_597_69]),
        ("gelu_apprx_sigmoid", [-0.149_611_56, 1.935_658_62]),
        ("reciprocal", [-2.0, 0.5]),
        ("abs_reciprocal_sqrt", [2_f64.sqrt(), 0.5_f64.sqrt()]),
        ("square", [0.25, 4.0]),
        ("abs", [0.5, 2.0]),
        ("sign", [-1.0, 1.0]),
    ];
    for (function, expected) in table {
        let types = "in_bias_dtypes=fp32,fp32 out_dtype=fp32";
        let text = format!(
            "ACTIVATE func={function} scale=1.0 bias_src=inline {types} {}",
            unary(1, 2, 2)
        );
        assert_near(
            Kernel::new().floats(0, &[[-0.5, 2.0]]).on(Act, text).run().get(0, 0x100),
            expected,
        );
    }
}

#[test]
fn two_tensors_are_joined_element_by_element() {
    let table = [
        ("TENSOR_TENSOR_ARITH_OP op=SUBTRACT", [4., 0., -3.]),
        ("TENSOR_TENSOR_ARITH_OP op=DIVIDE", [3., 1., 0.]),
        ("TENSOR_TENSOR_ARITH_OP op=MAX", [6., 2., 3.]),
        ("TENSOR_TENSOR_ARITH_OP op=IS_GE", [1., 1., 0.]),
        ("TENSOR_TENSOR_ARITH_OP op=LOGICAL_AND", [1., 1., 0.]),
        ("TENSOR_TENSOR_MULT_BF16 op=MULT", [12., 4., 0.]),
    ];
    for (instruction, expected) in table {
        let kernel = Kernel::new().floats(0, &[[6., 2., 0.]]).floats(0x40, &[[2., 2., 3.]]);
        let state = kernel.on(Dve, format!("{instruction} {BOTH_F32} {}", binary(3))).run();
        assert_eq!(state.floats(0x100), [expected], "{instruction}");
    }
}

#[test]
fn integers_go_through_fp32_unless_the_operator_says_otherwise() {
    const ODD: i32 = (1 << 24) + 1;
    let table = [
        ("ARITH_OP op=ADD", 1 << 24),
        ("ARITH_OP op=ADD_INT", ODD + 1),
        ("BITVEC_OP op=BITWISE_AND", 1),
    ];
    for (instruction, expected) in table {
        let types = "in0_in1_dtypes=int32,int32 out_dtype=int32";
        let text = format!("TENSOR_TENSOR_{instruction} {types} {}", binary(1));
        let state = Kernel::new().put(0, &[[ODD]]).put(0x40, &[[1]]).on(Dve, text).run();
        assert_eq!(state.get::<i32, 1>(0, 0x100), [expected], "{instruction}");
    }
}

#[test]
fn patterns_pair_by_position_and_sources_are_read_first() {
    let text = format!(
        "COPY {F32} channels=1 src=sb0+0xc[4*-1] dst=sb0+0x0[2*2,2*1]
         COPY {F32} channels=1 src=sb0+0x0[2*0,2*1] dst=sb5+0x100[4*1]"
    );
    let state = Kernel::new().floats(0, &[[1., 2., 3., 4.]]).on(Dve, text).run();
    assert_eq!(state.floats(0), [[4., 2., 3., 1.]]);
    assert_eq!(state.get::<f32, 4>(5, 0x100), [4., 4., 2., 2.]);
}

#[test]
fn a_scalars_pointer_has_a_partition_of_its_own_and_a_stage_can_be_reversed() {
    let stages = "op0=MULT imm0_src=pointer imm0=0x100040 op1=SUBTRACT imm1=100.0 reverse=second";
    let text =
        format!("TENSOR_SCALAR_ARITH_OP {stages} in_dtype=int32 out_dtype=fp32 {}", unary(2, 2, 2));
    let kernel = Kernel::new().put(0, &[[1, 2], [3, 4]]).put_at(4, 0x40, &[[0.5_f32], [10.]]);
    assert_eq!(kernel.on(Dve, text).run().floats(0x100), [[99.5, 99.], [70., 60.]]);
}

#[test]
fn a_bitwise_scalar_is_raw_bits() {
    let stages = "op0=LOGICAL_SHIFT_RIGHT imm0=0x4 op1=BITWISE_XOR imm1=0xff";
    let text = format!(
        "TENSOR_SCALAR_BITVEC_OP {stages} in_dtype=int32 out_dtype=int32 {}",
        unary(1, 2, 2)
    );
    let state = Kernel::new().put(0, &[[0x1230, -1]]).on(Dve, text).run();
    state.assert_rows(0x100, [[0x1DC, 0x0FFF_FF00_i32]]);
}

#[test]
fn addresses_are_computed_in_64_bits() {
    let stages = "op0=MULT imm0=0x100 op1=ADD imm1=0x10000000001 imm_dtypes=uint32,uint64";
    let text =
        format!("TENSOR_SCALAR_ADDR {stages} in_out_dtypes=uint32,uint64 {}", unary(1, 1, 1));
    let state = Kernel::new().put(0, &[[0x0100_0001_u32]]).on(Pool, text).run();
    state.assert_rows(0x100, [[0x101_0000_0101_u64]]);
}

#[test]
fn reductions_take_the_innermost_dimensions() {
    let table = [
        ("TENSOR_REDUCE_ARITH_OP op=ADD op_dim=X", 4, [3., 7., 11., 15.]),
        ("TENSOR_REDUCE_ARITH_OP op=MAX op_dim=XY negated=1", 2, [-4., -8., 0., 0.]),
        ("TENSOR_REDUCE_ADD_BF16 op=ADD op_dim=XYZ", 1, [36., 0., 0., 0.]),
        ("POOL func=max dim=X", 4, [2., 4., 6., 8.]),
        ("POOL func=average dim=XY scale=0.25", 2, [2.5, 6.5, 0., 0.]),
    ];
    for (instruction, count, expected) in table {
        let operands = format!("channels=1 src=sb0+0x0[2*1,2*2,2*4] dst=sb0+0x100[{count}*1]");
        let kernel = Kernel::new().floats(0, &[[1., 2., 3., 4., 5., 6., 7., 8.]]);
        let state = kernel.on(Dve, format!("{instruction} {F32} {operands}")).run();
        assert_eq!(state.floats(0x100), [expected], "{instruction}");
    }
}

#[test]
fn channels_are_reduced_into_one() {
    let text = format!("CROSS_LANE_REDUCE_ARITH op=add axis=partitions {F32} {}", unary(3, 2, 2));
    let state = Kernel::new().floats(0, &[[1., 2.], [10., 20.], [100., 200.]]).on(Pool, text).run();
    assert_eq!(state.floats(0x100), [[111., 222.], [0., 0.]]);
}

#[test]
fn casts_round_to_even_and_saturate() {
    let cast = |values: [f32; 4], to: &str| {
        let text = format!("CAST in_dtype=fp32 out_dtype={to} {}", unary(1, 4, 4));
        Kernel::new().floats(0, &[values]).on(Dve, text).run()
    };
    cast([2.5, 3.5, 300., -300.], "int8").assert_rows(0x100, [[2_i8, 4, 127, -128]]);
    let ties = [257., 259., -0.0, f32::INFINITY];
    cast(ties, "bfloat16").assert_rows(0x100, [[0x4380_u16, 0x4382, 0x8000, 0x7F80]]);
    let ties = [2049., 2051., 1e6, 6e-8];
    cast(ties, "fp16").assert_rows(0x100, [[0x6800_u16, 0x6802, 0x7C00, 1]]);
}

#[test]
fn copy_and_memset_move_bits_and_reciprocal_divides() {
    let text = format!(
        "COPY in_dtype=int32 out_dtype=int32 {}
         MEMSET dtype=uint16 value=0x12345678 channels=1 dst=sb0+0x200[2*2]
         RECIPROCAL {F32} channels=1 src=sb0+0x40[2*1] dst=sb0+0x300[2*1]",
        unary(1, 1, 1)
    );
    let state =
        Kernel::new().put(0, &[[0x7FFF_FFF1]]).floats(0x40, &[[4., -0.5]]).on(Dve, text).run();
    state.assert_rows(0x100, [[0x7FFF_FFF1_i32]]);
    state.assert_rows(0x200, [[0x5678_u16, 0, 0x5678, 0]]);
    assert_eq!(state.floats(0x300), [[0.25, -2.]]);
}

#[test]
fn predicates_choose_what_is_written() {
    let scalar = "pred=sb0+0x0[3*1] pred_dtype=uint8 imm=9.0 dst=sb0+0x100[3*1] channels=1";
    let table = [
        (
            format!("COPY_PREDICATED in0_in1_dtypes=uint8,fp32 out_dtype=fp32 {}", binary(3)),
            [4., 2., 6.],
        ),
        (format!("COPY_PREDICATED_SCALAR {F32} {scalar}"), [9., 2., 9.]),
        (format!("COPY_PREDICATED_SCALAR {F32} {scalar} reversed=1"), [1., 9., 3.]),
    ];
    for (text, expected) in table {
        let kernel = Kernel::new().put(0, &[[1_u8, 0, 7]]).floats(0x40, &[[4., 5., 6.]]);
        let state = kernel.floats(0x100, &[[1., 2., 3.]]).on(Dve, &text).run();
        assert_eq!(state.floats(0x100), [expected], "{text}");
    }
}

#[test]
fn iota_counts_along_channels_and_dimensions() {
    let ramp = "base=-1 channel_multiplier=100 step=1,10,0,0 num=2,2,1,1";
    let text = format!("IOTA {ramp} out_dtype=int32 channels=2 dst=sb0+0x100[4*1]");
    Kernel::new()
        .on(Pool, text)
        .run()
        .assert_rows(0x100, [[-1, 0, 9, 10], [99, 100, 109, 110_i32]]);
}

#[test]
fn an_affine_select_fills_from_a_register() {
    let ramp = "channel_multiplier=1 mask_step=-1,0,0,0 mask_num=2,1,1,1";
    let text = format!(
        "MOVE count=1 dtype=uint32 source=immediate dst_regs=3,0,0,0,0,0,0,0 immediate=hex:000080bf
         TENSOR_SCALAR_AFFINE_SELECT compare=ge fill_reg=3 {ramp} in_out_dtypes=fp32,fp32 {}",
        unary(2, 2, 2)
    );
    let state = Kernel::new().floats(0, &[[1., 2.], [3., 4.]]).on(Pool, text).run();
    assert_eq!(state.floats(0x100), [[1., -1.], [3., 4.]]);
}

fn load_mask(first: &[u8]) -> String {
    let mask = first.iter().chain(&[0xFF; 32]).take(32);
    format!(
        "LOAD_MASK_SELECT immediate=hex:{}",
        String::from_iter(mask.map(|byte| format!("{byte:02x}")))
    )
}

#[test]
fn a_shuffle_works_in_each_group_of_32_and_leaves_masked_partitions_alone() {
    let text =
        format!("{}\nSTREAM_SHUFFLE {F32} {}", load_mask(&[31, 0xFF, 0, 0x20]), unary(64, 1, 1));
    let rows = Vec::from_iter((0..64).map(|partition| [partition as f32]));
    let state = Kernel::new().floats(0, &rows).floats(0x100, &[[-1.]; 64]).on(Dve, text).run();
    let found = [0, 1, 2, 3, 32, 33, 34].map(|partition| state.get::<f32, 1>(partition, 0x100)[0]);
    assert_eq!(found, [31., -1., 0., -1., 63., -1., 32.]);
}

#[test]
fn a_transpose_may_keep_a_part_and_its_mask_does_not_shuffle() {
    let rows = Vec::from_iter(
        (0..32).map(|row| Vec::from_iter((0..32).map(|column| (100 * row + column) as f32))),
    );
    let run = |text: String| Kernel::new().floats(0, &rows).on(Dve, text).run();
    let whole = run(format!("STREAM_TRANSPOSE {F32} {}", unary(32, 32, 32)));
    assert_eq!(whole.get::<f32, 2>(31, 0x100 + 4 * 30), [3031., 3131.]);
    let masked = format!("STREAM_TRANSPOSE mask_enable=1 {F32} {}", unary(32, 32, 2));
    let part = run(format!("{}\n{masked}", load_mask(&[2, 0xFF, 0])));
    assert_eq!(part.floats(0x100), [[0., 100., 0.], [0., 0., 0.], [2., 102., 0.], [0., 0., 0.]]);
}

#[test]
fn top_k_finds_equal_values_in_turn() {
    let source = "channels=1 src=sb0+0x0[10*1]";
    let text = format!(
        "MAX8 {F32} {source} dst=sb0+0x11c[8*-1]
         MATCH_VALUE_LOAD dtype=fp32 channels=1 src=sb0+0x11c[8*-1]
         FIND_INDEX8 in_dtype=fp32 out_dtype=uint32 {source} dst=sb0+0x200[8*1]
         MATCH_REPLACE8 {F32} immediate=-9.0 {source} dst=sb0+0x300[10*1]"
    );
    let state =
        Kernel::new().floats(0, &[[3., 9., 1., 9., 2., 7., 5., 2., 6., 4.]]).on(Dve, text).run();
    assert_eq!(state.floats(0x100), [[9., 9., 7., 6., 5., 4., 3., 2.]]);
    state.assert_rows(0x200, [[1_u32, 3, 5, 8, 6, 9, 0, 4]]);
    assert_eq!(state.floats(0x300), [[-9., -9., 1., -9., -9., -9., -9., 2., -9., -9.]]);
}

#[test]
fn gather_looks_up_a_buffer_and_may_skip_a_miss() {
    for (miss, expected) in
        [("immediate=-1.0", [30., -1., 10.]), ("skip_on_miss=1", [30., 5., 10.])]
    {
        let text = format!(
            "POOL_BUFFER_LOAD in_dtype=fp32 channels=1 src=sb0+0x40[3*1] start_index=8
             GATHER in_dtype=uint32 out_dtype=fp32 {miss} {}",
            unary(1, 3, 3)
        );
        let kernel = Kernel::new().put(0, &[[10, 7, 8]]).floats(0x40, &[[10., 20., 30.]]);
        assert_eq!(kernel.floats(0x100, &[[5.; 3]]).on(Pool, text).run().floats(0x100), [expected]);
    }
}

#[test]
fn statistics_of_halves_merge_into_mean_and_variance() {
    let text = format!(
        "BATCH_NORM_STATS2 {F32} {}
         BATCH_NORM_AGGREGATE {F32} channels=1 src=sb0+0x100[6*1] dst=sb0+0x200[2*1]",
        unary(1, 5, 6)
    );
    let state = Kernel::new().floats(0, &[[1., 2., 3., 10., 5.]]).on(Dve, text).run();
    assert_eq!(state.floats(0x100), [[3., 3., 8., 2., 6., 32.]]);
    assert_near(state.get(0, 0x200), [4.2, 10.16]);
}

#[test]
fn batch_normalisation_has_a_gradient() {
    let tensors = "channels=1 src0=sb0+0x0[2*1] src1=sb0+0x40[2*1]";
    let text = format!(
        "BATCH_NORM_GRAD_ACCUMULATE {BOTH_F32} {tensors} imm_dtype=fp32 imm0=0x80 imm1=0x84 \
             dst=sb0+0x100[3*1]
         BATCH_NORM_PARAM_LOAD dtype=fp32 channels=1 src=sb0+0x88[3*1] imm0_src=pointer imm0=0x80 imm1=2.0
         BATCH_NORM_BACK_PROP {BOTH_F32} {tensors} dst=sb0+0x200[2*1]"
    );
    let kernel = Kernel::new().floats(0, &[[1., 5.]]).floats(0x40, &[[2., 7.]]);
    // The mean and 1/deviation; then k, a and b.
    let state = kernel.floats(0x80, &[[3., 0.5, 10., 9., 2.]]).on(Dve, text).run();
    assert_eq!(state.floats(0x100), [[9., 2.5, 5.]]);
    assert_eq!(state.floats(0x200), [[-10., 10.]]);
}

#[test]
fn some_instructions_only_wait_and_signal() {
    let text = "NOP $S[1]++@complete
                DRAIN $S[1]>=1 $S[1]++@complete
                SET_ORDERING_MODE $S[1]>1 $S[1]++@complete
                PSEUDO_BRANCH_LABEL
                EVENT_SEMAPHORE $S[1]>=3";
    assert_eq!(Kernel::new().floats(0, &[[7.]]).on(Dve, text).run().floats(0), [[7.]]);
}

#[test]
fn the_first_nan_is_the_one_made_of_finite_data_that_was_written() {
    let text = format!(
        "MEMSET dtype=fp32 value=0xff800000 channels=1 dst=sb0+0x200[1*1]
         RECIPROCAL {F32} channels=1 src=sb0+0x1000[1*1] dst=sb0+0x204[1*1]
         TENSOR_SCALAR_ARITH_OP op0=MULT {F32} channels=1 src=sb0+0x200[1*1] dst=sb0+0x208[1*1]
         RECIPROCAL {F32} {}",
        unary(2, 2, 2)
    );
    let found = |last: f32| {
        Kernel::new().floats(0, &[[1., 2.], [3., last]]).on(Dve, &text).run().first_non_finite
    };
    assert_has(&found(0.0).unwrap(), "dve slot 4 (RECIPROCAL) makes inf in element 1 of channel 1");
    assert_eq!(found(4.0), None);
}

#[test]
fn every_partition_is_read_before_any_is_written() {
    let rows = Vec::from_iter((0..64_u8).map(|partition| [f32::from(partition); 256]));
    for first in [0, 32] {
        let double = format!(
            "TENSOR_TENSOR_ARITH_OP op=ADD {BOTH_F32} channels=64 \
             src0=sb0+0x0[256*1] src1=sb0+0x0[256*1] dst=sb{first}+0x0[256*1]"
        );
        let state = Kernel::new().floats(0, &rows).on(Dve, double).run();
        assert!((0..64).all(|row| state.get::<f32, 1>(first + row, 0x3FC) == [2.0 * row as f32]));
    }
}
