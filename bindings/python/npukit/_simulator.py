"""Running models on the host."""

from __future__ import annotations

import json
import threading
import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from npukit import _native
from npukit._arrays import from_array, to_array
from npukit._errors import UsageError
from npukit._model import Source, native_model
from npukit._policy import Codes, policy
from npukit._results import Tensor, tensors_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Simulator:
    """An Ethos-U or a NeuronCore in software, with one model loaded.

    It computes values, not timing. Some Ethos-U results have been compared with a chip's, and none
    of a NEFF. With `on_cpu` it takes a `.tflite` that is not compiled, and runs all of it as CPU
    operators. With `pixels`, uint8 arrays are pixel values and are converted as a picture's are, to
    `pixel_range` if that is given. `allow` and `deny` are as for `Model.verify`.
    """

    inputs: list[Tensor]
    outputs: list[Tensor]

    def __init__(
        self,
        model: Source,
        *,
        on_cpu: bool = False,
        pixels: bool = False,
        pixel_range: tuple[float, float] | None = None,
        allow: Codes = (),
        deny: Codes = (),
    ) -> None:
        if pixel_range is not None and not pixels:
            raise UsageError("pixel_range applies only with pixels=True")
        opened = native_model(model, _native.Model.open_to_run)
        self._native = _native.Simulator(opened, on_cpu, policy(allow, deny), pixels, pixel_range)
        # Each array of `random_inputs` by its position and identity: its place is no guess.
        self._made: weakref.WeakValueDictionary[tuple[int, int], NDArray[Any]]
        self._made = weakref.WeakValueDictionary()
        # There is one arena, so calls from several threads take turns.
        self._turn = threading.Lock()
        self.inputs, self.outputs = map(tensors_of, json.loads(self._native.tensors()))

    def run(
        self, /, *inputs: ArrayLike, dequantize: bool = False, **named: ArrayLike
    ) -> list[NDArray[Any]]:
        """Runs the model on one array for each input, and returns one for each output.

        An input may be given by its name, or by a metaneff's key; the others then come in order.
        A NEFF's inputs of one shape must be named, unless they are numbered like `input0`.

        On Ethos-U, floats are quantised. An extra leading axis is a batch, through which a model's
        state carries on, as it does from call to call. `dequantize` gives real values as float32.
        Floats that mostly saturate raise `ModelError`, and a smaller share gives a warning.

        For a NEFF, floats are rounded to the input's type, and bfloat16 comes out as float32.
        An overflow there, a race, and unwritten memory in an output raise `ModelError`.
        """
        flat = [from_array(each) for each in self._in_order(inputs, named)]
        with self._turn:
            outputs, doubts = self._native.run(flat, dequantize)
        for doubt in json.loads(doubts):
            warnings.warn(f"{doubt['message']} [{doubt['code']}]", stacklevel=2)
        return [to_array(*output) for output in outputs]

    def _in_order(
        self, unnamed: Sequence[ArrayLike], named: Mapping[str, ArrayLike]
    ) -> list[ArrayLike]:
        with self._turn:
            placed = {self._native.input_position(name): each for name, each in named.items()}
        if len(placed) < len(named):
            raise UsageError("an input is given both by its name and by its key")
        free = [position for position in range(len(self.inputs)) if position not in placed]
        pairs = zip(free, unnamed, strict=False)
        if not all((position, id(array)) in self._made for position, array in pairs):
            with self._turn:
                self._native.check_order(free, len(unnamed))
        ordered = list(unnamed)
        for position in sorted(placed):
            ordered.insert(position, placed[position])
        return ordered

    def random_inputs(self, seed: int) -> list[NDArray[Any]]:
        """An array for each input, for a quick look: those of `npukit run --random`."""
        with self._turn:
            made = self._native.random_inputs(seed)
        arrays = [
            to_array(tensor.dtype if dtype == "uint16" else dtype, shape, data)
            for tensor, (dtype, shape, data) in zip(self.inputs, made, strict=True)
        ]
        self._made.update({(position, id(each)): each for position, each in enumerate(arrays)})
        return arrays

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
