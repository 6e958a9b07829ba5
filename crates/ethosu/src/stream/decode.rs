//! Tracks the registers through a stream, and reads each operation off them.

use super::feature_map::BRICK;
use super::operation::{
    self as op, Compute, Function, Kind, OperandScaling, Operation, Operator, Output, Rounding,
    Scale, Second, Upscale, Weights, Window, Work,
};
use super::{Cause, Element, Fault, FeatureMap, Memory, Shape, Span};
use crate::command::Opcode::{self, *};
use crate::command::field::{self, Field};
use crate::command::{self, Command, CutShort};
use crate::{Accelerator, Product};

const SHRAM_BANK_BYTES: i64 = 1024;
/// Lookup tables live in the last two banks.
const TABLE_AREA_BYTES: i64 = 2 * SHRAM_BANK_BYTES;
const TABLE_SLOT_BYTES: i64 = 256;

/// The operations up to the first STOP, and a fault for each command that makes no sense.
///
/// Registers start at zero, as after a reset.
pub fn operations(
    stream: &[u8],
    npu: Accelerator,
) -> impl Iterator<Item = Result<Operation, Fault>> {
    let product =
        npu.target().map(|target| target.product).filter(|&product| product != Product::U85);
    let unsupported =
        product.is_none().then(|| Cause::Unsupported(format!("the command set of {npu}")).at(0));
    let mut registers = Registers {
        values: vec![0; Opcode::ALL.len()],
        npu,
        is_u65: product == Some(Product::U65),
    };

    let commands = command::commands(if product.is_some() { stream } else { &[] });
    let commands =
        commands.take_while(|command| !command.is_ok_and(|command| command.opcode() == Some(Stop)));
    unsupported.map(Err).into_iter().chain(commands.filter_map(move |command| match command {
        Ok(command @ Command { offset, .. }) => {
            let work = registers.apply(command).map_err(|cause| cause.at(offset)).transpose()?;
            Some(work.map(|work| Operation { offset, work }))
        }
        Err(CutShort(offset)) => {
            Some(Err(Cause::Undefined("the stream ends inside this command".into()).at(offset)))
        }
    }))
}

impl Accelerator {
    pub(crate) fn cores(self) -> usize {
        if self.macs() == 512 { 2 } else { 1 }
    }

    /// Each core has SHRAM of its own; a DMA transfer writes to all alike.
    pub(crate) fn shram_bytes(self) -> i64 {
        i64::from(self.config >> 8 & 0xFF) * SHRAM_BANK_BYTES / self.cores() as i64
    }
}

/// The registers of one feature map.
struct MapRegisters {
    region: Opcode,
    precision: (Opcode, Field),
    zero_point: Opcode,
    bases: [Opcode; 4],
    splits: [Opcode; 3],
    strides: [Opcode; 3],
}

const IFM: MapRegisters = MapRegisters {
    region: IfmRegion,
    precision: (IfmPrecision, field::IFM_WIDTH),
    zero_point: IfmZeroPoint,
    bases: [IfmBase0, IfmBase1, IfmBase2, IfmBase3],
    splits: [IfmWidth0M1, IfmHeight0M1, IfmHeight1M1],
    strides: [IfmStrideX, IfmStrideY, IfmStrideC],
};
const IFM2: MapRegisters = MapRegisters {
    region: Ifm2Region,
    precision: (Ifm2Precision, field::IFM_WIDTH),
    zero_point: Ifm2ZeroPoint,
    bases: [Ifm2Base0, Ifm2Base1, Ifm2Base2, Ifm2Base3],
    splits: [Ifm2Width0M1, Ifm2Height0M1, Ifm2Height1M1],
    strides: [Ifm2StrideX, Ifm2StrideY, Ifm2StrideC],
};
const OFM: MapRegisters = MapRegisters {
    region: OfmRegion,
    precision: (OfmPrecision, field::OFM_WIDTH),
    zero_point: OfmZeroPoint,
    bases: [OfmBase0, OfmBase1, OfmBase2, OfmBase3],
    splits: [OfmWidth0M1, OfmHeight0M1, OfmHeight1M1],
    strides: [OfmStrideX, OfmStrideY, OfmStrideC],
};

