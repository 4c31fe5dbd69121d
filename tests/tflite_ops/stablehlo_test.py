"""The StableHLO ops that converters from PyTorch and JAX leave in a file."""

import numpy as np
import pytest

from tests.support import aotc
from tests.support.graph import options
from tests.tflite_ops.cases import FLOAT, INT32, INT64, Cases


def body(c, code, kind=FLOAT):
    """Returns the index of a subgraph that applies one op, or returns its second argument."""
    graph, index = c.subgraph()
    arguments = [graph.input((), kind), graph.input((), kind)]
    graph.outputs.append(graph.op(code, arguments) if code else arguments[1])
    return index


def test_elementwise_and_padding():
    c = Cases()
    for name in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"):
        c.case(f"STABLEHLO_{name}", [c.input((2, 3)), c.input((2, 3))])
    for kind in (FLOAT, INT32):
        x = c.input((4, 5, 3), kind, (-9, 9))
        for value in (c.constant(7, kind), c.input((), kind)):
            low, high, gaps = c.rng.integers(-1, 3, (3, 3)).tolist()
            table = options(
                "StablehloPad",
                edgePaddingLow=low,
                edgePaddingHigh=high,
                interiorPadding=np.abs(gaps).tolist(),
            )
            c.case("STABLEHLO_PAD", [x, value], table)
        c.case("DILATE", [x, c.constant([2, 1, 3]), c.constant(7, kind)])
    c.check()


def test_reduce_window():
    c = Cases()
    for code, initial in (
        ("MAXIMUM", -np.inf),
        ("MINIMUM", 0.5),
        ("ADD", 0),
        ("ADD", 3),
        ("MUL", 1),
    ):
        window, strides, base, dilations = c.rng.integers(1, 4, (4, 3)).tolist()
        table = options(
            "StablehloReduceWindow",
            windowDimensions=window,
            windowStrides=strides,
            baseDilations=base,
            windowDilations=dilations,
            padding=c.rng.integers(0, 3, 6).tolist(),
            bodySubgraphIndex=body(c, code),
        )
        c.case("STABLEHLO_REDUCE_WINDOW", [c.input((7, 8, 7)), c.constant(initial, FLOAT)], table)
    c.check()


# For an operand of [4,5,6]: the indices' shape, the axis of their vectors, the axes that they
# start, the size of a box, the axes that it drops, and where its others lie among the batch's.
BOXES = [
    ((3, 1), 1, [1], [4, 1, 6], [1], [0, 2]),
    ((2, 3, 2), 2, [2, 0], [2, 5, 1], [2], [2, 3]),
    ((2, 3), 0, [0, 1], [2, 2, 3], [], [0, 1, 3]),
    ((3,), 1, [2], [1, 3, 1], [0, 2], [1]),
]


def each_element(indices, vector_axis, started, size, dropped, inside):
    """Yields a position among the boxes, and the start and offset that it has in the operand."""
    starts = (
        indices[..., None] if vector_axis == indices.ndim else np.moveaxis(indices, vector_axis, -1)
    )
    for batch in np.ndindex(starts.shape[:-1]):
        start = np.zeros(3, int)
        start[started] = starts[batch]
        for offset in np.ndindex(*size):
            position = list(batch)
            for axis, entry in zip(inside, np.delete(offset, dropped), strict=True):
                position.insert(axis, entry)
            yield tuple(position), start, np.array(offset)


def shape_of_boxes(shape, *layout):
    return tuple(np.max([at for at, _, _ in each_element(np.zeros(shape, int), *layout)], 0) + 1)


def test_gather():
    c, expected = Cases(runs=1), []
    for shape, *layout in BOXES:
        vector_axis, started, size, dropped, inside = layout
        x, indices = c.input((4, 5, 6)), c.input(shape, c.pick(INT32, INT64), (-2, 7))
        table = options(
            "StablehloGather",
            offsetDims=inside,
            collapsedSliceDims=dropped,
            startIndexMap=started,
            indexVectorDim=vector_axis,
            sliceSizes=size,
        )
        c.case("STABLEHLO_GATHER", [x, indices], table)
        expected.append(np.zeros(shape_of_boxes(shape, *layout)))
        for at, start, offset in each_element(c.inputs[indices][0], *layout):
            source = np.clip(start, 0, np.subtract(x.shape, size)) + offset
            expected[-1][at] = c.inputs[x][0][tuple(source)]
    c.check_bits(expected)


def add_scatter(c, code, shape, layout):
    vector_axis, started, _, dropped, inside = layout
    indices = c.input(shape, c.pick(INT32, INT64), (-1, 5))
    inputs = [c.input((4, 5, 6), INT32, (-9, 9)), indices]
    inputs.append(c.input(shape_of_boxes(shape, *layout), INT32, (-9, 9)))
    table = options(
        "StablehloScatter",
        updateWindowDims=inside,
        insertedWindowDims=dropped,
        scatterDimsToOperandDims=started,
        indexVectorDim=vector_axis,
        updateComputationSubgraphIndex=body(c, code, INT32),
    )
    c.case("STABLEHLO_SCATTER", inputs, table)
    return [c.inputs[tensor][0].copy() for tensor in inputs]


def test_scatter():
    c, expected = Cases(runs=1), []
    combine = {None: lambda _, new: new, "STABLEHLO_ADD": np.add, "STABLEHLO_MAXIMUM": max}
    one_box = ((1, 1), *BOXES[0][1:])
    for code, (shape, *layout) in [
        *((code, boxes) for code in (None, "STABLEHLO_ADD") for boxes in BOXES),
        ("STABLEHLO_MAXIMUM", one_box),
    ]:
        x, indices, updates = add_scatter(c, code, shape, layout)
        for at, start, offset in each_element(indices, *layout):
            if np.all((start + offset >= 0) & (start + offset < x.shape)):
                x[tuple(start + offset)] = combine[code](x[tuple(start + offset)], updates[at])
        expected.append(x)
    c.check_bits(expected)

    add_scatter(c, "STABLEHLO_MAXIMUM", BOXES[0][0], BOXES[0][1:])
    with pytest.raises(aotc.RefusedError, match="indices that may repeat"):
        c.run(engine="evaluator")
