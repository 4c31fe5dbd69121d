"""Forces each kind of convolution kernel through a tuning file and checks it on the evaluator.

The estimate picks most of them only for large layers, so other tests would seldom reach them.
"""

import functools
import os
import subprocess

import numpy as np
import pytest

from tests.kernels.forcing import force
from tests.support import aotc
from tests.support.needs import runnable
from tests.support.network import Network
from tests.support.quantizer import Kind

# Input shape, channels, filter size, whether a residual is added, and the kernel to ask for. The
# shapes leave partial tiles at the right and the bottom, and partial vectors on both sides.
FLOAT_LAYERS = [
    ((1, 9, 11, 19), 37, (3, 3), False, "winograd_f32_4x4"),
    ((2, 7, 5, 16), 16, (3, 3), True, "winograd_f32_2x2_add"),
    ((1, 5, 13, 3), 70, (3, 3), False, "winograd_f32_2x6"),
    ((1, 8, 7, 21), 9, (5, 5), False, "winograd_f32_2x2"),
    ((1, 6, 9, 17), 18, (1, 7), False, "winograd_f32_1x2"),
    ((1, 10, 3, 33), 33, (5, 1), True, "winograd_f32_4x1_add"),
    ((1, 9, 9, 45), 27, (1, 1), False, "sparse_f32_16"),
    ((2, 5, 7, 34), 34, (1, 1), True, "sparse_f32_16_add"),
    ((1, 5, 11, 8), 12, (2, 2), False, r"gemm_f32_\d+x12c\d+"),
    ((1, 6, 9, 3), 12, (2, 5), False, r"gemm_f32_\d+x12c\d+"),
    ((1, 7, 9, 32), 4, (1, 1), False, r"gemm_f32_\d+x4c\d+"),
    ((1, 3, 13, 12), 12, (1, 3), True, r"gemm_f32_\d+x12c\d+_add"),
    ((1, 4, 12, 3), 4, (3, 3), False, r"gemm_f32_.*_join\d+"),
    ((1, 23, 1, 7), 20, (3, 1), False, r"gemm_f32_.*_vertical"),
    ((1, 6, 5, 9), 35, (2, 2), False, "xnnpack"),
    ((1, 9, 10, 16), 24, (3, 3), False, "winograd_f32_4x4"),
    ((1, 9, 11, 16), 24, (3, 3), False, "winograd_f32_2x4_sums4"),  # For a limit on RAM.
    ((1, 5, 6, 20), 16, (5, 3), False, "gemm_f32_3x16"),  # Rows of padding are left out.
]
INT8_LAYERS = [
    ((1, 5, 11, 7), 24, (3, 3), False, r"gemm_i8_\d+x24c\d+"),
    ((1, 7, 9, 70), 2, (1, 1), False, r"gemm_i8_\d+x2c\d+"),
    ((1, 3, 13, 16), 16, (1, 3), True, r"gemm_i8_\d+x16c\d+_add"),
    ((1, 4, 12, 3), 4, (3, 3), False, r"gemm_i8_.*_join\d+"),
    ((1, 23, 1, 7), 20, (3, 1), False, r"gemm_i8_.*_vertical"),
    ((1, 6, 5, 9), 35, (2, 2), False, "xnnpack"),
]
# Only where the dot product takes 16-bit operands.
INT8_WINOGRAD_LAYERS = [
    ((1, 9, 11, 19), 37, (3, 3), False, "winograd_i8_2x2"),
    ((2, 7, 5, 48), 48, (3, 3), True, "winograd_i8_2x2_add"),
    ((1, 4, 9, 5), 10, (1, 3), False, "winograd_i8_1x2"),
    ((1, 7, 9, 21), 35, (3, 3), False, "winograd_i8_2x2_sums6"),  # For a limit on RAM.
]


def build(index, kind, shape, channels, size, adds, wanted):
    net = Network(f"layer{index}", kind, runs=2, range_jitter=0.2)
    x = net.input(shape)
    y = net.conv(x, channels, size, activation="NONE" if adds else "RELU6")
    graph = net.finish(net.op("ADD", [y, x]) if adds else y)
    if wanted.startswith("sparse"):
        weights = graph.operators[0].inputs[1].data
        weights *= net.rng.random(weights.shape) < 0.2
        weights[1] = 0
    return graph, net.sample_inputs()


def rows_for(target):
    if not target.startswith("x86"):  # tests/device has the rest of ARM's kernels.
        rows = [((2, 5, 7, 34), 27, (1, 1), False, "sparse_f32_4")]
        if target == "aarch64":
            rows += [
                ((1, 9, 9, 45), 27, (1, 1), False, "sparse_f32_36"),
                ((2, 5, 7, 34), 34, (1, 1), True, "sparse_f32_24_add"),
            ]
        return [(Kind.FP32, *row) for row in rows]
    rows = [(Kind.INT8_PER_CHANNEL, *row) for row in INT8_LAYERS]
    if target != "x86-64-avx512vnni":
        rows += [(Kind.FP32, *row) for row in FLOAT_LAYERS]
        rows += [(Kind.INT8_PER_CHANNEL, *row) for row in INT8_WINOGRAD_LAYERS]
        rows.append((Kind.UINT8, (1, 5, 6, 18), 17, (3, 3), False, "winograd_i8_2x2"))
    return rows


@pytest.mark.parametrize(
    "target", runnable("x86-64-avx2", "x86-64-avx512", "x86-64-avx512vnni", "aarch64", "armv7-neon")
)
def test_forced_kernels_match_the_evaluator(target, tmp_path):
    rows = rows_for(target)
    built = [build(index, *row) for index, row in enumerate(rows)]
    model, flags = force([graph for graph, _ in built], [row[-1] for row in rows], target, tmp_path)
    inputs = [values for _, samples in built for values in samples]

    expected = aotc.run(model, inputs, ["--reference"])
    for row, actual, exact in zip(rows, aotc.run(model, inputs, flags), expected, strict=True):
        tolerance = 1e-5 * np.abs(exact).max() if row[0] is Kind.FP32 else 0
        np.testing.assert_allclose(actual, exact, rtol=0, atol=tolerance, err_msg=str(row))


def test_tune_writes_a_file_that_compiles_the_same_bytes_twice(tmp_path):
    graph, _ = build(0, Kind.FP32, *FLOAT_LAYERS[0])
    (tmp_path / "m.tflite").write_bytes(graph.serialize())
    call = functools.partial(subprocess.run, cwd=tmp_path, capture_output=True, text=True)
    binary = os.path.abspath(os.environ["AOTC"])

    tuned = call([binary, "tune", "m.tflite", "--target", "scalar", "--seconds", "0.01"])
    assert tuned.returncode == 0, tuned.stderr
    assert (tmp_path / "m.tuning").read_text().startswith("aotc-tuning 1\ntarget scalar\n")
    for folder in ("a", "b"):
        call([binary, "m.tflite", "--target", "scalar", "--tuning", "m.tuning", "-o", folder])
    assert (tmp_path / "a/m.cc").read_bytes() == (tmp_path / "b/m.cc").read_bytes()

    wrong = call([binary, "m.tflite", "--target", "cortex-m4", "--tuning", "m.tuning"])
    assert wrong.returncode == 1
    assert 'tuned for "scalar"' in wrong.stderr
    emulated = call([binary, "tune", "m.tflite", "--target", "cortex-m4"])
    assert emulated.returncode == 2
    assert "--runner" in emulated.stderr
