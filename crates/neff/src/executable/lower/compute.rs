//! The instructions of the compute engines.

use smallvec::SmallVec;

use super::super::operand::Operand;
use super::super::step::{
    Compute, Kept, Kernel, Lowered, Ramp, Source, Stage, Stages, Tile, unsupported,
};
use super::super::strided::Dimension;
use super::require;
use crate::isa::Typed::{self, *};
use crate::isa::enums::*;
use crate::isa::layouts::{self, Activate, TensorReduce, TensorScalar, TensorTensor};
use crate::isa::value::Pattern;

/// The operands of an instruction, as they are gathered.
struct Operands {
    channels: usize,
    sources: SmallVec<[Source; 3]>,
    destination: Option<Operand>,
}

fn on(channels: u8) -> Operands {
    Operands { channels: channels.into(), sources: SmallVec::new(), destination: None }
}

impl Operands {
    fn reads(mut self, pattern: Pattern, dtype: Dt) -> Lowered<Self> {
        self.sources.push(Source::Tensor(Operand::new(pattern, dtype, self.channels)?));
        Ok(self)
    }

    /// A pointer is a whole address, with a first partition of its own.
    fn scalar(mut self, from: ImmSrc, bits: impl Into<u64>, dtype: Dt) -> Lowered<Self> {
        let bits = bits.into();
        self.sources.push(match from {
            ImmSrc::inline => Source::Constant { dtype, bits },
            ImmSrc::pointer => {
                Source::Scalars(Operand::new(Pattern::at(bits as u32), dtype, self.channels)?)
            }
            _ => return unsupported!("a scalar from a register"),
        });
        Ok(self)
    }

    fn writes(self, pattern: Pattern, dtype: Dt) -> Lowered<Self> {
        let channels = self.channels;
        self.writes_channels(pattern, dtype, channels)
    }

    fn writes_channels(self, pattern: Pattern, dtype: Dt, channels: usize) -> Lowered<Self> {
        Ok(Self { destination: Some(Operand::new(pattern, dtype, channels)?), ..self })
    }

    fn by(self, kernel: Kernel) -> Compute {
        self.by_known(|| Ok(kernel))
    }

    fn by_known(self, kernel: impl FnOnce() -> Lowered<Kernel>) -> Compute {
        Compute { sources: self.sources, destination: self.destination, kernel: kernel() }
    }

    /// Its operands are enough for a proof.
    fn by_unknown(self) -> Compute {
        self.by_known(|| unsupported!("this instruction"))
    }
}

/// For the many layouts with one source and one destination.
macro_rules! unary {
    ($it:ident) => {
        on($it.channels).reads($it.src, $it.in_dtype)?.writes($it.dst, $it.out_dtype)?
    };
}

