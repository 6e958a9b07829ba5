"""Random models in which one operator is left to the CPU, with an NPU part on either side."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

import sweep_cases as shared
from sweep_cases import Case, Quantisation
from tflite_builder import operator_names

QUANTISED = ("int8", "int16")
USUAL = (*QUANTISED, "float32")
WITH_INT32 = (*USUAL, "int32")
# The NPU's side of a float or int32 tensor.
CARRIER = "int16"


class Kind(NamedTuple):
    generate: Callable[[Case], int]
    # Those for which TensorFlow Lite Micro has a kernel, and that Vela lets pass.
    types: Sequence[str] = USUAL


class CpuCase(Case):
    """The generator makes a quantised operator, which is then retyped and surrounded."""

    def __init__(self, seed: int, index: int, kind: str) -> None:
        super().__init__(seed, index, kind)
        types = KINDS[kind].types
        self.own_type = types[index // len(KINDS) % len(types)]
        self.dtype = self.own_type if self.own_type in QUANTISED else "int8"
        # The older core has no --ignore-ops.
        self.core = "regor"

    def build(self) -> bytes:
        KINDS[self.kind].generate(self)
        graph = self.builder.graph
        (self.forced,) = operator_names(self.builder.finish([], []))
        operator = graph.operators.pop()
        inputs = [self.lead_to(position) for position in range(len(self.inputs))]
        graph.operators.append(operator)
        retyped = [] if self.forced == "QUANTIZE" else operator.outputs
        outputs = [self.lead_from(output, output in retyped) for output in operator.outputs]
        if self.own_type not in QUANTISED:
            for index in {*operator.inputs, *retyped} - {-1}:
                self.retype(index)
        self.dtype = self.own_type
        return self.builder.finish(inputs, [*operator.outputs, *outputs])

    def twin(self, index: int, dtype: str | None = None) -> int:
        """A new activation of the same shape and quantisation."""
        tensor, dtype = self.builder.graph.tensors[index], dtype or self.builder.dtype(index)
        steps = tensor.quantization
        is_kept = steps is not None and dtype == self.builder.dtype(index)
        quantisation = (steps.scale[0], steps.zeroPoint[0]) if is_kept else (1 / 64, 0)
        name = f"tensor{len(self.builder.graph.tensors)}"
        return self.builder.tensor(name, dtype, tensor.shape, *quantisation)

    def on_npu(self, source: int, result: int) -> int:
        """An NPU operator that changes no value."""
        name = "MINIMUM" if self.forced == "MAXIMUM" else "MAXIMUM"
        return self.builder.operator(name, [source, source], result, "MaximumMinimumOptions")

    def lead_to(self, position: int) -> int:
        operand = self.input_tensors[position]
        if self.own_type in QUANTISED and self.builder.dtype(operand) in QUANTISED:
            self.on_npu(start := self.twin(operand), operand)
            return start
        start = self.twin(operand, self.inputs[position].dtype.name)
        stored = self.on_npu(start, self.twin(start))
        is_real = self.builder.graph.tensors[operand].quantization and self.own_type == "float32"
        self.builder.operator("DEQUANTIZE" if is_real else "CAST", [stored], operand)
        return start

    def lead_from(self, result: int, is_retyped: bool) -> int:
        is_quantised = self.builder.graph.tensors[result].quantization is not None
        dtype = self.own_type if is_retyped and is_quantised else self.builder.dtype(result)
        if dtype not in QUANTISED:
            name = "QUANTIZE" if dtype == "float32" else "CAST"
            result = self.builder.operator(name, [result], self.twin(result, CARRIER))
        return self.on_npu(result, self.twin(result))

    def retype(self, index: int) -> None:
        """Gives a quantised tensor the case's own type: its real values, or its stored ones."""
        tensor, values = self.builder.graph.tensors[index], self.builder.values(index)
        if (steps := tensor.quantization) is None:
            return
        if values is not None:
            if self.own_type == "float32":
                shape = [
                    -1 if axis == steps.quantizedDimension else 1 for axis in range(values.ndim)
                ]
                values = (values - float(steps.zeroPoint[0])) * np.reshape(steps.scale, shape)
            data = np.frombuffer(values.astype(self.own_type).tobytes(), np.uint8)
            self.builder.model.buffers[tensor.buffer].data = data
        tensor.type, tensor.quantization = getattr(schema.TensorType, self.own_type.upper()), None


