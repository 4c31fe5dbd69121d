"""Small networks, whose tensors a compiler is tempted to fuse, alias or overwrite."""

from collections.abc import Sequence

import numpy as np

from tests.parity.case import ALL_KINDS, EIGHT_BIT, MAIN_KINDS, Cases
from tests.support.graph import Tensor
from tests.support.network import Network

CASES = Cases()


@CASES.add(ALL_KINDS)
def inverted_residual(net: Network) -> Tensor:
    x = net.conv(net.input((1, 23, 21, 3)), 12, (3, 3), stride=(2, 2), activation="RELU6")
    y = net.depthwise(net.conv(x, 50, activation="RELU6"), (3, 3), activation="RELU6")
    return net.binary("ADD", x, net.conv(y, 12))


@CASES.add(MAIN_KINDS)
def residual_classifier(net: Network) -> Sequence[Tensor]:
    x = net.input((2, 9, 11, 17))
    y = net.conv(net.conv(x, 17, (3, 3), activation="RELU"), 17, (3, 3))
    y = net.pool("MAX", net.binary("ADD", y, x, "RELU"), (3, 3), stride=(3, 3))
    logits = net.dense(net.reshape(y, (2, -1)), 11, gains=np.full(11, 0.1))
    return logits, net.softmax(logits)


@CASES.add(MAIN_KINDS)
def parallel_branches(net: Network) -> Tensor:
    x = net.input((1, 7, 9, 10))
    branches = [net.conv(x, 5, activation="RELU"), net.conv(x, 19), net.pool("MAX", x, (3, 3)), x]
    return net.conv(net.concat(branches), 7)


@CASES.add(MAIN_KINDS)
def squeeze_and_excite(net: Network) -> Tensor:
    x = net.op("HARD_SWISH", [net.conv(net.input((1, 5, 7, 6)), 21)])
    gate = net.op("LOGISTIC", [net.conv(net.mean(x, [1, 2], keep_dims=True), 21)])
    return net.binary("MUL", x, gate)


@CASES.add(MAIN_KINDS)
def skip_connection(net: Network) -> Tensor:
    x = net.input((1, 10, 6, 5))
    coarse = net.depthwise(x, (3, 3), stride=(2, 2))
    learned = net.transposed_conv(coarse, (1, 10, 6, 3), (2, 2), stride=(2, 2))
    return net.concat([x, learned, net.resize("NEAREST_NEIGHBOR", coarse, (10, 6))])


@CASES.add(MAIN_KINDS, ["BILINEAR", "NEAREST_NEIGHBOR"])
def decoder(net: Network, method: str) -> Tensor:
    x = net.input((1, 6, 4, 18))
    pooled = net.resize(method, net.mean(x, [1, 2], keep_dims=True), (6, 4))
    coarse = net.conv(net.concat([pooled, x]), 20, activation="RELU")
    joined = net.concat([net.input((1, 12, 9, 5)), net.resize(method, coarse, (12, 9))])
    return net.conv(net.resize(method, net.conv(joined, 24), (25, 27)), 3, activation="RELU6")


@CASES.add(MAIN_KINDS)
def pooling_pyramid(net: Network) -> Tensor:
    x = net.input((2, 8, 9, 5))
    return net.concat([net.pool("MAX", x, size) for size in ((5, 5), (9, 7))])


@CASES.add(MAIN_KINDS, [4, 120])
def swish(net: Network, reach: int) -> Tensor:
    x = net.input((3, 70), (-reach, reach))
    return net.binary("MUL", x, net.op("LOGISTIC", [x]))


# After a ReLU, padding is the lowest stored value, and kernels leave out whole rows of it.
@CASES.add(MAIN_KINDS, [1, 2])
def deep_window_after_relu(net: Network, stride: int) -> Tensor:
    x = net.conv(net.input((1, 7, 8 * stride, 4)), 40, activation="RELU")
    return net.conv(x, 32, (5, 2), stride=(stride, stride))


# SAME leaves the padding out of an average's divisor, and out of a maximum; PAD does not.
@CASES.add(MAIN_KINDS, ["AVERAGE", "MAX", "CONV"])
def pad_before(net: Network, consumer: str) -> Tensor:
    x = net.pad(net.input((1, 6, 5, 9), (-6, 1)), [(0, 0), (1, 1), (1, 1), (0, 0)])
    if consumer == "CONV":
        return net.conv(x, 6, (3, 3), stride=(2, 2), padding="VALID")
    return net.pool(consumer, x, (3, 3), padding="VALID")


@CASES.add(MAIN_KINDS, [1, 3])
def swap_halves(net: Network, axis: int) -> Sequence[Tensor]:
    x = net.op("RELU", [net.input((1, 6, 5, 6))])
    first, second = net.slice(x, axis, 0, 3), net.slice(x, axis, 3, 6)
    return net.concat([net.binary("SUB", second, first), first], axis), second


@CASES.add(MAIN_KINDS)
def read_after_in_place_chance(net: Network) -> Sequence[Tensor]:
    x = net.binary("ADD", net.input((4, 15)), net.input((4, 15)))
    flat = net.reshape(x, (60,))
    squared = net.binary("MUL", x, x)
    return net.binary("SUB", net.reshape(squared, (60,)), flat), x


@CASES.add(MAIN_KINDS)
def one_tensor_in_two_concats(net: Network) -> Sequence[Tensor]:
    x = net.input((1, 3, 11))
    y = net.op("RELU", [x])
    inner = net.concat([y, x, y], 1)
    return net.concat([inner, y], 1), net.op("RELU6", [inner])


@CASES.add(MAIN_KINDS)
def input_as_output(net: Network) -> Sequence[Tensor]:
    x = net.input((3, 13))
    return x, net.op("RELU", [x]), net.reshape(x, (39,))


@CASES.add(MAIN_KINDS)
def channels_first(net: Network) -> Tensor:
    x = net.conv(net.transpose(net.input((1, 3, 7, 9)), [0, 2, 3, 1]), 10, (3, 3))
    x = net.transpose(x, [0, 3, 1, 2])
    return net.binary("MUL", x, net.constant(net.rng.uniform(0.5, 2, (10, 1, 1))))


@CASES.add(EIGHT_BIT)
def requantized_views(net: Network) -> Tensor:
    fine = net.pin(net.input((1, 8, 5), (-2.5, 2.5)), 0.02)
    coarse = net.pin(net.input((1, 3, 5), (-12, 12)), 0.1, 4)
    return net.concat([net.cast(net.slice(fine, 1, 2, 6)), coarse], 1)


@CASES.add(EIGHT_BIT)
def float_at_both_ends(net: Network) -> Tensor:
    x = net.cast(net.input((1, 8, 7, 3), dtype=np.float32))
    return net.cast(net.depthwise(net.conv(x, 9, (3, 3)), (3, 3)), np.float32)
