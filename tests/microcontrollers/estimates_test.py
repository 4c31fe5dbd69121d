"""int8 ops that are defined through floats, on cores that have none."""

import numpy as np
import pytest

from tests.support import aotc
from tests.support.graph import options, pack
from tests.support.needs import runnable, to_run
from tests.tflite_ops.cases import BOOL, Cases, Kind

BYTES = np.arange(-128, 128, dtype=np.int8)
COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "GREATER_EQUAL"]

# Two operands and a result: unrelated scales, scales that make ties, and scales far apart.
KINDS = [
    [Kind("int8", 0.0185, 1), Kind("int8", 0.0169, -14), Kind("int8", 0.061, -15)],
    [Kind("int8", 0.1, -128), Kind("int8", 0.3, -128), Kind("int8", 0.5, 0)],
    [Kind("int8", 2**-7, 0), Kind("int8", 2**-7, 0), Kind("int8", 2**-5, -128)],
    [Kind("int8", 7.3, 100), Kind("int8", 0.0004, 127), Kind("int8", 211, 3)],
]


def add_op(c, code, x, y, result):
    if code == "L2_NORMALIZATION":
        c.case(code, [x], options("L2Norm"), Kind("int8", 1 / 128))
    elif code == "LOG_SOFTMAX":
        c.case(code, [x], result=Kind("int8", 1 / 16, 127))
    elif code == "ADD_N":
        c.case(code, [x, y, x], result=result)
    elif code == "LONG_SUM":
        c.case("ADD_N", [x, y] * 3, result=result)
    elif code == "CHAIN":
        squares = [c.op("SQUARED_DIFFERENCE", pair, result=result) for pair in ([x, y], [y, x])]
        c.case("DIV", squares, result=result)
    else:
        c.case(code, [x, y], result=BOOL if code in COMPARISONS else result)


def every_pair(c, first, second):
    x, y = c.input((256, 256), first), c.input((256, 256), second)
    c.inputs[x][:], c.inputs[y][:] = BYTES[:, None], BYTES
    return x, y


@pytest.mark.parametrize(
    ("target", "compiler"),
    [
        pytest.param(target, compiler, marks=to_run(target))
        for target, compiler in [
            ("cortex-m0plus", ""),
            ("cortex-m55", "arm-none-eabi-g++ -mcpu=cortex-m55+nomve.fp"),
            ("cortex-m4", ""),
            ("rv32imc", ""),
        ]
    ],
)
def test_every_pair_of_bytes_gives_the_evaluators_bits(target, compiler, monkeypatch):
    c = Cases(runs=1)
    for first, second, result in KINDS:
        x, y = every_pair(c, first, second)
        for code in ["DIV", "SQUARED_DIFFERENCE", "ADD_N", "LONG_SUM", "CHAIN", *COMPARISONS]:
            add_op(c, code, x, y, result)
        constant = c.constant(c.rng.uniform(1, 99, 256) * second.scale, Kind("int8", second.scale))
        for code in ["DIV", "SQUARED_DIFFERENCE", "LESS", "GREATER_EQUAL"]:
            add_op(c, code, x, constant, result)
        for code in ["SQUARED_DIFFERENCE", *COMPARISONS]:
            add_op(c, code, c.given(BYTES, first), c.constant([0], second), result)
        for code in ["L2_NORMALIZATION", "LOG_SOFTMAX"]:
            add_op(c, code, c.input((500, 19), first), None, None)
        for depth in (3, 200):
            x, axis = c.input((100, depth), first), c.constant(1)
            c.case("CUMSUM", [x, axis], options("Cumsum"), result)
            c.case("REDUCE_PROD", [x, axis], options("Reducer"), result)
    model = pack(c.model())
    expected = c.run(model, [], "evaluator")
    if compiler:
        monkeypatch.setenv("CXX", compiler)
    for index, ours in enumerate(c.run(model, ["--target", target])):
        np.testing.assert_array_equal(ours, expected[index], f"output {index}")


@pytest.mark.parametrize("target", runnable("x86-64", "aarch64", "cortex-m4", "cortex-m55"))
@pytest.mark.parametrize("flags", ["", "--disable-pass fuse-elementwise"])
def test_zero_over_zero_is_zero(target, flags):
    c = Cases(runs=1)
    first, second, result = KINDS[0]
    pair = every_pair(c, first, second)
    for code in ["DIV", "CHAIN"]:
        add_op(c, code, *pair, result)
    results = c.run(pack(c.model()), ["--target", target, *flags.split()])
    quotients, chained = (each.reshape(256, 256)[:, 128 + second.zero_point] for each in results)
    assert quotients[128:131].tolist() == [-128, result.zero_point, 127]
    assert chained[128 + first.zero_point] == result.zero_point


def instructions_for_element(c, folder):
    (folder / "op.tflite").write_bytes(pack(c.model()))
    return aotc.bench(folder / "op.tflite", ["--target", "rv32imc"])["instructions"] / (16 * 256)


@pytest.mark.needs("riscv")
@pytest.mark.parametrize(
    "code", ["DIV", "SQUARED_DIFFERENCE", "ADD_N", "LESS", "L2_NORMALIZATION", "LOG_SOFTMAX"]
)
def test_floats_are_rare(code, tmp_path):
    c = Cases(runs=1)
    first, second, result = KINDS[0]
    add_op(c, code, c.input((16, 256), first), c.input((16, 256), second), result)
    assert instructions_for_element(c, tmp_path) < 120  # Software floats take several times that.


@pytest.mark.needs("riscv")
@pytest.mark.parametrize(("code", "ops"), [("LONG_SUM", 2), ("CHAIN", 3)])
def test_floats_are_rare_in_longer_trees(code, ops, tmp_path):
    c = Cases(runs=1)
    first, second, result = KINDS[0]
    add_op(c, code, c.input((16, 256), first), c.input((16, 256), second), result)
    assert instructions_for_element(c, tmp_path) < 120 * ops


@pytest.mark.needs("riscv")
@pytest.mark.parametrize("thresholds", [[0], np.linspace(-2, 2, 256)], ids=["zero", "each"])
def test_floats_are_rare_beside_constants(thresholds, tmp_path):
    c = Cases(runs=1)
    first, second, _ = KINDS[0]
    add_op(c, "GREATER_EQUAL", c.input((16, 256), first), c.constant(thresholds, second), None)
    assert instructions_for_element(c, tmp_path) < 120
