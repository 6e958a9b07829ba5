"""Compares whole networks with the reference: as they are, and with each kind of operator forced
onto the CPU. With --u85, for each size of U85 and each way to use its memory instead."""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

from sweep_cases import SAMPLES
from sweep_steps import FORK, NotCompared, Outcome, Trial, difference
from sweep_u85_cases import ACCELERATORS, SETTINGS
from tflite_builder import Array, name_of, operator_names

# The operators of these networks that are left to the application.
NOT_LOWERED = ("SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM")


class Job(NamedTuple):
    path: Path
    accelerator: str
    forced: str | None = None
    setting: str = ""


def random_inputs(model: bytes) -> list[Array]:
    graph, random = schema.ModelT.InitFromPackedBuf(model).subgraphs[0], np.random.default_rng(1)

    def draw(tensor: schema.TensorT) -> Array:
        dtype, shape = name_of(schema.TensorType, tensor.type).lower(), [SAMPLES, *tensor.shape]
        if dtype == "float32":
            return random.uniform(-1, 1, shape).astype(dtype)
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape).astype(dtype)

    return [draw(graph.tensors[index]) for index in graph.inputs]


def check(npukit: Path, options: argparse.Namespace, job: Job) -> Outcome:
    path, accelerator, forced, setting = job
    model = path.read_bytes()
    with tempfile.TemporaryDirectory(prefix="npukit-sweep-") as folder:
        trial = Trial(npukit, Path(folder), model, random_inputs(model))
        try:
            expected = trial.reference(litert=options.litert)
            trial.compile(accelerator, forced, *SETTINGS.get(setting, []))
            # A blob of version 1 leaves a float output's last step to its caller.
            flags = ["--dequantize"] if all(each.dtype.kind == "f" for each in expected) else []
            message = difference(trial.simulate(*flags), expected)[1]
            outcome: Outcome = "differs" if message else "exact"
            steps = Counter(trial.steps())
            message += f" ({steps.pop('npu', 0)} NPU parts, {steps.total()} CPU steps)"
        except NotCompared as reason:
            outcome, message = reason.outcome, str(reason)
            if outcome == "refused" and any(f"({name})" in message for name in NOT_LOWERED):
                outcome = "known"
    print(
        f"{path.stem:28} {accelerator:15} {forced or setting or '-':24} {outcome} {message.strip()}",
        flush=True,
    )
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL.tflite", help="not compiled")
    parser.add_argument("--npukit", required=True, metavar="PATH", help="the program to check")
    parser.add_argument("--accelerator", default="ethos-u55-256")
    parser.add_argument("--u85", action="store_true", help="try every U85 and memory mode")
    parser.add_argument("--litert", action="store_true", help="use LiteRT's reference kernels")
    options = parser.parse_args()
    npukit = shutil.which(options.npukit)
    if npukit is None:
        parser.error(f"{options.npukit} is not a program")

    def jobs_of(path: Path) -> list[Job]:
        if options.u85:
            return [Job(path, npu, setting=setting) for npu in ACCELERATORS for setting in SETTINGS]
        names = operator_names(path.read_bytes())
        return [Job(path, options.accelerator, forced) for forced in [None, *names]]

    jobs = [job for path in options.models for job in jobs_of(path)]
    with ProcessPoolExecutor(os.cpu_count(), FORK) as pool:
        counts = Counter(pool.map(partial(check, Path(npukit).absolute(), options), jobs))
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return 0 if counts["exact"] and counts.keys() <= {"exact", "known", "skipped"} else 1


if __name__ == "__main__":
    sys.exit(main())
