"""Audits a Neuron compile cache by URL on Dask: one table of verdicts, compilers and duplicates.

The rows and the exit status are those of `npukit verify`: 0 if all is fine, 1 if a file is at
fault or there is no model, and 2 if something cannot be read.

Needs `pip install 'dask[distributed]' pandas s3fs`. Credentials come from where fsspec looks for
them, on each worker.
"""

import argparse
import re
import sys
from pathlib import PurePosixPath
from typing import Any

import fsspec
import pandas as pd
from dask.distributed import Client

import npukit

COLUMNS = ["path", "ok", "errors", "target", "compiler", "fingerprint", "warnings"]
UNREADABLE = "unreadable"
# What Git and Hugging Face's cache keep, and what a killed npukit left half-written.
NOT_SEARCHED = re.compile(r"(^|/)(\.git|\.no_exist|\.npukit-[^/]*\.partial)(/|$)")
Row = dict[str, Any]


def check(path: str, storage: fsspec.AbstractFileSystem, target: str | None) -> list[Row]:
    """A row for each model in one file. It runs on a worker, and only the rows come back."""
    try:
        with storage.open(path, "rb") as file:
            models = npukit.scan(file, incidental=True)
            return [row(model, model.verify(target=target)) for model in models]
    except npukit.UsageError:
        raise
    except Exception as error:  # noqa: BLE001
        # Each store has exceptions of its own, and those for credentials are no OSError.
        return [{"path": path, "ok": False, "errors": f"{UNREADABLE}: {error}"}]


def row(model: npukit.Model, verdict: npukit.Verdict) -> Row:
    errors, warnings = (
        " ".join(sorted({each.code for each in verdict.findings if each.severity == severity}))
        for severity in ("error", "warning")
    )
    facts = [model.target, model.compiler, model.fingerprint]
    return dict(zip(COLUMNS, [model.path, verdict.ok, errors, *facts, warnings], strict=True))


def empty_modules(files: list[PurePosixPath], folders: list[PurePosixPath]) -> set[PurePosixPath]:
    """The `MODULE_*` folders with no NEFF. In a bucket a folder may exist only in files' names."""
    around = {parent for file in files for parent in file.parents}.union(folders)
    neffs = (file for file in files if file.suffix == ".neff" and not file.name.startswith("._"))
    filled = {parent for neff in neffs for parent in neff.parents}
    return {folder for folder in around - filled if folder.name.startswith("MODULE_")}


def audit(
    client: Client,
    url: str,
    target: str | None = None,
    require_neff: bool = False,
    **storage_options: Any,
) -> pd.DataFrame:
    """The table. `duplicate_of` names the first file that holds the same program."""
    storage, root = fsspec.url_to_fs(url, **storage_options)
    if not storage.exists(root):
        raise FileNotFoundError(f"cannot read {url}: it does not exist")
    found = storage.find(root, withdirs=True, detail=True)
    paths = sorted(
        PurePosixPath(name) for name in found if not NOT_SEARCHED.search(name.removeprefix(root))
    )
    folders = [path for path in paths if found.get(str(path), {}).get("type") == "directory"]
    files = sorted(set(paths) - set(folders))

    names = [str(file) for file in files]
    rows = client.gather(client.map(check, names, storage=storage, target=target, pure=False))
    by_path: dict[PurePosixPath, list[Row]] = dict(zip(files, rows, strict=True))
    for module in empty_modules(files, folders):
        column = "errors" if require_neff else "warnings"
        by_path[module] = [{"path": str(module), "ok": not require_neff, column: "cache.no-neff"}]
    ordered = [each for path in sorted(by_path) for each in by_path[path]]
    if not any(rows):
        ordered.append({"path": root, "ok": False, "errors": "file.no-model"})

    table = pd.DataFrame(ordered, columns=COLUMNS).fillna({"errors": "", "warnings": ""})
    first = table.groupby("fingerprint")["path"].transform("first")
    return table.assign(duplicate_of=first.where(first != table["path"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="such as s3://bucket/cache, or a folder")
    parser.add_argument("--target", help="the hardware, such as trn2.48xlarge")
    parser.add_argument("--require-neff", action="store_true", help="fail a module with no NEFF")
    parser.add_argument("--scheduler", help="a Dask scheduler's address; by default a local one")
    parser.add_argument("--endpoint-url", help="for an S3 server that is not Amazon's")
    arguments = parser.parse_args()
    options = {"endpoint_url": arguments.endpoint_url} if arguments.endpoint_url else {}
    local = {} if arguments.scheduler else {"host": "127.0.0.1", "dashboard_address": None}
    try:
        with Client(arguments.scheduler, **local) as client:
            table = audit(
                client, arguments.url, arguments.target, arguments.require_neff, **options
            )
    except Exception as error:  # noqa: BLE001
        # Python would exit with 1, which says that a model is at fault.
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(table.to_csv(index=False), end="")
    return 2 if table["errors"].str.startswith(UNREADABLE).any() else int(not table["ok"].all())


if __name__ == "__main__":
    sys.exit(main())
