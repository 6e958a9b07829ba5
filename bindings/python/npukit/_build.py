"""Building and comparing files."""

import json
import os
import shutil
import sysconfig
from collections.abc import Sequence

from npukit._model import PathLike, Source, native_source
from npukit._results import Change, Diff, Written, findings_of


def vela_search_path() -> str:
    """The PATH, then this environment's scripts: it need not be activated for Vela to be found."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])


def pack(
    source: Source,
    output: PathLike,
    *,
    target: str | None = None,
    allow_cpu: bool = False,
    vela_args: Sequence[str] = (),
    symbol: str | None = None,
    section: str | None = None,
    address: int | None = None,
    name: str | None = None,
    check: bool = False,
) -> Written:
    """Builds a `.npub`, `.bin`, `.h` or `.hex` from a model, or a `.neff` from a folder or tarball.

    A plain `.tflite` is compiled for `target` first, which needs `npukit[vela]`; what Vela prints
    goes to `sys.stderr`. `allow_cpu` accepts CPU operators and several NPU parts. `symbol` and
    `section` are for a C header, `address` for a `.hex` and `name` for a NEFF. With `check` nothing
    is written, and a missing or stale output is an error.
    """
    arguments = {
        "target": target,
        "allow_cpu": allow_cpu,
        "vela": shutil.which("vela", path=vela_search_path()),
        "vela_args": vela_args,
        "symbol": symbol,
        "section": section,
        "address": address,
        "name": name,
        "check": check,
    }
    return _written(native_source(source).pack(os.fspath(output), arguments))


def strip(source: Source, output: PathLike, *, compress: bool = True) -> Written:
    """Writes a NEFF without its debug data. `output` may be the input, if that is a bare NEFF."""
    return _written(native_source(source).strip(os.fspath(output), compress))


def extract(source: Source, folder: PathLike, *, force: bool = False) -> list[Written]:
    """Writes each model inside a framework's file, firmware or source code into `folder`.

    An Ethos-U model that is cut short is left out, and is an error among the first one's findings.
    """
    reports = json.loads(native_source(source).extract(os.fspath(folder), force))
    return [Written._from_json(report, findings=findings_of(report)) for report in reports]


def diff(before: Source, after: Source, *, all: bool = False) -> Diff:
    """Compares two models. With `all`, names, debug data and packaging count too."""
    report = json.loads(native_source(before).diff(native_source(after), all))
    return Diff._from_json(report, changes=[Change._from_json(each) for each in report["changes"]])


def _written(text: str) -> Written:
    report = json.loads(text)
    return Written._from_json(report, findings=findings_of(report))
