use crate::command::Opcode::{ScaleRegion, WeightRegion};
use crate::command::field::{self, Field, u85 as own};
use crate::command::u85::Opcode::{self, *};
use crate::stream::decode::registers::{IFM, IFM2, MapRegisters, OFM, Registers};
use crate::stream::decode::{TABLE_AREA_BYTES, first_of};
use crate::stream::operation::{
    self as op, Arrangement, Compute, Function, Kind, Operator, Output, Packing, Rounding,
    Sampling, Scale, Scaling, Start, Tiling, Weights,
};
use crate::stream::{Cause, Element, FeatureMap, Memory, Shape, Span, Storage};

pub fn read(registers: &Registers, opcode: Opcode) -> Result<Compute, Cause> {
    let reader = U85(registers);
    let mode = |field| registers.mode(opcode, field);
    let (kind, mode) = match opcode {
        Opcode::Pool => (Kind::Pool(reader.pool()?), mode(own::POOL_MODE)?),
        Opcode::Elementwise => {
            (Kind::Elementwise(reader.elementwise()?), mode(own::ELEMENTWISE_MODE)?)
        }
        Opcode::Resize => (Kind::Resize(reader.resize()), mode(own::RESIZE_MODE)?),
        Conv if registers.is_set(Conv, own::WEIGHTS_FROM_IFM2) => (Kind::Product, ""),
        _ => (Kind::Convolution(reader.weights(opcode == Depthwise)?), ""),
    };
    reader.compute(kind, mode)
}

struct U85<'a>(&'a Registers);

