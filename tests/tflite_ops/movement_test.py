"""Ops that move elements, or make them from shapes and indices."""

import numpy as np
import pytest

from tests.support import aotc
from tests.support.graph import options, pack
from tests.tflite_ops.cases import BOOL, FLOAT, INT32, INT64, Cases, Kind

every_type = pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16", "int32"])


def any_axis(c, rank):
    return c.between(-rank, rank - 1)


@every_type
def test_reshaping(dtype):
    c = Cases()
    for _ in range(6):
        x = c.input(c.shape(1, 5), c.kind(dtype))
        rank = len(x.shape)
        c.case("RESHAPE", [x, c.constant([-1, x.shape[0]])])
        c.case("RESHAPE", [x], options("Reshape", newShape=[x.shape[-1], 1, -1]))
        c.case("EXPAND_DIMS", [x, c.constant(any_axis(c, rank + 1))])
        ones = [axis - rank * c.flip() for axis in range(rank) if x.shape[axis] == 1 and c.flip()]
        c.case("SQUEEZE", [x], options("Squeeze", squeezeDims=ones))
        c.case("TRANSPOSE", [x, c.constant(c.rng.permutation(rank) - rank * c.flip())])
        c.case("REVERSE_V2", [x, c.constant([any_axis(c, rank)])])
        c.case("BROADCAST_TO", [x, c.constant([2, *(3 if n == 1 else n for n in x.shape)])])
        if dtype != "int16":
            c.case("TILE", [x, c.constant([c.between(1, 2) for _ in x.shape])])
    c.check()


@every_type
def test_slicing(dtype):
    c = Cases()
    for _ in range(15):
        x = c.input(c.shape(), c.kind(dtype))
        begin = [c.between(0, n - 1) for n in x.shape]
        size = [c.pick(-1, c.between(1, n - b)) for n, b in zip(x.shape, begin, strict=True)]
        index = c.pick(INT32, INT64)
        c.case("SLICE", [x, c.constant(begin, index), c.constant(size, index)])

        steps = [c.pick(1, 2, -1, -3) for _ in x.shape]
        end = [b + s * c.between(1, 4) for b, s in zip(begin, steps, strict=True)]
        masks = {
            "beginMask": c.between(0, 2 ** len(steps) - 1),
            "endMask": sum(1 << i for i, e in enumerate(end) if e < 0 or c.flip()),
        }
        begin = [b - n * c.flip() for b, n in zip(begin, x.shape, strict=True)]
        inputs = [x, *map(c.constant, (begin, end, steps))]
        c.case("STRIDED_SLICE", inputs, options("StridedSlice", **masks))
    x = c.input((4, 5, 6), c.kind(dtype))
    for name, value in (
        ("shrinkAxisMask", 2),
        ("ellipsisMask", 1),
        ("newAxisMask", 2),
        ("offset", True),
    ):
        inputs = [x, *map(c.constant, ([1, 2, 1], [2, 3, 3], [1, 1, 1]))]
        c.case("STRIDED_SLICE", inputs, options("StridedSlice", **{name: value}))
    c.case("SLICE", [x, c.input((3,), INT32, (0, 3)), c.constant([2, 3, 1])])
    c.check()


@every_type
def test_joining_and_splitting(dtype):
    c = Cases()
    for _ in range(6):
        shape, kind, count = c.shape(), c.kind(dtype), c.between(1, 3)
        axis = any_axis(c, len(shape))

        def with_extent(extent, shape=shape, axis=axis):
            return tuple(extent if i == axis % len(shape) else n for i, n in enumerate(shape))

        # Only uint8 may be requantized on the way.
        kinds = [c.kind(dtype) if dtype == "uint8" else kind for _ in range(count)]
        parts = [c.input(with_extent(c.between(1, 4)), k) for k in kinds]
        c.case("CONCATENATION", parts, options("Concatenation", axis=axis), kind)
        parts = [c.input(shape, kind) for _ in range(count)]
        c.case("PACK", parts, options("Pack", valuesCount=count, axis=any_axis(c, len(shape) + 1)))
        attributes = options("Unpack", num=shape[axis], axis=axis)
        c.outputs += c.node("UNPACK", parts[:1], [kind] * shape[axis], attributes)
        x, along = c.input(with_extent(6), kind), c.constant(axis)
        c.outputs += c.node("SPLIT", [along, x], [kind] * count, options("Split", numSplits=count))
        inputs = [x, c.constant([1, c.pick(-1, 3), 2]), along]
        c.outputs += c.node("SPLIT_V", inputs, [kind] * 3, options("SplitV", numSplits=3))
    c.check()


