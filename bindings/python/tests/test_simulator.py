import _thread
import threading
import time

import numpy as np
import pytest

import npukit


@pytest.fixture
def images(examples):
    return np.load(examples / "shapes/images.npy")


def test_a_batch_gives_the_reference_scores_in_any_layout(examples, blob, images):
    simulator = npukit.Simulator(npukit.open(blob))
    expected = np.load(examples / "shapes/scores.npy")
    image = simulator.inputs[0]
    real = (images.astype(np.float64) - image.zero_point) * image.scale
    for batch in images, np.asfortranarray(images), real, real.astype(">f4"):
        assert np.array_equal(simulator.run(batch)[0], expected)
    simulator.reset()
    assert np.array_equal(simulator.run(images[3], dequantize=True)[0], expected[3] / 256 + 0.5)
    assert repr(simulator) == "<npukit.Simulator int8[1, 16, 16, 1] -> int8[1, 4]>"


def test_wrong_input_is_refused(blob, neff, images):
    for inputs in [], [images, images], [images[:, :, 1:]], [np.array(["text"])]:
        with pytest.raises(npukit.Error):
            npukit.Simulator(blob).run(*inputs)
    with pytest.raises(npukit.ModelError, match="Ethos-U"):
        npukit.Simulator(neff)


def test_a_plain_model_is_compiled_without_vela_on_the_path(examples, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    plain = examples / "shapes/shapes.tflite"
    written = npukit.pack(plain, tmp_path / "small.npub", target="ethos-u55-64")
    assert npukit.open(written).target == "ethos-u55-64"


def test_ctrl_c_stops_a_read_that_would_never_end():
    started = threading.Event()

    class Endless:
        def read(self, size):
            started.set()
            time.sleep(0.001)
            return bytes(size)

    # This thread gets to run only if the call lets go of the GIL.
    threading.Thread(target=lambda: started.wait() and _thread.interrupt_main()).start()
    with pytest.raises(KeyboardInterrupt):
        npukit.open(Endless())