pub fn lower(instruction: Typed<'_>) -> Lowered<Compute> {
    Ok(match instruction {
        LDWEIGHTS(it) => on(it.rows).reads(it.src, it.in_dtype)?.by_known(|| {
            require!(it.perf, Perf::none);
            tile(it.col_group, it.cols, it.fp32_mode, it.transpose).map(Kernel::LoadWeights)
        }),
        MATMUL(it) => matmul(&it)?,
        ACTIVATE(it) => activate(&it)?,
        ACTIVATION_READ_ACCUMULATOR(it) => on(it.channels)
            .writes(it.dst, it.dtype)?
            .by(Kernel::ReadAccumulator { negates: it.negated != 0 }),

        TENSOR_TENSOR_ARITH_OP(it) | TENSOR_TENSOR_MULT_BF16(it) => {
            binary(&it)?.by_known(|| arithmetic([forward(it.op)].into_iter().collect()))
        }
        TENSOR_TENSOR_BITVEC_OP(it) => {
            binary(&it)?.by(Kernel::Integers([forward(it.op)].into_iter().collect()))
        }
        TENSOR_SCALAR_ARITH_OP(it) => {
            // Its scalars are floats even where its tensors are not.
            let (operands, stages) = tensor_scalar(&it, Dt::fp32)?;
            operands.by_known(|| {
                require!(it.accumulator, Accum::idle);
                arithmetic(stages)
            })
        }
        TENSOR_SCALAR_BITVEC_OP(it) => {
            let (operands, stages) = tensor_scalar(&it, it.in_dtype)?;
            operands.by_known(|| {
                require!(it.accumulator, Accum::idle);
                Ok(Kernel::Integers(stages))
            })
        }
        TENSOR_SCALAR_ADDR(it) => {
            let (from, to) = it.in_out_dtypes;
            let operands = on(it.channels).reads(it.src, from)?.writes(it.dst, to)?;
            let first = (it.op0, it.imm0_src, it.imm0, it.imm_dtypes.0);
            let second = (it.op1, it.imm1_src, it.imm1, it.imm_dtypes.1);
            let (operands, stages) = with_scalars(operands, [first, second], it.reverse)?;
            operands.by(Kernel::Integers(stages))
        }
        CAST(it) => unary!(it).by(floats(Stages::new(), None)),
        RECIPROCAL(it) => unary!(it).by(floats(Stages::new(), Some(Func::reciprocal))),

        TENSOR_REDUCE_ARITH_OP(it) | TENSOR_REDUCE_ADD_BF16(it) => {
            unary!(it).by_known(|| reduce(&it))
        }
        POOL(it) => unary!(it).by_known(|| {
            require!(it.func, PoolFunc::max | PoolFunc::average);
            let (op, scale) =
                if it.func == PoolFunc::max { (Alu::MAX, 1.0) } else { (Alu::ADD, it.scale) };
            Ok(Kernel::ReduceFloats { op, group: group(it.src, it.dim)?, scale })
        }),
        CROSS_LANE_REDUCE_ARITH(it) => {
            let operands = on(it.channels).reads(it.src, it.in_dtype)?;
            operands.writes_channels(it.dst, it.out_dtype, 1)?.by_known(|| {
                require!(it.op, Reduce::add);
                require!(it.axis, Axis::partitions);
                Ok(Kernel::ReduceChannels(Alu::ADD))
            })
        }

        COPY(it) => unary!(it).by(Kernel::Copy),
        MEMSET(it) => {
            let operands = on(it.channels).scalar(ImmSrc::inline, it.value, it.dtype)?;
            operands.writes(it.dst, it.dtype)?.by(Kernel::Copy)
        }
        COPY_PREDICATED(it) => binary(&it)?.by(Kernel::Select { where_zero: false }),
        COPY_PREDICATED_SCALAR(it) => on(it.channels)
            .reads(it.pred, it.pred_dtype)?
            .scalar(it.imm_src, it.imm, it.in_dtype)?
            .writes(it.dst, it.out_dtype)?
            .by(Kernel::Select { where_zero: it.reversed != 0 }),
        IOTA(it) => {
            let ramp = ramp(it.base, it.channel_multiplier, it.num, it.step);
            on(it.channels).writes(it.dst, it.out_dtype)?.by(Kernel::Iota(ramp))
        }
        TENSOR_SCALAR_AFFINE_SELECT(it) => {
            let ramp = ramp(it.mask_base, it.channel_multiplier, it.mask_num, it.mask_step);
            let (from, to) = it.in_out_dtypes;
            on(it.channels).reads(it.src, from)?.writes(it.dst, to)?.by_known(|| {
                require!(it.compare, Affine::gt | Affine::ge | Affine::eq | Affine::ne);
                Ok(Kernel::AffineSelect { ramp, compare: it.compare, fill: it.fill_reg })
            })
        }

        MAX8(it) => unary!(it).by(Kernel::Largest8),
        MATCH_VALUE_LOAD(it) => {
            on(it.channels).reads(it.src, it.dtype)?.by(Kernel::Keep(Kept::Matches))
        }
        FIND_INDEX8(it) => unary!(it).by(Kernel::FindMatches),
        MATCH_REPLACE8(it) => unary!(it).by(Kernel::ReplaceMatches(it.immediate)),
        POOL_BUFFER_LOAD(it) => on(it.channels)
            .reads(it.src, it.in_dtype)?
            .by(Kernel::Keep(Kept::Table { first_index: it.start_index })),
        GATHER(it) => {
            unary!(it).by(Kernel::Gather { miss: (it.skip_on_miss == 0).then_some(it.immediate) })
        }

        BATCH_NORM_STATS2(it) => unary!(it).by(Kernel::Statistics),
        BATCH_NORM_AGGREGATE(it) => unary!(it).by(Kernel::Aggregate),
        BATCH_NORM_GRAD_ACCUMULATE(it) => on(it.channels)
            .reads(it.src0, it.in0_in1_dtypes.0)?
            .reads(it.src1, it.in0_in1_dtypes.1)?
            .scalar(ImmSrc::pointer, it.imm0, it.imm_dtype)?
            .scalar(ImmSrc::pointer, it.imm1, it.imm_dtype)?
            .writes(it.dst, it.out_dtype)?
            .by(Kernel::GradientSums),
        BATCH_NORM_PARAM_LOAD(it) => on(it.channels)
            .reads(it.src, it.dtype)?
            .scalar(it.imm0_src, it.imm0, it.dtype)?
            .scalar(ImmSrc::inline, it.imm1, Dt::fp32)?
            .by(Kernel::Keep(Kept::Parameters)),
        BATCH_NORM_BACK_PROP(it) => binary(&it)?.by(Kernel::BackPropagate),

        PSEUDO_RANGE_CHECK(it) => on(it.channels)
            .reads(it.src, it.in_out_dtypes.0)?
            .scalar(it.min_src, it.min_address, it.min_size_dtypes.0)?
            .scalar(it.size_src, it.size_bytes, it.min_size_dtypes.1)?
            .writes(it.dst, it.in_out_dtypes.1)?
            .by(Kernel::RangeCheck),
        other => operands_alone(other)?.by_unknown(),
    })
}