@every_type
def test_padding(dtype):
    c = Cases()
    for _ in range(8):
        x = c.input(c.shape(), c.kind(dtype))
        amounts = c.constant(c.rng.integers(0, 3, (len(x.shape), 2)), c.pick(INT32, INT64))
        c.case("PAD", [x, amounts])
        c.case(
            "PADV2", [x, amounts, c.pick(c.constant([1], Kind.of(x)), c.input((1,), Kind.of(x)))]
        )
        for mode in (0, 1):
            amounts = c.constant([[c.between(0, n - 1 + mode) for _ in "ab"] for n in x.shape])
            c.case("MIRROR_PAD", [x, amounts], options("MirrorPad", mode=mode))
    c.check()


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_block_moves(dtype):
    c = Cases()
    for block in (1, 2, 3):
        x = c.input((2, 6, 12, block * block * 2), c.kind(dtype))
        c.case("DEPTH_TO_SPACE", [x], options("DepthToSpace", blockSize=block))
        c.case("SPACE_TO_DEPTH", [x], options("SpaceToDepth", blockSize=block))
        for shape, blocks in (((2, 5, 3, 3), [block, 2]), ((1, 5, 2), [block])):
            border = c.constant([[1, 0], [2, 1]][: len(blocks)])
            x = c.input(shape, c.kind(dtype))
            c.case("SPACE_TO_BATCH_ND", [x, c.constant(blocks), border])
            x = c.input((12, *shape[1:]), c.kind(dtype))
            c.case("BATCH_TO_SPACE_ND", [x, c.constant(blocks), border])
    c.check()


@every_type
def test_gathering(dtype):
    c = Cases()
    for _ in range(10):
        x, index = c.input(c.shape(), c.kind(dtype)), c.pick(INT32, INT64)
        axis = any_axis(c, len(x.shape))
        batch = c.between(0, axis % len(x.shape))
        indices = c.input(x.shape[:batch] + c.shape(0, 2), index, (0, x.shape[axis]))
        c.case("GATHER", [x, indices], options("Gather", axis=axis, batchDims=batch))
        depth = c.between(1, len(x.shape))
        c.case("GATHER_ND", [x, c.input((*c.shape(0, 2), depth), index, (0, min(x.shape[:depth])))])
    c.check()


def test_embedding_lookup():
    c = Cases()
    for dtype, axis in (("float32", None), ("int8", None), ("int8", 0)):
        inputs = [c.input((5,), INT32, (0, 7)), c.weights((7, 3, 2), dtype, axis)]
        c.case("EMBEDDING_LOOKUP", inputs, result=FLOAT)
    c.check()


def test_updates_at_run_time():
    c = Cases(runs=6)
    for kind in (FLOAT, INT32, c.kind("int8"), BOOL):
        for _ in range(4):
            x = c.input(c.shape(), kind)
            update = c.input(tuple(c.between(1, n) for n in x.shape), kind)
            c.case("DYNAMIC_UPDATE_SLICE", [x, update, c.input((len(x.shape),), INT32, (-1, 6))])
    for indices, updates in (((6, 1), (6, 4, 2)), ((2, 3, 2), (2, 3, 2))):
        inputs = [c.input(indices, INT32, (0, 3)), c.input(updates), c.constant([3, 4, 2])]
        c.case("SCATTER_ND", inputs, result=FLOAT)
    for time, batch in ((1, 0), (0, 2)):
        inputs = [c.input((4, 4, 4)), c.input((4,), INT32, (0, 5))]
        c.case("REVERSE_SEQUENCE", inputs, options("ReverseSequence", seqDim=time, batchDim=batch))
    c.check()


