"""Convolutions, dense layers, pools and resizing."""

import itertools
import re

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support import aotc, litert
from tests.support.graph import options, pack
from tests.support.needs import runnable
from tests.tflite_ops.cases import FLOAT, INT32, Cases, Kind

SAME, VALID = 0, 1
# The activations' type, the filter's, and whether the filter has a scale for each channel.
NUMERIC_KINDS = {
    "fp32": ("float32", "float32", False),
    "int8": ("int8", "int8", False),
    "int8_per_channel": ("int8", "int8", True),
    "uint8": ("uint8", "uint8", False),
    "int16x8": ("int16", "int8", True),
}
every_numeric_kind = pytest.mark.parametrize(
    ("dtype", "filter_dtype", "per_channel"), NUMERIC_KINDS.values(), ids=NUMERIC_KINDS
)


def window(c):
    return {
        "padding": c.pick(SAME, VALID),
        "strideH": c.between(1, 3),
        "strideW": c.between(1, 3),
        "fusedActivationFunction": c.between(0, 3),
    }


def dilated_window(c):
    return window(c) | {"dilationHFactor": c.between(1, 2), "dilationWFactor": c.between(1, 3)}


def image(c, dtype, channels):
    return c.input((c.between(1, 2), c.between(7, 11), c.between(7, 11), channels), c.kind(dtype))


def add_convolutions(c, dtype, filter_dtype, per_channel):
    for _ in range(12):
        groups, depth = c.pick(1, 1, 2, 3), c.between(1, 5)
        x, channels = image(c, dtype, groups * depth), groups * c.between(1, 6)
        shape = (channels, c.between(1, 4), c.between(1, 3), depth)
        w = c.weights(shape, filter_dtype, 0 if per_channel else None)
        attributes = options("Conv2D", **dilated_window(c))
        c.case("CONV_2D", [x, w, c.bias(x, w, channels)], attributes, c.kind(dtype))


def add_depthwise_convolutions(c, dtype, filter_dtype, per_channel):
    for _ in range(12):
        multiplier, depth = c.pick(1, 1, 2, 3), c.between(2, 9)
        x, channels = image(c, dtype, depth), depth * multiplier
        shape = (1, c.between(1, 4), c.between(1, 3), channels)
        w = c.weights(shape, filter_dtype, 3 if per_channel else None)
        attributes = options("DepthwiseConv2D", depthMultiplier=multiplier, **dilated_window(c))
        c.case("DEPTHWISE_CONV_2D", [x, w, c.bias(x, w, channels)], attributes, c.kind(dtype, 1))


def add_dense_layers(c, dtype, filter_dtype, per_channel):
    for _ in range(12):
        depth, channels, keep = c.between(8, 20), c.between(2, 9), c.flip()
        shape = (*c.shape(1, 2), depth) if keep or c.flip() else (c.between(1, 3), depth, 2)
        x = c.input(shape, c.kind(dtype))
        w = c.weights((channels, depth), filter_dtype, 0 if per_channel else None)
        attributes = options(
            "FullyConnected",
            keepNumDims=keep,
            fusedActivationFunction=c.between(0, 3),
            asymmetricQuantizeInputs=True,
        )
        bias = c.pick(None, c.bias(x, w, channels))
        c.case("FULLY_CONNECTED", [x, w, bias], attributes, c.kind(dtype))


@every_numeric_kind
def test_weighted_ops(dtype, filter_dtype, per_channel):
    c = Cases()
    for add in (add_convolutions, add_depthwise_convolutions, add_dense_layers):
        add(c, dtype, filter_dtype, per_channel)
    c.check()


def test_dynamic_range():
    c = Cases(runs=8)
    for add in (add_convolutions, add_depthwise_convolutions, add_dense_layers):
        add(c, "float32", "int8", True)
    c.check(with_peer=True)


@pytest.mark.parametrize("target", runnable("x86-64-avx2", "cortex-a76"))
def test_dynamic_range_to_few_channels_fills_the_lanes(target, tmp_path):
    c = Cases()
    for channels, size in [(1, 3), (2, 1), (3, 9), (5, 3)]:
        x = c.input((2, 7, 24, 32), span=(-1, 3))
        w = c.weights((channels, size, size, 32), "int8", 0)
        table = options("Conv2D", strideH=1, strideW=1, dilationHFactor=1, dilationWFactor=1)
        c.case("CONV_2D", [x, w, c.bias(x, w, channels)], table)
    (tmp_path / "few.tflite").write_bytes(pack(c.model()))
    layers = aotc.compile_model(tmp_path / "few.tflite", ["--target", target])["layers"]
    assert sum(bool(re.search(r"\dc\d|_join", layer["kernel"])) for layer in layers) >= 3
    results = c.run(flags=["--target", target])
    for ours, exact in zip(results, c.run(engine="evaluator"), strict=True):
        np.testing.assert_allclose(ours, exact, rtol=1e-5, atol=1e-5)


