"""Random chains of quantized ops. Any step may follow any other, since all must be exact."""

import math
from collections.abc import Callable

import numpy as np

from tests.parity.random_graphs import Chain, steps_for
from tests.support.graph import options
from tests.tflite_ops.cases import BOOL, FLOAT, QUANTIZED, Cases, Kind

_MOST_ELEMENTS = 3000


def _rescaling(g: Chain) -> None:
    code = g.c.pick("ABS", "RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH", "ELU", "QUANTIZE")
    table = options("LeakyRelu", alpha=g.c.pick(0.1, 0.3, 2)) if code == "LEAKY_RELU" else None
    g.add(code, [g.x], table, kind=g.c.kind(g.dtype, g.c.pick(0.5, 2, 2, 9)))


def _curve(g: Chain) -> None:
    code = g.c.pick("LOGISTIC", "TANH", "LOG_SOFTMAX", "L2_NORMALIZATION", "RSQRT")
    if code == "RSQRT":
        g.add("ABS", [g.x])
    kinds = {
        "LOGISTIC": Kind("int8", 1 / 256, -128),
        "LOG_SOFTMAX": Kind("int8", 1 / 16, 127),
        "RSQRT": g.c.kind("int8", 6),
    }
    kind = kinds.get(code, Kind("int8", 1 / 128)) if g.dtype == "int8" else Kind("int16", 2**-15)
    g.add(code, [g.x], options("L2Norm") if code == "L2_NORMALIZATION" else None, kind=kind)


def _pair(g: Chain) -> None:
    code = g.c.pick("ADD", "SUB", "MUL", "DIV", "SQUARED_DIFFERENCE", "PRELU", "MAXIMUM")
    other = g.operand(g.c.kind(g.dtype, g.c.pick(2, 3, 9)), (0.5, 2) if code == "DIV" else None)
    if code == "DIV":  # tflite-micro shifts by 32 bits or more for a tiny or negative dividend.
        g.add("RELU", [g.x], kind=g.c.kind(g.dtype, 3))
    fused = {"fusedActivationFunction": g.c.between(0, 3)}
    table = options(code.title(), **fused) if len(code) == 3 else None
    g.add(code, [g.x, other], table, kind=g.c.kind(g.dtype, 1 if code == "DIV" else 4))


def _sums(g: Chain) -> None:
    if g.c.flip():
        terms = [g.input(g.shape, g.kind) for _ in range(g.c.between(1, 3))]
        g.add("ADD_N", [g.x, *terms], kind=g.c.kind(g.dtype, 6))
    else:
        table = options("Cumsum", exclusive=g.c.flip(), reverse=g.c.flip())
        g.add("CUMSUM", [g.x, g.c.constant(g.axis())], table, kind=g.c.kind(g.dtype, 9))


def _comparison(g: Chain) -> None:
    if g.dtype != "int8":  # For others, tflite-micro reads multipliers that it never set.
        return
    code = g.c.pick("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
    g.add(code, [g.x, g.operand(g.c.pick(g.kind, g.c.kind(g.dtype)))], kind=BOOL)


def _through_floats(g: Chain) -> None:
    kind = g.c.pick(g.c.kind(g.dtype), Kind(g.dtype, 2 * (g.kind.scale or 1)))
    g.add("DEQUANTIZE", [g.x], kind=FLOAT)
    g.add("QUANTIZE", [g.x], kind=kind)


_STEPS: list[Callable[[Chain], None]] = [
    *(_rescaling, _curve, _pair) * 3,
    *(_sums, _comparison, _through_floats),
]


def add_chain(cases: Cases, seed: int, longest: int = 3) -> str:
    """Adds the chain that `seed` stands for, and its output. Returns what it does."""
    cases.rng = np.random.default_rng(seed)
    chain = Chain(cases, extreme=False, dtype=cases.pick("int8", "int8", "int16"))
    length = cases.between(1, longest)
    while length > 0 and chain.dtype in QUANTIZED:
        before = chain.x
        cases.pick(*_STEPS, *steps_for(chain.dtype))(chain)
        if chain.x is not before:
            length = length - 1 if chain.shape and math.prod(chain.shape) <= _MOST_ELEMENTS else 0
    cases.outputs.append(chain.x)
    return f"{seed}: " + " -> ".join(chain.story)


def add_cheap_ops(c):
    """The int8 ops between layers, with rows that end in part of a vector, and a shared filter."""
    x, y = (c.input((1, 3, 2, 22), c.kind("int8")) for _ in range(2))
    slopes = c.constant(c.rng.uniform(-1, 1, 22), c.kind("int8", 1))
    c.case("PRELU", [x, slopes], result=c.kind("int8"))
    c.case("TANH", [x], result=Kind("int8", 1 / 128))
    for name in ("Add", "Mul"):
        c.case(name.upper(), [x, y], options(name), c.kind("int8"))
    c.case("MAXIMUM", [x, c.input(x.shape, Kind.of(x))])
    c.case("RESIZE_BILINEAR", [x, c.constant([4, 5])], options("ResizeBilinear"))
    halves = c.op("RESHAPE", [x, c.constant([6, 2, 11])])
    c.case("TRANSPOSE", [halves, c.constant([0, 2, 1])])
    weights = c.weights((300, 22), "int8")
    for _ in range(4):
        row = c.input((1, 22), c.kind("int8"))
        inputs = [row, weights, c.bias(row, weights, 300)]
        c.case("FULLY_CONNECTED", inputs, options("FullyConnected"), c.kind("int8"))
