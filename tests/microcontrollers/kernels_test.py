"""Runs every kind of microcontroller kernel under QEMU, and compares bits with the evaluator."""

import functools
import math
import re

import numpy as np
import pytest

from tests.microcontrollers.chains import add_chain, add_cheap_ops
from tests.microcontrollers.compilers import CLANG, NO_HELIUM_FLOAT
from tests.support import aotc
from tests.support.graph import options, pack
from tests.support.needs import runnable, to_run
from tests.tflite_ops.cases import Cases, Kind

RECTIFIED = Kind("int8", 0.01, -128)

# Type, input shape, channels (0 for depthwise), window, stride and what follows. The shapes leave
# partial tiles, panels, steps and vectors.
LAYERS = [
    ("int8", (1, 5, 7, 3), 9, (3, 3), 2, "relu"),
    ("int8", (2, 3, 5, 16), 16, (3, 3), 1, "add"),
    ("int8", (1, 2, 5, 37), 70, (1, 1), 1, "relu6"),
    ("int8", (1, 1, 1, 133), 135, (1, 1), 1, "relu"),
    ("int8", (1, 3, 3, 300), 5, (1, 3), 1, "extreme"),
    ("uint8", (1, 4, 3, 6), 7, (2, 2), 1, ""),
    ("int16", (1, 4, 5, 5), 6, (3, 2), 1, "relu6"),
    ("int8", (1, 4, 7, 20), 0, (3, 3), 1, "relu"),
    ("int8", (1, 5, 9, 8), 0, (3, 3), 1, "relu"),
    ("int8", (1, 5, 9, 144), 0, (3, 3), 2, "extreme"),
    ("int8", (1, 6, 5, 19), 0, (5, 5), 1, "extreme"),
    ("int8", (1, 9, 1, 24), 0, (6, 1), 1, "relu"),
    ("int8", (1, 3, 4, 16), 0, (2, 2), 1, "largest bias"),
    ("uint8", (1, 6, 6, 5), 0, (4, 5), 1, ""),
    ("int16", (1, 3, 6, 11), 0, (3, 3), 1, ""),
]


def add_layer(c, dtype, shape, channels, size, stride, then):
    x = c.input(shape, c.kind(dtype))
    axis, filter_shape = (0, (channels, *size, shape[3])) if channels else (3, (1, *size, shape[3]))
    by_tensor = dtype == "uint8"
    weights = c.weights(filter_shape, dtype if by_tensor else "int8", None if by_tensor else axis)
    kind = RECTIFIED if then == "relu" else c.kind(dtype)
    if then == "extreme":  # The largest sums that the packed forms must hold.
        weights.data[...] = c.rng.choice([-127, 127], weights.data[..., :1].shape)
        c.inputs[x][0], c.inputs[x][1] = -128, 127
        kind = c.kind(dtype, 200 if channels else 4)
    bias = c.bias(x, weights, filter_shape[axis])
    if then == "largest bias":  # It wraps once the zero point is folded in. The sums do not.
        x.quantization = RECTIFIED.quantization()
        c.inputs[x][...], weights.data[...], bias.data[...] = -128, 100, 2**31 - 10000
        bias.quantization.scales[...] = weights.quantization.scales * RECTIFIED.scale
        kind = c.kind(dtype, 1e6)
    fields = {"strideH": stride, "strideW": stride, "dilationHFactor": 1, "dilationWFactor": 1}
    fields["fusedActivationFunction"] = {"relu": 1, "relu6": 3}.get(then, 0)
    extents = [math.ceil(extent / stride) for extent in shape[1:3]]
    y = c.op(
        "CONV_2D" if channels else "DEPTHWISE_CONV_2D",
        [x, weights, bias],
        options("Conv2D" if channels else "DepthwiseConv2D", **fields),
        c.tensor((shape[0], *extents, filter_shape[axis]), kind),
    )
    c.outputs.append(c.op("ADD", [y, x], options("Add"), c.kind(dtype)) if then == "add" else y)


