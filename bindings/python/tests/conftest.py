import os
from pathlib import Path

import pytest

import npukit

ROOT = Path(__file__).parents[3]


@pytest.fixture
def examples():
    return ROOT / "examples"


@pytest.fixture
def corpus():
    if "NPUKIT_CORPUS" not in os.environ:
        pytest.skip("corpus test skipped: NPUKIT_CORPUS is not set")
    return Path(os.environ["NPUKIT_CORPUS"]).resolve()


@pytest.fixture
def neff(examples, tmp_path):
    return Path(npukit.pack(examples / "allreduce", tmp_path / "allreduce.neff"))


@pytest.fixture
def blob(examples, tmp_path):
    return Path(npukit.pack(examples / "shapes/shapes_vela.tflite", tmp_path / "shapes.npub"))