def any_shape(case: Case, least: int = 1, most: int = 4) -> list[int]:
    return [case.between(2, 7) for _ in range(case.between(least, most))]


def moved(
    case: Case,
    name: str,
    shapes: Sequence[Sequence[int]],
    constants: Sequence[int] = (),
    options: str | None = None,
    **fields: object,
) -> int:
    """An operator that keeps its values. The first shape is the input's, and the rest outputs'."""
    quantisation = case.quantisation()
    inputs = [case.input(shapes[0], quantisation), *constants]
    outputs = [case.output(shape, quantisation) for shape in shapes[1:]]
    case.parameters.update(fields)
    return case.builder.operator(
        name, inputs[:: -1 if name == "SPLIT" else 1], outputs, options, **fields
    )


def any_axis(case: Case, rank: int) -> int:
    return case.between(-rank, rank - 1)


def replaced(shape: Sequence[int], axis: int, *sizes: int) -> list[int]:
    axis %= len(shape)
    return [*shape[:axis], *sizes, *shape[axis + 1 :]]


def transpose(case: Case) -> int:
    shape = any_shape(case, 2, 5)
    order = case.random.permutation(len(shape)).tolist()
    shapes = [shape, [shape[axis] for axis in order]]
    return moved(case, "TRANSPOSE", shapes, [case.integers("order", order)], "TransposeOptions")


def pad_with_value(case: Case) -> int:
    shape, quantisation = any_shape(case), case.quantisation()
    margins = [[case.between(0, 3), case.between(0, 3)] for _ in shape]
    result = [size + sum(margin) for size, margin in zip(shape, margins, strict=True)]
    inputs = [case.input(shape, quantisation), case.integers("margins", margins)]
    inputs.append(case.builder.constant("value", case.values([1]), *quantisation))
    return case.builder.operator("PADV2", inputs, case.output(result, quantisation), "PadV2Options")


def reshape(case: Case) -> int:
    shape = any_shape(case, 2)
    result = [shape[-1], math.prod(shape[:-1])]
    return moved(case, "RESHAPE", [shape, result], [case.integers("shape", result)])


def squeeze(case: Case) -> int:
    shape = any_shape(case, 2)
    axis = any_axis(case, len(shape))
    shapes = [replaced(shape, axis, 1), replaced(shape, axis)]
    return moved(case, "SQUEEZE", shapes, [], "SqueezeOptions", squeezeDims=[axis])


def expand_dims(case: Case) -> int:
    shape = any_shape(case, 2)
    axis = any_axis(case, len(shape))
    shapes = [replaced(shape, axis), replaced(shape, axis, 1)]
    return moved(case, "EXPAND_DIMS", shapes, [case.integers("axis", [axis])], "ExpandDimsOptions")


def split(case: Case) -> int:
    shape, count = any_shape(case), case.between(2, 4)
    # Vela refuses the most negative axis.
    axis = case.between(1 - len(shape), len(shape) - 1)
    shapes = [replaced(shape, axis, shape[axis] * count)] + [shape] * count
    return moved(
        case, "SPLIT", shapes, [case.integers("axis", [axis])], "SplitOptions", numSplits=count
    )


def split_unevenly(case: Case) -> int:
    shape, sizes = any_shape(case), any_shape(case, 2)
    axis = any_axis(case, len(shape))
    shapes = [replaced(shape, axis, size) for size in [sum(sizes), *sizes]]
    constants = [case.integers("sizes", sizes), case.integers("axis", [axis])]
    return moved(case, "SPLIT_V", shapes, constants, "SplitVOptions", numSplits=len(sizes))


def slice_any_way(case: Case) -> int:
    shape = [size + 2 for size in any_shape(case, 2)]
    masks = {"beginMask": 0, "endMask": 0, "shrinkAxisMask": 0}
    entries, result = [], []
    for axis, size in enumerate(shape):
        step, ends = (
            case.pick([1, 1, 2, 3, -1, -2]),
            [case.between(0, 1), size - case.between(1, 2)],
        )
        begin, end = ends if step > 0 else ends[::-1]
        style = case.pick([None, None, *masks]) if axis else None
        if style is not None:
            masks[style] |= 1 << axis
        if style == "shrinkAxisMask":
            end, step = begin + 1, 1
        else:
            taken = slice(
                None if style == "beginMask" else begin, None if style == "endMask" else end, step
            )
            result.append(len(range(size)[taken]))
        entries.append([begin - case.pick([0, size]), end, step])
    columns = zip(["begin", "end", "strides"], np.transpose(entries).tolist(), strict=True)
    constants = [case.integers(name, column) for name, column in columns]
    return moved(case, "STRIDED_SLICE", [shape, result], constants, "StridedSliceOptions", **masks)


