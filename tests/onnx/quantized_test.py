"""Quantized files run in integers, and each op is within a step of ONNX Runtime."""

import re

import numpy as np
import pytest
from onnx import TensorProto

from tests.onnx import models
from tests.onnx.models import Model, check
from tests.support import aotc

DEQUANTIZE = re.compile(r"= convert \S+( as .*)?$", re.MULTILINE)


def dump(m, folder, flags=(), steps=1):
    """Checks the results, and returns the graph as it was imported."""
    check(m, ["--dump-ir", str(folder), *flags], steps)
    return (folder / "00-import.ir").read_text()


def integers(m, dtype, *shape):
    return m.rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def grid(m, dtype, scale):
    return np.float32(scale), dtype(np.iinfo(dtype).min + m.rng.integers(100, 150))


def real_input(m, dtype, *shape):
    return m.op("DequantizeLinear", m.input(integers(m, dtype, *shape)), *grid(m, dtype, 0.02))


def weights(m, *shape, axis=0, most=127):
    values = m.rng.integers(-most, most + 1, shape, np.int8)
    scales = np.float32(m.rng.uniform(0.2, 0.4, shape[axis]) / most)
    return m.op("DequantizeLinear", values, scales, np.zeros(shape[axis], np.int8), axis=axis)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_every_op_between_a_pair_is_in_integers(dtype, tmp_path):
    m = Model()
    x, other = real_input(m, dtype, 1, 4, 7, 6), real_input(m, dtype, 1, 4, 7, 6)
    conv = m.op("Conv", x, weights(m, 5, 4, 3, 3), m.normal(5), pads=[1] * 4)
    norm = [np.float32([1, -0.5, 2, -1, 0.7]), m.normal(5), m.normal(5), abs(m.normal(5)) + 1]
    results = [
        m.op("Relu", m.op("BatchNormalization", conv, *norm)),
        m.op("MaxPool", m.op("Conv", x, weights(m, 4, 1, 3, 3), group=4), kernel_shape=[2, 2]),
        m.op("Conv", m.op("Reshape", x, [1, 4, 42]), weights(m, 6, 2, 5, most=7), group=2),
        m.op("ConvTranspose", x, weights(m, 4, 3, 2, 2, axis=1), strides=[2, 2]),
        m.op("Add", m.op("MatMul", x, weights(m, 6, 3, axis=1)), m.normal(3)),
        m.op("MatMul", x, m.op("Transpose", weights(m, 3, 6))),
        m.op("Gemm", m.op("Flatten", x), weights(m, 3, 168), m.normal(3), transB=1, alpha=0.5),
        m.op("MatMul", x, m.op("Transpose", other, perm=[0, 1, 3, 2])),
        m.op("Add", x, other),
        m.op("Mul", x, other),
        m.op("GlobalAveragePool", x),
        m.op("Softmax", x),
    ]
    m.output(*(m.op("QuantizeLinear", y, *grid(m, dtype, 0.04)) for y in results))
    graph = dump(m, tmp_path)
    assert not DEQUANTIZE.search(graph), graph


def test_uint16_activations_run_as_int16(tmp_path):
    m = Model()

    def rounded(x, scale, zero):
        grid = np.float32(scale), np.uint16(zero)
        return m.op("DequantizeLinear", m.op("QuantizeLinear", x, *grid), *grid)

    x = rounded(m.input((1, 4, 6, 5)), 2e-4, 31000)
    unsigned = m.op("DequantizeLinear", integers(m, np.uint8, 3, 5, 1, 1), 2e-3, np.uint8(128))
    x = rounded(m.op("Relu", m.op("Conv", x, weights(m, 5, 4, 3, 3), pads=[1] * 4)), 1e-4, 0)
    m.output(m.op("QuantizeLinear", m.op("Conv", x, unsigned), np.float32(3e-4), np.uint16(33000)))
    m.outputs[0].name = m.op("Cast", m.outputs[0].name, to=TensorProto.INT32)
    graph = dump(m, tmp_path)
    assert len(re.findall(r"= conv2d .* type=i16", graph)) == 2, graph