struct Registers {
    /// The last operand of each opcode.
    values: Vec<u64>,
    npu: Accelerator,
    is_u65: bool,
}

impl Registers {
    fn apply(&mut self, command: Command) -> Result<Option<Work>, Cause> {
        let opcode = command
            .opcode()
            .ok_or_else(|| Cause::Undefined(format!("{:#06x} is no command", command.code)))?;
        self.values[opcode as usize] = command.operand();
        let kind = match opcode {
            DmaStart => return self.dma().map(Some),
            Conv | Depthwise => Kind::Convolution(self.weights(opcode == Depthwise)?),
            Opcode::Pool => {
                use op::Pool::{Average, Max, ReduceSum};
                Kind::Pool(self.choose(opcode, field::PARAMETER, &[Max, Average, ReduceSum])?)
            }
            Opcode::Elementwise => Kind::Elementwise(self.elementwise()?),
            _ => return Ok(None),
        };
        Ok(Some(Work::Compute(self.compute(kind)?.into())))
    }

    fn get(&self, register: Opcode, field: Field) -> u64 {
        field.of(self.values[register as usize])
    }

    fn is_set(&self, register: Opcode, field: Field) -> bool {
        self.get(register, field) != 0
    }

    fn value(&self, register: Opcode) -> usize {
        self.get(register, field::PARAMETER) as usize
    }

    /// The value of a register that holds one less.
    fn size(&self, register: Opcode) -> usize {
        self.value(register) + 1
    }

    fn choose<T: Copy>(&self, register: Opcode, field: Field, choices: &[T]) -> Result<T, Cause> {
        choices
            .get(self.get(register, field) as usize)
            .copied()
            .ok_or_else(|| self.undefined(register))
    }

    fn undefined(&self, register: Opcode) -> Cause {
        Cause::Undefined(format!(
            "{} has the undefined value {:#x}",
            register.name(),
            self.value(register)
        ))
    }

    fn region(&self, register: Opcode) -> Result<u8, Cause> {
        // A selector with stray bits is refused rather than masked: the proof must not guess.
        u8::try_from(self.value(register))
            .ok()
            .filter(|&region| region < 8)
            .ok_or_else(|| self.undefined(register))
    }

    fn span(&self, memory: Memory, base: Opcode, length: u64) -> Span {
        let start = self.get(base, field::WIDE).cast_signed();
        Span { memory, start, end: start + length.cast_signed() }
    }

    fn dma(&self) -> Result<Work, Cause> {
        let side = |region, base| {
            if self.is_set(region, field::DMA_DIMENSIONS) {
                return Err(Cause::Unsupported("2-D or 3-D DMA".into()));
            }
            let memory = if self.is_set(region, field::INTERNAL) {
                Memory::Shram
            } else {
                Memory::Region(self.region(region)?)
            };
            Ok(self.span(memory, base, self.get(DmaLen, field::WIDE)))
        };
        Ok(Work::Dma { from: side(DmaSrcRegion, DmaSrc)?, to: side(DmaDstRegion, DmaDst)? })
    }

    fn ofm_shape(&self) -> Shape {
        Shape {
            height: self.size(OfmHeightM1),
            width: self.size(OfmWidthM1),
            depth: self.size(OfmDepthM1),
        }
    }

    fn element(&self, map: &MapRegisters) -> Result<Element, Cause> {
        let (precision, width) = map.precision;
        Ok(Element {
            signed: self.is_set(precision, field::IS_SIGNED),
            bytes: self.choose(precision, width, &[1, 2, 4])?,
        })
    }

