"""Audits a Neuron compile cache by URL on Dask: one table of verdicts, compilers and duplicates.

Needs `pip install 'dask[distributed]' pandas s3fs`. Credentials come from where fsspec looks for
them, on each worker.
"""

import argparse
from typing import Any

import fsspec
import pandas as pd
from dask.distributed import Client

import npukit

SUFFIXES = (".neff", ".npub", ".pt", ".pth", "saved_model.pb", ".tar.gz")
COLUMNS = ["path", "ok", "errors", "target", "compiler", "fingerprint"]


def check(
    path: str, storage: fsspec.AbstractFileSystem, target: str | None
) -> list[dict[str, Any]]:
    """A row for each model in one file. It runs on a worker, and only the rows come back."""
    try:
        with storage.open(path, "rb") as file:
            return [row(model, model.verify(target=target)) for model in npukit.scan(file)]
    except OSError as error:
        return [{"path": path, "ok": False, "errors": f"unreadable: {error}"}]


def row(model: npukit.Model, verdict: npukit.Verdict) -> dict[str, Any]:
    codes = sorted({finding.code for finding in verdict.findings if finding.severity == "error"})
    facts = [model.target, model.compiler, model.fingerprint]
    return dict(zip(COLUMNS, [model.path, verdict.ok, " ".join(codes), *facts], strict=True))


def audit(
    client: Client, url: str, target: str | None = None, **storage_options: Any
) -> pd.DataFrame:
    """The table. `duplicate_of` names the first file that holds the same program."""
    storage, root = fsspec.url_to_fs(url, **storage_options)
    paths = [path for path in storage.find(root) if path.endswith(SUFFIXES)]
    files = client.gather(client.map(check, paths, storage=storage, target=target, pure=False))
    table = pd.DataFrame([each for rows in files for each in rows], columns=COLUMNS)
    first = table.groupby("fingerprint")["path"].transform("first")
    return table.assign(duplicate_of=first.where(first != table["path"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="such as s3://bucket/cache, or a folder")
    parser.add_argument("--target", help="the hardware, such as trn2")
    parser.add_argument("--scheduler", help="a Dask scheduler's address; by default a local one")
    parser.add_argument("--endpoint-url", help="for an S3 server that is not Amazon's")
    arguments = parser.parse_args()
    options = {"endpoint_url": arguments.endpoint_url} if arguments.endpoint_url else {}
    local = {} if arguments.scheduler else {"host": "127.0.0.1", "dashboard_address": None}
    with Client(arguments.scheduler, **local) as client:
        print(audit(client, arguments.url, arguments.target, **options).to_csv(index=False), end="")


if __name__ == "__main__":
    main()
