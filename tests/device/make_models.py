"""Writes the models of the device tests into a folder. Every size is odd on purpose."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from tests.support.graph import Graph, Quantization, Tensor, options, side_by_side
from tests.support.network import Network
from tests.support.quantizer import Kind

Layers = Callable[[Network], Sequence[Tensor]]


def convolutions(net: Network) -> Sequence[Tensor]:
    """Reaches the kernels for many pixels and for one, and those for 9 and 25 taps."""
    first = net.conv(net.input((1, 9, 13, 3)), 37, (3, 3), padding="SAME", activation="RELU6")
    small = net.depthwise(first, (3, 3), padding="SAME")
    large = net.depthwise(first, (5, 5), stride=(2, 2), padding="SAME")
    mixed = net.conv(small, 19)
    return small, large, mixed, net.dense(net.reshape(large, (1, 5 * 7 * 37)), 21)


def tile_shapes(net: Network) -> Sequence[Tensor]:
    """Reaches XNNPACK's other tiles: for one pixel, for few channels and for rows of 6 to 8."""
    x = net.conv(net.input((1, 7, 8, 5)), 61, (1, 1))
    turned = net.transpose(x, [0, 2, 1, 3])
    narrow = net.conv(x, 13, (2, 1), padding="VALID")
    return (
        net.conv(x, 61, (3, 3), padding="SAME"),
        net.conv(x, 21, (2, 3), padding="VALID"),
        net.conv(turned, 61, (3, 3), padding="SAME"),
        net.conv(net.conv(x, 3, (1, 1)), 7, (2, 2), padding="SAME"),
        net.conv(narrow, 21, (6, 7), stride=(2, 2), padding="VALID"),
        net.depthwise(narrow, (3, 3), stride=(2, 2), padding="SAME"),
        net.depthwise(net.input((1, 3, 43, 5)), (3, 2), dilation=(1, 2), padding="SAME"),
    )


def windows(net: Network) -> Sequence[Tensor]:
    """Reaches the corners of our own engines."""
    x = net.input((2, 7, 11, 70))
    narrow = net.conv(x, 6, (2, 3), dilation=(2, 2), padding="SAME")
    return (
        net.binary("ADD", net.conv(narrow, 70, (1, 1), activation="RELU"), x, "RELU6"),
        net.conv(x, 10, (1, 1), stride=(2, 3), groups=2),
        net.conv(narrow, 5, (3, 3), stride=(2, 2), padding="VALID"),
        net.depthwise(x, (3, 3), stride=(2, 2), padding="VALID", activation="RELU6"),
        net.depthwise(x, (2, 4), dilation=(2, 2), padding="SAME"),
        net.depthwise(narrow, (3, 3), padding="SAME"),
        net.pool("MAX", x, (3, 3), stride=(2, 2), padding="SAME"),
        net.mean(x, [1, 2]),
    )


def wide_filter(net: Network) -> Sequence[Tensor]:
    """Large enough for Winograd's method."""
    return [net.conv(net.input((1, 15, 17, 19)), 21, (3, 3), padding="SAME")]


def deep_filters(net: Network) -> Sequence[Tensor]:
    """Reaches Winograd's method in integers, and the edges of our NEON tiles."""
    x = net.input((1, 12, 15, 110))
    column = net.conv(x, 21, (3, 15), padding="VALID")
    return (
        net.binary("ADD", net.conv(x, 110, (3, 3), padding="SAME"), x, "RELU"),
        net.conv(x, 61, (3, 3), padding="VALID"),
        net.conv(column, 61, (10, 1), padding="VALID"),
    )


def separate_filters(net: Network) -> Sequence[Tensor]:
    """For dynamic range, where a chain would magnify the rounding of one layer's results."""
    x = net.input((2, 7, 6, 22))
    return (
        net.conv(x, 37, (3, 2), stride=(1, 2), padding="SAME", activation="RELU6"),
        net.conv(x, 10, (1, 1), groups=2),
        net.dense(net.input((13, 75)), 19),
        net.dense(net.input((1, 75)), 37),
    )


def residual_block(net: Network) -> Sequence[Tensor]:
    """In fp16, some of its values stay narrow and some are wanted in both widths."""
    x = net.conv(net.input((2, 9, 11, 5)), 22, (3, 3), padding="SAME", activation="RELU6")
    y = net.conv(net.depthwise(x, (2, 3), padding="SAME"), 22, groups=2)
    y = net.binary("ADD", x, y, "RELU")
    return net.concat([net.conv(y, 7), net.pool("MAX", y, (2, 2), padding="SAME")]), net.conv(y, 3)


