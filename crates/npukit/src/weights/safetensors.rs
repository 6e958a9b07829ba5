//! The element types of a safetensors file.

use base::DType;
use safetensors::Dtype;

/// The types that both a NEFF and a safetensors file can have.
pub const DTYPES: [(DType, Dtype); 15] = [
    (DType::Bool, Dtype::BOOL),
    (DType::Uint8, Dtype::U8),
    (DType::Int8, Dtype::I8),
    (DType::Float8E5M2, Dtype::F8_E5M2),
    (DType::Float8E4M3Fn, Dtype::F8_E4M3),
    (DType::Uint16, Dtype::U16),
    (DType::Int16, Dtype::I16),
    (DType::Float16, Dtype::F16),
    (DType::Bfloat16, Dtype::BF16),
    (DType::Uint32, Dtype::U32),
    (DType::Int32, Dtype::I32),
    (DType::Float32, Dtype::F32),
    (DType::Uint64, Dtype::U64),
    (DType::Int64, Dtype::I64),
    (DType::Float64, Dtype::F64),
];
