//! Matrix products and convolutions, which are all one dot product in different loops.

use base::DType;
use primitives::{Element, Operation, Primitive, Scale};

use super::Context;
use super::context::{Bounds, UNBOUNDED, Value, activation, ensure_alike};
use super::window::{self, Window, each_piece};
use crate::import::tflite::file::dtype_of_code;
use crate::import::tflite::schema::{
    BatchMatMulOptions, ConvOptions, DepthwiseOptions, FullyConnectedOptions, TransposeConvOptions,
};
use crate::import::view::{Lowered, View, ensure, misfit};

/// Which inputs an operator has where, and how the reference computes it.
struct Form {
    data: usize,
    bias: usize,
    int16_sums: Int16Sums,
    /// Whether a single scale of the weights is multiplied by the input's in `f32`.
    has_short_product: bool,
}

/// In how many bits the products of int16 input are summed.
#[derive(Clone, Copy)]
enum Int16Sums {
    /// In as many as the bias has. With no bias, the options give the type that it would have.
    LikeBias { declared_type: u8 },
    /// In 64. The reference reads a bias of 32 bits as one of 64, so that has no right result.
    Wide,
}

/// The inputs of most operators.
const DATA_FIRST: Form =
    Form { data: 0, bias: 2, int16_sums: Int16Sums::Wide, has_short_product: false };

impl Form {
    /// `Dot` or `WideDot`.
    fn operation(&self, op: &Context<'_, '_>, data: Element) -> Lowered<Operation> {
        let bias = op.index(self.bias).ok().map(|index| op.tensors[index].dtype);
        let is_wide = match (data, self.int16_sums, bias) {
            (Element::Int16, Int16Sums::LikeBias { declared_type }, None) => {
                dtype_of_code(declared_type) != DType::Int32
            }
            (Element::Int16, Int16Sums::LikeBias { .. }, Some(DType::Int32)) => false,
            (Element::Int16, _, None | Some(DType::Int64)) => true,
            // Early converters gave a transposed convolution such a bias.
            (Element::Int16, Int16Sums::Wide, Some(DType::Int16)) if self.data != 0 => true,
            (Element::Int8 | Element::Uint8, _, None | Some(DType::Int32)) => false,
            (Element::Float32, _, None | Some(DType::Float32)) => false,
            (_, _, Some(bias)) => {
                return Err(format!("it has a bias of {bias} for {}", data.name()));
            }
            (_, _, None) => return Err(format!("it works on {}", data.name())),
        };
        Ok(if is_wide { Operation::WideDot } else { Operation::Dot })
    }
}

struct Product {
    primitive: Primitive,
    output: View,
    data: View,
    weights: View,
    /// The bias and the scale of each output channel, or one for all.
    channels: View,
}

impl Product {
    fn new(op: &mut Context<'_, '_>, form: Form, bounds: Bounds) -> Lowered<Self> {
        let output = op.output(0)?;
        let data = op.input(form.data)?;
        let weights = op.input(1)?;
        ensure_alike(&[&output, &data, &weights])?;
        let operation = form.operation(op, data.view.element)?;
        let has_bias = op.has_input(form.bias);
        let biases = if has_bias { op.numbers(form.bias)? } else { vec![0.0] };
        let scales = match data.is_float() {
            true => vec![Scale::default()],
            false => channel_scales(op, &data, &output, form.has_short_product)?,
        };
        let count = biases.len().max(scales.len());
        ensure([biases.len(), scales.len()].iter().all(|&it| it == 1 || it == count), &misfit())?;
        let rows = biases.iter().cycle().zip(scales.iter().cycle()).take(count);
        let words = rows.flat_map(|(&bias, Scale { multiplier, shift })| {
            let bias = if data.is_float() { (bias as f32).to_bits().into() } else { bias as i64 };
            [bias as i32, (bias >> 32) as i32, *multiplier, *shift]
        });
        let channels =
            op.table(Element::Int32, count, words.flat_map(i32::to_le_bytes).collect())?;

        let primitive = output.written_by(operation, bounds, &[]);
        let [output, data, weights] = [output, data, weights].each_ref().map(Value::centred);
        Ok(Self { primitive, output, data, weights, channels })
    }

