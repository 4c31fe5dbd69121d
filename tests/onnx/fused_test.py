"""The ops that ONNX Runtime's optimizers and scikit-learn's converter write, against the former."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.onnx import models
from tests.onnx.models import Model, check
from tests.support import aotc

EVALUATOR = ["--reference"]
MS = "com.microsoft."


def test_layers_with_activations():
    m = Model()
    x, rows = m.input((1, 3, 6, 5)), m.input((4, 7))
    conv = (MS + "FusedConv", x, m.normal(4, 3, 3, 3), m.normal(4))
    m.output(m.op(*conv, activation="Relu"), m.op(*conv, m.input((1, 4, 4, 3)), activation="Tanh"))
    for name, given in (("LeakyRelu", [0.3]), ("Clip", [-1.0, 2.0]), ("HardSigmoid", [0.1, 0.4])):
        m.output(m.op(*conv, activation=name, activation_params=given))
    gemm = (MS + "FusedGemm", rows, m.normal(5, 7), m.normal(5))
    m.output(m.op(*gemm, transB=1, activation="LeakyRelu", activation_alpha=0.2))
    m.output(m.op(*gemm, transB=1, activation="Sigmoid"))
    m.output(m.op(MS + "BiasGelu", rows, m.normal(7)), m.op(MS + "FastGelu", rows, m.normal(7)))
    m.output(m.op(MS + "QuickGelu", rows), m.op(MS + "QuickGelu", rows, alpha=1.0))
    check(m)


def test_products_of_transposes():
    m = Model()
    left, right = m.input((3, 3, 3)), m.input((3, 3, 3))
    for bits in range(16):
        names = ("transA", "transB", "transBatchA", "transBatchB")
        turns = {name: bits >> i & 1 for i, name in enumerate(names)}
        m.output(m.op(MS + "FusedMatMul", left, right, alpha=0.5, **turns))
    check(m, EVALUATOR)


def test_normalizations():
    m = Model()
    x, skip = m.input((2, 5, 8)), m.input((2, 5, 8))
    gain, shift, bias = (m.normal(8) for _ in range(3))
    m.output(m.op(MS + "SkipLayerNormalization", x, skip, gain, shift, bias, epsilon=1e-3))
    m.output(m.op(MS + "SkipSimplifiedLayerNormalization", x, skip, gain, bias))
    m.output(m.op("SimplifiedLayerNormalization", x, gain))
    words, segments = (m.input(m.rng.integers(0, n, (2, 5), np.int32)) for n in (11, 2))
    mask = m.input(np.int32([[1, 1, 1, 0, 0], [1] * 5]))
    tables = m.normal(11, 8), m.normal(6, 8), m.normal(2, 8)
    m.output(*m.ops(MS + "EmbedLayerNormalization", 2, words, segments, *tables, gain, shift, mask))
    bytes_ = [m.rng.integers(0, 256, t.shape, np.uint8) for t in (*tables, gain, shift)]
    grids = [np.float32(0.01 * i) for i in range(1, 6)] + [np.uint8(120 + i) for i in range(5)]
    m.output(*m.ops(MS + "QEmbedLayerNormalization", 2, words, segments, *bytes_, mask, *grids))
    check(m, EVALUATOR)


@pytest.mark.parametrize("causal", [0, 1])
def test_attention(causal):
    m = Model()
    x, how = m.input((2, 5, 8)), {"num_heads": 2, "unidirectional": causal}
    pairs = np.int32(m.rng.random((2, 5, 5)) < 0.7) | np.int32([1, 0, 0, 0, 0])
    masks = ["", *map(m.input, (np.int32([3, 5]), np.int32([[1, 1, 0, 1, 0], [1] * 5]), pairs))]
    weights, bias = m.normal(8, 24, scale=0.5), m.normal(24)
    q, k, v = (m.input((2, 5, 8)) for _ in "qkv")
    for mask in masks:
        m.output(m.op(MS + "Attention", x, weights, bias, mask, **how))
        m.output(m.op(MS + "MultiHeadAttention", q, k, v, bias, mask, **how))
    m.output(m.op(MS + "Attention", x, weights, bias, "", "", m.input((2, 2, 5, 5)), **how))
    narrow = (m.normal(8, 20), m.normal(20))
    m.output(m.op(MS + "Attention", x, *narrow, qkv_hidden_sizes=[8, 8, 4], scale=0.2, **how))
    left, right = m.rng.integers(0, 256, (2, 5, 8), np.uint8), m.rng.integers(-60, 60, (8, 24))
    grids = (0.02, 0.01, masks[1], np.uint8(130), np.int8(0))
    m.output(m.op(MS + "QAttention", m.input(left), np.int8(right), bias, *grids, **how))
    check(m, EVALUATOR)


def test_attention_with_a_past():
    m = Model()
    fresh = [m.input((1, 2, 8)) for _ in "qkv"]
    past = [m.input((1, 2, 3, 4)) for _ in "kv"]
    how = {"num_heads": 2, "unidirectional": 1}
    m.output(*m.ops(MS + "MultiHeadAttention", 3, *fresh, "", "", "", *past, **how))
    check(m)


def test_a_table_in_blocks():
    m = Model()
    rows, scales = m.input(np.int64([[3, -1], [0, 4]])), abs(m.normal(6, 2))
    gather, how = MS + "GatherBlockQuantized", {"block_size": 16}
    table = m.rng.integers(0, 256, (6, 16), np.uint8)
    m.output(m.op(gather, table, rows, scales, **how))
    m.output(m.op(gather, table, rows, scales, m.rng.integers(0, 256, (6, 1), np.uint8), **how))
    nibbles = m.rng.integers(-8, 8, 6 * 32).tolist()
    m.initializers.append(helper.make_tensor("int4", TensorProto.INT4, (6, 32), nibbles))
    m.output(m.op(gather, "int4", rows, scales, **how))
    check(m, EVALUATOR)


def test_linear_models():
    m = Model()
    x = m.input(np.vstack([m.normal(5, 4), np.zeros((1, 4), np.float32)]))
    fit = {"coefficients": m.normal(12).tolist(), "intercepts": m.normal(3).tolist()}
    m.output(m.op("ai.onnx.ml.LinearRegressor", x, targets=3, **fit))
    for way in ("NONE", "LOGISTIC", "SOFTMAX"):
        how = {"classlabels_ints": [7, -2, 40], "post_transform": way}
        m.output(*m.ops("ai.onnx.ml.LinearClassifier", 2, x, **fit, **how))
    m.output(*(m.op("ai.onnx.ml.Normalizer", x, norm=norm) for norm in ("MAX", "L1", "L2")))
    check(m)


def test_labels_that_are_text_are_refused():
    m = Model()
    how = {"coefficients": [1.0, 2.0], "classlabels_strings": ["no", "yes"]}
    m.output(m.ops("ai.onnx.ml.LinearClassifier", 2, m.input((1, 1)), **how)[1])
    with pytest.raises(aotc.RefusedError, match="integer labels"):
        models.run(m.proto(), list(m.feeds.values()), EVALUATOR)
