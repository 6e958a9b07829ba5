//! What the registers mean on a U55 or U65.

use super::registers::{IFM, IFM2, MapRegisters, OFM, Registers};
use super::{SHRAM_BANK_BYTES, TABLE_AREA_BYTES, first_of, no_command};
use crate::command::Command;
use crate::command::Opcode::{self, *};
use crate::command::field;
use crate::stream::operation::{
    self as op, Arrangement, Compute, Function, Kind, Operator, Output, Packing, Rounding, Scale,
    Scaling, Start, Tiling, Transfer, Weights, Work,
};
use crate::stream::{Cause, Element, FeatureMap, Memory, Shape, Span, Storage};

const TABLE_SLOT_BYTES: i64 = 256;
const UNSCALED: (Scale, Rounding) = (Scale::UNIT, Rounding::Natural);

pub fn apply(registers: &mut Registers, command: Command) -> Result<Option<Work>, Cause> {
    let opcode = Opcode::from_code(command.code).ok_or_else(|| no_command(command))?;
    registers.set(command);
    let reader = U55(registers);
    let mode = |field| registers.mode(opcode, field);
    let (kind, mode) = match opcode {
        DmaStart => return Ok(Some(Work::Dma(reader.transfer()?.into()))),
        Conv | Depthwise => (Kind::Convolution(reader.weights(opcode == Depthwise)?), ""),
        Opcode::Pool => (Kind::Pool(reader.pool()?), mode(field::POOL_MODE)?),
        Opcode::Elementwise => {
            (Kind::Elementwise(reader.elementwise()?), mode(field::ELEMENTWISE_MODE)?)
        }
        _ => return Ok(None),
    };
    Ok(Some(Work::Compute(reader.compute(kind, mode)?.into())))
}

struct U55<'a>(&'a Registers);

