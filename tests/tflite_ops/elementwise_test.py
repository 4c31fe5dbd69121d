"""Ops that map elements one to one."""

import itertools

import numpy as np
import pytest

from tests.support import aotc
from tests.support.graph import options
from tests.tflite_ops.cases import BOOL, FLOAT, INT32, INT64, QUANTIZED, Cases, Kind

BROADCASTS = [
    ((2, 3, 4, 5), (2, 3, 4, 5)),
    ((2, 3, 4, 5), (5,)),
    ((3, 1, 9), (1, 4, 1)),
    ((), (17,)),
    ((2, 1, 3, 1), (4, 1, 2)),
    ((9,), (1,)),
]
COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
RELUS = ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"]


def test_float_functions():
    c = Cases()
    anywhere = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG ROUND SIGN SIN SQUARE TANH"
    for code in anywhere.split() + RELUS:
        c.case(code, [c.input((3, 37), span=(-8, 8))])
    for code in ("LOG", "RSQRT", "SQRT"):
        c.case(code, [c.input((3, 37), span=(0.01, 9))])
    for flag in (False, True):
        c.case("GELU", [c.input((50,))], options("Gelu", approximate=flag))
        c.case("LEAKY_RELU", [c.input((50,))], options("LeakyRelu", alpha=1.5 if flag else 0.2))
    c.case("ROUND", [c.op("MUL", [c.op("FLOOR", [c.input((40,))]), c.constant(0.5, FLOAT)])])
    for bits, low in ((8, -1.3), (4, -0.01), (8, 0.2)):
        attributes = options("FakeQuant", min=low, max=1.5, numBits=bits)
        c.case("FAKE_QUANT", [c.input((50,))], attributes)
    c.check()


def test_fake_quant_at_ties():
    c = Cases(runs=1)
    c.case("FAKE_QUANT", [c.given([1.4])], options("FakeQuant", min=0, max=6, numBits=8))
    for low, high, bits in ((0, 6, 8), (-1.3, 2.9, 8), (-6, 6, 4), (0, 255, 8)):
        ties = np.float32((np.arange(-(2**bits), 2**bits) + 0.5) * (high - low) / (2**bits - 1))
        near = [np.nextafter(ties, -np.inf), ties, np.nextafter(ties, np.inf)]
        x = c.given(np.reshape(near, (1, 3, -1, 16)))
        c.case("FAKE_QUANT", [x], options("FakeQuant", min=low, max=high, numBits=bits))
    assert round(c.expected()[0].item(), 4) == 1.4118
    c.check_bits()


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_8_bit_functions(dtype):
    c = Cases()
    lowest = int(np.iinfo(dtype).min)
    results = {"LOGISTIC": Kind(dtype, 1 / 256, lowest), "TANH": Kind(dtype, 1 / 128, lowest + 128)}
    signed_only = ["ABS", "ELU", "EXP"] if dtype == "int8" else []
    for code in [*results, "HARD_SWISH", *RELUS, *signed_only]:
        x = c.input((300,), c.kind(dtype, 7), (-8, 8))
        c.case(code, [x], result=results.get(code, c.kind(dtype, 7)))
    x = c.input((300,), c.kind(dtype))
    c.case("GELU", [x], options("Gelu"), c.kind(dtype))
    c.case("LEAKY_RELU", [x], options("LeakyRelu", alpha=0.3), c.kind(dtype))
    if dtype == "int8":
        x = c.input((300,), Kind(dtype, 0.02, -128), (0.1, 5))
        for code in ("RSQRT", "LOG", "SQRT"):
            c.case(code, [x], result=c.kind(dtype, 3))
    c.check()


def test_16_bit_functions():
    c = Cases()
    x = c.input((300,), c.kind("int16"))
    for code in ("ABS", "RELU", "RELU6"):
        c.case(code, [x], result=Kind.of(x) if code == "RELU6" else c.kind("int16"))
    c.case("LEAKY_RELU", [x], options("LeakyRelu", alpha=0.3), c.kind("int16"))
    c.check()