    fn feature_map(&self, map: &MapRegisters, shape: Shape) -> Result<FeatureMap, Cause> {
        let element = self.element(map)?;
        let bricks = self.choose(map.precision.0, field::LAYOUT, &[false, true])?;
        // Addresses wrap at the bus's width, which is how a stride can be negative.
        let address = if self.is_u65 { field::WIDE } else { field::WORD };
        let [stride_x, stride_y, stride_c] =
            map.strides.map(|stride| address.signed(self.values[stride as usize]));
        let [split_x, upper_left, upper_right] = map.splits.map(|split| self.size(split));
        Ok(FeatureMap {
            region: self.region(map.region)?,
            shape,
            element,
            zero_point: element.extend(self.value(map.zero_point) as u64),
            bricks,
            bases: map.bases.map(|base| self.get(base, field::WIDE).cast_signed()),
            split_x,
            split_y: [upper_left, upper_right],
            stride_x: if bricks { (BRICK * element.bytes) as i64 } else { stride_x },
            stride_y,
            stride_c,
        })
    }

    fn window(&self) -> Result<Window, Cause> {
        let bit = |field| self.get(KernelStride, field) as usize;
        Ok(Window {
            extent: [self.size(KernelHeightM1), self.size(KernelWidthM1)],
            stride: [
                1 + bit(field::STRIDE_Y_LOW) + 2 * bit(field::STRIDE_Y_HIGH),
                1 + bit(field::STRIDE_X_LOW) + 2 * bit(field::STRIDE_X_HIGH),
            ],
            dilation: [1 + bit(field::DILATE_Y), 1 + bit(field::DILATE_X)],
            pad_before: [self.value(IfmPadTop), self.value(IfmPadLeft)],
            pad_after: [self.value(IfmPadBottom), self.value(IfmPadRight)],
            upscale: self.choose(
                IfmUpscale,
                field::PARAMETER,
                &[Upscale::None, Upscale::Nearest, Upscale::Zeros],
            )?,
        })
    }

    fn compute(&self, kind: Kind) -> Result<Compute, Cause> {
        let shape = self.ofm_shape();
        let is_elementwise = matches!(kind, Kind::Elementwise(_));
        let window = if is_elementwise { Window::POINT } else { self.window()? };
        // No register gives the input's height and width; they follow from the output's.
        let side = |axis: usize| {
            let unpadded = window.field(shape)[axis]
                .checked_sub(window.pad_before[axis] + window.pad_after[axis]);
            let unpadded = unpadded
                .ok_or_else(|| Cause::Undefined("the padding is larger than the input".into()))?;
            Ok(if window.upscale == Upscale::None { unpadded } else { unpadded.div_ceil(2) })
        };
        let depth = match kind {
            Kind::Convolution(Weights { depthwise: false, .. })
            | Kind::Pool(op::Pool::ReduceSum) => self.size(IfmDepthM1),
            _ => shape.depth,
        };
        let ofm = self.feature_map(&OFM, shape)?;
        let last_bank = [IfmIbEnd, AbStart, Ifm2IbStart]
            .into_iter()
            .fold(0, |last, bank| last.max(self.value(bank)));
        Ok(Compute {
            ifm: self.feature_map(&IFM, Shape { height: side(0)?, width: side(1)?, depth })?,
            output: self.output(ofm.element)?,
            buffers: Span {
                memory: Memory::Shram,
                start: 0,
                end: last_bank as i64 * SHRAM_BANK_BYTES,
            },
            float_accumulators: self.choose(AccFormat, field::PARAMETER, &[false, false, true])?
                && !is_elementwise,
            kind,
            ofm,
            window,
        })
    }

    fn weights(&self, depthwise: bool) -> Result<Weights, Cause> {
        let cores = self.choose(ParallelMode, field::PARAMETER, &[1, 2][..self.npu.cores()])?;
        let (weights, scales) =
            (Memory::Region(self.region(WeightRegion)?), Memory::Region(self.region(ScaleRegion)?));
        let span = |memory, base, length| self.span(memory, base, self.get(length, field::WORD));
        let all = [
            (span(weights, WeightBase, WeightLength), span(scales, ScaleBase, ScaleLength)),
            (span(weights, Weight1Base, Weight1Length), span(scales, Scale1Base, Scale1Length)),
        ];
        Ok(Weights {
            depthwise,
            part_kernel: self.is_set(KernelStride, field::PART_KERNEL) && !depthwise,
            small_subkernels: self.is_set(KernelStride, field::SMALL_SUBKERNELS),
            block_depth: self.size(OfmBlkDepthM1),
            cores: all[..cores].into(),
        })
    }

