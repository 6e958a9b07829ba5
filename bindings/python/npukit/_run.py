"""Running a model on files, as the `run` command does."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence

from npukit import _native
from npukit._model import PathLike, Source, native_source
from npukit._results import Run, findings_of


def run(
    model: Source,
    *inputs: Source,
    output: PathLike | None = None,
    force: bool = False,
    dequantize: bool = False,
    expect: Sequence[Source] = (),
    tolerance: float | None = None,
    labels: Source | None = None,
    pixel_range: tuple[float, float] | None = None,
    trace: PathLike | None = None,
    reference: PathLike | None = None,
    debug_db: Source | None = None,
    on_cpu: bool = False,
) -> Run:
    """Simulates a model on `.npy`, raw or C files, pictures, or folders of pictures.

    The arguments are the flags of `npukit run`. An output or a layer that differs is a finding,
    not an exception. A `.bpte` needs no inputs. For arrays in memory, use `Simulator`.
    """
    folders = {"output": output, "trace": trace, "reference": reference}
    files = {"labels": labels, "debug_db": debug_db}
    arguments = {
        "inputs": [native_source(each) for each in inputs],
        "expect": [native_source(each) for each in expect],
        "force": force,
        "dequantize": dequantize,
        "tolerance": tolerance,
        "pixel_range": None if pixel_range is None else tuple(pixel_range),
        "on_cpu": on_cpu,
        **{name: None if each is None else os.fspath(each) for name, each in folders.items()},
        **{name: None if each is None else native_source(each) for name, each in files.items()},
    }
    report = json.loads(_native.run_files(native_source(model), arguments))
    return Run._from_json(report, findings=findings_of(report))
