//! Where each operand lies in a slot: byte offset, name and kind. Bytes with no field are zero in
//! known files. The layouts are those of NeuronCore v2 and v3, from public reverse engineering.

use super::enums::*;
use super::operand::Field;
use super::operand::Kind::*;

macro_rules! layouts {
    ($($layout:ident: $($offset:literal $name:ident $kind:expr),*;)*) => {
        $(pub const $layout: &[Field] = &[$(Field { offset: $offset, name: stringify!($name), kind: $kind }),*];)*
    };
}

layouts! {
    TRIG: 12 queue_name Name(32), 44 use_raw_count Unsigned(4, 1), 48 block_id Unsigned(4, 1);
    PDMA: 12 dma_config Hex(1), 13 semaphore Unsigned(1, 1), 14 sem_increment Unsigned(1, 1),
        15 dge_op Enum(DGE_OP), 16 src Operand, 24 src_step Signed(4, 2),
        32 src_num Unsigned(2, 2), 36 src_elem_size Unsigned(2, 1), 38 src_bound Hex(1),
        39 dst_bound Hex(1), 40 dst Operand, 48 dst_step Signed(4, 2), 56 dst_num Unsigned(2, 2),
        60 dst_elem_size Unsigned(2, 1), 62 in_dtype Enum(DT), 63 out_dtype Enum(DT);
    XDMA: 1 flags Hex(1), 2 index_channels Unsigned(1, 1), 3 compute_op Enum(DGE_COMPUTE),
        4 src_index Address, 8 dst_index Address, 12 src_bound_bytes Unsigned(4, 1),
        16 dst_bound_bytes Unsigned(4, 1), 20 tile_row_step Signed(4, 1),
        24 tile_rows Unsigned(1, 1), 25 tile_cols Unsigned(1, 1),
        56 src_bound_bytes_upper Unsigned(4, 1), 60 dst_bound_bytes_upper Unsigned(4, 1);
    FULL: 12 indirect_offset Unsigned(4, 1), 16 indirect_step Signed(4, 2),
        24 indirect_num Unsigned(4, 2), 32 direct_offset Unsigned(4, 1),
        36 direct_step Signed(4, 2), 44 direct_num Unsigned(4, 2),
        52 direct_elem_size Unsigned(4, 1), 56 direct_var_id Variable(2),
        58 sem_wait_value Unsigned(2, 1), 60 indirection Enum(INDIRECTION),
        62 sem_wait_value_hi Unsigned(2, 1);
    REARM: 12 queue_name Name(32);
    DBAR: 12 metadata Unsigned(4, 1);
    SWAP: 12 queue_instance_name Name(32), 59 no_rearm Unsigned(1, 1),
        60 reset_semaphores Unsigned(4, 1);
    ASET: 12 act_set_name Name(32);
    CC: 12 op Enum(ALU), 13 dtype Enum(DT), 14 group_id Unsigned(2, 1),
        16 input_tensor_id Variable(4), 20 output_tensor_id Variable(4),
        24 num_elements Unsigned(8, 1), 32 ctype Enum(CTYPE), 48 src_offset_elems Unsigned(8, 1),
        56 dst_offset_elems Unsigned(8, 1);
    AR: 12 op Enum(ALU), 13 dtype Enum(DT), 16 input_tensor_id Variable(4),
        20 output_tensor_id Variable(4), 24 num_elements Unsigned(8, 1);
    CC2: 12 op Enum(ALU), 13 dtype Enum(DT), 14 ctype Enum(CTYPE), 15 cc_dim Unsigned(1, 1),
        16 src0 Operand, 24 src0_step Signed(4, 2), 32 src0_num Unsigned(4, 2), 40 src1 Operand,
        48 src1_step Signed(4, 2), 56 src1_num Unsigned(4, 2);
    XCC: 1 chaining Enum(CHAIN), 2 group_id Unsigned(2, 1), 4 channel_id Unsigned(2, 1),
        6 stream_id Unsigned(2, 1), 8 dst Operand, 16 dst_step Signed(4, 2),
        24 dst_num Unsigned(4, 2), 32 buffer Address,
        36 buffer_bytes_per_partition Unsigned(4, 1), 40 buffer_partitions Unsigned(1, 1),
        41 dma_config Hex(1), 42 unique_tensors Unsigned(1, 1), 43 permute_chain Unsigned(1, 1),
        44 src1_bitmap Unsigned(1, 1), 45 cross_sb_output Unsigned(1, 1);
    SR: 12 tensor_id Variable(4), 16 peer_id Unsigned(8, 1), 24 is_send Unsigned(1, 1),
        48 offset_bytes Unsigned(8, 1), 56 size_bytes Unsigned(8, 1);
    RANK: 12 group_id Unsigned(2, 1), 14 channel_id Unsigned(2, 1),
        16 iteration_id Unsigned(2, 1), 18 dst_reg Unsigned(1, 1), 20 stream_id Unsigned(2, 1);
    GID: 12 unknown Unsigned(4, 1), 23 dst_reg Unsigned(1, 1);
    CBAR: 12 id Unsigned(4, 1), 16 semaphore Unsigned(4, 1);
    LABEL: 12 label_id Unsigned(4, 1), 16 cache_align Unsigned(1, 1);
    PHINT: 12 outcome Enum(OUTCOME), 13 cacheline Unsigned(1, 1), 14 target_cache Unsigned(1, 1),
        16 branch_slot_index Unsigned(8, 1);
    FBEG: 12 function_name Name(36), 48 return_reset_semaphores Unsigned(1, 1),
        49 return_reg_lo Unsigned(1, 1), 50 return_reg_hi Unsigned(1, 1);
    CALL: 12 function_name Name(36), 48 args_table_var_id Unsigned(4, 1);
    NONE: ;
    PINST: 12 pseudo_opcode Enum(PSEUDO_OP), 16 lib_index Unsigned(4, 1);
    PMEM: 12 dtype Enum(DT), 13 source Enum(DATA_SRC), 14 num Unsigned(1, 2),
        16 var_id Variable(4), 20 var_offset Unsigned(4, 1), 24 step Signed(4, 2),
        32 data Bytes(32);
    RC: 12 src Pattern(2), 24 min_address Hex(8), 32 size_bytes Unsigned(8, 1),
        40 min_size_dtypes DtypePair, 41 in_out_dtypes DtypePair, 42 min_src Enum(IMM_SRC),
        43 size_src Enum(IMM_SRC), 46 channels Unsigned(1, 1), 48 label_id Unsigned(4, 1),
        52 dst Pattern(2);
    PEU: 12 dtype Enum(DT), 13 cce_op Enum(CCE), 16 index Pattern(1), 24 data Pattern(2),
        36 desc Pattern(1), 44 table_base Unsigned(4, 1), 48 entry_elements Unsigned(2, 1),
        52 sequence_length Unsigned(2, 1), 56 table_entries Address,
        60 entry_stride_hi Unsigned(2, 1);
    SEED: 12 source Enum(DATA_SRC), 16 seed Immediate;
    DONE: 12 var_id Variable(4), 16 mode Unsigned(1, 1);
    JPEG: 12 semaphore Unsigned(4, 1), 16 jpeg_var_id Variable(4), 20 rgb_var_id Variable(4);
    ES: 12 setter_signature Unsigned(1, 1), 32 wait2_mode Enum(WAIT), 33 wait2_idx Unsigned(1, 1),
        34 update2_mode Enum(UPDATE), 35 update2_idx Unsigned(1, 1),
        36 wait2_value Unsigned(4, 1), 40 update2_value Unsigned(4, 1);
    NO: 12 cycle_count Unsigned(4, 1), 35 act_table Unsigned(1, 1),
        36 debug_hint_ext Unsigned(2, 1), 38 interrupt_enable Unsigned(1, 1),
        39 notification_kind Unsigned(1, 1), 40 hint Bytes(24);
    OM: 12 ordering_mode Unsigned(1, 1);
    ER: 12 mode Enum(CLEAR), 13 first Unsigned(1, 1), 14 last Unsigned(1, 1),
        32 bitmask Unsigned(4, 8);
    WR: 12 size Unsigned(1, 2), 16 addr Unsigned(8, 2), 32 data Unsigned(8, 2);
    MV: 12 count Unsigned(1, 1), 13 dtype Enum(DT), 14 source Enum(DATA_SRC),
        16 src_regs Unsigned(1, 8), 24 dst_regs Unsigned(1, 8), 32 immediate Bytes(32);
    AL: 12 op Enum(ALU), 13 dtype Enum(DT), 14 src1_source Enum(DATA_SRC), 15 dst_dtype Enum(DT),
        16 src0_regs Unsigned(1, 2), 18 src1_regs Unsigned(1, 2), 20 dst_regs Unsigned(1, 2),
        24 immediate Hex(8);
    BR: 12 cmp Enum(CMP), 13 dtype Enum(DT), 14 target_mode Enum(TARGET),
        16 cmp_immediate Unsigned(4, 1), 32 cmp_regs Unsigned(1, 2),
        34 target_regs Unsigned(1, 2), 48 target Signed(4, 2);
    HINT: 12 outcome Enum(OUTCOME), 13 branch_mode Enum(TARGET), 14 branch_regs Unsigned(1, 2),
        16 branch Unsigned(8, 1), 29 target_mode Enum(TARGET), 30 target_regs Unsigned(1, 2),
        32 target Unsigned(8, 1), 40 hint_source Unsigned(1, 1), 41 hint_reg Unsigned(1, 1);
    MEM: 12 dtype Enum(DT), 13 source Enum(DATA_SRC), 14 num Unsigned(1, 2), 16 addr Operand,
        24 step Signed(4, 2), 32 data Bytes(32);
    IM: 12 ram_offset Unsigned(2, 1), 14 pointer_select Unsigned(1, 1), 32 immediate Bytes(32);
    CFG: 12 operation Enum(LIB_OP), 13 core_mask Hex(1), 16 image_addr Hex(8),
        24 library_index Unsigned(4, 1), 28 library_size Unsigned(4, 1);
    COH: 12 num_payloads Unsigned(2, 1), 14 function_id Unsigned(1, 1),
        15 num_arguments Unsigned(1, 1), 16 has_scratch Unsigned(1, 1), 20 scratch_addr Hex(4),
        24 scratch_size Unsigned(4, 1), 28 scratch_partitions Unsigned(1, 1);
    COP: 15 arg_type Enum(ARG), 16 location Enum(LOC), 17 shape_kind Enum(SHAPE),
        18 dtype Enum(DT), 24 shape Unsigned(2, 8), 40 addr Hex(4), 44 elements Unsigned(4, 1),
        48 partitions Unsigned(1, 1), 52 elements_per_block Unsigned(4, 1);
    DMA: 12 dma_config Hex(1), 13 semaphore Unsigned(1, 1), 14 sem_increment Unsigned(1, 1),
        15 compute_op Enum(DGE_COMPUTE), 16 src Operand, 24 src_step Signed(4, 2),
        32 src_num Unsigned(2, 2), 36 src_elem_size Unsigned(2, 1), 38 src_bound Hex(1),
        39 dst_bound Hex(1), 40 dst Operand, 48 dst_step Signed(4, 2), 56 dst_num Unsigned(2, 2),
        60 dst_elem_size Unsigned(2, 1), 62 in_dtype Enum(DT), 63 out_dtype Enum(DT);
    IND: 12 semaphore Unsigned(1, 1), 13 sem_increment Unsigned(1, 1),
        14 index_channels Unsigned(1, 1), 15 flags Hex(1), 16 src Operand,
        24 src_step Signed(4, 1), 28 src_num Unsigned(2, 1), 30 src_elem_size Unsigned(2, 1),
        32 dst Operand, 40 dst_step Signed(4, 1), 44 dst_num Unsigned(2, 1),
        46 dst_elem_size Unsigned(2, 1), 48 src_index Address, 52 dst_index Address,
        56 in_dtype Enum(DT), 57 out_dtype Enum(DT), 58 src_bound Hex(1), 59 dst_bound Hex(1),
        60 compute_op Enum(DGE_COMPUTE), 61 dma_config Hex(1);
    XP: 12 src_bound Hex(1), 13 dst_bound Hex(1), 14 in_dtype Enum(DT), 15 out_dtype Enum(DT),
        16 src Operand, 24 src_step Signed(4, 2), 32 src_num Unsigned(2, 2),
        36 tile_row_step Signed(4, 1), 40 dst Operand, 48 dst_step Signed(4, 2),
        56 dst_num Unsigned(2, 2), 60 tile_rows Unsigned(1, 1), 61 tile_cols Unsigned(1, 1),
        62 semaphore Unsigned(1, 1), 63 dma_config Hex(1);
    GXP: 12 semaphore Unsigned(1, 1), 13 dma_config Hex(1), 14 index_channels Unsigned(1, 1),
        15 index_bound Hex(1), 16 src Operand, 24 src_step Signed(4, 2),
        32 src_num Unsigned(2, 2), 36 src_index Address, 40 dst Operand, 51 dst_bound Hex(1),
        52 dst_step1 Signed(4, 1), 56 dst_num Unsigned(2, 2), 60 elem_size Unsigned(2, 1),
        62 in_out_dtypes DtypePair, 63 gather_dim Unsigned(1, 1);
    LW: 16 src Pattern(3), 32 in_dtype Enum(DT), 33 fp32_mode Enum(FP32),
        34 transpose Unsigned(1, 1), 35 perf Enum(PERF), 38 rows Unsigned(1, 1),
        39 cols Unsigned(1, 1), 44 row_group Unsigned(1, 1), 45 col_group Unsigned(1, 1),
        46 xbus_sel Unsigned(1, 1);
    MM: 16 src Pattern(3), 32 in_dtype Enum(DT), 33 fp32_mode Enum(FP32),
        34 transpose Unsigned(1, 1), 35 perf Enum(PERF), 36 quant_offset Unsigned(2, 1),
        38 rows Unsigned(1, 1), 39 cols Unsigned(1, 1), 43 accumulate Enum(ACC),
        44 row_group Unsigned(1, 1), 45 col_group Unsigned(1, 1), 46 xbus_sel Unsigned(1, 1),
        47 zero_region Unsigned(1, 1), 48 dst Pattern(3);
    LT: 16 src Pattern(3), 32 in_dtype Enum(DT), 33 force_tag_bits Unsigned(1, 1),
        38 rows Unsigned(1, 1), 39 cols Unsigned(1, 1), 44 row_group Unsigned(1, 1),
        45 col_group Unsigned(1, 1), 46 row_mode Unsigned(1, 1);
    MMS: 12 src Pattern(4), 32 in_dtype Enum(DT), 33 fp32_mode Enum(FP32), 34 out_dtype Enum(DT),
        35 perf Enum(PERF), 38 rows Unsigned(1, 1), 39 cols Unsigned(1, 1),
        43 accumulate Enum(ACC), 44 row_group Unsigned(1, 1), 45 col_group Unsigned(1, 1),
        46 row_mode Unsigned(1, 1), 47 zero_region Unsigned(1, 1), 48 dst Pattern(3);
    AC: 12 imm_src Enum(IMM_SRC), 13 scale_src Enum(IMM_SRC), 14 accumulator Enum(ACCUM),
        15 bias_src Enum(BIAS_SRC), 16 src Pattern(3), 32 in_bias_dtypes DtypePair,
        33 out_dtype Enum(DT), 34 channels Unsigned(1, 1), 35 func Enum(FUNC), 36 scale Immediate,
        40 bias Immediate, 44 imm Immediate, 48 dst Pattern(3);
    AQ: 12 quant_scale Float, 16 src Pattern(3), 32 in_bias_dtypes DtypePair,
        33 out_dtype Enum(DT), 34 channels Unsigned(1, 1), 35 func Enum(FUNC),
        36 dequant_scale Float, 40 bias_addr Hex(4), 44 quant_zero Float, 48 dst Pattern(3);
    RD: 28 element_count Unsigned(4, 1), 32 dtype Enum(DT), 33 negated Unsigned(1, 1),
        34 channels Unsigned(1, 1), 44 dst Pattern(1);
    TT: 12 in0_in1_dtypes DtypePair, 13 out_dtype Enum(DT), 14 op Enum(ALU),
        15 channels Unsigned(1, 1), 16 src0 Pattern(3), 32 src1 Pattern(3), 48 dst Pattern(3);
    TS: 12 accumulator Enum(ACCUM), 16 src Pattern(3), 32 in_dtype Enum(DT),
        33 out_dtype Enum(DT), 34 channels Unsigned(1, 1), 35 imm0_src Enum(IMM_SRC),
        36 op0 Enum(ALU), 37 op1 Enum(ALU), 38 reverse Enum(REV), 39 imm1_src Enum(IMM_SRC),
        40 imm0 Immediate, 44 imm1 Immediate, 48 dst Pattern(3);
    TR: 12 src Pattern(4), 32 in_dtype Enum(DT), 33 out_dtype Enum(DT),
        34 channels Unsigned(1, 1), 35 negated Unsigned(1, 1), 36 op Enum(ALU),
        37 op_dim Enum(DIM), 38 mask_enable Unsigned(1, 1), 44 dst Pattern(4);
    STT: 12 src0 Pattern(2), 24 src1 Pattern(2), 36 op0 Enum(ALU), 37 op1 Enum(ALU),
        38 reverse Enum(REV), 39 imm0_src Enum(IMM_SRC), 40 in0_in1_dtypes DtypePair,
        41 out_dtype Enum(DT), 42 channels Unsigned(1, 1), 43 imm0_dtype Enum(DT),
        44 accumulator Enum(ACCUM), 48 dst Pattern(2), 60 imm0 Immediate;
    MS: 28 element_count Unsigned(4, 1), 32 dtype Enum(DT), 34 channels Unsigned(1, 1),
        36 parallel Unsigned(1, 1), 40 value Hex(4), 44 dst Pattern(4);
    PL: 12 src Pattern(4), 32 in_dtype Enum(DT), 33 out_dtype Enum(DT),
        34 channels Unsigned(1, 1), 36 func Enum(POOL_FUNC), 37 dim Enum(DIM), 40 scale Float,
        44 dst Pattern(4);
    CR: 12 src Pattern(4), 32 in_dtype Enum(DT), 33 out_dtype Enum(DT),
        34 channels Unsigned(1, 1), 35 op Enum(REDUCE), 36 axis Enum(AXIS), 40 scale Float,
        44 dst Pattern(4);
    IOTA: 12 base Signed(4, 1), 16 step Signed(2, 4), 24 num Unsigned(2, 4),
        33 out_dtype Enum(DT), 34 channels Unsigned(1, 1), 36 channel_multiplier Signed(4, 1),
        44 dst Pattern(4);
    AS: 12 channels Unsigned(1, 1), 13 in_out_dtypes DtypePair, 14 compare Enum(AFFINE),
        15 fill_reg Unsigned(1, 1), 16 mask_base Signed(4, 1), 20 mask_step Signed(2, 4),
        28 mask_num Unsigned(2, 4), 36 src Pattern(2), 48 dst Pattern(2),
        60 channel_multiplier Signed(4, 1);
    ADDR: 12 src Pattern(2), 24 imm0 Hex(8), 32 imm1 Hex(8), 40 imm_dtypes DtypePair,
        41 in_out_dtypes DtypePair, 42 imm0_src Enum(IMM_SRC), 43 imm1_src Enum(IMM_SRC),
        44 op0 Enum(ALU), 45 op1 Enum(ALU), 46 channels Unsigned(1, 1), 47 reverse Enum(REV),
        52 dst Pattern(2);
    PB: 12 src Pattern(4), 32 in_dtype Enum(DT), 34 channels Unsigned(1, 1),
        40 start_index Unsigned(4, 1), 44 mask Hex(4);
    GT: 12 src Pattern(4), 32 in_dtype Enum(DT), 33 out_dtype Enum(DT),
        34 channels Unsigned(1, 1), 36 skip_on_miss Unsigned(1, 1), 37 free_buffer Unsigned(1, 1),
        40 immediate Immediate, 44 dst Pattern(4);
    MR: 12 src Pattern(4), 32 in_dtype Enum(DT), 33 out_dtype Enum(DT),
        34 channels Unsigned(1, 1), 40 immediate Float, 44 dst Pattern(4);
    BN: 12 src Pattern(4), 32 in_dtype Enum(DT), 33 out_dtype Enum(DT),
        34 channels Unsigned(1, 1), 40 even_count Float, 44 odd_count Float, 48 dst Pattern(2);
    BNP: 16 src Pattern(2), 28 imm1 Immediate, 32 dtype Enum(DT), 34 channels Unsigned(1, 1),
        44 imm0 Immediate, 48 imm0_src Enum(IMM_SRC);
    BNP2: 12 src Pattern(2), 28 element_count Immediate, 32 src_dtype Enum(DT),
        33 imm_dtype Enum(DT), 34 channels Unsigned(1, 1), 40 imm0 Immediate, 44 imm1 Immediate,
        48 imm0_src Enum(IMM_SRC), 49 imm1_src Enum(IMM_SRC);
    BNG: 12 imm0 Immediate, 16 src0 Pattern(3), 32 src1 Pattern(3), 48 dst Pattern(1),
        56 imm1 Immediate, 60 in0_in1_dtypes DtypePair, 61 imm_dtype Enum(DT),
        62 out_dtype Enum(DT), 63 channels Unsigned(1, 1);
    BNG2: 12 imm0 Immediate, 16 src0 Pattern(3), 32 src1 Pattern(3), 48 dst Pattern(1),
        56 imm1 Immediate, 60 in0_in1_dtypes DtypePair, 61 imm_out_dtypes DtypePair,
        62 imm_src_nibbles Unsigned(1, 1), 63 channels Unsigned(1, 1);
    SEL: 16 src Pattern(3), 32 reversed Unsigned(1, 1), 33 channels Unsigned(1, 1),
        34 dtype Enum(DT), 35 pred_dtype Enum(DT), 38 imm_src Enum(IMM_SRC),
        39 pred_src Enum(IMM_SRC), 40 imm Immediate, 44 pred Immediate, 48 dst Pattern(3);
    CPS: 16 pred Pattern(3), 32 pred_dtype Enum(DT), 33 reversed Unsigned(1, 1),
        34 channels Unsigned(1, 1), 41 in_dtype Enum(DT), 42 out_dtype Enum(DT),
        43 imm_src Enum(IMM_SRC), 44 imm Immediate, 48 dst Pattern(3);
    RSEL: 12 channels Unsigned(1, 1), 13 in_out_dtypes DtypePair, 14 accumulator Enum(ACCUM),
        15 reduce_op Enum(ALU), 20 fill Float, 24 src Pattern(2), 36 op0 Enum(ALU),
        37 op1 Enum(ALU), 38 bound0_src Enum(IMM_SRC), 39 bound1_src Enum(IMM_SRC),
        40 bound0 Immediate, 44 bound1 Immediate, 48 dst Pattern(2), 60 base_src Enum(IMM_SRC);
    DROP: 16 src Pattern(3), 32 in_dtype Enum(DT), 33 out_dtype Enum(DT),
        34 channels Unsigned(1, 1), 35 threshold_src Enum(IMM_SRC), 36 threshold_dtype Enum(DT),
        43 is_keep_rate Unsigned(1, 1), 44 threshold Immediate, 48 dst Pattern(3);
    DQ: 12 src Pattern(3), 32 in_dtype Enum(DT), 33 out_dtype Enum(DT),
        34 channels Unsigned(1, 1), 35 format Unsigned(1, 1), 36 group_size Unsigned(1, 1),
        44 dst Pattern(3);
    NZ: 12 channels Unsigned(1, 1), 13 in_dtype Enum(DT), 14 out_dtype Enum(DT),
        15 offset_src Enum(IMM_SRC), 16 src Pattern(3), 32 index_offset Immediate,
        36 padding_src Enum(IMM_SRC), 40 padding Immediate, 44 dst Pattern(3);
    IC: 12 src Pattern(4), 32 in_dtype Enum(DT), 33 out_dtype Enum(DT),
        34 channels Unsigned(1, 1), 35 src_per_index Unsigned(1, 1),
        36 dst_per_index Unsigned(1, 1), 38 src_buffer_size Unsigned(2, 1),
        40 dst_buffer_size Unsigned(2, 1), 44 dst Pattern(4);
    EU: 12 data_dtype Enum(DT), 13 index_dtype Enum(DT), 14 desc_dtype Enum(DT),
        15 channels Unsigned(1, 1), 16 index Pattern(1), 24 entry_elements Unsigned(2, 1),
        28 sequence_length Unsigned(2, 1), 30 ring_id Unsigned(1, 1), 31 cce_op Enum(CCE),
        32 data Pattern(2), 44 desc Pattern(1), 52 table_offset Unsigned(4, 1),
        56 entry_stride_hi Unsigned(2, 1);
    RGET: 12 algorithm Unsigned(1, 1), 13 steps Unsigned(1, 1), 14 post_process Unsigned(1, 1),
        15 generator Unsigned(1, 1), 16 params Unsigned(4, 4), 32 dtype Enum(DT),
        34 channels Unsigned(1, 1), 44 dst Pattern(4);
    RSET: 12 algorithm Unsigned(1, 1), 13 channels Unsigned(1, 1), 14 update Unsigned(1, 1),
        15 in_dtype Enum(DT), 16 src Pattern(1), 24 generator Unsigned(1, 1),
        32 state Unsigned(4, 8);
    RL: 12 src Pattern(4), 32 in_dtype Enum(DT), 34 channels Unsigned(1, 1),
        36 parallel Unsigned(1, 1);
    RS: 12 start_reg Unsigned(1, 1), 16 select Bytes(32);
    TOPK: 12 in_dtype Enum(DT), 13 channels Unsigned(1, 1), 16 k Unsigned(4, 1),
        20 n Unsigned(4, 1), 24 src Pattern(3), 40 out0 Pattern(1), 48 out1 Pattern(1);
    MM_V4: 16 src Pattern(3), 32 in_dtype Enum(DT), 33 fp32_mode Enum(FP32),
        34 transpose Unsigned(1, 1), 35 perf Enum(PERF), 36 quant_offset Unsigned(2, 1),
        38 rows Unsigned(1, 1), 39 cols Unsigned(1, 1), 40 out_dtype Enum(DT), 42 flags Hex(1),
        43 accumulate Enum(ACC), 44 row_group Unsigned(1, 1), 45 col_group Unsigned(1, 1),
        46 xbus_sel Unsigned(1, 1), 47 zero_region Unsigned(1, 1), 48 dst Pattern(3);
    INF1_TRIG: 8 queue_name Name(32), 40 use_raw_count Unsigned(4, 1), 44 block_id Unsigned(4, 1);
    INF1_COPY: 8 dtype Enum(DT), 12 src FlatPattern(4), 32 dst FlatPattern(4),
        52 channels Unsigned(1, 1);
}
