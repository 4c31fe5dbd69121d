"""Values that LiteRT refuses or leaves open: generated code must agree with the evaluator.

`aotc run` ends every buffer at an unmapped page, so a stray access fails these tests too.
"""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from tests.support import aotc
from tests.support.graph import options, pack
from tests.tflite_ops.cases import FLOAT, INT32, INT64, Cases, Kind

pytestmark = pytest.mark.parametrize("target", ["host", "scalar"])

SPECIAL = [np.nan, np.inf, -np.inf, 0, -0.0, 3e38, -3e38, 1e-42, 2.0**31, -(2.0**31), 2.0**63]


def given(c, values, kind=FLOAT):
    tensor = c.input(np.shape(values), kind)
    c.inputs[tensor] = np.array([values], kind.dtype)
    return tensor


def both(c, target):
    """Returns each output from generated code and from the evaluator."""
    model, inputs = pack(c.model()), list(c.inputs.values())
    runs = (aotc.run(model, inputs, flags) for flags in (["--target", target], ["--reference"]))
    return list(zip(*runs, strict=True))


def test_functions_over_all_floats(target):
    c = Cases(runs=1)
    magnitudes = np.concatenate([np.geomspace(1e-44, 3e38, 2000), np.arange(0, 110, 1 / 16)])
    x = given(c, np.concatenate([SPECIAL, magnitudes, -magnitudes]))
    codes = "EXP LOG SQRT RSQRT SIN COS TANH LOGISTIC ELU GELU FLOOR CEIL ROUND"
    codes = codes.split()
    for code in codes:  # The negation keeps it from being XNNPACK's kernel.
        c.case("NEG", [c.op(code, [x], options("Gelu") if code == "GELU" else None)])
    for code, (ours, exact) in zip(codes, both(c, target), strict=True):
        floor = {"SIN": 1e-7, "COS": 1e-7, "GELU": 1e-6, "LOGISTIC": 2e-38}.get(code, 3e-45)
        np.testing.assert_allclose(ours, exact, rtol=1e-6, atol=floor, err_msg=code)


def test_integers_wrap_and_indices_are_clamped(target):
    c = Cases(runs=1)
    for kind in (INT32, INT64):
        limits = np.iinfo(kind.dtype)
        values = [limits.min, -7, -1, 0, 1, 3, 64, limits.max]
        a, b = given(c, np.repeat(values, 8), kind), given(c, values * 8, kind)
        for name in ("Add", "Sub", "Mul", "Div"):
            c.case(name.upper(), [a, b], options(name))
        for code in ("FLOOR_DIV", "FLOOR_MOD", "POW", "RIGHT_SHIFT"):
            c.case(code, [a, b])
        c.case("ABS", [a])
        c.case("GATHER", [c.input((5, 3)), b], options("Gather"))
        c.case("GATHER_ND", [c.input((5, 3)), given(c, np.reshape(values, (4, 2)), kind)])
        start = given(c, [limits.max, limits.min], kind)
        c.case("DYNAMIC_UPDATE_SLICE", [c.input((5, 3)), c.input((2, 2)), start])
    for dtype in ("int8", "uint8", "int16", "int32", "int64", "bool"):
        c.case("CAST", [given(c, SPECIAL)], result=Kind(dtype))
    for dtype in ("int8", "int16"):
        c.case("QUANTIZE", [given(c, SPECIAL[1:])], result=c.kind(dtype))
    for i, (ours, exact) in enumerate(both(c, target)):
        np.testing.assert_array_equal(ours, exact, err_msg=f"output {i}")


def test_nan_and_infinity_give_indices_in_range(target):
    c = Cases(runs=1)
    size = 40
    x = given(c, np.array([c.rng.choice([*SPECIAL[:n], 1, 2], size) for n in range(12)]))
    c.outputs.append(c.node("TOPK_V2", [x, c.constant(7)], [FLOAT, INT32])[1])
    for axis in (0, 1):
        c.case("ARG_MAX", [x, c.constant(axis)], options("ArgMax", outputType=2), INT32)
    c.case("FULLY_CONNECTED", [x, c.weights((9, size), "int8"), None], options("FullyConnected"))
    boxes = c.op("RESHAPE", [x, c.constant([1, -1, 4])])
    for regular in (False, True):
        table = {"use_regular_nms": regular, "num_classes": 4, "max_detections": 5}
        table |= {"max_classes_per_detection": 1, "nms_score_threshold": 0.5}
        table |= dict.fromkeys(
            ["nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale"], 0.5
        )
        inputs = [boxes, boxes, c.constant(np.ones((3 * size, 4)), FLOAT)]
        code = "TFLite_Detection_PostProcess"
        c.outputs += c.node(code, inputs, [FLOAT] * 4, bytes(flexbuffers.Dumps(table)))[1:4:2]

    (top, _), *arg_maxes, _, fast, fast_count, regular, regular_count = both(c, target)
    assert all(len(set(row) & set(range(size))) == 7 for row in top[0])
    for ours, exact in (*arg_maxes, fast_count, regular_count):
        np.testing.assert_array_equal(ours, exact)
    assert set(fast[0].ravel()) | set(regular[0].ravel()) <= set(range(4))
