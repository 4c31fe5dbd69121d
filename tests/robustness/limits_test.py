"""Small files that ask for a great deal are refused with the reason, in bounded memory."""

import os
import resource
import subprocess

import numpy as np
import pytest

from tests.support.graph import options, pack
from tests.tflite_ops.cases import FLOAT, INT32, Cases

MOST_MEMORY = 2 << 30
SAME = 0


def compile_in_bounds(c, folder):
    (folder / "model.tflite").write_bytes(pack(c.model()))
    return subprocess.run(
        [os.environ["AOTC"], folder / "model.tflite", "-o", folder / "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY)),
        capture_output=True,
        text=True,
        check=False,
    )


def convolution(c, stride=1, dilation=1):
    x, w = c.input((1, 9, 9, 8)), c.weights((8, 3, 3, 8))
    table = options("Conv2D", padding=SAME, strideH=stride, strideW=stride)
    table.dilationHFactor = table.dilationWFactor = dilation
    c.case("CONV_2D", [x, w, c.bias(x, w, 8)], table)


def huge_stride(c):
    convolution(c, stride=1 << 24)


def huge_dilation(c):
    convolution(c, dilation=1 << 23)


def huge_pool(c):
    table = options("Pool2D", padding=SAME, strideH=1, strideW=1)
    table.filterHeight = table.filterWidth = 1 << 24
    c.case("MAX_POOL_2D", [c.input((1, 9, 9, 8))], table)


def many_phases(c):
    table = options("TransposeConv", padding=SAME, strideH=2000, strideW=2000)
    inputs = [c.constant([1, 4000, 4000, 1]), c.weights((1, 3, 3, 1)), c.input((1, 2, 2, 1))]
    c.case("TRANSPOSE_CONV", inputs, table, FLOAT)


def long_resize(c):
    inputs = [c.input((1, 2, 1, 1)), c.constant([1 << 28, 1])]
    c.case("RESIZE_BILINEAR", inputs, options("ResizeBilinear"))


def filled(c, count):
    return c.op("FILL", [c.constant([count]), c.constant(1, FLOAT)], result=FLOAT)


def doubled_constant(c):
    x = filled(c, 1000)
    for _ in range(19):
        x = c.op("CONCATENATION", [x, x], options("Concatenation"))
    c.case("ADD", [x, c.input((1,))])


def constant_read_many_times(c):
    x, y, axis = filled(c, 1 << 18), c.input((1,)), c.constant([0])
    for _ in range(400):
        y = c.op("ADD", [y, c.op("SUM", [x, axis], options("Reducer"))])
    c.outputs.append(y)


def many_ranges(c):
    for start in range(200):
        c.case("RANGE", [c.constant(n) for n in (start, 4_000_000, 1)], result=INT32)


def padded_nothing(c):
    nothing = c.op("SLICE", [c.input((4,)), c.constant([0]), c.constant([0])])
    c.case("PAD", [nothing, c.constant([[0, 500_000_000]])])


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (huge_stride, "past the limit of 2^31 elements"),
        (huge_dilation, "past the limit of 2^31 elements"),
        (huge_pool, "past the limit of 2^31 elements"),
        (many_phases, "more than the limit of 4096"),
        (long_resize, "above the limit of 4194304"),
        (doubled_constant, "constants passes the limit"),
        (constant_read_many_times, "constants passes the limit"),
        (many_ranges, "constants passes the limit"),
        (padded_nothing, "constants passes the limit"),
    ],
)
def test_refused(build, reason, tmp_path):
    c = Cases(runs=1)
    build(c)
    result = compile_in_bounds(c, tmp_path)
    assert (result.returncode, reason in result.stderr) == (1, True), result.stderr[:999]
    assert not (tmp_path / "out").exists()


def test_a_long_missing_bias_is_still_a_constant(tmp_path):
    c = Cases(runs=1)
    weights = c.constant(np.ones((300_000, 1)), FLOAT)
    c.case("FULLY_CONNECTED", [c.input((1, 1)), weights, None], options("FullyConnected"))
    result = compile_in_bounds(c, tmp_path)
    assert result.returncode == 0, result.stderr
