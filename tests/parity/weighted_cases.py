"""Convolutions and dense layers."""

from typing import Any

import numpy as np

from tests.parity.case import (
    ALL_KINDS,
    EIGHT_BIT,
    FUSED_ACTIVATIONS,
    MAIN_KINDS,
    Cases,
    between,
    channel_count,
    image_shape,
    pick,
)
from tests.support.graph import Tensor, options
from tests.support.network import Network, Pair
from tests.support.quantizer import Kind

CASES = Cases()

_FLOAT_AND_INT8 = (Kind.FP32, Kind.INT8_PER_CHANNEL)

# Filter size, stride and dilation.
_COMMON_WINDOWS = [((1, 1), (1, 1), (1, 1)), ((3, 3), (1, 1), (1, 1)), ((3, 3), (2, 2), (1, 1))]
_RARE_WINDOWS = [
    ((1, 1), (2, 2), (1, 1)),
    ((2, 2), (3, 4), (1, 1)),
    ((5, 5), (1, 1), (1, 1)),
    ((7, 7), (2, 2), (1, 1)),
    ((1, 7), (1, 1), (1, 1)),
    ((10, 4), (2, 1), (1, 1)),
    ((3, 3), (1, 1), (2, 2)),
    ((2, 3), (2, 3), (3, 2)),
]


def _windowed_input(
    net: Network, size: Pair, stride: Pair, dilation: Pair, channels: int = 0
) -> tuple[Tensor, dict[str, Any]]:
    padding = pick(net, ["SAME", "SAME", "VALID"])
    span = [(taps - 1) * gap + 1 for taps, gap in zip(size, dilation, strict=True)]
    x = net.input(image_shape(net, span if padding == "VALID" else (2, 2), channels))
    activation = pick(net, FUSED_ACTIVATIONS)
    return x, {"stride": stride, "dilation": dilation, "padding": padding, "activation": activation}


@CASES.add(ALL_KINDS, _COMMON_WINDOWS)
@CASES.add(MAIN_KINDS, _RARE_WINDOWS)
def conv(net: Network, size: Pair, stride: Pair, dilation: Pair) -> Tensor:
    x, window = _windowed_input(net, size, stride, dilation)
    return net.conv(x, channel_count(net), size, **window)


@CASES.add(ALL_KINDS, _COMMON_WINDOWS)
@CASES.add(MAIN_KINDS, _RARE_WINDOWS)
def depthwise(net: Network, size: Pair, stride: Pair, dilation: Pair) -> Tensor:
    x, window = _windowed_input(net, size, stride, dilation)
    return net.depthwise(x, size, **window)


@CASES.add(MAIN_KINDS, [(1, 9, 2, "RELU"), (3, 32, 2, "RELU6"), (150, 1, 1, "NONE")])
@CASES.add(MAIN_KINDS, [(33, 47, 1, "RELU_N1_TO_1")])
def conv_3x3(net: Network, depth: int, channels: int, stride: int, activation: str) -> Tensor:
    x = net.input((1, 21, 19, depth))
    return net.conv(x, channels, (3, 3), stride=(stride, stride), activation=activation)


@CASES.add(ALL_KINDS, [(2, 5, 3, 3)])
@CASES.add(MAIN_KINDS, [(4, 17, 18, 1), (6, 1, 2, 3)])
def grouped_conv(net: Network, groups: int, depth: int, channels: int, size: int) -> Tensor:
    stride = (between(net, 1, 2), between(net, 1, 2))
    x, window = _windowed_input(net, (size, size), stride, (1, 1), groups * depth)
    return net.conv(x, groups * channels, (size, size), groups=groups, **window)


@CASES.add(ALL_KINDS, [(5, 3)])
@CASES.add(MAIN_KINDS, [(1, 8), (19, 2)])
def depthwise_multiplier(net: Network, channels: int, multiplier: int) -> Tensor:
    size = (between(net, 2, 5), between(net, 2, 5))
    x, window = _windowed_input(net, size, (between(net, 1, 2),) * 2, (1, 1), channels)
    return net.depthwise(x, size, multiplier=multiplier, **window)


@CASES.add(_FLOAT_AND_INT8, range(1, 11))
def transposed_conv_doubling(net: Network, size: int) -> Tensor:
    x = net.input((1, 50, 54, 3))
    return net.transposed_conv(x, (1, 100, 108, 8), (size, size), stride=(2, 2), bias=size % 2 == 0)


# Input and output height and width, filter size, stride and padding.
@CASES.add(ALL_KINDS, [((4, 5), (12, 15), (2, 2), (3, 3), "VALID")])
@CASES.add(
    MAIN_KINDS,
    [
        ((4, 4), (7, 7), (3, 3), (2, 2), "SAME"),
        ((4, 4), (8, 8), (3, 3), (2, 2), "SAME"),
        ((5, 4), (15, 8), (7, 5), (3, 2), "SAME"),  # The padding is no multiple of the stride.
        ((3, 6), (8, 8), (4, 3), (2, 1), "VALID"),
    ],
)
def transposed_conv(
    net: Network, source: Pair, target: Pair, size: Pair, stride: Pair, padding: str
) -> Tensor:
    batch = between(net, 1, 2)
    x = net.input((batch, *source, pick(net, [3, channel_count(net)])))
    shape = (batch, *target, channel_count(net))
    activation = pick(net, FUSED_ACTIVATIONS)
    return net.transposed_conv(
        x, shape, size, stride=stride, padding=padding, activation=activation
    )


@CASES.add(ALL_KINDS, [(1, "RELU"), (7, "NONE")])
@CASES.add(MAIN_KINDS, [(2, "RELU6"), (33, "RELU_N1_TO_1")])
def dense(net: Network, rows: int, activation: str) -> Tensor:
    x = net.input((rows, channel_count(net)))
    return net.dense(x, channel_count(net), activation=activation)


@CASES.add(MAIN_KINDS, [((1, 1000), 3), ((1, 1), 17), ((2, 3, 2, 9), 1)])
def dense_shape(net: Network, shape: tuple[int, ...], channels: int) -> Tensor:
    return net.dense(net.input(shape), channels)


@CASES.add(_FLOAT_AND_INT8, [((1, 17), True), ((1, 17), False), ((1, 3, 17), True)])
def dense_spread_scales(net: Network, shape: tuple[int, ...], bias: bool) -> Tensor:
    gains = np.geomspace(0.001, 0.5, 5) * 127 / np.sqrt(6 / 17)
    return net.dense(net.input(shape), 5, bias=bias, keep_dims=len(shape) > 2, gains=gains)


@CASES.add(MAIN_KINDS)
def conv_with_zero_filter(net: Network) -> Tensor:
    return net.conv(net.input((1, 5, 5, 7)), 4, (3, 3), gains=np.array([1, 0, 1, 1]))


@CASES.add(EIGHT_BIT, [300.0, 2.0**-33], saturates=True)
def conv_extreme_scale(net: Network, scale: float) -> Tensor:
    x = net.pin(net.input((1, 6, 6, 2), (-2, 2)), 1)
    weights = net.literal([[[[127, -127]]]])  # A scale near 1, and sums that are often zero.
    y = net.op("CONV_2D", [x, weights, net.literal([0])], options("Conv2D", strideH=1, strideW=1))
    return net.pin(y, 1 / scale, 3)