impl U55<'_> {
    fn transfer(&self) -> Result<Transfer, Cause> {
        let Self(registers) = self;
        let side = |region: Opcode, base: Opcode| {
            let memory = if registers.is_set(region, field::DMA_DIMENSIONS) {
                return Err(Cause::Unsupported("2-D or 3-D DMA".into()));
            } else if registers.is_set(region, field::INTERNAL) {
                Memory::Shram
            } else {
                Memory::Region(registers.region(region)?)
            };
            Ok(registers.span(memory, base, registers.get(DmaLen, field::WIDE)))
        };
        Ok(Transfer::plain(side(DmaSrcRegion, DmaSrc)?, side(DmaDstRegion, DmaDst)?))
    }

    fn compute(&self, kind: Kind, mode: &'static str) -> Result<Compute, Cause> {
        let Self(registers) = self;
        let shape = registers.ofm_shape();
        let window = registers.window(&kind)?;
        let mut ofm = registers.tiled_map(&OFM, shape)?;
        let ifm = self.input(&IFM, registers.ifm_shape(&kind, &window)?)?;
        let output = self.output(&kind, ofm.element)?;
        // Vela's older core leaves junk in the zero point and the limits of a 32-bit output.
        if output.index.bytes == 4 {
            ofm.zero_point = 0;
        }
        let banks = [IfmIbEnd, AbStart, Ifm2IbStart].map(|bank| registers.value(bank) as u64);
        let buffer_bytes = banks.into_iter().fold(0, u64::max) * SHRAM_BANK_BYTES;
        let compute = Compute {
            ifm2: self.second_operand(&kind)?,
            start: Start::Zero,
            arrangement: Arrangement::PLAIN,
            buffers: Some(Span::new(Memory::Shram, 0, buffer_bytes)),
            unconfirmed: None,
            tiling: self.tiling(&kind, &ifm),
            kind,
            mode,
            shape,
            ifm,
            ofm,
            window,
            output,
        };
        Ok(Compute { unconfirmed: self.unconfirmed(&compute)?, ..compute })
    }

    fn micro_block(&self) -> Shape {
        Shape::from_sides(match self.0.npu.macs() {
            32 => [1, 1, 4],
            64 => [1, 1, 8],
            128 => [1, 2, 8],
            _ => [2, 2, 8],
        })
    }

    fn tiling(&self, kind: &Kind, ifm: &FeatureMap) -> Tiling {
        Tiling {
            block: self.0.block(),
            micro_block: self.micro_block(),
            slice_depth: if kind.is_part_kernel() || ifm.element.bytes == 2 { 16 } else { 32 },
            overlap: self.0.value(Blockdep) & 3,
            has_wide_sums: self.0.value(AccFormat) == 1,
        }
    }

    /// A 32-bit input has no zero point, whatever its register holds.
    fn input(&self, registers: &MapRegisters, shape: Shape) -> Result<FeatureMap, Cause> {
        let map = self.0.tiled_map(registers, shape)?;
        Ok(if map.element.bytes == 4 { FeatureMap { zero_point: 0, ..map } } else { map })
    }

    fn unconfirmed(&self, compute: &Compute) -> Result<Option<&'static str>, Cause> {
        let Self(registers) = self;
        let Compute { kind, ifm, ofm, output, .. } = compute;
        let is_float = registers.choose(AccFormat, field::PARAMETER, &[false, false, true])?;
        let is_global = registers.is_set(OfmPrecision, field::GLOBAL_SCALE);
        let is_wide = ifm.element.bytes == 4;
        let is_convolution = matches!(kind, Kind::Convolution(_));
        let is_sum = matches!(
            kind,
            Kind::Elementwise(op::Elementwise { operator: Operator::Add | Operator::Sub, .. })
        );
        let has_table = output.function.table().is_some();
        let index = output.index;
        Ok(first_of([
            (is_float && kind.has_window(), "float16 accumulation"),
            (
                matches!(output.function, Function::Tanh(_) | Function::Sigmoid(_))
                    && ofm.element != Element::INT16,
                "built-in tanh or sigmoid other than in int16",
            ),
            (
                has_table && index.bytes == 1 && ofm.element.bytes == 2,
                "a 16-bit table with an 8-bit index",
            ),
            (
                has_table && index.bytes > 1 && [index, ofm.element] != [Element::INT16; 2],
                "an interpolated table other than in int16",
            ),
            (is_convolution && is_global, "convolution with a global scale"),
            (
                is_convolution && registers.is_set(KernelStride, field::SMALL_SUBKERNELS),
                "4x4 kernel decomposition",
            ),
            (
                is_wide && matches!(kind, Kind::Pool(pool) if *pool != op::Pool::ReduceSum),
                "pooling of 32-bit input",
            ),
            (
                matches!(kind, Kind::Pool(op::Pool::Sum)) && !is_global,
                "an average with per-channel scales",
            ),
            (
                is_sum && is_wide && registers.is_set(IfmPrecision, field::OPERAND_SCALING),
                "operand scaling of 32-bit input",
            ),
        ]))
    }

    /// With padding the divisor of an average varies, so the hardware divides. Otherwise the scale does.
    fn pool(&self) -> Result<op::Pool, Cause> {
        use op::Pool::{Average, Max, ReduceSum, Sum};
        let is_padded = self.0.window(&Kind::Pool(Sum))?.is_padded();
        self.0.choose(
            Opcode::Pool,
            field::PARAMETER,
            &[Max, if is_padded { Average } else { Sum }, ReduceSum],
        )
    }

    /// One for each core in use.
    fn streams(&self, region: Opcode, streams: [[Opcode; 2]; 2]) -> Result<Vec<Span>, Cause> {
        let cores =
            self.0.choose(ParallelMode, field::PARAMETER, &[1, 2][..self.0.npu.decoders()])?;
        streams[..cores].iter().map(|&stream| self.0.stream(region, stream)).collect()
    }

    fn weights(&self, depthwise: bool) -> Result<Weights, Cause> {
        let Self(registers) = self;
        Ok(Weights {
            depthwise,
            part_kernel: registers.is_set(KernelStride, field::PART_KERNEL) && !depthwise,
            block_depth: registers.size(OfmBlkDepthM1),
            micro_block_depth: self.micro_block().depth,
            packing: Packing::U55,
            streams: self.streams(
                WeightRegion,
                [[WeightBase, WeightLength], [Weight1Base, Weight1Length]],
            )?,
        })
    }

    fn scale(&self, register: Opcode) -> Scale {
        let [multiplier, shift] =
            [field::MULTIPLIER, field::SHIFT].map(|field| self.0.get(register, field) as u32);
        Scale { multiplier, shift }
    }

    fn global_scale(&self) -> Scale {
        if self.0.is_set(OfmPrecision, field::GLOBAL_SCALE) {
            self.scale(OfmScale)
        } else {
            Scale::UNIT
        }
    }

    /// With 32-bit inputs an elementwise operation has no multiplier to spare, and only shifts.
    fn elementwise_scale(&self) -> Result<Scale, Cause> {
        let scale = self.global_scale();
        let is_wide = self.0.element(&IFM)?.bytes == 4;
        Ok(if is_wide { Scale { multiplier: 1, ..scale } } else { scale })
    }

    fn rounding(&self, register: Opcode, headroom: u32) -> Result<Rounding, Cause> {
        let choices = [Rounding::Double(headroom), Rounding::Truncate, Rounding::Natural];
        self.0.choose(register, field::ROUNDING, &choices)
    }

    fn elementwise(&self) -> Result<op::Elementwise, Cause> {
        use Operator::*;
        let Self(registers) = self;
        let operators =
            [Mul, Add, Sub, Min, Max, LeakyRelu, Abs, LeadingZeros, ShiftRight, ShiftLeft];
        let operator = registers.choose(Opcode::Elementwise, field::PARAMETER, &operators)?;
        let common = self.common_scale()?;
        let scales = match operator {
            Add | Sub if registers.element(&IFM)?.bytes < 4 => common,
            LeakyRelu => [UNSCALED, (self.elementwise_scale()?, self.rounding(OfmPrecision, 0)?)],
            _ => [UNSCALED; 2],
        };
        let swapped = !operator.is_unary() && registers.is_set(Ifm2Broadcast, field::SWAPPED);
        Ok(op::Elementwise { operator, swapped, scales })
    }

    /// How ADD and SUB bring their operands to one scale.
    fn common_scale(&self) -> Result<[(Scale, Rounding); 2], Cause> {
        let Self(registers) = self;
        let times = |multiplier| (Scale { multiplier, shift: 0 }, Rounding::Natural);
        let sides = [None, Some(0), Some(1)];
        let Some(side) = registers.choose(IfmPrecision, field::OPERAND_SCALING, &sides)? else {
            return Ok([OpaScale, OpbScale]
                .map(|register| times(registers.get(register, field::SHORT_MULTIPLIER) as u32)));
        };
        // TensorFlow Lite's headroom. The operand with the larger scale gets half of it.
        let headroom = if registers.element(&IFM)?.bytes == 1 { 20 } else { 15 };
        let mut scales = [times(1 << (headroom - 1)); 2];
        scales[side] = (self.scale(OpaScale), self.rounding(IfmPrecision, headroom)?);
        Ok(scales)
    }

    fn second_operand(&self, kind: &Kind) -> Result<Option<FeatureMap>, Cause> {
        let Self(registers) = self;
        if !matches!(kind, Kind::Elementwise(elementwise) if !elementwise.operator.is_unary()) {
            return Ok(None);
        } else if !registers.is_set(Ifm2Broadcast, field::IS_SCALAR) {
            return self.input(&IFM2, registers.broadcast_shape(Ifm2Broadcast)).map(Some);
        }
        let value = registers.element(&IFM2)?.extend(registers.value(Ifm2Scalar) as u64);
        registers.feature_map(&IFM2, Shape::from_sides([1; 3]), Storage::Scalar(value)).map(Some)
    }

    fn scaling(&self, kind: &Kind) -> Result<Scaling, Cause> {
        use Operator::{Abs, Add, Mul, Sub};
        Ok(match kind {
            Kind::Convolution(_) => Scaling::PerChannel {
                streams: self
                    .streams(ScaleRegion, [[ScaleBase, ScaleLength], [Scale1Base, Scale1Length]])?,
                bias_bytes: 5,
                multiplier_bytes: 4,
            },
            // Unlike an elementwise operation, a sum keeps its multiplier on 32-bit input.
            Kind::Pool(op::Pool::Sum | op::Pool::ReduceSum) => Scaling::Global(self.global_scale()),
            Kind::Elementwise(op::Elementwise { operator: Mul | Add | Sub | Abs, .. }) => {
                Scaling::Global(self.elementwise_scale()?)
            }
            _ => Scaling::Global(Scale::UNIT),
        })
    }

    fn output(&self, kind: &Kind, element: Element) -> Result<Output, Cause> {
        let Self(registers) = self;
        let index = match registers.get(Activation, field::FORCED_RANGE) {
            0 => element,
            2 => Element::UINT8,
            3 => Element::INT8,
            5 => Element::INT16,
            _ => return Err(registers.undefined(Activation)),
        };
        let function = match registers.get(Activation, field::FUNCTION) as i64 {
            0 => Function::None,
            3 => Function::Tanh(None),
            4 => Function::Sigmoid(None),
            slot @ 16..24 => {
                // Tables live in the last two banks.
                let area = registers.npu.shram_bytes() as i64 - TABLE_AREA_BYTES as i64;
                let bytes =
                    if index.bytes == 1 { 256 * element.bytes as u64 } else { TABLE_AREA_BYTES };
                Function::Table(Span::new(
                    Memory::Shram,
                    area + (slot - 16) * TABLE_SLOT_BYTES,
                    bytes,
                ))
            }
            _ => return Err(registers.undefined(Activation)),
        };
        let limits = if index.bytes == 4 { index.range() } else { registers.limits(index) };
        let scaling = self.scaling(kind)?;
        let rounding = self.rounding(OfmPrecision, 0)?;
        Ok(Output { scaling, rounding, index, limits: Some(limits), function })
    }
}
