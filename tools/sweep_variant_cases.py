"""Changes to a one-operator model that take it to the edge of what the references define."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

from sweep_cases import Case
from sweep_cpu_cases import KINDS
from tflite_builder import Array

# Spreads int8 over all of int32, so that sums and products overflow.
SPREAD = 16_777_259


class Edit:
    """A generated case. Each change returns whether it applies."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.tensors = case.builder.graph.tensors
        self.operator = case.builder.graph.operators[0]
        self.output = self.tensors[self.operator.outputs[0]]

    def named(self, name: str) -> Any:
        return next((tensor for tensor in self.tensors if tensor.name == name), None)

    def convert(self, tensor: Any, dtype: str, change: Callable[[Array], Array]) -> None:
        """Gives a tensor another type, and changes its values if it is a constant or an input."""
        index = self.tensors.index(tensor)
        if (values := self.case.builder.values(index)) is not None:
            data = change(values.astype(np.int64)).astype(dtype).tobytes()
            self.case.builder.model.buffers[tensor.buffer].data = np.frombuffer(data, np.uint8)
        elif index in self.case.input_tensors:
            position = self.case.input_tensors.index(index)
            self.case.inputs[position] = change(self.case.inputs[position].astype(np.int64))
        tensor.type = getattr(schema.TensorType, dtype.upper())

    def one_weight_scale(self) -> bool:
        if self.named("weights") is None:
            return False
        for steps in (self.named(name).quantization for name in ("weights", "bias")):
            steps.scale, steps.zeroPoint = steps.scale[:1], [0]
        return True

    def unsigned(self) -> bool:
        self.one_weight_scale()
        for tensor in self.tensors:
            if tensor.type == schema.TensorType.INT8:
                self.convert(tensor, "uint8", lambda values: values + 128)
                tensor.quantization.zeroPoint = [tensor.quantization.zeroPoint[0] + 128]
        return self.case.dtype == "int8"

    def output_scale(self) -> bool:
        if steps := self.output.quantization:
            steps.scale = [steps.scale[0] * 0.37]
        return steps is not None

    def output_zero_point(self) -> bool:
        if steps := self.output.quantization:
            steps.zeroPoint = [steps.zeroPoint[0] + 9]
        return steps is not None

    def unsigned_rescaled(self) -> bool:
        return self.unsigned() and self.output_scale()

    def input_zero_point(self) -> bool:
        self.named("input0").quantization.zeroPoint = [300]
        return self.case.dtype == "int16"

    def output_type(self, dtype: str) -> bool:
        if self.output.quantization is None or dtype == self.case.dtype:
            return False
        self.convert(self.output, dtype, np.copy)
        self.output.quantization.zeroPoint = [0]
        return True

    def no_bias(self, declared: int = 0) -> bool:
        if self.named("bias") is None:
            return False
        self.operator.inputs.pop()
        if self.case.kind == "fully-connected":
            self.operator.inputs.append(-1)
        self.operator.builtinOptions.quantizedBiasType = declared
        return declared == 0 or self.case.dtype == "int16"

    def narrow(self, name: str, dtype: str) -> bool:
        if self.named(name) is None or self.case.dtype != "int16":
            return False
        limits = np.iinfo(dtype)
        self.convert(self.named(name), dtype, lambda values: values.clip(limits.min, limits.max))
        return True

    def weight_zero_point(self) -> bool:
        if applies := self.one_weight_scale():
            self.named("weights").quantization.zeroPoint = [7]
        return applies

    def overflowing(self, dtype: str) -> bool:
        if self.case.dtype != "int8" or self.named("weights") is not None:
            return False
        for tensor in self.tensors:
            if tensor.quantization is not None:
                self.convert(tensor, dtype, lambda values: values * SPREAD)
                tensor.quantization = None
        return True


CHANGES: dict[str, Callable[[Edit], bool]] = {
    "uint8": Edit.unsigned,
    "uint8-rescaled": Edit.unsigned_rescaled,
    "output-scale": Edit.output_scale,
    "output-zero-point": Edit.output_zero_point,
    "input-zero-point": Edit.input_zero_point,
    "to-int8": partial(Edit.output_type, dtype="int8"),
    "to-int16": partial(Edit.output_type, dtype="int16"),
    "to-int32": partial(Edit.output_type, dtype="int32"),
    "no-bias": Edit.no_bias,
    "no-bias-int32": partial(Edit.no_bias, declared=schema.TensorType.INT32),
    "bias-int32": partial(Edit.narrow, name="bias", dtype="int32"),
    "bias-int16": partial(Edit.narrow, name="bias", dtype="int16"),
    "weights-int16": partial(Edit.narrow, name="weights", dtype="int16"),
    "one-weight-scale": Edit.one_weight_scale,
    "weight-zero-point": Edit.weight_zero_point,
    "int32": partial(Edit.overflowing, dtype="int32"),
    "int64": partial(Edit.overflowing, dtype="int64"),
}
# For these changes, the kinds that npukit may not refuse.
PRODUCTS = ("fully-connected", "convolution", "depthwise", "transposed-convolution")
MUST_RUN = {
    "uint8": (*PRODUCTS, "add", "mul", "concatenation", "softmax", "average-pool", "mean"),
    "uint8-rescaled": ("relu", "relu6"),
    "no-bias": PRODUCTS,
    "no-bias-int32": PRODUCTS,
    "bias-int32": ("fully-connected", "convolution"),
    "one-weight-scale": PRODUCTS,
    "int32": ("add", "sub", "mul", "squared-difference"),
}


class Variant(NamedTuple):
    kind: str
    dtype: str
    change: str

    def must_run(self) -> bool:
        return self.kind in MUST_RUN.get(self.change, ())

    def build(self, seed: int) -> tuple[bytes, list[Array]] | None:
        """The model and its inputs; None if the change does not apply."""
        case = Case(seed, list(KINDS).index(self.kind), self.kind)
        case.dtype, case.core = self.dtype, "regor"
        KINDS[self.kind].generate(case)
        edit = Edit(case)
        if not CHANGES[self.change](edit):
            return None
        types = [case.builder.dtype(index) for index in case.input_tensors]
        inputs = [values.astype(dtype) for values, dtype in zip(case.inputs, types, strict=True)]
        return case.builder.finish(case.input_tensors, edit.operator.outputs), inputs
