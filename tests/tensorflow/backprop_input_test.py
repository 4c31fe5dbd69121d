"""Conv2DBackpropInput in every layout, padding, stride and dilation, against TensorFlow."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from tests.support import aotc
from tests.tensorflow.graphs import EVALUATOR, GENERATED_CODE, Case, freeze, mismatches

CASES_PER_GRAPH = 168


def _axis(rng, padding, size, stride):
    """Returns dilation, explicit padding, and the extents of the result and of the gradient."""
    dilation = int(rng.choice([1, 1, 2, 3]))
    span = (size - 1) * dilation + 1
    pads = rng.integers(0, span + 2, 2).tolist() if padding == "EXPLICIT" else [0, 0]
    smallest = 1 if padding == "SAME" else max(1, span - sum(pads))
    extent = smallest + int(rng.integers(0, 3 * stride + 1))
    reach = extent - 1 if padding == "SAME" else extent + sum(pads) - span
    return dilation, pads, extent, reach // stride + 1


def _case(seed, layout, padding, size, stride, constant_filter=True):
    rng = np.random.default_rng(seed)
    sizes = size, int(rng.integers(1, 8))
    strides = stride, int(rng.integers(1, 5))
    axes = [_axis(rng, padding, *axis) for axis in zip(sizes, strides, strict=True)]
    dilations, pads, result, gradient = zip(*axes, strict=True)
    batch, channels, depth = (int(rng.integers(1, limit)) for limit in (3, 6, 6))
    groups = 2 if seed % 11 == 0 else 1
    weights = rng.normal(size=(*sizes, channels, depth * groups)).astype(np.float32)
    x = rng.normal(size=(batch, *gradient, depth * groups)).astype(np.float32)
    order = (0, 3, 1, 2) if layout == "NCHW" else (0, 1, 2, 3)

    def call(x, weights, input_sizes, order, **attributes):
        edges = [[0, 0], *pads, [0, 0]] if padding == "EXPLICIT" else [[]] * 4
        return tf.raw_ops.Conv2DBackpropInput(
            input_sizes=input_sizes,
            filter=weights,
            out_backprop=x,
            strides=[(1, *strides, 1)[axis] for axis in order],
            padding=padding,
            explicit_paddings=[amount for axis in order for amount in edges[axis]],
            **attributes,
        )

    def build(x, weights=weights):
        wanted = [(batch, *result, channels * groups)[axis] for axis in order]
        if seed % 3 == 0:  # As Keras writes it.
            wanted = tf.stack([tf.raw_ops.Shape(input=x)[0], *wanted[1:]])
        elif seed % 7 == 0 and groups == 1:
            wanted = list(result)
        rates = [(1, *dilations, 1)[axis] for axis in order]
        return call(x, weights, wanted, order, data_format=layout, dilations=rates)

    def reference(x, *_):
        spans = [(size - 1) * rate + 1 for size, rate in zip(sizes, dilations, strict=True)]
        filled = np.zeros((*spans, *weights.shape[2:]), np.float32)
        filled[:: dilations[0], :: dilations[1]] = weights
        parts = tf.split(tf.transpose(x, np.argsort(order)), groups, axis=3)
        results = [
            call(part, part_weights, [batch, *result, channels], range(4))
            for part, part_weights in zip(parts, np.split(filled, groups, axis=3), strict=True)
        ]
        return tf.transpose(tf.concat(results, axis=3), order)

    name = f"{seed}: {layout} {padding} {sizes=} {strides=} {dilations=} {pads=} {result=}"
    inputs = [x.transpose(order)] + ([] if constant_filter else [weights])
    return Case(name, inputs, build, reference)


GRID = list(
    itertools.product(
        range(4), ["NHWC", "NCHW"], ["SAME", "VALID", "EXPLICIT"], range(1, 8), range(1, 5)
    )
)
CASES = [_case(seed, *point[1:]) for seed, point in enumerate(GRID)]


@pytest.mark.parametrize("first", range(0, len(CASES), CASES_PER_GRAPH))
def test_evaluator_matches_tensorflow(first, tmp_path):
    assert mismatches(CASES[first : first + CASES_PER_GRAPH], tmp_path, EVALUATOR) == []


def test_generated_code_matches_tensorflow(tmp_path):
    computed = [_case(seed, *GRID[seed][1:], False) for seed in range(5, len(GRID), 29)]
    assert mismatches(CASES[::13] + computed, tmp_path, GENERATED_CODE) == []


@pytest.mark.parametrize(
    ("padding", "stride", "dilation", "legal"),
    [
        ("VALID", 2, 1, "9 or 10"),
        ("VALID", 1, 2, "give 8"),
        ("SAME", 4, 1, "13 to 16"),
        ("EXPLICIT", 2, 1, "6 or 7"),
    ],
)
def test_illegal_size_names_the_legal_ones(padding, stride, dilation, legal, tmp_path):
    def build(x):
        return tf.raw_ops.Conv2DBackpropInput(
            input_sizes=[1, 12, 4, 1],
            filter=np.ones((3, 1, 1, 1), np.float32),
            out_backprop=x,
            strides=[1, stride, 1, 1],
            dilations=[1, dilation, 1, 1],
            padding=padding,
            explicit_paddings=[0, 0, 1, 2, 0, 0, 0, 0] if padding == "EXPLICIT" else [],
            name="deconv",
        )

    model = freeze([Case("illegal", [np.zeros((1, 4, 4, 1), np.float32)], build)])
    with pytest.raises(aotc.RefusedError, match=f"(?s)deconv.*height 12.*{legal}"):
        aotc.compile_model(model.write(tmp_path))
