"""Random one-operator models for the sweep, which both Vela and TensorFlow Lite Micro accept."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

from tflite_builder import Array, Builder

Option = TypeVar("Option")

ACCELERATORS = [f"ethos-u55-{macs}" for macs in (32, 64, 128, 256)]
ACCELERATORS += ["ethos-u65-256", "ethos-u65-512"]
SAMPLES = 2
# These have no int16 kernel in TensorFlow Lite Micro.
INT8_ONLY = {"hard-swish", "resize-bilinear"}


class Quantisation(NamedTuple):
    scale: float
    zero_point: int


class Case:
    """A model and its inputs, fully determined by the seed and the index."""

    def __init__(self, seed: int, index: int, kind: str) -> None:
        self.random = np.random.default_rng([seed, index])
        self.kind = kind
        self.dtype = "int16" if kind not in INT8_ONLY and self.chance(0.4) else "int8"
        self.accelerator = self.pick(ACCELERATORS)
        self.core = "legacy" if self.chance(0.25) else "regor"
        self.parameters: dict[str, object] = {}
        self.inputs: list[Array] = []
        self.input_tensors: list[int] = []
        self.builder = Builder(kind)
        # The operator that Vela must leave to the CPU.
        self.forced: str | None = None
        # More of Vela's flags, and whether the reference must be LiteRT.
        self.flags: Sequence[str] = []
        self.needs_litert = False

    def build(self) -> bytes:
        output = GENERATORS[self.kind](self)
        return self.builder.finish(self.input_tensors, [output])

    @property
    def limit(self) -> int:
        return int(np.iinfo(self.dtype).max) + 1

    def __str__(self) -> str:
        details = [f"{name}={value}".replace(" ", "") for name, value in self.parameters.items()]
        return " ".join([self.kind, self.dtype, self.accelerator, self.core, *details])

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def between(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high, endpoint=True))

    def real(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def pick(self, options: Sequence[Option]) -> Option:
        return options[self.between(0, len(options) - 1)]

    def note(self, name: str, value: Option) -> Option:
        """Records a choice for the report, and returns it."""
        self.parameters[name] = value
        return value

    def depth(self) -> int:
        return self.between(33, 70) if self.chance(0.25) else self.between(1, 20)

    def shape(self) -> list[int]:
        return [1, self.between(2, 13), self.between(2, 13), self.depth()]

    def values(self, shape: Sequence[int]) -> Array:
        return self.random.integers(-self.limit, self.limit, shape).astype(self.dtype)

    def covering(self, magnitude: float, dtype: str | None = None) -> Quantisation:
        """A quantisation that holds at least -magnitude to magnitude."""
        if (dtype or self.dtype) == "int16":
            return Quantisation(magnitude / 32767, 0)
        zero_point = self.between(-50, 50)
        return Quantisation(magnitude / (127 - abs(zero_point)), zero_point)

    def quantisation(self) -> Quantisation:
        """A range wide enough for RELU6 to clip, and for tanh and logistic to bend."""
        return self.covering(self.real(2, 9))

    def magnitude(self, quantisation: Quantisation) -> float:
        return quantisation.scale * (self.limit + abs(quantisation.zero_point))

    def input(self, shape: Sequence[int], quantisation: Quantisation) -> int:
        name = f"input{len(self.inputs)}"
        self.note(name, f"{list(shape)}@{quantisation.scale:.4g},{quantisation.zero_point}")
        self.inputs.append(self.values([SAMPLES, *shape]))
        self.input_tensors.append(self.builder.tensor(name, self.dtype, shape, *quantisation))
        return self.input_tensors[-1]

    def output(
        self, shape: Sequence[int], quantisation: Quantisation, dtype: str | None = None
    ) -> int:
        self.note("output", f"{list(shape)}@{quantisation.scale:.4g},{quantisation.zero_point}")
        return self.builder.tensor("output", dtype or self.dtype, shape, *quantisation)

    def integers(self, name: str, values: Sequence[int] | Sequence[Sequence[int]]) -> int:
        return self.builder.constant(name, np.array(self.note(name, values), np.int32))

    def activation(self) -> int:
        name = self.pick(["NONE"] * 4 + ["RELU", "RELU", "RELU6", "RELU_N1_TO_1"])
        return int(getattr(schema.ActivationFunctionType, self.note("activation", name)))

    def padding(self) -> int:
        return int(getattr(schema.Padding, self.note("padding", self.pick(["SAME", "VALID"]))))

    def pair(self, name: str, high: int) -> list[int]:
        """A height and a width."""
        return self.note(name, [self.between(1, high), self.between(1, high)])


def window_sizes(
    case: Case, extent: Sequence[int], stride: Sequence[int], padding: int
) -> tuple[list[int], list[int]]:
    """The height and width of an input that the window fits in, and of the output."""
    if padding == schema.Padding.SAME:
        sizes = [case.between(4, 15) for _ in extent]
        return sizes, [math.ceil(size / step) for size, step in zip(sizes, stride, strict=True)]
    spare = [case.between(2, 11) for _ in extent]
    return (
        [size + more for size, more in zip(extent, spare, strict=True)],
        [more // step + 1 for more, step in zip(spare, stride, strict=True)],
    )


def weights_and_bias(
    case: Case,
    shape: Sequence[int],
    axis: int,
    source: Quantisation,
    result: Quantisation,
    per_channel: bool = True,
) -> list[int]:
    """Constants scaled so that sums use the output's range and seldom leave it."""
    values = case.random.integers(-127, 128, shape)
    # Each style makes Vela's weight encoder pick another mode: zero runs, a palette, or neither.
    styles = ["uniform", "normal", "sparse", "palette"]
    # On a U85 these two lead to 2:4 sparsity, and to fast weights of two bits.
    styles += ["2:4", "2:4", "ternary"] if "u85" in case.accelerator else []
    style = case.note("weights", case.pick(styles))
    if style == "normal":
        values = np.clip(np.rint(case.random.normal(0, 20, shape)), -127, 127).astype(np.int64)
    elif style == "sparse":
        values *= case.random.random(shape) < case.real(0.1, 0.4)
    elif style == "palette":
        values = case.random.choice(case.random.integers(-127, 128, case.between(2, 16)), shape)
    elif style == "ternary":
        values = case.random.choice([-127, 0, 127], shape)
    elif style == "2:4":
        values *= (np.arange(shape[-1]) + case.random.integers(0, 4, [*shape[:-1], 1])) % 4 < 2
    if not values.any():
        values.flat[0] = 127

    channels = shape[axis]
    rows = np.moveaxis(values, axis, 0).reshape(channels, -1)
    # A zero point shifts the mean of uniform inputs, and every weight carries that into the sum.
    spread = 2 * case.limit * np.sqrt((rows**2).sum(axis=1))
    reach = np.maximum(spread + np.abs(rows.sum(axis=1) * source.zero_point), 16 * case.limit)
    room = case.limit - abs(result.zero_point)
    scales = room * result.scale / (reach * source.scale) * case.random.uniform(0.6, 0.9, channels)
    if not per_channel:
        scales = scales.min(keepdims=True)
    bias = reach * case.random.uniform(-0.1, 0.1, channels)
    bias_type = np.int64 if case.dtype == "int16" else np.int32
    return [
        case.builder.constant("weights", values.astype(np.int8), scales, axis=axis),
        case.builder.constant("bias", bias.astype(bias_type), scales * source.scale),
    ]


