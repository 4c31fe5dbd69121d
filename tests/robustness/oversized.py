"""Models that are each past one of the limits in docs/limits.md. Most are small files."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.support.graph import Tensor, options, pack
from tests.tflite_ops.cases import FLOAT, INT32, Cases

_SAME = 0


@dataclass(frozen=True)
class Oversized:
    name: str
    write: Callable[[Path], object]
    reason: str  # A part of the refusal.


MODELS: list[Oversized] = []


def _file(reason: str) -> Callable[[Callable[[Path], None]], None]:
    return lambda write: MODELS.append(Oversized(write.__name__, write, reason))


def _tflite(reason: str) -> Callable[[Callable[[Cases], schema.ModelT | None]], None]:
    """The function may return the model, if it has to edit the tables."""

    def add(build: Callable[[Cases], schema.ModelT | None]) -> None:
        def write(path: Path) -> None:
            c = Cases(runs=0)
            path.write_bytes(pack(build(c) or c.model()))

        MODELS.append(Oversized(build.__name__, write, reason))

    return add


def _convolution(c: Cases, stride: int = 1, dilation: int = 1) -> None:
    x, w = c.input((1, 9, 9, 8)), c.weights((8, 3, 3, 8))
    table = options("Conv2D", padding=_SAME, strideH=stride, strideW=stride)
    table.dilationHFactor = table.dilationWFactor = dilation
    c.case("CONV_2D", [x, w, c.bias(x, w, 8)], table)


@_tflite("past the limit of 2^31 elements")
def huge_stride(c: Cases) -> None:
    _convolution(c, stride=1 << 24)


@_tflite("past the limit of 2^31 elements")
def huge_dilation(c: Cases) -> None:
    _convolution(c, dilation=1 << 23)


@_tflite("past the limit of 2^31 elements")
def huge_pool(c: Cases) -> None:
    table = options("Pool2D", padding=_SAME, strideH=1, strideW=1)
    table.filterHeight = table.filterWidth = 1 << 24
    c.case("MAX_POOL_2D", [c.input((1, 9, 9, 8))], table)


@_tflite("more than the limit of 4096")
def many_phases(c: Cases) -> None:
    table = options("TransposeConv", padding=_SAME, strideH=2000, strideW=2000)
    inputs = [c.constant([1, 4000, 4000, 1]), c.weights((1, 3, 3, 1)), c.input((1, 2, 2, 1))]
    c.case("TRANSPOSE_CONV", inputs, table, FLOAT)


@_tflite("above the limit of 4194304")
def long_resize(c: Cases) -> None:
    inputs = [c.input((1, 2, 1, 1)), c.constant([1 << 28, 1])]
    c.case("RESIZE_BILINEAR", inputs, options("ResizeBilinear"))


def _filled(c: Cases, count: int) -> Tensor:
    return c.op("FILL", [c.constant([count]), c.constant(1, FLOAT)], result=FLOAT)


@_tflite("constants passes the limit")
def doubled_constant(c: Cases) -> None:
    x = _filled(c, 1000)
    for _ in range(19):
        x = c.op("CONCATENATION", [x, x], options("Concatenation"))
    c.case("ADD", [x, c.input((1,))])


@_tflite("constants passes the limit")
def constant_read_many_times(c: Cases) -> None:
    x, y, axis = _filled(c, 1 << 18), c.input((1,)), c.constant([0])
    for _ in range(400):
        y = c.op("ADD", [y, c.op("SUM", [x, axis], options("Reducer"))])
    c.outputs.append(y)


@_tflite("constants passes the limit")
def many_ranges(c: Cases) -> None:
    for start in range(200):
        c.case("RANGE", [c.constant(n) for n in (start, 4_000_000, 1)], result=INT32)


@_tflite("constants passes the limit")
def padded_nothing(c: Cases) -> None:
    nothing = c.op("SLICE", [c.input((4,)), c.constant([0]), c.constant([0])])
    c.case("PAD", [nothing, c.constant([[0, 500_000_000]])])


@_file("larger than the 2 GiB limit")
def huge_file(path: Path) -> None:
    path.touch()
    os.truncate(path, (1 << 31) + 1)


@_tflite("rank 9; the limit is 8")
def high_rank(c: Cases) -> None:
    c.case("NEG", [c.input((1,) * 9)])


@_tflite("2 GiB")
def huge_tensor(c: Cases) -> None:
    c.case("MUL", [c.input((1 << 15, 1)), c.input((1, 1 << 15))])


@_tflite("the arena would take")
def huge_arena(c: Cases) -> None:
    x = c.input((1 << 14, 1 << 14))
    a, b, d = (c.op("SOFTMAX", [x], options("Softmax", beta=beta)) for beta in (1, 2, 3))
    total = c.op("ADD", [c.op("ADD", [a, b]), d])
    for y in (a, b, d):
        c.case("MUL", [y, c.op("SUM", [total, c.constant([0, 1])], options("Reducer"))])


@_tflite("the packed weights")
def one_filter_packed_many_times(c: Cases) -> None:
    x, weights = c.input((1, 1024)), c.weights((1024, 1024))
    for _ in range(600):
        x = c.op("FULLY_CONNECTED", [x, weights, c.bias(x, weights, 1024)])
    c.outputs.append(x)


@_tflite("at most 67108864 elements")
def huge_sparse_tensor(c: Cases) -> None:
    sparse = c.tensor(((1 << 26) + 1,), sparsity=schema.SparsityParametersT())
    c.case("ADD", [c.op("DENSIFY", [sparse]), c.input((1,))])


@_tflite("larger than the limit of 67108864 bytes")
def huge_variable(c: Cases) -> None:
    c.case("NEG", [c.tensor(((1 << 24) + 1,), isVariable=True)])


@_tflite("constants passes the limit")
def many_variables(c: Cases) -> None:
    for _ in range(40):
        c.case("NEG", [c.tensor((1 << 24,), isVariable=True)])


def _with_repeated_operator(c: Cases, times: int) -> schema.ModelT:
    """The file holds the operator once."""
    model = c.model()
    [op] = model.subgraphs[0].operators
    op.Pack = functools.cache(op.Pack)
    model.subgraphs[0].operators *= times
    return model


@_tflite("the limits are 262144 and 4194304")
def many_nodes(c: Cases) -> schema.ModelT:
    c.case("NEG", [c.input((1,))])
    return _with_repeated_operator(c, (1 << 18) + 1)


@_tflite("the limits are 262144 and 4194304")
def many_operands(c: Cases) -> schema.ModelT:
    c.case("ADD_N", [c.input((1,))] * 4096)
    return _with_repeated_operator(c, 1025)


def _nest_calls(c: Cases, depth: int, calls: int) -> None:
    for graph in (c, *(c.subgraph()[0] for _ in range(depth))):
        graph.outputs = [graph.input((1,))]
    for index, graph in enumerate((c, *c.children[:-1]), 1):
        table = options("StableHLOComposite", name="call", decompositionSubgraphIndex=index)
        for _ in range(calls):
            graph.outputs = [graph.op("STABLEHLO_COMPOSITE", graph.outputs, table)]
    leaf = c.children[-1]
    leaf.outputs = [leaf.op("TANH", leaf.outputs)]


@_tflite("limit of 1048576 nodes and operands")
def calls_that_multiply(c: Cases) -> None:
    _nest_calls(c, depth=5, calls=50)


@_tflite("more than 16 deep")
def deep_calls(c: Cases) -> None:
    _nest_calls(c, depth=17, calls=1)


@_tflite("once unpacked, pass the limit")
def one_buffer_for_many_constants(c: Cases) -> schema.ModelT:
    y = c.op("ADD", [c.input((1,)), c.constant(np.arange(1 << 18), FLOAT)])
    for _ in range(3000):
        y = c.op("ADD", [y, c.tensor((1 << 18,), buffer=1)])
    c.outputs.append(y)
    return c.model()


@_tflite("must each be from 1 to 16777216")
def huge_window_parameter(c: Cases) -> None:
    _convolution(c, stride=(1 << 24) + 1)


@_tflite("from 0 to 4194304 elements")
def long_range(c: Cases) -> None:
    c.case("RANGE", [c.constant(n) for n in (0, 1 << 28, 1)], result=INT32)


@_tflite("from 0 to 4194304 elements")
def deep_one_hot(c: Cases) -> None:
    inputs = [c.input((1,), INT32), *(c.constant(n) for n in (1 << 28, 1, 0))]
    c.case("ONE_HOT", inputs, options("OneHot", axis=-1))


@_tflite("too many")
def many_parts(c: Cases) -> None:
    parts, y = (1 << 16) + 1, c.tensor()
    c.node(
        "SPLIT", [c.constant(0), c.input((parts,))], [y] * parts, options("Split", numSplits=parts)
    )
    c.outputs.append(y)


def _field(number: int, value: bytes | int) -> bytes:
    """One field of a protocol buffer."""
    content = value if isinstance(value, bytes) else b""
    rest = len(value) if isinstance(value, bytes) else value
    field = bytearray([number << 3 | 2 * isinstance(value, bytes)])
    while rest > 127:
        field.append(rest & 127 | 128)
        rest >>= 7
    return bytes(field) + bytes([rest]) + content


def _node(name: str, op: str, *inputs: str, **attributes: bytes) -> bytes:
    fields = [_field(1, name.encode()), _field(2, op.encode())]
    fields += [_field(3, source.encode()) for source in inputs]
    fields += [_field(5, _field(1, k.encode()) + _field(2, v)) for k, v in attributes.items()]
    return _field(1, b"".join(fields))


@_file("above the limit of 1000000 nodes")
def many_graphdef_nodes(path: Path) -> None:
    path.write_bytes(_node("x", "NoOp") * 1_000_001)


@_file("repeat too many values")
def repeated_graphdef_constants(path: Path) -> None:
    shape = _field(2, _field(1, 1 << 24))
    ones = _field(8, _field(1, 1) + _field(2, shape) + _field(5, np.float32(1).tobytes()))
    nodes = [_node("y0", "Placeholder", dtype=_field(6, 1), shape=_field(7, shape))]
    for i in range(40):
        nodes += [_node(f"c{i}", "Const", value=ones), _node(f"y{i + 1}", "Add", f"y{i}", f"c{i}")]
    path.write_bytes(b"".join(nodes))
