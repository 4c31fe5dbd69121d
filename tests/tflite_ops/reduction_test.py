"""Ops that combine elements along axes."""

import itertools

import numpy as np
import pytest

from tests.support import litert
from tests.support.graph import options
from tests.tflite_ops.cases import BOOL, FLOAT, INT32, INT64, QUANTIZED, Cases, Kind


def reduction(c, code, kind, result=None):
    x = c.input(c.shape(), kind)
    rank = len(x.shape)
    axes = c.constant([c.between(-rank, rank - 1) for _ in range(c.between(1, rank))])
    c.case(code, [x, axes], options("Reducer", keepDims=c.flip()), result)


@pytest.mark.parametrize("dtype", ["float32", "int32", *QUANTIZED])
def test_reductions(dtype):
    c = Cases(runs=6)
    for _ in range(8):
        reduction(c, "MEAN", c.kind(dtype), c.kind(dtype))
        reduction(c, "SUM", c.kind(dtype), c.kind(dtype, 12))
        for code in ["REDUCE_MAX", "REDUCE_MIN"] + ["REDUCE_PROD"] * (dtype not in QUANTIZED):
            reduction(c, code, c.kind(dtype))
    c.check()


def test_any_and_all():
    c = Cases(runs=6)
    for code in ["REDUCE_ANY", "REDUCE_ALL"] * 8:
        reduction(c, code, BOOL)
    c.check()


@pytest.mark.parametrize("kind", [FLOAT, INT32, Kind("int8", 0.5, 1), Kind("uint8", 0.5, 9)])
def test_ranking(kind):
    c = Cases()
    for table, (index, code) in itertools.product(["Max", "Min"] * 3, ((INT32, 2), (INT64, 4))):
        x = c.input(c.shape(), kind)
        axis = c.constant(c.between(-len(x.shape), len(x.shape) - 1))
        c.case("ARG_" + table.upper(), [x, axis], options("Arg" + table, outputType=code), index)
    for k in (1, 4, 19):
        inputs = [c.input((*c.shape(0, 2), 19), kind), c.constant(k)]
        c.outputs += c.node("TOPK_V2", inputs, [kind, INT32])
    c.check()


def test_running_sums():
    c = Cases()
    for kind, exclusive, reverse in itertools.product((FLOAT, INT32, INT64), (0, 1), (0, 1)):
        x = c.input(c.shape(), kind)
        axis = c.constant(c.between(-len(x.shape), len(x.shape) - 1))
        c.case("CUMSUM", [x, axis], options("Cumsum", exclusive=exclusive, reverse=reverse))
    c.check()


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_normalizations(dtype):
    c = Cases()

    def fixed(scale, zero_point):
        return FLOAT if dtype == "float32" else Kind(dtype, scale, np.iinfo(dtype).min + zero_point)

    for depth in (1, 3, 10, 100):
        x = c.input((*c.shape(0, 3), depth), c.kind(dtype, 4), (-4, 4))
        c.case("SOFTMAX", [x], options("Softmax", beta=c.pick(1, 0.4, 2)), fixed(1 / 256, 0))
        c.case("LOG_SOFTMAX", [x], result=fixed(1 / 16, 255))
        c.case("L2_NORMALIZATION", [x], options("L2Norm"), fixed(1 / 128, 128))
    if dtype == "float32":
        c.case("L2_NORMALIZATION", [c.input((2, 5), span=(0, 1e-8))], options("L2Norm"))
    c.check()


@pytest.mark.parametrize("dtype", QUANTIZED)
def test_quantized_rows_round_their_true_values(dtype):
    c, expected = Cases(), []
    for depth, reach in itertools.product((1, 2, 37, 1000, 20000), (0.01, 4, 1e7)):
        x = c.input((3, depth), c.kind(dtype, reach), (-reach, reach))
        real = (c.inputs[x] - np.float64(Kind.of(x).zero_point)) * Kind.of(x).scale
        below = real - real.max(-1, keepdims=True)
        c.case("LOG_SOFTMAX", [x], result=c.kind(dtype, 12))
        expected.append(below - np.log(np.exp(below).sum(-1, keepdims=True)))
        c.case("L2_NORMALIZATION", [x], options("L2Norm"), c.kind(dtype, 1))
        expected.append(real / np.maximum(np.linalg.norm(real, axis=-1, keepdims=True), 1e-6))
    limits = np.iinfo(dtype)
    for result, ours, real in zip(c.outputs, c.run(engine="evaluator"), expected, strict=True):
        steps = real / Kind.of(result).scale + Kind.of(result).zero_point
        error = np.abs(ours - np.clip(steps, limits.min, limits.max)).max()
        assert error < (0.6 if dtype == "int16" else 0.502)


def test_local_response_normalization():
    c = Cases()
    for radius in (0, 2, 20):
        table = options("LocalResponseNormalization", radius=radius, bias=1.5, alpha=0.3, beta=0.75)
        c.case("LOCAL_RESPONSE_NORMALIZATION", [c.input((2, 3, 2, 7))], table)
    c.check(c.expected(litert.Kernels.OPTIMIZED))  # The reference kernel's window is one short.


def test_16_bit_softmax():
    c = Cases()
    for depth, reach in itertools.product((1, 2, 12, 300), (1, 5, 30)):
        x = c.input((20, depth), c.kind("int16", reach), (-reach, reach))
        c.case("SOFTMAX", [x], options("Softmax", beta=c.pick(1, 0.5)), Kind("int16", 2**-15))
    x = c.input((4, 12), c.kind("int8"))
    c.case("SOFTMAX", [x], options("Softmax", beta=1), Kind("int16", 2**-16, -32768))
    c.check()


def test_fourier_transform():
    c = Cases()
    for shape, lengths in (((3, 1, 64), (1, 64)), ((1, 20), (1, 32)), ((2, 5, 9), (4, 8))):
        spectrum = c.op("RFFT2D", [c.input(shape), c.constant(lengths)], result=Kind("complex64"))
        c.outputs.append(spectrum)
        flat = c.op("RESHAPE", [spectrum, c.constant([-1])])
        for code in ("REAL", "IMAG", "COMPLEX_ABS"):
            c.case(code, [flat], result=FLOAT)
    c.check()
