"""Writes the benchmark's detector: a network shaped like YOLOv8n, with random weights."""

import math
import sys
from pathlib import Path

import numpy as np
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

from tflite_builder import Builder

INPUT = [1, 256, 480, 3]
# Every feature map has these, so that joining two needs no rescaling.
SCALE, ZERO_POINT = 1 / 16, -20
BOX_CHANNELS, CLASSES = 64, 80


class Detector:
    def __init__(self) -> None:
        self.builder, self.random = Builder("detector"), np.random.default_rng(1)

    def map(self, shape: list[int], scale: float = SCALE, zero_point: int = ZERO_POINT) -> int:
        name = f"map{len(self.builder.graph.tensors)}"
        return self.builder.tensor(name, "int8", shape, scale, zero_point)

    def shape(self, tensor: int) -> list[int]:
        return list(self.builder.graph.tensors[tensor].shape)

    def linear(self, source: int, depth: int, size: int = 1, stride: int = 1) -> int:
        _, height, width, inputs = self.shape(source)
        weights = self.random.normal(0, 30, [depth, size, size, inputs]).clip(-127, 127)
        scales = self.random.uniform(1.2, 1.6, depth) / (30 * math.sqrt(size * size * inputs))
        bias = self.random.normal(0, 0.3, depth) / (scales * SCALE)
        constants = [
            self.builder.constant(f"weights{source}", weights.astype(np.int8), scales),
            self.builder.constant(f"bias{source}", bias.astype(np.int32), scales * SCALE),
        ]
        return self.builder.operator(
            "CONV_2D",
            [source, *constants],
            self.map([1, height // stride, width // stride, depth]),
            "Conv2DOptions",
            padding=schema.Padding.SAME,
            strideH=stride,
            strideW=stride,
        )

    def layer(self, source: int, depth: int, size: int = 1, stride: int = 1) -> int:
        """A convolution and SiLU."""
        sums = self.linear(source, depth, size, stride)
        gate = self.builder.operator("LOGISTIC", [sums], self.map(self.shape(sums), 1 / 256, -128))
        return self.builder.operator("MUL", [sums, gate], self.map(self.shape(sums)), "MulOptions")

    def join(self, *parts: int) -> int:
        shape = [*self.shape(parts[0])[:3], sum(self.shape(part)[3] for part in parts)]
        options = "ConcatenationOptions"
        return self.builder.operator("CONCATENATION", parts, self.map(shape), options, axis=3)

    def stage(self, source: int, depth: int, blocks: int = 1, residual: bool = False) -> int:
        parts = [self.layer(source, depth // 2) for _ in range(2)]
        for _ in range(blocks):
            block = self.layer(self.layer(parts[-1], depth // 2, 3), depth // 2, 3)
            if residual:
                total = self.map(self.shape(block))
                block = self.builder.operator("ADD", [parts[-1], block], total, "AddOptions")
            parts.append(block)
        return self.layer(self.join(*parts), depth)

    def pyramid(self, source: int) -> int:
        parts = [self.layer(source, self.shape(source)[3] // 2)]
        window = {"filterHeight": 5, "filterWidth": 5, "strideH": 1, "strideW": 1}
        for _ in range(3):
            pooled = self.map(self.shape(parts[0]))
            self.builder.operator("MAX_POOL_2D", parts[-1:], pooled, "Pool2DOptions", **window)
            parts.append(pooled)
        return self.layer(self.join(*parts), self.shape(source)[3])

    def doubled(self, source: int) -> int:
        _, height, width, depth = self.shape(source)
        size = self.builder.constant(f"size{source}", np.array([2 * height, 2 * width], np.int32))
        return self.builder.operator(
            "RESIZE_NEAREST_NEIGHBOR",
            [source, size],
            self.map([1, 2 * height, 2 * width, depth]),
            "ResizeNearestNeighborOptions",
        )

    def head(self, source: int, depth: int) -> int:
        return self.linear(self.layer(self.layer(source, depth, 3), depth, 3), depth)

    def build(self) -> bytes:
        image = self.map(INPUT)
        levels = [self.layer(image, 16, 3, 2)]
        for depth, blocks in [(32, 1), (64, 2), (128, 2), (256, 1)]:
            levels.append(self.stage(self.layer(levels[-1], depth, 3, 2), depth, blocks, True))
        coarse = self.pyramid(levels[4])
        middle = self.stage(self.join(self.doubled(coarse), levels[3]), 128)
        fine = self.stage(self.join(self.doubled(middle), levels[2]), 64)
        middle = self.stage(self.join(self.layer(fine, 64, 3, 2), middle), 128)
        coarse = self.stage(self.join(self.layer(middle, 128, 3, 2), coarse), 256)
        heads = [
            self.join(self.head(level, BOX_CHANNELS), self.head(level, CLASSES))
            for level in (fine, middle, coarse)
        ]
        return self.builder.finish([image], heads)


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(Detector().build())
