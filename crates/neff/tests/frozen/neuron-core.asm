LDWEIGHTS src=psum+0x929190[39834*-27244,40348*-26730,40862*-26216] in_dtype=uint8 fp32_mode=high transpose=162 perf=double_row rows=166 cols=167 row_group=172 col_group=173 xbus_sel=174
MATMUL src=psum+0x929190[39834*-27244,40348*-26730,40862*-26216] in_dtype=fp8_exp3 fp32_mode=high transpose=162 perf=double_pixel quant_offset=42404 rows=166 cols=167 accumulate=start_unzeroed row_group=172 col_group=173 xbus_sel=174 zero_region=175 dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
PE_REG_WRITE
WEIGHT_MASK
WEIGHT_SHIFT
LDTAGS src=psum+0x929190[39834*-27244,40348*-26730,40862*-26216] in_dtype=int16 force_tag_bits=161 rows=166 cols=167 row_group=172 col_group=173 row_mode=174
MATMUL_SPARSE src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=int64 fp32_mode=both out_dtype=cptc2 perf=double_column rows=166 cols=167 accumulate=start_unzeroed row_group=172 col_group=173 row_mode=174 zero_region=175 dst=psum+0xb2b1b0[48058*-19020,48572*-18506,49086*-17992]
PE_MANAGE_SEED
LDWEIGHTS_MX
MATMUL_MX
ACTIVATE imm_src=reg_pointer scale_src=reg accumulator=zero bias_src=143 src=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] in_bias_dtypes=uint32,uint8 out_dtype=fp4_exp2 channels=162 func=abs scale=20.83088 bias=21.33284 imm=0x1aeadac dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
ACTIVATE_QUANTIZE quant_scale=17.819115 src=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] in_bias_dtypes=uint32,int8 out_dtype=cptc1 channels=162 func=identity dequant_scale=20.83088 bias_addr=0xabaaa9a8 quant_zero=21.8348 dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
ACTIVATION_TABLE_LOAD cycle_count=2408484236 act_table=163 debug_hint_ext=42404 interrupt_enable=166 notification_kind=167 hint=hex:a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
ACTIVATION_READ_ACCUMULATOR element_count=2677972380 dtype=int32 negated=161 channels=162 dst=psum+0xaeadac[46002*-20048]
ACTIVATE2
ACTIVATE_MULTIPASS
EXPONENTIAL
TENSOR_TENSOR_ARITH_OP in0_in1_dtypes=uint64,bfloat16 out_dtype=fp8_exp3 op=IS_GE channels=143 src0=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] src1=psum+0xa2a1a0[43946*-23132,44460*-22618,44974*-22104] dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
TENSOR_REDUCE_ARITH_OP src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=cptc4 out_dtype=int8 channels=162 negated=163 op=SQUARE op_dim=XY mask_enable=166 dst=psum+0xaeadac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
TENSOR_SCALAR_ARITH_OP accumulator=zero src=psum+0x929190[39834*-27244,40348*-26730,40862*-26216] in_dtype=int64 out_dtype=cptc2 channels=162 imm0_src=reg op0=IS_GT op1=IS_NE reverse=second imm1_src=167 imm0=21.33284 imm1=21.8348 dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
TENSOR_SCALAR_PTR_ARITH_OP accumulator=accumulate src=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] in_dtype=uint8 out_dtype=fp32 channels=162 imm0_src=pointer op0=SQUARE op1=MAX reverse=166 imm1_src=167 imm0=21.33284 imm1=0x1aeadac dst=psum+0xb2b1b0[48058*-19020,48572*-18506,49086*-17992]
POOL src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=uint32 out_dtype=fp4_exp2 channels=162 func=max dim=XYZW scale=21.33284 dst=psum+0xaeadac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
COPY src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=cptc1 out_dtype=uint64 channels=162 negated=163 op=LOGICAL_AND op_dim=X mask_enable=166 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
CAST src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=uint8 out_dtype=fp32r channels=162 negated=163 op=ABSOLUTE_DIFF op_dim=XYZ mask_enable=166 dst=psum+0xaeadac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
RECIPROCAL src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=int64 out_dtype=cptc4 channels=162 negated=163 op=RE_LU op_dim=XYZ mask_enable=166 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
MEMSET element_count=2677972380 dtype=cptc5 channels=162 parallel=164 value=0xabaaa9a8 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
REG_LOAD src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=int16 channels=162 parallel=164
REG_STORE element_count=2677972380 dtype=int32 channels=162 parallel=164 value=0xabaaa9a8 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
REG_SHUFFLE start_reg=140 select=hex:909192939495969798999a9b9c9d9e9fa0a1a2a3a4a5a6a7a8a9aaabacadaeaf
RNG element_count=2677972380 dtype=fp4_exp2 channels=162 parallel=164 value=0xabaaa9a8 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
TENSOR_CUMULATIVE_ARITH_OP src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=cptc6 out_dtype=int32 channels=162 negated=163 op=CRC32 op_dim=XYZW mask_enable=166 dst=psum+0xaeadac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
TENSOR_SCALAR_PTR_MULTI_ARITH
TENSOR_TENSOR_BITVEC_OP in0_in1_dtypes=uint64,fp16 out_dtype=int32 op=BITWISE_NOT channels=143 src0=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] src1=psum+0xa2a1a0[43946*-23132,44460*-22618,44974*-22104] dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
TENSOR_REDUCE_BITVEC_OP src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=fp8_exp5 out_dtype=int8 channels=162 negated=163 op=IS_GT op_dim=XYZW mask_enable=166 dst=psum+0xaeadac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
TENSOR_SCALAR_BITVEC_OP accumulator=zero_and_accumulate src=psum+0x929190[39834*-27244,40348*-26730,40862*-26216] in_dtype=int64 out_dtype=cptc7 channels=162 imm0_src=reg_pointer op0=SUBTRACT op1=LOGICAL_XOR reverse=first imm1_src=167 imm0=0x1aaa9a8 imm1=21.8348 dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
TENSOR_SCALAR_PTR_BITVEC_OP accumulator=load_and_accumulate src=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] in_dtype=int8 out_dtype=fp8_exp5 channels=162 imm0_src=pointer op0=MOD op1=MULT reverse=both imm1_src=167 imm0=21.33284 imm1=21.8348 dst=psum+0xb2b1b0[48058*-19020,48572*-18506,49086*-17992]
MAX_POOL_SELECT
TOP_K in_dtype=uint8 channels=141 k=2475856272 n=2543228308 src=sb102+0x29998[41890*-25188,42404*-24674,42918*-24160] out0=psum+0xaaa9a8[44974*-21076] out1=sb108+0x2b1b0[47030*-19020]
TENSOR_CUMULATIVE_BITVEC_OP src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=fp32r out_dtype=cptc7 channels=162 negated=163 op=IS_LT op_dim=XY mask_enable=166 dst=psum+0xaeadac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
TENSOR_SCALAR_PTR_MULTI_BITVEC
BATCH_NORM_STATS src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=cptc4 out_dtype=uint32 channels=162 even_count=21.33284 odd_count=21.8348 dst=sb108+0x2b1b0[47544*-19020,48058*-18506]
BATCH_NORM_STATS2 src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=int16 out_dtype=cptc1 channels=162 even_count=21.33284 odd_count=21.8348 dst=psum+0xb2b1b0[47544*-19020,48058*-18506]
BATCH_NORM_AGGREGATE src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=fp32r out_dtype=uint64 channels=162 even_count=21.33284 odd_count=21.8348 dst=sb108+0x2b1b0[47544*-19020,48058*-18506]
BATCH_NORM_GRAD_ACCUMULATE imm0=17.819115 src0=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] src1=psum+0xa2a1a0[43946*-23132,44460*-22618,44974*-22104] dst=sb108+0x2b1b0[47030*-19020] imm1=0x1bab9b8 in0_in1_dtypes=uint64,fp16 imm_dtype=cptc7 out_dtype=fp8_exp3 channels=191
BATCH_NORM_PARAM_LOAD src=sb100+0x29190[39320*-27244,39834*-26730] imm1=0x19e9d9c dtype=uint16 channels=162 imm0=0x1aeadac imm0_src=reg_pointer
BATCH_NORM_BACK_PROP in0_in1_dtypes=uint64,bfloat16 out_dtype=fp32 op=RE_LU channels=143 src0=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] src1=psum+0xa2a1a0[43946*-23132,44460*-22618,44974*-22104] dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
LOAD_PARAMETER_RAM ram_offset=36236 pointer_select=142 immediate=hex:a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
POOL_BUFFER_LOAD src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=cptc4 channels=162 start_index=2880088488 mask=0xafaeadac
GATHER src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=int8 out_dtype=cptc1 channels=162 skip_on_miss=164 free_buffer=165 immediate=21.33284 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
LOAD_MASK_SELECT ram_offset=36236 pointer_select=142 immediate=hex:a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
STREAM_SHUFFLE src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=fp8_exp3 out_dtype=uint16 channels=162 negated=163 op=DIVIDE op_dim=XY mask_enable=166 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
STREAM_TRANSPOSE src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=cptc6 out_dtype=fp8_exp4 channels=162 negated=163 op=SUBTRACT op_dim=XY mask_enable=166 dst=psum+0xaeadac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
MAX8 src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=int32 out_dtype=uint64 channels=162 even_count=21.33284 odd_count=21.8348 dst=sb108+0x2b1b0[47544*-19020,48058*-18506]
MATCH_VALUE_LOAD src=psum+0x929190[39320*-27244,39834*-26730] imm1=0x19e9d9c dtype=fp4_exp2 channels=162 imm0=0x1aeadac imm0_src=reg_pointer
FIND_INDEX8 src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=cptc5 out_dtype=fp8_exp4 channels=162 even_count=21.33284 odd_count=21.8348 dst=psum+0xb2b1b0[47544*-19020,48058*-18506]
MATCH_REPLACE8 src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=uint16 out_dtype=cptc6 channels=162 immediate=21.33284 dst=psum+0xaeadac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
TENSOR_SCALAR_IMM_LD_ARITH
TENSOR_SCALAR_IMM_LD_BITVEC
COPY_PREDICATED in0_in1_dtypes=uint64,uint16 out_dtype=fp32r op=SUBTRACT channels=143 src0=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] src1=psum+0xa2a1a0[43946*-23132,44460*-22618,44974*-22104] dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
ROI_ALIGN
TENSOR_SCALAR_ADDR src=psum+0x8e8d8c[38292*-28272,38806*-27758] imm0=0x9f9e9d9c9b9a9998 imm1=0xa7a6a5a4a3a2a1a0 imm_dtypes=uint64,int16 in_out_dtypes=int64,bfloat16 imm0_src=pointer imm1_src=reg op0=ABS_MAX op1=BITWISE_XOR channels=174 reverse=second dst=sb109+0x2b5b4[48572*-17992,49086*-17478]
RAND
RAND_GET_STATE algorithm=140 steps=141 post_process=142 generator=143 params=2475856272,2543228308,2610600344,2677972380 dtype=fp32r channels=162 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
RAND_SET_STATE algorithm=140 channels=141 update=142 in_dtype=cptc1 src=psum+0x929190[38806*-27244] generator=152 state=2745344416,2812716452,2880088488,2947460524,3014832560,3082204596,3149576632,3216948668
EMBEDDING_UPDATE data_dtype=cptc5 index_dtype=fp4_exp2 desc_dtype=fp8_exp3 channels=143 index=sb100+0x29190[38806*-27244] entry_elements=39320 sequence_length=40348 ring_id=158 cce_op=max data=psum+0xa2a1a0[43432*-23132,43946*-22618] desc=sb107+0x2adac[46002*-20048] table_offset=3082204596 entry_stride_hi=47544
LOAD_POOL_ARGUMENT ram_offset=36236 pointer_select=142 immediate=hex:a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
TENSOR_DEQUANTIZE src=sb99+0x28d8c[38806*-28272,39320*-27758,39834*-27244] in_dtype=fp8_exp5 out_dtype=fp32r channels=162 format=163 group_size=164 dst=sb107+0x2adac[47030*-20048,47544*-19534,48058*-19020]
CROSS_LANE_REDUCE_ARITH src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=cptc6 out_dtype=cptc2 channels=162 op=average axis=164 scale=21.33284 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
CROSS_LANE_REDUCE_BITVEC src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=fp16 out_dtype=int16 channels=162 op=xor axis=partitions scale=21.33284 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
IOTA base=-1886483060 step=-28272,-27758,-27244,-26730 num=39320,39834,40348,40862 out_dtype=cptc1 channels=162 channel_multiplier=-1482250844 dst=psum+0xaeadac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
DROPOUT src=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] in_dtype=cptc6 out_dtype=cptc3 channels=162 threshold_src=pointer threshold_dtype=cptc7 is_keep_rate=171 threshold=0x1aeadac dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
JPEG_DECODE
TRANSPOSE_BATCH_NORM_STATS2 src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=int32 out_dtype=bfloat16 channels=162 even_count=21.33284 odd_count=21.8348 dst=psum+0xb2b1b0[47544*-19020,48058*-18506]
TRANSPOSE_TENSOR_REDUCE_ARITH_OP src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=fp8_exp5 out_dtype=fp8_exp3 channels=162 negated=163 op=IS_NE op_dim=X mask_enable=166 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
TRANSPOSE_TENSOR_REDUCE_BITVEC_OP src=psum+0x8e8d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=uint64 out_dtype=cptc7 channels=162 negated=163 op=IS_EQ op_dim=XY mask_enable=166 dst=psum+0xaeadac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
CUSTOM_OP_HEADER num_payloads=36236 function_id=142 num_arguments=143 has_scratch=144 scratch_addr=0x97969594 scratch_size=2610600344 scratch_partitions=156
CUSTOM_OP_PAYLOAD arg_type=array location=state_buffer shape_kind=145 dtype=cptc3 shape=39320,39834,40348,40862,41376,41890,42404,42918 addr=0xabaaa9a8 elements=2947460524 partitions=176 elements_per_block=3082204596
TENSOR_SCALAR_PTR_MULTI_DUAL_ARITH
TENSOR_SCALAR_PTR_MULTI_DUAL_BITVEC
TENSOR_TENSOR_ADD_BF16
TENSOR_TENSOR_MULT_BF16
TENSOR_REDUCE_ADD_BF16 src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=uint8 out_dtype=int16 channels=162 negated=163 op=MOD op_dim=X mask_enable=166 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
TENSOR_REDUCE_MAX_BF16
BATCH_NORM_PARAM_LOAD2 src=psum+0x8e8d8c[38292*-28272,38806*-27758] element_count=19.826958 src_dtype=fp8_exp3 imm_dtype=fp8_exp4 channels=162 imm0=0x1aaa9a8 imm1=21.8348 imm0_src=reg imm1_src=reg_pointer
TENSOR_TENSOR_SUB_BF16
TENSOR_SCALAR_AFFINE_SELECT channels=140 in_out_dtypes=uint32,fp16 compare=ge fill_reg=143 mask_base=-1819111024 mask_step=-27244,-26730,-26216,-25702 mask_num=40348,40862,41376,41890 src=psum+0xa6a5a4[44460*-22104,44974*-21590] dst=sb108+0x2b1b0[47544*-19020,48058*-18506] channel_multiplier=-1078018628
TRANSPOSE_TENSOR_SCALAR_ARITH_OP accumulator=zero src=psum+0x929190[39834*-27244,40348*-26730,40862*-26216] in_dtype=fp32 out_dtype=fp8_exp4 channels=162 imm0_src=reg op0=ABS_MAX op1=IS_GE reverse=second imm1_src=167 imm0=0x1aaa9a8 imm1=21.8348 dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
BATCH_NORM_GRAD_ACCUMULATE2 imm0=0x18e8d8c src0=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] src1=psum+0xa2a1a0[43946*-23132,44460*-22618,44974*-22104] dst=sb108+0x2b1b0[47030*-19020] imm1=23.340683 in0_in1_dtypes=uint64,uint8 imm_out_dtypes=int64,bfloat16 imm_src_nibbles=190 channels=191
MODIFY_POOL_CONFIG operation=load core_mask=0x8d image_addr=0x9796959493929190 library_index=2610600344 library_size=2677972380
SORT
TENSOR_SCALAR_SELECT src=psum+0x929190[39834*-27244,40348*-26730,40862*-26216] reversed=160 channels=161 dtype=fp8_exp4 pred_dtype=cptc1 imm_src=reg_pointer pred_src=reg imm=0x1aaa9a8 pred=21.8348 dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
CAST_PREDICATED in0_in1_dtypes=uint32,bfloat16 out_dtype=cptc6 op=IS_NE channels=143 src0=psum+0x929190[39834*-27244,40348*-26730,40862*-26216] src1=sb104+0x2a1a0[43946*-23132,44460*-22618,44974*-22104] dst=psum+0xb2b1b0[48058*-19020,48572*-18506,49086*-17992]
TENSOR_SCALAR_CACHE_REDUCE accumulator=zero src=psum+0x929190[39834*-27244,40348*-26730,40862*-26216] in_dtype=fp32 out_dtype=fp4_exp2 channels=162 imm0_src=reg op0=LOGICAL_XOR op1=MULT reverse=second imm1_src=167 imm0=21.33284 imm1=0x1aeadac dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
DVE_READ_ACCUMULATOR element_count=2677972380 dtype=cptc3 negated=161 channels=162 dst=psum+0xaeadac[46002*-20048]
TENSOR_REDUCE_RANGE_CHECK
SCALAR_TENSOR_TENSOR_ARITH src0=sb99+0x28d8c[38292*-28272,38806*-27758] src1=psum+0x9a9998[41376*-25188,41890*-24674] op0=LOGICAL_SHIFT_LEFT op1=ARITH_SHIFT_LEFT reverse=first imm0_src=reg in0_in1_dtypes=uint64,int16 out_dtype=fp8_exp5 channels=170 imm0_dtype=fp32r accumulator=load_and_accumulate dst=psum+0xb2b1b0[47544*-19020,48058*-18506] imm0=23.842644
SCALAR_TENSOR_TENSOR_BITVEC src0=psum+0x8e8d8c[38292*-28272,38806*-27758] src1=sb102+0x29998[41376*-25188,41890*-24674] op0=RSQRT op1=LOGICAL_XOR reverse=first imm0_src=reg_pointer in0_in1_dtypes=uint32,int16 out_dtype=int32 channels=170 imm0_dtype=uint16 accumulator=load_and_accumulate dst=sb108+0x2b1b0[47544*-19020,48058*-18506] imm0=23.842644
ENGINE_NOP
EVENT_SEMAPHORE setter_signature=140 wait2_mode=no_event wait2_idx=161 update2_mode=clear_on_read update2_idx=163 wait2_value=2812716452 update2_value=2880088488
HALT cycle_count=2408484236 act_table=163 debug_hint_ext=42404 interrupt_enable=166 notification_kind=167 hint=hex:a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
DRAIN cycle_count=2408484236 act_table=163 debug_hint_ext=42404 interrupt_enable=166 notification_kind=167 hint=hex:a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
INSTRUCTION_FLUSH cycle_count=2408484236 act_table=163 debug_hint_ext=42404 interrupt_enable=166 notification_kind=167 hint=hex:a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
NOP cycle_count=2408484236 act_table=163 debug_hint_ext=42404 interrupt_enable=166 notification_kind=167 hint=hex:a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
WRITE size=140,141 addr=10923082411597271440,11501803794301884824 data=12080525177006498208,12659246559711111592
NOTIFY cycle_count=2408484236 act_table=163 debug_hint_ext=42404 interrupt_enable=166 notification_kind=167 hint=hex:a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
MOVE count=140 dtype=cptc5 source=immediate src_regs=144,145,146,147,148,149,150,151 dst_regs=152,153,154,155,156,157,158,159 immediate=hex:a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
ALU_OP op=IS_GE dtype=int16 src1_source=immediate dst_dtype=cptc6 src0_regs=144,145 src1_regs=146,147 dst_regs=148,149 immediate=0x9f9e9d9c9b9a9998
COMPARE_BRANCH cmp=lt_reg dtype=cptc3 target_mode=reg cmp_immediate=2475856272 cmp_regs=160,161 target_regs=162,163 target=-1280134736,-1212762700
TENSOR_LOAD dtype=cptc2 source=immediate num=142,143 addr=0x196959493929190 step=-1684366952,-1616994916 data=hex:a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
TENSOR_STORE dtype=uint64 source=141 num=142,143 addr=var9868692+0x93929190 step=-1684366952,-1616994916 data=hex:a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
EVENT_SEMAPHORE_RANGE_CLEAR mode=semaphore_bitmask first=141 last=142 bitmask=2745344416,2812716452,2880088488,2947460524,3014832560,3082204596,3149576632,3216948668
SET_ORDERING_MODE ordering_mode=140
MOVE_SHAPE
POLL_SEM
TEST_EVENT_SEM
BRANCH_PREFETCH_HINT outcome=likely_not branch_mode=relative branch_regs=142,143 branch=10923082411597271440 target_mode=reg_plus_immediate target_regs=158,159 target=12080525177006498208 hint_source=168 hint_reg=169
COMPACT_CONTROL_INST
UCODE_CONFIG
DMAMEMCPY dma_config=0x8c semaphore=141 sem_increment=142 compute_op=max src=table9868692+0x93929190 src_step=-1684366952,-1616994916 src_num=41376,41890 src_elem_size=42404 src_bound=0xa6 dst_bound=0xa7 dst=var11447724+r2880088488 dst_step=-1280134736,-1212762700 dst_num=47544,48058 dst_elem_size=48572 in_dtype=cptc5 out_dtype=fp32r
DMA_MEMCPY2
DMA_IMMEDIATE
DMA_INDIRECT semaphore=140 sem_increment=141 index_channels=142 flags=0x8f src=var9868692+r2475856272 src_step=-1684366952 src_num=40348 src_elem_size=40862 dst=table10921380+0xa3a2a1a0 dst_step=-1414878808 dst_num=44460 dst_elem_size=44974 src_index=psum+0xb2b1b0 dst_index=sb109+0x2b5b4 in_dtype=uint16 out_dtype=fp4_exp2 src_bound=0xba dst_bound=0xbb compute_op=multiply dma_config=0xbd
RANGE_SELECT channels=140 in_out_dtypes=uint64,int16 accumulator=accumulate reduce_op=IS_NE fill=18.823036 src=sb102+0x29998[41376*-25188,41890*-24674] op0=IS_EQ op1=BITWISE_XOR bound0_src=reg bound1_src=pointer bound0=21.33284 bound1=21.8348 dst=psum+0xb2b1b0[47544*-19020,48058*-18506] base_src=188
DMA_TRANSPOSE src_bound=0x8c dst_bound=0x8d in_dtype=int16 out_dtype=fp4_exp2 src=table9868692+0x93929190 src_step=-1684366952,-1616994916 src_num=41376,41890 tile_row_step=-1482250844 dst=var11447724+0xabaaa9a8 dst_step=-1280134736,-1212762700 dst_num=47544,48058 tile_rows=188 tile_cols=189 semaphore=190 dma_config=0xbf
GET_SEQUENCE_BOUNDS
SB2SB_COLLECTIVE
PSEUDO_DMA_TRIGGER aName_that.fills-its_whole_Field use_raw_count=2947460524 block_id=3014832560
PSEUDO_DMAREARM aName_that.fills-its_whole_Field
PSEUDO_DMABARRIER metadata=2408484236
PSEUDO_DMAMEMCPY_FULL_IND indirect_offset=2408484236 indirect_step=-1819111024,-1751738988 indirect_num=2610600344,2677972380 direct_offset=2745344416 direct_step=-1482250844,-1414878808 direct_num=2947460524,3014832560 direct_elem_size=3082204596 direct_var_id=47544 sem_wait_value=48058 indirection=destination sem_wait_value_hi=49086
PSEUDO_SEMAPHORE_SET
PSEUDO_LOAD_ACT_FUNC_SET aName_that.fills-its_whole_Field
PSEUDO_TRIGGER_ALL_REDUCE op=BITWISE_OR dtype=uint64 input_tensor_id=2475856272 output_tensor_id=2543228308 num_elements=11501803794301884824
PSEUDO_TRIGGER_COLLECTIVE op=LOGICAL_SHIFT_LEFT dtype=bfloat16 group_id=36750 input_tensor_id=2475856272 output_tensor_id=2543228308 num_elements=11501803794301884824 ctype=ALL_REDUCE src_offset_elems=13237967942415724976 dst_offset_elems=13816689325120338360
PSEUDO_READ_VAR_ADDR
PSEUDO_EMBEDDING_UPDATE dtype=int8 cce_op=min index=psum+0x929190[38806*-27244] data=sb102+0x29998[41376*-25188,41890*-24674] desc=psum+0xa6a5a4[43946*-22104] table_base=2947460524 entry_elements=45488 sequence_length=46516 table_entries=psum+0xbab9b8 entry_stride_hi=48572
PSEUDO_SEND_RECV tensor_id=2408484236 peer_id=10923082411597271440 is_send=152 offset_bytes=13237967942415724976 size_bytes=13816689325120338360
PSEUDO_BRANCH_LABEL label_id=2408484236 cache_align=144
PSEUDO_TENSOR_STORE dtype=cptc3 source=immediate num=142,143 var_id=2475856272 var_offset=2543228308 step=-1684366952,-1616994916 data=hex:a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
PSEUDO_TENSOR_LOAD dtype=uint8 source=immediate num=142,143 var_id=2475856272 var_offset=2543228308 step=-1684366952,-1616994916 data=hex:a0a1a2a3a4a5a6a7a8a9aaabacadaeafb0b1b2b3b4b5b6b7b8b9babbbcbdbebf
PSEUDO_DMASWAP_QUEUE_SET aName_that.fills-its_whole_Field no_rearm=187 reset_semaphores=3216948668
PSEUDO_SET_RNG_SEED source=immediate seed=18.321075
PSEUDO_FUNCTION_BEGIN aName_that.fills-its_whole_Field0123 return_reset_semaphores=176 return_reg_lo=177 return_reg_hi=178
PSEUDO_FUNCTION_RETURN
PSEUDO_FUNCTION_CALL aName_that.fills-its_whole_Field0123 args_table_var_id=3014832560
PSEUDO_DMA_DIRECT2D dma_config=0x8c semaphore=141 sem_increment=142 dge_op=indirect_1d src=0x196959493929190 src_step=-1684366952,-1616994916 src_num=41376,41890 src_elem_size=42404 src_bound=0xa6 dst_bound=0xa7 dst=var11447724+0xabaaa9a8 dst_step=-1280134736,-1212762700 dst_num=47544,48058 dst_elem_size=48572 in_dtype=uint16 out_dtype=int8
PSEUDO_SYNC_BARRIER
PSEUDO_RANGE_CHECK src=psum+0x8e8d8c[38292*-28272,38806*-27758] min_address=0x9f9e9d9c9b9a9998 size_bytes=12080525177006498208 min_size_dtypes=uint64,int16 in_out_dtypes=fp32,uint8 min_src=pointer size_src=reg channels=174 label_id=3014832560 dst=sb109+0x2b5b4[48572*-17992,49086*-17478]
PSEUDO_JPEG_DECODE semaphore=2408484236 jpeg_var_id=2475856272 rgb_var_id=2543228308
PSEUDO_CORE_BARRIER id=2408484236 semaphore=2475856272
PSEUDO_TRIGGER_COLLECTIVE2 op=RE_LU dtype=fp16 ctype=ALL_GATHER_V cc_dim=143 src0=var9868692+0x93929190 src0_step=-1684366952,-1616994916 src0_num=2745344416,2812716452 src1=table11447724+r2880088488 src1_step=-1280134736,-1212762700 src1_num=3149576632,3216948668
PSEUDO_EXTENSION chaining=final group_id=33666 channel_id=34180 stream_id=34694 dst=var9342348+0x8b8a8988 dst_step=-1819111024,-1751738988 dst_num=2610600344,2677972380 buffer=psum+0xa2a1a0 buffer_bytes_per_partition=2812716452 buffer_partitions=168 dma_config=0xa9 unique_tensors=170 permute_chain=171 src1_bitmap=172 cross_sb_output=173
PSEUDO_EXTENSION flags=0x81 index_channels=130 compute_op=min src_index=sb97+0x28584 dst_index=psum+0x8a8988 src_bound_bytes=2408484236 dst_bound_bytes=2475856272 tile_row_step=-1751738988 tile_rows=152 tile_cols=153 src_bound_bytes_upper=3149576632 dst_bound_bytes_upper=3216948668
PSEUDO_CUR_PROCESSING_RANK_ID group_id=36236 channel_id=36750 iteration_id=37264 dst_reg=146 stream_id=38292
PSEUDO_GID_LOAD unknown=2408484236 dst_reg=151
PSEUDO_BRANCH_PREFETCH_HINT outcome=likely_not cacheline=141 target_cache=142 branch_slot_index=10923082411597271440
PSEUDO_TENSOR_COMPLETION var_id=2408484236 mode=144
PSEUDO_INST pseudo_opcode=exit lib_index=2475856272
SPARSITY_COMPRESS
SPARSITY_COMPRESS_TAG
RAND2
QUANTIZE_MX
CONV_LUT_LOAD
TENSOR_TENSOR_SCAN_ARITH src0=sb99+0x28d8c[38292*-28272,38806*-27758] src1=psum+0x9a9998[41376*-25188,41890*-24674] op0=IS_GE op1=LOGICAL_SHIFT_LEFT reverse=first imm0_src=reg in0_in1_dtypes=uint64,uint8 out_dtype=cptc3 channels=170 imm0_dtype=int32 accumulator=accumulate dst=psum+0xb2b1b0[47544*-19020,48058*-18506] imm0=23.842644
TENSOR_SCALAR_CACHE_CUMULATIVE accumulator=accumulate src=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] in_dtype=cptc7 out_dtype=uint64 channels=162 imm0_src=reg op0=ABS_MIN op1=ADD reverse=166 imm1_src=167 imm0=21.33284 imm1=21.8348 dst=psum+0xb2b1b0[48058*-19020,48572*-18506,49086*-17992]
INDIRECT_COPY src=sb99+0x28d8c[39320*-28272,39834*-27758,40348*-27244,40862*-26730] in_dtype=fp4_exp2 out_dtype=fp8_exp3 channels=162 src_per_index=163 dst_per_index=164 src_buffer_size=42918 dst_buffer_size=43432 dst=sb107+0x2adac[47544*-20048,48058*-19534,48572*-19020,49086*-18506]
COPY_PREDICATED_SCALAR pred=psum+0x929190[39834*-27244,40348*-26730,40862*-26216] pred_dtype=int8 reversed=161 channels=162 in_dtype=uint8 out_dtype=bfloat16 imm_src=pointer imm=21.8348 dst=psum+0xb2b1b0[48058*-19020,48572*-18506,49086*-17992]
DVE_READ_INDICES
SELECT_REDUCE src0=sb99+0x28d8c[38292*-28272,38806*-27758] src1=psum+0x9a9998[41376*-25188,41890*-24674] op0=ABS_MIN op1=CRC32 reverse=both imm0_src=reg_pointer in0_in1_dtypes=fp8_exp3,bfloat16 out_dtype=cptc7 channels=170 imm0_dtype=fp8_exp4 accumulator=zero dst=psum+0xb2b1b0[47544*-19020,48058*-18506] imm0=23.842644
HINT
EXTENDED_INST
DMA_GATHER_TRANSPOSE semaphore=140 dma_config=0x8d index_channels=142 index_bound=0x8f src=0x196959493929190 src_step=-1684366952,-1616994916 src_num=41376,41890 src_index=sb105+0x2a5a4 dst=table11447724+r2880088488 dst_bound=0xb3 dst_step1=-1212762700 dst_num=47544,48058 elem_size=48572 in_out_dtypes=uint64,uint16 gather_dim=191
NONZERO_WITH_COUNT channels=140 in_dtype=fp4_exp2 out_dtype=fp8_exp5 offset_src=reg src=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] index_offset=20.328918 padding_src=pointer padding=0x1aaa9a8 dst=sb107+0x2adac[47030*-20048,47544*-19534,48058*-19020]
TENSOR_TENSOR_INT_WIDE
TENSOR_SCALAR_INT_WIDE
DMA_REMOTE_COPY_DESC_GEN
DMA_REMOTE_COPY_DESC_TRIGGER
INVALID
EVENT_SEMAPHORE $S[132]==2341112200
EVENT_SEMAPHORE $S[132]<2341112200
EVENT_SEMAPHORE $S[132]<=2341112200
EVENT_SEMAPHORE $S[132]>2341112200
EVENT_SEMAPHORE $S[132]>=2341112200
EVENT_SEMAPHORE $E[132]
EVENT_SEMAPHORE $E[132],clear
EVENT_SEMAPHORE !$E[132]
EVENT_SEMAPHORE !$E[132],set
EVENT_SEMAPHORE $S[132]==$R[2341112200]
EVENT_SEMAPHORE $S[132]<$R[2341112200]
EVENT_SEMAPHORE $S[132]<=$R[2341112200]
EVENT_SEMAPHORE $S[132]>$R[2341112200]
EVENT_SEMAPHORE $S[132]>=$R[2341112200]
EVENT_SEMAPHORE $E[134].set@read
EVENT_SEMAPHORE $E[134].set@complete
EVENT_SEMAPHORE $E[134].clear@read
EVENT_SEMAPHORE $E[134].clear@complete
EVENT_SEMAPHORE $S[134]++@read
EVENT_SEMAPHORE $S[134]++@complete
EVENT_SEMAPHORE $S[134]--@read
EVENT_SEMAPHORE $S[134]--@complete
EVENT_SEMAPHORE $S[134]+=2341112200@read
EVENT_SEMAPHORE $S[134]+=2341112200@complete
EVENT_SEMAPHORE $S[134]-=2341112200@read
EVENT_SEMAPHORE $S[134]-=2341112200@complete
EVENT_SEMAPHORE $S[134]=2341112200@read
EVENT_SEMAPHORE $S[134]=2341112200@complete
EVENT_SEMAPHORE $S[134]+=$R[2341112200]@read
EVENT_SEMAPHORE $S[134]+=$R[2341112200]@complete
EVENT_SEMAPHORE $S[134]-=$R[2341112200]@read
EVENT_SEMAPHORE $S[134]-=$R[2341112200]@complete
EVENT_SEMAPHORE $S[134]=$R[2341112200]@read
EVENT_SEMAPHORE $S[134]=$R[2341112200]@complete
TENSOR_TENSOR_ARITH_OP op=BITWISE_NOT
TENSOR_TENSOR_ARITH_OP op=ARITH_SHIFT_LEFT
TENSOR_TENSOR_ARITH_OP op=ARITH_SHIFT_RIGHT
TENSOR_TENSOR_ARITH_OP op=ADD
TENSOR_TENSOR_ARITH_OP op=SUBTRACT
TENSOR_TENSOR_ARITH_OP op=MULT
TENSOR_TENSOR_ARITH_OP op=DIVIDE
TENSOR_TENSOR_ARITH_OP op=MAX
TENSOR_TENSOR_ARITH_OP op=MIN
TENSOR_TENSOR_ARITH_OP op=BITWISE_AND
TENSOR_TENSOR_ARITH_OP op=BITWISE_OR
TENSOR_TENSOR_ARITH_OP op=BITWISE_XOR
TENSOR_TENSOR_ARITH_OP op=LOGICAL_AND
TENSOR_TENSOR_ARITH_OP op=LOGICAL_OR
TENSOR_TENSOR_ARITH_OP op=LOGICAL_XOR
TENSOR_TENSOR_ARITH_OP op=LOGICAL_SHIFT_LEFT
TENSOR_TENSOR_ARITH_OP op=LOGICAL_SHIFT_RIGHT
TENSOR_TENSOR_ARITH_OP op=IS_EQ
TENSOR_TENSOR_ARITH_OP op=IS_GT
TENSOR_TENSOR_ARITH_OP op=IS_GE
TENSOR_TENSOR_ARITH_OP op=IS_LE
TENSOR_TENSOR_ARITH_OP op=IS_LT
TENSOR_TENSOR_ARITH_OP op=ABSOLUTE_DIFF
TENSOR_TENSOR_ARITH_OP op=IS_NE
TENSOR_TENSOR_ARITH_OP op=ABSOLUTE_VALUE
TENSOR_TENSOR_ARITH_OP op=POW
TENSOR_TENSOR_ARITH_OP op=MOD
TENSOR_TENSOR_ARITH_OP op=CRC32
TENSOR_TENSOR_ARITH_OP op=RSQRT
TENSOR_TENSOR_ARITH_OP op=ABS_MAX
TENSOR_TENSOR_ARITH_OP op=ABS_MIN
TENSOR_TENSOR_ARITH_OP op=RE_LU
TENSOR_TENSOR_ARITH_OP op=SQUARE
TENSOR_TENSOR_ARITH_OP op=ADD_INT
TENSOR_TENSOR_ARITH_OP op=MULT_INT
TENSOR_TENSOR_ARITH_OP op=SUBTRACT_INT
TENSOR_TENSOR_ARITH_OP op=DIVIDE_INT
TENSOR_TENSOR_ARITH_OP op=MOD_INT
TENSOR_TENSOR_ARITH_OP op=IS_EQUAL_INT
TENSOR_TENSOR_ARITH_OP op=IS_NE_INT
TENSOR_TENSOR_ARITH_OP op=ABS_MAX_INT
TENSOR_TENSOR_ARITH_OP op=ABS_MIN_INT
TENSOR_TENSOR_ARITH_OP op=ABS_DIFF_INT
TENSOR_TENSOR_ARITH_OP op=ABS_VALUE_INT
TENSOR_TENSOR_ARITH_OP op=MAX_INT
TENSOR_TENSOR_ARITH_OP op=MIN_INT
TENSOR_TENSOR_ARITH_OP op=IS_GT_INT
TENSOR_TENSOR_ARITH_OP op=IS_GE_INT
TENSOR_TENSOR_ARITH_OP op=IS_LE_INT
TENSOR_TENSOR_ARITH_OP op=IS_LT_INT
TENSOR_TENSOR_ARITH_OP op=ARG_MAX_INT
TENSOR_TENSOR_ARITH_OP op=ARG_MIN_INT
TENSOR_TENSOR_ARITH_OP op=MAX_UINT
TENSOR_TENSOR_ARITH_OP op=MIN_UINT
TENSOR_TENSOR_ARITH_OP op=IS_GT_UINT
TENSOR_TENSOR_ARITH_OP op=IS_GE_UINT
TENSOR_TENSOR_ARITH_OP op=IS_LE_UINT
TENSOR_TENSOR_ARITH_OP op=IS_LT_UINT
TENSOR_TENSOR_ARITH_OP op=MULT_UINT
TENSOR_TENSOR_ARITH_OP op=DIVIDE_UINT
TENSOR_TENSOR_ARITH_OP op=MOD_UINT
TENSOR_TENSOR_ARITH_OP op=ARG_MAX_UINT
TENSOR_TENSOR_ARITH_OP op=ARG_MIN_UINT
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=ALL_REDUCE
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=REDUCE_SCATTER
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=ALL_GATHER
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=ALL_TO_ALL
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=PERMUTE
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=PERMUTE_REDUCE
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=PERMUTE_IMPLICIT
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=PERMUTE_REDUCE_IMPLICIT
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=ALL_TO_ALL_V
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=ALL_GATHER_V
PSEUDO_TRIGGER_COLLECTIVE group_id=0 input_tensor_id=0 output_tensor_id=0 ctype=REDUCE_SCATTER_V
MOVE source=immediate
ACTIVATE accumulator=zero
ACTIVATE accumulator=accumulate
ACTIVATE accumulator=zero_and_accumulate
ACTIVATE accumulator=load_and_accumulate
LDWEIGHTS fp32_mode=low
LDWEIGHTS fp32_mode=high
LDWEIGHTS fp32_mode=both
LDWEIGHTS perf=double_row
LDWEIGHTS perf=double_column
LDWEIGHTS perf=double_pixel
TENSOR_SCALAR_ARITH_OP reverse=first
TENSOR_SCALAR_ARITH_OP reverse=second
TENSOR_SCALAR_ARITH_OP reverse=both
TENSOR_REDUCE_ARITH_OP op_dim=X
TENSOR_REDUCE_ARITH_OP op_dim=XY
TENSOR_REDUCE_ARITH_OP op_dim=XYZ
TENSOR_REDUCE_ARITH_OP op_dim=XYZW
POOL func=max
POOL func=average
CROSS_LANE_REDUCE_ARITH op=average
CROSS_LANE_REDUCE_ARITH op=max
CROSS_LANE_REDUCE_ARITH op=or
CROSS_LANE_REDUCE_ARITH op=and
CROSS_LANE_REDUCE_ARITH op=xor
CROSS_LANE_REDUCE_ARITH axis=partitions
BRANCH_PREFETCH_HINT outcome=likely_not
EVENT_SEMAPHORE_RANGE_CLEAR mode=semaphore_range
EVENT_SEMAPHORE_RANGE_CLEAR mode=semaphore_bitmask
PSEUDO_DMA_DIRECT2D dge_op=indirect_1d
PSEUDO_DMA_DIRECT2D dge_op=transpose
PSEUDO_DMA_DIRECT2D dge_op=gather_transpose
DMAMEMCPY compute_op=add
DMAMEMCPY compute_op=multiply
DMAMEMCPY compute_op=max
DMAMEMCPY compute_op=min
EMBEDDING_UPDATE cce_op=max
EMBEDDING_UPDATE cce_op=min
PSEUDO_DMAMEMCPY_FULL_IND direct_var_id=0 indirection=destination
PSEUDO_DMAMEMCPY_FULL_IND direct_var_id=0 indirection=both
PSEUDO_TRIGGER_COLLECTIVE2
PSEUDO_EXTENSION chaining=initial group_id=0
PSEUDO_TRIGGER_COLLECTIVE2
PSEUDO_EXTENSION chaining=body group_id=0
PSEUDO_TRIGGER_COLLECTIVE2
PSEUDO_EXTENSION chaining=final group_id=0
PSEUDO_INST pseudo_opcode=exit
PSEUDO_INST pseudo_opcode=reload_library
PSEUDO_INST pseudo_opcode=rank_id_in_replica_group
MODIFY_POOL_CONFIG operation=load
MODIFY_POOL_CONFIG operation=unload
LDWEIGHTS in_dtype=uint64
LDWEIGHTS in_dtype=int8
LDWEIGHTS in_dtype=uint8
LDWEIGHTS in_dtype=int16
LDWEIGHTS in_dtype=uint16
LDWEIGHTS in_dtype=bfloat16
LDWEIGHTS in_dtype=fp16
LDWEIGHTS in_dtype=int32
LDWEIGHTS in_dtype=uint32
LDWEIGHTS in_dtype=fp32
LDWEIGHTS in_dtype=fp32r
LDWEIGHTS in_dtype=int64
LDWEIGHTS in_dtype=fp8_exp3
LDWEIGHTS in_dtype=fp8_exp4
LDWEIGHTS in_dtype=fp8_exp5
LDWEIGHTS in_dtype=fp4_exp2
LDWEIGHTS in_dtype=cptc1
LDWEIGHTS in_dtype=cptc2
LDWEIGHTS in_dtype=cptc3
LDWEIGHTS in_dtype=cptc4
LDWEIGHTS in_dtype=cptc5
LDWEIGHTS in_dtype=cptc6
LDWEIGHTS in_dtype=cptc7
ACTIVATE func=identity
ACTIVATE func=relu
ACTIVATE func=leaky_relu
ACTIVATE func=parametric_relu
ACTIVATE func=sigmoid
ACTIVATE func=tanh
ACTIVATE func=exp
ACTIVATE func=sqrt
ACTIVATE func=softplus
ACTIVATE func=ln
ACTIVATE func=derivative_identity
ACTIVATE func=derivative_relu
ACTIVATE func=derivative_leaky_relu
ACTIVATE func=derivative_sigmoid
ACTIVATE func=derivative_tanh
ACTIVATE func=sin
ACTIVATE func=erf
ACTIVATE func=derivative_erf
ACTIVATE func=gelu
ACTIVATE func=mish
ACTIVATE func=gelu_apprx_tanh
ACTIVATE func=gelu_apprx_sigmoid
ACTIVATE func=arctan
ACTIVATE func=reciprocal_sqrt
ACTIVATE func=square
ACTIVATE func=sign
ACTIVATE func=derivative_gelu
ACTIVATE func=abs
ACTIVATE func=abs_reciprocal_sqrt
ACTIVATE func=is_finite
ACTIVATE func=silu
ACTIVATE func=derivative_silu
ACTIVATE func=derivative_gelu_apprx_sigmoid
ACTIVATE func=copy
ACTIVATE func=reciprocal
ACTIVATE func=memset_zero
COMPARE_BRANCH cmp=lt
COMPARE_BRANCH cmp=le
COMPARE_BRANCH cmp=eq
COMPARE_BRANCH cmp=ne
COMPARE_BRANCH cmp=ge
COMPARE_BRANCH cmp=gt
COMPARE_BRANCH cmp=lt_reg
COMPARE_BRANCH cmp=le_reg
COMPARE_BRANCH cmp=eq_reg
COMPARE_BRANCH cmp=ne_reg
COMPARE_BRANCH cmp=ge_reg
COMPARE_BRANCH cmp=gt_reg
TENSOR_SCALAR_AFFINE_SELECT compare=ge
TENSOR_SCALAR_AFFINE_SELECT compare=eq
TENSOR_SCALAR_AFFINE_SELECT compare=ne
ACTIVATE imm_src=pointer
ACTIVATE imm_src=reg_pointer
ACTIVATE imm_src=reg
ACTIVATE bias_src=inline
ACTIVATE bias_src=reg_pointer
COMPARE_BRANCH target_mode=reg
COMPARE_BRANCH target_mode=reg_plus_immediate
COMPARE_BRANCH target_mode=relative
COMPARE_BRANCH target_mode=relative_reg
MATMUL accumulate=start
MATMUL accumulate=end
MATMUL accumulate=start_and_end
MATMUL accumulate=start_unzeroed
MATMUL accumulate=start_unzeroed_and_end
CUSTOM_OP_PAYLOAD arg_type=tensor
CUSTOM_OP_PAYLOAD arg_type=array
CUSTOM_OP_PAYLOAD location=state_buffer
CUSTOM_OP_PAYLOAD location=hbm
CUSTOM_OP_PAYLOAD shape_kind=out_of_line
CUSTOM_OP_PAYLOAD shape_kind=four_u32
EVENT_SEMAPHORE wait2_mode=eq
EVENT_SEMAPHORE wait2_mode=lt
EVENT_SEMAPHORE wait2_mode=le
EVENT_SEMAPHORE wait2_mode=gt
EVENT_SEMAPHORE wait2_mode=ge
EVENT_SEMAPHORE wait2_mode=event
EVENT_SEMAPHORE wait2_mode=event_then_clear
EVENT_SEMAPHORE wait2_mode=no_event
EVENT_SEMAPHORE wait2_mode=no_event_then_set
EVENT_SEMAPHORE wait2_mode=eq_reg
EVENT_SEMAPHORE wait2_mode=lt_reg
EVENT_SEMAPHORE wait2_mode=le_reg
EVENT_SEMAPHORE wait2_mode=gt_reg
EVENT_SEMAPHORE wait2_mode=ge_reg
EVENT_SEMAPHORE wait2_mode=unordered
EVENT_SEMAPHORE update2_mode=set_on_read
EVENT_SEMAPHORE update2_mode=clear_on_read
EVENT_SEMAPHORE update2_mode=increment_on_read
EVENT_SEMAPHORE update2_mode=decrement_on_read
EVENT_SEMAPHORE update2_mode=add_on_read
EVENT_SEMAPHORE update2_mode=subtract_on_read
EVENT_SEMAPHORE update2_mode=write_on_read
EVENT_SEMAPHORE update2_mode=set
EVENT_SEMAPHORE update2_mode=clear
EVENT_SEMAPHORE update2_mode=increment
EVENT_SEMAPHORE update2_mode=decrement
EVENT_SEMAPHORE update2_mode=add
EVENT_SEMAPHORE update2_mode=subtract
EVENT_SEMAPHORE update2_mode=write
EVENT_SEMAPHORE update2_mode=add_reg_on_read
EVENT_SEMAPHORE update2_mode=subtract_reg_on_read
EVENT_SEMAPHORE update2_mode=write_reg_on_read
EVENT_SEMAPHORE update2_mode=add_reg
EVENT_SEMAPHORE update2_mode=subtract_reg
EVENT_SEMAPHORE update2_mode=write_reg
TENSOR_TENSOR_MULT_BF16 in0_in1_dtypes=uint64,bfloat16 out_dtype=fp8_exp3 op=IS_GE channels=143 src0=sb100+0x29190[39834*-27244,40348*-26730,40862*-26216] src1=psum+0xa2a1a0[43946*-23132,44460*-22618,44974*-22104] dst=sb108+0x2b1b0[48058*-19020,48572*-18506,49086*-17992]
