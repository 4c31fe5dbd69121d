"""Finite inputs and constants on which reordered float arithmetic cancels, overflows or underflows.

Each element is judged by itself, against the value that exact arithmetic gives.
"""

import numpy as np
import pytest

from tests.support.graph import options
from tests.support.needs import runnable
from tests.tflite_ops.cases import FLOAT, Cases, Kind

LARGEST = float(np.finfo(np.float32).max)


def given(c, values):
    tensor = c.input(np.shape(values))
    c.inputs[tensor] = np.array([values], np.float32)
    return tensor, c.inputs[tensor][0].astype(float)


def arithmetic(c, name, a, b, **fields):
    operand = b if hasattr(b, "quantization") else c.constant(b, FLOAT)
    return c.op(name.upper(), [a, operand], options(name, **fields))


def reduction(c, code, x, axes):
    return c.op(code, [x, c.constant(axes)], options("Reducer", keepDims=True))


def normalized_sensor(c):
    mean, scale = np.float32([101325, 293, 0, 9.81]), np.float32([0.5, 40, 1, 800])
    x, values = given(c, mean + c.rng.uniform(0.5, 1, (8, 4)) / scale)
    weights = c.constant(c.rng.uniform(0.5, 1, (3, 4)), FLOAT)
    unit = arithmetic(c, "Mul", arithmetic(c, "Sub", x, mean), scale)
    y = c.op("FULLY_CONNECTED", [unit, weights, None], options("FullyConnected"))
    return y, (values - mean) * scale @ weights.data.T


def attention_mask(c):
    x, values = given(c, np.tile([0, 0.5, 0, 1e-30], 8))
    y = arithmetic(c, "Mul", arithmetic(c, "Mul", x, -LARGEST), 1.44)
    return y, values * -LARGEST * 1.44


def dead_channel_of_batch_norm(c):
    x, values = given(c, c.rng.uniform(1, 2, (1, 18, 18, 16)))
    scale = np.float32([1, 2e-39, 2, 1] * 4)
    scaled = arithmetic(c, "Mul", x, scale)
    active = arithmetic(c, "Add", scaled, np.full(16, 0.5), fusedActivationFunction=1)
    operands = [active, c.constant(np.ones((16, 3, 3, 16)), FLOAT)]
    operands.append(c.constant(np.zeros(16), FLOAT))
    y = c.op("CONV_2D", operands, options("Conv2D", padding=1, strideH=1, strideW=1))
    windows = np.lib.stride_tricks.sliding_window_view(values * scale + 0.5, (3, 3), (1, 2))
    return y, windows.sum(axis=(3, 4, 5))[..., None]


def instance_norm(c, shape, axes):
    channels = [1 if axis in axes else extent for axis, extent in enumerate(shape)]
    x, _ = given(c, np.broadcast_to(c.rng.uniform(-255, 255, channels), shape))
    gamma, beta = c.rng.uniform(0.5, 2, (2, *channels))
    centered = arithmetic(c, "Sub", x, reduction(c, "MEAN", x, axes))
    variance = reduction(c, "MEAN", c.op("SQUARE", [centered]), axes)
    deviation = c.op("SQRT", [arithmetic(c, "Add", variance, 1e-12)])
    scaled = arithmetic(c, "Mul", arithmetic(c, "Div", centered, deviation), gamma)
    return arithmetic(c, "Add", scaled, beta), beta


def flat_instance_norm(c):
    return instance_norm(c, (1, 13, 11, 21), [1, 2])


def flat_instance_norm_of_planes(c):
    return instance_norm(c, (1, 3, 19, 23), [2, 3])


def long_sum_of_equal_values(c):
    x, values = given(c, np.full((1, 100_000), 0.1))
    return reduction(c, "SUM", x, [1]), values.sum()


def sum_that_overflows(c):
    x, _ = given(c, np.full((1, 300), -LARGEST))
    return reduction(c, "SUM", x, [1]), -np.inf


def product_whose_parts_overflow(c):
    x, values = given(c, [np.tile([1e30, 1e-30], 32)])
    return reduction(c, "REDUCE_PROD", x, [1]), values.prod()


def resize_between_extremes(c):
    x, values = given(c, np.reshape([3e38, -2e38], (1, 1, 2, 1)))
    y = c.op("RESIZE_BILINEAR", [x, c.constant([1, 5])], options("ResizeBilinear", alignCorners=1))
    return y, np.linspace(*values.ravel(), 5)[:, None]


def huge_hard_swish(c):
    x, values = given(c, [-LARGEST, -1e30, 1e30, LARGEST])
    return c.op("NEG", [c.op("HARD_SWISH", [x])]), -np.maximum(values, 0)


def magnitude_of_complex_numbers(c):
    parts, values = given(c, [[3e30, -4e30], [-3e-30, 4e-30], [0, 0], [1, 1]])
    z = c.op("BITCAST", [parts], result=Kind("complex64"))
    return c.op("COMPLEX_ABS", [z], result=FLOAT), np.hypot(*values.T)


def lone_functions(c):
    """A function that stands alone runs on XNNPACK's kernel."""
    magnitudes = np.geomspace(30, LARGEST, 50)
    x, values = given(c, [*magnitudes, *-magnitudes])
    relu, positive = np.maximum(values, 0), values > 0
    rights = {"GELU": relu, "HARD_SWISH": relu, "ELU": np.maximum(values, -1)}
    rights |= {"TANH": np.sign(values), "LOGISTIC": np.where(positive, 1, np.exp(-np.abs(values)))}
    results = [c.op(code, [x], options("Gelu") if code == "GELU" else None) for code in rights]
    y = c.op("CONCATENATION", results, options("Concatenation"))
    return y, np.concatenate(list(rights.values()))


def masked_softmax(c):
    """Short rows, many short rows and long rows each have a kernel."""
    results, rights = [], []
    for shape in ((2, 3), (20, 3), (2, 39)):
        x, values = given(c, np.resize([-LARGEST, LARGEST, -1e9], shape))
        shares = c.op("SOFTMAX", [x], options("Softmax", beta=1))
        results.append(c.op("RESHAPE", [shares, c.constant([-1])]))
        rights.append(((values > 0) * 3 / shape[1]).ravel())
    return c.op("CONCATENATION", results, options("Concatenation")), np.concatenate(rights)


TARGETS = ("host", "x86-64", "x86-64-avx2", "scalar", "aarch64", "armv7-neon")
CASES = [
    normalized_sensor,
    attention_mask,
    dead_channel_of_batch_norm,
    flat_instance_norm,
    flat_instance_norm_of_planes,
    long_sum_of_equal_values,
    sum_that_overflows,
    product_whose_parts_overflow,
    resize_between_extremes,
    huge_hard_swish,
    magnitude_of_complex_numbers,
    lone_functions,
    masked_softmax,
]


@pytest.mark.parametrize("target", runnable(*TARGETS))
def test_each_element_is_right(target):
    c = Cases(runs=1)
    c.outputs, rights = map(list, zip(*(case(c) for case in CASES), strict=True))
    wrong = []
    for case, ours, right in zip(CASES, c.run(flags=["--target", target]), rights, strict=True):
        close = np.isclose(ours[0], right, rtol=1e-5, atol=2e-38)
        if not close.all():
            wanted = np.broadcast_to(right, close.shape)
            wrong.append(f"{case.__name__}: {ours[0][~close][:4]}, not {wanted[~close][:4]}")
    assert not wrong, "\n".join(wrong)
