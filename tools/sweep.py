"""Compares `npukit run` with TensorFlow Lite Micro on random one-operator models."""

import argparse
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from ethosu.vela import vela
from tflite_micro.python.tflite_micro import runtime

from sweep_cases import KINDS, SAMPLES, Case, kind_of
from tflite_builder import Array

Outcome = Literal["exact", "known", "differs", "skipped", "error"]


class Tolerance(NamedTuple):
    steps: int
    cause: str
    # Text that the case's description must have.
    only: str = ""


UNPADDED = Tolerance(1 << 16, "the older core pads it as a plain convolution", only="stride=1 ")
# Keyed by kind, dtype and Vela core ("regor", "legacy", or None for both).
KNOWN: dict[tuple[str, str, str | None], Tolerance] = {
    ("leaky-relu", "int16", None): Tolerance(1, "Vela derives the multiplier in float32"),
    ("mul", "int16", None): Tolerance(1, "Vela derives the multiplier in float32"),
    ("softmax", "int16", None): Tolerance(1, "Vela's table of 1/(1+x) is not the reference's"),
    ("transposed-convolution", "int8", "legacy"): UNPADDED,
    ("transposed-convolution", "int16", "legacy"): UNPADDED,
}
# Past these shares, a sweep that passes would say too little about the simulator.
MOST_CONSTANT = 0.03
MOST_SKIPPED = 0.1
TIMEOUT_SECONDS = 120
ARENA_BYTES = 8 << 20
FORK = multiprocessing.get_context("fork")


@dataclass
class Result:
    index: int
    kind: str
    dtype: str
    description: str
    outcome: Outcome = "exact"
    message: str = ""
    difference: int = 0
    constant: bool = False

    @property
    def compared(self) -> bool:
        return self.outcome in ("exact", "known", "differs")


class NotCompared(Exception):
    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(" ".join(message.split()))
        self.outcome = outcome


def isolated(name: str, step: Callable[[Case, Path], None], case: Case, folder: Path) -> None:
    """Runs a step in a fork, which needs no new imports and contains aborts and global state."""
    log = folder / f"{name}.log"

    def logged() -> None:
        with log.open("wb") as file:
            os.dup2(file.fileno(), sys.stdout.fileno())
            os.dup2(file.fileno(), sys.stderr.fileno())
        step(case, folder)

    child = FORK.Process(target=logged)
    child.start()
    child.join(TIMEOUT_SECONDS)
    if child.is_alive():
        child.kill()
        child.join()
        raise NotCompared("skipped", f"{name} timed out")
    if child.exitcode != 0:
        last_line = "".join(log.read_text(errors="replace").strip().splitlines()[-1:])
        raise NotCompared("skipped", f"{name} exited with {child.exitcode}: {last_line}")


def write_reference(case: Case, folder: Path) -> None:
    interpreter = runtime.Interpreter.from_bytes(case.model, arena_size=ARENA_BYTES)
    outputs = []
    for sample in range(SAMPLES):
        for position, values in enumerate(case.inputs):
            interpreter.set_input(values[sample], position)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0).copy())
    np.save(folder / "reference.npy", np.stack(outputs))


def compile_model(case: Case, folder: Path) -> None:
    arguments = [str(folder / "model.tflite"), "--output-dir", str(folder)]
    arguments += ["--accelerator-config", case.accelerator]
    if case.core == "legacy":
        arguments.append("--debug-force-legacy-core")
    sys.exit(vela.main(arguments))


