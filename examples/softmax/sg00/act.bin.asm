; exp(x - max), which the engine also sums. On a chip it would first need its table for exp.
ACTIVATE $S[5]>=1 $S[4]++@complete func=exp scale=1.0 bias_src=pointer bias=0xc0 accumulator=zero_and_accumulate channels=8 src=sb0+0x0[16*1] in_bias_dtypes=fp32,fp32 dst=sb0+0x40[16*1] out_dtype=fp32
ACTIVATION_READ_ACCUMULATOR $S[4]++@complete channels=8 dst=sb0+0xc4[1*1] dtype=fp32
