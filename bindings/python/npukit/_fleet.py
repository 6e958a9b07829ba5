"""Questions about whole folders, archives and sets of ranks."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Literal

from npukit import _native
from npukit._model import Source, native_source, verdict_of, verify_arguments
from npukit._policy import Codes, policy
from npukit._results import Size, Sizes, Verdict, findings_of


def verify(
    *sources: Source,
    target: str | None = None,
    sram: int | None = None,
    allow_cpu: bool = False,
    runtime_features: int | str | None = None,
    allow_legacy: bool = False,
    metaneff: Source | None = None,
    depth: Literal["hash", "container", "full"] = "full",
    prove: bool = False,
    load_only: bool = False,
    allow: Codes = (),
    deny: Codes = (),
    ranks: bool = False,
    require_neff: bool = False,
    limits: Mapping[str, int] | None = None,
) -> list[Verdict]:
    """The records of `npukit verify --json` for files and folders. `all(...)` of them is a pass.

    A cache's module with no NEFF has a verdict too, which fails with `require_neff`. With `ranks`
    the files are ranks 0, 1, ... of one model, and their collectives are compared. The other
    arguments are as for `Model.verify` and `scan`; a check must apply to at least one file.
    """
    files = [native_source(each, limits) for each in sources]
    arguments = verify_arguments(
        target=target,
        sram=sram,
        allow_cpu=allow_cpu,
        runtime_features=runtime_features,
        allow_legacy=allow_legacy,
        metaneff=metaneff,
        depth=depth,
        prove=prove,
        load_only=load_only,
        policy=policy(allow, deny),
        require_neff=require_neff,
    )
    return [verdict_of(each) for each in json.loads(_native.verify(files, arguments, ranks))]


def size(*sources: Source, limits: Mapping[str, int] | None = None) -> Sizes:
    """Where the bytes go in each model of files and folders, with their duplicates and totals."""
    files = [native_source(each, limits) for each in sources]
    sizes, refused, total = json.loads(_native.size(files))
    return Sizes._from_json(
        total,
        models=[Size._from_json(each, findings=findings_of(each)) for each in sizes],
        refused=[verdict_of(each) for each in refused],
    )