/// Instructions whose layout is known, and whose results no known file confirms.
fn operands_alone(instruction: Typed<'_>) -> Lowered<Operands> {
    Ok(match instruction {
        RNG(it) => on(it.channels).writes(it.dst, it.dtype)?,
        DVE_READ_ACCUMULATOR(it) => on(it.channels).writes(it.dst, it.dtype)?,
        CAST_PREDICATED(it) => binary(&it)?,
        TENSOR_REDUCE_BITVEC_OP(it)
        | TENSOR_CUMULATIVE_ARITH_OP(it)
        | TENSOR_CUMULATIVE_BITVEC_OP(it) => unary!(it),
        TENSOR_SCALAR_CACHE_REDUCE(it) | TENSOR_SCALAR_CACHE_CUMULATIVE(it) => {
            tensor_scalar(&it, Dt::fp32)?.0
        }
        SCALAR_TENSOR_TENSOR_ARITH(it)
        | SCALAR_TENSOR_TENSOR_BITVEC(it)
        | TENSOR_TENSOR_SCAN_ARITH(it) => on(it.channels)
            .reads(it.src0, it.in0_in1_dtypes.0)?
            .reads(it.src1, it.in0_in1_dtypes.1)?
            .scalar(it.imm0_src, it.imm0, it.imm0_dtype)?
            .writes(it.dst, it.out_dtype)?,
        _ => return unsupported!("this instruction"),
    })
}

fn tile(groups: u8, columns: u8, part: Fp32, transpose: u8) -> Lowered<Tile> {
    // Each bit of the mask is 32 columns of the array.
    let first_column = if groups == 0 { 0 } else { 32 * groups.trailing_zeros() as usize };
    match (first_column + usize::from(columns), transpose, part.0) {
        (..=128, 0 | 1, 0..=3) => {
            Ok(Tile { first_column, columns: columns.into(), part, transposes: transpose == 1 })
        }
        (end @ 129.., ..) => unsupported!("a tile that ends at column {end} of 128"),
        _ => unsupported!("transpose={transpose} with fp32_mode={part}"),
    }
}

fn matmul(it: &layouts::Matmul<'_>) -> Lowered<Compute> {
    let dtype = match it.in_dtype {
        dtype if it.transpose != 0 => dtype,
        Dt::uint8 => Dt::int32,
        _ => Dt::fp32,
    };
    let operands = on(it.rows).reads(it.src, it.in_dtype)?;
    Ok(operands.writes_channels(it.dst, dtype, it.cols.into())?.by_known(|| {
        require!(it.perf, Perf::none);
        require!(it.zero_region, 0);
        require!(it.quant_offset, 0);
        require!(it.accumulate, Acc::none | Acc::start | Acc::end | Acc::start_and_end);
        require!(it.in_dtype, Dt::fp32 | Dt::bfloat16 | Dt::fp16 | Dt::uint8 | Dt(13..));
        let tile = tile(it.col_group, it.cols, it.fp32_mode, it.transpose)?;
        Ok(Kernel::Matmul { tile, starts: it.accumulate.0 & Acc::start.0 != 0 })
    }))
}

