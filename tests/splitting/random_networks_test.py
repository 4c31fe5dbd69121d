"""Random batches through random layers and output layouts, against the reference evaluator.

$AOTC_SEED draws others.
"""

import math
import os

import numpy as np
import pytest

from tests.splitting import networks
from tests.support.quantizer import Kind

SEED = int(os.environ.get("AOTC_SEED", "0"))
NETWORKS = 10


def pick(net, *choices):
    return choices[net.rng.integers(len(choices))]


def random_layer(net, x):
    size, stride = pick(net, (1, 1), (3, 3), (5, 2), (1, 3)), pick(net, (1, 1), (1, 1), (2, 2))
    batch, height, width, depth = x.shape
    doubled = (2 * height, 2 * width)
    kind = pick(net, "conv", "conv", "depthwise", "pool", "residual", "resize", "transposed")
    if kind == "depthwise":
        return net.depthwise(x, size, stride=stride)
    if kind == "pool":
        return net.pool(pick(net, "MAX", "AVERAGE"), x, pick(net, (3, 3), (7, 6)), stride=stride)
    if kind == "residual":
        return net.binary("ADD", x, net.conv(x, depth, size))
    if kind == "resize" and height * width < 200:
        enlarged = net.resize(pick(net, "BILINEAR", "NEAREST_NEIGHBOR"), x, doubled)
        skip = net.input((batch, *doubled, 3))
        return net.conv(pick(net, enlarged, net.concat([enlarged, skip])), pick(net, 5, 32))
    if kind == "transposed" and height * width < 200:
        return net.transposed_conv(x, (batch, *doubled, 8), (3, 3), stride=(2, 2))
    channels = pick(net, 6, 16, 24, 64, 128)
    return net.conv(x, channels, size, stride=stride, activation=pick(net, "NONE", "RELU"))


def random_layout(net, x):
    for _ in range(net.rng.integers(3)):
        if (block := pick(net, 2, 4, 32)) < x.shape[-1] and x.shape[-1] % block == 0:
            leading = x.shape[:-1] if len(x.shape) < 5 else (math.prod(x.shape[:-1]),)
            x = net.reshape(x, (*leading, x.shape[-1] // block, block))
        moved = len(x.shape) - pick(net, 0, 1)
        x = net.transpose(x, [*map(int, net.rng.permutation(moved)), *range(moved, len(x.shape))])
    if x.quantization:
        x = pick(net, lambda: x, lambda: net.cast(x), lambda: net.cast(x, np.float32))()
    return pick(net, lambda: x, lambda: net.reshape(x, (x.shape[0], -1)))()


def random_network(net):
    shape = (pick(net, 1, 1, 2, 17), pick(net, 3, 7, 12), pick(net, 4, 8, 29), pick(net, 3, 16, 40))
    x = net.input(shape)
    for _ in range(pick(net, 1, 2, 4)):
        x = random_layer(net, x)
    return [random_layout(net, x)]


@pytest.mark.parametrize(
    ("salt", "kind", "flags"),
    [
        (0, Kind.INT8_PER_CHANNEL, "--threads 3"),
        (1, Kind.INT8_PER_CHANNEL, "--target x86-64 --optimize ram"),
        (2, Kind.FP32, ""),
    ],
)
def test_random_networks(salt, kind, flags):
    model = networks.build(kind, [random_network] * NETWORKS, 10 * SEED + salt)
    networks.assert_same(model.run(*flags.split()), model.run("--reference"), kind)
