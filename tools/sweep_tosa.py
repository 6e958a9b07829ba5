"""Compares `npukit run` on a U85 with the TOSA reference model, on TOSA's generated tests.

They reach what no TensorFlow Lite model does, such as loops. Needs the package tosa-tools.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from sweep_steps import FORK, NotCompared, Outcome, Trial, difference
from sweep_u85_cases import ACCELERATORS

# Vela knows none of these.
OPERATORS = "^(?!.*(shape$|adaptive|block_scaled|^dim|matmul_t|row_gather))|^reshape$"
EXTENSIONS = [f"tosa-ext-{name}" for name in ("controlflow", "int16", "int4", "doubleround")]


def generate(folder: Path, operators: str) -> list[Path]:
    command = ["tosa_verif_build_tests", "-o", str(folder), "--filter", operators]
    command += ["--profile", "tosa-pro-int", "--extension", *EXTENSIONS, "--tosa-version", "1.0.2"]
    command += ["--tensor-dim-range", "1,20", "--no-special-tests"]
    subprocess.run(command, check=True, capture_output=True)
    return sorted(path.parent for path in folder.glob("*/*/desc.json"))


def compare(npukit: Path, folder: Path, accelerator: str) -> str:
    test = json.loads((folder / "desc.json").read_text())
    command = ["tosa_reference_model", "--test_desc", "desc.json"]
    if subprocess.run(command, check=False, cwd=folder, capture_output=True).returncode != 0:
        raise NotCompared("skipped", "the reference model refuses it")
    inputs, expected = (
        [np.load(folder / name) for name in test[key]] for key in ("ifm_file", "ofm_file")
    )
    trial = Trial(npukit, folder, (folder / test["tosa_file"]).read_bytes(), inputs, "tosa")
    trial.compile(accelerator, None, "--output-format", "raw")
    # An .npz has sizes, and no types or ranks.
    arguments = ["run", "model_vela.npz", "-o", "npu"]
    # Vela drops the input of a convolution that sees only padding.
    has_inputs = json.loads(trial.call("info", "model_vela.npz", "--json"))["inputs"]
    for position, values in enumerate(inputs if has_inputs else []):
        values.tofile(folder / f"input{position}.bin")
        arguments += ["-i", f"input{position}.bin"]
    trial.call(*arguments)
    outputs = zip(trial.outputs("npu"), expected, strict=True)
    return difference([ours.ravel().view(theirs.dtype) for ours, theirs in outputs], expected)[1]


def check(npukit: Path, number: int, folder: Path) -> Outcome:
    accelerator = ACCELERATORS[number % len(ACCELERATORS)]
    try:
        message = compare(npukit, folder, accelerator)
        outcome: Outcome = "differs" if message else "exact"
    except NotCompared as reason:
        outcome, message = reason.outcome, str(reason)
    if outcome != "exact":
        print(f"{folder.name} {accelerator} {outcome}: {message}", flush=True)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--npukit", required=True, metavar="PATH", help="the program to check")
    parser.add_argument(
        "--only", default=OPERATORS, metavar="REGEX", help="operators, in lower case"
    )
    parser.add_argument("--each", type=int, default=40, help="the most tests of one operator")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work here, and leave the files")
    options = parser.parse_args()
    npukit = shutil.which(options.npukit)
    if npukit is None:
        parser.error(f"{options.npukit} is not a program")

    with tempfile.TemporaryDirectory(prefix="npukit-sweep-") as scratch:
        tests = generate(options.keep or Path(scratch), options.only)
        drawn, counts = [], Counter[Path]()
        for index in np.random.default_rng(1).permutation(len(tests)):
            counts[tests[index].parent] += 1
            drawn += [tests[index]] if counts[tests[index].parent] <= options.each else []
        with ProcessPoolExecutor(os.cpu_count(), FORK) as pool:
            check_test = partial(check, Path(npukit).absolute())
            outcomes = Counter(pool.map(check_test, range(len(drawn)), sorted(drawn)))
    totals = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    print(f"{len(counts)} operators: {totals}")
    return 0 if outcomes["exact"] and outcomes.keys() <= {"exact", "skipped"} else 1


if __name__ == "__main__":
    sys.exit(main())