def call(npukit: Path, folder: Path, *arguments: str) -> None:
    try:
        finished = subprocess.run(
            [npukit, *arguments],
            check=False,
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise NotCompared("error", f"npukit {arguments[0]} timed out") from None
    if finished.returncode == 0:
        return
    if "vela.cpu-operators" in finished.stderr:
        raise NotCompared("skipped", "Vela left the operator to the CPU")
    message = f"npukit {arguments[0]} exited with {finished.returncode}: {finished.stderr}"
    raise NotCompared("error", message)


def simulate(npukit: Path, case: Case, folder: Path) -> Array:
    isolated("vela", compile_model, case, folder)
    call(npukit, folder, "pack", "model_vela.tflite", "-o", "m.npub", "--target", case.accelerator)
    inputs = []
    for position, values in enumerate(case.inputs):
        np.save(folder / f"in{position}.npy", values)
        inputs += ["-i", f"in{position}.npy"]
    call(npukit, folder, "run", "m.npub", *inputs, "-o", "out")
    try:
        return np.asarray(np.load(folder / "out" / "output0.npy"))
    except (OSError, ValueError, EOFError) as error:
        raise NotCompared("error", f"unreadable output: {error}") from error


def compare(case: Case, actual: Array, expected: Array, result: Result) -> None:
    # Shapes are not compared, since Vela may change a tensor's rank.
    if (actual.dtype, actual.size) != (expected.dtype, expected.size):
        found, wanted = (f"{array.dtype}{list(array.shape)}" for array in (actual, expected))
        raise NotCompared("error", f"the output is {found}, not {wanted}")
    differences = np.abs(actual.ravel().astype(np.int64) - expected.ravel())
    result.difference = int(differences.max())
    if result.difference == 0:
        return
    result.outcome = "differs"
    count = np.count_nonzero(differences)
    result.message = f"{count} of {expected.size} values, by at most {result.difference}"
    known = KNOWN.get((case.kind, case.dtype, case.core), KNOWN.get((case.kind, case.dtype, None)))
    if known is not None and result.difference <= known.steps and known.only in result.description:
        result.outcome = "known"
        result.message += f" ({known.cause})"


def check(npukit: Path, seed: int, keep: Path | None, index: int) -> Result:
    case = Case(seed, index)
    result = Result(index, case.kind, case.dtype, str(case))
    with tempfile.TemporaryDirectory(prefix="npukit-sweep-") as name:
        folder = Path(name)
        (folder / "model.tflite").write_bytes(case.model)
        try:
            isolated("reference", write_reference, case, folder)
            expected = np.load(folder / "reference.npy")
            result.constant = bool(expected.min() == expected.max())
            compare(case, simulate(npukit, case, folder), expected, result)
        except NotCompared as reason:
            result.outcome, result.message = reason.outcome, str(reason)
        if keep is not None and result.outcome != "exact":
            shutil.copytree(folder, keep / f"{index}-{case.kind}", dirs_exist_ok=True)
    return result


def print_table(results: Sequence[Result]) -> None:
    def row(kind: str, dtype: str, group: Sequence[Result]) -> None:
        compared = sum(result.compared for result in group)
        exact = sum(result.outcome == "exact" for result in group)
        largest = max(result.difference for result in group) if compared else "-"
        print(f"{kind:24}{dtype:6}{len(group):7}{compared:10}{exact:7}{largest:>20}")

    print(f"\n{'kind':24}{'dtype':6}{'cases':>7}{'compared':>10}{'exact':>7}  largest difference")
    for kind in KINDS:
        for dtype in ("int8", "int16"):
            if group := [each for each in results if (each.kind, each.dtype) == (kind, dtype)]:
                row(kind, dtype, group)
    row("total", "", results)


def summarise(results: Sequence[Result]) -> bool:
    """Prints the totals and every reason to fail. Returns whether the sweep passed."""
    counts = Counter(result.outcome for result in results)
    constant = sum(result.constant for result in results)
    totals = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    print(f"\n{totals}; {constant} with a constant reference output")
    failures = {
        "npukit failed": counts["error"] > 0,
        "outputs differ by more than is known": counts["differs"] > 0,
        "too many reference outputs are constant": constant > MOST_CONSTANT * len(results),
        "too many cases were skipped": counts["skipped"] > MOST_SKIPPED * len(results),
    }
    for reason, failed in failures.items():
        if failed:
            print(f"FAILED: {reason}")
    return not any(failures.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--npukit", required=True, metavar="PATH", help="the program to check")
    parser.add_argument("--cases", type=int, default=552, help="how many cases to draw")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=KINDS, metavar="KIND", help="one of: %(choices)s")
    parser.add_argument("--case", type=int, metavar="INDEX", help="run this case alone")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep cases that are not exact")
    options = parser.parse_args()

    npukit = shutil.which(options.npukit)
    if npukit is None:
        parser.error(f"{options.npukit} is not a program")
    if options.seed < 0 or (options.case or 0) < 0:
        parser.error("--seed and --case cannot be negative")
    drawn = range(options.cases) if options.case is None else [options.case]
    indices = [index for index in drawn if options.only in (None, kind_of(index))]
    if not indices:
        parser.error("no case is selected")

    results = []
    check_index = partial(check, Path(npukit).absolute(), options.seed, options.keep)
    with ProcessPoolExecutor(os.cpu_count(), FORK) as pool:
        for result in pool.map(check_index, indices):
            results.append(result)
            if result.outcome != "exact":
                heading = f"case {result.index} {result.outcome}"
                print(f"{heading}: {result.message} | {result.description}", flush=True)
    print_table(results)
    return 0 if summarise(results) else 1


if __name__ == "__main__":
    sys.exit(main())
