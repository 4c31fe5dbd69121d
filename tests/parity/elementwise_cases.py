"""Arithmetic, activations and conversions."""

import numpy as np

from tests.parity.case import (
    EIGHT_BIT,
    FUSED_ACTIVATIONS,
    MAIN_KINDS,
    Cases,
    image_shape,
    pick,
)
from tests.support.graph import Shape, Tensor, options
from tests.support.network import Network
from tests.support.quantizer import Kind

CASES = Cases()

_ARITHMETIC = ("ADD", "SUB", "MUL")
_BROADCASTS = [
    ((2, 5, 7, 19), (19,)),
    ((1, 1, 1, 35), (1, 3, 5, 35)),
    ((2, 1, 5, 1), (1, 3, 1, 6)),
    ((1, 4, 3, 1), (1, 4, 3, 21)),
]


@CASES.add(MAIN_KINDS, zip(("ADD", "SUB", "MUL", "ADD"), FUSED_ACTIVATIONS, strict=True))
def same_shape(net: Network, code: str, activation: str) -> Tensor:
    shape = image_shape(net)
    return net.binary(code, net.input(shape), net.input(shape), activation)


@CASES.add(MAIN_KINDS, [(code, *shapes) for code in _ARITHMETIC for shapes in _BROADCASTS])
def broadcast(net: Network, code: str, left: Shape, right: Shape) -> Tensor:
    return net.binary(code, net.input(left), net.input(right), pick(net, FUSED_ACTIVATIONS))


@CASES.add(
    MAIN_KINDS,
    [("ADD", (13,), "right"), ("MUL", (), "right"), ("SUB", (), "left"), ("SUB", (5, 13), "right")],
)
def with_constant(net: Network, code: str, shape: Shape, side: str) -> Tensor:
    x, constant = net.input((3, 5, 13)), net.constant(net.rng.uniform(0.5, 3, shape))
    return net.binary(code, constant, x) if side == "left" else net.binary(code, x, constant)


@CASES.add(MAIN_KINDS, [1, 9, 5523])
def add_elements(net: Network, count: int) -> Tensor:
    return net.binary("ADD", net.input((count,)), net.input((count,)))


@CASES.add(EIGHT_BIT, [2.0**-11, 256.0])
def add_extreme_ratio(net: Network, ratio: float) -> Tensor:
    # At a ratio of 256, any input but zero saturates; so that input is mostly zero.
    a = net.pin(net.input((200,), (-150, 150) if ratio > 1 else (-0.06, 0.06)), ratio)
    b = net.pin(net.input((200,), (-100, 100)), 1)
    return net.pin(net.binary("ADD", a, b), 1, -7)


@CASES.add(MAIN_KINDS, ["RELU", "RELU6", "RELU_N1_TO_1", "LOGISTIC", "TANH", "HARD_SWISH"])
def activation(net: Network, code: str) -> Tensor:
    return net.op(code, [net.input(image_shape(net, (4, 4)), (-5, 8))])


@CASES.add([Kind.FP32], ["LOGISTIC", "TANH"])
def activation_far_from_zero(net: Network, code: str) -> Tensor:
    return net.op(code, [net.input((301,), (-120, 120))])


@CASES.add(MAIN_KINDS, [0.2, 1.5])
def leaky_relu(net: Network, alpha: float) -> Tensor:
    return net.op("LEAKY_RELU", [net.input(image_shape(net))], options("LeakyRelu", alpha=alpha))


@CASES.add(MAIN_KINDS)
def prelu(net: Network) -> Tensor:
    x = net.input(image_shape(net))
    return net.op("PRELU", [x, net.constant(net.rng.uniform(-0.5, 1, (1, 1, x.shape[3])))])


@CASES.add(MAIN_KINDS, [((5, 3), 1.0), ((1, 150), 2.0), ((2, 3, 4, 17), 0.5)])
def softmax(net: Network, shape: Shape, beta: float) -> Tensor:
    return net.softmax(net.input(shape, (-6, 6)), beta)


@CASES.add([Kind.FP32])
def softmax_of_large_values(net: Network) -> Tensor:
    return net.softmax(net.input((4, 21), (200, 210)))


@CASES.add(EIGHT_BIT, ["float32", "int8", "uint8"])
def quantize_from(net: Network, dtype: str) -> Tensor:
    return net.cast(net.input((3, 7, 11), dtype=np.dtype(dtype).type))


@CASES.add(EIGHT_BIT)
def quantize_out_of_range(net: Network) -> Tensor:
    return net.pin(net.cast(net.input((333,), (-9, 9), np.float32)), 0.05, 11)


@CASES.add(EIGHT_BIT)
def dequantize(net: Network) -> Tensor:
    return net.cast(net.input((3, 7, 11)), np.float32)