def test_16_bit_curves_on_every_input():
    c = Cases(runs=1)

    def every_value(scale, lowest=-32768):
        x = c.input((32768 - lowest,), Kind("int16", scale))
        c.inputs[x] = np.arange(lowest, 32768, dtype=np.int16)[None]
        return x

    for scale in (2**-12, 2**-11, 3.1e-5, 4.7e-4):
        x = every_value(scale)
        for code in ("LOGISTIC", "TANH"):
            c.case(code, [x], result=Kind("int16", 2**-15))
        c.case("EXP", [x], result=c.kind("int16", 50))
        c.case("GELU", [x], options("Gelu", approximate=c.flip()), c.kind("int16", 4))
        for code in ("LOG", "RSQRT"):
            c.case(code, [every_value(scale, lowest=0)], result=c.kind("int16", 9))
    c.check()


@pytest.mark.parametrize("dtype", ["float32", *QUANTIZED])
def test_arithmetic(dtype):
    c = Cases()
    for left, right in BROADCASTS:
        a, b = c.input(left, c.kind(dtype)), c.input(right, c.kind(dtype))
        for table in ("Add", "Sub", "Mul"):
            attributes = options(table, fusedActivationFunction=c.between(0, 3))
            attributes.potScaleInt16 = False
            c.case(table.upper(), [a, b], attributes, c.kind(dtype, 4))
        for code in ("MAXIMUM", "MINIMUM"):
            c.case(code, [a, c.input(right, Kind.of(a))])
        if dtype in ("float32", "int8"):
            c.case("SQUARED_DIFFERENCE", [a, b], result=c.kind(dtype, 9))
        if dtype != "int16":
            slope = c.constant(c.rng.uniform(-1, 1, right), c.kind(dtype, 1))
            c.case("PRELU", [c.input(np.broadcast_shapes(left, right), c.kind(dtype)), slope])
    c.check()


def test_float_only_arithmetic():
    c = Cases()
    for left, right in BROADCASTS:
        a, b = c.input(left), c.input(right, span=(0.3, 2))
        c.case("DIV", [a, b], options("Div", fusedActivationFunction=c.between(0, 3)))
        for code, inputs in (("FLOOR_DIV", [a, b]), ("FLOOR_MOD", [a, b]), ("POW", [b, a])):
            c.case(code, inputs)
    terms = [c.input((3, 7)) for _ in range(4)]
    c.case("ATAN2", terms[:2])
    c.case("ADD_N", terms)
    c.check()


def test_integer_arithmetic():
    c = Cases()
    for left, right in BROADCASTS:
        a, b = c.input(left, INT32, (-99, 99)), c.input(right, INT32, c.pick((1, 9), (-9, 0)))
        for table in ("Add", "Sub", "Mul", "Div"):
            c.case(
                table.upper(), [a, b], options(table, fusedActivationFunction=c.pick(0, 0, 1, 3))
            )
        for code in (
            "FLOOR_DIV",
            "FLOOR_MOD",
            "MAXIMUM",
            "MINIMUM",
            "SQUARED_DIFFERENCE",
            "BITWISE_XOR",
        ):
            c.case(code, [a, b])
        for code in ("RIGHT_SHIFT", "POW"):
            c.case(code, [a, c.input(right, INT32, (0, 4))])
        for code in ("NEG", "ABS", "SIGN"):
            c.case(code, [a])
        wide = [c.input(shape, INT64, (-(2**30), 2**30)) for shape in (left, right)]
        for table in ("Add", "Sub", "Mul"):
            c.case(table.upper(), wide, options(table))
    c.check()