def test_linear_resize_of_bytes():
    m = Model()
    x = m.input(integers(m, np.uint8, 1, 3, 5, 4))
    m.output(m.op("Resize", x, "", np.float32([1, 1, 2, 2]), mode="linear"))
    check(m, steps=1)


def test_a_float_result_comes_from_integer_sums(tmp_path):
    m = Model()
    x = real_input(m, np.uint8, 2, 4, 6, 6)
    m.output(
        m.op("Conv", x, weights(m, 5, 4, 3, 3), m.normal(5), pads=[1] * 4, strides=[2, 1]),
        m.op("Conv", x, weights(m, 4, 1, 3, 3), group=4, pads=[1] * 4),
        m.op("Conv", x, weights(m, 6, 2, 1, 1), group=2),
        m.op("MatMul", x, weights(m, 6, 3, axis=1)),
    )
    graph = dump(m, tmp_path)
    assert graph.count("= conv_sums") == 4
    assert not re.search("= (conv2d|depthwise_conv2d|dense)", graph)


@pytest.mark.parametrize(
    ("bias", "op"), [(2**31 - 10**5, "= conv2d"), (2**31 - 10**3, "= conv_sums")]
)
def test_a_bias_fuses_if_the_sum_cannot_overflow(bias, op, tmp_path):
    m = Model()
    x = real_input(m, np.int8, 1, 2, 3, 3)
    filters = m.op("DequantizeLinear", np.full((1, 2, 1, 1), 100, np.int8), 1e-8)
    y = m.op("Conv", x, filters, m.op("DequantizeLinear", np.int32([bias]), 2e-10))
    m.output(m.op("QuantizeLinear", y, *grid(m, np.int8, 0.01)))
    assert op in dump(m, tmp_path, ["--reference"])


def test_the_fusion_can_be_turned_off(tmp_path):
    m = Model()
    y = m.op("Conv", real_input(m, np.int8, 1, 2, 3, 3), weights(m, 2, 2, 1, 1))
    m.output(m.op("QuantizeLinear", y, *grid(m, np.int8, 0.02)))
    assert DEQUANTIZE.search(dump(m, tmp_path, ["--reference", "--disable-pass=fuse-qdq"]))


def test_operators(tmp_path):
    m = Model()
    x, other = (
        (m.input(integers(m, np.uint8, 1, 4, 5, 5)), *grid(m, np.uint8, 0.02)) for _ in "ab"
    )
    out = grid(m, np.uint8, 0.03)
    filters = (
        integers(m, np.int8, 3, 4, 2, 2),
        np.float32([2e-3, 3e-3, 1e-3]),
        np.zeros(3, np.int8),
    )
    matrix = (integers(m, np.int8, 100, 3), np.float32(1e-3), np.int8(0))
    bias = np.int32([900, -4000, 17])
    m.output(
        m.op("QLinearConv", *x, *filters, *out, bias),
        m.op("com.microsoft.QGemm", m.op("Flatten", x[0]), *x[1:], *matrix, bias, *out),
        m.op("com.microsoft.QLinearAdd", *x, *other, *out),
        m.op("com.microsoft.QLinearMul", *x, *other, *out),
        m.op("com.microsoft.QLinearConcat", *out, *x, *other, axis=1),
        m.op("com.microsoft.QLinearSigmoid", *x, *out),
        m.op("com.microsoft.QLinearLeakyRelu", *x, *out, alpha=0.2),
        m.op("com.microsoft.QLinearGlobalAveragePool", *x, *out),
        m.op("com.microsoft.QLinearAveragePool", *x, *out, kernel_shape=[2, 2]),
    )
    assert not re.search(r"const f32", dump(m, tmp_path, ["--reference"]))


