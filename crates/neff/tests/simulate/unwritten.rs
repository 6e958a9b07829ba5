//! Memory that nothing has written. The harness loads and stores only the bytes below 0x400.

use neff::Engine::{self, Act, Dve, Pe};

use crate::support::{F32, Kernel, assert_has};

fn unwritten(engine: Engine, program: impl Into<String>) -> Option<String> {
    Kernel::new().on(engine, program).run().unwritten
}

#[test]
fn the_instruction_that_reads_it_is_named_and_not_those_that_pass_it_on() {
    let program = format!(
        "COPY {F32} channels=2 src=sb0+0x700[4*1] dst=sb0+0x800[4*1]
         RECIPROCAL {F32} channels=2 src=sb0+0x3f8[4*1] dst=sb0+0x600[4*1]
         COPY {F32} channels=2 src=sb0+0x600[4*1] dst=sb0+0x0[4*1]"
    );
    assert_eq!(
        unwritten(Dve, program).unwrap(),
        "sg00 dve slot 2 (RECIPROCAL) reads byte 0x400 of SBUF in partition 0, which nothing has \
         written, and that reaches after"
    );
}

#[test]
fn padding_may_be_computed_on() {
    let program = format!(
        "RECIPROCAL {F32} channels=2 src=sb0+0x3f8[4*1] dst=sb0+0x600[4*1]
         COPY {F32} channels=2 src=sb0+0x600[2*1] dst=sb0+0x0[2*1]"
    );
    assert_eq!(unwritten(Dve, program), None);
}

#[test]
fn it_is_found_where_it_leaves_no_nan() {
    let operands = "channels=2 src=sb0+0x600[4*1] dst=sb0+0x0[4*1]";
    for instruction in [
        format!("TENSOR_SCALAR_ARITH_OP op0=IS_GT imm0=1.0 {F32}"),
        "CAST in_dtype=fp32 out_dtype=int32".into(),
        "COPY in_dtype=int32 out_dtype=int32".into(),
    ] {
        assert_has(&unwritten(Dve, format!("{instruction} {operands}")).unwrap(), "dve slot 1");
    }
}

#[test]
fn a_predicate_or_a_mask_can_keep_it_out() {
    let select = |predicate: f32| {
        let program = "COPY_PREDICATED in0_in1_dtypes=fp32,fp32 out_dtype=fp32 channels=1 \
                       src0=sb0+0x0[1*1] src1=sb0+0x600[1*1] dst=sb0+0x100[1*1]";
        Kernel::new().floats(0, &[[predicate]]).on(Dve, program).run().unwritten
    };
    assert_eq!(select(0.0), None);
    assert_has(&select(1.0).unwrap(), "COPY_PREDICATED) reads byte 0x600");

    let masked = "TENSOR_SCALAR_BITVEC_OP op0=BITWISE_AND imm0=0xff in_dtype=uint32 out_dtype=uint32 \
                  channels=1 src=sb0+0x3ff[1*1] dst=sb0+0x0[1*1]";
    assert_eq!(unwritten(Dve, masked), None);
}

#[test]
fn an_accumulator_must_be_zeroed() {
    let sum = |mode: &str| {
        let program = format!(
            "ACTIVATE func=copy scale=1.0 accumulator={mode} channels=2 src=sb0+0x0[4*1] \
                 in_bias_dtypes=fp32,fp32 dst=sb0+0x100[4*1] out_dtype=fp32
             ACTIVATION_READ_ACCUMULATOR channels=2 dst=sb0+0x200[1*1] dtype=fp32"
        );
        unwritten(Act, program)
    };
    assert_eq!(sum("zero_and_accumulate"), None);
    assert_has(
        &sum("accumulate").unwrap(),
        "slot 1 (ACTIVATE) uses an accumulator that nothing has zeroed",
    );
}

#[test]
fn a_product_needs_its_weights_and_the_start_of_its_group() {
    let load = "LDWEIGHTS in_dtype=bfloat16 rows=2 cols=2 src=sb0+0x0[2*1]";
    let product = |load: &str, accumulate: &str| {
        let program = format!(
            "{load}
             MATMUL $S[1]++@complete in_dtype=bfloat16 rows=2 cols=2 accumulate={accumulate} \
                 src=sb0+0x100[4*1] dst=psum+0x0[4*1]"
        );
        let store = format!("COPY $S[1]>=1 {F32} channels=2 src=psum+0x0[4*1] dst=sb0+0x200[4*1]");
        Kernel::new().on(Pe, program).on(Dve, store).run().unwritten
    };
    assert_eq!(product(load, "start_and_end"), None);
    assert_has(&product(load, "end").unwrap(), "pe slot 2 (MATMUL) reads byte 0x0 of PSUM");
    assert_has(&product("", "start_and_end").unwrap(), "weights that nothing has loaded");
}

#[test]
fn an_output_must_be_written() {
    let mut kernel = Kernel::new().on(Dve, "NOP");
    kernel.core.output("forgotten", "uint8", &[4]);
    assert_eq!(kernel.run().unwritten.unwrap(), "no instruction writes byte 0 of forgotten");
}