    fn scale(&self, register: Opcode) -> Scale {
        Scale {
            multiplier: self.get(register, field::MULTIPLIER) as u32,
            shift: self.get(register, field::SHIFT) as u32,
        }
    }

    fn rounding(&self, register: Opcode) -> Result<Rounding, Cause> {
        self.choose(
            register,
            field::ROUNDING,
            &[Rounding::Double, Rounding::Truncate, Rounding::Natural],
        )
    }

    fn elementwise(&self) -> Result<op::Elementwise, Cause> {
        use Operator::*;
        let operators =
            [Mul, Add, Sub, Min, Max, LeakyRelu, Abs, LeadingZeros, ShiftRight, ShiftLeft];
        let operator = self.choose(Opcode::Elementwise, field::PARAMETER, &operators)?;
        let is_unary = matches!(operator, LeakyRelu | Abs | LeadingZeros);
        let second = if is_unary {
            Second::None
        } else if self.is_set(Ifm2Broadcast, field::IS_SCALAR) {
            let element = self.element(&IFM2)?;
            let [scalar, zero_point] = [Ifm2Scalar, Ifm2ZeroPoint]
                .map(|register| element.extend(self.value(register) as u64));
            Second::Scalar(scalar - zero_point)
        } else {
            let Shape { height, width, depth } = self.ofm_shape();
            let size = |axis: usize, full| {
                if self.is_set(Ifm2Broadcast, field::BROADCAST_AXES[axis]) { 1 } else { full }
            };
            Second::Map(self.feature_map(
                &IFM2,
                Shape { height: size(0, height), width: size(1, width), depth: size(2, depth) },
            )?)
        };
        let scaling =
            match self.choose(IfmPrecision, field::OPERAND_SCALING, &[None, Some(0), Some(1)])? {
                None => OperandScaling::Both(
                    [OpaScale, OpbScale]
                        .map(|register| self.get(register, field::SHORT_MULTIPLIER) as u16),
                ),
                Some(operand) => {
                    OperandScaling::One(operand, self.scale(OpaScale), self.rounding(IfmPrecision)?)
                }
            };
        let swapped = !is_unary && self.is_set(Ifm2Broadcast, field::SWAPPED);
        Ok(op::Elementwise { operator, second, swapped, scaling })
    }

    fn output(&self, element: Element) -> Result<Output, Cause> {
        let forced = match self.get(Activation, field::FORCED_RANGE) {
            0 => None,
            2 => Some(Element { signed: false, bytes: 1 }),
            3 => Some(Element { signed: true, bytes: 1 }),
            5 => Some(Element { signed: true, bytes: 2 }),
            _ => return Err(self.undefined(Activation)),
        };
        let clamped = forced.unwrap_or(element);
        let function = match self.get(Activation, field::FUNCTION) as i64 {
            0 => Function::None,
            3 => Function::Tanh,
            4 => Function::Sigmoid,
            slot @ 16..24 => {
                let start =
                    self.npu.shram_bytes() - TABLE_AREA_BYTES + (slot - 16) * TABLE_SLOT_BYTES;
                // An 8-bit index picks one of 256 outputs; a wider one interpolates over 512 pairs.
                let length =
                    if clamped.bytes == 1 { 256 * element.bytes as i64 } else { TABLE_AREA_BYTES };
                Function::Table(Span { memory: Memory::Shram, start, end: start + length })
            }
            _ => return Err(self.undefined(Activation)),
        };
        let limit = |register| clamped.extend(self.value(register) as u64);
        Ok(Output {
            scale: self.is_set(OfmPrecision, field::GLOBAL_SCALE).then(|| self.scale(OfmScale)),
            rounding: self.rounding(OfmPrecision)?,
            forced,
            limits: (limit(ActivationMin), limit(ActivationMax)),
            function,
        })
    }
}
