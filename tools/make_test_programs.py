"""Makes the ExecuTorch programs in crates/npukit-cli/tests/models. Run it from the root."""

import json

import numpy as np

from make_test_models import MODELS, compile_with_vela, swapped, two_layers
from pte_builder import JUMP, Program, bundle, data_file, delegate_blob, key_of, weights_of

RAW = "--output-format=raw"
TAG = "dense"


def subtract(blob: bytes, backend: str = "EthosUBackend", *, inline: bool = False) -> bytes:
    """Its second input less its first, in steps of a half."""
    program = Program()
    inputs = [program.tensor("float32", [1, 4]) for _ in range(2)]
    small = [
        program.convert("quantize", value, program.tensor("int8", [1, 4]), 0.5, 0)
        for value in inputs
    ]
    result = program.delegate(blob, small, program.tensor("int8", [1, 4]), backend)
    output = program.convert("dequantize", result, program.tensor("float32", [1, 4]), 0.5, 0)
    return program.finish(inputs, output, inline=inline)


def dense(blob: bytes, between: str | None = None, weights_tag: str | None = None) -> bytes:
    """One call, or two with an operator or a jump between them."""
    program = Program()
    if weights_tag is not None:
        program.specs["external_block_placements"] = json.dumps({"weight_data": weights_tag})
    source = program.tensor("int8", [4, 32])
    result = program.delegate(blob, [source], program.tensor("int8", [4, 32]))
    if between == "jump":
        program.instruction(JUMP, 0, [])
    elif between is not None:
        result = program.kernel(between, [result], program.tensor("int8", [4, 32]))
    if between is not None:
        result = program.delegate(blob, [result], program.tensor("int8", [4, 32]))
    return program.finish([source], result)


def main() -> None:
    difference, layers = compile_with_vela(swapped(), RAW), compile_with_vela(two_layers(), RAW)
    first, second = np.array([[[0.25, 0.75, -1, 100]], [[3, 3, 3, 3]]], np.float32)
    # A half goes to the even step, and 100 saturates at 63.5.
    cases = [
        ([first, second], np.array([[3, 2, 4, -60.5]], np.float32)),
        ([second, second], np.zeros([1, 4], np.float32)),
    ]
    key = key_of(TAG, weights_of(layers))
    files = {
        "subtract.pte": subtract(delegate_blob(difference)),
        "subtract.bpte": bundle(subtract(delegate_blob(difference), inline=True), cases),
        "subtract_0_7.pte": subtract(delegate_blob(difference, 0.7), inline=True),
        "subtract_0_5.pte": subtract(delegate_blob(difference, 0.5), "ArmBackend", inline=True),
        "other_backend.pte": subtract(b"opaque", "XnnpackBackend"),
        "dense.pte": dense(delegate_blob(layers, weights_key=key), weights_tag=TAG),
        "dense.ptd": data_file(key, weights_of(layers)),
        "between.pte": dense(delegate_blob(layers), "aten::cumsum"),
        "jump.pte": dense(delegate_blob(layers), "jump"),
    }
    for name, content in files.items():
        (MODELS / name).write_bytes(content)


if __name__ == "__main__":
    main()
