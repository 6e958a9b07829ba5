"""Makes the models and vectors in crates/npukit-cli/tests/ethos_cases. Run it from the root."""

import copy
import io
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

from make_test_models import compile_with_vela, swapped, two_layers
from pte_builder import Program, delegate_blob
from sweep_steps import litert_kernels, micro_kernels
from tflite_builder import Array, Builder, packed

FOLDER = Path("crates/npukit-cli/tests/ethos_cases")
RAW = "--output-format=raw"
RANDOM = np.random.default_rng(1)
STATE_REGION = 5


def write(name: str, content: bytes) -> None:
    (FOLDER / name).write_bytes(content)


def write_vectors(name: str, given: Array, wanted: Array) -> None:
    np.save(FOLDER / f"{name}.in.npy", given)
    np.save(FOLDER / f"{name}.want.npy", wanted)


def one_call(blob: bytes, given: Sequence[int], wanted: Sequence[int], scratch: int = 0) -> bytes:
    """A program that only calls the delegate, with `scratch` bytes planned for it."""
    program = Program()
    source = program.tensor("int8", given)
    result = program.delegate(blob, [source], program.tensor("int8", wanted))
    if scratch:
        program.plan_scratch(scratch)
    return program.finish([source], result)


def mixing_channels() -> None:
    """A 1x1 convolution, behind each way in which a delegate can take its tensors."""
    model = Builder("two sums of three channels")
    x = model.tensor("x", "int8", [1, 2, 4, 3], 1.0)
    y = model.tensor("y", "int8", [1, 2, 4, 2], 1.0)
    weights = model.constant("w", np.array([[[[1, 2, 0]]], [[[0, -1, 1]]]], np.int8), 1.0)
    bias = model.constant("b", np.zeros(2, np.int32), 1.0)
    model.operator("CONV_2D", [x, weights, bias], y, "Conv2DOptions", strideH=1, strideW=1)
    source = model.finish([x], [y])
    given = RANDOM.integers(-30, 30, [1, 2, 4, 3], np.int8)
    (wanted,) = micro_kernels(source)([given])

    direct = compile_with_vela(source, RAW, "--separate-io-regions", "--cop-format=COP2")
    write("direct_drive.pte", one_call(delegate_blob(direct, rank=4), given.shape, wanted.shape))
    write_vectors("direct_drive", given, wanted)

    raw = compile_with_vela(source, RAW)
    write("delegate.bin", delegate_blob(raw, rank=4))
    planned = one_call(delegate_blob(raw, rank=4), given.shape, wanted.shape, scratch=1024)
    write("planned_scratch.pte", planned)

    given, wanted = (np.moveaxis(array, 3, 1).copy() for array in (given, wanted))
    write("nchw_0_7.pte", one_call(delegate_blob(raw, 0.7, rank=4), given.shape, wanted.shape))
    write_vectors("nchw_0_7", given, wanted)


def cropping() -> None:
    model = Builder("the first two rows")
    x = model.tensor("x", "int8", [4, 32], 1.0)
    y = model.tensor("y", "int8", [2, 32], 1.0)
    begin = model.constant("begin", np.array([0, 0], np.int32))
    sizes = model.constant("sizes", np.array([2, 32], np.int32))
    rows = model.operator("SLICE", [x, begin, sizes], model.tensor("rows", "int8", [2, 32], 1.0))
    model.operator("ADD", [rows, rows], y, "AddOptions")
    raw = compile_with_vela(model.finish([x], [y]), RAW)
    write("crop.pte", one_call(delegate_blob(raw), [4, 32], [2, 32]))


