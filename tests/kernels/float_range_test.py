"""A float convolution's output depends on its own window alone, whatever its neighbours hold."""

import numpy as np
import pytest

from tests.kernels.forcing import force
from tests.support import aotc
from tests.support.needs import runnable
from tests.support.network import Network
from tests.support.quantizer import Kind


def mixed(weights, bias):
    pass


def no_bias(weights, bias):
    bias[:] = 0


def blur(weights, bias):
    weights[:], bias[:] = np.abs(weights), 0


def shift_each_channel(weights, bias):
    weights[:], bias[:] = 0, 0
    for channel, filter_ in enumerate(weights):
        filter_[-1, -1, channel % filter_.shape[-1]] = 1


# Input shape, channels, filter size, what is done to the weights, and the kernel.
WINOGRAD = [
    ((1, 13, 14, 19), 21, (3, 3), mixed, "winograd_f32_4x4"),
    ((1, 13, 15, 64), 16, (3, 3), blur, "winograd_f32_4x4"),
    ((1, 12, 14, 19), 21, (3, 3), shift_each_channel, "winograd_f32_4x4"),
    ((1, 11, 14, 19), 21, (3, 3), no_bias, "winograd_f32_4x4"),
    ((1, 9, 13, 3), 8, (1, 5), blur, "winograd_f32_1x4"),
]
FILLED = [
    ((1, 6, 9, 3), 12, (2, 5), mixed, r"gemm_f32_\d+x12c\d+"),
    ((1, 5, 40, 3), 12, (3, 3), mixed, r"gemm_f32_\d+x12c\d+"),
    ((1, 4, 12, 3), 4, (3, 3), mixed, r"gemm_f32_.*_join\d+"),
    ((1, 4, 48, 3), 2, (1, 1), mixed, r"gemm_f32_.*_join\d+"),
]


def hard_inputs(shape, rng, finite):
    """Ordinary values beside, in turn, zeros, larger and larger values, and lone extremes."""
    runs = []

    def add(factor=1.0):
        runs.append(rng.uniform(0.5, 1, shape) * factor)
        return runs[-1]

    for factor in (1, 1e-25, 1e25):
        add(factor)[:, 2:9, 3:10] = 0
    for large in (30, 1e2, 3e2, 1e3, 3e3, 1e4, 1e6, 1e9, 1e30):
        add()[:, :, shape[2] // 2 :] *= large
        add()[:, 3, 5, -1] *= -large
    add()[:, 2:9, 3:10, 0] = 0
    add(1e-30)[:, 3, 5] = 1e-10
    for extreme in (1e38,) if finite else (1e38, np.inf, -np.inf, np.nan):
        add()[:, 3, 5, 0] = extreme
    return np.stack(runs).astype(np.float32)


def convolve(images, weights, bias):
    """In float64, with SAME padding."""
    pads = [((size - 1) // 2, size // 2) for size in weights.shape[1:3]]
    padded = np.pad(images.astype(np.float64), [(0, 0), (0, 0), *pads, (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[1:3], axis=(2, 3))
    return np.einsum("rnyxcij,kijc->rnyxk", windows, weights.astype(np.float64)) + bias


def errors_beside_terms(rows, target, folder, more_flags=()):
    """For each layer, the largest error of an output over the sum of its terms' magnitudes."""
    graphs, inputs, filters = [], [], []
    for index, (shape, channels, size, adjust, _) in enumerate(rows):
        net = Network(f"layer{index}", Kind.FP32)
        graphs.append(net.finish(net.conv(net.input(shape), channels, size)))
        filters.append([operand.data for operand in graphs[-1].operators[0].inputs[1:]])
        adjust(*filters[-1])
        inputs.append(hard_inputs(shape, net.rng, finite=bool(more_flags)))
    model, flags = force(graphs, [row[-1] for row in rows], target, folder)

    errors = []
    outputs = aotc.run(model, inputs, [*flags, *more_flags])
    with np.errstate(invalid="ignore", divide="ignore"):
        for images, (weights, bias), actual in zip(inputs, filters, outputs, strict=True):
            exact = convolve(images, weights, bias)
            terms = convolve(np.abs(images), np.abs(weights), np.abs(bias))
            same = (actual == exact) | (np.isnan(actual) & np.isnan(exact))
            error = np.nan_to_num(np.abs(actual - exact) / terms, nan=np.inf)
            errors.append(np.where(same, 0, error).max())
    return errors


@pytest.mark.parametrize(
    "target", runnable("x86-64", "x86-64-avx2", "x86-64-avx512", "aarch64", "armv7-neon")
)
def test_errors_are_small_beside_each_outputs_own_terms(target, tmp_path):
    rows = WINOGRAD + (FILLED if "avx" in target else [])
    errors = errors_beside_terms(rows, target, tmp_path)
    assert max(errors) < 3e-4, errors


def test_fast_math_drops_the_guard(tmp_path):
    assert min(errors_beside_terms(WINOGRAD[:1], "x86-64", tmp_path, ["--fast-math"])) > 1
