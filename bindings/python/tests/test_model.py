import io
import json
import pickle
import shutil
import zipfile

import ml_dtypes
import numpy as np
import pytest

import npukit


def test_a_path_bytes_and_a_file_object_give_the_same_model(neff):
    with neff.open("rb") as file:
        models = [npukit.open(source) for source in (neff, str(neff), neff.read_bytes(), file)]
    assert len({model.fingerprint for model in models}) == 1
    for model in models:
        assert model.format == "neff"
        assert model.verify().ok
        assert "PSEUDO_DMA_TRIGGER" in model.disassemble()
        assert model.report().lower().startswith("<!doctype html>")


def test_a_blob_is_described_and_judged(blob):
    model = npukit.open(blob)
    assert (model.format, model.target) == ("npu1", "ethos-u55-256")
    assert [(each.name, each.dtype, each.shape) for each in model.inputs] == [
        ("image", "int8", (1, 16, 16, 1))
    ]
    assert model.outputs[0].scale == 1 / 256
    assert "ethos-u55-256" in repr(model)
    assert model.verify(target="ra8p1", sram=3712)
    assert not model.verify(sram=3711)
    assert not model.verify(target="ethos-u55-128")
    assert len(model.disassemble(operations=True)) < len(model.disassemble())


def test_results_pickle_and_turn_into_plain_dicts(neff, blob):
    model = npukit.open(neff)
    verdict = model.verify(target="ethos-u55-256")
    assert "neff.target-mismatch" in [finding.code for finding in verdict.findings]
    for result in verdict, model.inputs[0], npukit.diff(blob, blob):
        assert pickle.loads(pickle.dumps(result)) == result
        assert json.loads(json.dumps(result.to_dict())).keys() == result.to_dict().keys()
    pickled = pickle.dumps(model)
    neff.unlink()
    assert pickle.loads(pickled).verify(target="ethos-u55-256") == verdict


def test_errors_are_one_family_with_a_code(neff, tmp_path):
    for call, kind, code in [
        (lambda: npukit.open(b"ERROR"), npukit.ModelError, "file.failed-compile"),
        (lambda: npukit.open(neff.read_bytes()[:1500]), npukit.ModelError, "neff.truncated"),
        (lambda: npukit.open(neff, limits={"members": 2}), npukit.ModelError, "limit.members"),
        (
            lambda: npukit.open(neff, limits={"neff_memory": 100}),
            npukit.ModelError,
            "limit.neff-memory",
        ),
        (lambda: npukit.open(tmp_path / "absent"), npukit.FileError, "io"),
        (lambda: npukit.open(io.StringIO("text")), npukit.UsageError, "usage"),
        (lambda: npukit.open(tmp_path), npukit.UsageError, "usage"),
        (lambda: npukit.open(neff).verify(target="abacus"), npukit.UsageError, "usage"),
    ]:
        with pytest.raises(npukit.Error) as raised:
            call()
        copy = pickle.loads(pickle.dumps(raised.value))
        assert (type(copy), copy.code, str(copy)) == (kind, code, str(raised.value))


def test_a_failing_file_object_is_the_cause():
    class Failing:
        def read(self, size):
            raise TimeoutError("too slow")

    with pytest.raises(npukit.FileError, match="too slow") as raised:
        npukit.open(Failing())
    assert isinstance(raised.value.__cause__, TimeoutError)


def test_scan_looks_inside_files_and_goes_on_past_damage(neff, blob, tmp_path):
    (tmp_path / "cut.neff").write_bytes(neff.read_bytes()[:1500])
    (tmp_path / "notes.txt").write_text("not a model")
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("model/data.pkl", b"\x80\x02" + neff.read_bytes() * 2)
    models = {model.path.removeprefix(f"{tmp_path}/"): model for model in npukit.scan(tmp_path)}
    assert {path: model.verify().ok for path, model in models.items()} == {
        "allreduce.neff": True,
        "cut.neff": False,
        "model.pt!model/data.pkl#0": True,
        "model.pt!model/data.pkl#1": True,
        "shapes.npub": True,
    }
    assert "neff.truncated" in repr(models["cut.neff"])
    with pytest.raises(npukit.ModelError):
        models["cut.neff"].disassemble()
    with pytest.raises(npukit.UsageError, match="scan"):
        npukit.open(tmp_path / "model.pt")


