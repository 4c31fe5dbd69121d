"""Seeded networks for the tests of splitting, and how to run several of them in one build."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.support import aotc
from tests.support.graph import Array, Tensor, side_by_side
from tests.support.network import Network
from tests.support.quantizer import Kind

Layers = Callable[[Network], Sequence[Tensor]]


@dataclass(frozen=True)
class Model:
    content: bytes
    inputs: list[Array]

    def run(self, *flags: str) -> list[Array]:
        return aotc.run(self.content, self.inputs, flags)

    def report(self, *flags: str) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.tflite")
            path.write_bytes(self.content)
            return aotc.compile_model(path, flags)


def build(kind: Kind, networks: Sequence[Layers], seed: int = 0) -> Model:
    graphs, inputs = [], []
    for index, layers in enumerate(networks):
        net = Network(f"net{index}", kind, runs=2, seed=seed, range_jitter=0.2)
        graphs.append(net.finish(*layers(net)))
        inputs += net.sample_inputs()
    return Model(side_by_side(graphs).serialize(), inputs)


def bottlenecks(net: Network) -> list[Tensor]:
    """Inverted residuals, a gate that needs a whole image, and a classifier with large weights."""
    x = net.conv(net.input((1, 75, 41, 3)), 16, (3, 3), stride=(2, 2), activation="RELU6")
    for stride, size in ((1, 3), (2, 5), (1, 3)):
        y = net.conv(x, 64, activation="RELU6")
        y = net.conv(
            net.depthwise(y, (size, size), stride=(stride, stride), activation="RELU6"), 16
        )
        x = net.binary("ADD", x, y) if stride == 1 else y
    gate = net.op("LOGISTIC", [net.conv(net.mean(x, [1, 2], keep_dims=True), 16)])
    features = net.mean(net.conv(net.binary("MUL", x, gate), 256), [1, 2])
    return [net.dense(features, 2048)]


def hourglass(net: Network) -> list[Tensor]:
    """Skip connections into concatenations, with dilation, pooling, resizing and padding."""
    fine = net.conv(net.input((1, 48, 24, 4)), 16, (3, 3), activation="RELU")
    middle = net.conv(net.pool("MAX", fine, (2, 2), stride=(2, 2)), 16, (3, 3), dilation=(2, 2))
    coarse = net.conv(net.pad(middle, [[0, 0], [1, 1], [0, 0], [0, 16]]), 16, (3, 3), stride=(2, 2))
    up = net.resize("BILINEAR", coarse, (24, 12))
    x = net.conv(net.concat([up, middle]), 16, (3, 3), activation="RELU")
    x = net.transposed_conv(x, (1, 48, 24, 16), (3, 3), stride=(2, 2))
    x = net.conv(net.concat([x, fine]), 8, (3, 3))
    return [net.transpose(x, [0, 3, 1, 2]), net.pool("AVERAGE", middle, (3, 3))]


def batched(net: Network) -> list[Tensor]:
    """Images that are cut into stripes one after another, with windows that reach their borders."""
    x = net.conv(net.input((5, 21, 14, 3)), 16, (3, 3), activation="RELU")
    y = net.depthwise(net.conv(x, 32), (5, 3), stride=(2, 1))
    y = net.conv(net.pool("MAX", y, (3, 3)), 16, (3, 3), dilation=(2, 1), padding="VALID")
    x = net.binary("ADD", x, net.conv(net.resize("BILINEAR", y, (21, 14)), 16, (3, 3)))
    up = net.transposed_conv(y, (5, 14, 24, 4), (3, 3), stride=(2, 2))
    return [net.mean(x, [1, 2]), net.pool("AVERAGE", up, (2, 2), stride=(2, 2))]


def assert_same(found: Sequence[Array], expected: Sequence[Array], kind: Kind) -> None:
    for index, (actual, wanted) in enumerate(zip(found, expected, strict=True)):
        tolerance = 0 if kind.quantized else 1e-4 * float(np.abs(wanted).max())
        np.testing.assert_allclose(
            actual, wanted, rtol=0, atol=tolerance, err_msg=f"output {index}"
        )
