; Seeds for the target `program`. A blank line ends each. Variable 0 is SBUF, and 3 a constant.
PSEUDO_DMA_TRIGGER q
LDWEIGHTS $S[8]>=1 src=sb0+0x4[2*-1] in_dtype=fp32 fp32_mode=high rows=2 cols=2
MATMUL src=sb0+0x0[3*1] in_dtype=fp32 rows=2 cols=2 accumulate=start dst=psum+0x0[3*1]
MATMUL transpose=1 src=sb0+0x0[2*1] in_dtype=fp16 rows=2 cols=2 dst=psum+0x0[2*1]

MEMSET dtype=fp32 value=0x42f00000 channels=32 dst=sb0+0x0[32*1]
ACTIVATE func=exp scale=1.0 accumulator=zero_and_accumulate in_bias_dtypes=fp32,fp32 out_dtype=fp16 channels=32 src=sb0+0x0[32*1] dst=sb0+0x100[32*1]
ACTIVATION_READ_ACCUMULATOR channels=2 dtype=fp32 dst=sb0+0x200[1*1]

TENSOR_TENSOR_ARITH_OP op=ADD in0_in1_dtypes=fp32,fp32 out_dtype=fp32 channels=2 src0=sb0+0x0[4*1] src1=sb0+0x10[4*1] dst=sb0+0x100[2*2,2*1]
TENSOR_SCALAR_BITVEC_OP op0=BITWISE_AND imm0_src=pointer in_dtype=int32 out_dtype=int32 channels=32 src=sb0+0x0[32*1] dst=sb0+0x100[32*1]
TENSOR_REDUCE_ARITH_OP op=MAX op_dim=X in_dtype=fp32 out_dtype=fp32 channels=2 src=sb0+0x0[4*1,2*4] dst=sb0+0x100[2*1]
CROSS_LANE_REDUCE_ARITH axis=partitions in_dtype=fp32 out_dtype=fp32 channels=32 src=sb0+0x0[32*1] dst=sb0+0x100[32*1]
COPY_PREDICATED in0_in1_dtypes=fp32,fp32 out_dtype=fp32 channels=2 src0=sb0+0x0[4*1] src1=sb0+0x10[4*1] dst=sb0+0x100[4*1]

LOAD_MASK_SELECT immediate=hex:01ff0020
STREAM_SHUFFLE in_dtype=fp32 out_dtype=fp32 channels=32 src=sb0+0x0[32*1] dst=sb0+0x100[32*1]
STREAM_TRANSPOSE mask_enable=1 in_dtype=fp32 out_dtype=fp32 channels=32 src=sb0+0x0[32*1] dst=sb0+0x100[32*1]
IOTA step=1,0,0,0 num=4,1,1,1 out_dtype=int32 channels=2 dst=sb0+0x100[4*1]

MAX8 in_dtype=fp32 out_dtype=fp32 channels=2 src=sb0+0x0[9*1] dst=sb0+0x100[8*1]
MATCH_VALUE_LOAD dtype=fp32 channels=32 src=sb0+0x100[8*1]
FIND_INDEX8 in_dtype=fp32 out_dtype=uint32 channels=2 src=sb0+0x0[9*1] dst=sb0+0x200[8*1]
MATCH_REPLACE8 in_dtype=fp32 out_dtype=fp32 channels=32 src=sb0+0x0[32*1] dst=sb0+0x100[32*1]
POOL_BUFFER_LOAD in_dtype=fp32 channels=32 src=sb0+0x40[3*1]
GATHER in_dtype=uint32 out_dtype=fp32 channels=32 src=sb0+0x0[32*1] dst=sb0+0x100[32*1]

BATCH_NORM_STATS2 in_dtype=fp32 out_dtype=fp32 channels=2 src=sb0+0x0[5*1] dst=sb0+0x100[6*1]
BATCH_NORM_AGGREGATE in_dtype=fp32 out_dtype=fp32 channels=2 src=sb0+0x100[6*1] dst=sb0+0x200[2*1]
BATCH_NORM_GRAD_ACCUMULATE in0_in1_dtypes=fp32,fp32 out_dtype=fp32 channels=2 src0=sb0+0x0[4*1] src1=sb0+0x10[4*1] imm_dtype=fp32 dst=sb0+0x100[3*1]
BATCH_NORM_PARAM_LOAD dtype=fp32 channels=2 src=sb0+0x0[3*1]
BATCH_NORM_BACK_PROP in0_in1_dtypes=fp32,fp32 out_dtype=fp32 channels=2 src0=sb0+0x0[4*1] src1=sb0+0x10[4*1] dst=sb0+0x200[4*1]

MOVE count=1 dtype=uint32 source=immediate
ALU_OP op=ADD dtype=uint32 src1_source=immediate immediate=0x8
TENSOR_SCALAR_AFFINE_SELECT mask_step=-1,0,0,0 mask_num=32,1,1,1 in_out_dtypes=fp32,fp32 channels=32 src=sb0+0x0[32*1] dst=sb0+0x100[32*1]
MEMSET dtype=uint32 channels=2 dst=sb0+0x40[1*1]
PSEUDO_DMA_DIRECT2D dge_op=indirect_1d src=var3+r0 src_step=8,0 src_num=2,1 src_elem_size=8 dst=var0+0x100 dst_step=262144,0 dst_num=2,1 dst_elem_size=8
PSEUDO_EXTENSION flags=0x0 index_channels=2 src_index=sb0+0x40
PSEUDO_TENSOR_LOAD dtype=uint32 num=1,1 var_id=3

TENSOR_SCALAR_ADDR op0=BITWISE_AND op1=ADD imm1=0x40000000000 imm_dtypes=uint64,uint64 in_out_dtypes=uint32,uint64 channels=2 src=sb0+0x0[1*1] dst=sb0+0x80[1*1]
PSEUDO_RANGE_CHECK channels=2 src=sb0+0x80[1*1] min_address=0x40000000000 size_bytes=32 min_size_dtypes=uint64,uint64 in_out_dtypes=uint64,uint8 dst=sb0+0xc0[1*1]
PSEUDO_DMAMEMCPY_FULL_IND indirect_offset=128 indirect_num=1,2 indirect_step=8,262144 direct_offset=256 direct_num=1,2 direct_step=8,262144 direct_elem_size=8
PSEUDO_BRANCH_LABEL
