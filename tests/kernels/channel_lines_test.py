"""int8 ADD, SUB and MUL with a constant for each channel, on every input value."""

import functools

import numpy as np
import pytest

from tests.support import aotc
from tests.support.graph import options, pack
from tests.support.needs import runnable
from tests.tflite_ops.cases import Cases, Kind

TARGETS = runnable(
    "scalar",
    "x86-64",
    "x86-64-avx2",
    "x86-64-avx512",
    "aarch64",
    "armv7-neon",
    "cortex-m4",
    "cortex-m55",
)
NO_ACTIVATION, RELU6 = 0, 3


def every_byte(c, channels, kind):
    values = (np.arange(17 * 16)[:, np.newaxis] + 7 * np.arange(channels)) % 256 - 128
    return c.given(values.reshape(1, 17, 16, channels), kind)


def with_constants(c, code, x, channels, reach, activation=NO_ACTIVATION):
    constants = c.constant(c.rng.uniform(-2, 2, channels), c.kind("int8"))
    operands = [x, constants] if c.flip() else [constants, x]
    table = options(code.title(), fusedActivationFunction=activation)
    return c.op(code, operands, table, c.kind("int8", reach))


@functools.cache
def subject():
    c = Cases(runs=1)
    for channels in (3, 16, 21, 70):
        x = every_byte(c, channels, c.kind("int8"))
        for code in ("ADD", "SUB", "MUL"):
            c.outputs.append(with_constants(c, code, x, channels, c.pick(0.2, 4, 30)))
        # The middle result is in the arena, so the second op runs in place.
        scaled = with_constants(c, "MUL", x, channels, 4)
        shifted = with_constants(c, "ADD", scaled, channels, 9, RELU6)
        part = c.op("SLICE", [x, c.constant([0, 0, 0, 1]), c.constant([1, 17, 16, channels - 1])])
        beside = with_constants(c, "MUL", part, channels - 1, 4)
        beside.quantization = shifted.quantization
        c.case("CONCATENATION", [beside, shifted], options("Concatenation", axis=3))
    for shape in [(2, 3, 5, 7, 3), (3, 11, 1, 17), (90, 6)]:
        c.outputs.append(with_constants(c, "ADD", c.input(shape, c.kind("int8")), shape[-1], 4))
    model = pack(c.model())
    return c, model, c.run(model, engine="evaluator")


def kernels_of(model, folder, flags=()):
    (folder / "model.tflite").write_bytes(model)
    layers = aotc.compile_model(folder / "model.tflite", flags)["layers"]
    return {layer["kernel"] for layer in layers if layer["op"] == "binary"}


@pytest.mark.parametrize("target", TARGETS)
def test_results_are_the_evaluators(target, tmp_path):
    c, model, expected = subject()
    assert kernels_of(model, tmp_path, ["--target", target]) == {"channel_lines_i8"}
    for index, ours in enumerate(c.run(model, ["--target", target])):
        np.testing.assert_array_equal(ours, expected[index], err_msg=f"output {index}")


@pytest.mark.parametrize("factor", [0.5, 127.0], ids=["ties_to_even", "too_steep"])
def test_results_on_no_line_keep_the_plain_kernel(factor, tmp_path):
    c = Cases(runs=1)
    x = every_byte(c, 4, Kind("int8", 1, 120))
    constants = c.constant([1, 2, 4, 1], Kind("int8", 1))
    c.case("MUL", [x, constants], options("Mul"), Kind("int8", 1 / factor))
    assert "mul_i8" in kernels_of(pack(c.model()), tmp_path)
    np.testing.assert_array_equal(c.run()[0], c.run(engine="evaluator")[0])
