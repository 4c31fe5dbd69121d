"""Seeded layers on the tiles of AArch64 and x86, checked on the evaluator."""

import itertools
import random

import numpy as np
import pytest

from tests.kernels.forcing import force
from tests.support import aotc
from tests.support.graph import Quantization, options, side_by_side
from tests.support.needs import runnable
from tests.support.network import Network
from tests.support.quantizer import Kind
from tests.tflite_ops.cases import Cases

KINDS = [Kind.FP32, Kind.INT8_PER_CHANNEL, Kind.UINT8]
ACTIVATIONS = ["NONE", "RELU", "RELU6"]
SIZES = [(3, 3), (3, 3), (5, 5), (2, 3), (7, 7)]
LANES = {
    **dict.fromkeys(["cortex-a55", "cortex-a76", "aarch64-i8mm"], 4),
    "x86-64-avx2": 8,
    "x86-64-avx512": 16,
}


def activated(net, rng, y):
    """Half of the layers end in a function that the epilogue computes or looks up."""
    code = rng.choice([None] * 4 + ["HARD_SWISH", "LOGISTIC", "TANH", "PRELU"])
    if code is None or (code == "PRELU" and net.kind.quantized):
        return y
    return net.op(code, [y] + [net.constant(net.rng.normal(size=y.shape[3]))] * (code == "PRELU"))


def convolution(net, rng, mmla):
    size = rng.choice([(1, 1), (1, 1), (3, 3), (2, 1), (1, 5)])
    x = net.input((rng.randint(1, 2), rng.randint(2, 6), rng.randint(4, 13), rng.randint(1, 33)))
    name = f"gemm_{'i8' if net.kind.quantized else 'f32'}"
    if size[1] > 1 and net.kind is not Kind.UINT8 and rng.random() < 0.4:
        return net.conv(x, 3, size), f"{name}_{rng.randint(1, 7)}x3c4"
    channels = rng.randint(9, 41)
    adds = rng.random() < 0.3 and net.kind is not Kind.UINT8  # Its conversion comes between.
    y = net.conv(x, channels, size, activation="NONE" if adds else rng.choice(ACTIVATIONS))
    if adds:
        y = net.binary("ADD", y, net.input(y.shape), rng.choice(ACTIVATIONS))
    pixels = rng.choice([2, 4, 6]) if mmla else rng.randint(1, 7)
    kernel = f"{name}_{pixels}x{rng.choice([4, 8, 12])}"
    return y, f"{kernel}{'_mmla' if mmla else ''}{'_add' if adds else ''}"


def depthwise(net, rng, float_widths=(4, 8), float_sizes=(*SIZES, (1, 35))):
    stride = rng.choice([1, 1, 2])
    dilation = rng.choice([1, 1, 2, 3]) if stride == 1 else 1
    size = rng.choice(float_sizes if net.kind is Kind.FP32 else SIZES)
    pixels = rng.randint(1, 4)
    shape = rng.randint(1, 2), rng.randint(2, 9), pixels * stride * dilation + rng.randint(1, 9)
    window = {"stride": (stride, stride), "dilation": (dilation, dilation)}
    x = net.input((*shape, rng.randint(max(float_widths), 29)))
    y = net.depthwise(x, size, activation=rng.choice(ACTIVATIONS), **window)
    if not net.kind.quantized:
        return y, f"depthwise_tile_f32_1x{pixels}x{rng.choice(float_widths)}"
    height = rng.randint(1, 2) if stride == dilation == 1 else 1
    return y, f"depthwise_tile_i8_{height}x{pixels}x8"


def pooled(net, rng, lanes, mmla):
    """Odd sizes leave a row and a column that no window of the pool covers."""
    size = rng.choice([(1, 1), (3, 3), (2, 1), (1, 3)])
    batch = 1 if size == (1, 1) else rng.randint(1, 2)  # A pointwise layer stacks its images.
    x = net.input((batch, rng.randint(5, 12), rng.randint(5, 14), rng.randint(1, 19)))
    y = net.conv(
        x,
        rng.randint(2 * lanes, 5 * lanes),
        size,
        stride=tuple(rng.choice([1, 1, 2]) if taps > 1 else 1 for taps in size),
        padding=rng.choice(["SAME", "VALID"]),
        activation=rng.choice(ACTIVATIONS),
    )
    name = f"gemm_{'i8' if net.kind.quantized else 'f32'}_4x{lanes * rng.randint(1, 2)}"
    y = net.pool("MAX", y, (2, 2), stride=(2, 2), padding="VALID")
    return y, f"{name}{'_mmla' if mmla and net.kind.quantized else ''}_pool"


