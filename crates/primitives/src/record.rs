//! A primitive, and its bytes in a blob. Every word is little-endian.

use core::array::from_fn;

use crate::{Fault, Operation, Scale};

/// The depth of every nest. Loops that are not needed run once.
pub const LOOPS: usize = 6;
/// The length of a primitive in a blob.
pub const RECORD_BYTES: usize = 4 * (PARAMETERS_AT + PARAMETER_WORDS);

// In words.
const COUNTS_AT: usize = 1;
const OPERANDS_AT: usize = COUNTS_AT + LOOPS;
const OPERAND_WORDS: usize = 3 + LOOPS;
const PARAMETERS_AT: usize = OPERANDS_AT + 4 * OPERAND_WORDS;
const PARAMETER_WORDS: usize = 9;

/// One operation inside a nest of loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Primitive {
    /// What it does.
    pub operation: Operation,
    /// How many of the last loops make one result, for an operation that reduces.
    pub inner: u8,
    /// How often each loop runs, outermost first.
    pub counts: [u32; LOOPS],
    /// `out`, `a`, `b` and `c`. Those that the operation lacks are ignored.
    pub operands: [Operand; 4],
    /// Its constants.
    pub parameters: Parameters,
}

/// Where a primitive reads or writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operand {
    /// The region's index.
    pub region: u8,
    /// The type of what is there.
    pub element: Element,
    /// Bytes from the start of the region, when every counter is 0.
    pub offset: u32,
    /// Taken from an integer that is read, and added to one that is written.
    pub zero_point: i32,
    /// The bytes that each loop moves it by.
    pub strides: [i32; LOOPS],
}

/// A type, numbered as in the tensor manifest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Element {
    #[default]
    Int8 = 0,
    Uint8 = 1,
    Int16 = 2,
    Uint16 = 3,
    Int32 = 4,
    Uint32 = 5,
    Int64 = 6,
    Float32 = 8,
}

/// Nine words: a clamp and three scales, or else four axes; and one `extra`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parameters(pub [i32; PARAMETER_WORDS]);

/// An axis of `a` on which data chooses the place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// An index must be below this.
    pub length: u32,
    /// In bytes.
    pub stride: u32,
}

impl Primitive {
    /// One that runs once, with all else zero.
    pub fn new(operation: Operation) -> Self {
        let operands = [Operand::default(); 4];
        let parameters = Parameters::default();
        Self { operation, inner: 0, counts: [1; LOOPS], operands, parameters }
    }

    /// Reads a record. Its bounds are still to be [checked](Primitive::check).
    pub fn decode(record: &[u8; RECORD_BYTES]) -> Result<Self, Fault> {
        let words = record.as_chunks::<4>().0;
        let word = |at: usize| i32::from_le_bytes(words[at]);
        let [low, high, inner, _] = words[0];
        let code = u16::from_le_bytes([low, high]);
        let mut operands = [Operand::default(); 4];
        for (operand, at) in operands.iter_mut().zip((OPERANDS_AT..).step_by(OPERAND_WORDS)) {
            let [region, element, ..] = words[at];
            *operand = Operand {
                region,
                element: Element::from_code(element).ok_or(Fault::UnknownElement(element))?,
                offset: word(at + 1).cast_unsigned(),
                zero_point: word(at + 2),
                strides: from_fn(|level| word(at + 3 + level)),
            };
        }
        Ok(Self {
            operation: Operation::from_code(code).ok_or(Fault::UnknownOperation(code))?,
            inner,
            counts: from_fn(|level| word(COUNTS_AT + level).cast_unsigned()),
            operands,
            parameters: Parameters(from_fn(|index| word(PARAMETERS_AT + index))),
        })
    }

    /// The inverse of [`Primitive::decode`].
    pub fn encode(&self) -> [u8; RECORD_BYTES] {
        let operands = self.operands.iter().flat_map(|operand| {
            let kind = i32::from(operand.region) | (operand.element as i32) << 8;
            [kind, operand.offset.cast_signed(), operand.zero_point]
                .into_iter()
                .chain(operand.strides)
        });
        let words = [self.operation as i32 | i32::from(self.inner) << 16]
            .into_iter()
            .chain(self.counts.map(u32::cast_signed))
            .chain(operands)
            .chain(self.parameters.0);
        let mut record = [0; RECORD_BYTES];
        record.iter_mut().zip(words.flat_map(i32::to_le_bytes)).for_each(|(to, from)| *to = from);
        record
    }