def convolution(case: Case, depthwise: bool) -> int:
    kernel = case.pair("kernel", 11 if case.chance(0.25) else 4)
    stride = case.pair("stride", 3)
    dilation = case.pair("dilation", 2 if case.chance(0.4) else 1)
    padding = case.padding()
    extent = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilation, strict=True)]
    input_size, output_size = window_sizes(case, extent, stride, padding)
    input_depth, output_depth = case.depth(), case.depth()
    fields = {
        "padding": padding,
        "strideH": stride[0],
        "strideW": stride[1],
        "dilationHFactor": dilation[0],
        "dilationWFactor": dilation[1],
        "fusedActivationFunction": case.activation(),
    }
    if depthwise:
        # Vela's legacy core takes a depth multiplier only on an input with one channel.
        input_depth = 1 if case.chance(0.25) else output_depth
        if case.core != "legacy" and case.chance(0.2):
            input_depth = case.between(2, 9)
            output_depth = input_depth * case.between(2, 3)
        fields["depthMultiplier"] = output_depth // input_depth
        name, options = "DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions"
        shape, axis = [1, *kernel, output_depth], 3
    else:
        name, options = "CONV_2D", "Conv2DOptions"
        shape, axis = [output_depth, *kernel, input_depth], 0
    source, result = case.quantisation(), case.quantisation()
    inputs = [case.input([1, *input_size, input_depth], source)]
    inputs += weights_and_bias(case, shape, axis, source, result)
    output = case.output([1, *output_size, output_depth], result)
    return case.builder.operator(name, inputs, output, options, **fields)