def rectified(net, rng, lanes):
    """Depths pass the 64 terms of a chunk, and some layers have a narrower last panel."""
    depth = rng.choice([3, 31, 64, 65, 150])
    x = net.op(
        "RELU", [net.input((rng.randint(1, 2), rng.randint(1, 5), rng.randint(1, 9), depth))]
    )
    vectors, width = rng.choice([(4, 4), (5, 5), (9, 9), (13, 7), (16, 8)])
    channels = vectors * lanes - rng.randrange(lanes)
    adds = rng.random() < 0.3
    window = rng.choice([{}, {}, {"stride": (2, 2)}, {"dilation": (2, 2)}])
    size = rng.choice([(1, 1), (1, 1), (3, 3), (2, 1)])
    y = net.conv(x, channels, size, activation="NONE" if adds else "RELU6", **window)
    if adds:
        y = net.binary("ADD", y, net.input(y.shape), rng.choice(ACTIVATIONS))
    return y, f"rectified_f32_{width * lanes}{'_add' if adds else ''}"


def check(target, kinds, layer, folder, more_flags=()):
    rng = random.Random(target)
    graphs, kernels, inputs = [], [], []
    for index, kind in enumerate(kinds):
        net = Network(f"layer{index}", kind, runs=2, range_jitter=0.2)
        y, kernel = layer(index, net, rng)
        graphs.append(net.finish(activated(net, rng, y)))
        kernels.append(kernel)
        inputs += net.sample_inputs()
    model, flags = force(graphs, kernels, target, folder)

    results = zip(
        aotc.run(model, inputs, [*flags, *more_flags]),
        aotc.run(model, inputs, ["--reference"]),
        strict=True,
    )
    for kind, kernel, (actual, exact) in zip(kinds, kernels, results, strict=True):
        tolerance = 1e-5 * np.abs(exact).max() if kind is Kind.FP32 else 0
        np.testing.assert_allclose(actual, exact, rtol=0, atol=tolerance, err_msg=kernel)


@pytest.mark.parametrize("target", runnable("cortex-a76", "cortex-a55", "aarch64-i8mm"))
def test_tiles_match_the_evaluator(target, tmp_path):
    mmla = target.endswith("i8mm")

    def layer(index, net, rng):
        return convolution(net, rng, mmla) if mmla or index % 2 else depthwise(net, rng)

    check(target, KINDS[1:] * 3 if mmla else KINDS * 8, layer, tmp_path)


@pytest.mark.parametrize("target", runnable("x86-64-avx2", "x86-64-avx512"))
def test_depthwise_tiles_on_x86(target, tmp_path):
    kinds, lanes = (KINDS * 6, 8) if target.endswith("avx2") else ([Kind.FP32] * 6, 16)
    wide = [(1, 35), (3, 8), (9, 9)]  # Narrower float windows slide in registers.
    check(target, kinds, lambda _, net, rng: depthwise(net, rng, [lanes], wide), tmp_path)


@pytest.mark.parametrize("target", runnable("cortex-a76", "x86-64-avx2"))
def test_narrow_tiles_stay_inside_a_causal_sequence(target, tmp_path):
    def layer(_, net, __):
        x = net.pad(net.input((1, 1, 8192, 1)), [[0, 0], [0, 0], [4, 0], [0, 0]])
        return net.conv(x, 2, (1, 5), padding="VALID"), "gemm_f32_4x2c4"

    check(target, [Kind.FP32], layer, tmp_path)


@pytest.mark.parametrize("target", runnable(*LANES))
def test_tiles_that_pool(target, tmp_path):
    def layer(_, net, rng):
        return pooled(net, rng, LANES[target], mmla=target.endswith("i8mm"))

    check(target, KINDS[:2] * 5, layer, tmp_path)


@pytest.mark.parametrize("target", runnable("cortex-a76", "x86-64-avx2"))
def test_a_pool_after_a_bias_that_is_an_input(target):
    c = Cases()
    operands = [c.input((1, 32, 32, 3)), c.weights((64, 3, 3, 3)), c.input((64,))]
    y = c.op("CONV_2D", operands, options("Conv2D", strideH=1, strideW=1))
    halves = options("Pool2D", strideH=2, strideW=2, filterHeight=2, filterWidth=2)
    c.case("MAX_POOL_2D", [y], halves)
    (actual,) = c.run(flags=["--target", target])
    np.testing.assert_allclose(actual, c.run(engine="evaluator")[0], rtol=0, atol=1e-5)