def _in_arena(net: Network) -> tuple[Tensor, Tensor]:
    """XNNPACK's binary kernels read past their operands, so they never take the caller's."""
    x = net.input((1, 3, 19, 23))
    return net.pool("MAX", x, (1, 2), padding="SAME"), net.pool("MAX", x, (2, 1), padding="SAME")


def float_elementwise(net: Network) -> Sequence[Tensor]:
    a, b = _in_arena(net)
    unary = ["ABS", "NEG", "SQUARE", "HARD_SWISH", "ELU", "LOGISTIC", "TANH"]
    return (
        *(net.op(code, [a]) for code in unary),
        net.op("GELU", [a], options("Gelu")),
        net.op("LEAKY_RELU", [a], options("LeakyRelu", alpha=0.3)),
        *(net.binary(code, a, b) for code in ("ADD", "SUB", "MUL")),
        net.op("SQUARED_DIFFERENCE", [a, b]),
        net.softmax(a),
        net.transpose(b, [0, 1, 3, 2]),
    )


def integer_elementwise(net: Network) -> Sequence[Tensor]:
    a, b = _in_arena(net)
    real = net.input((3, 47), dtype=np.float32)
    return (
        net.binary("ADD", a, b),
        net.binary("MUL", a, b),
        net.op("TANH", [a]),
        net.transpose(b, [0, 1, 3, 2]),
        net.cast(real, np.int8),
        net.cast(real, np.uint8),
        net.cast(a, np.float32),
        net.cast(net.input((3, 47), dtype=np.uint8), np.float32),
    )


def classifier(net: Network) -> Sequence[Tensor]:
    """Has one input and one output, and enough work for several steps in a layer."""
    x = net.conv(net.input((1, 41, 39, 3)), 24, (3, 3), padding="SAME", activation="RELU")
    x = net.conv(net.depthwise(x, (3, 3), padding="SAME"), 24, (3, 3), stride=(2, 2))
    return [net.dense(net.pool("MAX", x, (9, 9), stride=(9, 9)), 5)]


def build(layers: Layers, kind: Kind, label: str = "") -> Graph:
    net = Network(f"{layers.__name__}_{kind.value}{label}", kind, range_jitter=0.2)
    return net.finish(*layers(net))


def with_lowest_weights(graph: Graph) -> Graph:
    """Converters stop at -127. Kernels that add two products in int16 overflow at -128."""
    for tensor in graph.tensors():
        if tensor.data is not None and tensor.data.dtype == np.int8:
            tensor.data = np.where(tensor.data < -64, np.int8(-128), tensor.data)
    return graph


def with_dynamic_range(graph: Graph) -> Graph:
    for tensor in graph.tensors():
        if tensor.data is not None and tensor.data.ndim > 1:
            peaks = np.abs(tensor.data).reshape(len(tensor.data), -1).max(axis=1)
            tensor.dtype, tensor.quantization = np.int8, Quantization(peaks / 127)
            tensor.data = tensor.encode(tensor.data)
    return graph


def int16_transpose() -> Graph:
    graph = build(lambda net: [net.transpose(net.input((19, 23)), [1, 0])], Kind.FP32)
    for tensor in graph.inputs + graph.outputs:
        tensor.dtype = np.int16
    return graph


def main(folder: Path) -> None:
    int8 = Kind.INT8_PER_CHANNEL
    filters = [
        build(convolutions, Kind.FP32),
        build(convolutions, int8),
        with_lowest_weights(build(convolutions, int8, "_lowest")),
        with_dynamic_range(build(separate_filters, Kind.FP32)),
        with_lowest_weights(with_dynamic_range(build(separate_filters, Kind.FP32, "_lowest"))),
    ]
    elementwise = [build(float_elementwise, Kind.FP32), build(integer_elementwise, int8)]
    tiles = [build(tile_shapes, Kind.FP32), build(tile_shapes, int8)]
    tiles.append(with_lowest_weights(build(tile_shapes, int8, "_lowest")))
    own = [build(windows, int8), build(convolutions, Kind.UINT8), build(wide_filter, Kind.FP32)]
    own.append(build(deep_filters, int8))
    models = {
        "xnnpack_kernels": side_by_side([*filters, *tiles, *elementwise, int16_transpose()]),
        "own_kernels": side_by_side(filters + own),
        "fp16_kernels": side_by_side([filters[0], tiles[0], build(residual_block, Kind.FP32)]),
        "classifier": build(classifier, int8),
    }
    for name, graph in models.items():
        (folder / f"{name}.tflite").write_bytes(graph.serialize())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