def add_layer_on_a_view(c, code, shape, argument):
    """Its input has a step of zero or less between pixels, and another tensor is live."""
    window = {"strideH": 1, "strideW": 1}
    pool = options("Pool2D", filterHeight=2, filterWidth=1, **window)
    x = c.op("MAX_POOL_2D", [c.input(shape, c.kind("int8"))], pool)
    x = c.op(code, [x, c.constant(argument)], result=c.tensor((1, 6, 8, shape[3]), Kind.of(x)))
    weights = c.weights((1, 3, 3, shape[3]), "int8", 3)
    table = options("DepthwiseConv2D", padding=1, dilationHFactor=1, dilationWFactor=1, **window)
    c.case("DEPTHWISE_CONV_2D", [x, weights, c.bias(x, weights, shape[3])], table, c.kind("int8"))


@functools.cache
def subject(rounding):
    c = Cases(runs=4)
    for layer in LAYERS:
        add_layer(c, *layer)
    x = c.input((1, 5, 4, 10), c.kind("int8"))
    c.case("SOFTMAX", [x], options("Softmax", beta=1), Kind("int8", 1 / 256, -128))
    c.case("MEAN", [x, c.constant([1, 2])], options("Reducer"), c.kind("int8", 1))
    window = {"filterHeight": 3, "filterWidth": 2, "strideH": 1, "strideW": 2}
    c.case("AVERAGE_POOL_2D", [x], options("Pool2D", **window))
    add_layer_on_a_view(c, "BROADCAST_TO", (1, 6, 1, 16), [1, 6, 8, 16])
    add_layer_on_a_view(c, "REVERSE_V2", (1, 6, 8, 128), [2])
    add_cheap_ops(c)
    for seed in range(4):
        add_chain(c, seed)
    model = pack(c.model())
    return c, model, c.run(model, ["--rounding", rounding], "evaluator")


def build(target, compiler="", rounding="float"):
    marks = [to_run(target), *([pytest.mark.needs("clang")] if compiler == CLANG else [])]
    return pytest.param(target, compiler, rounding, marks=marks)


@pytest.mark.parametrize(
    ("target", "compiler", "rounding"),
    [
        build("cortex-m0plus"),
        build("cortex-m3"),
        build("cortex-m4", "arm-none-eabi-g++ -mfloat-abi=soft"),
        build("cortex-m55"),
        build("cortex-m55", NO_HELIUM_FLOAT),
        build("cortex-m85", CLANG),
        build("rv32imc"),
        build("cortex-m0plus", rounding="tflite-micro"),
        build("cortex-m4", rounding="tflite-micro"),
        build("cortex-m55", rounding="tflite-micro"),
    ],
)
def test_kernels_give_the_evaluators_bits(target, compiler, rounding, monkeypatch):
    if compiler:
        monkeypatch.setenv("CXX", compiler)
    cases, model, expected = subject(rounding)
    results = cases.run(model, ["--target", target, "--rounding", rounding])
    for index, (ours, exact) in enumerate(zip(results, expected, strict=True)):
        np.testing.assert_array_equal(ours, exact, f"output {index}")


@pytest.mark.parametrize("rounding", ["float", "tflite-micro"])
@pytest.mark.parametrize("target", runnable("cortex-m4", "cortex-m55"))
def test_tiles_of_one_pixel_give_the_same_bits(target, rounding, tmp_path):
    """A limit on RAM chooses these. Here a tuning file does."""
    usual, narrow = ("_3x2", "_1x4") if target == "cortex-m4" else ("_4x2", "_1x8")
    cases, model, expected = subject(rounding)
    path, tuning = tmp_path / "model.tflite", tmp_path / "model.tuning"
    path.write_bytes(model)
    flags = ["--target", target, "--rounding", rounding]

    def usual_layers():
        layers = aotc.compile_model(path, flags)["layers"]
        tunable = [layer for layer in layers if "tuning_key" in layer]
        return [layer for layer in tunable if re.match(rf"\w+_gemm_\w+{usual}", layer["kernel"])]

    lines = {
        f"{one['tuning_key']} {one['kernel'].replace(usual, narrow)}" for one in usual_layers()
    }
    assert len(lines) >= 6
    tuning.write_text("\n".join(["aotc-tuning 1", f"target {target}", *sorted(lines)]))
    flags += ["--tuning", str(tuning)]
    assert not usual_layers()
    for index, (ours, exact) in enumerate(zip(cases.run(model, flags), expected, strict=True)):
        np.testing.assert_array_equal(ours, exact, f"output {index}")