@every_numeric_kind
def test_transposed_convolution(dtype, filter_dtype, per_channel):
    c = Cases()
    for size, stride, padding in itertools.product((1, 2, 3, 5), (1, 2, 3), (SAME, VALID)):
        x = c.input((c.between(1, 2), c.between(1, 4), c.between(2, 5), 3), c.kind(dtype))
        w = c.weights((4, size, 2, 3), filter_dtype, 0 if per_channel else None)
        # Any of `stride` sizes gives this input under the forward convolution.
        height, width = (
            (extent - 1) * step + (1 if padding == SAME else taps) + c.between(0, step - 1)
            for extent, step, taps in zip(x.shape[1:3], (stride, 2), (size, 2), strict=True)
        )
        attributes = options(
            "TransposeConv",
            padding=padding,
            strideH=stride,
            strideW=2,
            fusedActivationFunction=c.between(0, 3),
        )
        inputs = [c.constant([x.shape[0], height, width, 4]), w, x, c.bias(x, w, 4)]
        c.case("TRANSPOSE_CONV", inputs[: c.between(3, 4)], attributes, c.kind(dtype))
    c.check()


def test_filters_computed_at_run_time():
    c = Cases()
    for bias in (None, c.input((5,))):
        c.case(
            "FULLY_CONNECTED", [c.input((3, 7)), c.input((5, 7)), bias], options("FullyConnected")
        )
    c.check()


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16"])
def test_batch_matmul(dtype):
    c = Cases()
    batches = [((), ()), ((2,), ()), ((), (3,)), ((2, 1), (3,)), ((2, 3), (2, 3))]
    for (left, right), adj_x, adj_y in itertools.product(batches, (False, True), (False, True)):
        rows, depth, channels = c.between(1, 5), c.between(1, 9), c.between(1, 6)
        a = c.input(left + ((depth, rows) if adj_x else (rows, depth)), c.kind(dtype))
        shape = right + ((channels, depth) if adj_y else (depth, channels))
        b = c.weights(shape, dtype) if c.flip() else c.input(shape, c.kind(dtype, 1), (-1, 1))
        attributes = options("BatchMatMul", adjX=adj_x, adjY=adj_y)
        c.case("BATCH_MATMUL", [a, b], attributes, c.kind(dtype, 3))
    c.check()


def test_narrow_weights():
    c = Cases()
    for channels, depth in ((4, 6), (3, 8)):
        values = c.rng.integers(-8, 8, channels * depth)
        packed = ((values[0::2] & 15) | (values[1::2] & 15) << 4).astype(np.uint8)
        w = c.tensor(
            (channels, depth), Kind("int8", 0.05), type=schema.TensorType.INT4, data=packed
        )
        x = c.input((2, depth), c.kind("int8"))
        c.case("FULLY_CONNECTED", [x, w, None], options("FullyConnected"), c.kind("int8"))
    for halves in ([0.1, -3, 65504, 0], [6e-8, -3e-5, 6.2e-5, 1e-7]):
        widened = c.op("DEQUANTIZE", [c.constant(halves, Kind("float16"))], result=FLOAT)
        c.case("MUL", [c.input((4,)), widened])
    c.check()


