"""Trains the example: a network that tells four shapes apart in a noisy 16x16 image.

    pip install -r tools/requirements.txt
    PYTHONPATH=tools python examples/shapes/make_model.py

It writes the int8 model, Vela's output for it, and test images with their labels and with the
scores that TensorFlow Lite Micro gives them. Each label is the shape that the script drew.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tflite_micro import runtime

from tflite_builder import Array, Builder

HERE = Path(__file__).parent
SIZE = 16
CLASSES = ["ring", "square", "plus", "cross"]
VALID_PADDING, RELU = 1, 1
random = np.random.default_rng(0)


def draw(count: int) -> tuple[Array, Array]:
    """Images with values from 0 to 1, and their labels."""
    labels = random.integers(len(CLASSES), size=count)
    centre = random.uniform(5.5, 9.5, (2, count, 1, 1))
    radius = random.uniform(3, 5.5, (count, 1, 1))
    y, x = np.abs(np.indices((SIZE, SIZE))[:, None] - centre)
    beyond = np.maximum(x, y) - radius
    distances = [
        np.abs(np.hypot(x, y) - radius),
        np.abs(beyond),
        np.maximum(np.minimum(x, y), beyond),
        np.maximum(np.abs(x - y) / np.sqrt(2), beyond),
    ]
    ink = np.clip(1.2 - np.choose(labels[:, None, None], distances), 0, 1)
    return np.clip(ink + random.normal(0, 0.25, ink.shape), 0, 1)[..., None], labels


def patches(images: Array, stride: int) -> Array:
    """Each 3x3 window as one vector, in the order of TensorFlow Lite's filters."""
    windows = sliding_window_view(images, (3, 3), (1, 2))[:, ::stride, ::stride]
    return windows.transpose(0, 1, 2, 4, 5, 3).reshape(*windows.shape[:3], -1)


def forward(parameters: list[Array], images: Array) -> list[Array]:
    """The output of each layer: two convolutions, a global max pool and a dense layer."""
    w1, b1, w2, b2, w3, b3 = parameters
    first = np.maximum(patches(images, 1) @ w1.T + b1, 0)
    second = np.maximum(patches(first, 2) @ w2.T + b2, 0)
    pooled = second.max((1, 2))
    return [first, second, pooled, pooled @ w3.T + b3]


def gradients(parameters: list[Array], images: Array, labels: Array) -> list[Array]:
    """Of the cross-entropy, in the order of the parameters."""
    first, second, pooled, logits = forward(parameters, images)
    scores = np.exp(logits - logits.max(1, keepdims=True))
    d3 = (scores / scores.sum(1, keepdims=True) - np.eye(len(CLASSES))[labels]) / len(labels)
    d2 = (d3 @ parameters[4])[:, None, None] * ((second == pooled[:, None, None]) & (second > 0))
    spread = (d2 @ parameters[2]).reshape(*d2.shape[:3], 3, 3, -1)
    d1 = np.zeros_like(first)
    for y, x in np.ndindex(3, 3):
        d1[:, y : y + 11 : 2, x : x + 11 : 2] += spread[:, :, :, y, x]
    d1 *= first > 0
    result = []
    for delta, source in [(d1, patches(images, 1)), (d2, patches(first, 2)), (d3, pooled)]:
        rows = delta.reshape(-1, delta.shape[-1])
        result += [rows.T @ source.reshape(len(rows), -1), rows.sum(0)]
    return result


def train() -> list[Array]:
    """RMSprop on fresh images."""
    parameters = []
    for shape in [(8, 9), (16, 72), (len(CLASSES), 16)]:
        parameters += [random.normal(0, np.sqrt(2 / shape[1]), shape), np.zeros(shape[0])]
    squares = [np.ones_like(parameter) * 1e-3 for parameter in parameters]
    for rate in np.linspace(5e-3, 1e-4, 2000):
        steps = gradients(parameters, *draw(64))
        for parameter, square, step in zip(parameters, squares, steps, strict=True):
            square += 0.01 * (step**2 - square)
            parameter -= rate * step / (np.sqrt(square) + 1e-8)
    return parameters


def quantise(parameters: list[Array]) -> bytes:
    """The int8 model, with activation ranges taken from 512 images."""
    first, second, _, logits = forward(parameters, draw(512)[0])
    scales = [1 / 255, first.max() / 255, second.max() / 255, np.abs(logits).max() / 127]
    model = Builder("npukit example: ring, square, plus or cross")

    def weights(layer: int, shape: list[int]) -> list[int]:
        values, bias = parameters[2 * layer : 2 * layer + 2]
        scale = np.abs(values).max() / 127
        stored = np.round(values / scale).astype(np.int8).reshape(shape)
        bias_scale = scale * scales[layer]
        stored_bias = np.round(bias / bias_scale).astype(np.int32)
        return [
            model.constant(f"weights{layer}", stored, scale),
            model.constant(f"bias{layer}", stored_bias, bias_scale),
        ]

    x = image = model.tensor("image", "int8", [1, SIZE, SIZE, 1], scales[0], -128)
    for layer, (size, depth, source_depth) in enumerate([(14, 8, 1), (6, 16, 8)]):
        x = model.operator(
            "CONV_2D",
            [x, *weights(layer, [depth, 3, 3, source_depth])],
            model.tensor(f"conv{layer}", "int8", [1, size, size, depth], scales[layer + 1], -128),
            "Conv2DOptions",
            padding=VALID_PADDING,
            strideW=layer + 1,
            strideH=layer + 1,
            fusedActivationFunction=RELU,
        )
    pooled = model.tensor("pool", "int8", [1, 1, 1, 16], scales[2], -128)
    window = {"filterWidth": 6, "filterHeight": 6, "strideW": 1, "strideH": 1}
    model.operator("MAX_POOL_2D", [x], pooled, "Pool2DOptions", padding=VALID_PADDING, **window)
    dense = model.tensor("logits", "int8", [1, len(CLASSES)], scales[3])
    operands = [pooled, *weights(2, [len(CLASSES), 16])]
    model.operator("FULLY_CONNECTED", operands, dense, "FullyConnectedOptions")
    scores = model.tensor("scores", "int8", [1, len(CLASSES)], 1 / 256, -128)
    model.operator("SOFTMAX", [dense], scores, "SoftmaxOptions", beta=1.0)
    return model.finish([image], [scores])


def main() -> None:
    model = quantise(train())
    (HERE / "shapes.tflite").write_bytes(model)
    with tempfile.TemporaryDirectory() as folder:
        target = ["--accelerator-config", "ethos-u55-256", "--output-dir", folder]
        subprocess.run(["vela", HERE / "shapes.tflite", *target], check=True, capture_output=True)
        shutil.copy(Path(folder, "shapes_vela.tflite"), HERE)

    pixels, labels = draw(100)
    images = (np.round(pixels * 255) - 128).astype(np.int8)[:, None]
    interpreter = runtime.Interpreter.from_bytes(model)
    scores = []
    for image in images:
        interpreter.set_input(image, 0)
        interpreter.invoke()
        scores.append(interpreter.get_output(0).copy())
    np.save(HERE / "images.npy", images)
    np.save(HERE / "labels.npy", labels.astype(np.uint8))
    np.save(HERE / "scores.npy", np.array(scores))
    print("accuracy:", np.mean(np.array(scores).argmax(-1).ravel() == labels))


if __name__ == "__main__":
    main()
