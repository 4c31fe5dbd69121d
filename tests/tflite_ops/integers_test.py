"""Indices that are out of range, and int64 values that neither a double nor an int32 holds."""

import numpy as np
import pytest

from tests.support import aotc
from tests.support.graph import options
from tests.tflite_ops.cases import BOOL, FLOAT, INT32, INT64, Cases

ODD = 2**53 + 1  # The first integer that is no double.
LARGEST, SMALLEST = 2**63 - 1, -(2**63)
LONGS = [ODD - 1, ODD, -ODD, LARGEST, SMALLEST, 2**32, LARGEST - 1, 1]

both_widths = pytest.mark.parametrize("index", [INT32, INT64], ids=["int32", "int64"])


def outside(index):
    """Tuples for shape [2,4], each of which wraps or flattens to a position inside it."""
    bits = np.iinfo(index.dtype).bits
    return [[0, 5], [1, -1], [-1, 6], [2 ** (bits - 2), 1], [-(2 ** (bits - 1)), 2]]


@both_widths
def test_scatters_ignore_a_tuple_that_is_outside_any_axis(index):
    c = Cases(runs=1)
    tuples, shape = c.given([*outside(index), [1, 2]], index), c.constant([2, 4], index)
    updates = c.given([1, 2, 3, 4, 5, 7])
    c.case("SCATTER_ND", [tuples, updates, shape], result=FLOAT)
    c.case("SPARSE_TO_DENSE", [tuples, shape, updates, c.constant(0, FLOAT)], result=FLOAT)
    c.check_bits([[[0, 0, 0, 0], [0, 0, 7, 0]]] * 2)


@both_widths
def test_gathers_clamp_each_axis(index):
    c = Cases(runs=1)
    x, far = c.given(np.arange(8).reshape(2, 4)), np.iinfo(index.dtype).max
    c.case("GATHER_ND", [x, c.given(outside(index), index)])
    c.case("GATHER", [x, c.given([far, -far], index)], options("Gather"))
    c.case("SLICE", [x, c.given([0, far], index), c.constant([1, 2], index)])
    begin = c.given([0, 2**32 + 1 if index == INT64 else 5], index)
    table = options("StridedSlice", shrinkAxisMask=3)
    c.case("STRIDED_SLICE", [x, begin, begin, c.constant([1, 1], index)], table)
    c.check_bits([[3, 4, 3, 5, 2], [[4, 5, 6, 7], [0, 1, 2, 3]], [[3, 3]], 3])


def test_a_constant_tuple_outside_an_axis_is_refused():
    c = Cases()
    c.case("GATHER_ND", [c.input((2, 4)), c.constant([[0, 5]])])
    with pytest.raises(aotc.RefusedError, match=r"outside \[2,4\]"):
        c.run(engine="evaluator")


def test_one_hot_heeds_all_64_bits():
    """LiteRT keeps 32."""
    c = Cases(runs=1)
    inputs = [c.given([1, 2**32 + 1], INT64), c.constant(2), c.constant(1), c.constant(0)]
    c.case("ONE_HOT", inputs, options("OneHot", axis=-1), INT32)
    c.check_bits([[[0, 1], [0, 0]]])


def test_an_update_starts_where_all_64_bits_say():
    c = Cases(runs=1)
    x, update = c.given([0] * 5), c.constant([9, 9], FLOAT)
    for start in (LARGEST, 2**32 + 1, SMALLEST + 2):
        c.case("DYNAMIC_UPDATE_SLICE", [x, update, c.given([start], INT64)])
    c.check_bits([[0, 0, 0, 9, 9], [0, 0, 0, 9, 9], [9, 9, 0, 0, 0]])


@pytest.mark.parametrize("folded", [False, True], ids=["at_run_time", "folded"])
def test_int64_keeps_every_bit(folded):
    c = Cases(runs=1)
    c.case("NEG", [c.input((1,))])  # A model needs an input.

    def longs(values):
        return c.constant(values, INT64) if folded else c.given(values, INT64)

    x, small, axis = longs(LONGS), longs([ODD, 2, -ODD, ODD + 6]), c.constant(0)
    for value in (ODD, LARGEST, SMALLEST + 1):
        scalar = c.constant(value, INT64)
        c.case("PADV2", [x, c.constant([[1, 2]]), scalar])
        c.case("FILL", [c.constant([3]), longs(value)], result=INT64)
        inputs = [longs([1, 7]), c.constant(3), scalar, c.constant(-ODD, INT64)]
        c.case("ONE_HOT", inputs, options("OneHot", axis=-1), INT64)
        inputs = [longs([2]), c.constant([4], INT64), longs([-ODD]), scalar]
        c.case("SPARSE_TO_DENSE", inputs, options("SparseToDense"))
        c.case("MAXIMUM", [x, scalar])
        c.case("MINIMUM", [x, scalar])
        for code in ("EQUAL", "LESS", "GREATER_EQUAL"):
            c.case(code, [x, scalar], result=BOOL)
        c.case("SELECT_V2", [c.outputs[-1], scalar, x], result=INT64)
    for limits in ((ODD, ODD + 3, 1), (-ODD, -ODD - 7, -2), (1, 3 * ODD, ODD)):
        c.case("RANGE", [c.constant(limit, INT64) for limit in limits])
    for code, table in (("ADD", "Add"), ("SUB", "Sub"), ("MUL", "Mul")):
        c.case(code, [small, c.constant(3, INT64)], options(table, fusedActivationFunction=1))
    c.case("FLOOR_MOD", [small, c.constant(ODD - 2, INT64)])
    c.case("NEG", [small])
    c.case("CUMSUM", [small, axis], options("Cumsum", exclusive=True))
    for code in ("SUM", "REDUCE_MAX", "REDUCE_MIN"):
        c.case(code, [small, axis], options("Reducer"))
    c.outputs += c.node("TOPK_V2", [x, c.constant(5)], [INT64, INT32])
    c.case("GATHER", [x, longs([3, 1])], options("Gather"))
    c.case("MIRROR_PAD", [x, c.constant([[2, 2]])], options("MirrorPad"))
    c.case("CAST", [x], result=BOOL)
    c.case("CAST", [x], result=INT32)
    c.case("CAST", [longs([2**60 + 2**36 + 1])], result=FLOAT)  # A double would make this a tie.
    c.check_bits()
