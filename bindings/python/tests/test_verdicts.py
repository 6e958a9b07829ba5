"""What fails with no argument given, and the arguments that change it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import npukit

EXAMPLES = Path(__file__).parents[3] / "examples"
SHAPES = EXAMPLES / "shapes/shapes_vela.tflite"
LOGITS = EXAMPLES / "softmax/logits.npy"


def softmax_with(tmp_path, *edits):
    """The example as a NEFF, once `old` has become `new` in each file that matches a pattern."""
    folder = shutil.copytree(EXAMPLES / "softmax", tmp_path / "softmax")
    for pattern, old, new in edits:
        for file in folder.glob(pattern):
            file.write_text(file.read_text().replace(old, new))
    return npukit.open(npukit.pack(folder, tmp_path / "softmax.neff"))


def codes(result):
    return [finding.code for finding in result.findings]


def test_a_race_fails_verify_and_both_ways_to_run(tmp_path):
    model = softmax_with(tmp_path, ("sg00/sp.bin.asm", "$S[11]>=1", ""))
    assert codes(model.verify()) == ["neff.race"]
    assert not model.verify() and not all(npukit.verify(tmp_path / "softmax.neff"))
    assert not npukit.run(model, LOGITS)
    with pytest.raises(npukit.ModelError) as refusal:
        npukit.Simulator(model).run(np.load(LOGITS))
    assert refusal.value.code == "neff.race"

    assert model.verify(load_only=True).not_checked == [
        "deadlock, races and out-of-bounds operands"
    ]
    verdict = model.verify(allow="neff.race")
    assert verdict.ok and verdict.findings[0].allowed and not verdict.proved
    assert npukit.run(model, LOGITS, allow=["neff.race"])
    (probabilities,) = npukit.Simulator(model, allow="neff.race").run(np.load(LOGITS))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)


def test_unwritten_memory_fails_the_simulator(tmp_path):
    model = softmax_with(tmp_path, ("sg00/dve.bin.asm", "0xc8 channels=8", "0xc8 channels=7"))
    with pytest.raises(npukit.ModelError, match="which nothing has written"):
        npukit.Simulator(model).run(np.load(LOGITS))


def test_what_is_not_proved_says_why(tmp_path):
    model = softmax_with(tmp_path, ("sg00/act.bin.asm", "$S[5]>=1", "$S[5]==1"))
    verdict = model.verify()
    assert verdict.ok and not verdict.proved and "wait mode" in verdict.not_proved
    assert not model.verify(prove=True) and not model.verify(deny="warnings")


def test_a_check_in_vain_and_an_unknown_name_are_wrong_usage(tmp_path):
    model = softmax_with(tmp_path)
    for arguments in [{"sram": 1}, {"target": "trn2.48xlarg"}, {"allow": "neff.rase"}]:
        with pytest.raises(npukit.UsageError):
            model.verify(**arguments)
    with pytest.raises(npukit.UsageError):
        npukit.run(model, LOGITS, reference=tmp_path)
    with pytest.raises(npukit.UsageError):
        npukit.pack(SHAPES, tmp_path / "m.npub", deny="warning")
    assert all(npukit.verify(model, SHAPES, sram=1 << 20))


def test_inputs_of_one_shape_go_by_name(tmp_path):
    variable = '{"type": "input", "var_id": 3, "size": 512, "dtype": "float32", "shape": [8, 16]}'
    second = f'"bias": {variable}, "SB": {{'
    model = softmax_with(tmp_path, ("sg00/def.json", '"SB": {', second))
    logits = np.load(LOGITS)
    simulator = npukit.Simulator(model)
    assert [each.name for each in simulator.inputs] == ["bias", "logits"]
    bias = np.zeros_like(logits)
    with pytest.raises(npukit.UsageError, match="look alike"):
        simulator.run(logits, bias)
    (probabilities,) = simulator.run(bias, logits=logits)
    np.testing.assert_allclose(probabilities, np.load(LOGITS.with_stem("probabilities")), 1e-5)
    assert len(simulator.run(*simulator.random_inputs(1))) == 1


def test_pixels_are_converted_and_floats_out_of_range_are_refused():
    stored = np.load(EXAMPLES / "shapes/images.npy")
    pixels = (stored.astype(int) + 128).astype(np.uint8)
    (scores,) = npukit.Simulator(SHAPES, pixels=True).run(pixels)
    np.testing.assert_array_equal(scores, np.load(EXAMPLES / "shapes/scores.npy"))
    run = npukit.run(SHAPES, pixels[0].tobytes(), pixels=True, expect=[scores[0].tobytes()])
    assert run.ok and run.inputs[0]["form"] == "pixels"

    with pytest.raises(npukit.ModelError, match="saturate"):
        npukit.Simulator(SHAPES).run(pixels.astype(np.float32))
    with pytest.warns(UserWarning, match="run.input-range"):
        npukit.Simulator(SHAPES, allow="run.input-range").run(pixels.astype(np.float32))


def test_rtol_and_atol_are_those_of_allclose(tmp_path):
    model = softmax_with(tmp_path)
    (found,) = npukit.Simulator(model).run(np.load(LOGITS))
    wanted = found.astype(np.float64) * 1.01 + 1e-4
    np.save(tmp_path / "wanted.npy", wanted)
    for rtol, atol, agrees in [(0.02, 2e-4, True), (0.02, 1e-5, False), (0.005, 2e-4, False)]:
        run = npukit.run(model, LOGITS, expect=[tmp_path / "wanted.npy"], rtol=rtol, atol=atol)
        assert run.ok == np.allclose(found, wanted, rtol, atol) == agrees
