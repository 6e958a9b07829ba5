import pickle

import numpy as np
import pytest

import npukit


@pytest.fixture
def models(examples):
    return examples.parent / "crates/npukit-cli/tests/models"


def test_a_program_runs_in_pytorchs_types(models):
    first, second = np.array([[[0.25, 0.75, -1, 100]], [[3, 3, 3, 3]]], np.float32)
    with pytest.warns(UserWarning, match="25% of the values saturate"):
        (difference,) = npukit.Simulator(models / "subtract.pte").run(first, second)
    assert difference.dtype == np.float32
    assert difference.tolist() == [[3, 2, 4, -60.5]]
    assert npukit.run(models / "subtract.bpte").cases_checked == 2


@pytest.mark.parametrize("name", ["subtract.pte", "dense.pte", "between.pte#delegate1"])
def test_a_model_keeps_what_lies_around_it(models, name):
    model = npukit.open(models / name)
    for same in (model, pickle.loads(pickle.dumps(model))):
        assert same.verify().ok
        assert same.fingerprint == model.fingerprint
        assert npukit.diff(same, models / name)


def test_firmware_gives_each_model_and_its_path_opens(models, blob, tmp_path):
    files = [blob.read_bytes(), (models / "subtract.pte").read_bytes()]
    image = tmp_path / "flash.bin"
    image.write_bytes(bytes(16) + b"".join(file.ljust(8192, b"\xff") for file in files))
    found = list(npukit.scan(image))
    assert [model.format for model in found] == ["npu1", "pte"]
    assert [npukit.open(model.path).fingerprint for model in found] == [
        npukit.open(file).fingerprint for file in files
    ]
    written = npukit.extract(image, tmp_path / "out")
    assert [(tmp_path / each).read_bytes() for each in written] == files


def test_a_header_and_a_hex_file_say_where_the_model_is(blob, tmp_path):
    header = npukit.open(npukit.pack(blob, tmp_path / "kws.h"))
    records = npukit.open(npukit.pack(blob, tmp_path / "kws.hex", address=0x9000_0000))
    assert (header.symbol, records.address) == ("kws_data", 0x9000_0000)
    assert header.fingerprint == records.fingerprint == npukit.open(blob).fingerprint


def test_a_boards_log_is_explained(models):
    model = npukit.open(models / "two_parts_vela.tflite")
    fault = model.fault(0x8806, 340, step=2)
    assert (fault.causes[0]["kind"], fault.port, fault.channel) == ("bus", "AXI1", "output write")
    assert [place["step"] for place in fault.places] == [2]
    with pytest.raises(npukit.UsageError):
        model.fault(-1, 0)
