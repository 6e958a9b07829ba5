//! Where each operand lies in a slot: byte offset, name and encoding. Bytes with no field are zero in
//! known files. The layouts are those of NeuronCore v2 and v3, from public reverse engineering.

use super::enums::*;
use super::operand::{Encoding, Field};
use super::value::{self, Value};

macro_rules! encoding {
    (Enum($enum:ident)) => { Encoding::Enum($enum::NAMES) };
    ($($encoding:tt)*) => { Encoding::$($encoding)* };
}

macro_rules! type_of {
    (Unsigned(1, 1)) => { u8 };
    (Unsigned(2, 1)) => { u16 };
    (Unsigned(4, 1)) => { u32 };
    (Unsigned(8, 1)) => { u64 };
    (Signed(2, 1)) => { i16 };
    (Signed(4, 1)) => { i32 };
    ($integer:ident($width:tt, $count:tt)) => { [type_of!($integer($width, 1)); $count] };
    (Hex($width:tt)) => { type_of!(Unsigned($width, 1)) };
    (Variable($width:tt)) => { type_of!(Unsigned($width, 1)) };
    (Bytes($length:tt)) => { [u8; $length] };
    (Name($length:tt)) => { &'a [u8] };
    (Float) => { f32 };
    (Immediate) => { u32 };
    (Enum($enum:ident)) => { $enum };
    (DtypePair) => { (Dt, Dt) };
    (Address) => { u32 };
    (Operand) => { value::Endpoint };
    (Pattern($dimensions:tt)) => { value::Pattern };
    (FlatPattern($dimensions:tt)) => { value::Pattern };
}

macro_rules! read {
    (Name, $bytes:expr) => {
        value::name($bytes)
    };
    ($other:ident, $bytes:expr) => {
        Value::read($bytes)
    };
}

/// Each layout is a list of fields for the printer, and a struct of values for everything else.
macro_rules! layouts {
    ($($(#[$doc:meta])+ $layout:ident: $($offset:literal $name:ident $kind:ident $(($($detail:tt)*))?),*;)*) => {$(
        $(#[$doc])+
        // Many operands are only ever printed.
        #[allow(dead_code)]
        pub struct $layout<'a> {
            $(pub $name: type_of!($kind $(($($detail)*))?),)*
            slot: &'a [u8],
        }

        #[allow(dead_code)]
        impl<'a> $layout<'a> {
            pub const FIELDS: &'static [Field] = &[$(
                Field { offset: $offset, name: stringify!($name), encoding: encoding!($kind $(($($detail)*))?) }
            ),*];

            #[inline]
            pub fn read(slot: &'a [u8]) -> Self {
                Self {
                    $($name: read!($kind, &slot[$offset..][..const { encoding!($kind $(($($detail)*))?).width() }]),)*
                    slot,
                }
            }
        }
    )*};
}

