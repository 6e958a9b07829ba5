//! The types of a tensor's elements. A format keeps only a map from its own codes to these.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// How the bits of a type are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Zero or one.
    Bool,
    /// Two's complement.
    Signed,
    /// A natural number.
    Unsigned,
    /// A floating-point number.
    Float,
    /// An integer whose sign the file does not give.
    Bits,
    /// Not one plain number.
    Other,
}

struct Row {
    dtype: DType,
    name: &'static str,
    class: Class,
    width: usize,
}

macro_rules! dtypes {
    ($($variant:ident $name:literal $class:ident $width:literal;)*) => {
        /// An element type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum DType {
            $(#[doc = $name] $variant,)*
        }

        const TABLE: &[Row] = &[$(
            Row { dtype: DType::$variant, name: $name, class: Class::$class, width: $width },
        )*];
    };
}

dtypes! {
    Bool "bool" Bool 1;
    Int8 "int8" Signed 1;
    Int16 "int16" Signed 2;
    Int32 "int32" Signed 4;
    Int64 "int64" Signed 8;
    Uint8 "uint8" Unsigned 1;
    Uint16 "uint16" Unsigned 2;
    Uint32 "uint32" Unsigned 4;
    Uint64 "uint64" Unsigned 8;
    Float8E4M3Fn "float8_e4m3fn" Float 1;
    Float8E5M2 "float8_e5m2" Float 1;
    Float8E4M3 "float8_e4m3" Float 1;
    Float8E3M4 "float8_e3m4" Float 1;
    Float16 "float16" Float 2;
    Bfloat16 "bfloat16" Float 2;
    Float32 "float32" Float 4;
    Float32R "float32r" Float 4;
    Float64 "float64" Float 8;
    Bits8 "bits8" Bits 1;
    Bits16 "bits16" Bits 2;
    Bits32 "bits32" Bits 4;
    Bits64 "bits64" Bits 8;
    Complex64 "complex64" Other 8;
    Complex128 "complex128" Other 16;
    Int4 "int4" Other 0;
    String "string" Other 0;
    Resource "resource" Other 0;
    Variant "variant" Other 0;
    Unknown "unknown" Other 0;
}

impl DType {
    /// Every type.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.dtype)
    }

    /// The inverse of [`DType::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|dtype| dtype.name() == name)
    }

    /// The type of this class and width. Of two floats, it is the one that NumPy has.
    pub fn of(class: Class, width: usize) -> Option<Self> {
        Self::all().find(|dtype| (dtype.class(), dtype.width()) == (class, width))
    }

    /// NumPy's name for it, where NumPy has one.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    /// How its bits are read.
    #[inline]
    pub fn class(self) -> Class {
        TABLE[self as usize].class
    }

    /// Bytes per element; 0 if that is no fixed whole number.
    #[inline]
    pub fn width(self) -> usize {
        TABLE[self as usize].width
    }

    /// The length of a dense tensor, which saturates.
    pub fn tensor_bytes(self, shape: impl IntoIterator<Item = impl Into<u64>>) -> u64 {
        shape.into_iter().map(Into::into).fold(self.width() as u64, u64::saturating_mul)
    }

    /// The least and the greatest value of an integer type that fits an `i64`.
    pub fn range(self) -> Option<(i64, i64)> {
        let spare_bits = 64_usize.checked_sub(8 * self.width())?;
        match self.class() {
            Class::Signed => Some((i64::MIN >> spare_bits, i64::MAX >> spare_bits)),
            Class::Unsigned => Some((0, (u64::MAX >> spare_bits).try_into().ok()?)),
            _ => None,
        }
    }

    /// The little-endian elements of `data` as numbers, if the type's encoding is known.
    pub fn numbers(self, data: &[u8]) -> Option<impl Iterator<Item = f64>> {
        let read: fn(u64) -> f64 = match self {
            Self::Bool | Self::Uint8 | Self::Uint16 | Self::Uint32 | Self::Uint64 => {
                |bits| bits as f64
            }
            Self::Int8 => |bits| (bits as i8).into(),
            Self::Int16 => |bits| (bits as i16).into(),
            Self::Int32 => |bits| (bits as i32).into(),
            Self::Int64 => |bits| bits.cast_signed() as f64,
            Self::Float16 => |bits| half::f16::from_bits(bits as u16).into(),
            Self::Bfloat16 => |bits| half::bf16::from_bits(bits as u16).into(),
            Self::Float32 => |bits| f32::from_bits(bits as u32).into(),
            Self::Float64 => f64::from_bits,
            _ => return None,
        };
        let bits = |bytes: &[u8]| match *bytes {
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        };
        Some(data.chunks_exact(self.width()).map(bits).map(read))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// As its [name](DType::name).
impl Serialize for DType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl FromStr for DType {
    type Err = UnknownDType;

    fn from_str(name: &str) -> Result<Self, UnknownDType> {
        Self::from_name(name).ok_or_else(|| UnknownDType { name: name.into() })
    }
}

/// A name that no [`DType`] has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownDType {
    /// The name as it was given.
    pub name: String,
}

impl fmt::Display for UnknownDType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not an element type, such as int8 or float32", self.name)
    }
}

impl std::error::Error for UnknownDType {}

#[test]
fn a_type_is_parsed_from_its_name() {
    for dtype in DType::all() {
        assert_eq!(dtype.to_string().parse(), Ok(dtype));
    }
    assert_eq!("f32".parse::<DType>(), Err(UnknownDType { name: "f32".into() }));
}

#[test]
fn integers_have_their_ranges() {
    assert_eq!(DType::Int8.range(), Some((-128, 127)));
    assert_eq!(DType::Uint16.range(), Some((0, 65535)));
    assert_eq!(DType::Int64.range(), Some((i64::MIN, i64::MAX)));
    for dtype in [DType::Uint64, DType::Float32, DType::Complex128, DType::String] {
        assert_eq!(dtype.range(), None, "{dtype}");
    }
}
