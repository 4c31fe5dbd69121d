"""Pools, means, resizing, and ops that only move values."""

from itertools import product

from tests.parity.case import FUSED_ACTIVATIONS, MAIN_KINDS, Cases, channel_count, image_shape, pick
from tests.support.graph import Shape, Tensor
from tests.support.network import Network, Pair
from tests.support.quantizer import Kind

CASES = Cases()

_POOL_WINDOWS = [
    ((2, 2), (2, 2), "VALID"),
    ((3, 3), (1, 1), "SAME"),
    ((3, 2), (2, 3), "SAME"),
    ((5, 7), (2, 1), "SAME"),
]
_CONVENTIONS = {"plain": {}, "corners": {"alignCorners": True}, "half": {"halfPixelCenters": True}}


@CASES.add(MAIN_KINDS, [(r, *window) for r in ("MAX", "AVERAGE") for window in _POOL_WINDOWS])
def pool(net: Network, reduction: str, size: Pair, stride: Pair, padding: str) -> Tensor:
    x = net.input(image_shape(net, size), (-7, 7) if reduction == "AVERAGE" else (-9, 2))
    activation = pick(net, FUSED_ACTIVATIONS)
    return net.pool(reduction, x, size, stride=stride, padding=padding, activation=activation)


@CASES.add(MAIN_KINDS, ["MAX", "AVERAGE"])
def global_pool(net: Network, reduction: str) -> Tensor:
    return net.pool(reduction, net.input((2, 5, 3, 37)), (5, 3), padding="VALID")


@CASES.add(
    MAIN_KINDS, [((1, 2), True), ((2, 1), False), ((-1,), True), ((1,), False), ((0, 2), False)]
)
def mean(net: Network, axes: Shape, keep_dims: bool) -> Tensor:
    return net.mean(net.input(image_shape(net, (2, 2))), axes, keep_dims)


# Enlarging by exactly 2 hides a wrong convention, so most sizes have no common factor.
@CASES.add(
    MAIN_KINDS,
    [
        (method, convention, *sizes)
        for method, convention in product(("BILINEAR", "NEAREST_NEIGHBOR"), _CONVENTIONS)
        for sizes in (((3, 5), (7, 8)), ((5, 5), (2, 2)))
    ]
    + [(method, "half", (4, 3), (8, 6)) for method in ("BILINEAR", "NEAREST_NEIGHBOR")],
)
def resize(net: Network, method: str, convention: str, source: Pair, target: Pair) -> Tensor:
    x = net.input((pick(net, [1, 2]), *source, channel_count(net)))
    return net.resize(method, x, target, **_CONVENTIONS[convention])


@CASES.add(
    MAIN_KINDS,
    [((0, 1, 2, 0), (0, 3, 0, 0)), ((0, 0, 0, 0), (0, 0, 0, 5)), ((1, 0, 1, 2), (0, 1, 0, 1))],
)
def pad(net: Network, before: Shape, after: Shape) -> Tensor:
    return net.pad(net.input(image_shape(net)), list(zip(before, after, strict=True)))


@CASES.add(MAIN_KINDS)
def pad_with_value(net: Network) -> Tensor:
    return net.pad(net.input((3, 5, 7)), [(0, 1), (2, 0), (1, 1)], value=-0.75)


@CASES.add(MAIN_KINDS, [0, 1, 2, -1])
def concat(net: Network, axis: int) -> Tensor:
    shape = list(image_shape(net))
    parts = []
    for extent in (3, 1, 6):
        shape[axis] = extent
        parts.append(net.input(tuple(shape)))
    return net.concat(parts, axis)


# Only LiteRT's uint8 kernel rescales while it joins.
@CASES.add([Kind.UINT8], [1, 3])
def concat_of_different_scales(net: Network, axis: int) -> Tensor:
    fine = net.pin(net.input((1, 3, 4, 5), (-2.5, 2.5)), 0.02)
    coarse = net.pin(net.input((1, 3, 4, 5), (-12, 12)), 0.1, 4)
    return net.pin(net.concat([fine, coarse], axis), 0.1, 4)


@CASES.add(MAIN_KINDS)
def reshape(net: Network) -> Tensor:
    return net.reshape(net.input((2, 3, 5, 7)), (5, -1))


@CASES.add(MAIN_KINDS, [[1, 0], [0, 3, 1, 2], [0, 2, 3, 1], [0, 2, 1, 3], [4, 2, 0, 3, 1]])
def transpose(net: Network, permutation: list[int]) -> Tensor:
    return net.transpose(net.input((2, 3, 5, 19, 37)[-len(permutation) :]), permutation)


@CASES.add(MAIN_KINDS, [(0, 1, 2, 1), (1, 1, -1, 2), (2, 5, 0, -2), (3, 3, 20, 1)])
def strided_slice(net: Network, axis: int, begin: int, end: int, step: int) -> Tensor:
    return net.slice(net.input((2, 9, 7, 23)), axis, begin, end, step)


@CASES.add(MAIN_KINDS)
def slice_by_size(net: Network) -> Tensor:
    x = net.input((2, 9, 7, 23))
    begin, size = net.indices([0, 2, 1, 4]), net.indices([-1, 5, -1, 17])
    return net.op("SLICE", [x, begin, size], shape=(2, 5, 6, 17))