def pack(case: Case) -> int:
    shape, quantisation = any_shape(case, 2), case.quantisation()
    axis = case.note("axis", any_axis(case, len(shape)))
    inputs = [case.input(replaced(shape, axis), quantisation) for _ in range(shape[axis])]
    output = case.output(shape, quantisation)
    return case.builder.operator(
        "PACK", inputs, output, "PackOptions", valuesCount=shape[axis], axis=axis
    )


def unpack(case: Case) -> int:
    shape = any_shape(case, 2)
    axis = any_axis(case, len(shape))
    shapes = [shape] + [replaced(shape, axis)] * shape[axis]
    return moved(case, "UNPACK", shapes, [], "UnpackOptions", num=shape[axis], axis=axis)


def indices(case: Case, shape: Sequence[int], limits: Sequence[int]) -> int:
    """A constant, or an input of the model."""
    if case.note("constant_indices", case.chance(0.5)):
        return case.builder.constant("indices", case.random.integers(0, limits, shape, np.int32))
    case.inputs.append(case.random.integers(0, limits, [shared.SAMPLES, *shape], np.int8))
    case.input_tensors.append(case.builder.tensor("indices", "int32", shape))
    return case.input_tensors[-1]


def gather(case: Case) -> int:
    shape = any_shape(case, 1, 3)
    axis = any_axis(case, len(shape))
    batch, picks = case.between(0, min(1, axis % len(shape))), any_shape(case, 1, 2)
    chosen = indices(case, shape[:batch] + picks, [shape[axis]])
    shapes = [shape, replaced(shape, axis, *picks)]
    return moved(case, "GATHER", shapes, [chosen], "GatherOptions", axis=axis, batchDims=batch)


def gather_nd(case: Case) -> int:
    shape, picks = any_shape(case, 1, 3), any_shape(case, 1, 2)
    depth = case.between(1, len(shape))
    chosen = indices(case, [*picks, depth], shape[:depth])
    return moved(case, "GATHER_ND", [shape, picks + shape[depth:]], [chosen], "GatherNdOptions")


def blocks(case: Case, name: str, options: str) -> int:
    side, (rows, columns, depth) = case.between(2, 3), any_shape(case, 3, 3)
    shapes = [[1, rows, columns, depth * side**2], [1, rows * side, columns * side, depth]]
    return moved(
        case, name, shapes[:: 1 if name == "DEPTH_TO_SPACE" else -1], [], options, blockSize=side
    )


def resize_freely(case: Case, name: str, options: str) -> int:
    mode, shape = case.pick(["plain", "corners", "half-pixel"]), case.shape()
    sizes = case.pair("sizes", 30)
    shapes, constants = [shape, [1, *sizes, shape[3]]], [case.integers("size", sizes)]
    flags = {"alignCorners": mode == "corners", "halfPixelCenters": mode == "half-pixel"}
    return moved(case, name, shapes, constants, options, **flags)


def convert(case: Case, name: str, types: Sequence[str]) -> int:
    shape, dtype = case.shape(), case.note("to", case.pick(types))
    inputs = [case.input(shape, case.quantisation())]
    return case.builder.operator(name, inputs, case.builder.tensor("output", dtype, shape))


def quantize(case: Case) -> int:
    inputs, output = shared.rescaled(case, case.note("to", case.pick(QUANTISED)))
    return case.builder.operator("QUANTIZE", inputs, output)


def operand(case: Case, shape: Sequence[int], instead_of_small: int) -> int:
    index = case.input(shape, Quantisation(case.real(2, 9) / case.limit, 0))
    case.inputs[-1][np.abs(case.inputs[-1].astype(int)) < 16] = instead_of_small
    return index


def divide(case: Case, name: str, options: str) -> int:
    shape = case.shape()
    # A small int8 quotient makes the reference shift by over 31, which processors do differently.
    inputs = [operand(case, shape, 0), operand(case, [case.pick([1, size]) for size in shape], 16)]
    fields = {"fusedActivationFunction": case.activation()} if name == "DIV" else {}
    output = case.output(shape, case.covering(case.real(4, 12)))
    return case.builder.operator(name, inputs, output, options, **fields)


