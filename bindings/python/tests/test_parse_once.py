"""A Model holds its parse, and folders go through the same code as on the command line."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import npukit

COUNTERS = Path("/proc/self/io")


def bytes_read():
    return int(COUNTERS.read_text().split()[1])


@pytest.mark.skipif(not COUNTERS.exists(), reason="the system does not count what a process reads")
def test_six_questions_read_a_neff_twice(examples, tmp_path):
    folder = tmp_path / "softmax"
    npukit.unpack(npukit.pack(examples / "softmax", tmp_path / "small.neff"), folder)
    # Noise, so that the file dwarfs whatever else the process reads.
    header = folder / "neff-header.json"
    header.write_text(header.read_text().replace('"members": [', '"members": ["noise.bin",'))
    (folder / "noise.bin").write_bytes(np.random.default_rng(0).bytes(8 << 20))
    path = Path(npukit.pack(folder, tmp_path / "large.neff"))
    assert path.stat().st_size > 8 << 20

    before = bytes_read()
    model = npukit.open(path)
    assert model.verify()
    model.profile()
    model.statistics()
    model.report()
    npukit.Simulator(model)
    assert round((bytes_read() - before) / path.stat().st_size) == 2


def test_a_model_follows_its_file(neff):
    model = npukit.open(neff)
    assert model.verify()
    neff.write_bytes(neff.read_bytes()[:-100])
    assert not model.verify()


def test_the_runtimes_legacy_setting_is_heeded(examples, tmp_path, monkeypatch):
    folder = shutil.copytree(examples / "softmax", tmp_path / "softmax")
    kelf = next(folder.glob("kelf*.json"))
    kelf.write_text(kelf.read_text().replace('"*"', '"cayman"'))
    neff = npukit.pack(folder, tmp_path / "cayman.neff")
    assert not npukit.verify(neff, target="trn1")[0]
    monkeypatch.setenv("NEURON_RT_ALLOW_LEGACY_NEFF", "1")
    assert npukit.verify(neff, target="trn1")[0]
    assert npukit.open(neff).verify(target="trn1")


def test_size_names_the_first_of_its_duplicates(neff, tmp_path):
    shutil.copy(neff, tmp_path / "copy.neff")
    assert [each.duplicate_of for each in npukit.size(tmp_path).models] == [None, str(neff)]


def test_a_damaged_model_is_judged_by_the_policy():
    (model,) = npukit.scan(b"ERROR")
    assert not model.verify()
    assert model.verify(allow=["file.failed-compile"])
