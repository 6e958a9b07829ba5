//! Stored elements as floats or as integers, and back. Every type has passed [`admit`].

use std::borrow::Cow;

use base::DType;
use base::kernels::{bulk, float16};
use half::bf16;

use super::float8::Float8;
use crate::executable::step::{Lowered, unsupported};
use crate::isa::enums::Dt;

pub fn admit(dtype: Dt) -> Lowered<()> {
    match dtype {
        Dt(1..=10) | Dt::int64 | Dt::fp8_exp3 | Dt::fp8_exp4 | Dt::fp8_exp5 => Ok(()),
        _ => unsupported!("the type {dtype}"),
    }
}

pub fn is_float(dtype: Dt) -> bool {
    matches!(dtype, Dt::fp32 | Dt::bfloat16 | Dt::fp16) || Float8::of(dtype).is_some()
}

/// Expands to `$body` with `$integer` as the Rust type that has the bits of `$dtype`.
macro_rules! as_integer {
    ($dtype:expr, $integer:ident => $body:expr) => {
        as_integer!($dtype, $integer => $body; Dt::int8 => i8, Dt::int16 => i16,
            Dt::uint16 | Dt::bfloat16 | Dt::fp16 => u16, Dt::int32 => i32,
            Dt::uint32 | Dt::fp32 => u32, Dt::int64 => i64, Dt::uint64 => u64, _ => u8)
    };
    ($dtype:expr, $integer:ident => $body:expr; $($pattern:pat => $type:ty),*) => {
        match $dtype {
            $($pattern => {
                type $integer = $type;
                $body
            })*
        }
    };
}

#[inline(always)]
fn decode<T, const N: usize>(bytes: &[u8], values: &mut [T], element: impl Fn([u8; N]) -> T) {
    let (elements, _) = bytes.as_chunks();
    bulk::fill(values, elements.iter().map(|&bytes| element(bytes)));
}

fn encode<T: Copy, const N: usize>(values: &[T], element: impl Fn(T) -> [u8; N]) -> Vec<u8> {
    let mut elements = vec![[0; N]; values.len()];
    bulk::fill(&mut elements, values.iter().map(|&value| element(value)));
    elements.into_flattened()
}

pub fn floats(dtype: Dt, bytes: &[u8]) -> Vec<f32> {
    let mut values = Vec::new();
    append_floats(dtype, bytes, &mut values);
    values
}

pub fn append_floats(dtype: Dt, bytes: &[u8], values: &mut Vec<f32>) {
    if dtype == Dt::fp32 {
        return values
            .extend(bytes.as_chunks().0.iter().map(|&element| f32::from_le_bytes(element)));
    }
    let start = values.len();
    values.resize(start + bytes.len() / dtype.known().map_or(1, DType::width), 0.0);
    put_floats(dtype, bytes, &mut values[start..]);
}

/// `values` has a place for each element.
pub fn put_floats(dtype: Dt, bytes: &[u8], values: &mut [f32]) {
    if let Some(form) = Float8::of(dtype) {
        return decode(bytes, values, |[byte]| form.decode(byte));
    }
    match dtype {
        Dt::fp32 => decode(bytes, values, f32::from_le_bytes),
        Dt::bfloat16 => {
            decode(bytes, values, |element| {
                f32::from_bits(u32::from(u16::from_le_bytes(element)) << 16)
            });
        }
        Dt::fp16 => float16::decode(bytes.as_chunks().0, values),
        _ => as_integer!(dtype, Integer => {
            decode(bytes, values, |element| Integer::from_le_bytes(element) as f32);
        }),
    }
}

/// Rounds to nearest even. An integer saturates, and NaN becomes 0.
pub fn from_floats(dtype: Dt, values: &[f32]) -> Vec<u8> {
    if let Some(form) = Float8::of(dtype) {
        return values.iter().map(|&value| form.encode(value)).collect();
    }
    match dtype {
        Dt::fp32 => encode(values, f32::to_le_bytes),
        Dt::bfloat16 => encode(values, |value| bf16::from_f32(value).to_le_bytes()),
        Dt::fp16 => {
            let mut stored = vec![[0; 2]; values.len()];
            float16::encode(values, &mut stored);
            stored.into_flattened()
        }
        _ => as_integer!(dtype, Integer => {
            encode(values, |value| (value.round_ties_even() as Integer).to_le_bytes())
        }),
    }
}

/// Like [`from_floats`], with no copy where the host has them in that form.
pub fn stored(dtype: Dt, values: &[f32]) -> Cow<'_, [u8]> {
    match dtype {
        Dt::fp32 if cfg!(target_endian = "little") => bytemuck::cast_slice(values).into(),
        _ => from_floats(dtype, values).into(),
    }
}

/// Rounds floats to one of the chip's types, as a cast does.
pub fn floats_as(dtype: DType, values: &[f32]) -> Option<Vec<u8>> {
    Some(from_floats(of_host(dtype)?, values))
}

/// The stored elements of one of the chip's types, as floats.
pub fn floats_of(dtype: DType, bytes: &[u8]) -> Option<Vec<f32>> {
    Some(floats(of_host(dtype)?, bytes))
}

fn of_host(dtype: DType) -> Option<Dt> {
    Dt::of(dtype).filter(|&code| admit(code).is_ok() || Float8::of(code).is_some())
}

/// A float gives its bits.
#[allow(clippy::unnecessary_cast, reason = "the macro casts each integer type, i64 among them")]
pub fn integers(dtype: Dt, bytes: &[u8]) -> Vec<i64> {
    as_integer!(dtype, Integer => {
        let (elements, _) = bytes.as_chunks();
        elements.iter().map(|&element| Integer::from_le_bytes(element) as i64).collect()
    })
}

/// Keeps the low bits.
pub fn from_integers(dtype: Dt, values: &[i64]) -> Vec<u8> {
    as_integer!(dtype, Integer => encode(values, |value| (value as Integer).to_le_bytes()))
}

/// Exact between equal types.
pub fn converted(from: Dt, to: Dt, bytes: Vec<u8>) -> Vec<u8> {
    if from == to { bytes } else { from_floats(to, &floats(from, &bytes)) }
}
