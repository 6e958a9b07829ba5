//! The register file, and what every product reads from it alike.

use std::cell::Cell;

use crate::command::Opcode::{self, *};
use crate::command::field::{self, Field};
use crate::command::{Command, Register};
use crate::stream::feature_map::{BRICK, Tiles};
use crate::stream::operation::{Kind, Upscale, Window};
use crate::stream::{Cause, Element, FeatureMap, Memory, Shape, Span, Storage};
use crate::{Accelerator, Product};

/// Enough for every defined code, short and long.
const SLOTS: usize = 1024;

/// The registers of one feature map.
pub struct MapRegisters {
    pub region: Opcode,
    pub precision: (Opcode, Field),
    zero_point: Opcode,
    bases: [Opcode; 4],
    splits: [Opcode; 3],
    strides: [Opcode; 3],
}

pub const IFM: MapRegisters = MapRegisters {
    region: IfmRegion,
    precision: (IfmPrecision, field::IFM_WIDTH),
    zero_point: IfmZeroPoint,
    bases: [IfmBase0, IfmBase1, IfmBase2, IfmBase3],
    splits: [IfmWidth0M1, IfmHeight0M1, IfmHeight1M1],
    strides: [IfmStrideX, IfmStrideY, IfmStrideC],
};
pub const IFM2: MapRegisters = MapRegisters {
    region: Ifm2Region,
    precision: (Ifm2Precision, field::IFM_WIDTH),
    zero_point: Ifm2ZeroPoint,
    bases: [Ifm2Base0, Ifm2Base1, Ifm2Base2, Ifm2Base3],
    splits: [Ifm2Width0M1, Ifm2Height0M1, Ifm2Height1M1],
    strides: [Ifm2StrideX, Ifm2StrideY, Ifm2StrideC],
};
pub const OFM: MapRegisters = MapRegisters {
    region: OfmRegion,
    precision: (OfmPrecision, field::OFM_WIDTH),
    zero_point: OfmZeroPoint,
    bases: [OfmBase0, OfmBase1, OfmBase2, OfmBase3],
    splits: [OfmWidth0M1, OfmHeight0M1, OfmHeight1M1],
    strides: [OfmStrideX, OfmStrideY, OfmStrideC],
};

pub struct Registers {
    pub npu: Accelerator,
    /// The last operand of each code.
    values: Vec<u64>,
    /// For each code: whether its value depends on which branches were taken.
    is_unknown: Vec<bool>,
    /// The name of one such register that has been read.
    misread: Cell<Option<&'static str>>,
    /// Addresses wrap at the bus's width, which is how a stride can be negative.
    address: Field,
}

fn slot(code: u16) -> usize {
    usize::from(code & 0x1FF | code >> 5 & 0x200)
}

impl Registers {
    pub fn new(npu: Accelerator) -> Self {
        let is_u55 = npu.target().is_some_and(|target| target.product == Product::U55);
        let address = if is_u55 { field::WORD } else { field::WIDE };
        Self {
            npu,
            values: vec![0; SLOTS],
            is_unknown: vec![false; SLOTS],
            misread: Cell::default(),
            address,
        }
    }

    pub fn set(&mut self, command: Command) {
        self.values[slot(command.code)] = command.operand();
        self.is_unknown[slot(command.code)] = false;
    }

    pub fn forget(&mut self, code: u16) {
        self.is_unknown[slot(code)] = true;
    }

