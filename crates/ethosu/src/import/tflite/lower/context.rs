//! One operator's tensors and options, and the primitives made for it so far.

use base::DType;
use flatbuffers::{Follow, Verifiable};
use primitives::{Element, Operation, Primitive, RECORD_BYTES, Scale};

use crate::graph::{Location, Operator, Quantization, Tensor};
use crate::import::storage::Storage;
use crate::import::tflite::file::{self, File};
use crate::import::tflite::schema;
use crate::import::view::{Lowered, View, ensure, nest};

pub struct Context<'a, 'f> {
    pub file: &'a File<'f>,
    pub table: schema::Operator<'f>,
    pub operator: &'a Operator,
    pub tensors: &'a mut [Tensor],
    pub storage: &'a mut Storage,
    pub primitives: Vec<Primitive>,
}

/// A tensor's elements, with its scale and zero point if it has them.
pub struct Value {
    pub view: View,
    quantization: Option<Quantization>,
}

/// The least and the greatest result, as real numbers.
pub type Bounds = [f32; 2];
pub const UNBOUNDED: Bounds = [f32::NEG_INFINITY, f32::INFINITY];

impl<'f> Context<'_, 'f> {
    /// The operator's options. `type_number` is one of [`super::options_type`].
    pub fn options<T: Follow<'f> + Verifiable>(&self, type_number: u8) -> Lowered<T::Inner> {
        file::options::<T>(self.table, type_number).map_err(|_| "its options are damaged".into())
    }

    pub fn has_input(&self, number: usize) -> bool {
        self.index(number).is_ok()
    }

    /// The tensor that is the operator's input with this number.
    pub fn index(&self, input: usize) -> Lowered<usize> {
        let index = self.operator.inputs.get(input).copied().flatten();
        index.ok_or_else(|| format!("it lacks input {input}"))
    }

    pub fn input(&mut self, number: usize) -> Lowered<Value> {
        self.value(self.index(number)?)
    }

    pub fn output(&mut self, number: usize) -> Lowered<Value> {
        self.value(*self.operator.outputs.get(number).ok_or("it lacks an output")?)
    }

    /// The first input and the first output, as they are stored.
    pub fn ends(&mut self) -> Lowered<(View, View)> {
        Ok((self.input(0)?.view, self.output(0)?.view))
    }

    fn value(&mut self, index: usize) -> Lowered<Value> {
        let Tensor { dtype, quantization, .. } = self.tensors[index];
        let element = Element::from_name(if dtype == DType::Bool { "uint8" } else { dtype.name() });
        let element = element.ok_or_else(|| format!("it works on {}", dtype.name()))?;
        let Location { region, offset } = self.place(index)?;
        let shape: Vec<_> = self.tensors[index].shape.iter().copied().map(i64::from).collect();
        Ok(Value { view: View::dense(region, offset, element, &shape)?, quantization })
    }

    pub fn place(&mut self, index: usize) -> Lowered<Location> {
        crate::import::tflite::steps::place(
            self.file,
            index,
            &mut self.tensors[index],
            self.storage,
        )
    }

    /// The values of an input that must be a constant.
    pub fn numbers(&mut self, input: usize) -> Lowered<Vec<f64>> {
        let index = self.index(input)?;
        ensure(self.file.tensors.get(index).sparsity().is_none(), "a constant is sparse")?;
        let tensor = &self.tensors[index];
        let buffer = self.file.data(index).unwrap_or_default();
        let data = usize::try_from(tensor.bytes()).ok().and_then(|bytes| buffer.get(..bytes));
        let data = data.ok_or_else(|| format!("input {input} is not a constant"))?;
        self.storage.spend(data.len() as u64)?;
        match tensor.dtype.numbers(data) {
            Some(numbers) => Ok(numbers.collect()),
            None => Err(format!("it works on {}", tensor.dtype.name())),
        }
    }

    /// The values of a constant list of axes or positions. They saturate at 32 bits.
    pub fn integers(&mut self, input: usize) -> Lowered<Vec<i64>> {
        Ok(self.numbers(input)?.into_iter().map(|number| (number as i32).into()).collect())
    }

    pub fn integer(&mut self, input: usize) -> Lowered<i64> {
        match self.integers(input)?[..] {
            [only] => Ok(only),
            _ => Err(format!("input {input} is not one number")),
        }
    }

    /// Stores `bytes` as a constant of equal rows. The view steps from the first element of one
    /// row to that of the next.
    pub fn table(&mut self, element: Element, rows: usize, bytes: Vec<u8>) -> Lowered<View> {
        let row_length = (bytes.len() / rows.max(1) / element.width()) as i64;
        let Location { region, offset } = self.storage.constant(bytes.into())?;
        Ok(View::dense(region, offset, element, &[rows as i64, row_length])?.arrange([0]))
    }

    /// Stores one constant with these bits, and of the same type as `like`.
    pub fn scalar(&mut self, like: &View, bits: i64) -> Lowered<View> {
        self.table(like.element, 1, bits.to_le_bytes()[..like.element.width()].into())
    }

    /// Adds the primitives that run `template` over `views`. The first view is the output, and the
    /// others are broadcast to its shape.
    pub fn emit(&mut self, template: Primitive, views: &[&View]) -> Lowered {
        let shape = views[0].shape();
        let views = views.iter().map(|view| view.broadcast(&shape)).collect::<Lowered<Vec<_>>>()?;
        let is_same_width = views[0].element.width() == views[1].element.width();
        ensure(
            is_same_width || !template.operation.copies_runs(),
            "its input and its output differ in type",
        )?;
        for primitive in nest(template, &Vec::from_iter(&views))? {
            self.storage.spend(RECORD_BYTES as u64)?;
            self.primitives.push(primitive?);
        }
        Ok(())
    }

    pub fn copy(&mut self, to: &View, from: &View) -> Lowered {
        self.emit(Primitive::new(Operation::Copy), &[to, from])
    }
}

