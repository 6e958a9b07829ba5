"""Random models for the U85: the shared kinds, and those that reach what only a U85 can do."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

import sweep_cases as shared
import sweep_cpu_cases as cpu
from sweep_cases import SAMPLES, Case, Quantisation
from sweep_cpu_cases import QUANTISED, any_shape, moved, replaced
from tflite_builder import Array

ACCELERATORS = [f"ethos-u85-{macs}" for macs in (128, 256, 512, 1024, 2048)]
SYSTEM = ["--config", "Arm/vela.ini", "--system-config", "Ethos_U85_SYS_DRAM_Mid"]
# Vela's flags for each way to use memory.
SETTINGS = {
    "shared": [*SYSTEM, "--memory-mode", "Shared_Sram"],
    "sram-only": [*SYSTEM, "--memory-mode", "Sram_Only"],
    "dedicated": [*SYSTEM, "--memory-mode", "Dedicated_Sram"],
    "size": [*SYSTEM, "--memory-mode", "Shared_Sram", "--optimise", "Size"],
}


class Kind(NamedTuple):
    generate: Callable[[Case], int]
    types: Sequence[str] = QUANTISED
    # TensorFlow Lite Micro has no kernel for it, or not for these types.
    needs_litert: bool = False


class U85Case(Case):
    def __init__(self, seed: int, index: int, kind: str) -> None:
        super().__init__(seed, index, kind)
        self.dtype, self.core = self.pick(KINDS[kind].types), "regor"
        self.accelerator = self.pick(ACCELERATORS)
        self.flags = SETTINGS[self.note("setting", self.pick(list(SETTINGS)))]
        self.needs_litert = KINDS[kind].needs_litert

    def build(self) -> bytes:
        output = KINDS[self.kind].generate(self)
        return self.builder.finish(self.input_tensors, [output])


def plain_input(case: Case, values: Array) -> int:
    """An input with no quantisation. `values` has a leading axis of samples."""
    name = f"input{len(case.inputs)}"
    case.note(name, f"{values.dtype}{list(values.shape[1:])}")
    case.inputs.append(values)
    case.input_tensors.append(case.builder.tensor(name, values.dtype.name, values.shape[1:]))
    return case.input_tensors[-1]


def convolution_of(
    case: Case, size: Sequence[int], weights: Sequence[int], stride: Sequence[int]
) -> int:
    """With SAME padding."""
    source, steps = case.quantisation(), case.quantisation()
    inputs = [case.input([1, *size, weights[3]], source)]
    inputs += shared.weights_and_bias(case, case.note("filter", weights), 0, source, steps)
    sides = [math.ceil(side / step) for side, step in zip(size, stride, strict=True)]
    return case.builder.operator(
        "CONV_2D",
        inputs,
        case.builder.tensor("sums", case.dtype, [1, *sides, weights[0]], *steps),
        "Conv2DOptions",
        strideH=stride[0],
        strideW=stride[1],
        dilationHFactor=1,
        dilationWFactor=1,
    )


def deep_convolution(case: Case) -> int:
    """Several blocks of inputs and of outputs, which is where the order of weights turns."""
    inputs = case.pick([4, 8, 12, 4 * case.between(16, 75), case.between(65, 300)])
    weights = [case.between(20, 260), *case.pair("kernel", 3), inputs]
    return convolution_of(case, case.pair("size", 12), weights, case.pair("stride", 2))


def wide_stride(case: Case) -> int:
    """Past a stride of 3, Vela adds up several operations in the accumulators."""
    weights = [case.depth(), *case.pair("kernel", 7), case.depth()]
    size = [case.between(8, 24), case.between(8, 24)]
    return convolution_of(case, size, weights, [case.between(4, 7), case.between(1, 7)])


def wide_pool(case: Case) -> int:
    name = case.note("operator", case.pick(["MAX_POOL_2D", "AVERAGE_POOL_2D"]))
    kernel, stride = case.pair("kernel", 7), case.note("stride", [case.between(4, 7)] * 2)
    size, result = shared.window_sizes(case, kernel, stride, schema.Padding.VALID)
    depth = case.depth()
    shapes = [[1, *size, depth], [1, *result, depth]]
    fields = {"filterHeight": kernel[0], "filterWidth": kernel[1], "padding": schema.Padding.VALID}
    fields |= {"strideH": stride[0], "strideW": stride[1]}
    return moved(case, name, shapes, [], "Pool2DOptions", **fields)


def chain(case: Case) -> int:
    """A convolution and elementwise operators, whose results need not reach memory."""
    weights = [case.depth(), *case.pair("kernel", 3), case.depth()]
    result = convolution_of(case, case.pair("size", 12), weights, [1, 1])
    for name in case.note("then", [case.pick(["ADD", "SUB"]) for _ in range(case.between(1, 4))]):
        tensor, other = case.builder.graph.tensors[result], case.quantisation()
        reach = tensor.quantization.scale[0] * case.limit + case.magnitude(other)
        operands = [result, case.input(tensor.shape, other)][:: case.pick([1, -1])]
        output = case.builder.tensor(f"t{result}", case.dtype, tensor.shape, *case.covering(reach))
        options = f"{name.title()}Options"
        result = case.builder.operator(name, operands, output, options, potScaleInt16=False)
    return result


def resize(case: Case, name: str, options: str) -> int:
    mode = case.pick(["plain", "corners", "half-pixel"])
    factors = [1, 2, 4, 8, 16] if name == "RESIZE_BILINEAR" else [1, 2, 3, 4, 5, 7, 16]
    shape = [1, case.between(2, 7), case.between(2, 7), case.depth()]
    less = int(mode == "corners")
    sizes = [(size - less) * case.pick(factors) + less for size in shape[1:3]]
    flags = {"alignCorners": mode == "corners", "halfPixelCenters": mode == "half-pixel"}
    shapes = [shape, [1, *sizes, shape[3]]]
    return moved(case, name, shapes, [case.integers("size", sizes)], options, **flags)


def divide(case: Case) -> int:
    shape = case.shape()
    divisors = case.random.integers(1, 999, [SAMPLES, *shape]) * case.random.choice([-1, 1], shape)
    operands = [case.values([SAMPLES, *shape]), divisors.astype(np.int32)]
    inputs = [plain_input(case, values) for values in operands]
    output = case.builder.tensor("output", "int32", shape)
    return case.builder.operator("DIV", inputs, output, "DivOptions")


def compare(case: Case) -> int:
    names = ["EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"]
    name, shape, steps = case.note("operator", case.pick(names)), case.shape(), case.quantisation()
    shapes = [shape, [case.pick([1, size, size]) for size in shape]]
    if case.dtype == "int32":
        inputs = [plain_input(case, case.values([SAMPLES, *each])) for each in shapes]
    else:
        inputs = [case.input(each, steps) for each in shapes]
    # Few values, so that some are equal.
    case.inputs = [values // (case.limit // 4) for values in case.inputs]
    return case.builder.operator(name, inputs, case.builder.tensor("output", "bool", shape))


def truths(case: Case, shape: Sequence[int], share: float = 0.5) -> int:
    return plain_input(case, case.random.random([SAMPLES, *shape]) < share)


def logical(case: Case) -> int:
    name, shape = case.note("operator", case.pick(["AND", "OR", "NOT"])), case.shape()
    inputs = [truths(case, shape) for _ in range(1 if name == "NOT" else 2)]
    output = case.builder.tensor("output", "bool", shape)
    return case.builder.operator(f"LOGICAL_{name}", inputs, output)


def any_or_all(case: Case) -> int:
    name, shape = case.note("operator", case.pick(["ANY", "ALL"])), any_shape(case, 3)
    axis = case.between(0, len(shape) - 1)
    inputs = [truths(case, shape, 0.2 if name == "ANY" else 0.8), case.integers("axes", [axis])]
    output = case.builder.tensor("output", "bool", replaced(shape, axis, 1))
    return case.builder.operator(f"REDUCE_{name}", inputs, output, "ReducerOptions", keepDims=True)


def select(case: Case) -> int:
    shape, steps = case.shape(), case.quantisation()
    inputs = [truths(case, shape), case.input(shape, steps), case.input(shape, steps)]
    return case.builder.operator("SELECT_V2", inputs, case.output(shape, steps))


def cast(case: Case) -> int:
    shape, steps = case.shape(), Quantisation(1, 0)
    # Vela's source says that its cast from int32 to int64 does not work.
    types = [*QUANTISED, "int64" if case.dtype != "int32" else "int16", "int32"]
    dtype = case.note("to", case.pick([name for name in types if name != case.dtype]))
    return case.builder.operator(
        "CAST", [case.input(shape, steps)], case.output(shape, steps, dtype)
    )


def unsigned_table(case: Case) -> int:
    shape, steps = case.shape(), Quantisation(case.real(0.02, 0.05), case.between(100, 150))
    case.inputs.append(case.random.integers(0, 256, [SAMPLES, *shape], np.uint8))
    case.input_tensors.append(case.builder.tensor("input", "uint8", shape, *steps))
    output = case.builder.tensor("output", "uint8", shape, *steps)
    return case.builder.operator("HARD_SWISH", case.input_tensors, output)


def transpose(case: Case) -> int:
    shape = [case.between(2, 20) for _ in range(case.between(2, 4))]
    order = case.random.permutation(len(shape)).tolist()
    order = order[::-1] if order == sorted(order) else order
    shapes = [shape, [shape[axis] for axis in order]]
    return moved(case, "TRANSPOSE", shapes, [case.integers("order", order)], "TransposeOptions")


def gather(case: Case) -> int:
    shape, steps = any_shape(case, 2, 3), case.quantisation()
    axis = case.note("axis", case.between(0, len(shape) - 2))
    picks = case.between(2, 9)
    chosen = case.random.integers(0, shape[axis], [SAMPLES, *shape[:axis], picks], np.int32)
    inputs = [case.input(shape, steps), plain_input(case, chosen)]
    output = case.output(replaced(shape, axis, picks), steps)
    return case.builder.operator(
        "GATHER", inputs, output, "GatherOptions", axis=axis, batchDims=axis
    )


def scatter(case: Case) -> int:
    rows, depth = case.between(3, 12), case.depth()
    chosen = case.random.permutation(rows)[: case.between(1, rows)].reshape(-1, 1).tolist()
    steps = Quantisation(1 / 64, 0)
    inputs = [case.integers("rows", chosen), case.input([len(chosen), depth], steps)]
    inputs.append(case.integers("shape", [rows, depth]))
    return case.builder.operator("SCATTER_ND", inputs, case.output([rows, depth], steps))


def tile(case: Case) -> int:
    shape = any_shape(case, 2)
    copies = [case.between(1, 3) for _ in shape[1:]] + [2]
    shapes = [shape, np.multiply(shape, copies).tolist()]
    return moved(case, "TILE", shapes, [case.integers("copies", copies)])


def mirror_pad(case: Case) -> int:
    shape = case.shape()
    margins = [[0, 0], [1, case.between(0, 1)], [case.between(0, 1), 1], [0, 0]]
    shapes = [shape, [size + sum(margin) for size, margin in zip(shape, margins, strict=True)]]
    constants = [case.integers("margins", margins)]
    return moved(case, "MIRROR_PAD", shapes, constants, "MirrorPadOptions", mode=case.between(0, 1))


# Vela 5.2.0 miscompiles a reduction that drops its axes, and a sum over several.
reduce = partial(cpu.reduce, keeping=1)
INT8 = ("int8",)
KINDS: dict[str, Kind] = {
    **{
        name: Kind(generate, INT8 if name in shared.INT8_ONLY else QUANTISED)
        for name, generate in shared.GENERATORS.items()
    },
    "deep-convolution": Kind(deep_convolution),
    "wide-stride": Kind(wide_stride),
    "wide-transposed": Kind(partial(shared.transposed_convolution, strides=[3, 4, 5])),
    "wide-pool": Kind(wide_pool),
    "chain": Kind(chain),
    "batch-matmul": Kind(cpu.batch_matmul),
    "resize-nearest": Kind(
        partial(resize, name="RESIZE_NEAREST_NEIGHBOR", options="ResizeNearestNeighborOptions")
    ),
    "resize-bilinear": Kind(
        partial(resize, name="RESIZE_BILINEAR", options="ResizeBilinearOptions"), INT8
    ),
    "unsigned-table": Kind(unsigned_table, ["uint8"], needs_litert=True),
    "prelu": Kind(cpu.prelu, INT8),
    "abs": Kind(partial(cpu.unary, name="ABS")),
    "relu": Kind(partial(cpu.unary, name="RELU")),
    "squared-difference": Kind(cpu.squared_difference),
    "div": Kind(divide, ["int32"]),
    "compare": Kind(compare, ["int8", "int32"]),
    "logical": Kind(logical, INT8),
    "any-or-all": Kind(any_or_all, INT8, needs_litert=True),
    "select": Kind(select),
    "cast": Kind(cast, [*QUANTISED, "int32"], needs_litert=True),
    "sum": Kind(partial(reduce, name="SUM", most_axes=1)),
    "reduce-max": Kind(partial(reduce, name="REDUCE_MAX"), needs_litert=True),
    "reduce-min": Kind(partial(reduce, name="REDUCE_MIN"), needs_litert=True),
    "arg-max": Kind(partial(cpu.position, name="ARG_MAX", options="ArgMaxOptions"), INT8),
    "transpose": Kind(transpose),
    "reverse": Kind(cpu.reverse),
    "mirror-pad": Kind(mirror_pad, INT8),
    "tile": Kind(tile, needs_litert=True),
    "gather": Kind(gather, needs_litert=True),
    "scatter": Kind(scatter, INT8, needs_litert=True),
}
