"""Integer ops whose definitions pass through real numbers give the same bits everywhere."""

import functools

import numpy as np
import pytest

from tests.support.graph import options
from tests.support.needs import runnable
from tests.tflite_ops.cases import Cases, Kind

TARGETS = ("host", "x86-64", "x86-64-avx2", "aarch64", "armv7-neon", "cortex-m4")


def real(c, tensor):
    kind = Kind.of(tensor)
    return (c.inputs[tensor].astype(float) - kind.zero_point) * kind.scale


def log_softmax(x):
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def add_resizes(c):
    for convention in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
        x = c.input((1, 7, 9, 19), c.kind("int16"))
        c.case(
            "RESIZE_BILINEAR", [x, c.constant([16, 13])], options("ResizeBilinear", **convention)
        )


@functools.cache
def model():
    """Returns the cases, the real value of each but the resizes, and the evaluator's results."""
    c, rights = Cases(runs=1), []

    def add(code, inputs, table, kind, right):
        c.case(code, inputs, table, kind)
        rights.append(right)

    for dtype, steps in (("int8", 256), ("uint8", 256), ("int16", 65536)):
        limits = np.iinfo(dtype)
        for depth in (5, 700):
            x = c.input((3000 // depth, depth), c.kind(dtype, 4), (-3, 3))
            values = real(c, x)
            unit = values / np.linalg.norm(values, axis=-1, keepdims=True)
            middle = (limits.min + limits.max + 1) // 2
            add("L2_NORMALIZATION", [x], options("L2Norm"), Kind(dtype, 2 / steps, middle), unit)
            logs = Kind(dtype, 16 / steps, limits.max)
            add("LOG_SOFTMAX", [x], None, logs, log_softmax(values))

    x = c.input((600, 5), c.kind("int16", 4), (-3, 3))
    values = real(c, x)
    fine = Kind("int16", 1 / 30000)
    add("SOFTMAX", [x], options("Softmax", beta=0.5), fine, np.exp(log_softmax(values / 2)))
    add(
        "REDUCE_PROD",
        [x, c.constant([1])],
        options("Reducer"),
        c.kind("int16", 99),
        values.prod(-1),
    )
    add("HARD_SWISH", [x], None, Kind.of(x), values * np.clip(values + 3, 0, 6) / 6)
    add("SQUARED_DIFFERENCE", [x, x], None, Kind.of(x), 0 * values)
    add("CUMSUM", [x, c.constant(1)], options("Cumsum"), c.kind("int16", 15), values.cumsum(-1))
    add_resizes(c)
    return c, rights, c.run(engine="evaluator")


def test_the_evaluator_rounds_the_real_value():
    c, rights, results = model()
    for i, (tensor, right, ours) in enumerate(zip(c.outputs, rights, results, strict=False)):
        kind, limits = Kind.of(tensor), np.iinfo(ours.dtype)
        steps = np.clip(right / kind.scale + kind.zero_point, limits.min, limits.max)
        np.testing.assert_allclose(ours, steps, rtol=0, atol=0.6, err_msg=f"output {i}")


def test_int16_resize_has_the_bits_of_litert():
    c = Cases(runs=1)
    add_resizes(c)
    for ours, theirs in zip(c.run(engine="evaluator"), c.expected(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("target", runnable(*TARGETS))
def test_generated_code_has_the_bits_of_the_evaluator(target):
    c, _, exact = model()
    for i, ours in enumerate(c.run(flags=["--target", target])):
        np.testing.assert_array_equal(ours, exact[i], err_msg=f"output {i}")