@pytest.mark.parametrize("target", runnable("cortex-a76", "x86-64-avx2", "x86-64-avx512"))
def test_tiles_that_skip_zeros(target, tmp_path):
    check(
        target, [Kind.FP32] * 12, lambda _, net, rng: rectified(net, rng, LANES[target]), tmp_path
    )


@pytest.mark.needs("x86-64-avx2")
@pytest.mark.parametrize("flags", ["--threads 2", "--optimize ram"])
def test_both_under_other_schedules(flags, tmp_path):
    def layer(index, net, rng):
        return rectified(net, rng, 8) if index < 4 else pooled(net, rng, 8, mmla=False)

    check("x86-64-avx2", [Kind.FP32] * 4 + KINDS[:2] * 2, layer, tmp_path, flags.split())


@pytest.mark.parametrize("target", runnable("x86-64-avx2", "x86-64-avx512"))
def test_tiles_that_prefetch_cold_weights(target, tmp_path):
    def layer(index, net, _):
        x = net.input((1, 3, 7, 1201))
        if index == 0:
            return net.conv(net.op("RELU", [x]), 56 * LANES[target] - 3), r"rectified_f32_\d+"
        return net.conv(x, 1003), rf"gemm_{'i8' if net.kind.quantized else 'f32'}_[3-7]x\d+"

    check(target, [Kind.FP32, *KINDS[:2]], layer, tmp_path)
    source = (tmp_path / "out/model.cc").read_text()
    assert "/*cold=*/true" in source
    assert "Prefetching<rt::FloatProducts" in source


@pytest.mark.parametrize("target", runnable("cortex-a53", "cortex-a76", "x86-64-avx2"))
def test_int8_filters_that_are_packed_at_run_time(target):
    net = Network("products", Kind.INT8_PER_CHANNEL, runs=2, range_jitter=0.2)
    results = []
    for depth, channels, transposed in itertools.product((8, 22), (16, 37), (False, True)):
        x = net.input((2, 9, depth))
        y = net.input((2, channels, depth) if transposed else (2, depth, channels))
        results.append(net.op("BATCH_MATMUL", [x, y], options("BatchMatMul", adjY=transposed)))
    model, inputs = net.finish(*results).serialize(), net.sample_inputs()
    expected = aotc.run(model, inputs, ["--reference"])
    for actual, exact in zip(aotc.run(model, inputs, ["--target", target]), expected, strict=True):
        np.testing.assert_array_equal(actual, exact)


def every_sum_layer(zero_point, activation):
    """Its inputs below give each sum from -16,384 to 16,256, and ties among them."""
    net = Network(f"sums{zero_point}", Kind.INT8_PER_CHANNEL)
    graph = net.finish(net.conv(net.input((1, 256, 256, 2)), 48, activation=activation))
    (op,) = graph.operators
    x, weights, bias = op.inputs
    scales = np.exp(net.rng.uniform(-7, -1, 48)).astype(np.float32)
    scales[:6] = 1 / 2, 1 / 64, 3 / 128, 1 / 255, 1 / 300, 1e-9
    weights.data[...] = np.array([1, 127])
    bias.data[...] = net.rng.integers(-40, 40, 48) / np.maximum(scales, 1e-7)
    x.quantization = Quantization(np.ones(1, np.float32))
    weights.quantization = bias.quantization = Quantization(scales)
    op.output.quantization = Quantization(np.ones(1, np.float32), zero_point)
    return graph


@pytest.mark.needs("aarch64")
def test_biased_sums_round_every_sum_as_the_evaluator_does(tmp_path):
    layers = [(-128, "NONE"), (-37, "NONE"), (10, "RELU")]
    model = tmp_path / "model.tflite"
    model.write_bytes(side_by_side([every_sum_layer(*layer) for layer in layers]).serialize())
    flags = ["--target", "cortex-a76"]
    aotc.compile_into(model, tmp_path / "out", flags)
    source = (tmp_path / "out/model.cc").read_text()
    assert source.count("ConvParams<rt::BiasedInt8Epilogue") == len(layers)

    pairs = np.moveaxis(np.mgrid[-128:128, -128:128], 0, -1).astype(np.int8)
    inputs = [pairs[None, None]] * len(layers)
    for actual, exact in zip(
        aotc.run(model, inputs, flags), aotc.run(model, inputs, ["--reference"]), strict=True
    ):
        np.testing.assert_array_equal(actual, exact)