impl U85<'_> {
    fn compute(&self, kind: Kind, mode: &'static str) -> Result<Compute, Cause> {
        let Self(registers) = self;
        let shape = registers.ofm_shape();
        let window = registers.window(&kind)?;
        let accumulates = !matches!(kind, Kind::Elementwise(_) | Kind::Resize(_));
        let start = match accumulates {
            true => registers.choose(
                AccFormat,
                own::ACCUMULATOR_START,
                &[Start::Zero, Start::Kept, Start::Ifm2],
            )?,
            false => Start::Zero,
        };
        let ifm = match kind {
            Kind::Pool(op::Pool::None) => registers.feature_map(&IFM, shape, Storage::Absent)?,
            Kind::Elementwise(_) => self.operand(&IFM, IfmBroadcast)?,
            Kind::Resize(_) => {
                let [height, width] =
                    [KernelHeightM1, KernelWidthM1].map(|side| registers.size(side));
                self.input(&IFM, Shape { height, width, ..shape })?
            }
            _ => self.input(&IFM, registers.ifm_shape(&kind, &window)?)?,
        };
        let ifm2 = match (&kind, start) {
            (Kind::Product, Start::Ifm2) => return Err(registers.undefined(AccFormat)),
            (Kind::Product, _) => {
                Some(self.input(&IFM2, Shape::from_sides([1, shape.depth, ifm.shape.depth]))?)
            }
            (Kind::Elementwise(elementwise), _) if !elementwise.operator.is_unary() => {
                Some(self.operand(&IFM2, Ifm2Broadcast)?)
            }
            (_, Start::Ifm2) => Some(self.input(&IFM2, shape)?),
            _ => None,
        };
        let arrangement = self.arrangement()?;
        let ofm =
            self.map(&OFM, Shape::from_sides(arrangement.axes.map(|axis| shape.sides()[axis])))?;
        let output = self.output(&kind, &ofm)?;
        let compute = Compute {
            tiling: self.tiling(&kind, &ifm),
            kind,
            mode,
            shape,
            ifm,
            ifm2,
            ofm,
            window,
            start,
            output,
            arrangement,
            buffers: None,
            unconfirmed: None,
        };
        Ok(Compute { unconfirmed: self.unconfirmed(&compute, accumulates), ..compute })
    }

    fn unconfirmed(&self, compute: &Compute, accumulates: bool) -> Option<&'static str> {
        let Self(registers) = self;
        let Compute { kind, ofm, output, start, arrangement, .. } = compute;
        let has_no_output = accumulates && registers.is_set(AccFormat, own::NO_OUTPUT);
        let rounding = registers.get(OfmScale, own::OFM_ROUNDING);
        let is_turned = *arrangement != Arrangement::PLAIN;
        let is_shared = ofm.is_absent() || *start != Start::Zero;
        let is_position =
            matches!(output.scaling, Scaling::Global(Scale { multiplier: 1, shift: 16 }))
                && output.rounding == Rounding::Down;
        first_of([
            (rounding == 2, "asymmetric double rounding"),
            (rounding == 4, "rounding towards zero"),
            (has_no_output != ofm.is_absent(), "an output that is only half disabled"),
            (
                is_turned && matches!(ofm.storage, Storage::Chained(_)),
                "chaining a transposed or reversed output",
            ),
            (
                arrangement.reversed.is_some() && arrangement.axes != Arrangement::PLAIN.axes,
                "transposing and reversing at once",
            ),
            (
                output.limits.is_some_and(|(low, high)| low > high) && !ofm.is_absent(),
                "a clamp whose limits cross",
            ),
            (
                matches!(kind, Kind::Convolution(_))
                    && registers.is_set(KernelStride, field::SMALL_SUBKERNELS),
                "4x4 kernel decomposition",
            ),
            (
                matches!(kind, Kind::Product) && compute.window.extent != [1, 1],
                "a matrix product with a kernel",
            ),
            (
                matches!(kind, Kind::Pool(op::Pool::Average | op::Pool::ArgMax(_))) && is_shared,
                "an average or an arg max over several operations",
            ),
            (
                matches!(kind, Kind::Pool(op::Pool::ArgMax(_))) && !is_position,
                "an arg max that gives more than the position",
            ),
            (matches!(kind, Kind::Pool(op::Pool::ArgMax(0))), "an arg max down the rows"),
            (
                matches!(kind, Kind::Pool(op::Pool::Average))
                    && matches!(output.scaling, Scaling::PerChannel { .. }),
                "an average with a scale for each channel",
            ),
            (compute.mode == "replicate", "resizing by replication"),
            (compute.window.upscale != op::Upscale::None, "upscaling the input on a U85"),
            (
                matches!(output.function, Function::Table(_))
                    && (output.index, ofm.element) == (Element::INT8, Element::INT16),
                "a table from int8 to int16",
            ),
        ])
    }

    fn map(&self, map: &MapRegisters, shape: Shape) -> Result<FeatureMap, Cause> {
        let Self(registers) = self;
        match registers.get(map.precision.0, own::STORAGE) {
            0 => registers.tiled_map(map, shape),
            1 => Err(Cause::Unsupported("storage in three tiles".into())),
            2 => registers.feature_map(map, shape, Storage::Chained(registers.region(map.region)?)),
            _ => registers.feature_map(map, shape, Storage::Absent),
        }
    }

    fn input(&self, map: &MapRegisters, shape: Shape) -> Result<FeatureMap, Cause> {
        let input = self.map(map, shape)?;
        if input.is_absent() { Err(self.0.undefined(map.precision.0)) } else { Ok(input) }
    }

    fn operand(&self, map: &MapRegisters, broadcast: Opcode) -> Result<FeatureMap, Cause> {
        let Self(registers) = self;
        if !registers.is_set(broadcast, own::IS_SCALAR) {
            return self.input(map, registers.broadcast_shape(broadcast));
        }
        let value = registers.element(map)?.wrap(registers.signed(OpScalar, field::WORD));
        registers.feature_map(map, Shape::from_sides([1; 3]), Storage::Scalar(value as i32))
    }

    fn arrangement(&self) -> Result<Arrangement, Cause> {
        let letters = self.0.mode(OfmPrecision, own::TRANSPOSE)?.as_bytes();
        let axis =
            |stored: usize| b"hwc".iter().take_while(|&&letter| letter != letters[stored]).count();
        let reversed = (self.0.get(OfmPrecision, own::REVERSE) as usize).checked_sub(1);
        Ok(Arrangement { axes: [0, 1, 2].map(axis), reversed })
    }

    fn pool(&self) -> Result<op::Pool, Cause> {
        use op::Pool::*;
        let modes = [Max, Average, ReduceSum, Sum, None, Min, ArgMax(1), ArgMax(0)];
        self.0.choose(Opcode::Pool, field::PARAMETER, &modes)
    }

    fn resize(&self) -> op::Resize {
        let Self(registers) = self;
        let axes =
            [[ResizeYScaleNM1, ResizeY, ResizeYOffset], [ResizeXScaleNM1, ResizeX, ResizeXOffset]];
        let axes = axes.map(|[units, step, offset]| {
            let units = registers.get(units, own::RESIZE_UNITS) as i64 + 1;
            let [whole, part] =
                [own::STEP_WHOLE, own::STEP_PART].map(|field| registers.get(step, field) as i64);
            Sampling {
                units,
                step: whole * units + part,
                offset: registers.signed(offset, own::RESIZE_OFFSET),
            }
        });
        op::Resize { is_bilinear: registers.value(Opcode::Resize) == 0, axes }
    }

    fn micro_block(&self) -> Result<Shape, Cause> {
        let Self(registers) = self;
        let sides = [[1, 1], [1, 2], [1, 4], [2, 2], [2, 4], [4, 4]];
        let [height, width] = registers.choose(AccFormat, own::MICRO_BLOCK, &sides)?;
        let depth = match (registers.npu.macs(), height * width) {
            (128, 2) | (256, 4) => 8,
            (128, 1) | (256, 2) | (512, 4) | (1024, 8) | (2048, 16) => 16,
            (1024, 4) => 32,
            (2048, 4) => 64,
            _ => return Err(registers.undefined(AccFormat)),
        };
        Ok(Shape { height, width, depth })
    }

    fn tiling(&self, kind: &Kind, ifm: &FeatureMap) -> Tiling {
        let Self(registers) = self;
        // What does not use the array need not set its registers.
        let (micro_block, has_wide_sums) = match kind {
            Kind::Elementwise(_) | Kind::Resize(_) => (None, false),
            _ => (self.micro_block().ok(), registers.is_set(AccFormat, own::ACCUMULATOR_WIDTH)),
        };
        let micro_block = micro_block.unwrap_or(Shape::from_sides([1, 1, 16]));
        let is_narrow = registers.npu.macs() <= 256 && micro_block.depth == 16;
        let slice_depth = match ifm.element.bytes {
            _ if kind.is_part_kernel() => 16,
            1 if kind.is_sparse() => 128,
            4.. => 32,
            _ if is_narrow && !kind.is_sparse() => 32,
            _ => 64,
        };
        let overlap = registers.value(Blockdep) & 7;
        Tiling { block: registers.block(), micro_block, slice_depth, overlap, has_wide_sums }
    }

    fn weights(&self, depthwise: bool) -> Result<Weights, Cause> {
        let Self(registers) = self;
        let [fast, sparse] =
            [own::IS_FAST, own::IS_SPARSE].map(|flag| registers.is_set(WeightFormat, flag));
        let macs = registers.npu.macs();
        let micro_block_depth = self.micro_block()?.depth;
        if depthwise && (fast || sparse) {
            return Err(registers.undefined(WeightFormat));
        }
        let streams = [
            [WeightBase, WeightLength],
            [Weight1Base, Weight1Length],
            [Weight2Base, Weight2Length],
            [Weight3Base, Weight3Length],
        ];
        let streams = streams[..registers.npu.decoders()]
            .iter()
            .map(|&stream| registers.stream(WeightRegion, stream));
        Ok(Weights {
            depthwise,
            part_kernel: registers.is_set(KernelStride, field::PART_KERNEL) && !depthwise,
            block_depth: registers.size(OfmBlkDepthM1),
            micro_block_depth,
            packing: Packing::U85 { macs, fast, sparse },
            streams: streams.collect::<Result<_, _>>()?,
        })
    }

    fn scale(&self, register: Opcode, mode: Field) -> Result<(Scale, Rounding), Cause> {
        use Rounding::*;
        let [multiplier, shift, earlier] = [own::MULTIPLIER, field::SHIFT, own::EARLIER_ROUNDING]
            .map(|field| self.0.get(register, field) as u32);
        // Modes 2 and 4 are unconfirmed, and never run.
        let modes = [Double(earlier), Natural, Natural, Symmetric, Down, Down];
        let rounding = self.0.choose(register, mode, if earlier < 31 { &modes } else { &[] })?;
        Ok((Scale { multiplier, shift }, rounding))
    }

    fn elementwise(&self) -> Result<op::Elementwise, Cause> {
        use Operator::*;
        let mode = self.0.value(Opcode::Elementwise);
        let operator = match mode {
            0..10 => {
                [Mul, Add, Sub, Min, Max, LeakyRelu, Abs, LeadingZeros, ShiftRight, ShiftLeft][mode]
            }
            10..12 => [ShiftRightLogically, Div][mode - 10],
            16..20 => [Equal, NotEqual, GreaterOrEqual, Greater][mode - 16],
            33..37 => [And, Or, Xor, Not][mode - 33],
            42 => AndNot,
            _ => return Err(self.0.undefined(Opcode::Elementwise)),
        };
        let scale = |register| self.scale(register, own::IFM_ROUNDING);
        let scales = match operator {
            Mul | Div => [(Scale::UNIT, Rounding::Natural); 2],
            Abs | LeadingZeros | Not => [scale(IfmScale)?; 2],
            _ => [scale(IfmScale)?, scale(Ifm2Scale)?],
        };
        Ok(op::Elementwise { operator, swapped: false, scales })
    }

    fn output(&self, kind: &Kind, ofm: &FeatureMap) -> Result<Output, Cause> {
        let Self(registers) = self;
        let (scale, rounding) = self.scale(OfmScale, own::OFM_ROUNDING)?;
        let is_global = registers.is_set(OfmPrecision, field::GLOBAL_SCALE);
        let scaling = match kind {
            _ if ofm.is_absent() => Scaling::Global(Scale::UNIT),
            // It has no multiplier to spare, and only shifts.
            Kind::Elementwise(elementwise)
                if elementwise.operator == Operator::Mul && registers.element(&IFM)?.bytes == 4 =>
            {
                Scaling::Global(Scale { multiplier: 1, ..scale })
            }
            // It divides by itself. Vela 4 also leaves one over the kernel's area in the scale.
            Kind::Pool(op::Pool::Average) if is_global => Scaling::Global(Scale::UNIT),
            _ if is_global => Scaling::Global(scale),
            _ => {
                let (bias_bytes, multiplier_bytes) =
                    registers.choose(AccFormat, own::ACCUMULATOR_WIDTH, &[(4, 4), (6, 2)])?;
                let streams = vec![registers.stream(ScaleRegion, [ScaleBase, ScaleLength])?];
                Scaling::PerChannel { streams, bias_bytes, multiplier_bytes }
            }
        };
        let (index, function) = if ofm.is_absent() {
            (ofm.element, Function::None)
        } else {
            self.function(ofm.element)?
        };
        let limits =
            (!registers.is_set(Activation, own::NO_CLAMP)).then(|| registers.limits(index));
        Ok(Output { scaling, rounding, index, limits, function })
    }

    /// With the type that it takes.
    fn function(&self, result: Element) -> Result<(Element, Function), Cause> {
        let Self(registers) = self;
        let mode = registers.get(Activation, own::FUNCTION);
        let (index, gives) = match mode {
            0 => return Ok((result, Function::None)),
            1 => (Element::UINT8, Element::UINT8),
            4 => (Element::INT8, Element::INT8),
            5 => (Element::INT8, Element::INT16),
            7 => (Element::INT8, Element::INT32),
            8 | 10 | 11 => (Element::INT16, Element::INT16),
            9 => (Element::INT16, Element::INT32),
            _ => return Err(registers.undefined(Activation)),
        };
        if gives != result {
            return Err(Cause::Unsupported(format!(
                "a table of {gives} for an output of {result}"
            )));
        }
        let bytes = if index.bytes == 1 { 256 * gives.bytes as u64 } else { TABLE_AREA_BYTES };
        let table =
            Span::new(Memory::Shram, (registers.get(Activation, own::TABLE) * bytes) as i64, bytes);
        let function = match mode {
            10 => Function::Tanh(Some(table)),
            11 => Function::Sigmoid(Some(table)),
            _ => Function::Table(table),
        };
        Ok((index, function))
    }
}