layouts! {
    /// The wait and the update that every NeuronCore slot has, but for an extension.
    Events: 4 wait_mode Enum(WaitMode), 5 wait_idx Unsigned(1, 1), 6 update_mode Enum(UpdateMode),
        7 update_idx Unsigned(1, 1), 8 value Unsigned(4, 1);
    /// Starts a DMA block that the engine's JSON lists.
    DmaTrigger: 12 queue_name Name(32), 44 use_raw_count Unsigned(4, 1),
        48 block_id Unsigned(4, 1);
    /// A transfer that the instruction itself describes, between variables.
    PseudoDma2d: 12 dma_config Hex(1), 13 semaphore Unsigned(1, 1),
        14 sem_increment Unsigned(1, 1), 15 dge_op Enum(DgeOp), 16 src Operand,
        24 src_step Signed(4, 2), 32 src_num Unsigned(2, 2), 36 src_elem_size Unsigned(2, 1),
        38 src_bound Hex(1), 39 dst_bound Hex(1), 40 dst Operand, 48 dst_step Signed(4, 2),
        56 dst_num Unsigned(2, 2), 60 dst_elem_size Unsigned(2, 1), 62 in_dtype Enum(Dt),
        63 out_dtype Enum(Dt);
    /// Continues such a transfer with indices, bounds and tiles. It has no header.
    DmaExtension: 1 flags Hex(1), 2 index_channels Unsigned(1, 1), 3 compute_op Enum(DgeCompute),
        4 src_index Address, 8 dst_index Address, 12 src_bound_bytes Unsigned(4, 1),
        16 dst_bound_bytes Unsigned(4, 1), 20 tile_row_step Signed(4, 1),
        24 tile_rows Unsigned(1, 1), 25 tile_cols Unsigned(1, 1),
        56 src_bound_bytes_upper Unsigned(4, 1), 60 dst_bound_bytes_upper Unsigned(4, 1);
    /// A transfer between a variable and a list of addresses in the state buffer.
    IndirectMemcpy: 12 indirect_offset Unsigned(4, 1), 16 indirect_step Signed(4, 2),
        24 indirect_num Unsigned(4, 2), 32 direct_offset Unsigned(4, 1),
        36 direct_step Signed(4, 2), 44 direct_num Unsigned(4, 2),
        52 direct_elem_size Unsigned(4, 1), 56 direct_var_id Variable(2),
        58 sem_wait_value Unsigned(2, 1), 60 indirection Enum(Indirection),
        62 sem_wait_value_hi Unsigned(2, 1);
    /// Makes a queue's blocks ready to be triggered again.
    QueueRearm: 12 queue_name Name(32);
    /// A barrier between transfers.
    DmaBarrier: 12 metadata Unsigned(4, 1);
    /// Switches a queue set to another of its instances.
    QueueSwap: 12 queue_instance_name Name(32), 59 no_rearm Unsigned(1, 1),
        60 reset_semaphores Unsigned(4, 1);
    /// Loads a set of activation tables by name.
    ActivationSet: 12 act_set_name Name(32);
    /// A collective over contiguous parts of two variables.
    Collective: 12 op Enum(Alu), 13 dtype Enum(Dt), 14 group_id Unsigned(2, 1),
        16 input_tensor_id Variable(4), 20 output_tensor_id Variable(4),
        24 num_elements Unsigned(8, 1), 32 ctype Enum(Ctype), 48 src_offset_elems Unsigned(8, 1),
        56 dst_offset_elems Unsigned(8, 1);
    /// An all-reduce with no group and no offsets.
    AllReduce: 12 op Enum(Alu), 13 dtype Enum(Dt), 16 input_tensor_id Variable(4),
        20 output_tensor_id Variable(4), 24 num_elements Unsigned(8, 1);
    /// A collective's strided sources; the next slot has its destination.
    StridedCollective: 12 op Enum(Alu), 13 dtype Enum(Dt), 14 ctype Enum(Ctype),
        15 cc_dim Unsigned(1, 1), 16 src0 Operand, 24 src0_step Signed(4, 2),
        32 src0_num Unsigned(4, 2), 40 src1 Operand, 48 src1_step Signed(4, 2),
        56 src1_num Unsigned(4, 2);
    /// Continues a strided collective with its group and destination. It has no header.
    CollectiveExtension: 1 chaining Enum(Chain), 2 group_id Unsigned(2, 1),
        4 channel_id Unsigned(2, 1), 6 stream_id Unsigned(2, 1), 8 dst Operand,
        16 dst_step Signed(4, 2), 24 dst_num Unsigned(4, 2), 32 buffer Address,
        36 buffer_bytes_per_partition Unsigned(4, 1), 40 buffer_partitions Unsigned(1, 1),
        41 dma_config Hex(1), 42 unique_tensors Unsigned(1, 1), 43 permute_chain Unsigned(1, 1),
        44 src1_bitmap Unsigned(1, 1), 45 cross_sb_output Unsigned(1, 1);
    /// One side of a transfer between two ranks.
    SendReceive: 12 tensor_id Variable(4), 16 peer_id Unsigned(8, 1), 24 is_send Unsigned(1, 1),
        48 offset_bytes Unsigned(8, 1), 56 size_bytes Unsigned(8, 1);
    /// Loads into a register the rank that a collective is working on.
    CurrentRank: 12 group_id Unsigned(2, 1), 14 channel_id Unsigned(2, 1),
        16 iteration_id Unsigned(2, 1), 18 dst_reg Unsigned(1, 1), 20 stream_id Unsigned(2, 1);
    /// Loads the core's global id into a register.
    GlobalId: 12 unknown Unsigned(4, 1), 23 dst_reg Unsigned(1, 1);
    /// A barrier between cores.
    CoreBarrier: 12 id Unsigned(4, 1), 16 semaphore Unsigned(4, 1);
    /// A place that branches name by its id.
    BranchLabel: 12 label_id Unsigned(4, 1), 16 cache_align Unsigned(1, 1);
    /// The likely outcome of the branch in another slot.
    PseudoPrefetchHint: 12 outcome Enum(Outcome), 13 cacheline Unsigned(1, 1),
        14 target_cache Unsigned(1, 1), 16 branch_slot_index Unsigned(8, 1);
    /// The start of a named function.
    FunctionBegin: 12 function_name Name(36), 48 return_reset_semaphores Unsigned(1, 1),
        49 return_reg_lo Unsigned(1, 1), 50 return_reg_hi Unsigned(1, 1);
    /// A call of a function by name.
    FunctionCall: 12 function_name Name(36), 48 args_table_var_id Unsigned(4, 1);
    /// No operands, or none that are documented.
    NoOperands: ;
    /// A request to the runtime, such as to exit or to reload a library.
    RuntimeRequest: 12 pseudo_opcode Enum(PseudoOp), 16 lib_index Unsigned(4, 1);
    /// A load or store of a few values at an offset in a variable.
    VariableAccess: 12 dtype Enum(Dt), 13 source Enum(DataSrc), 14 num Unsigned(1, 2),
        16 var_id Variable(4), 20 var_offset Unsigned(4, 1), 24 step Signed(4, 2),
        32 data Bytes(32);
    /// Checks that computed addresses lie in a range.
    RangeCheck: 12 src Pattern(2), 24 min_address Hex(8), 32 size_bytes Unsigned(8, 1),
        40 min_size_dtypes DtypePair, 41 in_out_dtypes DtypePair, 42 min_src Enum(ImmSrc),
        43 size_src Enum(ImmSrc), 46 channels Unsigned(1, 1), 48 label_id Unsigned(4, 1),
        52 dst Pattern(2);
    /// An update of embedding rows, before the runtime has placed the table.
    PseudoEmbeddingUpdate: 12 dtype Enum(Dt), 13 cce_op Enum(Cce), 16 index Pattern(1),
        24 data Pattern(2), 36 desc Pattern(1), 44 table_base Unsigned(4, 1),
        48 entry_elements Unsigned(2, 1), 52 sequence_length Unsigned(2, 1),
        56 table_entries Address, 60 entry_stride_hi Unsigned(2, 1);
    /// Seeds the random number generator.
    RngSeed: 12 source Enum(DataSrc), 16 seed Immediate;
    /// Signals that a variable has been written.
    TensorCompletion: 12 var_id Variable(4), 16 mode Unsigned(1, 1);
    /// Decodes one variable into another.
    JpegDecode: 12 semaphore Unsigned(4, 1), 16 jpeg_var_id Variable(4), 20 rgb_var_id Variable(4);
    /// A second wait and update, besides those that every slot has.
    EventSemaphore: 12 setter_signature Unsigned(1, 1), 32 wait2_mode Enum(WaitMode),
        33 wait2_idx Unsigned(1, 1), 34 update2_mode Enum(UpdateMode), 35 update2_idx Unsigned(1, 1),
        36 wait2_value Unsigned(4, 1), 40 update2_value Unsigned(4, 1);
    /// What NOP, HALT, NOTIFY, the flushes and the activation table load share.
    Control: 12 cycle_count Unsigned(4, 1), 35 act_table Unsigned(1, 1),
        36 debug_hint_ext Unsigned(2, 1), 38 interrupt_enable Unsigned(1, 1),
        39 notification_kind Unsigned(1, 1), 40 hint Bytes(24);
    /// Sets how strictly the engine orders its instructions.
    OrderingMode: 12 ordering_mode Unsigned(1, 1);
    /// Clears events or semaphores, by range or by mask.
    SemaphoreClear: 12 mode Enum(Clear), 13 first Unsigned(1, 1), 14 last Unsigned(1, 1),
        32 bitmask Unsigned(4, 8);
    /// Writes up to two immediates to addresses.
    Write: 12 size Unsigned(1, 2), 16 addr Unsigned(8, 2), 32 data Unsigned(8, 2);
    /// Sets up to eight registers, from registers or immediates.
    Move: 12 count Unsigned(1, 1), 13 dtype Enum(Dt), 14 source Enum(DataSrc),
        16 src_regs Unsigned(1, 8), 24 dst_regs Unsigned(1, 8), 32 immediate Bytes(32);
    /// Arithmetic on the sequencer's registers.
    RegisterAlu: 12 op Enum(Alu), 13 dtype Enum(Dt), 14 src1_source Enum(DataSrc),
        15 dst_dtype Enum(Dt), 16 src0_regs Unsigned(1, 2), 18 src1_regs Unsigned(1, 2),
        20 dst_regs Unsigned(1, 2), 24 immediate Hex(8);
    /// A comparison, and where to go if it holds.
    Branch: 12 cmp Enum(Cmp), 13 dtype Enum(Dt), 14 target_mode Enum(BranchTarget),
        16 cmp_immediate Unsigned(4, 1), 32 cmp_regs Unsigned(1, 2), 34 target_regs Unsigned(1, 2),
        48 target Signed(4, 2);
    /// The likely outcome of the branch at an address.
    PrefetchHint: 12 outcome Enum(Outcome), 13 branch_mode Enum(BranchTarget),
        14 branch_regs Unsigned(1, 2), 16 branch Unsigned(8, 1), 29 target_mode Enum(BranchTarget),
        30 target_regs Unsigned(1, 2), 32 target Unsigned(8, 1), 40 hint_source Unsigned(1, 1),
        41 hint_reg Unsigned(1, 1);
    /// A load or store of a few values at an address.
    MemoryAccess: 12 dtype Enum(Dt), 13 source Enum(DataSrc), 14 num Unsigned(1, 2),
        16 addr Operand, 24 step Signed(4, 2), 32 data Bytes(32);
    /// Loads 32 inline bytes as parameters, a mask or a custom operator's argument.
    ImmediateLoad: 12 ram_offset Unsigned(2, 1), 14 pointer_select Unsigned(1, 1),
        32 immediate Bytes(32);
    /// Loads or unloads a library on the pool engine's cores.
    PoolConfig: 12 operation Enum(LibOp), 13 core_mask Hex(1), 16 image_addr Hex(8),
        24 library_index Unsigned(4, 1), 28 library_size Unsigned(4, 1);
    /// A call of a custom operator, whose arguments follow in payload slots.
    CustomOpHeader: 12 num_payloads Unsigned(2, 1), 14 function_id Unsigned(1, 1),
        15 num_arguments Unsigned(1, 1), 16 has_scratch Unsigned(1, 1), 20 scratch_addr Hex(4),
        24 scratch_size Unsigned(4, 1), 28 scratch_partitions Unsigned(1, 1);
    /// One argument of a custom operator.
    CustomOpPayload: 15 arg_type Enum(Arg), 16 location Enum(Loc), 17 shape_kind Enum(Shape),
        18 dtype Enum(Dt), 24 shape Unsigned(2, 8), 40 addr Hex(4), 44 elements Unsigned(4, 1),
        48 partitions Unsigned(1, 1), 52 elements_per_block Unsigned(4, 1);
    /// A transfer between addresses, with two outer dimensions.
    Dma2d: 12 dma_config Hex(1), 13 semaphore Unsigned(1, 1), 14 sem_increment Unsigned(1, 1),
        15 compute_op Enum(DgeCompute), 16 src Operand, 24 src_step Signed(4, 2),
        32 src_num Unsigned(2, 2), 36 src_elem_size Unsigned(2, 1), 38 src_bound Hex(1),
        39 dst_bound Hex(1), 40 dst Operand, 48 dst_step Signed(4, 2), 56 dst_num Unsigned(2, 2),
        60 dst_elem_size Unsigned(2, 1), 62 in_dtype Enum(Dt), 63 out_dtype Enum(Dt);
    /// A gather or scatter, with its indices in the state buffer.
    DmaIndirect: 12 semaphore Unsigned(1, 1), 13 sem_increment Unsigned(1, 1),
        14 index_channels Unsigned(1, 1), 15 flags Hex(1), 16 src Operand, 24 src_step Signed(4, 1),
        28 src_num Unsigned(2, 1), 30 src_elem_size Unsigned(2, 1), 32 dst Operand,
        40 dst_step Signed(4, 1), 44 dst_num Unsigned(2, 1), 46 dst_elem_size Unsigned(2, 1),
        48 src_index Address, 52 dst_index Address, 56 in_dtype Enum(Dt), 57 out_dtype Enum(Dt),
        58 src_bound Hex(1), 59 dst_bound Hex(1), 60 compute_op Enum(DgeCompute),
        61 dma_config Hex(1);
    /// A transfer that transposes tiles.
    DmaTranspose: 12 src_bound Hex(1), 13 dst_bound Hex(1), 14 in_dtype Enum(Dt),
        15 out_dtype Enum(Dt), 16 src Operand, 24 src_step Signed(4, 2), 32 src_num Unsigned(2, 2),
        36 tile_row_step Signed(4, 1), 40 dst Operand, 48 dst_step Signed(4, 2),
        56 dst_num Unsigned(2, 2), 60 tile_rows Unsigned(1, 1), 61 tile_cols Unsigned(1, 1),
        62 semaphore Unsigned(1, 1), 63 dma_config Hex(1);
    /// A gather that transposes what it reads.
    DmaGatherTranspose: 12 semaphore Unsigned(1, 1), 13 dma_config Hex(1),
        14 index_channels Unsigned(1, 1), 15 index_bound Hex(1), 16 src Operand,
        24 src_step Signed(4, 2), 32 src_num Unsigned(2, 2), 36 src_index Address, 40 dst Operand,
        51 dst_bound Hex(1), 52 dst_step1 Signed(4, 1), 56 dst_num Unsigned(2, 2),
        60 elem_size Unsigned(2, 1), 62 in_out_dtypes DtypePair, 63 gather_dim Unsigned(1, 1);
    /// Loads the matrix unit's stationary operand.
    LoadWeights: 16 src Pattern(3), 32 in_dtype Enum(Dt), 33 fp32_mode Enum(Fp32),
        34 transpose Unsigned(1, 1), 35 perf Enum(Perf), 38 rows Unsigned(1, 1),
        39 cols Unsigned(1, 1), 44 row_group Unsigned(1, 1), 45 col_group Unsigned(1, 1),
        46 xbus_sel Unsigned(1, 1);
    /// Streams the moving operand through the matrix unit into PSUM.
    Matmul: 16 src Pattern(3), 32 in_dtype Enum(Dt), 33 fp32_mode Enum(Fp32),
        34 transpose Unsigned(1, 1), 35 perf Enum(Perf), 36 quant_offset Unsigned(2, 1),
        38 rows Unsigned(1, 1), 39 cols Unsigned(1, 1), 43 accumulate Enum(Acc),
        44 row_group Unsigned(1, 1), 45 col_group Unsigned(1, 1), 46 xbus_sel Unsigned(1, 1),
        47 zero_region Unsigned(1, 1), 48 dst Pattern(3);
    /// Loads the tags for a sparse matrix product.
    LoadTags: 16 src Pattern(3), 32 in_dtype Enum(Dt), 33 force_tag_bits Unsigned(1, 1),
        38 rows Unsigned(1, 1), 39 cols Unsigned(1, 1), 44 row_group Unsigned(1, 1),
        45 col_group Unsigned(1, 1), 46 row_mode Unsigned(1, 1);
    /// A matrix product with those tags.
    MatmulSparse: 12 src Pattern(4), 32 in_dtype Enum(Dt), 33 fp32_mode Enum(Fp32),
        34 out_dtype Enum(Dt), 35 perf Enum(Perf), 38 rows Unsigned(1, 1), 39 cols Unsigned(1, 1),
        43 accumulate Enum(Acc), 44 row_group Unsigned(1, 1), 45 col_group Unsigned(1, 1),
        46 row_mode Unsigned(1, 1), 47 zero_region Unsigned(1, 1), 48 dst Pattern(3);
    /// `func(src * scale + bias)`.
    Activate: 12 imm_src Enum(ImmSrc), 13 scale_src Enum(ImmSrc), 14 accumulator Enum(Accum),
        15 bias_src Enum(BiasSrc), 16 src Pattern(3), 32 in_bias_dtypes DtypePair,
        33 out_dtype Enum(Dt), 34 channels Unsigned(1, 1), 35 func Enum(Func), 36 scale Immediate,
        40 bias Immediate, 44 imm Immediate, 48 dst Pattern(3);
    /// An activation between a dequantisation and a quantisation.
    ActivateQuantize: 12 quant_scale Float, 16 src Pattern(3), 32 in_bias_dtypes DtypePair,
        33 out_dtype Enum(Dt), 34 channels Unsigned(1, 1), 35 func Enum(Func),
        36 dequant_scale Float, 40 bias_addr Hex(4), 44 quant_zero Float, 48 dst Pattern(3);
    /// Writes out an engine's running sum.
    ReadAccumulator: 28 element_count Unsigned(4, 1), 32 dtype Enum(Dt), 33 negated Unsigned(1, 1),
        34 channels Unsigned(1, 1), 44 dst Pattern(1);
    /// Elementwise, from two tensors.
    TensorTensor: 12 in0_in1_dtypes DtypePair, 13 out_dtype Enum(Dt), 14 op Enum(Alu),
        15 channels Unsigned(1, 1), 16 src0 Pattern(3), 32 src1 Pattern(3), 48 dst Pattern(3);
    /// A tensor and up to two scalars, with an operator for each.
    TensorScalar: 12 accumulator Enum(Accum), 16 src Pattern(3), 32 in_dtype Enum(Dt),
        33 out_dtype Enum(Dt), 34 channels Unsigned(1, 1), 35 imm0_src Enum(ImmSrc),
        36 op0 Enum(Alu), 37 op1 Enum(Alu), 38 reverse Enum(Rev), 39 imm1_src Enum(ImmSrc),
        40 imm0 Immediate, 44 imm1 Immediate, 48 dst Pattern(3);
    /// One tensor in and one out: reductions and scans, but also copies, casts and shuffles.
    TensorReduce: 12 src Pattern(4), 32 in_dtype Enum(Dt), 33 out_dtype Enum(Dt),
        34 channels Unsigned(1, 1), 35 negated Unsigned(1, 1), 36 op Enum(Alu), 37 op_dim Enum(Dim),
        38 mask_enable Unsigned(1, 1), 44 dst Pattern(4);
    /// Two tensors and a scalar, joined by two operators.
    ScalarTensorTensor: 12 src0 Pattern(2), 24 src1 Pattern(2), 36 op0 Enum(Alu),
        37 op1 Enum(Alu), 38 reverse Enum(Rev), 39 imm0_src Enum(ImmSrc),
        40 in0_in1_dtypes DtypePair, 41 out_dtype Enum(Dt), 42 channels Unsigned(1, 1),
        43 imm0_dtype Enum(Dt), 44 accumulator Enum(Accum), 48 dst Pattern(2), 60 imm0 Immediate;
    /// Writes a tensor with no source: a value, random numbers or registers.
    Fill: 28 element_count Unsigned(4, 1), 32 dtype Enum(Dt), 34 channels Unsigned(1, 1),
        36 parallel Unsigned(1, 1), 40 value Hex(4), 44 dst Pattern(4);
    /// The maximum or average over the inner dimensions.
    Pool: 12 src Pattern(4), 32 in_dtype Enum(Dt), 33 out_dtype Enum(Dt),
        34 channels Unsigned(1, 1), 36 func Enum(PoolFunc), 37 dim Enum(Dim), 40 scale Float,
        44 dst Pattern(4);
    /// A reduction across partitions.
    CrossLaneReduce: 12 src Pattern(4), 32 in_dtype Enum(Dt), 33 out_dtype Enum(Dt),
        34 channels Unsigned(1, 1), 35 op Enum(Reduce), 36 axis Enum(Axis), 40 scale Float,
        44 dst Pattern(4);
    /// Writes an affine function of each element's position.
    Iota: 12 base Signed(4, 1), 16 step Signed(2, 4), 24 num Unsigned(2, 4), 33 out_dtype Enum(Dt),
        34 channels Unsigned(1, 1), 36 channel_multiplier Signed(4, 1), 44 dst Pattern(4);
    /// Keeps or fills each element, by an affine function of its position.
    AffineSelect: 12 channels Unsigned(1, 1), 13 in_out_dtypes DtypePair, 14 compare Enum(Affine),
        15 fill_reg Unsigned(1, 1), 16 mask_base Signed(4, 1), 20 mask_step Signed(2, 4),
        28 mask_num Unsigned(2, 4), 36 src Pattern(2), 48 dst Pattern(2),
        60 channel_multiplier Signed(4, 1);
    /// Tensor and scalar arithmetic with 64-bit scalars, for addresses.
    TensorScalarAddress: 12 src Pattern(2), 24 imm0 Hex(8), 32 imm1 Hex(8),
        40 imm_dtypes DtypePair, 41 in_out_dtypes DtypePair, 42 imm0_src Enum(ImmSrc),
        43 imm1_src Enum(ImmSrc), 44 op0 Enum(Alu), 45 op1 Enum(Alu), 46 channels Unsigned(1, 1),
        47 reverse Enum(Rev), 52 dst Pattern(2);
    /// Loads the table that GATHER looks up.
    PoolBufferLoad: 12 src Pattern(4), 32 in_dtype Enum(Dt), 34 channels Unsigned(1, 1),
        40 start_index Unsigned(4, 1), 44 mask Hex(4);
    /// Looks indices up in that table.
    Gather: 12 src Pattern(4), 32 in_dtype Enum(Dt), 33 out_dtype Enum(Dt),
        34 channels Unsigned(1, 1), 36 skip_on_miss Unsigned(1, 1), 37 free_buffer Unsigned(1, 1),
        40 immediate Immediate, 44 dst Pattern(4);
    /// Replaces the elements that match eight loaded values.
    MatchReplace: 12 src Pattern(4), 32 in_dtype Enum(Dt), 33 out_dtype Enum(Dt),
        34 channels Unsigned(1, 1), 40 immediate Float, 44 dst Pattern(4);
    /// Batch-norm statistics; also the eight largest elements, and their indices.
    Statistics: 12 src Pattern(4), 32 in_dtype Enum(Dt), 33 out_dtype Enum(Dt),
        34 channels Unsigned(1, 1), 40 even_count Float, 44 odd_count Float, 48 dst Pattern(2);
    /// Loads batch-norm parameters, or the values to match.
    ParameterLoad: 16 src Pattern(2), 28 imm1 Immediate, 32 dtype Enum(Dt),
        34 channels Unsigned(1, 1), 44 imm0 Immediate, 48 imm0_src Enum(ImmSrc);
    /// The second form of the batch-norm parameter load.
    ParameterLoad2: 12 src Pattern(2), 28 element_count Immediate, 32 src_dtype Enum(Dt),
        33 imm_dtype Enum(Dt), 34 channels Unsigned(1, 1), 40 imm0 Immediate, 44 imm1 Immediate,
        48 imm0_src Enum(ImmSrc), 49 imm1_src Enum(ImmSrc);
    /// Accumulates the sums for a batch norm's gradient.
    BatchNormGradient: 12 imm0 Immediate, 16 src0 Pattern(3), 32 src1 Pattern(3),
        48 dst Pattern(1), 56 imm1 Immediate, 60 in0_in1_dtypes DtypePair, 61 imm_dtype Enum(Dt),
        62 out_dtype Enum(Dt), 63 channels Unsigned(1, 1);
    /// The same, with a choice of where each scalar comes from.
    BatchNormGradient2: 12 imm0 Immediate, 16 src0 Pattern(3), 32 src1 Pattern(3),
        48 dst Pattern(1), 56 imm1 Immediate, 60 in0_in1_dtypes DtypePair,
        61 imm_out_dtypes DtypePair, 62 imm_src_nibbles Unsigned(1, 1), 63 channels Unsigned(1, 1);
    /// Chooses between a tensor and a scalar, by a scalar predicate.
    ScalarSelect: 16 src Pattern(3), 32 reversed Unsigned(1, 1), 33 channels Unsigned(1, 1),
        34 dtype Enum(Dt), 35 pred_dtype Enum(Dt), 38 imm_src Enum(ImmSrc),
        39 pred_src Enum(ImmSrc), 40 imm Immediate, 44 pred Immediate, 48 dst Pattern(3);
    /// Writes a scalar wherever a tensor of predicates says.
    CopyPredicatedScalar: 16 pred Pattern(3), 32 pred_dtype Enum(Dt), 33 reversed Unsigned(1, 1),
        34 channels Unsigned(1, 1), 41 in_dtype Enum(Dt), 42 out_dtype Enum(Dt),
        43 imm_src Enum(ImmSrc), 44 imm Immediate, 48 dst Pattern(3);
    /// Keeps the elements whose position is within two bounds, and fills the rest.
    RangeSelect: 12 channels Unsigned(1, 1), 13 in_out_dtypes DtypePair,
        14 accumulator Enum(Accum), 15 reduce_op Enum(Alu), 20 fill Float, 24 src Pattern(2),
        36 op0 Enum(Alu), 37 op1 Enum(Alu), 38 bound0_src Enum(ImmSrc),
        39 bound1_src Enum(ImmSrc), 40 bound0 Immediate, 44 bound1 Immediate, 48 dst Pattern(2),
        60 base_src Enum(ImmSrc);
    /// Zeroes elements at random.
    Dropout: 16 src Pattern(3), 32 in_dtype Enum(Dt), 33 out_dtype Enum(Dt),
        34 channels Unsigned(1, 1), 35 threshold_src Enum(ImmSrc), 36 threshold_dtype Enum(Dt),
        43 is_keep_rate Unsigned(1, 1), 44 threshold Immediate, 48 dst Pattern(3);
    /// Expands elements that were quantised in groups.
    Dequantize: 12 src Pattern(3), 32 in_dtype Enum(Dt), 33 out_dtype Enum(Dt),
        34 channels Unsigned(1, 1), 35 format Unsigned(1, 1), 36 group_size Unsigned(1, 1),
        44 dst Pattern(3);
    /// The indices of the elements that are not zero, and their count.
    Nonzero: 12 channels Unsigned(1, 1), 13 in_dtype Enum(Dt), 14 out_dtype Enum(Dt),
        15 offset_src Enum(ImmSrc), 16 src Pattern(3), 32 index_offset Immediate,
        36 padding_src Enum(ImmSrc), 40 padding Immediate, 44 dst Pattern(3);
    /// A copy by index within the state buffer.
    IndirectCopy: 12 src Pattern(4), 32 in_dtype Enum(Dt), 33 out_dtype Enum(Dt),
        34 channels Unsigned(1, 1), 35 src_per_index Unsigned(1, 1),
        36 dst_per_index Unsigned(1, 1), 38 src_buffer_size Unsigned(2, 1),
        40 dst_buffer_size Unsigned(2, 1), 44 dst Pattern(4);
    /// An update of embedding rows, through a DMA ring.
    EmbeddingUpdate: 12 data_dtype Enum(Dt), 13 index_dtype Enum(Dt), 14 desc_dtype Enum(Dt),
        15 channels Unsigned(1, 1), 16 index Pattern(1), 24 entry_elements Unsigned(2, 1),
        28 sequence_length Unsigned(2, 1), 30 ring_id Unsigned(1, 1), 31 cce_op Enum(Cce),
        32 data Pattern(2), 44 desc Pattern(1), 52 table_offset Unsigned(4, 1),
        56 entry_stride_hi Unsigned(2, 1);
    /// Writes out a random number generator's state.
    RandomGetState: 12 algorithm Unsigned(1, 1), 13 steps Unsigned(1, 1),
        14 post_process Unsigned(1, 1), 15 generator Unsigned(1, 1), 16 params Unsigned(4, 4),
        32 dtype Enum(Dt), 34 channels Unsigned(1, 1), 44 dst Pattern(4);
    /// Sets that state, from a tensor or from inline words.
    RandomSetState: 12 algorithm Unsigned(1, 1), 13 channels Unsigned(1, 1),
        14 update Unsigned(1, 1), 15 in_dtype Enum(Dt), 16 src Pattern(1),
        24 generator Unsigned(1, 1), 32 state Unsigned(4, 8);
    /// Loads a tensor into the registers that REG_SHUFFLE permutes.
    RegisterLoad: 12 src Pattern(4), 32 in_dtype Enum(Dt), 34 channels Unsigned(1, 1),
        36 parallel Unsigned(1, 1);
    /// Permutes those registers.
    RegisterShuffle: 12 start_reg Unsigned(1, 1), 16 select Bytes(32);
    /// The `k` largest of `n` elements.
    TopK: 12 in_dtype Enum(Dt), 13 channels Unsigned(1, 1), 16 k Unsigned(4, 1),
        20 n Unsigned(4, 1), 24 src Pattern(3), 40 out0 Pattern(1), 48 out1 Pattern(1);
    /// MATMUL on NeuronCore v4, which adds an output type and flags.
    MatmulV4: 16 src Pattern(3), 32 in_dtype Enum(Dt), 33 fp32_mode Enum(Fp32),
        34 transpose Unsigned(1, 1), 35 perf Enum(Perf), 36 quant_offset Unsigned(2, 1),
        38 rows Unsigned(1, 1), 39 cols Unsigned(1, 1), 40 out_dtype Enum(Dt), 42 flags Hex(1),
        43 accumulate Enum(Acc), 44 row_group Unsigned(1, 1), 45 col_group Unsigned(1, 1),
        46 xbus_sel Unsigned(1, 1), 47 zero_region Unsigned(1, 1), 48 dst Pattern(3);
    /// A trigger on Inf1, whose header is four bytes shorter.
    Inf1DmaTrigger: 8 queue_name Name(32), 40 use_raw_count Unsigned(4, 1),
        44 block_id Unsigned(4, 1);
    /// A copy on Inf1.
    Inf1Copy: 8 dtype Enum(Dt), 12 src FlatPattern(4), 32 dst FlatPattern(4),
        52 channels Unsigned(1, 1);
}
