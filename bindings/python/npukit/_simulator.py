"""Running Ethos-U models on the host."""

from __future__ import annotations

import json
import threading
import warnings
from typing import TYPE_CHECKING, Any

from npukit import _native
from npukit._arrays import from_array, to_array
from npukit._model import Source, native_source
from npukit._results import Tensor, tensors_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Simulator:
    """An Ethos-U NPU in software, with one `.npub` or Vela model loaded.

    It computes values, not timing, and has never been compared with a real NPU. With `on_cpu`
    it takes a `.tflite` that is not compiled, and runs all of it as CPU operators.
    """

    inputs: list[Tensor]
    outputs: list[Tensor]

    def __init__(self, model: Source, *, on_cpu: bool = False) -> None:
        self._native = _native.Simulator(native_source(model), on_cpu)
        # There is one arena, so calls from several threads take turns.
        self._turn = threading.Lock()
        self.inputs, self.outputs = map(tensors_of, json.loads(self._native.tensors()))

    def run(self, *inputs: ArrayLike, dequantize: bool = False) -> list[NDArray[Any]]:
        """Runs the model on one array for each input, and returns one for each output.

        Floats are quantised. An extra leading axis is a batch, through which a model's state
        carries on, as it does from call to call. `dequantize` gives real values as float32.
        An input that fits but looks wrong, such as floats that saturate, gives a warning.
        """
        flat = [from_array(each) for each in inputs]
        with self._turn:
            outputs, doubts = self._native.run(flat, dequantize)
        for doubt in json.loads(doubts):
            warnings.warn(f"{doubt['message']} [{doubt['code']}]", stacklevel=2)
        return [to_array(*output) for output in outputs]

    def reset(self) -> None:
        """Returns a stateful model to its first state."""
        with self._turn:
            self._native.reset()

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{each.dtype}{list(each.shape)}" for each in tensors)
            for tensors in (self.inputs, self.outputs)
        )
        return f"<npukit.Simulator {inputs} -> {outputs}>"