def root(case: Case, name: str) -> int:
    shape, quantisation = case.shape(), Quantisation(case.real(2, 9) / case.limit, 0)
    inputs = [case.input(shape, quantisation)]
    case.inputs[-1] = case.inputs[-1] & (case.limit - 1) | 1
    return case.builder.operator(name, inputs, case.output(shape, quantisation))


def unary(case: Case, name: str) -> int:
    return case.builder.operator(name, *shared.rescaled(case))


def relu6(case: Case) -> int:
    return moved(case, "RELU6", [case.shape()] * 2)


def prelu(case: Case) -> int:
    inputs, output = shared.rescaled(case)
    shape = [case.pick([1, size]) for size in case.inputs[0].shape[2:]]
    alpha = case.random.integers(-128, 128, shape, np.int8)
    inputs.append(case.builder.constant("alpha", alpha, *case.covering(0.9, "int8")))
    return case.builder.operator("PRELU", inputs, output)


def squared_difference(case: Case) -> int:
    shape, first, second = case.shape(), case.quantisation(), case.quantisation()
    result = case.covering((case.magnitude(first) + case.magnitude(second)) ** 2)
    inputs = shared.operands(case, shape, first, second)
    return case.builder.operator("SQUARED_DIFFERENCE", inputs, case.output(shape, result))


def batch_matmul(case: Case) -> int:
    batches, (rows, depth, columns) = any_shape(case, 0, 2), any_shape(case, 3, 3)
    flips = case.note("adjoint", [case.chance(0.5), case.chance(0.5)])
    left, right = case.quantisation(), case.quantisation()
    result = case.covering(case.magnitude(left) * case.magnitude(right) * math.sqrt(depth))
    inputs = [
        case.input(batches + [rows, depth][:: -1 if flips[0] else 1], left),
        case.input(
            [case.pick([1, size]) for size in batches] + [depth, columns][:: -1 if flips[1] else 1],
            right,
        ),
    ]
    output = case.output([*batches, rows, columns], result)
    return case.builder.operator(
        "BATCH_MATMUL", inputs, output, "BatchMatMulOptions", adjX=flips[0], adjY=flips[1]
    )


def reduce(case: Case, name: str, keeping: float = 0.5, most_axes: int = 3) -> int:
    shape, source, keep = any_shape(case, 2), case.quantisation(), case.chance(keeping)
    order = case.random.permutation(len(shape))
    axes = sorted(order[: case.between(1, min(most_axes, len(shape) - 1))].tolist())
    kept = [
        1 if axis in axes else size for axis, size in enumerate(shape) if keep or axis not in axes
    ]
    reach = math.sqrt(math.prod(shape[axis] for axis in axes)) if name == "SUM" else 1
    result = case.covering(case.magnitude(source) * reach)
    result = case.pick([source, result]) if name in ("SUM", "MEAN") else source
    inputs = [case.input(shape, source), case.integers("axes", axes)]
    return case.builder.operator(
        name, inputs, case.output(kept, result), "ReducerOptions", keepDims=keep
    )


def position(case: Case, name: str, options: str) -> int:
    shape = any_shape(case, 2)
    axis = any_axis(case, len(shape))
    inputs = [case.input(shape, case.quantisation()), case.integers("axis", [axis])]
    output = case.builder.tensor("output", "int32", replaced(shape, axis))
    return case.builder.operator(name, inputs, output, options, outputType=schema.TensorType.INT32)


def reverse(case: Case) -> int:
    shape = any_shape(case)
    return moved(
        case, "REVERSE_V2", [shape] * 2, [case.integers("axis", [case.between(0, len(shape) - 1)])]
    )


def broadcast(case: Case) -> int:
    shape = any_shape(case, 2)
    shapes = [replaced(shape, any_axis(case, len(shape)), 1), shape]
    return moved(case, "BROADCAST_TO", shapes, [case.integers("shape", shape)])