@pytest.mark.parametrize("block", [(1, 1), (1, 4), (2, 2)])
def test_sparse_weights(block):
    c = Cases()
    present = c.rng.random((6 // block[0], 8 // block[1])) < 0.4
    values = c.rng.uniform(-1, 1, (present.sum(), *block)).astype(np.float32)
    rows = schema.DimensionMetadataT(
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Int32Vector,
        arraySegments=schema.Int32VectorT([0, *np.cumsum(present.sum(axis=1))]),
        arrayIndicesType=schema.SparseIndexVector.Uint8Vector,
        arrayIndices=schema.Uint8VectorT(np.nonzero(present)[1].astype(np.uint8)),
    )
    blocked = [axis for axis in (0, 1) if block[axis] > 1]
    sparsity = schema.SparsityParametersT(
        traversalOrder=list(range(2 + len(blocked))),
        blockMap=blocked,
        dimMetadata=[schema.DimensionMetadataT(denseSize=len(present)), rows]
        + [schema.DimensionMetadataT(denseSize=block[axis]) for axis in blocked],
    )
    dense = c.op("DENSIFY", [c.tensor((6, 8), sparsity=sparsity, data=values.tobytes())])
    c.case("ADD", [c.input((6, 8)), dense])
    c.check()


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
def test_pools(dtype):
    c = Cases()
    for code in ["MAX_POOL_2D", "AVERAGE_POOL_2D"] + ["L2_POOL_2D"] * (dtype == "float32"):
        for _ in range(10):
            size = {"filterHeight": c.between(1, 5), "filterWidth": c.between(1, 7)}
            c.case(code, [image(c, dtype, c.between(1, 9))], options("Pool2D", **size, **window(c)))
    c.check()


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_resize(dtype):
    c = Cases()
    sizes = [((3, 5), (7, 8)), ((5, 5), (2, 2)), ((1, 4), (3, 1)), ((4, 3), (8, 6))]
    for (before, after), mode in itertools.product(sizes, ("", "alignCorners", "halfPixelCenters")):
        for table in ("Bilinear", "NearestNeighbor"):
            code = "RESIZE_BILINEAR" if table == "Bilinear" else "RESIZE_NEAREST_NEIGHBOR"
            inputs = [c.input((2, *before, 3), c.kind(dtype)), c.constant(after)]
            c.case(code, inputs, options("Resize" + table, **({mode: True} if mode else {})))
    c.check()


def test_convolution_between_batch_moves():
    c = Cases()
    for rate, border in (([2, 2], [[2, 3], [2, 2]]), ([3, 1], [[3, 3], [1, 1]])):
        x, w = c.input((1, 9, 8, 3)), c.weights((4, 3, 3, 3))
        crops = [[0, border[0][1] - border[0][0]], [0, 0]]
        moved = c.op("SPACE_TO_BATCH_ND", [x, c.constant(rate), c.constant(border)])
        attributes = options(
            "Conv2D", padding=VALID, strideH=1, strideW=1, fusedActivationFunction=1
        )
        y = c.op("CONV_2D", [moved, w, c.bias(x, w, 4)], attributes)
        c.case("BATCH_TO_SPACE_ND", [y, c.constant(rate), c.constant(crops)])
    c.check()


def test_volumes():
    c = Cases()
    for padding, _ in itertools.product((0, 1), range(3)):
        strides, size = ([c.between(1, 3) for _ in "dhw"] for _ in range(2))
        rates = [c.pick(1, 1, 2) for _ in "dhw"]
        fields = {f"stride{k}": n for k, n in zip("DHW", strides, strict=True)}
        fields |= {f"dilation{k}Factor": n for k, n in zip("DHW", rates, strict=True)}
        table = options("Conv3D", padding=padding, fusedActivationFunction=c.pick(0, 1), **fields)
        x, w = c.input((c.between(1, 2), 6, 5, 7, 3)), c.weights((*size, 3, 4))
        y = c.op("CONV_3D", [x, w, *[c.bias(x, w, 4)][: c.flip()]], table)
        c.case("CONV_3D_TRANSPOSE", [c.constant(x.shape), w, y, c.bias(x, w, 3)], table, FLOAT)
        c.outputs.append(y)
    c.check()


def test_dynamic_range_matrix_products():
    c = Cases()
    for left, right in [((3,), ()), ((2, 3), (3,)), ((1,), (2, 1)), ((), (1,))]:
        for adj_x, adj_y in itertools.product((False, True), repeat=2):
            x = c.input((*left, 20, 5) if adj_x else (*left, 5, 20))
            shape = (*right, 8, 20) if adj_y else (*right, 20, 8)
            w = c.weights(shape, "int8", c.pick(None, len(right) + (0 if adj_y else 1)))
            table = options("BatchMatMul", adjX=adj_x, adjY=adj_y, asymmetricQuantizeInputs=True)
            rank = max(len(left), len(right)) + 2
            c.case("BATCH_MATMUL", [x, w], table, c.tensor((1,) * rank, shapeSignature=[-1] * rank))
    c.check(c.expected(litert.Kernels.XNNPACK))


def test_int16_filters_and_resizing():
    c = Cases()
    x, w = c.input((3, 40), c.kind("int16")), c.weights((19, 40), "int16")
    c.case("FULLY_CONNECTED", [x, w, c.bias(x, w, 19)], options("FullyConnected"))
    for convention in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
        inputs = [c.input((1, 9, 14, 3), c.kind("int16")), c.constant([31, 6])]
        c.case("RESIZE_BILINEAR", inputs, options("ResizeBilinear", **convention))
    c.check()


def test_weights_with_a_zero_point_for_each_channel():
    c = Cases()
    for dtype, axis in (("int8", 0), ("uint8", 1)):
        w = c.weights((5, 5), dtype, axis)
        c.overrides[w]["quantization"] = schema.QuantizationParametersT(
            scale=w.quantization.scales, zeroPoint=[3, 0, 9, 100, 1], quantizedDimension=axis
        )
        c.case("FULLY_CONNECTED", [c.input((2, 5)), c.op("DEQUANTIZE", [w], result=FLOAT), None])
    c.check()


def test_old_uint8_weights_of_float_ops_are_signed():
    c = Cases()
    weights = [c.weights(shape, "int8") for shape in ((6, 8), (6, 6))]
    x, state = c.input((2, 8)), c.tensor((2, 6), isVariable=True)
    c.case("FULLY_CONNECTED", [x, weights[0], None])
    c.case("EMBEDDING_LOOKUP", [c.input((4,), INT32, (0, 6)), weights[0]], result=FLOAT)
    c.case("RNN", [x, *weights, c.bias(x, x, 6), state], options("RNN"))
    expected = c.expected()
    for w in weights:
        c.overrides[w]["type"] = schema.TensorType.UINT8
    c.check(expected)
