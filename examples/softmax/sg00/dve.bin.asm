; -max, so that no exponential overflows.
TENSOR_REDUCE_ARITH_OP $S[10]>=1 $S[5]++@complete op=MAX op_dim=X negated=1 channels=8 src=sb0+0x0[16*1] in_dtype=fp32 dst=sb0+0xc0[1*1] out_dtype=fp32
; Each exponential times 1/sum.
RECIPROCAL $S[4]>=2 $S[5]++@complete channels=8 src=sb0+0xc4[1*1] in_dtype=fp32 dst=sb0+0xc8[1*1] out_dtype=fp32
TENSOR_SCALAR_ARITH_OP $S[5]>=2 $S[5]++@complete op0=MULT imm0_src=pointer imm0=0xc8 channels=8 src=sb0+0x40[16*1] in_dtype=fp32 dst=sb0+0x80[16*1] out_dtype=fp32
