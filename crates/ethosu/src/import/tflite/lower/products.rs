//! Matrix products and convolutions, which are all one dot product in different loops.

use base::DType;
use primitives::{Element, Operation, Primitive, Scale};

use super::context::{Bounds, UNBOUNDED, Value, activation, ensure_alike};
use super::window::{self, Window, each_piece};
use super::{Context, options_type};
use crate::import::tflite::file::dtype_of_code;
use crate::import::tflite::schema::{
    BatchMatMulOptions, ConvOptions, DepthwiseOptions, FullyConnectedOptions, TransposeConvOptions,
};
use crate::import::view::{Axis, Lowered, View, ensure, misfit};

/// The weights are every such operator's second input.
const WEIGHTS_INPUT: usize = 1;

/// Where an operator has its other inputs, and how its reference kernel computes.
struct Form {
    data_input: usize,
    bias_input: usize,
    int16_sums: Int16Sums,
    /// Whether the kernel multiplies the scales of the input and the weights in `f32`, and not in
    /// `f64`. It does so only if the weights have a single scale.
    multiplies_scales_in_f32: bool,
}

/// In how many bits the products of int16 input are summed.
#[derive(Clone, Copy)]
enum Int16Sums {
    /// As many bits as the bias has. If there is no bias, the options declare its type.
    LikeBias { declared_type: u8 },
    /// 64 bits. The reference would misread a 32-bit bias as a 64-bit one, so that is refused.
    Wide,
}

/// The form of most operators.
const DATA_FIRST: Form = Form {
    data_input: 0,
    bias_input: 2,
    int16_sums: Int16Sums::Wide,
    multiplies_scales_in_f32: false,
};

impl Form {
    /// `Dot` or `WideDot`.
    fn operation(&self, op: &Context<'_, '_>, data: Element) -> Lowered<Operation> {
        let bias = op.index(self.bias_input).ok().map(|index| op.tensors[index].dtype);
        let is_wide = match (data, self.int16_sums, bias) {
            (Element::Int16, Int16Sums::LikeBias { declared_type }, None) => {
                dtype_of_code(declared_type) != DType::Int32
            }
            (Element::Int16, Int16Sums::LikeBias { .. }, Some(DType::Int32)) => false,
            (Element::Int16, _, None | Some(DType::Int64)) => true,
            // Early converters gave a transposed convolution such a bias.
            (Element::Int16, Int16Sums::Wide, Some(DType::Int16)) if self.data_input != 0 => true,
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
        let data = op.input(form.data_input)?;
        let weights = op.input(WEIGHTS_INPUT)?;
        ensure_alike(&[&output, &data, &weights])?;
        let operation = form.operation(op, data.view.element)?;
        let has_bias = op.has_input(form.bias_input);
        let biases = if has_bias { op.numbers(form.bias_input)? } else { vec![0.0] };
        let scales = match data.is_float() {
            true => vec![Scale::default()],
            false => channel_scales(op, &data, &output, form.multiplies_scales_in_f32)?,
        };
        Ok(Self {
            channels: channel_table(op, &biases, &scales, data.is_float())?,
            primitive: output.written_by(operation, bounds, &[]),
            output: output.centred(),
            data: data.centred(),
            weights: weights.centred(),
        })
    }

    /// `data` and `weights` have the axes of `output`, and then those that are summed over.
    fn emit(
        &self,
        op: &mut Context<'_, '_>,
        output: &View,
        data: &View,
        weights: &View,
    ) -> Lowered {
        let output_shape = output.shape();
        let summed_shape = &data.shape()[output_shape.len()..];
        // The output and its channel's row stay in place while the summed axes run.
        let with_summed_axes = |view: &View| {
            let own_axes = (0..output_shape.len()).map(Some);
            let new_axes = std::iter::repeat_n(None, summed_shape.len());
            let view = view.broadcast(&output_shape)?.arrange(own_axes.chain(new_axes));
            view.broadcast(&[&output_shape, summed_shape].concat())
        };
        let output = with_summed_axes(output)?;
        let channels = with_summed_axes(&self.channels)?;
        let mut primitive = self.primitive;
        primitive.inner = summed_shape.len() as u8;
        op.emit(primitive, &[&output, data, weights, &channels])
    }

    /// The data must have the axes batch, row, column, group, channel. The weights must have the
    /// axes group, row, column, output, channel.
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
        let [groups, _, _, group_outputs, _] = self.weights.dimensions()?;
        self.output = self.output.reshape(&[batch, rows, columns, groups, group_outputs])?;
        if self.channels.count() > 1 {
            ensure(self.channels.count() == groups * group_outputs, &misfit())?;
            let row_bytes = self.channels.axes[0].stride;
            self.channels.axes = vec![
                Axis { length: groups, stride: group_outputs * row_bytes },
                Axis { length: group_outputs, stride: row_bytes },
            ];
        }
        each_piece(op, windows, &self.data, &self.output, |op, pieces| {
            let output = window::outputs(pieces, &self.output)?;
            if !window::has_taps(pieces) {
                // These outputs see only padding, so they get just the bias.
                let zero = op.scalar(&self.data, 0)?.broadcast(&[1; 6])?;
                return self.emit(op, &output, &zero, &zero);
            }
            // Both end in the axes group, output, row of taps, column of taps, channel.
            let data_axes = [Some(0), Some(1), Some(2), Some(3), None, Some(5), Some(6), Some(4)];
            let data = window::inputs(pieces, &self.data)?.arrange(data_axes);
            let weights = window::taps(pieces, &self.weights)?.arrange([0, 3, 1, 2, 4]);
            self.emit(op, &output, &data, &weights)
        })
    }