    /// The name of a forgotten register that has been read since the last call.
    pub fn take_misread(&self) -> Option<&'static str> {
        self.misread.take()
    }

    fn operand(&self, register: impl Register) -> u64 {
        let slot = slot(register.code());
        if self.is_unknown[slot] {
            self.misread.set(Some(register.name()));
        }
        self.values[slot]
    }

    pub fn get(&self, register: impl Register, field: Field) -> u64 {
        field.of(self.operand(register))
    }

    pub fn signed(&self, register: impl Register, field: Field) -> i64 {
        field.signed(self.operand(register))
    }

    pub fn is_set(&self, register: impl Register, field: Field) -> bool {
        self.get(register, field) != 0
    }

    pub fn value(&self, register: impl Register) -> usize {
        self.get(register, field::PARAMETER) as usize
    }

    /// The value of a register that holds one less.
    pub fn size(&self, register: impl Register) -> usize {
        self.value(register) + 1
    }

    pub fn choose<T: Copy>(
        &self,
        register: impl Register,
        field: Field,
        choices: &[T],
    ) -> Result<T, Cause> {
        let choice = choices.get(self.get(register, field) as usize);
        choice.copied().ok_or_else(|| self.undefined(register))
    }

    /// The name of a field's value.
    pub fn mode(&self, register: impl Register, field: Field) -> Result<&'static str, Cause> {
        field.choice(self.operand(register)).ok_or_else(|| self.undefined(register))
    }

    pub fn undefined(&self, register: impl Register) -> Cause {
        let name = register.name();
        let value = self.value(register);
        Cause::Undefined(format!("{name} has the undefined value {value:#x}"))
    }

    pub fn region(&self, register: impl Register) -> Result<u8, Cause> {
        // A selector with stray bits is refused rather than masked: the proof must not guess.
        let region = u8::try_from(self.value(register)).ok().filter(|&region| region < 8);
        region.ok_or_else(|| self.undefined(register))
    }

    pub fn span(&self, memory: Memory, base: impl Register, bytes: u64) -> Span {
        Span::new(memory, self.get(base, field::WIDE).cast_signed(), bytes)
    }

    /// Weights or scales. The base of an empty stream is not read.
    pub fn stream<R: Register>(
        &self,
        region: Opcode,
        [base, length]: [R; 2],
    ) -> Result<Span, Cause> {
        let memory = Memory::Region(self.region(region)?);
        Ok(match self.get(length, field::WORD) {
            0 => Span::new(memory, 0, 0),
            bytes => self.span(memory, base, bytes),
        })
    }

    pub fn block(&self) -> Shape {
        Shape::from_sides(
            [OfmBlkHeightM1, OfmBlkWidthM1, OfmBlkDepthM1].map(|side| self.size(side)),
        )
    }

    pub fn ofm_shape(&self) -> Shape {
        Shape::from_sides([OfmHeightM1, OfmWidthM1, OfmDepthM1].map(|side| self.size(side)))
    }

    /// That of an operand whose broadcast axes have size 1.
    pub fn broadcast_shape(&self, register: impl Register) -> Shape {
        let full = self.ofm_shape().sides();
        let flags = field::BROADCAST_AXES;
        Shape::from_sides(
            [0, 1, 2].map(|axis| if self.is_set(register, flags[axis]) { 1 } else { full[axis] }),
        )
    }

    /// No register gives the input's height and width; they follow from the output's.
    pub fn ifm_shape(&self, kind: &Kind, window: &Window) -> Result<Shape, Cause> {
        let shape = self.ofm_shape();
        let side = |axis: usize| {
            let padding = window.pad_before[axis] + window.pad_after[axis];
            let unpadded = window.field(shape)[axis].checked_sub(padding);
            let unpadded = unpadded
                .ok_or_else(|| Cause::Undefined("the padding is larger than the input".into()))?;
            Ok(if window.upscale == Upscale::None { unpadded } else { unpadded.div_ceil(2) })
        };
        let depth = if kind.mixes_channels() { self.size(IfmDepthM1) } else { shape.depth };
        Ok(Shape { height: side(0)?, width: side(1)?, depth })
    }

    pub fn element(&self, map: &MapRegisters) -> Result<Element, Cause> {
        let (precision, width) = map.precision;
        let widths = &[1, 2, 4, 8][..if self.npu.is_u85() { 4 } else { 3 }];
        let bytes = self.choose(precision, width, widths)?;
        Ok(Element { signed: self.is_set(precision, field::IS_SIGNED), bytes })
    }

    pub fn feature_map(
        &self,
        map: &MapRegisters,
        shape: Shape,
        storage: Storage,
    ) -> Result<FeatureMap, Cause> {
        let element = self.element(map)?;
        let zero_point = element.extend(self.value(map.zero_point) as u64);
        Ok(FeatureMap { shape, element, zero_point, storage })
    }

    pub fn tiled_map(&self, map: &MapRegisters, shape: Shape) -> Result<FeatureMap, Cause> {
        let element_bytes = self.element(map)?.bytes;
        let bricks = self.choose(map.precision.0, field::LAYOUT, &[false, true])?;
        let [stride_x, stride_y, stride_c] =
            map.strides.map(|stride| self.signed(stride, self.address));
        let [split_x, upper_left, upper_right] = map.splits.map(|split| self.size(split));
        let tiles = Tiles {
            region: self.region(map.region)?,
            element_bytes,
            bricks,
            bases: map.bases.map(|base| self.get(base, field::WIDE).cast_signed()),
            split_x,
            split_y: [upper_left, upper_right],
            stride_x: if bricks { (BRICK * element_bytes) as i64 } else { stride_x },
            stride_y,
            stride_c,
        };
        self.feature_map(map, shape, Storage::Tiles(tiles))
    }

    pub fn window(&self, kind: &Kind) -> Result<Window, Cause> {
        if !kind.has_window() {
            return Ok(Window::POINT);
        }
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

    /// The limits that the stream gives, read as `element`.
    pub fn limits(&self, element: Element) -> (i64, i64) {
        let limit = |register| element.extend(self.value(register) as u64).into();
        (limit(ActivationMin), limit(ActivationMax))
    }
}
