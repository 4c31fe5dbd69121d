"""The custom ops that are built in, and TensorFlow's ops."""

import itertools
import struct

import numpy as np
import pytest
from flatbuffers import flexbuffers

from tests.support import litert
from tests.tflite_ops.cases import FLOAT, Cases, Kind

SAME, VALID = 1, 2  # As the C structs of these ops number them.
DETECTION = {
    "max_detections": 12,
    "max_classes_per_detection": 1,
    "detections_per_class": 4,
    "nms_iou_threshold": 0.3,
    "y_scale": 10.0,
    "x_scale": 8.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_detection_post_process(dtype):
    c = Cases(runs=3)
    boxes, classes = 60, 4
    for regular, background, threshold in itertools.product((False, True), (0, 1), (0.1, 0.97)):
        attributes = DETECTION | {
            "use_regular_nms": regular,
            "num_classes": classes,
            "nms_score_threshold": threshold,
        }
        unit = FLOAT if dtype == "float32" else Kind(dtype, 1 / 256)
        inputs = [
            c.input((1, boxes, 4), c.kind(dtype)),
            c.input((1, boxes, classes + background), unit, (0, 1)),
            c.constant(c.rng.uniform(0.2, 0.8, (boxes, 4)), unit),
        ]
        table = bytes(flexbuffers.Dumps(attributes))
        c.outputs += c.node("TFLite_Detection_PostProcess", inputs, [FLOAT] * 4, table)
    expected = c.expected()
    for first in range(0, len(expected), 4):  # LiteRT leaves old values in the unused rows.
        for rows, run in itertools.product(expected[first : first + 3], range(c.runs)):
            rows[run, 0, int(expected[first + 3][run, 0]) :] = 0
    c.check(expected)


@pytest.mark.parametrize(
    ("regular", "classes_per_box", "labels"),
    [(False, 1, [0, 0]), (True, 1, [0, 1]), (False, 2, [0, 1, 0, 0])],
)
def test_only_fast_suppression_works_across_classes(regular, classes_per_box, labels):
    c = Cases(runs=1)
    attributes = DETECTION | {
        "use_regular_nms": regular,
        "num_classes": 2,
        "max_detections": 2,
        "max_classes_per_detection": classes_per_box,
        "nms_score_threshold": 0.5,
    }
    the_same_box = c.constant([[0.5] * 4] * 2, FLOAT)
    inputs = [
        c.input((1, 2, 4), span=(0, 0)),
        c.constant([[[0.9, 0.1], [0.1, 0.8]]], FLOAT),
        the_same_box,
    ]
    table = bytes(flexbuffers.Dumps(attributes))
    c.outputs += c.node("TFLite_Detection_PostProcess", inputs, [FLOAT] * 4, table)
    _, found, _, count = c.run()
    assert found.ravel().tolist() == labels
    assert count.item() == (2 if regular else 1)


def test_transposed_convolution_with_bias():
    c = Cases()
    for padding, size in itertools.product((SAME, VALID), (2, 3, 4)):
        x, w = c.input((1, 4, 5, 3)), c.weights((2, size, size, 3))
        extra = 0 if padding == SAME else size - 2
        result = c.tensor((1, 8 + extra, 10 + extra, 2))
        table = struct.pack("3i", padding, 2, 2)
        c.case("Convolution2DTransposeBias", [x, w, c.bias(x, w, 2)], table, result)
    c.check(c.expected(litert.Kernels.XNNPACK))


def test_pooling_with_argmax_and_unpooling():
    c = Cases()
    for height, width in ((2, 2), (3, 2)):
        x = c.input((1, 3 * height, 4 * width, 5))
        c.inputs[x] = np.round(c.inputs[x])  # So that there are ties.
        table = struct.pack("10i", VALID, width, height, width, height, 0, 0, 0, 0, 0)
        results = [c.tensor((1, 3, 4, 5)) for _ in range(2)]
        pooled, where = c.node("MaxPoolingWithArgmax2D", [x], results, table)
        c.outputs += [pooled, c.op("MaxUnpooling2D", [pooled, where], table, c.tensor(x.shape))]
    c.check(c.expected(litert.Kernels.XNNPACK))


def flex_options(op, *true_attributes):
    """A serialized NodeDef, as a Flex op carries it."""

    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    true = bytes([5 << 3, 1])
    attributes = [field(5, field(1, name.encode()) + field(2, true)) for name in true_attributes]
    return bytes(flexbuffers.Dumps([op, b"".join([field(2, op.encode()), *attributes]).decode()]))


def test_tensorflow_ops():
    c = Cases()
    a, b = c.input((3, 4)), c.input((5, 4))
    c.case("FlexMatMul", [a, b], flex_options("MatMul", "transpose_b"))
    c.case("MatMul", [a, b], bytes(flexbuffers.Dumps({"transpose_b": True, "T": 0})))
    c.case("Cast", [a], bytes(flexbuffers.Dumps({"SrcT": 0, "DstT": 2})), Kind("int32"))
    product = c.inputs[a] @ c.inputs[b].swapaxes(1, 2)
    c.check([product, product, c.inputs[a].astype(np.int32)])


def test_attention():
    c = Cases()
    for heads, groups, attributes in [
        (4, 4, {"scale": 0.25}),
        (4, 1, {}),
        (6, 2, {"logit_cap": 1.5}),
    ]:
        keys = [c.input((1, 7, groups, 8)) for _ in "kv"]
        inputs = [c.input((1, 5, heads, 8)), *keys, c.input((1, 1, 5, 7))]
        table = bytes(flexbuffers.Dumps(attributes))
        c.case("odml.scaled_dot_product_attention", inputs, table, c.tensor((1, 5, heads, 8)))
    c.check(c.expected(litert.Kernels.XNNPACK))