NO_INT16 = ("int8", "float32")
FLOAT = ("float32",)
SHARED = shared.GENERATORS
KINDS: dict[str, Kind] = {
    "transpose": Kind(transpose),
    "pad": Kind(SHARED["pad"], WITH_INT32),
    "padv2": Kind(pad_with_value, WITH_INT32),
    "reshape": Kind(reshape, WITH_INT32),
    "squeeze": Kind(squeeze, WITH_INT32),
    "expand-dims": Kind(expand_dims),
    "concatenation": Kind(SHARED["concatenation"], WITH_INT32),
    "split": Kind(split, WITH_INT32),
    "split-v": Kind(split_unevenly, WITH_INT32),
    "slice": Kind(SHARED["slice"], WITH_INT32),
    "strided-slice": Kind(slice_any_way, WITH_INT32),
    "pack": Kind(pack, WITH_INT32),
    "unpack": Kind(unpack, WITH_INT32),
    "gather": Kind(gather, NO_INT16),
    "gather-nd": Kind(gather_nd, NO_INT16),
    "depth-to-space": Kind(
        partial(blocks, name="DEPTH_TO_SPACE", options="DepthToSpaceOptions"), NO_INT16
    ),
    "space-to-depth": Kind(
        partial(blocks, name="SPACE_TO_DEPTH", options="SpaceToDepthOptions"), NO_INT16
    ),
    "reverse": Kind(reverse, WITH_INT32),
    "broadcast-to": Kind(broadcast, WITH_INT32),
    "resize-nearest": Kind(
        partial(
            resize_freely, name="RESIZE_NEAREST_NEIGHBOR", options="ResizeNearestNeighborOptions"
        )
    ),
    "resize-bilinear": Kind(
        partial(resize_freely, name="RESIZE_BILINEAR", options="ResizeBilinearOptions"), NO_INT16
    ),
    "requantize": Kind(quantize, QUANTISED),
    "quantize": Kind(quantize, FLOAT),
    "dequantize": Kind(partial(convert, name="DEQUANTIZE", types=FLOAT), QUANTISED),
    "cast": Kind(partial(convert, name="CAST", types=("int32", "float32")), WITH_INT32),
    "add": Kind(SHARED["add"], WITH_INT32),
    "sub": Kind(SHARED["sub"], WITH_INT32),
    "mul": Kind(SHARED["mul"], WITH_INT32),
    "div": Kind(partial(divide, name="DIV", options="DivOptions"), (*NO_INT16, "int32")),
    "floor-div": Kind(partial(divide, name="FLOOR_DIV", options="FloorDivOptions"), FLOAT),
    "squared-difference": Kind(squared_difference, WITH_INT32),
    "min": Kind(SHARED["min"], WITH_INT32),
    "max": Kind(SHARED["max"], WITH_INT32),
    "sqrt": Kind(partial(root, name="SQRT"), FLOAT),
    "rsqrt": Kind(partial(root, name="RSQRT"), FLOAT),
    "abs": Kind(partial(unary, name="ABS"), FLOAT),
    "floor": Kind(partial(unary, name="FLOOR"), FLOAT),
    "exp": Kind(partial(unary, name="EXP"), FLOAT),
    "relu": Kind(partial(unary, name="RELU")),
    "relu6": Kind(relu6),
    "leaky-relu": Kind(SHARED["leaky-relu"]),
    "prelu": Kind(prelu),
    "logistic": Kind(SHARED["logistic"]),
    "tanh": Kind(SHARED["tanh"]),
    "hard-swish": Kind(SHARED["hard-swish"], ["int8"]),
    "fully-connected": Kind(SHARED["fully-connected"]),
    "batch-matmul": Kind(batch_matmul),
    "convolution": Kind(SHARED["convolution"]),
    "depthwise": Kind(SHARED["depthwise"]),
    "transposed-convolution": Kind(SHARED["transposed-convolution"]),
    "average-pool": Kind(SHARED["average-pool"]),
    "max-pool": Kind(SHARED["max-pool"]),
    "mean": Kind(partial(reduce, name="MEAN")),
    "sum": Kind(partial(reduce, name="SUM")),
    "reduce-max": Kind(partial(reduce, name="REDUCE_MAX"), NO_INT16),
    "reduce-min": Kind(partial(reduce, name="REDUCE_MIN"), NO_INT16),
    "arg-max": Kind(partial(position, name="ARG_MAX", options="ArgMaxOptions"), ["int8"]),
    "arg-min": Kind(partial(position, name="ARG_MIN", options="ArgMinOptions"), NO_INT16),
    "softmax": Kind(SHARED["softmax"]),
}
