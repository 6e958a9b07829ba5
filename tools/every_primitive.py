"""A model whose CPU operators are lowered to every family of primitives.

It lacks `hard_swish`, which Vela refuses, and the wrapping ones, which have cases of their own.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tflite_builder import Builder

SHAPE = [1, 2, 3, 4]
STEPS: dict[str, tuple[float | None, int]] = {"int8": (1 / 16, 3), "int16": (1 / 4096, 0)}
# What TensorFlow Lite prescribes for results from 0 to 1, and from -1 to 1.
UNIT = {"int8": (1 / 256, -128), "int16": (1 / 32768, 0)}
# The operator that runs on the NPU. All others are forced onto the CPU.
ON_NPU = "MAX_POOL_2D"


class Model(Builder):
    """Every operator's result is cast to float32, and all are joined into one output."""

    def __init__(self) -> None:
        super().__init__("every primitive")
        self.results: list[int] = []

    def apply(
        self,
        name: str,
        inputs: Sequence[int],
        dtype: str,
        options: str | None = None,
        shape: Sequence[int] = SHAPE,
        steps: tuple[float, int] | None = None,
        **fields: object,
    ) -> int:
        scale, zero_point = steps or STEPS.get(dtype, (None, 0))
        result = self.tensor(f"{name.lower()}{len(self.results)}", dtype, shape, scale, zero_point)
        self.results.append(result)
        return self.operator(name, inputs, result, options, **fields)

    def integers(self, *values: int) -> int:
        return self.constant(f"constant{len(self.graph.tensors)}", np.array(values, np.int32))

    def joined(self) -> int:
        rows = []
        for result in self.results:
            shape = self.graph.tensors[result].shape
            real = self.operator("CAST", [result], self.tensor(f"real{result}", "float32", shape))
            size = int(np.prod(shape))
            row = self.tensor(f"row{result}", "float32", [size])
            rows.append(self.operator("RESHAPE", [real, self.integers(size)], row))
        # TensorFlow Lite Micro joins at most ten.
        while len(rows) > 1:
            size = sum(self.graph.tensors[row].shape[0] for row in rows[:10])
            row = self.tensor(f"joined{len(rows)}", "float32", [size])
            rows[:10] = [self.operator("CONCATENATION", rows[:10], row, "ConcatenationOptions")]
        return rows[0]


def every_primitive() -> bytes:
    model = Model()
    x = model.tensor("x", "int8", SHAPE, *STEPS["int8"])
    window: dict[str, Any] = {"strideH": 1, "strideW": 1, "filterHeight": 1, "filterWidth": 2}
    pooled = model.apply(ON_NPU, [x], "int8", "Pool2DOptions", **window)
    model.apply("AVERAGE_POOL_2D", [x], "int8", "Pool2DOptions", **window)
    real = model.apply("DEQUANTIZE", [pooled], "float32")
    wide = model.apply("QUANTIZE", [pooled], "int16")
    model.apply("QUANTIZE", [real], "int8", steps=(0.07, -5))

    divisors = np.array([20, -30, 45, 17], np.int8)
    operands = {
        "int8": [pooled, model.constant("small", divisors, 1 / 16)],
        "float32": [real, model.constant("real", divisors.astype(np.float32) / 16)],
    }
    for dtype, pair in operands.items():
        for name in ("ADD", "SUB", "MUL", "DIV"):
            model.apply(name, pair, dtype, f"{name.title()}Options")
        for name in ("SQUARED_DIFFERENCE", "PRELU"):
            model.apply(name, pair, dtype)
    for name in ("FLOOR_DIV", "MINIMUM", "MAXIMUM"):
        model.apply(name, operands["float32"], "float32")
    for name in ("RELU6", "FLOOR", "EXP", "LOGISTIC", "TANH"):
        model.apply(name, [real], "float32")
    for name in ("SQRT", "RSQRT"):
        model.apply(name, [model.apply("ABS", [real], "float32")], "float32")
    for name in ("LOGISTIC", "TANH"):
        model.apply(name, [wide], "int16", steps=UNIT["int16"])
    for dtype, source in (("int8", pooled), ("int16", wide), ("float32", real)):
        model.apply("SOFTMAX", [source], dtype, "SoftmaxOptions", steps=UNIT.get(dtype), beta=1.0)

    for name in ("SUM", "REDUCE_MAX", "REDUCE_MIN"):
        model.apply(name, [x, model.integers(2)], "int8", "ReducerOptions", [1, 2, 4])
    for name, options in (("ARG_MAX", "ArgMaxOptions"), ("ARG_MIN", "ArgMinOptions")):
        model.apply(name, [x, model.integers(3)], "int32", options, SHAPE[:3], outputType=2)
    for dtype, source in (("int8", pooled), ("int16", wide)):
        result = [1, 2, 3, 3]
        model.apply(
            "BATCH_MATMUL", [source] * 2, dtype, "BatchMatMulOptions", result, (1, 0), adjY=True
        )
    model.apply("GATHER", [x, model.integers(2, 0)], "int8", "GatherOptions", [1, 2, 2, 4], axis=2)
    for name in ("RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"):
        options = name.title().replace("_", "") + "Options"
        model.apply(name, [x, model.integers(3, 4)], "int8", options, [1, 3, 4, 4])
    return model.finish([x], [model.joined()])
