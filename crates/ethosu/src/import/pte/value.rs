//! The values of a method: tensors, and the numbers and lists that its operators take.

use base::DType;
use flatbuffers::Vector;

use super::file::File;
use super::{Error, damaged, schema};
use crate::graph::{Bytes, Quantization};

/// ExecuTorch's own limit.
const MAX_RANK: usize = 16;
/// What one value costs of the file's budget. It is fixed, so that every host refuses the same
/// files.
const VALUE_BYTES: u64 = 128;
const _: () = assert!(size_of::<Value>() as u64 <= VALUE_BYTES);

pub enum Value {
    Tensor(Tensor),
    Integer(i64),
    Real(f64),
    Integers(Vec<i64>),
    /// Indices of other values. A negative one is absent.
    Tensors(Vec<i32>),
    Other,
}

pub struct Tensor {
    pub layout: Layout,
    pub home: Home,
    /// As the operators beside it say.
    pub quantization: Option<Quantization>,
}

#[derive(Clone)]
pub struct Layout {
    pub dtype: DType,
    /// As PyTorch has it.
    pub shape: Vec<u32>,
    /// Those axes as they lie in memory, the slowest first.
    pub order: Vec<usize>,
}

pub enum Home {
    Constant(Bytes),
    /// `is_preset` for a buffer that has contents before the first run.
    Planned {
        arena: u32,
        offset: u64,
        is_preset: bool,
    },
    /// The caller brings its memory.
    Unplanned,
}

pub struct Values(Vec<Value>);

impl Values {
    pub fn read(file: &File<'_>, method: schema::Method<'_>) -> Result<Self, Error> {
        let tables = method.values().unwrap_or_default();
        file.spend(tables.len() as u64 * VALUE_BYTES)?;
        let integer_at = |index: i64| {
            let value = tables.iter().nth(index.try_into().ok()?)?;
            Some(value.content_as_integer()?.value())
        };
        let read = |value: schema::Value<'_>| {
            let tensors =
                value.content_as_tensor_list().or(value.content_as_optional_tensor_list());
            Ok(if let Some(tensor) = value.content_as_tensor() {
                Value::Tensor(Tensor::read(file, tensor)?)
            } else if let Some(list) = value.content_as_integer_list() {
                let integers = list.items().into_iter().flatten().map(integer_at);
                integers.collect::<Option<_>>().map_or(Value::Other, Value::Integers)
            } else if let Some(list) = tensors {
                Value::Tensors(list.items().into_iter().flatten().collect())
            } else if let Some(real) = value.content_as_real() {
                Value::Real(real.value())
            } else if let Some(flag) = value.content_as_boolean() {
                Value::Integer(flag.value().into())
            } else if let Some(integer) = value.content_as_integer() {
                Value::Integer(integer.value())
            } else {
                Value::Other
            })
        };
        tables.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Checks each index, and replaces each list of tensors by its items.
    pub fn flatten(
        &self,
        file: &File<'_>,
        indices: impl IntoIterator<Item = i32>,
    ) -> Result<Vec<usize>, Error> {
        /// What an operand takes in a report, roughly.
        const OPERAND_BYTES: u64 = 128;
        let check = |index: i32| {
            file.spend(OPERAND_BYTES)?;
            let checked = usize::try_from(index).ok().filter(|&index| index < self.len());
            checked.ok_or_else(|| {
                damaged(format!("value {index} is named, but there are {}", self.len()))
            })
        };
        let mut flat = Vec::new();
        for index in indices {
            let index = check(index)?;
            let Value::Tensors(items) = &self.0[index] else {
                flat.push(index);
                continue;
            };
            file.spend(items.len() as u64)?;
            for &item in items.iter().filter(|&&item| item >= 0) {
                flat.push(check(item)?);
            }
        }
        Ok(flat)
    }

    pub fn get(&self, index: usize) -> &Value {
        &self.0[index]
    }

    pub fn tensor(&self, index: usize) -> Option<&Tensor> {
        if let Value::Tensor(tensor) = &self.0[index] { Some(tensor) } else { None }
    }