    /// `data` and `weights` have the axes of `output`, and then those that are summed over.
    fn emit(
        &self,
        op: &mut Context<'_, '_>,
        output: &View,
        data: &View,
        weights: &View,
    ) -> Lowered {
        let outer = output.axes.len();
        let mut primitive = self.primitive;
        let summed = &data.shape()[outer..];
        primitive.inner = summed.len() as u8;
        let extended = |view: &View| {
            let view = view.broadcast(&output.shape())?;
            let view =
                view.arrange((0..outer + summed.len()).map(|axis| (axis < outer).then_some(axis)));
            view.broadcast(&[&output.shape(), summed].concat())
        };
        op.emit(primitive, &[&extended(output)?, data, weights, &extended(&self.channels)?])
    }

    /// The data has the axes batch, row, column, group, channel; and the weights group, row,
    /// column, output, channel.
    fn convolve(mut self, op: &mut Context<'_, '_>, windows: [Window; 2]) -> Lowered {
        match self.weights.element {
            // No reference takes a zero point from these.
            Element::Int8 => self.weights.zero_point = 0,
            element => ensure(
                element == self.data.element && element != Element::Int16,
                &format!("its weights are {}", element.name()),
            )?,
        }
        let [batch, rows, columns, _] = self.output.dimensions()?;
        let [groups, _, _, each, _] = self.weights.dimensions()?;
        self.output = self.output.reshape(&[batch, rows, columns, groups, each])?;
        if self.channels.count() > 1 {
            ensure(self.channels.count() == groups * each, &misfit())?;
            let row = self.channels.axes[0].stride;
            let axes = [(groups, each * row), (each, row)];
            self.channels.axes =
                axes.map(|(length, stride)| crate::import::view::Axis { length, stride }).into();
        }
        each_piece(op, windows, (&self.data, &self.output), |op, pieces| {
            let output = window::outputs(pieces, &self.output)?;
            if !window::has_taps(pieces) {
                let zero = op.scalar(&self.data, 0)?.broadcast(&[1; 6])?;
                return self.emit(op, &output, &zero, &zero);
            }
            let axes = [Some(0), Some(1), Some(2), Some(3), None, Some(5), Some(6), Some(4)];
            let data = window::inputs(pieces, &self.data)?.arrange(axes);
            self.emit(
                op,
                &output,
                &data,
                &window::taps(pieces, &self.weights)?.arrange([0, 3, 1, 2, 4]),
            )
        })
    }

    /// For weights with the axes output, row, column, channel.
    fn grouped(mut self) -> Lowered<Self> {
        let [batch, rows, columns, depth] = self.data.dimensions()?;
        let [outputs, height, width, channels] = self.weights.dimensions()?;
        let groups = depth.checked_div(channels).filter(|&groups| groups > 0).ok_or_else(misfit)?;
        self.data = self.data.reshape(&[batch, rows, columns, groups, channels])?;
        let weights = self.weights.reshape(&[groups, outputs / groups, height, width, channels])?;
        self.weights = weights.arrange([0, 2, 3, 1, 4]);
        Ok(self)
    }

    /// Each pair is for the rows and then the columns.
    fn windows(&self, strides: [i32; 2], dilations: [i32; 2], padding: i8) -> [Window; 2] {
        [0, 1].map(|it| {
            Window::new(self.weights.axes[it + 1].length, strides[it], dilations[it], padding)
        })
    }
}

fn has_weight_offset(op: &mut Context<'_, '_>) -> Lowered<bool> {
    let quantization = op.file.tensors.get(op.index(1)?).quantization();
    let zero_points = quantization.and_then(|table| table.zero_point()).unwrap_or_default();
    op.storage.spend(zero_points.bytes().len() as u64)?;
    let is_quantized = !op.input(1)?.is_float();
    Ok(is_quantized && zero_points.bytes().iter().any(|&byte| byte != 0))
}

fn channel_scales(
    op: &mut Context<'_, '_>,
    data: &Value,
    output: &Value,
    has_short_product: bool,
) -> Lowered<Vec<Scale>> {
    let (from, to) = (data.scale()?, f64::from(output.scale()?));
    let quantization = op.file.tensors.get(op.index(1)?).quantization();
    let steps = quantization.and_then(|it| it.scale()).filter(|steps| !steps.is_empty());
    let steps = steps.ok_or("its weights have no scale")?;
    op.storage.spend(steps.bytes().len() as u64)?;
    let product = |step: f32| match has_short_product && steps.len() == 1 {
        true => f64::from(from * step),
        false => f64::from(from) * f64::from(step),
    };
    Ok(steps.iter().map(|step| Scale::of(product(step) / to)).collect())
}

