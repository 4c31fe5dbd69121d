"""Suppression, WHERE and sorting, and float16 values."""

import numpy as np
import pytest

from tests.support import aotc, litert
from tests.support.graph import options, pack
from tests.tflite_ops.cases import BOOL, ENGINES, FLOAT, INT32, INT64, Cases, Kind

HALF = Kind("float16")


def suppression(c, most, sigma=None):
    boxes, scores = c.input((70, 4), span=(0, 1)), c.input((70,), span=(0, 1))
    limits = [c.constant(x, FLOAT) for x in (0.3, 0.4, sigma) if x is not None]
    code, results = ("V4", [INT32, INT32]) if sigma is None else ("V5", [INT32, FLOAT, INT32])
    inputs = [boxes, scores, c.constant(most), *limits]
    return boxes, c.node(f"NON_MAX_SUPPRESSION_{code}", inputs, results)


def test_suppression():
    c = Cases()
    for most, sigma in [(5, None), (80, None), (40, 0), (40, 0.25)]:
        c.outputs += suppression(c, most, sigma)[1]
    c.check()


def check_padded(c):
    """LiteRT's results have only the real rows."""
    for engine in ENGINES:
        *found, counts = c.run(engine=engine)
        inputs = list(c.inputs.values())
        expected = litert.run(pack(c.model()), inputs, litert.Kernels.REFERENCE)
        for (ours,), (theirs,) in zip(found, expected, strict=True):
            assert 0 < counts[0] < len(ours)
            np.testing.assert_array_equal(ours[: counts[0]], theirs)
            assert not ours[counts[0] :].any()


def test_the_rows_that_a_suppression_keeps():
    c = Cases(runs=1)
    boxes, (indices, count) = suppression(c, 60)
    kept = c.op("SLICE", [indices, c.constant([0]), c.op("RESHAPE", [count, c.constant([1])])])
    c.case("GATHER", [boxes, kept])
    check_padded(c)


def test_where():
    c = Cases(runs=1)
    found = c.op("WHERE", [c.input((3, 5), BOOL)], result=INT64)
    c.outputs.append(found)
    c.case("NEG", [c.op("GATHER_ND", [c.input((3, 5, 2)), found])])
    check_padded(c)


def test_a_mean_of_padded_rows_is_refused():
    c = Cases()
    rows = c.op("GATHER_ND", [c.input((6, 2)), c.op("WHERE", [c.input((6,), BOOL)], result=INT64)])
    c.case("MEAN", [rows, c.constant([0])])
    with pytest.raises(aotc.RefusedError, match=r"\(MEAN\): the size of its input depends"):
        c.run()


def test_sort():
    c, expected = Cases(runs=1), []
    for code, sign in (("LESS", 1), ("GREATER", -1)):
        comparator, index = c.subgraph()
        arguments = [comparator.input((), kind) for kind in (INT32, INT32, FLOAT, FLOAT)]
        comparator.case(code, arguments[:2], result=BOOL)
        inputs = [c.input((9, 3), INT32, (-3, 3)), c.input((9, 3))]
        table = options("StablehloSort", dimension=0, comparatorSubgraphIndex=index)
        c.outputs += c.node("STABLEHLO_SORT", inputs, [INT32, FLOAT], table)
        order = np.argsort(sign * c.inputs[inputs[0]][0], 0, kind="stable")
        expected += [np.take_along_axis(c.inputs[x][0], order, 0) for x in inputs]
    c.check_bits(expected)


def test_files_of_other_types_fit_float16_and_unsigned_ports():
    def cast(kind, values):
        c = Cases(runs=1)
        c.case("CAST", [c.given([0, 0], kind)], result=FLOAT)
        return aotc.run(pack(c.model()), [values[np.newaxis]], ["--reference"])[0].ravel()

    np.testing.assert_array_equal(cast(HALF, np.float32([np.nan, 5])), [np.nan, 5])
    assert cast(Kind("uint32"), np.int64([3e9, 5])).tolist() == [3e9, 5]
    with pytest.raises(aotc.RefusedError, match="values that fit uint32, found -1"):
        cast(Kind("uint32"), np.int32([-1, 5]))


def test_float16_at_the_ports():
    c = Cases(runs=1)
    halves = np.arange(1 << 16).astype(np.uint16).view(np.float16)
    finite = np.sort(halves[np.isfinite(halves)]).astype(np.float32)
    ties = (finite[1:] + finite[:-1]) / 2
    floats = np.float32([*ties, *np.nextafter(ties, 0), 65519, 65520, -1e30, np.inf, np.nan])
    c.case("CAST", [c.given(halves, HALF)], result=FLOAT)
    c.case("CAST", [c.given(floats)], result=HALF)
    c.case("ADD", [c.given([1.5, 2048], HALF), c.constant([0.25, 1], HALF)])
    with np.errstate(over="ignore", invalid="ignore"):
        c.check_bits([halves.astype(np.float32), floats.astype(np.float16), [1.75, 2048]])