def with_state() -> None:
    """Its input less its state. No released Vela writes region 5, so an input is moved there."""
    arrays = dict(np.load(io.BytesIO(compile_with_vela(swapped(), RAW)), allow_pickle=True))
    set_ifm2_region = 0x18F
    commands = arrays["cmd_data"].tobytes()
    in_scratch, in_state = (struct.pack("<HH", set_ifm2_region, at) for at in (1, STATE_REGION))
    arrays["cmd_data"] = np.frombuffer(commands.replace(in_scratch, in_state), np.uint8)
    for part in ("shape", "elem_size", "offset", "region"):
        arrays[f"input_{part}"] = arrays[f"input_{part}"][1:]
    np.savez(raw := io.BytesIO(), **arrays)

    length = 1024
    size = ("persistent_size", struct.pack("<I", length))
    blocks = {
        "state_zero.pte": [size],
        "state_three.pte": [size, ("persistent_init", bytes([3]) * length)],
        "state_noise.pte": [size, ("persistent_init", RANDOM.bytes(length))],
    }
    for name, more in blocks.items():
        write(name, one_call(delegate_blob(raw.getvalue(), more_blocks=more), [1, 4], [1, 4]))


def undeclared_scratch() -> None:
    """As files of 2022 have it: of length 0, and among the model's inputs."""
    compiled = compile_with_vela(two_layers(), "--debug-force-legacy-core")
    write("declared_scratch_vela.tflite", compiled)
    model = schema.ModelT.InitFromPackedBuf(compiled)
    graph = model.subgraphs[0]
    scratch = list(graph.operators[0].inputs[2:4])
    for index in scratch:
        graph.tensors[index].shape = [0]
    graph.inputs = [*graph.inputs, *scratch]
    write("zero_scratch_vela.tflite", packed(model))


def channel_sum() -> None:
    model = Builder("a sum of int16 channels")
    x = model.tensor("x", "int16", [1, 1, 4, 16], 1.0)
    y = model.tensor("y", "int16", [1, 1, 4, 1], 1.0)
    axis = model.constant("axis", np.array([3], np.int32))
    model.operator("SUM", [x, axis], y, "ReducerOptions", keepDims=True)
    compiled = compile_with_vela(model.finish([x], [y]), "--accelerator-config=ethos-u85-256")
    write("sum16_vela.tflite", compiled)


def residual() -> None:
    """Vela 5.2.0 takes the rows that a strided 1x1 kernel reads to be fewer than they are."""
    model = Builder("a residual sum between two convolutions of stride 2")

    def halve(source: int, result: int, channels: Sequence[int]) -> None:
        values = RANDOM.integers(-9, 9, [channels[1], 1, 1, channels[0]], np.int8)
        inputs = [source, model.constant(f"weights{source}", values, 0.01), -1]
        model.operator("CONV_2D", inputs, result, "Conv2DOptions", strideH=2, strideW=2)

    x = model.tensor("x", "int8", [1, 32, 32, 16], 0.05)
    names = ("shortcut", "other", "total")
    shortcut, other, total = (model.tensor(name, "int8", [1, 16, 16, 32], 0.05) for name in names)
    y = model.tensor("y", "int8", [1, 8, 8, 64], 0.05)
    halve(x, shortcut, [16, 32])
    model.operator("ADD", [shortcut, other], total, "AddOptions")
    halve(total, y, [32, 64])
    source = model.finish([x, other], [y])
    compiled = compile_with_vela(source, "--accelerator-config=ethos-u85-256")
    write("residual_vela.tflite", compiled)


def nested() -> None:
    """An NPU part in the main subgraph, and another in one that it calls."""
    model = schema.ModelT.InitFromPackedBuf(compile_with_vela(swapped()))
    model.subgraphs.append(copy.deepcopy(model.subgraphs[0]))
    call = schema.OperatorCodeT()
    call.builtinCode = schema.BuiltinOperator.CALL_ONCE
    operator = schema.OperatorT()
    operator.opcodeIndex = len(model.operatorCodes)
    operator.builtinOptionsType = schema.BuiltinOptions.CallOnceOptions
    operator.builtinOptions = schema.CallOnceOptionsT(initSubgraphIndex=1)
    model.operatorCodes.append(call)
    model.subgraphs[0].operators.insert(0, operator)
    write("nested_vela.tflite", packed(model))


def write_with_reference(name: str, model: bytes, given: Array, *, litert: bool = False) -> None:
    write(f"{name}.tflite", model)
    (wanted,) = (litert_kernels if litert else micro_kernels)(model)([given])
    write_vectors(name, given, wanted)