pub fn fully_connected(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<FullyConnectedOptions>(8)?;
    ensure(options.weights_format() == 0, "its weights are shuffled")?;
    let int16_sums = Int16Sums::LikeBias { declared_type: options.bias_type() };
    let form = Form { int16_sums, has_short_product: true, ..DATA_FIRST };
    let product = Product::new(op, form, activation(options.activation())?)?;
    let [.., outputs, depth] = product.weights.shape()[..] else { return Err(misfit()) };
    let batch = product.data.count().checked_div(depth).ok_or_else(misfit)?;
    let data = product.data.reshape(&[batch, 1, depth])?;
    let weights = product.weights.reshape(&[outputs, depth])?;
    product.emit(op, &product.output.reshape(&[batch, outputs])?, &data, &weights)
}

pub fn batch_matmul(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<BatchMatMulOptions>(101)?;
    let form = Form { has_short_product: true, ..DATA_FIRST };
    let product = Product::new(op, form, UNBOUNDED)?;
    let rank = product.output.axes.len();
    // To the axes batches.., row, column, depth. `own` is which of the middle two it has.
    let spread = |matrices: &View, is_depth_first: bool, own: usize| {
        let mut view = matrices.clone();
        let count = view.axes.len();
        ensure((2..=rank).contains(&count), &misfit())?;
        if is_depth_first {
            view.axes.swap(count - 2, count - 1);
        }
        let mut order: Vec<_> = (0..rank).map(|axis| (axis + count).checked_sub(rank)).collect();
        order.insert(rank - 1 - own, None);
        Lowered::Ok(view.arrange(order))
    };
    let data = spread(&product.data, options.transposes_a(), 0)?;
    let weights = spread(&product.weights, !options.transposes_b(), 1)?;
    product.emit(op, &product.output, &data, &weights)
}

pub fn convolution(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<ConvOptions>(1)?;
    let is_legacy = op.input(0)?.view.element == Element::Uint8;
    let int16_sums = Int16Sums::LikeBias { declared_type: options.bias_type() };
    let form = Form { int16_sums, has_short_product: is_legacy, ..DATA_FIRST };
    // TensorFlow Lite Micro ignores such a zero point, and LiteRT refuses it.
    ensure(is_legacy || !has_weight_offset(op)?, "its signed weights have a zero point")?;
    let product = Product::new(op, form, activation(options.activation())?)?.grouped()?;
    let strides = [options.stride_y(), options.stride_x()];
    let dilations = [options.dilation_y(), options.dilation_x()];
    let windows = product.windows(strides, dilations, options.padding());
    product.convolve(op, windows)
}

pub fn depthwise(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<DepthwiseOptions>(2)?;
    let is_legacy = op.input(0)?.view.element == Element::Uint8;
    let form = Form { has_short_product: is_legacy, ..DATA_FIRST };
    let mut product = Product::new(op, form, activation(options.activation())?)?;
    let [batch, rows, columns, depth] = product.data.dimensions()?;
    let [_, height, width, outputs] = product.weights.dimensions()?;
    let each = outputs.checked_div(depth).ok_or_else(misfit)?;
    product.data = product.data.reshape(&[batch, rows, columns, depth, 1])?;
    product.weights =
        product.weights.reshape(&[height, width, depth, each, 1])?.arrange([2, 0, 1, 3, 4]);
    let strides = [options.stride_y(), options.stride_x()];
    let dilations = [options.dilation_y(), options.dilation_x()];
    let windows = product.windows(strides, dilations, options.padding());
    product.convolve(op, windows)
}

pub fn transposed_convolution(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<TransposeConvOptions>(49)?;
    let form = Form { data: 2, bias: 3, ..DATA_FIRST };
    let product = Product::new(op, form, activation(options.activation())?)?.grouped()?;
    let windows =
        product.windows([options.stride_y(), options.stride_x()], [1, 1], options.padding());
    product.convolve(op, windows.map(|window| Window { is_transposed: true, ..window }))
}