    pub fn quantize(&mut self, index: usize, quantization: Quantization) {
        if let Value::Tensor(tensor) = &mut self.0[index] {
            let is_usable = quantization.scale.is_normal() && tensor.layout.dtype.range().is_some();
            tensor.quantization = is_usable.then_some(quantization);
        }
    }
}

impl Tensor {
    fn read(file: &File<'_>, table: schema::Tensor<'_>) -> Result<Self, Error> {
        let layout = Layout::read(table.scalar_type(), table.sizes(), table.dim_order())?;
        let external = table.extra().filter(|extra| extra.is_external());
        let constant = |data: Bytes| match usize::try_from(layout.bytes()) {
            Ok(bytes) if bytes <= data.len() => Ok(Home::Constant(data.slice(..bytes))),
            _ => Err(damaged("a constant is shorter than its shape")),
        };
        let home = match (table.allocation(), external, table.constant()) {
            (Some(place), _, index) => Home::Planned {
                arena: place.arena(),
                offset: u64::from(place.offset_high()) << 32 | u64::from(place.offset_low()),
                is_preset: index > 0 || external.is_some(),
            },
            (None, Some(extra), _) => {
                constant(file.named(extra.name().unwrap_or_default().bytes())?)?
            }
            (None, None, 0) => Home::Unplanned,
            (None, None, index) => constant(file.constant(index)?)?,
        };
        Ok(Self { layout, home, quantization: None })
    }
}

impl Layout {
    pub fn read(
        scalar_type: u8,
        sizes: Option<Vector<'_, i32>>,
        order: Option<Vector<'_, u8>>,
    ) -> Result<Self, Error> {
        let sizes = Some(sizes.unwrap_or_default()).filter(|sizes| sizes.len() <= MAX_RANK);
        let shape: Option<Vec<u32>> =
            sizes.and_then(|sizes| sizes.iter().map(|size| size.try_into().ok()).collect());
        let shape = shape.ok_or_else(|| damaged("a tensor has a negative size, or too many"))?;
        let order: Vec<usize> = match order.filter(|order| !order.is_empty()) {
            Some(order) => order.iter().map(usize::from).collect(),
            None => (0..shape.len()).collect(),
        };
        if order.len() != shape.len() || !(0..shape.len()).all(|axis| order.contains(&axis)) {
            return Err(damaged("a tensor's dim order does not name each axis once"));
        }
        Ok(Self { dtype: dtype(scalar_type), shape, order })
    }

    pub fn bytes(&self) -> u64 {
        self.dtype.tensor_bytes(self.shape.iter().copied())
    }

    /// Whether memory has the elements in PyTorch's order.
    pub fn is_plain(&self) -> bool {
        self.order.iter().filter(|&&axis| self.shape[axis] != 1).is_sorted()
    }

    /// Whether another layout of the same shape has each element at the same place.
    pub fn lies_like(&self, other: &Self) -> bool {
        let is_long = |axis: &&usize| self.shape[**axis] != 1;
        self.order.iter().filter(is_long).eq(other.order.iter().filter(is_long))
    }

    pub fn plain(&self) -> Self {
        Self { order: (0..self.shape.len()).collect(), ..self.clone() }
    }

    pub fn shape_in_memory(&self) -> Vec<u32> {
        self.order.iter().map(|&axis| self.shape[axis]).collect()
    }
}

pub fn number(value: schema::Value<'_>) -> Option<f64> {
    let integer = value.content_as_integer().map(|integer| integer.value() as f64);
    integer.or(value.content_as_real().map(|real| real.value()))
}

/// The codes are those of PyTorch's `ScalarType`. Codes 12 to 14 are its quantised integers.
fn dtype(scalar_type: u8) -> DType {
    match scalar_type {
        0 | 13 => DType::Uint8,
        1 | 12 => DType::Int8,
        2 => DType::Int16,
        3 | 14 => DType::Int32,
        4 => DType::Int64,
        5 => DType::Float16,
        6 => DType::Float32,
        7 => DType::Float64,
        11 => DType::Bool,
        15 => DType::Bfloat16,
        27 => DType::Uint16,
        28 => DType::Uint32,
        29 => DType::Uint64,
        _ => DType::Unknown,
    }
}