    /// Splits the channels into groups, as [`Product::convolve`] needs. The weights come with the
    /// axes output, row, column, channel.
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
        [0, 1].map(|axis| {
            let taps = self.weights.axes[axis + 1].length;
            Window::new(taps, strides[axis], dilations[axis], padding)
        })
    }
}

/// Stores a row for each output channel: a bias of 64 bits, a multiplier and a shift. A single
/// bias or scale serves every channel.
fn channel_table(
    op: &mut Context<'_, '_>,
    biases: &[f64],
    scales: &[Scale],
    is_float: bool,
) -> Lowered<View> {
    let count = biases.len().max(scales.len());
    let fits = |length: usize| length == 1 || length == count;
    ensure(fits(biases.len()) && fits(scales.len()), &misfit())?;
    let mut bytes = Vec::new();
    for (&bias, scale) in biases.iter().cycle().zip(scales.iter().cycle()).take(count) {
        let bias = if is_float { i64::from((bias as f32).to_bits()) } else { bias as i64 };
        bytes.extend(bias.to_le_bytes());
        bytes.extend(scale.multiplier.to_le_bytes());
        bytes.extend(scale.shift.to_le_bytes());
    }
    op.table(Element::Int32, count, bytes)
}

fn has_weight_offset(op: &mut Context<'_, '_>) -> Lowered<bool> {
    let quantization = op.file.tensors.get(op.index(WEIGHTS_INPUT)?).quantization();
    let zero_points = quantization.and_then(|table| table.zero_point()).unwrap_or_default();
    op.storage.spend(zero_points.bytes().len() as u64)?;
    let is_quantized = !op.input(WEIGHTS_INPUT)?.is_float();
    Ok(is_quantized && zero_points.bytes().iter().any(|&byte| byte != 0))
}

/// For each scale of the weights: the factor from a sum of products to the output's steps.
fn channel_scales(
    op: &mut Context<'_, '_>,
    data: &Value,
    output: &Value,
    multiplies_in_f32: bool,
) -> Lowered<Vec<Scale>> {
    let data_scale = data.scale()?;
    let output_scale = f64::from(output.scale()?);
    let quantization = op.file.tensors.get(op.index(WEIGHTS_INPUT)?).quantization();
    let weight_scales = quantization.and_then(|table| table.scale()).unwrap_or_default();
    ensure(!weight_scales.is_empty(), "its weights have no scale")?;
    op.storage.spend(weight_scales.bytes().len() as u64)?;
    let factor = |weight_scale: f32| {
        let product = if multiplies_in_f32 && weight_scales.len() == 1 {
            f64::from(data_scale * weight_scale)
        } else {
            f64::from(data_scale) * f64::from(weight_scale)
        };
        Scale::of(product / output_scale)
    };
    Ok(weight_scales.iter().map(factor).collect())
}