def test_comparison_logic_and_selection():
    c = Cases()
    for left, right in BROADCASTS:
        for kind in (FLOAT, INT32, INT64, Kind("int8", 0.5, 3)):
            inputs = [c.input(left, kind), c.input(right, kind)]
            c.case(c.pick(*COMPARISONS), inputs, result=BOOL)
            c.case("SELECT_V2", [c.input(c.pick(left, right), BOOL), *inputs], result=kind)
        for code in ("LOGICAL_AND", "LOGICAL_OR", "EQUAL"):
            c.case(code, [c.input(left, BOOL), c.input(right, BOOL)])
    for code in COMPARISONS:
        c.case(code, [c.input((40,), INT32), c.input((40,), INT32)], result=BOOL)
    c.case("LESS", [c.input((90,), Kind("int8", s, 3)) for s in (0.25, 0.0625)], result=BOOL)
    c.case("LOGICAL_NOT", [c.input((9,), BOOL)])
    for condition in ((3, 2, 3), (3,), ()):
        choices = [c.input((3, 2, 3)) for _ in range(2)]
        c.case("SELECT", [c.input(condition, BOOL), *choices], result=FLOAT)
    c.check()


def test_conversions():
    c = Cases()
    for dtype in QUANTIZED:
        c.case("QUANTIZE", [c.input((70,), span=(-3, 3))], result=c.kind(dtype))
        c.case("DEQUANTIZE", [c.input((70,), c.kind(dtype))], result=FLOAT)
        for other in ("int8", "uint8") if dtype != "int16" else ("int8", "int16"):
            c.case("QUANTIZE", [c.input((70,), c.kind(dtype))], result=c.kind(other))
    c.case("QUANTIZE", [c.input((70,), c.kind("int16"))], result=Kind("int32", 1e-8))
    c.case("QUANTIZE", [c.input((70,), Kind("int32", 1e-7))], result=c.kind("int16"))
    plain = ["float32", "int32", "int64", "uint8", "int8", "int16", "bool"]
    for source, target in itertools.product(plain, plain):
        c.case("CAST", [c.input((20,), Kind(source), (0, 5))], result=Kind(target))
    c.case("CAST", [c.input((20,), c.kind("uint8"))], result=FLOAT)
    c.case("CAST", [c.input((20,), INT32, (-999, 999))], result=Kind("int8"))
    for source, target in ((FLOAT, INT32), (INT32, Kind("uint8")), (Kind("int16"), INT32)):
        c.case("BITCAST", [c.input((3, 2), source, (-999, 999))], result=target)
    c.check()


def test_the_bits_of_a_float16_are_refused():
    c = Cases()
    c.case("BITCAST", [c.op("CAST", [c.input((2,))], result=Kind("float16"))], result=Kind("int16"))
    with pytest.raises(aotc.RefusedError, match=r"bits of float16.* cannot be reinterpreted"):
        c.run()


def test_a_shift_stops_short_of_the_width():
    c = Cases()
    for dtype, values in (("uint8", [255, 255, 255, 127]), ("int8", [-128, -128, 127, -1])):
        c.case("RIGHT_SHIFT", [c.given(each, Kind(dtype)) for each in (values, [6, 8, 100, 8])])
    c.check_bits([[3, 1, 1, 0], [-2, -1, 0, -1]])


def test_complex_casts_and_products():
    c, kind = Cases(), Kind("complex64")
    x, y = c.input((3, 5), kind), c.input((5,), kind)
    for z in (x, y):
        c.inputs[z] += 1j * c.rng.uniform(-2, 2, c.inputs[z].shape).astype(np.float32)
    widened = [c.op("CAST", [c.input((4,), source)], result=kind) for source in (FLOAT, INT32)]
    for z in (c.op("MUL", [x, y], options("Mul")), *widened):
        for part in ("REAL", "IMAG", "CAST"):
            c.case(part, [z], result=FLOAT)
    c.check()


def test_float_remainders_are_exact():
    c = Cases()
    x, y = c.input((500,)), c.input((500,))
    c.inputs[x] *= (2.0 ** c.rng.integers(-5, 40, 500)).astype(np.float32)
    c.inputs[y][:, :3] = np.inf, 0.5, -1e-30
    c.case("FLOOR_MOD", [x, y])
    np.testing.assert_array_equal(c.run(), c.expected())