def test_values_from_shapes():
    c = Cases()
    x = c.input((2, 3, 4))
    shape = c.op("SHAPE", [x], options("Shape", outType=2), INT32)
    both = c.op("BROADCAST_ARGS", [shape, c.constant([5, 1, 1, 1])])
    c.outputs += [shape, both]
    c.case("SHAPE", [x], options("Shape", outType=4), INT64)
    c.case("RANK", [x], result=INT32)
    c.case("ZEROS_LIKE", [x])
    for value in (c.constant(1.5, FLOAT), c.input(()), c.input((), INT32)):
        c.case("FILL", [both, value], result=Kind.of(value))
    for kind, limits in ((INT32, (2, 11, 3)), (INT32, (5, -2, -1)), (FLOAT, (0.5, 2, 0.4))):
        c.case("RANGE", [c.constant(limit, kind) for limit in limits])
    for axis in (-1, 0, 1):
        on, off = c.constant(2, FLOAT), c.input(())
        inputs = [c.input((2, 3), c.pick(INT32, INT64), (-1, 6)), c.constant(5), on, off]
        c.case("ONE_HOT", inputs, options("OneHot", axis=axis), FLOAT)
    for where, values in (([[0, 1], [2, 3]], (2,)), ([[1, 1]], ())):
        inputs = [c.constant(where), c.constant([3, 4]), c.input(values), c.input(())]
        c.case("SPARSE_TO_DENSE", inputs, options("SparseToDense"), FLOAT)
    c.case("MATRIX_DIAG", [x])
    c.case("MATRIX_SET_DIAG", [x, c.input((2, 3))])
    c.case(
        "CONCATENATION",
        [c.constant(np.zeros((2, 0, 4)), FLOAT), x],
        options("Concatenation", axis=1),
    )
    c.check()


def test_a_dropped_axis_heeds_its_mask():
    c = Cases()
    bounds = [c.constant(values) for values in ([2, 0], [3, 4], [1, 1])]
    table = options("StridedSlice", beginMask=1, shrinkAxisMask=1)
    c.case("STRIDED_SLICE", [c.input((3, 4)), *bounds], table)
    c.check()


def test_scatters():
    c = Cases(runs=4)
    for kind, width in ((FLOAT, 37), (INT32, 16), (INT64, 3), (BOOL, 2), (Kind("int8"), 1)):
        updates = c.input((9, width), kind, (-9, 9))
        inputs = [c.input((9, 1), INT32, (0, 5)), updates, c.constant([5, width])]
        c.case("SCATTER_ND", inputs, result=kind)
    for kind in (FLOAT, INT64, Kind("int8")):  # Of equal indices, the last wins.
        values, default = c.input((9,), kind, (-9, 9)), c.input((), kind, (-9, 9))
        inputs = [c.input((9, 2), INT64, (0, 3)), c.constant([3, 4], INT64), values, default]
        c.case("SPARSE_TO_DENSE", inputs, options("SparseToDense"), kind)
    for kind in (FLOAT, INT32):
        x = c.input((4, 3, 5), kind)
        c.case("SEGMENT_SUM", [x, c.constant([0, 0, 1, 2])])
        for ids in ((4,), (4, 3)):
            inputs = [x, c.input(ids, INT32, (-1, 6)), c.constant(6)]
            for reduction in ("SUM", "PROD", "MAX", "MIN"):
                c.case(f"UNSORTED_SEGMENT_{reduction}", inputs)
    c.check()


def test_a_large_scatter_takes_no_more_than_its_result(tmp_path):
    c = Cases()
    inputs = [c.input((5000, 1), INT32, (-9, 100009)), c.input((5000,)), c.constant([100000])]
    c.case("SCATTER_ND", inputs, result=FLOAT)
    (tmp_path / "m.tflite").write_bytes(pack(c.model()))
    report = aotc.compile_model(tmp_path / "m.tflite")
    assert report["arena_bytes"] + report["weight_bytes"] < 4 * 100000
    expected = np.zeros((c.runs, 100001), np.float32)
    for sums, indices, updates in zip(expected, *c.inputs.values(), strict=True):
        np.add.at(sums, np.clip(indices[:, 0], -1, 100000), updates)
    c.check([expected[:, :-1]])