def transposed_convolution(case: Case, strides: Sequence[int] = (1, 2, 2)) -> int:
    stride = case.note("stride", case.pick(strides))
    kernel = case.note("kernel", [case.between(stride, 5), case.between(stride, 5)])
    padding = case.padding()
    shape = [1, case.between(2, 8), case.between(2, 8), case.depth()]
    output_size = [
        size * stride + (taps - stride if padding == schema.Padding.VALID else 0)
        for size, taps in zip(shape[1:3], kernel, strict=True)
    ]
    output_shape = [1, *output_size, case.depth()]
    source, result = case.quantisation(), case.quantisation()
    weights, bias = weights_and_bias(case, [output_shape[3], *kernel, shape[3]], 0, source, result)
    return case.builder.operator(
        "TRANSPOSE_CONV",
        [case.integers("shape", output_shape), weights, case.input(shape, source), bias],
        case.output(output_shape, result),
        "TransposeConvOptions",
        padding=padding,
        strideH=stride,
        strideW=stride,
    )


def fully_connected(case: Case) -> int:
    rows, depth, units = case.pick([1, 1, 2, 4, 5]), case.between(3, 200), case.between(4, 70)
    source, result = case.quantisation(), case.quantisation()
    per_channel = case.note("per_channel", case.core != "legacy" and case.chance(0.5))
    inputs = [case.input([rows, depth], source)]
    inputs += weights_and_bias(case, [units, depth], 0, source, result, per_channel)
    return case.builder.operator(
        "FULLY_CONNECTED",
        inputs,
        case.output([rows, units], result),
        "FullyConnectedOptions",
        fusedActivationFunction=case.activation(),
    )


def pool(case: Case, name: str) -> int:
    padding = case.padding()
    largest = 8 if name == "AVERAGE_POOL_2D" and padding == schema.Padding.SAME else 11
    kernel = case.pair("kernel", largest if case.chance(0.25) else 4)
    stride = case.pair("stride", 3)
    input_size, output_size = window_sizes(case, kernel, stride, padding)
    depth, quantisation = case.depth(), case.quantisation()
    # The maximum of a large window nearly always lies above an activation's upper bound.
    clips_everything = name == "MAX_POOL_2D" and math.prod(kernel) > 6
    return case.builder.operator(
        name,
        [case.input([1, *input_size, depth], quantisation)],
        case.output([1, *output_size, depth], quantisation),
        "Pool2DOptions",
        padding=padding,
        strideH=stride[0],
        strideW=stride[1],
        filterHeight=kernel[0],
        filterWidth=kernel[1],
        fusedActivationFunction=0 if clips_everything else case.activation(),
    )