def test_members_constants_diff_and_strip(examples, neff, tmp_path):
    folder = shutil.copytree(examples / "allreduce", tmp_path / "folder")
    weights = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.save(folder / "sg00/weights.npy", weights)
    definition = json.loads((folder / "sg00/def.json").read_text())
    definition["var"]["weights"] = {
        "type": "file",
        "file_name": "weights.npy",
        "size": weights.nbytes,
        "var_id": len(definition["var"]),
    }
    (folder / "sg00/def.json").write_text(json.dumps(definition))

    model = npukit.open(npukit.pack(folder, tmp_path / "weights.neff"))
    assert json.loads(model.members["sg00/def.json"]) == definition
    assert model.constants["weights"].dtype == np.float32
    assert np.array_equal(model.constants["weights"], weights)
    difference = npukit.diff(neff, model)
    assert not difference.equal
    assert any("weights" in change.subject for change in difference.changes)
    assert npukit.diff(model, npukit.strip(model, tmp_path / "small.neff", compress=False)).equal


def test_bfloat16_is_named_and_an_unknown_type_stays_opaque():
    from npukit._arrays import to_array

    assert to_array("bfloat16", [1], b"\x80\x3f") == np.ones(1, ml_dtypes.bfloat16)
    assert to_array("float32r", [2], bytes(8)).dtype == np.dtype("V4")


def test_a_notebook_gets_a_name_as_text(neff):
    file = io.BytesIO(neff.read_bytes())
    file.name = "<script>.neff"
    page = npukit.open(file)._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_a_wrapper_is_never_replaced_by_what_is_in_it(neff, tmp_path):
    wrapper = tmp_path / "model.pt"
    with zipfile.ZipFile(wrapper, "w") as archive:
        archive.write(neff, "model.neff")
    before = wrapper.read_bytes()
    with wrapper.open("rb") as file:
        for source in wrapper, npukit.open(wrapper), file:
            with pytest.raises(npukit.UsageError, match="would replace"):
                npukit.export_weights(source, wrapper)
    with pytest.raises(npukit.UsageError, match="would replace"):
        npukit.strip(npukit.open(wrapper), wrapper)
    assert wrapper.read_bytes() == before


def test_a_scan_misses_nothing_and_invents_nothing(neff, tmp_path):
    (tmp_path / "._allreduce.neff").write_bytes(b"\x00\x05\x16\x07" + bytes(60))
    (tmp_path / "model.tflite").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert [model.verify().ok for model in npukit.scan(tmp_path)] == [True, False]
    (tmp_path / "lost.neff").symlink_to("gone")
    with pytest.raises(npukit.FileError, match="lost"):
        list(npukit.scan(tmp_path))


def test_a_damaged_blob_is_described_with_its_damage(blob):
    damaged = bytearray(blob.read_bytes())
    damaged[-1] ^= 1
    model, sound = npukit.open(damaged), npukit.open(blob)
    assert (model.inputs, model.fingerprint) == (sound.inputs, None)
    assert [finding.code for finding in model.findings] == ["npu1.checksum"]
    assert not model.verify().ok
    with pytest.warns(UserWarning, match="npu1.checksum"):
        assert model.disassemble() == sound.disassemble()
    with pytest.raises(npukit.ModelError):
        npukit.Simulator(model)


def test_an_argument_for_another_format_is_remarked_on(blob, neff):
    verdict = npukit.open(neff).verify(allow_cpu=True)
    assert verdict.ok
    assert [finding.code for finding in verdict.findings] == ["option.unused"]
    with pytest.warns(UserWarning, match="option.unused"):
        npukit.open(blob).disassemble(engine="pe")