def test_strided_slices_by_computed_indices():
    c = Cases(runs=6)
    for indexed in (0b001, 0b010, 0b101, 0b111):
        begin = c.input((3,), INT32, (-3, 3))
        masks = {"shrinkAxisMask": indexed, "beginMask": 7 - indexed, "endMask": 7 - indexed}
        inputs = [
            c.input((3, 4, 5)),
            begin,
            c.op("ADD", [begin, c.constant(1)]),
            c.constant([1] * 3),
        ]
        c.case("STRIDED_SLICE", inputs, options("StridedSlice", **masks))
    c.check()
    c.operators[-1].options.shrinkAxisMask = 0
    c.operators[-1].options.endMask = 1
    with pytest.raises(aotc.RefusedError, match="size is known only at run time"):
        c.run()


def test_an_offset_counts_from_where_the_slice_really_begins():
    c = Cases()
    for begin, size, stride, mask in [
        (0, -3, -1, 1),
        (-20, 3, 1, 0),
        (20, -3, -1, 0),
        (5, 2, 1, 1),
    ]:
        inputs = [c.given(range(8)), *(c.constant([each]) for each in (begin, size, stride))]
        c.case("STRIDED_SLICE", inputs, options("StridedSlice", offset=True, beginMask=mask))
    c.check_bits([[7, 6, 5], [0, 1, 2], [7, 6, 5], [0, 1]])


def test_slices_of_constant_size_at_computed_places():
    c = Cases(runs=6)
    x, i = c.input((13, 5)), c.input((), INT32, (0, 3))

    def linear(factor, offset):
        return c.op("MUL", [c.op("ADD", [i, c.constant(offset)]), c.constant(factor)])

    def vector(*entries):
        parts = [c.constant(n) if isinstance(n, int) else n for n in entries]
        return c.op("PACK", parts, options("Pack", valuesCount=len(parts)), INT32)

    for begin, end, strides, masks in [
        (vector(i, 1), vector(linear(1, 4), 3), [1, 1], {}),
        (vector(linear(4, 0), 0), vector(linear(4, 1), 0), [3, 1], {"endMask": 2}),
        (vector(linear(1, 7), i), vector(i, 0), [-2, 1], {"shrinkAxisMask": 2}),
        (vector(0, linear(1, -5)), vector(0, linear(1, -3)), [1, 1], {"ellipsisMask": 1}),
        (vector(c.op("SUB", [c.constant(6), i]), 0), c.constant([2, 5]), [1, 1], {"offset": True}),
    ]:
        inputs = [x, begin, end, c.constant(strides)]
        c.case("STRIDED_SLICE", inputs, options("StridedSlice", **masks))
    c.case("SLICE", [x, vector(i, 2), c.constant([4, -1])])
    c.check()


def test_long_reversals_and_running_sums():
    c = Cases()
    for kind in (FLOAT, INT64, c.kind("int16"), c.kind("int8")):
        c.case("REVERSE_V2", [c.input((3, 37), kind), c.constant([1])])
    for inner in (1, 7, 8, 19):
        c.case("CUMSUM", [c.input((2, 30, inner)), c.constant(1)], options("Cumsum"))
    c.check()


@pytest.mark.parametrize("name", ["Add", "Sub", "Mul"])
def test_both_operands_repeat_along_a_row(name):
    c = Cases()
    x, y = (c.input((4, 1), c.kind("int8")) for _ in range(2))
    wide_x, wide_y = (c.op("BROADCAST_TO", [each, c.constant([4, 64])]) for each in (x, y))
    for operands in ([wide_x, y], [x, wide_y], [wide_x, wide_y]):
        c.case(name.upper(), operands, options(name), c.kind("int8", 4))
    c.check()
