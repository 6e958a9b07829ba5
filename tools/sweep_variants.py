"""Compares `npukit run --on-cpu` with both references, on operators that no converter writes so.

Each operator of the CPU sweep gets each change of `sweep_variant_cases`. npukit must then give what
TensorFlow Lite Micro gives, or else what LiteRT gives, or refuse the model.
"""

import argparse
import importlib
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from sweep_cpu_cases import KINDS, QUANTISED
from sweep_steps import FORK, NotCompared, Outcome, Trial, difference
from sweep_variant_cases import CHANGES, Variant
from tflite_builder import Array


def reference(trial: Trial, kind: str) -> tuple[list[Array], int]:
    """The outputs, and by how many steps npukit may differ from them."""
    try:
        return trial.reference(), 0
    except NotCompared:
        # LiteRT rounds this operator once, and the kernels of microcontrollers round twice.
        return trial.reference(litert=True), 1 if kind == "fully-connected" else 0


def compare(trial: Trial, variant: Variant) -> tuple[Outcome, str]:
    inputs = [f"input{position}.npy" for position in range(len(trial.inputs))]
    try:
        trial.call("run", "model.tflite", "--on-cpu", "-i", *inputs, "-o", "npukit")
        expected, steps = reference(trial, variant.kind)
        largest, message = difference(trial.outputs("npukit"), expected)
    except NotCompared as reason:
        is_allowed = "run.unsupported-operator" in str(reason) and not variant.must_run()
        return "known" if is_allowed else reason.outcome, str(reason)
    if largest == 0:
        return "exact", ""
    return "known" if largest <= steps else "differs", message


def check(npukit: Path, seed: int, variant: Variant) -> Outcome | None:
    """None if the change does not apply to the operator."""
    built = variant.build(seed)
    if built is None:
        return None
    with tempfile.TemporaryDirectory(prefix="npukit-sweep-") as folder:
        outcome, message = compare(Trial(npukit, Path(folder), *built), variant)
    if outcome not in ("exact", "known", "skipped"):
        print(f"{' '.join(variant)} {outcome}: {message}", flush=True)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--npukit", required=True, metavar="PATH", help="the program to check")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=KINDS, metavar="KIND", help="a kind of operator")
    options = parser.parse_args()
    npukit = shutil.which(options.npukit)
    if npukit is None:
        parser.error(f"{options.npukit} is not a program")
    # Once here, and not again in every fork.
    importlib.import_module("ai_edge_litert.interpreter")

    kinds = [options.only] if options.only else KINDS
    variants = [
        Variant(kind, dtype, name) for kind in kinds for dtype in QUANTISED for name in CHANGES
    ]
    with ProcessPoolExecutor(os.cpu_count(), FORK) as pool:
        outcomes = pool.map(partial(check, Path(npukit).absolute(), options.seed), variants)
        counts = Counter(outcome for outcome in outcomes if outcome is not None)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return 0 if counts["exact"] and counts.keys() <= {"exact", "known", "skipped"} else 1


if __name__ == "__main__":
    sys.exit(main())
