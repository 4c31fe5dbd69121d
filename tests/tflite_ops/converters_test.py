"""Oddities that converters write and LiteRT runs."""

import itertools

import numpy as np
import pytest
from flatbuffers import flexbuffers

from tests.support import aotc
from tests.support.graph import options
from tests.tflite_ops.cases import FLOAT, INT32, Cases, Kind
from tests.tflite_ops.custom_op_test import DETECTION, flex_options

STRIDES = {"strideW": 1, "strideH": 1}


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16"])
def test_a_channel_with_a_scale_of_zero(dtype):
    c = Cases()
    for code, table, shape, axis in [
        ("CONV_2D", options("Conv2D", **STRIDES), (4, 3, 3, 4), 0),
        ("DEPTHWISE_CONV_2D", options("DepthwiseConv2D", **STRIDES), (1, 3, 3, 4), 3),
        ("FULLY_CONNECTED", options("FullyConnected"), (4, 100), 0),
    ]:
        x, weights = c.input((1, 5, 5, 4), c.kind(dtype)), c.weights(shape, "int8", axis)
        bias = c.bias(x, weights, 4)
        for tensor in (weights, bias):
            if tensor.quantization:
                tensor.quantization.scales[2] = 0
        c.case(code, [x, weights, bias], table, c.kind(dtype))
    c.check()


def test_a_tensor_with_a_scale_of_zero():
    """It is all zeros where an op heeds scales, and plain integers where none does."""
    c = Cases(runs=1)
    unscaled = Kind("int8", 0.0)
    weights = c.tensor((2, 3), unscaled, data=bytes(range(6)))
    x, bias = c.input((1, 3)), c.constant([1, 2], FLOAT)
    c.case("FULLY_CONNECTED", [x, weights, bias], options("FullyConnected"))
    c.case("MUL", [x, c.op("DEQUANTIZE", [weights], result=FLOAT)])
    c.case("CAST", [weights], result=FLOAT)
    c.case("CAST", [c.given([5, -7], unscaled)], result=FLOAT)
    c.check_bits([[[1, 2]], np.zeros((2, 3)), np.arange(6).reshape(2, 3), [5, -7]])


def test_int8_matrices_with_an_int32_product():
    c = Cases()
    for (left, right), adjoint, kind in zip(
        [((2, 3), ()), ((2, 1), (1, 3)), ((), (2,)), ((2,), (2,))],
        itertools.product((False, True), repeat=2),
        [Kind("int8"), c.kind("int8")] * 2,
        strict=True,
    ):
        x = c.input((*left, *((37, 5) if adjoint[0] else (5, 37))), kind, (-128, 127))
        y = c.input((*right, *((9, 37) if adjoint[1] else (37, 9))), kind, (-128, 127))
        table = options("BatchMatMul", adjX=adjoint[0], adjY=adjoint[1])
        c.case("BATCH_MATMUL", [x, y], table, INT32)
    deep = c.given([[-128] * 1100 + [1]], Kind("int8"))  # The sum has more bits than a float.
    c.case("BATCH_MATMUL", [deep, deep], options("BatchMatMul", adjY=True), INT32)
    c.check_bits()


def test_one_hot_values_with_scales_of_their_own():
    c = Cases()
    on, off = c.constant(2, Kind("int8", 2 / 255, -128)), c.constant(-1, Kind("int8", 1 / 255, 127))
    inputs = [c.input((6,), INT32, (0, 4)), c.constant(4), on, off]
    c.case("ONE_HOT", inputs, options("OneHot", axis=-1), Kind("int8", 3 / 255, -43))
    c.check_bits()


def test_declared_shapes_with_ones_for_what_was_unknown():
    c = Cases()
    x = c.input((3, 4))
    c.case("SUM", [x, c.constant([0, 1])], options("Reducer"), c.tensor((1,)))
    c.case("SUM", [x, c.constant([0])], options("Reducer"), c.tensor((1, 4)))
    c.case("NEG", [x], result=c.tensor((), hasRank=True))
    c.case("ABS", [x], result=c.tensor((1, 4)))
    c.check()


def test_images_of_plain_integers():
    c = Cases()
    for dtype in ("uint8", "int8", "int16"):
        x = c.input((1, 4, 6, 3), Kind(dtype), (0, 127) if dtype == "uint8" else (-127, 127))
        c.case("RESIZE_BILINEAR", [x, c.constant([8, 12])], options("ResizeBilinear"))
        for code in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
            c.case(code, [x], options("Pool2D", filterWidth=2, filterHeight=3, **STRIDES))
    for ours, theirs in zip(c.run(), c.expected(), strict=True):
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours.astype(int), theirs, atol=1)


@pytest.mark.parametrize(
    ("regular", "labels", "scores"),
    [
        (False, [0, 1, 0, 1, 0, 0], [0.9, 0.2, 0, 0.8, 0.3, 0]),
        (True, [0, 1, 0, 0, 0, 0], [0.9, 0.8, 0, 0, 0, 0]),
    ],
)
def test_detection_with_scalar_results_and_too_few_classes(regular, labels, scores):
    """The rows are LiteRT's, but for the unused ones, which it leaves unwritten."""
    c = Cases(runs=1)
    attributes = DETECTION | {
        "use_regular_nms": regular,
        "num_classes": 2,
        "max_detections": 2,
        "max_classes_per_detection": 3,
        "nms_score_threshold": 0.1,
    }
    anchors = c.constant([[1, 1, 1, 1], [4, 4, 1, 1]], FLOAT)
    inputs = [c.given(np.zeros((1, 2, 4))), c.given([[[0.9, 0.2], [0.3, 0.8]]]), anchors]
    results = [c.tensor((), hasRank=True) for _ in range(4)]
    table = bytes(flexbuffers.Dumps(attributes))
    c.outputs += c.node("TFLite_Detection_PostProcess", inputs, results, table)[1:]
    c.check_bits([[labels], [scores], [2]])


@pytest.mark.parametrize("limits", [(62.5, 3999.9), (20, 4000)])
def test_mfcc_takes_whole_frequencies(limits):
    c = Cases(runs=1)
    attributes = dict(zip(("lower_frequency_limit", "upper_frequency_limit"), limits, strict=True))
    attributes |= {"filterbank_channel_count": 40, "dct_coefficient_count": 10}
    inputs = [c.input((1, 2, 257), FLOAT, (0, 5)), c.constant([16000])]
    c.case("Mfcc", inputs, bytes(flexbuffers.Dumps(attributes)))
    c.check()


def test_a_flex_op_with_results_that_nothing_reads():
    c = Cases(runs=1)
    x, empty = c.input((2, 3, 3, 2)), c.constant(np.zeros(0), FLOAT)
    inputs = [x, c.constant([2, 3], FLOAT), c.constant([1, -1], FLOAT), empty, empty]
    results = c.node("FlexFusedBatchNormV3", inputs, [FLOAT] * 6, flex_options("FusedBatchNormV3"))
    c.outputs.append(results[0])
    [values] = c.inputs[x]
    normal = (values - values.mean((0, 1, 2))) / np.sqrt(values.var((0, 1, 2)) + 1e-4)
    c.check([np.float32(normal * [2, 3] + [1, -1])[np.newaxis]])
    c.case("NEG", [results[1]])
    with pytest.raises(aotc.RefusedError, match="result that aotc does not compute"):
        c.run(engine="evaluator")