impl Value {
    pub fn is_float(&self) -> bool {
        self.view.is_float()
    }

    pub fn quantization(&self) -> Lowered<Quantization> {
        let quantization = self.quantization.filter(|quantization| quantization.scale > 0.0);
        quantization.ok_or_else(|| "a tensor has no single scale".into())
    }

    pub fn scale(&self) -> Lowered<f32> {
        Ok(self.quantization()?.scale)
    }

    /// The factor that turns a count of its steps into a count of the steps of `output`.
    pub fn scale_to(&self, output: &Self) -> Lowered<Scale> {
        Ok(Scale::of(f64::from(self.scale()?) / f64::from(output.scale()?)))
    }

    /// The view with its zero point, so that a primitive counts steps from the real zero.
    pub fn centred(&self) -> View {
        let mut view = self.view.clone();
        view.zero_point = match self.quantization {
            Some(quantization) if !self.is_float() => quantization.zero_point,
            _ => 0,
        };
        view
    }

    /// Whether it has 8 or 16 bits. Arithmetic on such tensors takes their scales into account.
    pub fn is_narrow(&self) -> bool {
        self.view.element.width() <= 2
    }

    /// An operation that writes this value, within `bounds` and its type's range.
    pub fn written_by(&self, operation: Operation, bounds: Bounds, scales: &[Scale]) -> Primitive {
        let mut primitive = Primitive::new(operation);
        primitive.parameters.set_scales(scales);
        primitive.parameters.set_clamp(self.clamp(bounds));
        primitive
    }

    /// The least and the greatest stored value within `bounds`. For floats, their bits.
    pub fn clamp(&self, bounds: Bounds) -> [i32; 2] {
        if self.is_float() {
            return bounds.map(|bound| bound.to_bits().cast_signed());
        }
        let range = DType::from_name(self.view.element.name()).and_then(DType::range);
        let (low, high) = range.unwrap_or((i64::MIN, i64::MAX));
        let low = low.max(i32::MIN.into());
        let high = high.min(i32::MAX.into());
        let Quantization { scale, zero_point } = match self.quantization() {
            Ok(quantization) if self.is_narrow() => quantization,
            _ => Quantization { scale: 1.0, zero_point: 0 },
        };
        let stored = |real: f32| ((real / scale).round() as i64).saturating_add(zero_point.into());
        bounds.map(|bound| stored(bound).clamp(low, high) as i32)
    }
}

/// The values of `ActivationFunctionType` in TensorFlow Lite's schema.
pub const NO_ACTIVATION: i8 = 0;
const RELU: i8 = 1;
const RELU_N1_TO_1: i8 = 2;
const RELU6: i8 = 3;

/// The bounds of a fused activation function.
pub fn activation(code: i8) -> Lowered<Bounds> {
    match code {
        NO_ACTIVATION => Ok([f32::MIN, f32::MAX]),
        RELU => Ok([0.0, f32::MAX]),
        RELU_N1_TO_1 => Ok([-1.0, 1.0]),
        RELU6 => Ok([0.0, 6.0]),
        _ => Err("its fused activation is not a ReLU".into()),
    }
}

pub fn unsupported(value: &Value) -> String {
    format!("it works on {}", value.view.element.name())
}

/// Fails unless all are floats, or none is.
pub fn ensure_alike(values: &[&Value]) -> Lowered {
    let is_alike = values.iter().all(|value| value.is_float() == values[0].is_float());
    ensure(is_alike, "it mixes floats and integers")
}
