"""Makes the models in crates/npukit-cli/tests/models/u85. Run it from the repository's root.

Each is a small case of the sweep, with its inputs and what the reference kernels give for them.
"""

import shutil
import tempfile
from itertools import count
from pathlib import Path

import numpy as np

from make_test_models import MODELS, compile_with_vela, two_parts
from sweep_steps import Trial
from sweep_u85_cases import U85Case

FOLDER = MODELS / "u85"
MOST_BYTES = 3000
KINDS = ["convolution", "depthwise", "average-pool", "chain", "batch-matmul", "resize-bilinear"]
KINDS += ["softmax", "compare", "arg-max", "transpose", "reverse", "gather", "scatter"]


def write_case(kind: str, index: int, scratch: Path) -> bool:
    """Unless the case is large, or its output says little."""
    case = U85Case(1, index, kind)
    model = case.build()
    if len(model) + sum(values.nbytes for values in case.inputs) > MOST_BYTES:
        return False
    trial = Trial(Path(), scratch, model, case.inputs)
    (output,) = trial.reference(litert=case.needs_litert)
    if output.size < 24 or output.nbytes > MOST_BYTES or np.ptp(output.astype(int)) == 0:
        return False
    trial.compile(case.accelerator, None, *case.flags)
    (FOLDER / kind).mkdir(parents=True)
    for path in [scratch / "model_vela.tflite", *scratch.glob("**/*put*.npy")]:
        shutil.copy(path, FOLDER / kind)
    return True


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    for kind in KINDS:
        for index in count():
            with tempfile.TemporaryDirectory() as scratch:
                if write_case(kind, index, Path(scratch)):
                    break
    whole = {
        "shapes": (Path("examples/shapes/shapes.tflite").read_bytes(), []),
        "two_parts": (two_parts(), ["--ignore-ops", "GATHER"]),
    }
    for name, (model, flags) in whole.items():
        compiled = compile_with_vela(model, "--accelerator-config=ethos-u85-256", *flags)
        (FOLDER / f"{name}_vela.tflite").write_bytes(compiled)


if __name__ == "__main__":
    main()