def test_dynamic_quantization(tmp_path):
    m = Model()
    x = m.input((2, 3, 32))
    values, _, zero = m.ops("DynamicQuantizeLinear", 3, x)
    image = m.op("Reshape", values, [1, 6, 4, 8])
    signed, scales = integers(m, np.int8, 32, 5) // 2, abs(m.normal(5))
    m.output(
        m.op("MatMulInteger", values, signed, zero),
        m.op("MatMulInteger", values, integers(m, np.uint8, 32, 5), zero, integers(m, np.uint8, 5)),
        m.op(
            "ConvInteger",
            image,
            integers(m, np.uint8, 4, 3, 3, 3),
            zero,
            np.uint8(99),
            group=2,
            pads=[1] * 4,
        ),
        m.op("com.microsoft.DynamicQuantizeMatMul", x, signed, scales, "", m.normal(5)),
    )
    assert not re.search("= (conv2d|dense|batch_matmul)", dump(m, tmp_path, steps=0))


def test_a_dynamically_quantized_lstm():
    m = Model()
    filters = [integers(m, np.int8, 2, depth, 32) for depth in (6, 8)]
    grids = [np.float32(m.rng.uniform(2e-3, 4e-3, (2, 32))), np.zeros((2, 32), np.int8)] * 2
    inputs = (m.input((7, 1, 6)), *filters, m.normal(2, 64), "", "", "", "", *grids)
    m.output(
        m.op("com.microsoft.DynamicQuantizeLSTM", *inputs, hidden_size=8, direction="bidirectional")
    )
    (expected,) = models.session(m.proto()).run(None, m.feeds)
    (found,) = models.run(m.proto(), list(m.feeds.values()), ["--reference"])
    np.testing.assert_allclose(found, expected, atol=0.02)


def weight_only():
    m = Model()
    image, rows = m.input((1, 24, 6, 7)), m.input((5, 96))
    halves = m.op("Cast", np.float16(m.normal(33, 24, 3, 3)), to=TensorProto.FLOAT)
    blocks = integers(m, np.uint8, 40, 3, 16), abs(m.normal(120))
    table = m.op("DequantizeLinear", integers(m, np.int8, 90, 32), abs(m.normal(90)), axis=0)
    return m.output(
        m.op("Conv", image, halves, m.normal(33), pads=[1] * 4),
        m.op("Conv", image, weights(m, 40, 12, 3, 1), group=2),
        m.op("Conv", image, weights(m, 24, 1, 5, 5), group=24, pads=[2] * 4),
        m.op(
            "MatMul",
            m.op("Mul", m.input((1, 95)), m.normal(95)),
            weights(m, 95, 50, axis=1, most=7),
        ),
        m.op("com.microsoft.MatMulNBits", rows, *blocks, K=96, N=40, bits=4, block_size=32),
        m.op("Gather", table, m.input(np.int64([3, 89]))),
        m.op("Gather", weights(m, 80, 64, most=7), m.input(np.int64([[0], [7]]))),
    )


@pytest.mark.parametrize("target", ["host", "scalar"])
def test_weights_alone_can_be_narrow(target):
    check(weight_only(), ["--optimize=size", f"--target={target}"])


def test_narrow_weights_stay_small_on_a_microcontroller():
    with models.saved(weight_only().proto()) as path:
        report = aotc.compile_model(path, ["--target=cortex-m4"])
    stored = 33 * 24 * 9 * 2 + 40 * 36 + 24 * 25 + 95 * 50 / 2 + 40 * 48 + 90 * 32 + 80 * 32
    assert report["weight_bytes"] < 1.25 * stored


def test_a_bias_finer_than_the_sums_of_a_pruned_channel():
    m = Model()
    values = np.int8([[1, -2, 3, 4], [0, 0, 0, 0]]).reshape(2, 4, 1, 1)
    pruned = m.op("DequantizeLinear", values, np.float32([0.01, 1]), np.zeros(2, np.int8), axis=0)
    conv = m.op("Conv", real_input(m, np.int8, 1, 4, 8, 8), pruned, np.float32([0, 0.008]))
    check(m.output(m.op("QuantizeLinear", conv, np.float32(0.001), np.int8(0))), steps=1)