pub fn fully_connected(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<FullyConnectedOptions>(options_type::FULLY_CONNECTED)?;
    ensure(options.weights_format() == 0, "its weights are shuffled")?;
    let int16_sums = Int16Sums::LikeBias { declared_type: options.bias_type() };
    let form = Form { int16_sums, multiplies_scales_in_f32: true, ..DATA_FIRST };
    let product = Product::new(op, form, activation(options.activation())?)?;
    let [.., outputs, depth] = product.weights.shape()[..] else { return Err(misfit()) };
    let batch = product.data.count().checked_div(depth).ok_or_else(misfit)?;
    let data = product.data.reshape(&[batch, 1, depth])?;
    let weights = product.weights.reshape(&[outputs, depth])?;
    product.emit(op, &product.output.reshape(&[batch, outputs])?, &data, &weights)
}

pub fn batch_matmul(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<BatchMatMulOptions>(options_type::BATCH_MATMUL)?;
    let form = Form { multiplies_scales_in_f32: true, ..DATA_FIRST };
    let product = Product::new(op, form, UNBOUNDED)?;
    let rank = product.output.axes.len();
    // Both operands get the output's axes, and then the depth that is summed over. Each lacks one
    // of the output's axes: the data has no columns, and the weights have no rows.
    let spread = |matrices: &View, is_depth_first: bool, lacks_rows: bool| {
        let mut view = matrices.clone();
        let own_rank = view.axes.len();
        ensure((2..=rank).contains(&own_rank), &misfit())?;
        if is_depth_first {
            view.axes.swap(own_rank - 2, own_rank - 1);
        }
        let mut order = Vec::from_iter((0..rank).map(|axis| (axis + own_rank).checked_sub(rank)));
        order.insert(if lacks_rows { rank - 2 } else { rank - 1 }, None);
        Lowered::Ok(view.arrange(order))
    };
    let data = spread(&product.data, options.transposes_a(), false)?;
    let weights = spread(&product.weights, !options.transposes_b(), true)?;
    product.emit(op, &product.output, &data, &weights)
}

pub fn convolution(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<ConvOptions>(options_type::CONV_2D)?;
    let is_uint8 = op.input(0)?.view.element == Element::Uint8;
    let int16_sums = Int16Sums::LikeBias { declared_type: options.bias_type() };
    let form = Form { int16_sums, multiplies_scales_in_f32: is_uint8, ..DATA_FIRST };
    // TensorFlow Lite Micro ignores such a zero point, and LiteRT refuses it.
    ensure(is_uint8 || !has_weight_offset(op)?, "its signed weights have a zero point")?;
    let product = Product::new(op, form, activation(options.activation())?)?.grouped()?;
    let strides = [options.stride_y(), options.stride_x()];
    let dilations = [options.dilation_y(), options.dilation_x()];
    let windows = product.windows(strides, dilations, options.padding());
    product.convolve(op, windows)
}

pub fn depthwise(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<DepthwiseOptions>(options_type::DEPTHWISE_CONV_2D)?;
    let is_uint8 = op.input(0)?.view.element == Element::Uint8;
    let form = Form { multiplies_scales_in_f32: is_uint8, ..DATA_FIRST };
    let mut product = Product::new(op, form, activation(options.activation())?)?;
    let [batch, rows, columns, depth] = product.data.dimensions()?;
    let [_, height, width, outputs] = product.weights.dimensions()?;
    let multiplier = outputs.checked_div(depth).ok_or_else(misfit)?;
    product.data = product.data.reshape(&[batch, rows, columns, depth, 1])?;
    product.weights =
        product.weights.reshape(&[height, width, depth, multiplier, 1])?.arrange([2, 0, 1, 3, 4]);
    let strides = [options.stride_y(), options.stride_x()];
    let dilations = [options.dilation_y(), options.dilation_x()];
    let windows = product.windows(strides, dilations, options.padding());
    product.convolve(op, windows)
}

pub fn transposed_convolution(op: &mut Context<'_, '_>) -> Lowered {
    let options = op.options::<TransposeConvOptions>(options_type::TRANSPOSE_CONV)?;
    let form = Form { data_input: 2, bias_input: 3, ..DATA_FIRST };
    let product = Product::new(op, form, activation(options.activation())?)?.grouped()?;
    let windows =
        product.windows([options.stride_y(), options.stride_x()], [1, 1], options.padding());
    product.convolve(op, windows.map(|window| Window { is_transposed: true, ..window }))
}
