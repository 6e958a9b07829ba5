use crate::Region;
use crate::layout::{record, span, word};
use crate::manifest::text;
use crate::region::Table;

/// What a tensor is to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Written by the firmware before a run. A run may overwrite it.
    Input = 0,
    /// Read by the firmware after a run.
    Output = 1,
    /// Carried from one run to the next; starts as its zero point.
    State = 2,
}

impl Kind {
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        [Self::Input, Self::Output, Self::State].get(usize::from(code)).copied()
    }
}

/// A tensor's element type. The discriminants are the manifest's codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum DataType {
    Int8 = 0,
    Uint8 = 1,
    Int16 = 2,
    Uint16 = 3,
    Int32 = 4,
    Uint32 = 5,
    Int64 = 6,
    Float16 = 7,
    Float32 = 8,
    Bool = 9,
    /// Only the width is known, as in Vela's raw output.
    Bits8 = 10,
    Bits16 = 11,
    Bits32 = 12,
    Bits64 = 13,
}

impl DataType {
    /// In the order of their codes.
    const ALL: [Self; 14] = [
        Self::Int8,
        Self::Uint8,
        Self::Int16,
        Self::Uint16,
        Self::Int32,
        Self::Uint32,
        Self::Int64,
        Self::Float16,
        Self::Float32,
        Self::Bool,
        Self::Bits8,
        Self::Bits16,
        Self::Bits32,
        Self::Bits64,
    ];

    pub(crate) fn from_code(code: u8) -> Option<Self> {
        Self::ALL.get(usize::from(code)).copied()
    }

    /// The inverse of [`DataType::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|data_type| data_type.name() == name)
    }

    /// NumPy's name for the type, or `bitsN`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Int8 => "int8",
            Self::Uint8 => "uint8",
            Self::Int16 => "int16",
            Self::Uint16 => "uint16",
            Self::Int32 => "int32",
            Self::Uint32 => "uint32",
            Self::Int64 => "int64",
            Self::Float16 => "float16",
            Self::Float32 => "float32",
            Self::Bool => "bool",
            Self::Bits8 => "bits8",
            Self::Bits16 => "bits16",
            Self::Bits32 => "bits32",
            Self::Bits64 => "bits64",
        }
    }

    /// Bytes per element.
    pub fn width(self) -> usize {
        match self {
            Self::Int8 | Self::Uint8 | Self::Bool | Self::Bits8 => 1,
            Self::Int16 | Self::Uint16 | Self::Float16 | Self::Bits16 => 2,
            Self::Int32 | Self::Uint32 | Self::Float32 | Self::Bits32 => 4,
            Self::Int64 | Self::Bits64 => 8,
        }
    }

    /// Bytes in a dense tensor of this type, if that fits the format.
    pub(crate) fn tensor_bytes(self, mut shape: impl Iterator<Item = u32>) -> Option<u32> {
        shape.try_fold(self.width() as u32, u32::checked_mul)
    }
}

/// `real = scale * (stored - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantization {
    /// The real value of one step; never zero.
    pub scale: f32,
    /// The stored value that means zero.
    pub zero_point: i32,
}

/// Where a tensor starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// Index in the region table.
    pub region: u8,
    /// Bytes from the region's base.
    pub offset: u32,
}

/// One input, output or state of the model. Its elements are dense, last dimension fastest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tensor<'a> {
    /// Input, output or state.
    pub kind: Kind,
    /// The model's name for it. In the blob a NUL follows it.
    pub name: &'a str,
    /// Element type.
    pub data_type: DataType,
    /// `None` if it is not quantised, or if the producer did not know.
    pub quantization: Option<Quantization>,
    /// `None` for an input that the NPU never reads.
    pub location: Option<Location>,
    /// Length in bytes.
    pub size: u32,
    pub(crate) dimensions: &'a [[u8; 4]],
}

impl<'a> Tensor<'a> {
    /// The record's offsets count from the start of `bytes`.
    pub(crate) fn read(row: &[u8; record::BYTES], bytes: &'a [u8]) -> Option<Self> {
        let region = row[record::REGION];
        let rank = row[record::RANK];
        let scale = word(row, record::SCALE);
        let tensor = Self {
            kind: Kind::from_code(row[record::KIND])?,
            name: text(bytes, word(row, record::NAME_OFFSET), word(row, record::NAME_BYTES))?,
            data_type: DataType::from_code(row[record::TYPE])?,
            quantization: (scale != 0).then(|| Quantization {
                scale: f32::from_bits(scale),
                zero_point: word(row, record::ZERO_POINT).cast_signed(),
            }),
            location: (region != record::NO_REGION)
                .then(|| Location { region, offset: word(row, record::OFFSET) }),
            size: word(row, record::SIZE),
            dimensions: span(bytes, word(row, record::SHAPE_OFFSET), 4 * u32::from(rank))?
                .as_chunks()
                .0,
        };
        (tensor.data_type.tensor_bytes(tensor.shape())? == tensor.size).then_some(tensor)
    }

    /// Whether it lies inside its region, if it has one.
    pub(crate) fn fits(&self, table: &Table) -> bool {
        self.location.is_none_or(|Location { region, offset }| {
            let home = table.get(usize::from(region)).map(Region::read);
            home.and_then(|home| home.size.checked_sub(offset))
                .is_some_and(|room| room >= self.size)
        })
    }

    /// Sets each element of `bytes`, which are this tensor's, to the value that means zero.
    pub fn fill_with_zero_point(&self, bytes: &mut [u8]) {
        let zero = i64::from(self.quantization.map_or(0, |quantization| quantization.zero_point));
        let pattern = zero.to_le_bytes().into_iter().take(self.data_type.width()).cycle();
        bytes.iter_mut().zip(pattern).for_each(|(byte, value)| *byte = value);
    }

    /// The dimensions, outermost first.
    pub fn shape(&self) -> impl ExactSizeIterator<Item = u32> + use<'a> {
        self.dimensions.iter().map(|&dimension| u32::from_le_bytes(dimension))
    }
}