    /// A measure of its time, in the simulator's steps. A byte that is copied in a run is one.
    pub fn work(&self) -> u64 {
        /// An element that is read, computed with or written alone.
        const ELEMENT_STEPS: u64 = 16;
        /// A multiply-accumulate, which has no vector code here.
        const PRODUCT_STEPS: u64 = 4;

        let product = |counts: &[u32]| {
            counts.iter().fold(1, |product: u64, &count| product.saturating_mul(count.into()))
        };
        let points = product(&self.counts);
        match self.operation {
            Operation::Dot | Operation::WideDot => {
                let results = product(&self.counts[..LOOPS.saturating_sub(self.inner.into())]);
                let writing = results.saturating_mul(ELEMENT_STEPS);
                points.saturating_mul(PRODUCT_STEPS).saturating_add(writing)
            }
            operation if operation.copies_runs() => {
                points.saturating_mul(ELEMENT_STEPS + u64::from(self.parameters.extra()))
            }
            _ => points.saturating_mul(ELEMENT_STEPS),
        }
    }
}

impl Operand {
    /// One with no zero point.
    pub fn new(region: u8, offset: u32, element: Element, strides: [i32; LOOPS]) -> Self {
        Self { region, element, offset, zero_point: 0, strides }
    }
}

impl Element {
    const ALL: [Self; 8] = [
        Self::Int8,
        Self::Uint8,
        Self::Int16,
        Self::Uint16,
        Self::Int32,
        Self::Uint32,
        Self::Int64,
        Self::Float32,
    ];

    fn from_code(code: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|&element| element as u8 == code)
    }

    /// The inverse of [`Element::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.name() == name)
    }

    /// NumPy's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Int8 => "int8",
            Self::Uint8 => "uint8",
            Self::Int16 => "int16",
            Self::Uint16 => "uint16",
            Self::Int32 => "int32",
            Self::Uint32 => "uint32",
            Self::Int64 => "int64",
            Self::Float32 => "float32",
        }
    }

    /// In bytes.
    pub fn width(self) -> usize {
        match self {
            Self::Int8 | Self::Uint8 => 1,
            Self::Int16 | Self::Uint16 => 2,
            Self::Int32 | Self::Uint32 | Self::Float32 => 4,
            Self::Int64 => 8,
        }
    }
}

impl Parameters {
    /// The least and the greatest result: integers, or the bits of floats.
    pub fn clamp(&self) -> [i32; 2] {
        [self.0[0], self.0[1]]
    }

    /// See [`Parameters::clamp`].
    pub fn set_clamp(&mut self, clamp: [i32; 2]) {
        self.0[..2].copy_from_slice(&clamp);
    }

    /// The scales of `out`, `a` and `b`.
    pub fn scales(&self) -> [Scale; 3] {
        [2, 4, 6].map(|at| Scale { multiplier: self.0[at], shift: self.0[at + 1] })
    }

    /// Sets the first of [`Parameters::scales`].
    pub fn set_scales(&mut self, scales: &[Scale]) {
        for (words, scale) in self.0[2..8].as_chunks_mut().0.iter_mut().zip(scales) {
            *words = [scale.multiplier, scale.shift];
        }
    }

    /// They end at the first of length 0.
    pub fn axes(&self) -> impl Iterator<Item = Axis> + Clone {
        let pairs = self.0.as_chunks().0.iter().map(|pair: &[i32; 2]| pair.map(i32::cast_unsigned));
        pairs.map(|[length, stride]| Axis { length, stride }).take_while(|axis| axis.length > 0)
    }

    /// Sets up to four.
    pub fn set_axes(&mut self, axes: &[Axis]) {
        for (words, axis) in self.0.as_chunks_mut().0.iter_mut().zip(axes) {
            *words = [axis.length, axis.stride].map(u32::cast_signed);
        }
    }

    /// A run's length, a shift, or the bits of a float, as the operation says.
    pub fn extra(&self) -> u32 {
        self.0[8].cast_unsigned()
    }

    /// See [`Parameters::extra`].
    pub fn set_extra(&mut self, extra: u32) {
        self.0[8] = extra.cast_signed();
    }
}
