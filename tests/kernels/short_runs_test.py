"""Images with so few channels that kernels join their pixels, or lay their operands out anew."""

import functools
import itertools

import numpy as np
import pytest

from tests.support import aotc
from tests.support.graph import options, pack
from tests.support.needs import runnable
from tests.tflite_ops.cases import Cases, Kind

TARGETS = runnable("x86-64", "x86-64-avx2", "x86-64-avx512", "aarch64", "armv7-neon", "cortex-m55")


def add_pools(c, x):
    for code, (rows, cols, padding) in itertools.product(
        ["MAX_POOL_2D", "AVERAGE_POOL_2D"], [(3, 3, 0), (5, 4, 0), (2, 9, 1)]
    ):
        window = {"filterHeight": rows, "filterWidth": cols, "strideH": 1, "strideW": 1}
        c.case(code, [x], options("Pool2D", padding=padding, **window))


def add_broadcasts(c, x):
    batch, rows, cols, channels = x.shape
    for shape in [(batch, rows, cols, 1), (1, rows, 1, channels), (batch, 1, 1, channels)]:
        other = c.input(shape, c.kind(Kind.of(x).dtype))
        c.case("MUL", [x, other], options("Mul"))
    groups = c.op("RESHAPE", [x, c.constant([batch, rows, cols // 3, 3, channels])])
    c.case("SUB", [c.input((batch, 1, 1, 3, 1), Kind.of(x)), groups], options("Sub"))


def add_dynamic_range_depthwise(c, x, multiplier):
    channels = x.shape[3] * multiplier
    weights = c.weights((1, 3, 3, channels), "int8", 3)
    steps = {"strideH": 1, "strideW": 2, "dilationHFactor": 1, "dilationWFactor": 1}
    table = options("DepthwiseConv2D", fusedActivationFunction=3, **steps)
    c.case("DEPTHWISE_CONV_2D", [x, weights, c.bias(x, weights, channels)], table)


@functools.cache
def subject(dtype):
    c = Cases(runs=1)
    for channels in (1, 3, 8):
        x = c.input((2, 17, 69, channels), c.kind(dtype))
        add_pools(c, x)
        add_broadcasts(c, x)
        table = options("ResizeBilinear", halfPixelCenters=True)
        c.case("RESIZE_BILINEAR", [x, c.constant([40, 150 // channels])], table)
        if dtype == "float32":
            add_dynamic_range_depthwise(c, x, 2 if channels == 3 else 1)
    if dtype == "int8":
        logits = c.given(list(itertools.product(range(-128, 128, 5), repeat=2)), c.kind(dtype, 9))
        for shares in (Kind("int8", 2**-8, -128), Kind("int16", 2**-16, -32768)):
            c.case("SOFTMAX", [logits], options("Softmax", beta=0.7), shares)
            for depth in (16, 21, 32):  # Blocks of rows, and a part of one.
                x = c.input((69, depth), c.kind(dtype))
                c.case("SOFTMAX", [x], options("Softmax", beta=1), shares)
    model = pack(c.model())
    return c, model, c.run(model, engine="evaluator")


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("target", TARGETS)
def test_results_are_the_evaluators(target, dtype):
    c, model, expected = subject(dtype)
    for index, ours in enumerate(c.run(model, ["--target", target])):
        limit = 1e-5 if dtype == "float32" else 0
        np.testing.assert_allclose(ours, expected[index], 0, limit, err_msg=f"output {index}")


@pytest.mark.parametrize("target", runnable("x86-64", "x86-64-avx2"))
def test_a_nan_leaves_the_largest_value_and_a_dynamic_range_alone(target):
    c = Cases(runs=1)
    pixels = np.ones((1, 1, 8, 8))
    pixels[0, 0, :4] = np.float32([np.nan, 100, np.nan, 20])[:, np.newaxis]
    c.case("REDUCE_MAX", [c.given(pixels), c.constant([1, 2])], options("Reducer"))
    x, weights = c.given(pixels), c.constant(np.ones((1, 1, 1, 8)), Kind("int8", 1 / 127))
    steps = {"strideH": 1, "strideW": 1, "dilationHFactor": 1, "dilationWFactor": 1}
    c.case("CONV_2D", [x, weights, c.constant([0], Kind())], options("Conv2D", **steps))
    largest, sums = c.run(flags=["--target", target])
    assert largest.ravel().tolist() == [100] * 8
    assert sums.ravel()[1] == pytest.approx(800)


@pytest.mark.parametrize("flags", ["--target cortex-m55", "--target aarch64 --ram-limit 40K"])
def test_longer_runs_cost_no_ram_where_it_is_short(flags, tmp_path):
    c = Cases(runs=1)
    x = c.input((1, 48, 48, 16))
    add_dynamic_range_depthwise(c, x, 1)
    (tmp_path / "model.tflite").write_bytes(pack(c.model()))
    report = aotc.compile_model(tmp_path / "model.tflite", flags.split())
    assert report["arena_bytes"] < 2 * np.prod(x.shape)