def operands(case: Case, shape: list[int], full: Quantisation, other: Quantisation) -> list[int]:
    """One whole input, and on either side of it an operand that may be broadcast or constant."""
    style = case.note("operand", case.pick(["whole", "whole", "broadcast", "constant", "scalar"]))
    tensors = [case.input(shape, full)]
    reduced = [size if style == "whole" or case.chance(0.5) else 1 for size in shape]
    if style == "scalar":
        # An extreme scalar would decide every minimum or maximum by itself.
        value = case.note("scalar", case.between(-case.limit // 2, case.limit // 2))
        tensors.append(case.builder.constant("scalar", np.array(value, case.dtype), *other))
    elif style == "constant":
        values = case.values(case.note("constant", reduced))
        tensors.append(case.builder.constant("constant", values, *other))
    else:
        tensors.append(case.input(reduced, other))
    return tensors[::-1] if case.note("swapped", case.chance(0.5)) else tensors


def arithmetic(case: Case, name: str) -> int:
    shape, first, second = case.shape(), case.quantisation(), case.quantisation()
    fields = {"fusedActivationFunction": case.activation()}
    if name == "MUL":
        second = case.covering(case.real(0.5, 2))
        reach = case.magnitude(first) * case.magnitude(second)
    else:
        reach = case.magnitude(first) + case.magnitude(second)
        # The default asks for the int16 kernel that needs power-of-two scales.
        fields["potScaleInt16"] = False
    inputs = operands(case, shape, first, second)
    output = case.output(shape, case.covering(reach * case.real(0.9, 1.2)))
    return case.builder.operator(name, inputs, output, f"{name.title()}Options", **fields)


def extremum(case: Case, name: str) -> int:
    shape, quantisation = case.shape(), case.quantisation()
    inputs = operands(case, shape, quantisation, quantisation)
    output = case.output(shape, quantisation)
    return case.builder.operator(name, inputs, output, "MaximumMinimumOptions")


def rescaled(case: Case, dtype: str | None = None) -> tuple[list[int], int]:
    """An input, and an output of the same shape with a range of its own that holds the input's."""
    shape, source = case.shape(), case.quantisation()
    result = case.covering(case.magnitude(source) * case.real(0.9, 1.4), dtype)
    return [case.input(shape, source)], case.output(shape, result, dtype)


def leaky_relu(case: Case) -> int:
    alpha = case.note("alpha", round(case.real(0.01, 0.9), 3))
    return case.builder.operator("LEAKY_RELU", *rescaled(case), "LeakyReluOptions", alpha=alpha)


def hard_swish(case: Case) -> int:
    return case.builder.operator("HARD_SWISH", *rescaled(case))


def quantize(case: Case) -> int:
    dtype = case.note("to", case.pick(["int8", "int16"]))
    return case.builder.operator("QUANTIZE", *rescaled(case, dtype))


def unit_range(case: Case, signed: bool) -> Quantisation:
    """The output quantisation that TensorFlow Lite prescribes for 0 to 1, or -1 to 1."""
    if signed or case.dtype == "int16":
        return Quantisation(1 / case.limit, 0)
    return Quantisation(1 / 256, -128)


def sigmoid(case: Case, name: str) -> int:
    shape = case.shape()
    inputs = [case.input(shape, case.covering(case.real(1.5, 5)))]
    return case.builder.operator(name, inputs, case.output(shape, unit_range(case, name == "TANH")))


def softmax(case: Case) -> int:
    shape = case.pick([[case.between(1, 5)], case.shape()[:3]]) + [case.depth() + 1]
    return case.builder.operator(
        "SOFTMAX",
        [case.input(shape, case.covering(case.real(1, 5)))],
        case.output(shape, unit_range(case, signed=False)),
        "SoftmaxOptions",
        beta=case.note("beta", case.pick([1.0, 1.0, 0.5, 2.0])),
    )


def mean(case: Case) -> int:
    shape, source = case.shape(), case.quantisation()
    axes, keep = case.pick([[1, 2], [1, 2], [1], [2]]), case.chance(0.5)
    output_shape = [
        1 if axis in axes else size for axis, size in enumerate(shape) if keep or axis not in axes
    ]
    result = case.pick([source, case.covering(case.magnitude(source) * case.real(0.7, 1))])
    inputs = [case.input(shape, source), case.integers("axes", axes)]
    output = case.output(output_shape, result)
    return case.builder.operator("MEAN", inputs, output, "ReducerOptions", keepDims=keep)


def pad(case: Case) -> int:
    shape, quantisation = case.shape(), case.quantisation()
    most = [0, 3, 3, case.pick([0, 0, 5])]
    margins = [[case.between(0, high), case.between(0, high)] for high in most]
    output_shape = [size + sum(margin) for size, margin in zip(shape, margins, strict=True)]
    inputs = [case.input(shape, quantisation), case.integers("margins", margins)]
    output = case.output(output_shape, quantisation)
    return case.builder.operator("PAD", inputs, output, "PadOptions")


def slicing(case: Case) -> int:
    shape, quantisation = case.shape(), case.quantisation()
    begin = [case.between(0, (size - 1) // 2) for size in shape]
    end = [case.between(size // 2 + 1, size) for size in shape]
    sizes = [stop - start for start, stop in zip(begin, end, strict=True)]
    inputs = [case.input(shape, quantisation), case.integers("begin", begin)]
    if case.chance(0.5):
        inputs.append(case.integers("sizes", sizes))
        output = case.output(sizes, quantisation)
        return case.builder.operator("SLICE", inputs, output, "SliceOptions")
    # Vela's legacy core leaves any stride but 1 to the CPU.
    most = 1 if case.core == "legacy" else 3
    strides = [1, case.between(1, most), case.between(1, most), 1]
    inputs += [case.integers("end", end), case.integers("strides", strides)]
    sizes = [math.ceil(size / step) for size, step in zip(sizes, strides, strict=True)]
    output = case.output(sizes, quantisation)
    return case.builder.operator("STRIDED_SLICE", inputs, output, "StridedSliceOptions")


def concatenation(case: Case) -> int:
    shape, quantisation = case.shape(), case.quantisation()
    axis = case.note("axis", case.between(1, 3))
    sizes = [case.between(1, 19) for _ in range(case.between(2, 3))]
    before, after = shape[:axis], shape[axis + 1 :]
    inputs = [case.input([*before, size, *after], quantisation) for size in sizes]
    output = case.output([*before, sum(sizes), *after], quantisation)
    return case.builder.operator("CONCATENATION", inputs, output, "ConcatenationOptions", axis=axis)


def resize(case: Case, name: str, options: str) -> int:
    mode = case.note("mode", case.pick(["plain", "corners", "half-pixel"]))
    factor = 2 if name == "RESIZE_BILINEAR" and mode == "half-pixel" else case.pick([2, 2, 4, 8])
    shape = [1, case.between(2, 7), case.between(2, 7), case.depth()]
    sizes = [(size - 1) * factor + 1 if mode == "corners" else size * factor for size in shape[1:3]]
    quantisation = case.quantisation()
    return case.builder.operator(
        name,
        [case.input(shape, quantisation), case.integers("size", sizes)],
        case.output([1, *sizes, shape[3]], quantisation),
        options,
        alignCorners=mode == "corners",
        halfPixelCenters=mode == "half-pixel",
    )


GENERATORS: dict[str, Callable[[Case], int]] = {
    "convolution": partial(convolution, depthwise=False),
    "depthwise": partial(convolution, depthwise=True),
    "transposed-convolution": transposed_convolution,
    "fully-connected": fully_connected,
    "average-pool": partial(pool, name="AVERAGE_POOL_2D"),
    "max-pool": partial(pool, name="MAX_POOL_2D"),
    "add": partial(arithmetic, name="ADD"),
    "sub": partial(arithmetic, name="SUB"),
    "mul": partial(arithmetic, name="MUL"),
    "min": partial(extremum, name="MINIMUM"),
    "max": partial(extremum, name="MAXIMUM"),
    "leaky-relu": leaky_relu,
    "logistic": partial(sigmoid, name="LOGISTIC"),
    "tanh": partial(sigmoid, name="TANH"),
    "hard-swish": hard_swish,
    "softmax": softmax,
    "mean": mean,
    "pad": pad,
    "slice": slicing,
    "concatenation": concatenation,
    "resize-nearest": partial(
        resize, name="RESIZE_NEAREST_NEIGHBOR", options="ResizeNearestNeighborOptions"
    ),
    "resize-bilinear": partial(resize, name="RESIZE_BILINEAR", options="ResizeBilinearOptions"),
    "quantize": quantize,
}
