"""Float layers whose weights stay in 4, 8 or 16 bits, and halves as each FPU widens them."""

import functools

import numpy as np
import pytest

from tests.microcontrollers.compilers import CLANG, NO_HELIUM_FLOAT
from tests.support import aotc
from tests.support.graph import options, pack
from tests.support.needs import to_run
from tests.tflite_ops.cases import FLOAT, Cases, Kind

BUILDS = [
    pytest.param("cortex-m4", "", marks=to_run("cortex-m4")),
    pytest.param("cortex-m7", CLANG, marks=[to_run("cortex-m7"), pytest.mark.needs("clang")]),
    pytest.param("cortex-m3", "", marks=to_run("cortex-m3")),
    pytest.param("cortex-m55", "", marks=to_run("cortex-m55")),
    pytest.param("cortex-m55", NO_HELIUM_FLOAT, marks=to_run("cortex-m55")),
    pytest.param("cortex-m85", CLANG, marks=[to_run("cortex-m85"), pytest.mark.needs("clang")]),
]

# Bits, input shape, channels (0 for depthwise), window, stride and the terms that share a scale.
# The shapes leave partial tiles, panels and pairs of terms.
LAYERS = [
    (16, (1, 5, 7, 11), 11, (3, 3), 1, None),
    (16, (1, 1, 1, 130), 9, (1, 1), 1, None),
    (16, (1, 4, 6, 70), 0, (3, 3), 1, None),
    (8, (2, 7, 9, 5), 14, (3, 2), 2, None),
    (8, (1, 9, 1, 150), 1, (5, 1), 1, None),
    (4, (1, 3, 6, 7), 19, (2, 3), 1, None),
    (4, (1, 2, 3, 96), 10, (1, 1), 1, 32),
]


def narrow_values(c, bits, shape, block):
    if bits == 16:
        return c.rng.uniform(-1, 1, shape).astype(np.float16)
    most = 2 ** (bits - 1) - 1
    codes = c.rng.integers(-most, most + 1, shape).reshape(-1, block or np.prod(shape[1:]))
    scales = c.rng.uniform(0.5, 1, (len(codes), 1)).astype(np.float32) / most
    return (codes.astype(np.float32) * scales).reshape(shape)


def add_layer(c, bits, shape, channels, size, stride, block):
    x = c.input(shape)
    filter_shape = (channels, *size, shape[3]) if channels else (1, *size, shape[3])
    weights = c.constant(narrow_values(c, bits, filter_shape, block), FLOAT)
    fields = {"strideH": stride, "strideW": stride, "dilationHFactor": 1, "dilationWFactor": 1}
    y = c.op(
        "CONV_2D" if channels else "DEPTHWISE_CONV_2D",
        [x, weights, c.bias(x, weights, channels or shape[3])],
        options("Conv2D" if channels else "DepthwiseConv2D", **fields),
    )
    c.outputs.append(c.op("ADD", [y, x], options("Add")) if channels == shape[3] else y)


@functools.cache
def subject():
    c = Cases(runs=1)
    for layer in LAYERS:
        add_layer(c, *layer)
    model = pack(c.model())
    return c, model, c.expected(model=model)


@pytest.mark.parametrize(("target", "compiler"), BUILDS)
def test_layers_match_litert(target, compiler, monkeypatch, tmp_path):
    if compiler:
        monkeypatch.setenv("CXX", compiler)
    c, model, expected = subject()
    (tmp_path / "model.tflite").write_bytes(model)
    layers = aotc.compile_model(tmp_path / "model.tflite", ["--target", target])["layers"]
    kernels = [layer["kernel"] for layer in layers if "_f32_w" in layer["kernel"]]
    assert len(kernels) == len(LAYERS)
    for kernel in ("narrow_f32_w16_add", "depthwise_f32_w16", "narrow_f32_w8", "narrow_f32_w4"):
        assert kernel in kernels

    results = c.run(model, ["--target", target])
    for layer, ours, theirs in zip(LAYERS, results, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 0, 1e-5 * np.abs(theirs).max(), err_msg=str(layer))


@pytest.mark.parametrize(("target", "compiler"), BUILDS)
def test_every_half_widens_exactly(target, compiler, monkeypatch):
    if compiler:
        monkeypatch.setenv("CXX", compiler)
    c = Cases(runs=1)
    halves = np.arange(1 << 16).astype(np.uint16).view(np.float16)
    c.case("CAST", [c.given(halves, Kind("float16"))], result=FLOAT)
    (floats,) = c.run(flags=["--target", target])
    numbers = ~np.isnan(halves)
    assert np.isnan(floats[0, ~numbers]).all()
    assert floats[0, numbers].tobytes() == halves[numbers].astype(np.float32).tobytes()