fn activate(it: &Activate<'_>) -> Lowered<Compute> {
    let (dtype, bias_dtype) = it.in_bias_dtypes;
    let operands = on(it.channels).reads(it.src, dtype)?.writes(it.dst, it.out_dtype)?;
    let scales = (it.scale_src, it.scale) != (ImmSrc::inline, 1.0_f32.to_bits());
    let scale = (if scales { Alu::MULT } else { Alu::BYPASS }, it.scale_src, it.scale, Dt::fp32);
    let bias = match it.bias_src {
        // Old compilers leave the field of a copy at 0, which otherwise means a pointer.
        BiasSrc::pointer if it.func != Func::copy => {
            (Alu::ADD, ImmSrc::pointer, it.bias, bias_dtype)
        }
        BiasSrc::pointer | BiasSrc::inline => {
            (if it.bias == 0 { Alu::BYPASS } else { Alu::ADD }, ImmSrc::inline, it.bias, Dt::fp32)
        }
        _ => return unsupported!("a bias from a register"),
    };
    let (operands, stages) = with_scalars(operands, [scale, bias], Rev::none)?;
    Ok(operands.by_known(|| {
        require!(it.accumulator, Accum(0..=3));
        let [zeroes, accumulates] =
            [Accum::zero, Accum::accumulate].map(|bit| it.accumulator.0 & bit.0 != 0);
        Ok(Kernel::Floats { stages, function: Some(it.func), zeroes, accumulates })
    }))
}

fn binary(it: &TensorTensor<'_>) -> Lowered<Operands> {
    let (left, right) = it.in0_in1_dtypes;
    on(it.channels).reads(it.src0, left)?.reads(it.src1, right)?.writes(it.dst, it.out_dtype)
}

fn tensor_scalar(it: &TensorScalar<'_>, dtype: Dt) -> Lowered<(Operands, Stages)> {
    let scalars = [(it.op0, it.imm0_src, it.imm0, dtype), (it.op1, it.imm1_src, it.imm1, dtype)];
    with_scalars(unary!(it), scalars, it.reverse)
}

fn with_scalars(
    mut operands: Operands,
    scalars: [(Alu, ImmSrc, impl Into<u64>, Dt); 2],
    reverse: Rev,
) -> Lowered<(Operands, Stages)> {
    let mut stages = Stages::new();
    for (bit, (op, from, bits, dtype)) in [Rev::first, Rev::second].into_iter().zip(scalars) {
        if op != Alu::BYPASS {
            operands = operands.scalar(from, bits, dtype)?;
            stages.push(Stage { op, is_reversed: reverse.0 & bit.0 != 0 });
        }
    }
    Ok((operands, stages))
}

fn forward(op: Alu) -> Stage {
    Stage { op, is_reversed: false }
}

fn is_on_integers(op: Alu) -> bool {
    op.0 >= Alu::ADD_INT.0
}

fn floats(stages: Stages, function: Option<Func>) -> Kernel {
    Kernel::Floats { stages, function, zeroes: false, accumulates: false }
}

/// Arithmetic is in fp32, on integers too, unless its operator says otherwise.
fn arithmetic(stages: Stages) -> Lowered<Kernel> {
    match stages.iter().filter(|stage| is_on_integers(stage.op)).count() {
        0 => Ok(floats(stages, None)),
        count if count == stages.len() => Ok(Kernel::Integers(stages)),
        _ => unsupported!("an integer operator beside a float one"),
    }
}

fn reduce(it: &TensorReduce<'_>) -> Lowered<Kernel> {
    let (op, group) = (it.op, group(it.src, it.op_dim)?);
    if is_on_integers(op) {
        require!(it.negated, 0);
        return Ok(Kernel::ReduceIntegers { op, group });
    }
    Ok(Kernel::ReduceFloats { op, group, scale: if it.negated == 0 { 1.0 } else { -1.0 } })
}

/// The elements in the dimensions that are reduced.
fn group(pattern: Pattern, dimensions: Dim) -> Lowered<u64> {
    match usize::from(dimensions.0) {
        last @ 2..=5 => {
            Ok(pattern.dimensions[..last - 1].iter().map(|it| it.0.max(1) as u64).product())
        }
        _ => unsupported!("a reduction over the dimensions {dimensions}"),
    }
}

fn ramp(base: i32, per_channel: i32, counts: [u16; 4], steps: [i16; 4]) -> Ramp {
    let dimensions = std::array::from_fn(|at| Dimension::from((counts[at].max(1), steps[at])));
    Ramp { base, per_channel, dimensions }
}