def products_without_bias() -> None:
    """The first row's sums need more than 32 bits."""
    depth = 600
    given = np.stack([np.full(depth, 32000), RANDOM.integers(-32000, 32000, depth)])
    weights = np.stack([np.full(depth, 127), RANDOM.integers(-127, 127, depth)])
    operators = {
        "fc16": ("FULLY_CONNECTED", "FullyConnectedOptions", [2], {}),
        "conv16": ("CONV_2D", "Conv2DOptions", [2, 1, 1], {"strideH": 1, "strideW": 1}),
    }
    for name, (operator, options, leading, fields) in operators.items():
        for ending, bias_type in (("no_bias", 0), ("narrow_sums", schema.TensorType.INT32)):
            model = Builder("int16 with no bias")
            shape = [*leading, depth]
            x = model.tensor("x", "int16", shape, 0.001)
            y = model.tensor("y", "int16", [*leading, 2], 1.0)
            constant = model.constant("w", weights.astype(np.int8).reshape(shape), 0.01)
            inputs = [x, constant, -1]
            model.operator(operator, inputs, y, options, quantizedBiasType=bias_type, **fields)
            values = given.astype(np.int16).reshape(shape)
            write_with_reference(f"{name}_{ending}", model.finish([x], [y]), values)


def overflowing() -> None:
    large = np.array([2_000_000_011, -2_000_000_011, 70_001, 3], np.int32)
    for name, operand in (
        ("ADD", large),
        ("SUB", -large),
        ("MUL", large),
        ("SQUARED_DIFFERENCE", -large),
    ):
        model = Builder("int32 that overflows")
        x, y = (model.tensor(letter, "int32", [4]) for letter in "xy")
        options = name.title().replace("_", "") + "Options"
        model.operator(name, [x, model.constant("c", operand)], y, options)
        write_with_reference(f"{name.lower()}_int32", model.finish([x], [y]), large)


def rescaling_relu6() -> None:
    model = Builder("a RELU6 of uint8 with a scale of its own")
    x = model.tensor("x", "uint8", [256], 0.1, 128)
    y = model.tensor("y", "uint8", [256], 6 / 255, 0)
    model.operator("RELU6", [x], y)
    values = np.arange(256, dtype=np.uint8)
    write_with_reference("relu6_uint8", model.finish([x], [y]), values, litert=True)


def without_a_right_result() -> None:
    model = Builder("int8 of two scales, joined")
    first = model.tensor("a", "int8", [4], 0.1)
    second = model.tensor("b", "int8", [4], 0.05)
    y = model.tensor("y", "int8", [8], 0.1)
    model.operator("CONCATENATION", [first, second], y, "ConcatenationOptions")
    write("concat8_scales.tflite", model.finish([first, second], [y]))

    model = Builder("signed weights with a zero point")
    x, y = (model.tensor(letter, "int8", [1, 1, 1, 2], 0.1) for letter in "xy")
    weights = model.constant("w", np.ones([2, 1, 1, 2], np.int8), 0.01, 20)
    model.operator("CONV_2D", [x, weights, -1], y, "Conv2DOptions", strideH=1, strideW=1)
    write("conv_weights_zp.tflite", model.finish([x], [y]))

    model = Builder("sparse weights")
    x, y = (model.tensor(letter, "float32", [1, 2]) for letter in "xy")
    weights = model.constant("w", np.ones([2, 2], np.float32))
    model.graph.tensors[weights].sparsity = schema.SparsityParametersT()
    model.operator("FULLY_CONNECTED", [x, weights, -1], y, "FullyConnectedOptions")
    write("fc_sparse.tflite", model.finish([x], [y]))

    model = Builder("a product of int8 that gives int32")
    x = model.tensor("x", "int8", [1, 2, 2], 0.1)
    y = model.tensor("y", "int32", [1, 2, 2], 0.001)
    model.operator("BATCH_MATMUL", [x, x], y, "BatchMatMulOptions")
    write("bmm8_to32.tflite", model.finish([x], [y]))


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    mixing_channels()
    cropping()
    with_state()
    undeclared_scratch()
    channel_sum()
    products_without_bias()
    overflowing()
    rescaling_relu6()
    without_a_right_result()
    residual()
    nested()


if __name__ == "__main__":
    main()
